"""The figures of a report, from held-out samples."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..classifier.folds import deal
from ..classifier.probabilities import probabilities
from ..conformal.calibration import Calibration, in_set, scores_needed
from ..conformal.evidence import Evidence
from ..conformal.held_out import HeldOut
from ..conformal.scores import scores
from ..conformal.survey import Survey
from ..core.errors import Notes, listing
from ..core.results import Thresholds
from ..labels.samples import Samples
from .report import Report
from .report_cautions import FEW_GROUPS
from .trained import Trained

LEVELS = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.99)
FEW_PIXELS = 5
SUSPECT_SHARE = 0.7  # of a feature's pixels that are mapped as one other class


def report_on(
    trained: Trained,
    evidence: Evidence,
    calibration: Calibration,
    held: HeldOut,
    thresholds: Thresholds,
    survey: Survey,
    split: str,
) -> Report:
    codes = pd.Index(trained.codes, name="code")
    crossed = calibration.per_class or survey.outlook.basis in ("sample", "labels")  # it calibrated
    p_values = (
        _crossed_p_values(evidence, calibration) if crossed else calibration.p_values(evidence.distances)
    )
    own = p_values[evidence.labels, np.arange(len(held.true))]

    def by_class(key: np.ndarray, chosen: np.ndarray) -> pd.Series:
        weights = pd.Series(held.weights)
        return ((weights * chosen).groupby(key).sum() / weights.groupby(key).sum()).reindex(codes)

    classes = pd.DataFrame({"name": pd.Series(trained.legend), **trained.counts}, codes).assign(
        precision=by_class(held.mapped, ~held.wrong),
        recall=by_class(held.true, ~held.wrong),
        coverage=by_class(held.true, in_set(own, 0.9)),
    )
    confusion = pd.crosstab(held.true, held.mapped, held.weights / held.weights.mean(), aggfunc="sum")
    confusion = confusion.reindex(index=codes, columns=codes).fillna(0).round().astype(int)
    coverage = [
        (level, held.share(in_set(own, level)), held.share(in_set(p_values, level).sum(axis=0)))
        for level in LEVELS
        if len(own) >= scores_needed(level)
    ]
    if untested := listing(classes["name"][classes["recall"].isna()]):
        split += f" No sample of {untested} was held out, so neither figure covers that."
    return Report(
        accuracy=held.share(~held.wrong),
        mean_class_accuracy=float(classes["recall"].mean()),
        split=split,
        classes=classes,
        confusion=confusion.rename_axis(index="true", columns="mapped"),
        coverage=pd.DataFrame(coverage, columns=["level", "observed", "set_size"]),
        tradeoff=tradeoff_of(held, thresholds),
        reliability=_reliability(held, probabilities(evidence.distances, survey.sharpness).max(axis=0)),
        bands=_ranked_bands(trained),
        suspects=trained.suspects,
        notes=list(trained.notes),
        understood=trained.understood,
    )


def report_on_one_class(trained: Trained, kept: float, split: str) -> Report:
    """`kept` is the share of held-out samples that are, or NaN if there are none."""
    codes = pd.Index(trained.codes, name="code")
    classes = pd.DataFrame({"name": pd.Series(trained.legend), **trained.counts}, codes)
    return Report(
        accuracy=kept,
        mean_class_accuracy=kept,
        split=split,
        classes=classes.assign(precision=np.nan, recall=kept, coverage=np.nan),
        **_no_tables(),
        bands=_ranked_bands(trained),
        suspects=trained.suspects,
        notes=list(trained.notes),
        understood=trained.understood,
    )


def without_figures(report: Report, split: str) -> Report:
    """For a model of which nothing could be held out."""
    classes = report.classes.assign(precision=np.nan, recall=np.nan, coverage=np.nan)
    return replace(
        report, accuracy=np.nan, mean_class_accuracy=np.nan, split=split, classes=classes, **_no_tables()
    )


def _no_tables() -> dict[str, Any]:
    return {
        "confusion": pd.DataFrame(),
        "coverage": pd.DataFrame(columns=["level", "observed", "set_size"]),
        "tradeoff": pd.DataFrame(columns=["min_confidence", "kept", "accuracy"]),
        "reliability": pd.DataFrame(columns=["probability", "accuracy", "share"]),
    }


def _ranked_bands(trained: Trained) -> pd.DataFrame:
    bands = pd.DataFrame(
        {
            "band": [band.label for band in trained.bands],
            "wavelength": trained.bands.column("wavelength"),
            "relevance": trained.recogniser.relevances,
        }
    )
    return bands.sort_values("relevance", ascending=False, kind="stable", ignore_index=True)


def _crossed_p_values(evidence: Evidence, calibration: Calibration) -> np.ndarray:
    """Each group's p-values from other groups' scores. From their own, coverage would always look perfect."""
    folds, p_values = deal(evidence.labels, evidence.groups), np.empty(evidence.distances.shape)
    for fold in np.unique(folds):
        others = Calibration.of(evidence.take(folds != fold), calibration.cap, calibration.per_class)
        p_values[:, folds == fold] = others.p_values(evidence.take(folds == fold).distances)
    return p_values


def tradeoff_of(held: HeldOut, thresholds: Thresholds) -> pd.DataFrame:
    credible = ~thresholds.unknown(held.credibility)
    rows = []
    for level in np.unique([0, *held.quantiles(held.confidence, np.linspace(0.025, 0.95, 38))]):
        kept = credible & (held.confidence >= level)
        if kept.any():
            rows.append((level, held.share(kept), held.share(kept & ~held.wrong) / held.share(kept)))
    return pd.DataFrame(rows, columns=["min_confidence", "kept", "accuracy"])


def _reliability(held: HeldOut, stated: np.ndarray) -> pd.DataFrame:
    """For each tenth of probability: what was stated of the mapped class, and how often it was right."""
    tenths = (stated * 10).astype(int).clip(max=9)
    weights, *sums = (
        np.bincount(tenths, held.weights * values)[np.unique(tenths)] for values in (1, stated, ~held.wrong)
    )
    return pd.DataFrame(
        {"probability": sums[0] / weights, "accuracy": sums[1] / weights, "share": weights / weights.sum()}
    )


def suspects_among(samples: Samples, unseen: Evidence, legend: Mapping[int, str], cap: float) -> pd.DataFrame:
    """Features that, held out, are mostly mapped as one other class, and fit it as its own members do."""
    names = np.array(list(legend.values()), object)
    all_scores, labels = scores(unseen.distances, cap), unseen.labels
    own, best = all_scores[labels, np.arange(len(labels))], all_scores.min(axis=0, initial=np.inf)
    table = samples.table.iloc[unseen.rows].assign(
        label=labels, mapped=unseen.distances.argmin(axis=0), contrast=own / best, best=best
    )
    feature = ["source", "feature", "label"]
    table["pixels"] = table.groupby(feature)["label"].transform("size")
    found = table[table["mapped"] != labels].groupby([*feature, "mapped"], as_index=False)
    found = found.agg(
        count=("pixels", "size"),
        pixels=("pixels", "first"),
        contrast=("contrast", "median"),
        best=("best", "median"),
    )
    found["share"] = found["count"] / found["pixels"]
    found = found[(found["share"] >= SUSPECT_SHARE) & (found["contrast"] > 2) & (found["best"] < 2)]
    found = found.sort_values("contrast", ascending=False, kind="stable", ignore_index=True)
    found = found.assign(
        label=names[found["label"]], looks_like=names[found["mapped"]], source=found["source"] + 1
    )
    columns = ["feature", "label", "looks_like", "share", "pixels"]
    return found[["source", *columns] if table["source"].any() else columns]


def note_weak_classes(classes: pd.DataFrame, cut: list[int], notes: Notes) -> None:
    """`classes` has the name, pixels and groups of each. Those at the positions `cut` had one group."""

    def counted(chosen: pd.Series, column: str) -> str:
        return listing(
            f"{name} ({count})" for name, count in classes.loc[chosen, ["name", column]].to_numpy()
        )

    if tiny := counted(classes["pixels"] < FEW_PIXELS, "pixels"):
        notes.warn(f"Too few samples to learn a class well: {tiny}. Label more of each.")
    if few := counted(classes["groups"] < FEW_GROUPS, "groups"):
        notes.append(f"Too few separate groups to judge a class by: {few}. Label more places of each.")
    if cut:
        notes.append(
            f"The one group of {listing(classes['name'].iloc[cut])} was cut in two to be held out, "
            "which flatters the figures."
        )

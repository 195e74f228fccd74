"""What a model file holds, under which names. They are spelt out, so none changes unnoticed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from ..classifier.background import Background
from ..classifier.context import ContextClassifier, windows
from ..classifier.formulas import Derive
from ..classifier.metrics import METRICS
from ..classifier.projection import Projection
from ..classifier.prototypes import Classifier
from ..classifier.recogniser import Recogniser
from ..classifier.spectral_steps import Continuum, SavitzkyGolay
from ..classifier.strangeness import Gauge
from ..classifier.transforms import Direction, Normalise, Relight, Season, Transform, Transforms
from ..conformal.calibration import Calibration
from ..conformal.held_out import HeldOut
from ..conformal.survey import Belief, Survey
from ..core.bands import Band, Bands
from ..core.limits import MAX_BANDS, MAX_CLASSES, MAX_CONTEXT
from ..core.outlook import Outlook
from ..core.results import Thresholds
from ..geo.grid import Grid
from .appearance import Appearance
from .locations import Location
from .model_file import Arrays
from .report import Report
from .trained import Trained

SAVED_TRANSFORMS: dict[str, type[Transform]] = {
    kind.name: kind for kind in (Continuum, Derive, Direction, SavitzkyGolay, Normalise, Relight, Season)
}
_CLASSIFIER = ("centre", "matrix", "prototypes", "starts", "spectra", "relevances")
_JUDGED = ("true", "mapped", "confidence", "credibility", "groups", "weights")
ARRAYS = {
    "calibration": ("scores", "labels", "weights"),
    "held_out": _JUDGED,
    "survey": _JUDGED,
    "appearance": ("levels", "typical"),
    "gauge": ("light", "levels", "spreads", "gaps", "limits"),
    "background": ("prototypes", "limits"),
    "pixel": _CLASSIFIER,
    "around": _CLASSIFIER,
}


def encode(
    trained: Trained,
    calibration: Calibration,
    held: HeldOut,
    thresholds: Thresholds,
    report: Report,
    survey: Survey | None,
) -> tuple[dict[str, Any], Arrays]:
    classifiers = _classifiers(trained.recogniser)
    facts = {
        "legend": list(trained.legend.items()),
        "colours": list(trained.colours.items()),
        "bands": [
            {"label": b.label, "wavelength": b.wavelength, "fwhm": b.fwhm, "date": b.date}
            for b in trained.bands
        ],
        "dropped": trained.dropped,
        "seen": trained.seen,
        "units": trained.units,
        "value_range": trained.value_range,
        "settings": trained.settings,
        "transforms": [{"name": step.name} for step in trained.recogniser.transforms],
        "metrics": {name: classifier.metric.name for name, classifier in classifiers.items()},
        "context": trained.context,
        "own_vote": getattr(trained.recogniser.trained, "own_vote", 0),
        "per_class": calibration.per_class,
        "thresholds": {
            "min_confidence": thresholds.min_confidence,
            "min_credibility": thresholds.min_credibility,
        },
        "locations": [
            {
                "height": g.height,
                "width": g.width,
                "transform": g.transform[:6],
                "crs": g.crs and g.crs.to_wkt(),
                "date": date,
            }
            for g, _, _, date in trained.locations
        ],
        "report": report.to_dict(),
        "survey": survey
        and {"belief": vars(survey.belief), "outlook": vars(survey.outlook), "sharpness": survey.sharpness},
    }
    parts: dict[str, tuple[np.ndarray, ...]] = {
        "calibration": (calibration.scores, calibration.labels, calibration.weights),
    }
    optional = {
        "survey": survey and survey.pixels,
        "appearance": trained.appearance,
        "gauge": classifiers["pixel"].gauge,
        "background": classifiers["pixel"].background,
    }
    for part, own in ({"held_out": held} | optional).items():
        if own:
            parts[part] = tuple(getattr(own, name) for name in ARRAYS[part])
    for name, c in classifiers.items():
        parts[name] = (
            c.projection.centre,
            c.projection.matrix,
            c.prototypes,
            c.starts,
            c.spectra,
            c.relevances,
        )
    arrays = {
        f"{part}.{name}": array
        for part, own in parts.items()
        for name, array in zip(ARRAYS[part], own, strict=True)
    }
    for index, step in enumerate(trained.recogniser.transforms):
        arrays |= {f"transforms.{index}.{name}": array for name, array in step.arrays().items()}
    for index, location in enumerate(trained.locations):
        arrays[f"locations.{index}"] = np.stack([location.rows, location.cols]).astype(np.int32)
    if trained.recogniser.handicaps is not None:
        arrays["handicaps"] = trained.recogniser.handicaps
    return facts, arrays | {"cap": np.array(trained.cap)}


def decode(facts: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """The keywords of a `Model`."""

    def part(name: str) -> list[Any]:
        return [arrays[f"{name}.{member}"] for member in ARRAYS[name]]

    def optional(name: str, kind: Callable) -> Any:
        return kind(*part(name)) if f"{name}.{ARRAYS[name][0]}" in arrays else None

    def survey(stored: dict[str, Any]) -> Survey:
        belief, outlook = Belief(**stored["belief"]), Outlook(**stored["outlook"])
        return Survey(belief, outlook, float(stored["sharpness"]), HeldOut(*part("survey")))

    def classifier(name: str) -> Classifier:
        centre, matrix, *others = part(name)
        return Classifier(METRICS[facts["metrics"][name]], Projection(centre, matrix), *others)

    def transform(index: int, stored: dict[str, Any]) -> Transform:
        prefix = f"transforms.{index}."
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        return SAVED_TRANSFORMS[stored["name"]](**own)

    def location(index: int, stored: dict[str, Any]) -> Location:
        crs = stored["crs"] and CRS.from_wkt(stored["crs"])
        rows, cols = arrays[f"locations.{index}"]
        return Location(
            Grid(stored["height"], stored["width"], Affine(*stored["transform"]), crs),
            rows,
            cols,
            stored["date"],
        )

    pixel = replace(
        classifier("pixel"), gauge=optional("gauge", Gauge), background=optional("background", Background)
    )
    context, limits = facts["context"], facts["thresholds"]
    transforms = Transforms(transform(*entry) for entry in enumerate(facts["transforms"]))
    recogniser = Recogniser(
        ContextClassifier(context, pixel, classifier("around"), float(facts["own_vote"]))
        if context > 1
        else pixel,
        transforms,
        arrays.get("handicaps"),
    )
    scores, labels, weights = part("calibration")
    calibration = Calibration(float(arrays["cap"]), scores, labels, weights, facts["per_class"])
    _check_shapes(recogniser, calibration, len(facts["bands"]), len(facts["legend"]))
    report = Report.from_dict(facts["report"])
    return {name: facts[name] for name in ("id", "dropped", "units", "settings")} | {
        "legend": dict(facts["legend"]),
        "colours": dict(facts["colours"]),
        "bands": Bands(Band(b["label"], b["wavelength"], b["fwhm"], b["date"]) for b in facts["bands"]),
        "seen": [*map(str, facts.get("seen", ()))],
        "value_range": tuple(facts["value_range"]),
        "recogniser": recogniser,
        "cap": calibration.cap,
        "locations": [location(*entry) for entry in enumerate(facts["locations"])],
        "counts": report.classes[["pixels", "groups"]],
        "suspects": report.suspects,
        "notes": report.notes,
        "understood": report.understood,
        "calibration": calibration,
        "held_out": HeldOut(*part("held_out")),
        "thresholds": Thresholds(limits["min_confidence"], limits["min_credibility"]),
        "report": report,
        "survey": facts["survey"] and survey(facts["survey"]),
        "appearance": optional("appearance", Appearance),
    }


def _classifiers(recogniser: Recogniser) -> dict[str, Classifier]:
    trained = recogniser.trained
    return {"pixel": recogniser.classifier} | (
        {"around": trained.around} if isinstance(trained, ContextClassifier) else {}
    )


def _check_shapes(recogniser: Recogniser, calibration: Calibration, bands: int, classes: int) -> None:
    """The kernels do not check their indices, so arrays that do not fit together must stop here."""
    features = recogniser.transforms.features(bands)
    fits: list[Any] = [
        bands <= MAX_BANDS and 1 <= classes <= MAX_CLASSES and 1 <= recogniser.context <= MAX_CONTEXT,
        calibration.scores.shape == calibration.labels.shape == calibration.weights.shape,
        calibration.scores.dtype == np.float32 and np.isfinite(calibration.scores).all(),
        calibration.labels.min() >= 0 and calibration.labels.max() < classes,
    ]
    if gauge := recogniser.classifier.gauge:
        shapes = [
            (len(recogniser.classifier.projection.matrix) + 1,),
            (classes, 2),
            (classes,),
            (classes, classes),
            (2,),
        ]
        fits += [
            (a.shape, a.dtype) == (shape, "float32")
            for a, shape in zip(vars(gauge).values(), shapes, strict=True)
        ]
    if background := recogniser.classifier.background:
        rivals, rank = background.prototypes, len(recogniser.classifier.projection.matrix)
        fits += [classes == 1, background.limits.shape == (2,), rivals.dtype == np.float32]
        fits += [rivals.size, rivals.shape[1:] == (rank,)]
    fits.append(recogniser.handicaps is None or recogniser.handicaps.shape == (classes,))
    for classifier in _classifiers(recogniser).values():
        projection, prototypes, starts = classifier.projection, classifier.prototypes, classifier.starts
        rank = len(projection.matrix)
        fits += [
            rank > 0 and projection.matrix.shape[1:] == projection.centre.shape == (features,),
            prototypes.shape == (starts[-1], rank) and classifier.spectra.shape == (starts[-1], features),
            starts.shape == (classes + 1,) and starts[0] == 0 and (np.diff(starts) > 0).all(),
            prototypes.dtype == np.float32 and np.isfinite(prototypes).all() and starts.dtype.kind == "i",
        ]
        features = rank * len(windows(recogniser.context))
    if not all(fits):
        raise ValueError("The model's arrays do not fit together")

"""A map's accuracy, and the area of each class, from reference data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..core.addresses import paths_among
from ..core.errors import InputError, Notes, listing
from ..labels.label_sources import Labels
from ..labels.renaming import Renaming
from ..model.locations import TrainedPixels
from .changed_area import as_transitions, as_two_classes, says_only_whether
from .class_map import ClassMap
from .designs import as_one, by_map_classes, by_own_design
from .estimates import Strata
from .findings import Assessment, amount
from .tally import Tally, as_class_or_not, tally


def assess(
    map: Any,
    reference: Any,
    *,
    field: str | None = None,
    sampling: Literal["stratified", "random"] | None = None,
    aoi: Any = None,
    model: Any = None,
    include_training: bool = False,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
    min_cover: float = 0.5,
    legend: Mapping[int, str] | None = None,
    reference_legend: Mapping[int, str] | None = None,
    rename: Mapping[Any, Any] | None = None,
    any_date: bool = False,
) -> Assessment:
    """Measure a map's accuracy against reference labels and, from a probability sample, each class's area.

    Parameters
    ----------
    map
        A result, a map's path, or another tool's one-band raster of classes. Or a `change`, whose
        references are such as "forest" and "forest to water", or merely "changed" and "unchanged".
    reference
        Any labels on the map that `train` takes; `field`, `layer`, `crs`, `encoding`, `min_cover`,
        `rename` and `any_date` are as there.
    sampling
        How the reference points were drawn: "random" over the map, or "stratified" by its classes with
        the rejected pixels as one more stratum. Points from `sample` carry their own design. Without a
        design there are no areas and no intervals.
    aoi
        Assess only this area, given as to `open_scene`.
    model
        The model whose training pixels are left out. By default the map's own, if it can be found.
    include_training
        Count those pixels too, which flatters the map.
    legend
        Names for the map's codes, if it has none.
    reference_legend
        Names for the reference's numbers, by which they are matched to the map's classes.

    Returns
    -------
    An `Assessment`, to print, save or read figures from.

    Examples
    --------
    >>> found = hc.assess(result, "data/north_carolina/points.gpkg", sampling="random")
    >>> found.confusion.shape, found.unit
    ((7, 7), 'ha')
    """
    if sampling not in (None, "stratified", "random"):
        raise InputError(f"sampling is 'stratified' or 'random', not {sampling!r}.")
    classes = ClassMap(map, aoi, legend)
    labels = Labels(
        reference,
        field=field,
        layer=layer,
        crs=crs,
        encoding=encoding,
        min_cover=min_cover,
        legend=classes.legend,
        names=reference_legend,
        rename=Renaming(rename),
        any_date=any_date,
    )
    if labels.spectra is not None:
        raise InputError("The reference data has no coordinates. Give points, polygons or a label raster.")
    design, notes = labels.design, labels.notes
    if sampling and design and design.kind == "targeted":
        raise InputError(
            "These points were picked for being uncertain, so they are no random sample. Leave sampling "
            "unset, or draw a validation sample."
        )
    known = None if include_training else classes.trained_pixels(model, labels.date)
    trained = known or TrainedPixels([], classes.grid)
    counted = tally(classes, labels, trained)
    if sampling and counted.widest > 1:
        raise InputError(
            f"A {sampling} sample is of single pixels, but a shape in the reference data labels "
            f"{counted.widest}. Leave sampling unset, or draw a validation sample."
        )
    changes = None
    if classes.transitions:
        counted, changes = as_transitions(counted, classes.transitions)
    two_classes = changes is not None and says_only_whether(counted)
    lone = [*classes.legend] if classes.info and len(classes.legend) == 1 else []
    _check(counted, classes, notes, named=not (two_classes or counted.cells["reference"].isin(lone).any()))
    if known is None and classes.result is not None and not include_training:
        notes.append("The map's model was not at hand, so overlap with its training labels was not checked.")
    if trained.other_years:
        notes.append("Places that the model was trained on only in another year are counted.")
    if trained.unplaced:
        notes.append("Without georeferencing, overlap with the training labels could not be checked.")

    if design and design.kind == "stratified":
        sampling = "stratified"
        cells, strata = by_own_design(counted, design, notes)
    elif sampling:
        cells, strata = by_map_classes(counted, sampling, notes)
    else:
        cells, strata = as_one(counted.cells, 1)
        notes.append(
            "These points were picked for being uncertain, so the map is more accurate than they show. "
            "They give no areas or intervals."
            if design
            else "No areas or intervals: the reference data is not known to be a probability sample, so "
            "the figures describe these pixels, not the map. Draw a validation sample with `sample`, or "
            "state the sampling."
        )
    counted = replace(counted, cells=cells)
    if changes and two_classes:  # only now, since the strata are those of all pairs
        counted, changes = as_two_classes(counted, changes), {0: 0, 1: 1}
    if lone:
        counted = as_class_or_not(counted, *lone)
    inputs = [*classes.files, *paths_among(reference)]
    return _estimate(counted, strata, sampling, classes.hectares.unit, notes, inputs, changes)


def _check(counted: Tally, map: ClassMap, notes: Notes, named: bool) -> None:
    cells = counted.cells
    if cells.empty:
        raise InputError(
            f"All {counted.missed:,} reference pixels lie where {map.name} has no data, or outside the "
            "area of interest. Check that they belong together."
        )
    if cells["trained"].all():
        raise InputError(
            "Every reference pixel was used to train the model, so none can test it. Draw a validation "
            "sample, or see the model's report for its held-out accuracy. If this is another image, "
            "set include_training."
        )
    if named and (new := sorted(set(cells["reference"]) - set(map.legend))):
        names, own = listing(counted.legend[code] for code in new), listing(map.legend.values())
        if len(new) == cells["reference"].nunique():
            raise InputError(
                f"The reference classes ({names}) are none of those of {map.name} ({own}). "
                "Check the field, or name the codes of either in legend or reference_legend."
            )
        notes.warn(f"The map has no class {names}, so it is wrong wherever that lies. It has: {own}.")
    if counted.missed and map.aoi is None:
        notes.warn(f"Left out {counted.missed:,} reference pixels where the map has no data.")
    if trained := cells["count"][cells["trained"]].sum():
        notes.warn(f"Left {trained:,} reference pixels out of the accuracy: the model was trained on them.")


def _estimate(
    counted: Tally,
    strata: Strata,
    sampling: str | None,
    unit: str,
    notes: Notes,
    inputs: list,
    changes: Mapping[int, int] | None,
) -> Assessment:
    cells = counted.cells
    mapped, true = cells["mapped"].to_numpy(), cells["reference"].to_numpy()
    everywhere, unseen = np.ones(len(cells)), ~cells["trained"].to_numpy()
    kept, right = unseen & ~cells["rejected"].to_numpy(), mapped == true

    mapped_area = counted.areas.sum(axis=1)
    total = mapped_area.sum()
    if sampling and strata.sizes.sum() < total * (1 - 1e-6):
        total = strata.total(everywhere)
        notes.warn(
            f"The sample speaks for {amount(total)} of the {amount(mapped_area.sum())} {unit} mapped. "
            "The rest is in no class's area; sample it too."
        )

    def figures(**ratios: tuple[np.ndarray, np.ndarray]) -> dict[str, float]:
        found = {}
        for name, (part, whole) in ratios.items():
            found[name], margin = strata.ratio(part, whole)
            if sampling:
                found[f"{name}_margin"] = margin
        return found

    def of_class(code: int) -> dict[str, Any]:
        called, being = mapped == code, true == code
        row: dict[str, Any] = {"name": counted.legend[code], "pixels": cells["count"][being & unseen].sum()}
        for suffix, among in (("", unseen), ("_kept", kept)):
            hit = called & being & among
            ratios = {
                "users_accuracy": (hit, called & among),
                "producers_accuracy": (hit, being & among),
                "f1": (2.0 * hit, (1.0 * called + being) * among),
            }
            row |= figures(**{name + suffix: ratio for name, ratio in ratios.items()})
        row[f"mapped_{unit}"] = mapped_area.get(code, 0.0)
        row[f"rejected_{unit}"] = counted.areas["rejected"].get(code, 0.0)
        if sampling:
            share, margin = strata.ratio(being, everywhere)
            row |= {f"area_{unit}": share * total, f"area_{unit}_margin": margin * total}
        return row

    codes = sorted({*mapped_area.index[mapped_area > 0].tolist(), *true.tolist()})

    def table(values: np.ndarray) -> pd.DataFrame:
        sums = pd.Series(values).groupby([true, mapped]).sum().unstack(fill_value=0)
        square = sums.reindex(index=codes, columns=codes, fill_value=0)
        return square.rename_axis(index="reference", columns="mapped")

    changed = {}
    if changes and sampling:
        share, margin = strata.ratio(cells["reference"].map(changes).to_numpy(), everywhere)
        changed = {"changed_area": share * total, "changed_area_margin": margin * total}
    shares = strata.weights() * unseen
    return Assessment(
        **changed,
        **figures(overall_accuracy=(right & unseen, unseen), kept_accuracy=(right & kept, kept)),
        kept_share=strata.ratio(kept, unseen)[0],
        classes=pd.DataFrame([of_class(code) for code in codes], pd.Index(codes, name="code")),
        confusion=table(strata.count * unseen),
        confusion_kept=table(strata.count * kept),
        confusion_shares=table(shares / shares.sum()),
        sampling=sampling,
        unit=unit,
        mapped_area=float(mapped_area.sum()),
        rejected_area=float(counted.areas["rejected"].sum()),
        unmapped_area=counted.unmapped,
        notes=list(notes),
        inputs=inputs,
    )

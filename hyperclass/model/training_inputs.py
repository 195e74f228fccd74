"""The user's scenes and labels, checked and turned into examples."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.bands import Bands
from ..core.errors import InputError, listing, warn
from ..geo.grid import Grid
from ..labels.samples import Spectra
from ..scenes.scene import open_scene, origin
from ..scenes.sources import split_sources
from .sample_values import Examples, Labelling, library_examples, locate, read_examples
from .value_range import check_scale, value_range


def _listed(items: Any) -> list:
    return list(items) if isinstance(items, list | tuple) else [items]


def open_scenes(scene: Any) -> list[xr.DataArray]:
    """A list is several scenes, unless it is of band files. One path or glob of dates is their stack."""
    sources = _listed(scene)
    if all(isinstance(source, str | os.PathLike) for source in sources):
        sources = split_sources(sources)
    if len(sources) > 1 and not isinstance(scene, list | tuple):
        with suppress(InputError):  # different places
            if Bands.of(stack := open_scene(scene)).dates:
                return [stack]
    return [open_scene(source) for source in sources or [[]]]


def files_of(scenes: list[xr.DataArray], *labels: Any) -> list[str]:
    files = [file for scene in scenes if (source := origin(scene)) for file in source.files]
    paths = [item for items in labels for item in _listed(items) if isinstance(item, str | os.PathLike)]
    return files + [os.path.abspath(path) for path in paths]  # noqa: PTH100


def gather(
    scenes: list[xr.DataArray], labels: Any, options: dict[str, Any], context: int, normalise: bool, seed: int
) -> tuple[Labelling, Examples]:
    found = locate(scenes, labels, options)
    if isinstance(found, Spectra):
        if context > 1:
            raise InputError("A library's spectra have no neighbours. Leave out context, or label the scene.")
        examples = library_examples(scenes[0], found)
        note = (
            "The held-out figures and thresholds speak for the library's own spectra, not for a scene's "
            "pixels. To hold for a map, calibrate on labels in the scene."
        )
        labelling = Labelling(
            examples.table, found.legend, found.colours, [*found.notes, note], [], found.worded
        )
        others = scenes[:1]
    else:
        labelling, examples = found, read_examples(scenes, found.table, seed, found.notes)
        others = scenes[1:]
        if any(Grid.of(other) == Grid.of(scenes[0]) for other in others):
            found.notes.append(
                "Scenes of one place were pooled, so the model maps one date at a time. For one map from all "
                "the dates, stack them with open_scene or --stack."
            )
    for scene in [] if normalise else others:
        first = examples.values[examples.column("scene") == examples.column("scene").min()]
        check_scale(scene, None, value_range(first))
    return _renumbered(labelling, examples) if labelling.worded else (labelling, examples)


def _renumbered(labelling: Labelling, examples: Examples) -> tuple[Labelling, Examples]:
    """Text classes count from 1 in sorted order, among those that have data on any scene."""
    names, present = labelling.legend, set(examples.column("code").tolist())
    order = sorted(names, key=lambda code: (code not in present, names[code]))
    new = {code: number for number, code in enumerate(order, 1)}

    def recoded(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(code=table["code"].map(new))

    labelling = labelling._replace(
        table=recoded(labelling.table),
        legend={new[code]: names[code] for code in order},
        colours={new[code]: colour for code, colour in labelling.colours.items()},
    )
    return labelling, replace(examples, table=recoded(examples.table))


def legend_of(labelling: Labelling, examples: Examples) -> dict[int, str]:
    legend = {code: labelling.legend[code] for code in np.unique(examples.column("code")).tolist()}
    if lost := [labelling.legend[code] for code in labelling.table["code"].unique() if code not in legend]:
        labelling.notes.append(f"No label of {listing(lost)} lies on data, so the map will not have it.")
        warn(labelling.notes[-1])
    if len(legend) < 2:
        raise InputError(
            f"Two classes are needed, and the labels on the scene have only one: {listing(legend.values())}. "
            "Label another class, or check that the right field is used."
        )
    return legend


def calibration_sample(
    scenes: list[xr.DataArray],
    labels: Any,
    options: dict[str, Any],
    training: Labelling,
    examples: Examples,
    legend: dict[int, str],
    seed: int,
) -> tuple[Labelling, Examples]:
    own_options = options | {"layer": None, "group": None}
    found = locate(scenes, labels, own_options, training.legend)
    if isinstance(found, Spectra):
        raise InputError("Calibration takes labels on the scene, not a library of spectra.")
    table, place = found.table, ["scene", "row", "col"]
    trained = pd.MultiIndex.from_frame(table[place]).isin(pd.MultiIndex.from_frame(training.table[place]))
    unfit = {
        "were trained on": trained & bool(training.locations),
        "are of a class that was not trained": ~table["code"].isin(list(legend)),
        "were picked for being uncertain": ~table["calibrates"],
    }
    for reason, chosen in unfit.items():
        if chosen.any():
            training.notes.append(f"{chosen.sum():,} calibration pixels {reason}, and were left out.")
            warn(training.notes[-1])
    table = table[~np.any(list(unfit.values()), axis=0)]
    if table.empty:
        raise InputError("No calibration label is left. Give a random sample that was not trained on.")
    return found, read_examples(scenes, table, seed, training.notes, examples.bands)

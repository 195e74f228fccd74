"""The user's scenes and labels, checked and turned into samples to train and calibrate on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np
import xarray as xr

from ..core.addresses import paths_among
from ..core.band_matching import covered
from ..core.bands import Bands
from ..core.errors import InputError, listing, warn
from ..core.files import same_file
from ..core.units import check_units
from ..geo.envi import data_file
from ..geo.grid import Grid
from ..labels.label_sources import Labels, read_labels
from ..labels.samples import Samples
from ..scenes.grouping import scenes_to_train
from ..scenes.pixels import empty_bands
from ..scenes.scene import cube_of, date_of, name_of, open_scene, provenance_of
from .joining import joined
from .locations import Location, TrainedPixels
from .sample_values import on_bands_of, with_values
from .seasons import in_seasons
from .series_training import Tabled
from .value_range import check_scale, value_range


@dataclass(frozen=True, eq=False)
class Inputs:
    scenes: list[xr.DataArray]
    samples: Samples
    locations: list[Location]
    dropped: list[str]  # the first scene's bands that are not used
    files: list[str]
    has_spectra: bool
    table: Tabled | None  # if that is what the scenes and samples were made of
    checks: Samples | None = None  # to calibrate on

    @classmethod
    def of(
        cls,
        scene: Any,
        labels: Any,
        options: dict[str, Any],
        shared_with: Any,
        library_scale: float | None,
        one_scale: bool,
        seed: int,
    ) -> Self:
        """`options` are those of `Labels`. With `one_scale`, all scenes must be on the same."""
        scene, labels = (None, scene) if labels is None else (scene, labels)
        scenes = [] if scene is None else scenes_to_train(scene)
        files = [*(file for one in scenes for file in provenance_of(one).files), *paths_among(labels)]
        if table := Tabled.of(scenes, labels, options):
            scenes, (labels, options) = [table.stack()], table.labelled(options)
        opened = open_labels(scenes, labels, training=True, **options)
        scenes = in_seasons(scenes, opened.periods)
        scenes = scenes if shared_with is None else _on_shared_bands(scenes, shared_with)
        located = locate(scenes, opened)
        located = located if library_scale is None else _scaled(located, library_scale)
        options["rename"].check()
        samples = _training_samples(scenes, located, one_scale, seed)
        if table and len(set(samples["code"])) == 1:
            raise InputError(
                "One class is told from the rest of a scene, and a table has none. Add another class."
            )
        used = set(samples.bands)
        if dropped := [str(band) for band in Bands.of(scenes[0]) if band not in used]:
            lack = "are not in the library" if opened.spectra else "have no data for the labels"
            samples.notes.warn(f"{len(dropped)} bands {lack} and are not used: {listing(dropped)}.")
        locations = Location.all_of(located.table, located.grids)
        return cls(scenes, samples, locations, dropped, files, bool(opened.spectra), table)

    @property
    def classes(self) -> dict[int, str]:
        """The legend of those that have samples."""
        return {code: self.samples.legend[code] for code in np.unique(self.samples["code"]).tolist()}

    def check_context(self, context: int) -> None:
        if context > 1 and (self.has_spectra or self.table):
            what = "A table's series" if self.table else "A library's spectra"
            raise InputError(f"{what} have no neighbours. Leave out context, or label the scene.")
        if context > 1 and len(self.classes) == 1:
            raise InputError("context chooses between classes, and there is only one. Leave it out.")

    def with_checks(self, labels: Any, options: dict[str, Any], seed: int) -> Self:
        if self.table:
            raise InputError("A table of time series takes no calibration labels. Give them to `adapt`.")
        options = options | {"legend": self.samples.legend, "layer": None, "group": None}
        located = locate(self.scenes, open_labels(self.scenes, labels, **options))
        located = replace(located, notes=self.samples.notes)
        return replace(
            self,
            checks=calibration_samples(
                self.scenes, located, self.locations, self.classes, self.samples.bands, seed
            ),
            locations=self.locations + Location.all_of(located.table, located.grids),
            files=[*self.files, *paths_among(labels)],
        )


def open_labels(scenes: list[xr.DataArray], labels: Any, **options: Any) -> Labels:
    for scene, path in product(scenes, paths_among(labels)):
        if any(
            channel.file and same_file(Path(data_file(path)), channel.file[0])
            for channel in cube_of(scene).channels
        ):
            raise InputError(
                f"The labels, {path}, are among the bands of the scene, which would give a perfect and "
                "worthless model. Give only the scene's own files."
            )
    return Labels(labels, **options)


def _on_shared_bands(scenes: list[xr.DataArray], other: Any) -> list[xr.DataArray]:
    """The first scene without the bands that the `other` cannot give."""
    other, own = open_scene(other), Bands.of(scenes[0])
    empty = empty_bands(other)
    offered = Bands(band.undated for index, band in enumerate(Bands.of(other)) if index not in empty)
    names = {band.key for band in offered if offered.named}
    single = Bands(dict.fromkeys(band.undated for band in own))
    found = set(covered(single, Bands(dict.fromkeys(offered))))
    found |= {band for band in single if band.key in names and not (band.wavelength and found)}
    if not (shared := [band.label for band in own if band.undated in found]):
        raise InputError(
            f"{name_of(other)} shares no band with {name_of(scenes[0])}. Bands are matched by wavelength "
            "or name: state them with `wavelengths`."
        )
    return [open_scene(scenes[0], bands=shared), *scenes[1:]]


def _scaled(located: Samples, scale: float) -> Samples:
    """With a library's values multiplied by this."""
    if not (isinstance(scale, Real) and 0 < scale < np.inf):
        raise InputError(f"library_scale is a factor above 0, such as 0.01 for percent, not {scale!r}.")
    if located.library:
        return replace(located, library=_scaled(located.library, scale))
    if located.grids:
        raise InputError("library_scale is for spectra, and the labels have none. Give the scene's `scale`.")
    return replace(located, values=located.values * np.float32(scale))


def locate(scenes: list[xr.DataArray], labels: Labels) -> Samples:
    samples = read_labels(labels, *map(Grid.of, scenes), dates=[*map(date_of, scenes)])
    for index in sorted(set(range(len(scenes))) - set(samples["scene"])) if samples.grids else ():
        warn(f"No label lies on {name_of(scenes[index])}, which adds nothing to the training.")
    return samples


def _training_samples(scenes: list[xr.DataArray], located: Samples, check: bool, seed: int) -> Samples:
    """The samples that have data, with their values. With `check`, all scenes must be on one scale."""
    for scene in scenes[1:]:
        described = (
            text for one in (scenes[0], scene) for text in (name_of(one), one.attrs.get("units", ""))
        )
        check_units(*described, same_scene=date_of(scene) == date_of(scenes[0]) != "")
    if located.grids:
        samples = with_values(located, scenes, seed)
        if located.library:
            samples = joined(samples, located.library, scenes[0])
        if located.grids[0] in located.grids[1:] and not samples.bands.dates:
            samples.notes.append(
                "Scenes of one place were pooled, so the model maps one date at a time. For one map from all "
                "the dates, stack them with open_scene or --stack."
            )
    else:
        samples = on_bands_of(scenes[0], located)
        samples.notes.append(
            "Held-out figures speak for the library's own spectra, not for a scene's pixels. For figures "
            "that hold for the map, calibrate on random points in the scene."
        )
    first = value_range(samples.values[samples["scene"] == samples["scene"].min()])
    for scene in scenes[1:] if check and located.grids else ():
        check_scale(scene, None, first)

    names, present = samples.legend, set(samples["code"].tolist())
    if lost := [names[code] for code in located.table["code"].unique() if code not in present]:
        samples.notes.warn(f"No label of {listing(lost)} lies on data, so the map will not have it.")
    if len(present) < 2:
        samples.notes.warn(
            f"The labels have only one class, so each pixel is {names[min(present)]} or is rejected. If "
            "there should be more, check that the right field is used."
        )
    if not samples.worded:
        return samples
    # Text classes count from 1 in sorted order, among those that have data.
    order = sorted(names, key=lambda code: (code not in present, names[code]))
    return samples.recoded({code: number for number, code in enumerate(order, 1)})


def calibration_samples(
    scenes: list[xr.DataArray],
    located: Samples,
    trained: list[Location],
    codes: Iterable[int],
    bands: Bands,
    seed: int,
) -> Samples:
    """Those of the `located` samples that may calibrate a classifier of these classes and bands."""
    if not located.grids:
        raise InputError("Calibration takes labels on the scene, not a library of spectra.")
    seen = np.zeros(len(located), bool)
    for scene, grid in enumerate(located.grids):
        own = located["scene"] == scene
        seen[own] = TrainedPixels(trained, grid)(located["row"][own] * grid.width + located["col"][own])
    unfit = {
        "were trained on": seen,
        "are of a class that was not trained": ~np.isin(located["code"], list(codes)),
        "were picked for being uncertain": ~located["calibrates"],
    }
    for reason, chosen in unfit.items():
        if chosen.any():
            located.notes.warn(f"{chosen.sum():,} calibration pixels {reason}, and were left out.")
    if not len(samples := located.take(~np.any(list(unfit.values()), axis=0))):
        raise InputError("No calibration label is left. Give a random sample that was not trained on.")
    return with_values(samples, scenes, seed, bands)

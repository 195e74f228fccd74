"""Labels joined with the values that the scenes have there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from ..classifier.folds import thin
from ..core.bands import Bands, match
from ..core.errors import InputError, listing, warn
from ..geo.grid import Grid
from ..labels.groups import components
from ..labels.label_sources import read_labels
from ..labels.samples import NoLabelsOnScene, Samples, Spectra
from ..scenes.pixels import empty_bands, read_pixels
from ..scenes.scene import name_of
from .trained import Location

APART = 10**7  # pixels between the places of labels on different grids


class Labelling(NamedTuple):
    """One row for each labelled pixel: code, group, source, feature, weight, calibrates, scene, row, col."""

    table: pd.DataFrame
    legend: dict[int, str]
    colours: dict[int, str]
    notes: list[str]
    locations: list[Location]
    worded: bool


@dataclass(frozen=True)
class Examples:
    table: pd.DataFrame  # as a Labelling's
    values: np.ndarray  # (examples, bands)
    bands: Bands

    def take(self, chosen: np.ndarray) -> Self:
        return replace(self, table=self.table[chosen].reset_index(drop=True), values=self.values[chosen])

    def column(self, name: str) -> np.ndarray:
        return self.table[name].to_numpy()

    def places(self, scenes: list[xr.DataArray]) -> np.ndarray:
        grids = [Grid.of(scene) for scene in scenes]
        shift = np.array([grids.index(grid) * APART for grid in grids])[self.column("scene")]
        return self.table[["row", "col"]].to_numpy() + shift[:, None]


def locate(
    scenes: list[xr.DataArray], labels: Any, options: dict[str, Any], legend: Mapping[int, str] | None = None
) -> Labelling | Spectra:
    found: dict[int, Samples] = {}
    for index, scene in enumerate(scenes):
        try:
            samples = read_labels(labels, Grid.of(scene), legend=legend, **options)
        except NoLabelsOnScene:
            if not found and index == len(scenes) - 1:
                raise
            warn(f"No label lies on {name_of(scene)}, which adds nothing to the training.")
            continue
        if isinstance(samples, Spectra):
            return samples
        found[index], legend = samples, samples.legend
    table = pd.concat([_table(samples, index) for index, samples in found.items()], ignore_index=True)
    if len(found) > 1:  # one field is one piece of evidence, on however many scenes
        groups = table.groupby(["scene", "group"]).ngroup().to_numpy()
        features = table.groupby(["source", "feature"]).ngroup().to_numpy() + groups.max() + 1
        table["group"] = components(features.max() + 1, np.stack([groups, features]))[groups]
    return Labelling(
        table,
        dict(legend or {}),
        {code: colour for samples in found.values() for code, colour in samples.colours.items()},
        list(dict.fromkeys(note for samples in found.values() for note in samples.notes)),
        [Location(Grid.of(scenes[index]), samples.rows, samples.cols) for index, samples in found.items()],
        all(samples.worded for samples in found.values()),
    )


def _table(labelled: Samples | Spectra, scene: int) -> pd.DataFrame:
    columns = {"code": labelled.codes, "group": labelled.groups, "feature": labelled.features, "scene": scene}
    if isinstance(labelled, Spectra):
        anywhere = {"row": np.arange(len(labelled)), "col": 0, "source": 0, "calibrates": True, "weight": 1.0}
        return pd.DataFrame(columns | anywhere)
    placed = {"row": labelled.rows, "col": labelled.cols, "source": labelled.sources}
    weights = 1.0 if labelled.weights is None else labelled.weights
    return pd.DataFrame(columns | placed | {"calibrates": labelled.calibrates, "weight": weights})


def read_examples(
    scenes: list[xr.DataArray], table: pd.DataFrame, seed: int, notes: list[str], bands: Bands | None = None
) -> Examples:
    """The labelled pixels that have data: in `bands`, or in those of the first scene that are not empty."""
    classes = np.unique(table["code"], return_inverse=True)[1]
    kept, weights = thin(classes, table["group"].to_numpy(), np.random.default_rng(seed))
    if len(kept) < len(table):
        notes.append(
            f"Of {len(table):,} labelled pixels, a subsample of {len(kept):,} was used, drawn by group: "
            "the largest groups of the largest classes were thinned."
        )
    table = table.iloc[kept].reset_index(drop=True)
    table["weight"] *= weights

    parts = []
    for index, here in table.groupby("scene"):
        scene = scenes[index]
        values = read_pixels(scene, here["row"].to_numpy(), here["col"].to_numpy())
        if bands is None:
            present = np.isfinite(values).any(axis=0)
            present |= not present.any()  # the labels lie on no data, which says nothing of the bands
            bands = Bands(band for band, has_data in zip(Bands.of(scene), present, strict=True) if has_data)
        parts.append(_on_bands(values, Bands.of(scene), bands, name_of(scene), quiet=scene is scenes[0]))
    assert bands is not None
    examples = Examples(table, np.concatenate(parts), bands)

    valid = np.isfinite(examples.values).all(axis=1)
    if not valid.any():
        raise InputError(
            f"Every label lies where {listing(map(name_of, scenes))} has no data, or is masked as cloud. "
            "Label clear ground, or leave out the bands that have gaps."
        )
    if not valid.all():
        notes.append(f"{np.sum(~valid):,} labelled pixels lie on no data or masked cloud, and were left out.")
        warn(notes[-1])
    return examples.take(valid)


def library_examples(scene: xr.DataArray, spectra: Spectra) -> Examples:
    """A library's spectra, resampled to those of the scene's bands that it covers."""
    known = np.isfinite(spectra.values).all(axis=0)
    offered = Bands(band for band, has_data in zip(spectra.bands, known, strict=True) if has_data)
    empty = empty_bands(scene)
    bands = Bands(band for index, band in enumerate(Bands.of(scene)) if index not in empty)
    if bands.wavelengths is not None and offered.wavelengths is not None:
        bands = Bands(band for band in bands if _covers(offered, Bands([band]))) or bands
    values = _on_bands(spectra.values[:, known], offered, bands, "the library")
    return Examples(_table(spectra, 0), values, bands)


def _covers(offered: Bands, wanted: Bands) -> bool:
    try:
        match(wanted, offered, quiet=True)
    except InputError:
        return False
    return True


def _on_bands(
    values: np.ndarray, offered: Bands, wanted: Bands, source: str, quiet: bool = False
) -> np.ndarray:
    indices, weights = match(wanted, offered, source=source, quiet=quiet)
    return values[:, indices] if weights is None else (values[:, indices] @ weights.T).astype(np.float32)

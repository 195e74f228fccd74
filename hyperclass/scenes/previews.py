"""What it takes to show a scene: which bands, a small copy of them, and a contrast stretch."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import xarray as xr

from ..core.bands import Bands
from ..core.errors import InputError, listing
from ..core.periods import days_of, on_calendar
from .band_selection import by_common_name, items, named, nanometres
from .dask_arrays import to_scene
from .pixels import read_spaced
from .scene import cube_of, provenance_of
from .steps import observed_dates

TRUE_COLOUR = ("red", "green", "blue")
NEAR_DATES, FAR_DATES = 4, 2


class ColourBands(tuple[int, ...]):
    """The indices of the bands to show as red, green and blue."""

    true_colour: bool

    def __new__(cls, indices: Iterable[int], true_colour: bool = False) -> Self:
        self = super().__new__(cls, map(int, indices))
        self.true_colour = true_colour
        return self


def colour_bands(scene: Any, rgb: str | Sequence[str | float] | None = None) -> ColourBands:
    """The bands for a picture: true colour if possible, or those that `rgb` gives by name, number or nm.

    Of a stack, the middle date is shown or, if it has too few bands, one band on three dates.
    """
    cube = cube_of(scene)
    dates = cube.bands.dates
    shown = [i for i, band in enumerate(cube.bands) if not dates or band.date == dates[len(dates) // 2]]
    bands = Bands(cube.bands[index].undated for index in shown)
    natural = [shown[index] for index in _true_colour(bands, cube.facts.rgb)]
    if rgb is None:
        if len(shown) < 3 and len(dates) > 1:
            return ColourBands(_three_dates(cube.bands))
        fallback = (shown[int(len(shown) * share)] for share in (0.75, 0.45, 0.15))
        return ColourBands(natural or fallback, bool(natural))
    if len(wanted := items(rgb)) != 3:
        raise InputError(f"A picture needs three bands, for red, green and blue, but got {listing(wanted)}.")
    chosen = []
    for item in wanted:
        whole_label = named(cube.bands, item) if dates and isinstance(item, str) else None
        if item in dates:
            whole_label = cube.bands.by_date()[dates.index(item)][0]
        chosen.append(shown[_one(bands, item)] if whole_label is None else whole_label)
    return ColourBands(chosen, chosen == natural)


def _three_dates(bands: Bands) -> list[int]:
    """Early, middle and late in the season, so that a colour says when the ground was greenest."""
    series, days = bands.series(), days_of(bands.dates)
    column = named(Bands(bands[index].undated for index in series[0]), "ndvi") or 0
    rows = np.abs(days[:, None] - np.interp([0.25, 0.5, 0.75], [0, 1], days[[0, -1]])).argmin(axis=0)
    return series[rows if len(set(rows)) == 3 else [0, len(days) // 2, -1], column].tolist()


def _true_colour(bands: Bands, tagged: Sequence[str | int]) -> list[int]:
    untold = np.isnan(bands.column("wavelength")).all()
    for find, labels in (
        (by_common_name, TRUE_COLOUR),
        (named, TRUE_COLOUR),
        (named, tagged if untold else ()),
        (named, _by_numbering(bands) if untold else ()),
    ):
        found = [index for label in labels if (index := find(bands, label)) is not None]
        if len(found) == 3:
            return found
    return []


def _by_numbering(bands: Bands) -> tuple[str, ...]:
    """Red, green and blue, where the names are those of only Sentinel-2 or only one Landsat."""
    names, keys = {str(band.label).upper() for band in bands}, {band.key for band in bands}
    if keys & {"b8a", "b12"} or "B02" in names or "SR_B6" in names:
        return "B4", "B3", "B2"
    return ("B3", "B2", "B1") if names >= {"SR_B1", "SR_B5", "SR_B7"} else ()


def _one(bands: Bands, item: Any) -> int:
    if (index := named(bands, item)) is not None or (index := by_common_name(bands, item)) is not None:
        return index
    wavelengths = bands.column("wavelength")
    wavelength = nanometres(item)
    if wavelength and not np.isnan(wavelengths).all() and np.nanmin(abs(wavelengths - wavelength)) <= 100:
        return int(np.nanargmin(abs(wavelengths - wavelength)))
    raise InputError(f"The scene has no band {item} to show. It has {listing(bands)}.")


def for_picture(scene: xr.DataArray, indices: Sequence[int]) -> xr.DataArray:
    """The scene to read these bands from. A long stack fills their gaps from only a few of its dates."""
    cube = cube_of(scene)
    if len(dates := observed_dates(cube)) <= NEAR_DATES + FAR_DATES or not on_calendar(dates):
        return scene
    days, shown = days_of(dates), days_of(Bands(cube.bands[index] for index in indices).dates)
    near = np.argsort(np.abs(days - shown[:, None]), axis=1, kind="stable")[:, :NEAR_DATES]
    far = np.linspace(0, len(dates), FAR_DATES + 2, dtype=int)[1:-1]  # for a month of cloud
    chosen = {dates[index] for index in (*near.ravel(), *far)}
    observed = tuple(channel for channel in cube.observed or cube.channels if channel.band.date in chosen)
    return to_scene(replace(cube, observed=observed), provenance_of(scene))


def preview(
    scene: Any, indices: Sequence[int], size: int, window: tuple[slice, slice] | None = None
) -> np.ndarray:
    """Every n-th pixel of some bands, such that no side is longer than `size`. `window` is rows, columns."""
    cube = cube_of(scene)
    rows, cols = window or (slice(None), slice(None))
    step = max(1, -(-max(cube.grid.window(rows, cols).shape) // size))
    return read_spaced(cube, indices, slice(rows.start, rows.stop, step), slice(cols.start, cols.stop, step))


def stretch(values: np.ndarray) -> np.ndarray:
    """The values (band, 2) to show as black and as white, for an array whose first axis is the band."""
    pixels = values.reshape(len(values), -1)
    pixels = pixels[:, :: max(1, pixels.shape[1] // 100_000) | 1]
    pixels = pixels[:, np.isfinite(pixels).all(axis=0)].astype(float)
    if not pixels.size:
        return np.tile([0.0, 1.0], (len(values), 1))
    low, high = np.percentile(pixels[:, ~_cloudy(pixels)], [2, 98], axis=1)
    return np.column_stack([low, np.where(high > low, high, low + 1)])


def _cloudy(pixels: np.ndarray) -> np.ndarray:
    """Cloud is white, and far brighter than the darkest quarter of the scene even where it covers most."""
    dimmest = pixels.min(axis=0)
    return (dimmest > 4 * abs(np.percentile(dimmest, 25))) & (dimmest > 0.65 * pixels.max(axis=0))

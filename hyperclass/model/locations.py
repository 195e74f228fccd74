"""Where and when the labels lay that a model learned from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from affine import Affine
from rasterio.crs import CRS

from ..core.periods import coincide, period_of, year_around
from ..geo.grid import Grid

# For samples that are points, and came without a scene. Each lies in one pixel of any map.
EARTH = Grid(18 * 10**6, 36 * 10**6, Affine(1e-5, 0, -180, 0, -1e-5, 90), CRS.from_epsg(4326))


class Location(NamedTuple):
    """The labelled pixels of one scene."""

    grid: Grid
    rows: np.ndarray
    cols: np.ndarray
    date: str  # as in the table of samples

    @classmethod
    def all_of(cls, table: pd.DataFrame, grids: list[Grid]) -> list[Location]:
        """From a table of samples. A library has no grids, and lies nowhere."""
        return [
            cls(grids[scene], here["row"].to_numpy(), here["col"].to_numpy(), here["date"].iloc[0])
            for scene, here in (table.groupby("scene") if grids else ())
        ]

    @classmethod
    def of_points(cls, longitudes: Any, latitudes: Any, date: str) -> Location:
        cols, rows = ~EARTH.transform @ ((np.asarray(longitudes) + 180) % 360 - 180, np.asarray(latitudes))
        return cls(EARTH, rows.astype(int), cols.astype(int), date)


class TrainedPixels:
    """Tells which pixels of a grid have their centre in a training pixel, on whatever grid that lay.

    With a `date`, those that were trained on in another year do not count.
    """

    def __init__(self, locations: Sequence[Location], grid: Grid, date: str = "") -> None:
        self._grid = grid
        now = [location for location in locations if _same_year(location.date, date)]
        self.other_years = len(now) < len(locations)
        self._places = [
            (own, np.sort(np.asarray(rows, np.int64) * own.width + cols))
            for own, rows, cols, _ in now
            if len(rows)
        ]
        self.unplaced = any(not own.comparable(grid) for own, _ in self._places)
        for index, (own, pixels) in enumerate(self._places):
            if own == EARTH and len(on_grid := np.setdiff1d(moved(pixels, own, grid), [-1])):
                self._places[index] = grid, on_grid

    def __call__(self, pixel: np.ndarray) -> np.ndarray:
        trained = np.zeros(len(pixel), bool)
        for own, labelled in self._places:
            there = moved(pixel, self._grid, own)
            trained |= labelled[np.searchsorted(labelled, there).clip(max=len(labelled) - 1)] == there
        return trained

    def some(self, most: int) -> np.ndarray:
        """Training pixels on this grid, evenly thinned."""
        parts = [
            moved(labelled[:: 1 + len(labelled) // most], own, self._grid) for own, labelled in self._places
        ]
        pixel = np.unique(np.concatenate([[-1], *parts]))[1:]
        return pixel[:: 1 + len(pixel) // most]


def _same_year(date: str, other: str) -> bool:
    one, two = period_of(date), period_of(other)
    return not (one and two) or bool(coincide(year_around(one), year_around(two)))


def moved(pixel: np.ndarray, grid: Grid, other: Grid) -> np.ndarray:
    """The other grid's pixels that hold these pixels' centres, and -1 for those that lie off it."""
    if grid == other:
        return pixel
    if not grid.comparable(other):
        return np.full(len(pixel), -1)
    rows, cols = grid.pixels_in(other, *np.divmod(pixel, grid.width))
    return np.where(rows < 0, -1, rows * other.width + cols)

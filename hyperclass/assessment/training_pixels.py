"""The pixels that a map's model learned from."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyproj

from ..core.errors import InputError
from ..geo.grid import Grid
from ..geo.hectares import centres
from ..maps.rethresholding import model_of
from ..model.model_file import load_model
from ..model.trained import Model
from .class_map import ClassMap


def model_for(map: ClassMap, model: Any) -> Model | None:
    """The given model or, without one, the map's own if it can be found."""
    if model is not None:
        return load_model(model)
    if map.result is not None:
        with suppress(InputError):
            return model_of(map.result)
    return None


class TrainedPixels:
    """Tells which pixels of a grid have their centre in a training pixel, on whatever grid that lay."""

    def __init__(self, model: Model | None, grid: Grid) -> None:
        self._grid = grid
        self._places = [
            (own, np.sort(np.asarray(rows, np.int64) * own.width + cols))
            for own, rows, cols in (model.locations if model else [])
            if len(rows)
        ]
        self.unplaced = any(not _comparable(own, grid) for own, _ in self._places)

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


def moved(pixel: np.ndarray, grid: Grid, other: Grid) -> np.ndarray:
    """The other grid's pixels that hold these pixels' centres, and -1 for those that lie off it."""
    if grid == other:
        return pixel
    if not _comparable(grid, other):
        return np.full(len(pixel), -1)
    x, y = centres(pixel, grid)
    if grid.crs != other.crs:
        x, y = pyproj.Transformer.from_crs(grid.crs, other.crs, always_xy=True).transform(x, y)
    col, row = np.floor(~other.transform * (x, y))
    inside = (row >= 0) & (row < other.height) & (col >= 0) & (col < other.width)
    return np.where(inside, row * other.width + col, -1).astype(np.int64)


def _comparable(grid: Grid, other: Grid) -> bool:
    """Two bare arrays of different shapes both count from 0, wherever they were cut from."""
    placed = grid.georeferenced or other.georeferenced or grid.shape == other.shape
    return placed and (grid.crs is None) == (other.crs is None)

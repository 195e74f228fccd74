"""Labelled points, lines and polygons on one grid, and the pixels that they claim."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import shapely

from ..core.errors import InputError
from ..core.periods import coincide, period_of
from ..geo.coverage import SLACK, Runs, polygon_runs, touch_runs
from ..geo.grid import Grid, Window
from ..geo.reprojection import crs_name, extent_text, repair, to_pixels
from .claims import Cells
from .features import Layer


class Shapes:
    """The features of all layers on one grid. Each part of a multi-part feature is a shape of its own.

    Those that do not hold on the scene's `date` are `absent`, and claim nothing.
    """

    def __init__(self, layers: dict[int, Layer], grid: Grid, date: str = "") -> None:
        self.layers, self._grid, self.date = layers, grid, date
        self.places: list[str] = []  # where each layer lies, for a message
        table = pd.concat([self._parts(source, layer) for source, layer in layers.items()])
        table = table.assign(part=np.arange(len(table)), named=pd.factorize(table["group"])[0])
        shapes = repair(table.pop("shape").to_numpy())
        # Sorted by size and position, so that the order in the file cannot change the result.
        bounds = shapely.bounds(shapes).round(2)
        order = np.lexsort((table["code"], *bounds.T, -shapely.area(shapes).round(2), ~table["calibrates"]))
        self.table, shapes, bounds = table.iloc[order].reset_index(drop=True), shapes[order], bounds[order]
        self.codes = self.table["code"].to_numpy()

        when, periods = period_of(date), self.table[["first", "last"]].to_numpy().T
        self.absent = ~coincide(tuple(periods), when) if when else np.zeros(len(shapes), bool)
        shapes[self.absent] = shapely.Polygon()
        frame = shapely.box(0, 0, grid.width, grid.height)
        self.off = ~shapely.intersects(frame, shapes) & ~shapely.is_empty(shapes)
        self.across = ~self.off & ((bounds < 0) | (bounds > [grid.width, grid.height] * 2)).any(axis=1)
        self.links = _remove_overlaps(shapes, self.codes, (shapely.get_dimensions(shapes) == 2) & ~self.off)
        self._runs = Runs.join(polygon_runs(shapes, *grid.shape), touch_runs(shapes, *grid.shape))
        self.used = np.zeros(len(shapes), bool)  # set as their class is found to cover a pixel
        self.used[self.links[1]] = True

    def cells(self, window: Window) -> Cells:
        shape, row, col, cover = self._runs.pixels(window)
        return Cells(row * self._grid.width + col, self.codes[shape], cover, shape)

    def swapped_layers(self) -> list[str]:
        """The names of the layers that would reach the grid if their x and y were exchanged."""
        names, frame = [], shapely.box(0, 0, self._grid.width, self._grid.height)
        for layer in self.layers.values():
            swapped = shapely.transform(layer.table.geometry.to_numpy(), lambda xy: xy[:, ::-1])
            with suppress(InputError), warnings.catch_warnings(action="ignore"):
                if shapely.intersects(frame, to_pixels(swapped, layer.table.crs, self._grid, "")).any():
                    names.append(layer.name)
        return names

    def _parts(self, source: int, layer: Layer) -> pd.DataFrame:
        table = layer.table
        self.places.append(f"{layer.name} spans {extent_text(table.total_bounds)} in {crs_name(table.crs)}")
        shapes, index = table.geometry.to_numpy(), np.arange(len(table))
        while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
            shapes, part = shapely.get_parts(shapes, return_index=True)
            index = index[part]
        shapes = to_pixels(shapes, table.crs, self._grid, layer.name)
        shapes[shapely.is_missing(shapes)] = shapely.Point(np.finfo("float32").max, 0)  # beyond the CRS
        return pd.DataFrame(table.drop(columns="geometry")).iloc[index].assign(shape=shapes, source=source)


def _remove_overlaps(shapes: np.ndarray, codes: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """Cut from each polygon what earlier ones of its class hold, so that their covers can be summed.

    Returns the (2, n) pairs that share so much ground that they are one field.
    """
    index = np.flatnonzero(polygons)
    first, second = index[shapely.STRtree(shapes[index]).query(shapes[index])]
    pairs = np.stack([first, second])[:, (first < second) & (codes[first] == codes[second])]
    shared = shapely.area(shapely.intersection(*shapes[pairs]))
    links = pairs[:, shared >= np.minimum(1, shapely.area(shapes[pairs[1]]) / 2)]
    whole = shapes.copy()
    for earlier, later in pairs[:, shared > SLACK / 10].T:
        shapes[later] = shapes[later].difference(whole[earlier])
    return links

"""A raster of classes, on the scene's grid or another, and the pixels that it claims."""

from typing import Any

import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from rasterio.warp import Resampling, reproject

from ..core.errors import InputError
from ..geo.coverage import SLACK
from ..geo.grid import Grid, Window
from ..geo.reprojection import counts_pixels, crs_name, extent_text, parse_crs
from .claims import Cells
from .class_rasters import ClassRaster
from .legend import Legend

_MOST_READ = 2**22  # pixels of a label raster in memory at once


class RasterLabels:
    """A raster's claims on the pixels of a grid. 0 is unlabelled, unless the raster names it."""

    def __init__(self, raster: ClassRaster, source: int, grid: Grid, crs: Any, legend: Legend) -> None:
        self.raster, self.source, self._grid, self._legend = raster, source, grid, legend
        self._own = _place(raster, grid, crs)
        self.place = f"{raster.name} spans {extent_text(self._own.bounds)} in {crs_name(self._own.crs)}"
        self.seen = False  # whether any of it lies on the grid
        self.zeros = self.negatives = 0
        shift = ~self._own.transform @ grid.transform
        whole = Affine.translation(round(shift.c), round(shift.f))
        corners: Any = (np.array([0, grid.width, 0]), np.array([0, 0, grid.height]))
        turned = np.any(self._own.turns_from(np.array(grid.bounds[::2])))
        aligned = (
            self._own.crs == grid.crs
            and not turned
            and np.allclose(shift @ corners, whole @ corners, 0, SLACK)
        )
        self._shift = whole if aligned else None

    def cells(self, window: Window) -> Cells:
        rows, cols = window
        height, width = rows.stop - rows.start, cols.stop - cols.start
        top, left, bottom, right = self._footprint(window)
        inner = (
            slice(max(top, 0), min(bottom, self._own.height)),
            slice(max(left, 0), min(right, self._own.width)),
        )
        if any(part.start >= part.stop for part in inner):
            return Cells.join([])
        if (bottom - top) * (right - left) > _MOST_READ and height * width > 1:
            return Cells.join([self.cells(half) for half in _halves(window)])

        block, self.seen = self.raster.read(inner), True
        labelled = ~np.ma.getmaskarray(block)
        if 0 not in self.raster.names:
            zeros = labelled & (block.data == 0)
            self.zeros += int(np.count_nonzero(zeros))
            labelled &= ~zeros
        if self.raster.bare:
            negative = labelled & (block.data < 0)
            self.negatives += int(np.count_nonzero(negative))
            labelled &= ~negative
        if not labelled.any():
            return Cells.join([])
        index, values = pd.factorize(block.data[labelled])
        codes = np.array([0, *(self.raster.code(int(value), self._legend) for value in values)])
        classes = np.zeros((bottom - top, right - left), np.uint16)  # 1 + the index into `values`
        classes[inner[0].start - top : inner[0].stop - top, inner[1].start - left : inner[1].stop - left][
            labelled
        ] = index + 1

        def warp(image: np.ndarray, method: Resampling) -> np.ndarray:
            crs = self._grid.crs or "EPSG:3857"  # without one, any serves that is the same on both sides
            source, target = self._own.transform @ Affine.translation(left, top), self._grid.window(*window)
            if self._own.crs and self._own.crs.is_geographic:  # GDAL does not count longitudes round
                source = Affine.translation(target.turns_from(source.c), 0) @ source
            return reproject(
                image,
                np.zeros((height, width), image.dtype),
                src_transform=source,
                src_crs=self._own.crs or crs,
                dst_transform=target.transform,
                dst_crs=crs,
                resampling=method,
            )[0]

        def claims(found: np.ndarray, cover: np.ndarray | None = None) -> Cells:
            at = np.flatnonzero(found)
            pixel = at + at // width * (self._grid.width - width) + rows.start * self._grid.width + cols.start
            share = np.ones(len(at), np.float32) if cover is None else cover.ravel()[at]
            return Cells(pixel, codes[found.ravel()[at]], share, np.full(len(at), -1 - self.source))

        if self._shift is not None:
            return claims(classes)
        if not self._is_finer(window):
            return claims(warp(classes, Resampling.nearest))
        covers = (warp((classes == k).astype(np.float32), Resampling.average) for k in range(1, len(codes)))
        return Cells.join([claims((cover > SLACK) * k, cover) for k, cover in enumerate(covers, 1)])

    def _footprint(self, window: Window) -> tuple[int, int, int, int]:
        """Top, left, bottom and right of the raster's pixels under the window, on the raster or off it."""
        rows, cols = window
        if (shift := self._shift) is not None:
            down, across = int(shift.f), int(shift.c)
            return rows.start + down, cols.start + across, rows.stop + down, cols.stop + across
        lattice = (np.linspace(span.start, span.stop, 21) - 0.5 for span in window)
        y, x = self._grid.positions_in(self._own, *np.meshgrid(*lattice))
        if not np.isfinite([x, y]).all():
            return 0, 0, 0, 0
        return int(y.min()) - 2, int(x.min()) - 2, int(y.max()) + 2, int(x.max()) + 2

    def _is_finer(self, window: Window) -> bool:
        rows, cols = window
        corner, *others = self._grid.positions_in(
            self._own, *np.add([[rows.start], [cols.start]], np.eye(2, 3, 1))
        ).T
        return bool(abs(np.linalg.det(others - corner)) > 1.1)


def _halves(window: Window) -> list[Window]:
    rows, cols = window
    if rows.stop - rows.start > cols.stop - cols.start:
        return [(down, across) for across, down in _halves((cols, rows))]
    middle = (cols.start + cols.stop) // 2
    return [(rows, slice(cols.start, middle)), (rows, slice(middle, cols.stop))]


def _place(raster: ClassRaster, grid: Grid, crs: Any) -> Grid:
    """The raster's grid, in terms that the scene's can be compared with."""
    own = raster.grid
    if own.georeferenced and grid.georeferenced:
        if own.crs is None and crs is not None:
            return Grid(*own.shape, own.transform, rasterio.CRS.from_user_input(parse_crs(crs)))
        if (own.crs is None) == (grid.crs is None):
            return own
        if own.shape != grid.shape or not own.transform.almost_equals(grid.transform):
            raise InputError(
                f"{raster.name} has {crs_name(own.crs)} and the scene has {crs_name(grid.crs)}. "
                "Set crs to that of the labels, or give the scene its CRS."
            )
    if own.shape != grid.shape:
        *_, right, bottom = grid.bounds
        if grid.georeferenced and counts_pixels(grid) and right <= own.width and bottom <= own.height:
            return Grid(*own.shape)  # the labels of the whole, for a part of it
        raise InputError(
            f"{raster.name} has {own.height} x {own.width} pixels and the scene "
            f"{grid.height} x {grid.width}. Unless both are georeferenced, they must be the same size."
            + ("" if grid.georeferenced else " A NumPy scene's axes are read as (band, y, x).")
        )
    return grid

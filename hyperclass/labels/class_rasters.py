"""Label rasters and arrays, on the scene's grid or another."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from affine import Affine
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.warp import Resampling, reproject, transform_bounds

from ..core.errors import InputError
from ..geo.coverage import SLACK
from ..geo.grid import Grid
from ..geo.reprojection import counts_pixels, crs_name, extent, parse_crs
from .categories import read_categories
from .legend import Legend
from .samples import Cells, Window

_MOST_READ = 2**22  # pixels of a label raster in memory at once


@dataclass(frozen=True)
class ClassRaster:
    name: str
    grid: Grid
    read: Callable[[Window], np.ma.MaskedArray]  # masked where there is no data
    names: dict[int, str] = field(default_factory=dict)
    colours: dict[int, str] = field(default_factory=dict)
    nodata: float | None = None
    bare: bool = False  # an array with no way to state its background


def open_class_raster(source: Path | np.ndarray | xr.DataArray) -> ClassRaster:
    if isinstance(source, Path):
        return _open_file(source)
    values = source.squeeze() if source.ndim > 2 else source
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(
            f"An array of classes holds numbers by row and column, but this one is {values.dtype} "
            f"of shape {source.shape}."
        )
    grid, nodata = Grid(*values.shape), None
    if isinstance(values, xr.DataArray) and set(values.dims) == {"y", "x"}:
        values = values.transpose("y", "x")
        grid, nodata = Grid.of(values), values.rio.nodata

    def read(window: Window) -> np.ma.MaskedArray:
        block = values[window]
        return _masked(block.to_numpy() if isinstance(block, xr.DataArray) else block, nodata, "the array")

    return ClassRaster("the array", grid, read, nodata=nodata, bare=nodata is None)


class RasterLabels:
    """A raster's claims on the pixels of a grid. 0 is unlabelled, unless the raster names it."""

    def __init__(self, raster: ClassRaster, source: int, grid: Grid, crs: Any, legend: Legend) -> None:
        self.raster, self.source, self._grid, self._legend = raster, source, grid, legend
        self._own = _place(raster, grid, crs)
        self.place = f"{raster.name} spans {extent(self._own.bounds)} in {crs_name(self._own.crs)}"
        self.seen = False  # whether any of it lies on the grid
        self.zeros = self.negatives = 0
        shift = ~self._own.transform * grid.transform
        whole = Affine.translation(round(shift.c), round(shift.f))
        corners: Any = (np.array([0, grid.width, 0]), np.array([0, 0, grid.height]))
        aligned = self._own.crs == grid.crs and np.allclose(shift * corners, whole * corners, 0, SLACK)
        self._shift = whole if aligned else None

    def code(self, value: int) -> int:
        code = self._legend.code(value, self.raster.name, self.raster.names.get(value))
        if value in self.raster.colours:
            self._legend.colours.setdefault(code, self.raster.colours[value])
        return code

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
        codes = np.array([0, *(self.code(int(value)) for value in values)])
        classes = np.zeros((bottom - top, right - left), np.uint16)  # 1 + the index into `values`
        classes[inner[0].start - top : inner[0].stop - top, inner[1].start - left : inner[1].stop - left][
            labelled
        ] = index + 1

        def warp(image: np.ndarray, method: Resampling) -> np.ndarray:
            crs = self._grid.crs or "EPSG:3857"  # without one, any serves that is the same on both sides
            return reproject(
                image,
                np.zeros((height, width), image.dtype),
                src_transform=self._own.transform * Affine.translation(left, top),
                src_crs=self._own.crs or crs,
                dst_transform=self._grid.window(*window).transform,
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
        west, south, east, north = self._bounds(window)
        x, y = ~self._own.transform * (np.array([west, west, east, east]), np.array([south, north] * 2))
        if not np.isfinite([x, y]).all():
            return 0, 0, 0, 0
        return int(y.min()) - 2, int(x.min()) - 2, int(y.max()) + 2, int(x.max()) + 2

    def _bounds(self, window: Window) -> tuple[float, ...]:
        bounds = self._grid.window(*window).bounds
        same = self._own.crs == self._grid.crs
        return bounds if same else transform_bounds(self._grid.crs, self._own.crs, *bounds)

    def _is_finer(self, window: Window) -> bool:
        rows, cols = window
        steps = [(cols.start + i, rows.start + j) for i, j in ((0, 0), (1, 0), (0, 1))]
        x, y = np.array([self._grid.transform * step for step in steps]).T
        if self._own.crs != self._grid.crs:
            x, y = np.array(rasterio.warp.transform(self._grid.crs, self._own.crs, x, y))
        area = np.linalg.det([x[1:] - x[0], y[1:] - y[0]])
        return bool(abs(area) > 1.1 * abs(self._own.transform.determinant))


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


def _open_file(path: Path) -> ClassRaster:
    def opened(use: Callable[[Any], Any]) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", NotGeoreferencedWarning)
                with rasterio.open(path) as raster:  # closing it frees GDAL's cache of its blocks
                    return use(raster)
        except RasterioError as error:
            reason = str(error.__cause__ or error).rstrip(".")
            raise InputError(f"Cannot read {path}: {reason}. If it is damaged, copy it again.") from error

    def read(window: Window) -> np.ma.MaskedArray:
        box = tuple((part.start, part.stop) for part in window)
        return opened(
            lambda raster: _masked(raster.read(1, window=box, masked=True), raster.nodata, path.name)
        )

    def describe(raster: Any) -> ClassRaster:
        if raster.count != 1:
            raise InputError(
                f"{path} has {raster.count} bands, but a raster of classes has one. "
                "Check the order of the inputs."
            )
        size = raster.width * raster.height * np.dtype(raster.dtypes[0]).itemsize
        if raster.driver == "ENVI" and path.stat().st_size < size:  # GDAL would read the rest as zeros
            raise InputError(f"{path} is cut short: its header promises {size} bytes. Copy it again.")
        grid = Grid(raster.height, raster.width, raster.transform, raster.crs)
        return ClassRaster(path.name, grid, read, *read_categories(raster), raster.nodata)

    return opened(describe)


def _masked(block: np.ndarray, nodata: float | None, name: str) -> np.ma.MaskedArray:
    values, missing = np.ma.getdata(block), np.ma.getmaskarray(block)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if nodata is not None:
        missing = missing | (values == nodata)
    if values.dtype.kind == "f":
        missing = missing | ~np.isfinite(values)
        if len(fractions := values[~missing & (values != np.floor(values))]):
            raise InputError(
                f"{name} holds {fractions[0]:.6g}, but classes are whole numbers. "
                "If it was resampled, do that again with nearest neighbour."
            )
    return np.ma.MaskedArray(values, missing)

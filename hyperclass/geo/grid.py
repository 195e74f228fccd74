"""Where a raster's pixels lie."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pyproj
import rioxarray  # noqa: F401  (registers the .rio accessor)
import xarray as xr
from affine import Affine
from rasterio.crs import CRS

from ..core.errors import InputError

IDENTITY = Affine.identity()

type Window = tuple[slice, slice]  # rows and columns


@dataclass(frozen=True)
class Grid:
    """A raster without georeferencing has the identity transform: x is the column and y the row."""

    height: int
    width: int
    transform: Affine = IDENTITY
    crs: CRS | None = None
    control: str = field(default="", compare=False)  # see `control_of`

    @classmethod
    def of(cls, raster: xr.DataArray | xr.Dataset) -> Self:
        """The grid of anything with dimensions `y` and `x`, however it has been sliced."""
        height, width = raster.sizes["y"], raster.sizes["x"]
        if not height or not width:
            raise InputError("The raster has no pixels. Check the selection: y usually runs north to south.")
        coords = raster.coords.variables
        control = coords["spatial_ref"].attrs.get("control", "") if "spatial_ref" in coords else ""
        return cls(height, width, _transform(raster), raster.rio.crs, control)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def georeferenced(self) -> bool:
        return self.crs is not None or not self.transform.is_identity

    @property
    def rotated(self) -> bool:
        return bool(self.transform.b or self.transform.d)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north edges of the box around the grid."""
        corners = [self.transform @ (col, row) for col in (0, self.width) for row in (0, self.height)]
        x, y = zip(*corners, strict=True)
        return float(min(x)), float(min(y)), float(max(x)), float(max(y))

    @property
    def pixel_metres(self) -> float:
        """The side of a square as large as a pixel; infinite if there is no CRS to tell."""
        return abs(self.transform.determinant) ** 0.5 * unit_metres(self.crs) if self.crs else np.inf

    def __hash__(self) -> int:
        return hash((self.shape, self.transform))  # one CRS can be spelt in several ways

    def window(self, rows: slice, cols: slice) -> Self:
        (top, bottom, _), (left, right, _) = rows.indices(self.height), cols.indices(self.width)
        corner = self.transform @ Affine.translation(left, top)
        return replace(self, height=bottom - top, width=right - left, transform=corner)

    def comparable(self, other: Grid) -> bool:
        """Whether a place on one can be found on the other. Bare arrays must be of one size for that."""
        placed = self.georeferenced or other.georeferenced or self.shape == other.shape
        return placed and (self.crs is None) == (other.crs is None)

    def turns_from(self, x: Any) -> Any:
        """The multiple of 360 that brings each longitude nearest to this grid; 0 if that is projected."""
        if not (self.crs and self.crs.is_geographic):
            return 0
        west, _, east, _ = self.bounds
        return 360 * np.round(((west + east) / 2 - x) / 360)

    def centres(self, rows: Any, cols: Any) -> tuple[Any, Any]:
        """The x and y of pixels."""
        return self.transform @ (np.add(cols, 0.5), np.add(rows, 0.5))

    def positions_in(self, other: Grid, rows: Any, cols: Any) -> np.ndarray:
        """Where the centres of pixels lie on another grid: fractional rows and columns, on it or off it."""
        x, y = self.centres(rows, cols)
        if self.crs and other.crs and self.crs != other.crs:
            x, y = transformer(self.crs.to_wkt(), other.crs.to_wkt()).transform(x, y)
        with np.errstate(invalid="ignore"):
            return np.array((~other.transform @ (x + other.turns_from(x), y))[::-1])

    def pixels_in(self, other: Grid, rows: Any, cols: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of another grid that hold these pixels' centres, and -1 where it has none."""
        down, across = self.positions_in(other, rows, cols)
        inside = (down >= 0) & (down < other.height) & (across >= 0) & (across < other.width)
        return np.where(inside, down, -1).astype(int), np.where(inside, across, -1).astype(int)

    def coords(self) -> dict[str, Any]:
        """Coordinates that put an array with dimensions `y` and `x` on this grid."""
        t = self.transform
        georeference = {"GeoTransform": " ".join(str(float(term)) for term in t.to_gdal())}
        crs = _cf_attributes(self.crs.to_wkt()) if self.crs else {}
        crs = crs | ({"control": self.control} if self.control else {})
        rows, cols = np.arange(self.height), np.arange(self.width)
        if self.rotated:
            # Map coordinates would fill two whole planes. Pixel numbers survive slicing just as well.
            axes = {"row": xr.Variable("y", rows, georeference), "col": xr.Variable("x", cols)}
        else:
            axes = {
                "y": xr.Variable("y", t.f + t.e * (rows + 0.5)),
                "x": xr.Variable("x", t.c + t.a * (cols + 0.5)),
            }
        return axes | {"spatial_ref": xr.Variable((), 0, crs | georeference)}


@lru_cache
def transformer(source: str, target: str) -> pyproj.Transformer:
    """Between two CRSs given as WKT, with x before y."""
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


@lru_cache
def _cf_attributes(wkt: str) -> dict[str, Any]:
    return xr.Dataset().rio.write_crs(wkt).spatial_ref.attrs


def _transform(raster: xr.DataArray | xr.Dataset) -> Affine:
    """Slicing leaves the stored transform stale, so the coordinates say which of its pixels are left."""
    coords = raster.coords.variables
    if "row" in coords and "col" in coords and "GeoTransform" in coords["row"].attrs:
        return _parsed(coords["row"]) @ _spacing(coords["col"].values + 0.5, coords["row"].values + 0.5)
    stored = _stored(raster)
    if "xc" in coords and "yc" in coords and (stored.b or stored.d):  # as rioxarray opens a rotated file
        first_row, first_col = (
            ~stored @ (coords["xc"].isel({dim: 0}).values, coords["yc"].isel({dim: 0}).values) for dim in "yx"
        )
        return stored @ _spacing(_snapped(first_row[0]), _snapped(first_col[1]))
    if "x" not in coords or "y" not in coords or stored.b or stored.d:
        return stored
    x, y = coords["x"].values, coords["y"].values
    if stored.is_identity:
        return _spacing(x, y)
    cols, rows = (x.astype(float) - stored.c) / stored.a, (y.astype(float) - stored.f) / stored.e
    if "spec" in raster.attrs and np.allclose(cols, cols.round(), rtol=0, atol=1e-3):
        cols, rows = cols + 0.5, rows + 0.5  # stackstac gives corners, not centres
    return stored @ _spacing(
        _snapped(cols, _slack(x) / abs(stored.a)), _snapped(rows, _slack(y) / abs(stored.e))
    )


def _stored(raster: xr.DataArray | xr.Dataset) -> Affine:
    mapping = raster.coords.variables.get(raster.rio.grid_mapping)
    if mapping is not None and "GeoTransform" in mapping.attrs:
        return _parsed(mapping)
    return Affine(*tuple(raster.attrs.get("transform", IDENTITY))[:6])


def _parsed(holder: xr.Variable) -> Affine:
    return Affine.from_gdal(*map(float, holder.attrs["GeoTransform"].split()))


def _slack(centres: np.ndarray) -> float:
    """How far rounding to their dtype may have moved these coordinates."""
    return float(np.spacing(np.abs(centres).max()))


def _snapped(centres: np.ndarray, slack: float = 0) -> np.ndarray:
    """Remove rounding errors from positions that are pixel centres, so that transforms come back exactly."""
    exact = np.floor(centres) + 0.5
    return exact if np.abs(centres - exact).max() <= 1e-4 + slack else centres


def _spacing(x: np.ndarray, y: np.ndarray) -> Affine:
    """The transform whose pixel centres lie at these positions."""
    (left, width), (top, height) = _axis(x, "x"), _axis(y, "y")
    return Affine(width, 0, left, 0, height, top)


def _axis(centres: np.ndarray, name: str) -> tuple[float, float]:
    first, last = float(centres[0]), float(centres[-1])
    step = (last - first) / (len(centres) - 1) if len(centres) > 1 else 1.0
    error = np.abs(centres - np.linspace(first, last, len(centres))).max()
    if not step or not error <= 0.1 * abs(step) + _slack(centres):
        raise InputError(
            f"The {name} coordinates are not evenly spaced, so the pixels lie on no grid. "
            "Select with slices, or use where() without drop=True."
        )
    return first - step / 2, step


def unit_metres(crs: Any) -> float:
    """The length of a CRS's unit. A degree is as long as on the equator."""
    crs = pyproj.CRS.from_user_input(crs)
    return crs.axis_info[0].unit_conversion_factor * (6_371_000 if crs.is_geographic else 1)

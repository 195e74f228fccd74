"""Where a raster's pixels lie."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import rioxarray  # noqa: F401  (registers the .rio accessor)
import xarray as xr
from affine import Affine
from rasterio.crs import CRS

IDENTITY = Affine.identity()


@dataclass(frozen=True)
class Grid:
    """A raster without georeferencing has the identity transform: x is the column and y the row."""

    height: int
    width: int
    transform: Affine = IDENTITY
    crs: CRS | None = None

    @classmethod
    def of(cls, raster: xr.DataArray | xr.Dataset) -> Self:
        return cls(raster.sizes["y"], raster.sizes["x"], raster.rio.transform(recalc=True), raster.rio.crs)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def georeferenced(self) -> bool:
        return self.crs is not None or not self.transform.is_identity

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north edges of the box around the grid."""
        columns, rows = np.array([0, self.width, 0, self.width]), np.array([0, 0, self.height, self.height])
        x, y = self.transform * (columns, rows)
        return float(x.min()), float(y.min()), float(x.max()), float(y.max())

    def coords(self) -> dict[str, Any]:
        """Coordinates that put an array with dimensions `y` and `x` on this grid."""
        t = self.transform
        frame = xr.Dataset()
        if t.is_rectilinear:
            frame.coords["y"] = t.f + t.e * (np.arange(self.height) + 0.5)
            frame.coords["x"] = t.c + t.a * (np.arange(self.width) + 0.5)
        if self.crs is not None:
            frame = frame.rio.write_crs(self.crs)
        return dict(frame.rio.write_transform(t).coords)

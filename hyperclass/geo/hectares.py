"""How much ground pixels and shapes cover."""

import geopandas as gpd
import numpy as np
import pyproj
import shapely
from scipy.interpolate import RectBivariateSpline

from .grid import Grid, Window

_HECTARE = 1e4
_DISTORTION = 0.01  # a projection that keeps areas this well, as UTM does, is taken at its word


class Hectares:
    """Areas on a grid: in hectares or, without a CRS, in pixels."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.unit = "ha" if grid.crs else "px"
        self._each = 1.0
        self._varying: RectBivariateSpline | None = None
        if grid.crs is None:
            return
        crs = pyproj.CRS.from_user_input(grid.crs)
        self._each = abs(grid.transform.determinant) * crs.axis_info[0].unit_conversion_factor ** 2 / _HECTARE
        if crs.geodetic_crs is None:  # a local system of coordinates
            return
        rows, cols = (np.linspace(0, max(size - 1, 1e-3), 33) for size in grid.shape)
        true = _pixel_hectares(grid, crs, *np.meshgrid(rows, cols, indexing="ij"))
        if crs.is_geographic or (
            np.isfinite(true).all() and np.abs(true / self._each - 1).max() > _DISTORTION
        ):
            self._varying = RectBivariateSpline(rows, cols, np.nan_to_num(true, posinf=0))

    def of_pixels(self, window: Window) -> np.ndarray:
        rows, cols = (np.arange(span.start, span.stop) for span in window)
        if self._varying:
            return self._varying(rows, cols)
        return np.broadcast_to(self._each, (len(rows), len(cols)))

    def beyond(self, shapes: np.ndarray) -> np.ndarray:
        """The area outside the grid of shapes in pixel coordinates.

        A margin of under half a pixel, which is what clipping a scene to a shape leaves, counts as none.
        """
        height, width = self._grid.shape
        areas = np.zeros(len(shapes))
        leaving = ~shapely.covers(
            shapely.box(-0.5, -0.5, width + 0.5, height + 0.5), shapely.envelope(shapes)
        )
        leaving &= shapely.area(shapes) > 0
        parts = gpd.GeoSeries(shapely.difference(shapes[leaving], shapely.box(0, 0, width, height)))
        if self._varying and leaving.any():
            parts = parts.segmentize(parts.length.to_numpy() / 200 + 1)
            parts = parts.affine_transform(self._grid.transform.to_shapely()).set_crs(self._grid.crs)
            areas[leaving] = parts.to_crs("EPSG:6933").area / _HECTARE  # an equal-area projection
        else:
            areas[leaving] = parts.area * self._each
        return areas


def _pixel_hectares(grid: Grid, crs: pyproj.CRS, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """From each pixel's axes in Earth-centred coordinates, which know no poles or date line."""
    to_space = pyproj.Transformer.from_crs(crs, "EPSG:4978", always_xy=True).transform

    def at(down: float, across: float) -> np.ndarray:
        x, y = grid.transform @ (cols + across, rows + down)
        return np.stack(to_space(x, y, np.zeros(rows.shape)), axis=-1)

    with np.errstate(invalid="ignore"):
        spanned = np.cross(at(0.55, 0.5) - at(0.45, 0.5), at(0.5, 0.55) - at(0.5, 0.45)) / 0.1**2
    return np.linalg.norm(spanned, axis=-1) / _HECTARE

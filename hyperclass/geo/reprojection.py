"""Shapes brought into a grid's coordinates. The labels are reprojected, never the scene."""

from typing import Any

import geopandas as gpd
import numpy as np
import pyproj
import shapely

from ..core.errors import InputError, warn
from ..labels.samples import NoLabelsOnScene
from .grid import Grid


def with_crs(table: gpd.GeoDataFrame, name: str, crs: Any) -> gpd.GeoDataFrame:
    """The stated CRS stands in for one that is missing or cannot be right."""
    if crs is None:
        return table
    if table.crs is None or _impossible_degrees(table):
        return table.set_crs(parse_crs(crs), allow_override=True)
    if not table.crs.equals(parse_crs(crs), ignore_axis_order=True):
        warn(f"{name} is in {crs_name(table.crs)}, so crs does not apply to it.")
    return table


def counts_pixels(grid: Grid) -> bool:
    """Whether this is a raster without georeferencing, or a part of one."""
    return grid.crs is None and grid.transform.e > 0 and min(grid.bounds) >= 0


def onto_grid(table: gpd.GeoDataFrame, grid: Grid, name: str) -> gpd.GeoDataFrame:
    """The table in the grid's coordinates."""
    if not has_shape(table).any():
        raise InputError(f"{name} has no feature with a geometry. Check that the edits were saved.")
    west, south, east, north = table.total_bounds
    if grid.crs is None:
        if table.crs is not None:
            # GeoJSON, and a new layer in QGIS, claim degrees whatever the coordinates are.
            if not table.crs.is_geographic or max(east - west, north - south) < 3:
                raise NoLabelsOnScene(
                    f"{name} is in {crs_name(table.crs)}, but the scene has no CRS. "
                    "Georeference the scene, or draw the labels in its own coordinates."
                )
            warn(f"The scene has no CRS, so the coordinates in {name} were taken as the scene's own.")
        table = table.set_crs(None, allow_override=True)
        if counts_pixels(grid) and south + north < 0:  # QGIS draws such a scene with y = -row
            table = table.set_geometry(table.geometry.affine_transform([1, 0, 0, -1, 0, 0]))
        return table

    if table.crs is None:
        raise InputError(
            f"{name} has no CRS. Set crs to the one its coordinates are in; "
            f"the scene's is {crs_name(grid.crs)}."
        )
    if _impossible_degrees(table):
        raise InputError(
            f"{name} is said to be in degrees, but spans {extent(table.total_bounds)}. Set crs to the one "
            "its coordinates are in, or check that longitude and latitude are not swapped."
        )
    try:
        table = table.to_crs(grid.crs.to_wkt())
    except pyproj.exceptions.ProjError as error:
        raise InputError(
            f"Cannot convert {name} from {crs_name(table.crs)} to {crs_name(grid.crs)}. "
            "Set crs to the one its coordinates are in."
        ) from error
    return table.set_geometry(table.geometry.where(np.isfinite(table.bounds.to_numpy()).all(axis=1)))


def in_pixels(shapes: np.ndarray, grid: Grid) -> np.ndarray:
    inverse = ~grid.transform
    return shapely.transform(shapes, lambda xy: np.column_stack(inverse * tuple(xy.T)).round(9))


def repair(shapes: np.ndarray) -> np.ndarray:
    broken = ~shapely.is_valid(shapes)
    shapes = shapes.copy()
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


def has_shape(table: gpd.GeoDataFrame) -> np.ndarray:
    return shapely.get_num_coordinates(table.geometry.to_numpy()) > 0


def parse_crs(crs: Any) -> pyproj.CRS:
    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError as error:
        raise InputError(f"'{crs}' is not a known CRS. Give one such as EPSG:32633.") from error


def crs_name(crs: Any) -> str:
    if crs is None:
        return "no CRS"
    crs = parse_crs(crs)
    return ":".join(crs.to_authority() or [crs.name])


def extent(bounds: Any) -> str:
    return "x {:.8g} to {:.8g}, y {:.8g} to {:.8g}".format(*np.asarray(bounds)[[0, 2, 1, 3]])


def _impossible_degrees(table: gpd.GeoDataFrame) -> bool:
    return table.crs.is_geographic and (np.abs(table.total_bounds) > [360, 90, 360, 90]).any()

"""Shapes brought into a grid's pixels. It is always the shapes that are reprojected, never the scene."""

from typing import Any

import numpy as np
import pyproj
import shapely
from shapely.affinity import translate

from ..core.errors import InputError, warn
from .grid import Grid, transformer, unit_metres

LONGEST_EDGE = 1000  # m. A straight edge bends in another CRS, and one this short by a few centimetres
NEAR_180 = 160  # degrees
MOST_PIECES = 10_000  # that one outline is cut into


def to_pixels(shapes: np.ndarray, crs: pyproj.CRS | None, grid: Grid, name: str) -> np.ndarray:
    """Shapes in `crs` with the grid's column as x and its row as y. None where its CRS cannot hold one."""
    if not shapely.get_num_coordinates(shapes).any():
        raise InputError(f"{name} has no feature with a geometry. Check that the edits were saved.")
    shapes = _reprojected(shapes, crs, grid, name) if grid.crs else _without_crs(shapes, crs, grid, name)
    if grid.crs and grid.crs.is_geographic:
        shapes = _on_longitudes_of(grid, shapes)
    inverse = ~grid.transform
    return shapely.transform(shapes, lambda xy: np.column_stack(inverse @ tuple(xy.T)).round(9))


def crs_of(table: Any, name: str, stated: Any) -> pyproj.CRS | None:
    """A GeoDataFrame's CRS. The one that the user stated stands in for one that is missing or impossible."""
    if stated is None:
        return table.crs
    if table.crs is None or _impossible_degrees(table.crs, table.total_bounds):
        return parse_crs(stated)
    if not table.crs.equals(parse_crs(stated), ignore_axis_order=True):
        warn(f"{name} is in {crs_name(table.crs)}, so crs does not apply to it.")
    return table.crs


def counts_pixels(grid: Grid) -> bool:
    """Whether this is a raster without georeferencing, or a part of one."""
    return grid.crs is None and grid.transform.e > 0 and min(grid.bounds) >= 0


def repair(shapes: np.ndarray) -> np.ndarray:
    broken = ~shapely.is_valid(shapes)
    shapes = shapes.copy()
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    return shapes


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


def extent_text(bounds: Any) -> str:
    return "x {:.8g} to {:.8g}, y {:.8g} to {:.8g}".format(*np.asarray(bounds)[[0, 2, 1, 3]])


def _reprojected(shapes: np.ndarray, crs: pyproj.CRS | None, grid: Grid, name: str) -> np.ndarray:
    if crs is None:
        raise InputError(
            f"{name} has no CRS. Set crs to the one its coordinates are in, or save it with that; "
            f"the scene's is {crs_name(grid.crs)}."
        )
    if _impossible_degrees(crs, bounds := shapely.total_bounds(shapes)):
        raise InputError(
            f"{name} is said to be in degrees, but spans {extent_text(bounds)}. Set crs to the one "
            "its coordinates are in, or check that longitude and latitude are not swapped."
        )
    shapes = _unwrapped(shapes) if crs.is_geographic else shapes
    if crs.equals(target := parse_crs(grid.crs), ignore_axis_order=True):
        return shapes
    try:
        convert = transformer(crs.to_wkt(), target.to_wkt()).transform
    except pyproj.exceptions.ProjError as error:
        raise InputError(
            f"Cannot convert {name} from {crs_name(crs)} to {crs_name(target)}. "
            "Set crs to the one its coordinates are in."
        ) from error
    shapes, lengths = shapes.copy(), shapely.length(shapes)
    edge = LONGEST_EDGE / unit_metres(crs)
    # Cutting the edges of a shape that crosses itself would also mend it, and by dropping parts.
    long = lengths > edge
    shapes[long] = shapely.segmentize(repair(shapes[long]), np.maximum(edge, lengths[long] / MOST_PIECES))
    shapes = shapely.transform(shapes, convert, interleaved=False)
    shapes[~np.isfinite(shapely.bounds(shapes)).all(axis=1)] = None
    return _unwrapped(shapes) if target.is_geographic else shapes


def _unwrapped(shapes: np.ndarray) -> np.ndarray:
    """A shape with corners on both sides of 180 degrees, and none far from it, lies across that line."""
    shapes, (west, _, east, _) = shapes.copy(), shapely.bounds(shapes).T
    for index in np.flatnonzero((west < -NEAR_180) & (east > NEAR_180)):
        if NEAR_180 < np.abs(shapely.get_coordinates(shapes[index])[:, 0]).min() < 180:
            shapes[index] = shapely.transform(shapes[index], lambda x, y: (x % 360, y), interleaved=False)
    return shapes


def _on_longitudes_of(grid: Grid, shapes: np.ndarray) -> np.ndarray:
    """Each shape moved by whole turns to the grid. One across the seam of a global grid is on both sides."""
    shapes, (west, _, east, _) = shapes.copy(), np.nan_to_num(shapely.bounds(shapes)).T
    low, high = grid.turns_from(east), grid.turns_from(west)
    for index in np.flatnonzero((low != 0) | (high != 0)):
        turns = np.arange(low[index], high[index] + 1, 360)
        copies = [translate(shapes[index], turn) for turn in turns if shapes[index]]
        near = [copy for copy in copies if copy.envelope.intersects(shapely.box(*grid.bounds))] or copies[:1]
        if near:
            shapes[index] = near[0] if len(near) == 1 else shapely.union_all(repair(np.array(near)))
    return shapes


def _without_crs(shapes: np.ndarray, crs: pyproj.CRS | None, grid: Grid, name: str) -> np.ndarray:
    west, south, east, north = bounds = shapely.total_bounds(shapes)
    if crs is not None:
        # GeoJSON, and a new layer in QGIS, claim degrees whatever the coordinates are.
        claimed = crs.is_geographic and max(east - west, north - south) >= 3
        fitting = not counts_pixels(grid) and shapely.box(*grid.bounds).intersects(shapely.box(*bounds))
        if not (claimed or fitting):
            raise InputError(
                f"{name} is in {crs_name(crs)}, but the scene has no CRS. "
                + (
                    "It is placed by control points or RPCs: put it on a map grid first, as gdalwarp does."
                    if grid.control
                    else "Georeference the scene, or draw the shapes in its own coordinates."
                )
            )
        warn(f"The scene has no CRS, so the coordinates in {name} were taken as the scene's own.")
    drawn_in_qgis = counts_pixels(grid) and south + north < 0  # which draws such a scene with y = -row
    return shapely.transform(shapes, lambda xy: xy * [1, -1]) if drawn_in_qgis else shapes


def _impossible_degrees(crs: pyproj.CRS, bounds: np.ndarray) -> bool:
    return crs.is_geographic and bool((np.abs(bounds) > [360, 90, 360, 90]).any())

"""An area on the ground, given as polygons or as a box."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..core.errors import InputError, listing
from .grid import Grid
from .reprojection import NEAR_180, parse_crs, repair, to_pixels


def area_shapes(area: Any, grid: Grid) -> np.ndarray:
    """Its valid polygons in the grid's pixels."""
    own = grid.crs and parse_crs(grid.crs)
    if found := _box(area):
        edges, crs = found
        box = shapely.box(*edges)
        degrees = own and np.all(np.abs(edges) <= [360, 90, 360, 90])
        if crs is None and degrees and not box.intersects(shapely.box(*grid.bounds)):
            crs = "EPSG:4326"
        shapes = to_pixels(np.array([box]), own if crs is None else parse_crs(crs), grid, "The box")
    elif isinstance(area, shapely.Geometry):
        shapes = to_pixels(np.array([area]), own, grid, "The area")
    else:
        from .vectors import read_shapes  # GeoPandas is slow to import

        _, shapes = read_shapes(area, grid)
    parts = shapely.get_parts(shapely.get_parts(repair(shapes)))
    if not len(parts := parts[shapely.area(parts) > 0]):
        name = area if isinstance(area, str | os.PathLike) else "The area"
        raise InputError(f"{name} holds no polygons. Draw the area as polygons.")
    return parts


def _box(aoi: Any) -> tuple[list[float], Any] | None:
    """The edges and the CRS, if any, of a box given as numbers or as text."""
    if isinstance(aoi, str) and re.match(r"\s*-?[\d.]+\s*[, ]", aoi) and not Path(aoi).exists():
        aoi = re.split(r"\s*,\s*|\s+", aoi.strip(), maxsplit=4)
    if not isinstance(aoi, list | tuple | np.ndarray):
        return None
    try:
        west, south, east, north = map(float, aoi[:4])
        east += 360 * (180 >= west > NEAR_180 and -180 <= east < -NEAR_180)  # across 180, as STAC writes it
        valid = west < east and south < north and len(aoi) <= 5
    except TypeError, ValueError:
        valid = False
    if not valid:
        raise InputError(
            f"The box {listing(aoi)} must be west, south, east, north, in that order, and may end with a CRS."
        )
    return [west, south, east, north], aoi[4] if len(aoi) == 5 else None

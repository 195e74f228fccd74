"""Limit a scene to an area of interest, and hide what the user's mask covers."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
import xarray as xr

from ..core.addresses import is_plain
from ..core.errors import InputError
from ..geo.areas import area_shapes
from ..geo.cube import Cube
from ..geo.cube_reader import CubeReader
from ..geo.masks import Flags, Polygons
from ..geo.matlab import is_matlab, open_matlab
from ..geo.rasters import is_raster, quality_layer
from ..geo.regridding import overlap, placed
from ..geo.xarrays import from_plane
from .sources import resolve


def narrow(cube: Cube, aoi: Any, mask: Any) -> Cube:
    for given, apply, called in ((mask, _hide, "your mask"), (aoi, _clip, "your area of interest")):
        if given is not None:
            cube = apply(cube, given).knowing(user_masks=(*cube.facts.user_masks, called))
    return cube


def _clip(cube: Cube, aoi: Any) -> Cube:
    """Crop to the pixels whose centres lie in the area's bounds, and hide those outside the area."""
    shapes = area_shapes(aoi, cube.frame)
    top, left = cube.window[0].start, cube.window[1].start
    seen = shapely.intersection(
        shapes, shapely.box(left, top, left + cube.grid.width, top + cube.grid.height)
    )
    seen = seen[shapely.area(seen) > 0]
    edges = np.ceil(shapely.total_bounds(seen) - 0.5).astype(int).tolist() if len(seen) else [0] * 4
    if edges[0] == edges[2] or edges[1] == edges[3]:
        extent = ", ".join(f"{edge:.10g}" for edge in cube.grid.bounds)
        raise InputError(
            f"The area of interest covers no pixel of {cube.facts.name}, which spans {extent} (west, south, "
            f"east, north) in {cube.grid.crs or 'no CRS'}. Check the area and its CRS."
        )
    cube = cube.crop(slice(edges[1] - top, edges[3] - top), slice(edges[0] - left, edges[2] - left))
    centres = shapely.box(edges[0] + 0.5, edges[1] + 0.5, edges[2] - 0.5, edges[3] - 0.5)
    if shapely.covers(shapes, centres).any():
        return cube
    return replace(cube, masks=(*cube.masks, Polygons(shapes, inside=False)))


def _hide(cube: Cube, mask: Any) -> Cube:
    """Leave out the pixels inside polygons, or those where a raster or an array is true or non-zero."""
    path = os.fspath(mask).partition("|")[0] if isinstance(mask, str | os.PathLike) else None
    if path and is_matlab(path):
        layer = open_matlab(mask, plane=True)
    elif path and (is_raster(path) or not is_plain(path)):
        layer = quality_layer(resolve(mask)[0])
    elif isinstance(mask, np.ndarray | xr.DataArray | list):
        layer = from_plane(mask, "The mask")
        if not layer.grid.georeferenced and layer.grid != cube.frame:
            if layer.grid.shape != cube.grid.shape:
                raise InputError(
                    f"The mask has the shape {layer.grid.shape}, but the scene {cube.grid.shape}."
                )
            layer = replace(layer, frame=cube.grid)
    else:
        shapes = area_shapes(mask, cube.frame)
        return replace(cube, masks=(*cube.masks, Polygons(shapes, inside=True)))
    if len(layer.channels) > 1:
        raise InputError(f"A mask has one band, but {layer.facts.name} has {len(layer.channels)}.")
    on_frame = placed(layer, cube.frame) if layer.grid != cube.frame else layer
    if not overlap(cube.grid, layer.grid) and not overlap(layer.grid, cube.grid):
        raise InputError(f"The mask {layer.facts.name} lies outside {cube.facts.name}. Check its CRS.")
    return replace(
        cube, masks=(*cube.masks, Flags(CubeReader(on_frame), nodata=layer.channels[0].nodata))
    ).knowing(files=(*cube.facts.files, *layer.facts.files))

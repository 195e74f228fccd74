"""Limit a scene to an area of interest, and hide what the user's mask covers."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.errors import InputError, listing
from ..geo.cube import Cube, CubeReader
from ..geo.grid import Grid
from ..geo.masks import Flags, Polygons
from ..geo.rasters import quality_layer
from ..geo.regridding import overlap, placed
from ..geo.xarrays import from_xarray
from .sources import resolve

VECTOR_SUFFIXES = (".gpkg", ".shp", ".zip", ".geojson", ".json", ".kml", ".kmz", ".fgb", ".parquet", ".gml")


def area_shapes(aoi: Any, grid: Grid) -> np.ndarray:
    """The polygons of an area of interest, in the grid's pixel coordinates."""
    import shapely

    shapes = _outline(*box, grid) if (box := _box(aoi)) else _polygons(aoi, grid)
    _, south, _, north = shapely.total_bounds(shapes)
    drawn_in_qgis = grid.crs is None and grid.transform.e == 1 and south + north < 0  # where y = -row
    flip = -1 if drawn_in_qgis else 1
    return shapely.transform(shapes, lambda x, y: ~grid.transform * (x, flip * y), interleaved=False)


def clip(cube: Cube, aoi: Any) -> Cube:
    """Crop to the pixels whose centres lie in the area's bounds, and hide those outside the area."""
    import shapely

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


def hide(cube: Cube, mask: Any) -> Cube:
    """Leave out the pixels inside polygons, or those where a raster or an array is true or non-zero."""
    is_path = isinstance(mask, str | os.PathLike)
    if is_path and not os.fspath(mask).partition("|")[0].lower().endswith(VECTOR_SUFFIXES):
        layer = quality_layer(resolve(mask)[0])
    elif isinstance(mask, xr.DataArray) and set(mask.coords) & {"x", "col", "xc", "lon", "longitude"}:
        layer = from_xarray(mask)
    elif isinstance(mask, np.ndarray | xr.DataArray | list):
        if np.shape(mask) != cube.grid.shape:
            raise InputError(f"The mask has the shape {np.shape(mask)}, but the scene {cube.grid.shape}.")
        layer = from_xarray(xr.DataArray(np.asarray(mask), cube.grid.coords(), ("y", "x")))
    else:
        shapes = area_shapes(mask, cube.frame)
        return replace(cube, masks=(*cube.masks, Polygons(shapes, inside=True)))
    if len(layer.channels) > 1:
        raise InputError(f"A mask has one band, but {layer.facts.name} has {len(layer.channels)}.")
    on_frame = placed(layer, cube.frame) if layer.grid != cube.frame else layer
    if not overlap(cube.grid, layer.grid) and not overlap(layer.grid, cube.grid):
        raise InputError(f"The mask {layer.facts.name} lies outside {cube.facts.name}. Check its CRS.")
    return replace(cube, masks=(*cube.masks, Flags(CubeReader(on_frame), nodata=layer.channels[0].nodata)))


def _box(aoi: Any) -> tuple[list[float], Any] | None:
    """The edges and the CRS, if any, of a box given as numbers or as text."""
    if isinstance(aoi, str) and re.match(r"\s*-?[\d.]+\s*[, ]", aoi) and not Path(aoi).exists():
        aoi = re.split(r"\s*,\s*|\s+", aoi.strip(), maxsplit=4)
    if not isinstance(aoi, list | tuple | np.ndarray):
        return None
    try:
        west, south, east, north = map(float, aoi[:4])
        valid = west < east and south < north and len(aoi) <= 5
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(
            f"The box {listing(aoi)} must be west, south, east, north, in that order, and may end with a CRS."
        )
    return [west, south, east, north], aoi[4] if len(aoi) == 5 else None


def _outline(edges: list[float], crs: Any, grid: Grid) -> np.ndarray:
    import shapely
    from pyproj import Transformer
    from pyproj.exceptions import CRSError

    box = shapely.box(*edges)
    degrees = np.all(np.abs(edges) <= [180, 90, 180, 90])
    if crs is None and grid.crs and degrees and not box.intersects(shapely.box(*grid.bounds)):
        crs = "EPSG:4326"
    if crs is None:
        return np.array([box])
    if grid.crs is None:
        raise InputError(
            f"The box is in {crs}, but the scene has no CRS. Give it in the scene's own coordinates."
        )
    try:
        to_scene = Transformer.from_crs(crs, grid.crs, always_xy=True).transform
    except CRSError as error:
        raise InputError(f"The box's CRS {crs} is unknown. Write it as EPSG:4326, for example.") from error
    return np.array([shapely.transform(box.segmentize(box.length / 256), to_scene, interleaved=False)])


def _polygons(source: Any, grid: Grid) -> np.ndarray:
    """Valid polygons in the grid's coordinates."""
    import geopandas as gpd
    import shapely

    name = "The area"
    if isinstance(source, shapely.Geometry):
        shapes = gpd.GeoSeries([source], crs=grid.crs)
    elif isinstance(source, gpd.GeoDataFrame | gpd.GeoSeries):
        shapes = source.geometry
    elif isinstance(source, str | os.PathLike):
        shapes = _read(name := os.fspath(source))
    else:
        raise InputError(
            f"An area is a polygon file, a GeoDataFrame or a box, not a {type(source).__name__}."
        )
    if grid.crs and (shapes.crs is None or shapes.crs.name.startswith("Undefined")):
        raise InputError(f"{name} has no CRS, and the scene is in {grid.crs}. Save it with its CRS.")
    if grid.crs and shapes.crs != grid.crs:
        longest = max(np.nan_to_num(shapes.length.max() if shapes.crs.is_projected else 5), 1) / 500
        shapes = shapes.segmentize(longest).to_crs(grid.crs)  # straight edges bend in another CRS
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes.dropna().to_numpy())))
    if not len(parts := parts[shapely.area(parts) > 0]):
        raise InputError(f"{name} holds no polygons. Draw the area as polygons.")
    return parts


def _read(source: str) -> Any:
    import geopandas as gpd

    path, _, layer = source.partition("|layername=")
    if not (file := Path(path).expanduser()).exists():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        if file.suffix.lower() == ".parquet":
            return gpd.read_parquet(file).geometry
        layers = gpd.list_layers(file).dropna()["name"].tolist()
        if layer or len(layers) == 1:
            return gpd.read_file(file, layer=layer or layers[0], columns=[]).geometry
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot read polygons from {source}: {error}") from error
    raise InputError(f'{path} has the layers {listing(layers)}. Choose one as "{path}|layername=NAME".')

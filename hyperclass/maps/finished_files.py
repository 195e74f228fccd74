"""A finished map as a styled raster, or as styled polygons."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import tostring

import numpy as np
import pandas as pd
import pyarrow as pa
import pyogrio
from affine import Affine

from ..core.errors import InputError
from ..core.files import Batch, PathLike, check_output, together
from ..core.results import STEPS, MapInfo
from ..geo.geopackage import check_geopackage, is_untouched, layer_name, mark_as_ours
from ..geo.vector_writer import GEOMETRY, VECTOR_SUFFIXES, write_polygons
from .finishing import FinishedMap, in_rows_of
from .geotiff import creating, encode
from .map_rasters import class_header
from .map_reader import is_map, open_map
from .markup import element, save
from .outlines import outlines
from .ownership import is_ours
from .receipts import has_receipt, receipts
from .side_files import PART_TAG, caches_of, style_of
from .styles import polygon_style, raster_style

SUFFIXES = (".tif", ".tiff", *VECTOR_SUFFIXES)
_SHAPEFILE_PARTS, _SHAPEFILE_INDEXES = (".shx", ".dbf", ".prj", ".cpg"), (".qix", ".sbn", ".sbx")
_MANY_PIXELS = 2**24
_MOST_CORNERS = 250_000  # of a polygon. Speckle can give one patch millions of holes


def write_finished(
    map: FinishedMap, path: PathLike, inputs: Sequence[PathLike] = (), overwrite: bool = False
) -> Path:
    path = Path(path).expanduser()
    suffix, style = path.suffix.lower(), style_of(path)
    if suffix in VECTOR_SUFFIXES and map.grid.control and not map.grid.georeferenced:
        raise InputError("This map is placed only by control points. Export it as a .tif, and warp that.")
    if suffix == ".gpkg":
        check_geopackage(path, inputs, _is_our_geopackage, overwrite)
        with together(path) as batch:
            _stage_polygons(map, path, batch)
        return path

    parts = [path.with_suffix(part) for part in _SHAPEFILE_PARTS if suffix == ".shp"]
    for file in (path, *parts):
        check_output(
            file, inputs, partial(has_receipt, style) if suffix in VECTOR_SUFFIXES else is_ours, overwrite
        )
    check_output(style, inputs, is_ours, overwrite)
    with together(path) as batch:
        if suffix in VECTOR_SUFFIXES:
            _stage_polygons(map, path, batch)
            batch.stale += [*parts, *(path.with_suffix(index) for index in _SHAPEFILE_INDEXES if parts)]
            _write_style(map.info, path, dict(batch.staged))
        else:
            _write_raster(map, path)
            batch.stale += caches_of(path)
            _write_style(map.info, path, {})
    return path


def _write_raster(map: FinishedMap, path: Path) -> None:
    header = replace(class_header(map.grid, map.info), tags={PART_TAG: "finished"})
    codes = np.array([header.nodata, *map.info.legend], header.dtype)
    with creating(path, header) as writer:
        height = header.tile[0]
        for number, rows in enumerate(in_rows_of(height, (codes[strip[0]] for strip in map.strips()))):
            writer.add(encode([rows], number * height, 0, header.tile))


def _write_style(info: MapInfo, path: Path, written: dict[Path, Path]) -> None:
    """QGIS gives map.tif and map.shp the same map.qml, and each takes its own part of it."""
    namesake = path.with_suffix(".tif")
    raster = MapInfo.of(open_map(namesake)) if written and is_map(namesake) else info
    parts = raster_style(raster.legend, raster.colours), polygon_style(info.legend, info.colours)
    save(style_of(path), element("qgis", *parts, *receipts(style_of(path), written)))


def _stage_polygons(map: FinishedMap, path: Path, batch: Batch) -> None:
    area = "hectares" if map.areas.unit == "ha" else "pixels"
    numbers = [(name, pa.float64()) for name in (area, "confidence", "rejected")]
    schema = pa.schema([("class", pa.string()), ("code", pa.int32()), *numbers, (GEOMETRY, pa.binary())])
    many, layer = map.grid.height * map.grid.width > _MANY_PIXELS, layer_name(path)
    # GDAL objects to a temporary name, and adds files of its own.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        main = Path(folder, path.stem + path.suffix.lower())
        write_polygons(main, layer, schema, _batches(map, schema), map.grid.crs, many)
        if main.suffix == ".gpkg":
            _embed_style(map.info, main, layer)
            mark_as_ours(main)
        for file in list(Path(folder).iterdir()):
            file.replace(batch.stage(path if file == main else path.with_suffix(file.suffix)))


def _batches(map: FinishedMap, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    names, codes = pa.array(map.info.legend.values()), np.array(list(map.info.legend), np.int32)
    transform = map.grid.transform if map.grid.georeferenced else Affine.scale(1, -1)  # as QGIS draws that
    for patches in outlines(map.strips(), map.areas, transform, _MOST_CORNERS, map.min_area):
        if len(patches.wkb) >= 2**31:
            raise InputError("A patch of this map is too intricate for a polygon. Give a larger min_area.")
        buffers = [None, pa.py_buffer(patches.offsets.astype(np.int32)), pa.py_buffer(patches.wkb)]
        places, (confidence, rejected) = patches.classes - 1, patches.means
        figures = [patches.areas.round(10), (confidence / STEPS).round(4), rejected.round(4)]
        shapes = pa.Array.from_buffers(pa.binary(), len(places), buffers)
        yield pa.record_batch([names.take(places), codes[places], *figures, shapes], schema=schema)


def _embed_style(info: MapInfo, path: Path, layer: str) -> None:
    """In the table where QGIS keeps a GeoPackage's styles."""
    row = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer,
        "f_geometry_column": pyogrio.read_info(path)["geometry_name"],
        "styleName": layer,
        "styleQML": tostring(element("qgis", polygon_style(info.legend, info.colours)), "unicode"),
        "styleSLD": "",
        "useAsDefault": True,
        "description": "",
        "owner": "",
        "ui": "",
        "update_time": "",
    }
    pyogrio.write_dataframe(pd.DataFrame([row]), path, layer="layer_styles")


def _is_our_geopackage(path: Path) -> bool:
    """Of ours, only an export has a style."""
    return bool(is_untouched(path)) and "layer_styles" in pyogrio.list_layers(path)[:, 0]

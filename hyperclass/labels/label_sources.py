"""From whatever the user gives as labels to samples."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio.drivers
import xarray as xr

from ..core.errors import InputError
from ..geo.grid import Grid
from ..geo.tables import TEXT_TABLES
from ..geo.vectors import existing, name_of, open_table
from .class_rasters import ClassRaster, RasterLabels, open_class_raster
from .columns import column_like
from .features import Shapes, label_features
from .labelled_pixels import gather
from .legend import Legend
from .libraries import Library, envi_library, label_spectra, table_library
from .overlay import Overlay
from .samples import Notes, Samples, Spectra

_ENVI_DATA = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw")


def read_labels(labels: Any, grid: Grid, **options: Any) -> Samples | Spectra:
    """Read labels as pixels of `grid` or, if they say nothing of place, as spectra. See `open_labels`."""
    opened = open_labels(labels, grid, **options)
    return opened if isinstance(opened, Spectra) else gather(opened)


def open_labels(
    labels: Any,
    grid: Grid,
    *,
    field: str | None = None,
    layer: str | None = None,
    crs: Any = None,
    group: str | None = None,
    min_cover: float = 0.5,
    legend: Mapping[int, str] | None = None,
) -> Overlay | Spectra:
    """Open labels as an Overlay, which hands out every labelled pixel of `grid` a window at a time.

    `labels` is a vector file, table, label raster, array or spectral library, or a list of them.
    `field` and `group` name columns, and `crs` states the labels' CRS. A pixel is labelled when a class
    covers `min_cover` of it. With `legend`, classes are coded as it codes them, and new ones after it.
    """
    if not 0 <= min_cover <= 1:
        raise InputError(f"min_cover is a share of a pixel, from 0 to 1, not {min_cover}.")
    sources = list(labels) if isinstance(labels, list | tuple) else [labels]
    if not sources:
        raise InputError("No labels were given.")
    opened = [_open(source, layer, field, group, alone=len(sources) == 1) for source in sources]
    notes = Notes()
    classes = Legend(legend, notes)
    if libraries := [source for source in opened if isinstance(source, tuple)]:
        if len(libraries) < len(opened):
            raise InputError(f"{libraries[0][0]} holds spectra, which cannot be joined with labels on a map.")
        return label_spectra(libraries, field, group, classes, notes)

    rasters = [
        RasterLabels(raster, index, grid, crs, classes)
        for index, raster in enumerate(opened)
        if isinstance(raster, ClassRaster)
    ]
    tables = {index: table for index, table in enumerate(opened) if isinstance(table, pd.DataFrame)}
    if group and not tables:
        raise InputError(f"A raster has no column '{group}' to group by. Its patches are its groups.")
    for raster in rasters if tables else ():  # so that names in a table find the raster's codes
        for value in raster.raster.names:
            raster.code(value)
    grouped = [index for index, table in tables.items() if group and column_like(table, [group])] or tables
    names = [name_of(source) for source in sources]
    names = [f"{name} (source {i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]
    layers = {
        index: label_features(table, names[index], field, group if index in grouped else None, classes, notes)
        for index, table in tables.items()
    }
    return Overlay(grid, Shapes(layers, grid, crs) if layers else None, rasters, min_cover, classes, notes)


def _open(
    source: Any, layer: str | None, field: str | None, group: str | None, alone: bool
) -> ClassRaster | gpd.GeoDataFrame | Library:
    if isinstance(source, np.ndarray | xr.DataArray):
        return open_class_raster(source)
    if not isinstance(source, pd.DataFrame):
        path = existing(source)
        if _is_library(path):
            return envi_library(path)
        if raster := _raster_at(path):
            return open_class_raster(raster)
    table = open_table(source, layer, lone_layer=not alone)
    return (
        table if isinstance(table, gpd.GeoDataFrame) else table_library(table, name_of(source), field, group)
    )


def _is_library(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix == ".sli" or (suffix == ".hdr" and b"spectral library" in path.read_bytes().lower())


def _raster_at(path: Path) -> Path | None:
    """The file to open if the path names a raster."""
    suffix = path.suffix.lower()
    if suffix == ".hdr":
        files = (Path(f"{path.with_suffix('')}{ending}") for ending in _ENVI_DATA)
        return next((file for file in files if file.is_file()), path)
    rasters = {f".{ending}" for ending in rasterio.drivers.raster_driver_extensions()} | {*_ENVI_DATA, ".jp2"}
    both = {".gpkg", ".kml", ".kmz", ".gdb", ".sqlite", ".xml", ".json", ".zip", *TEXT_TABLES}
    return path if path.is_file() and suffix in rasters - both else None

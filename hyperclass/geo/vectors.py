"""The one reader of vector files and tables, for labels, areas, masks and parcels."""

import json
import os
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from ..core.addresses import LAYER_MARK
from ..core.errors import InputError, listing
from .grid import Grid
from .reprojection import crs_of, repair, to_pixels
from .tables import GUESSED_ENCODING, TEXT_TABLES, WORKBOOKS, read_sheet, read_text_table, with_geometry

LEGEND_TAG = "HYPERCLASS_LEGEND"  # on a layer of points to fill in: the classes of the map, as JSON
_ARCHIVES = (".zip", ".scp", ".scpx")  # the last two are training files of the plugin SCP
_USUAL = (".gpkg", ".shp", ".geojson", ".json", ".kml", ".kmz", ".fgb", *_ARCHIVES, *WORKBOOKS)
_UNREADABLE = (DataSourceError, DataLayerError, zipfile.BadZipFile, OSError, ValueError)


def read_shapes(
    source: Any, grid: Grid, *, layer: str | None = None, crs: Any = None, encoding: str | None = None
) -> tuple[gpd.GeoDataFrame, np.ndarray]:
    """Every feature under its own id and in its own CRS, and its valid shape in the grid's pixels."""
    name, table = source_name(source), open_table(source, layer, encoding)
    if not isinstance(table, gpd.GeoDataFrame):
        raise InputError(f"{name} has no geometry. Give a file of polygons.")
    table = table.set_crs(crs_of(table, name, crs), allow_override=True)
    return table, repair(to_pixels(table.geometry.to_numpy(), table.crs, grid, name))


def source_name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return Path(source).name
    return "the table" if isinstance(source, pd.DataFrame | pd.Series) else "the array"


def open_table(
    source: Any, layer: str | None, encoding: str | None = None, lone_layer: bool = False
) -> pd.DataFrame:
    """A GeoDataFrame with its shapes in `geometry`, or a DataFrame if the source says nothing of place.

    With `lone_layer`, a file's only layer is taken whatever its name.
    """
    table = gpd.GeoDataFrame(geometry=source) if isinstance(source, gpd.GeoSeries) else source
    if not isinstance(table, pd.DataFrame):
        table = _read(existing(source), str(source).partition(LAYER_MARK)[2] or layer, encoding, lone_layer)
    if table.index.dtype.kind not in "iu":
        table = table.reset_index(drop=True)
    if not isinstance(table, gpd.GeoDataFrame):
        located = with_geometry(table, source_name(source))
        located.attrs = table.attrs
        return located
    if table.crs is not None and table.crs.name.startswith("Undefined"):  # a GeoPackage's way to say none
        table = table.set_crs(None, allow_override=True)
    return table if table.geometry.name == "geometry" else table.rename_geometry("geometry")


def existing(source: Any) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Cannot read a {type(source).__name__}. Give a path, a table or an array.")
    if not (path := Path(os.fspath(source).partition(LAYER_MARK)[0]).expanduser()).exists():
        raise InputError(f"{path} does not exist. Check the path.")
    return path


def _read(path: Path, layer: str | None, encoding: str | None, lone_layer: bool) -> pd.DataFrame:
    suffix = path.suffix.lower()
    try:
        if suffix in TEXT_TABLES:
            return read_text_table(path, encoding)
        if suffix in (".parquet", ".geoparquet"):
            return gpd.read_parquet(path)
        if suffix == ".shp":  # GDAL reads what is missing as features without geometry
            promised = 2 * np.fromfile(path, ">u4", 7)[6:].sum()
            if path.stat().st_size < promised:
                raise OSError(f"it is cut short of the {promised} bytes that its header promises")
        layers = _layers(path)
        if suffix in (".kml", ".kmz") and layer is None and len(layers) > 1:  # Google Earth's folders
            folders = [
                _read_layer(address, name, None).assign(folder=name) for name, address in layers.items()
            ]
            return pd.concat([folder for folder in folders if len(folder)] or folders, ignore_index=True)
        layer = _chosen(path, list(layers), None if lone_layer and len(layers) == 1 else layer)
        return read_sheet(path, layer) if suffix in WORKBOOKS else _read_layer(layers[layer], layer, encoding)
    except InputError:
        raise
    except (UnicodeDecodeError, LookupError) as error:
        raise InputError(
            f"Cannot read the text in {path} ({error}). Set encoding, such as cp1252."
        ) from error
    except _UNREADABLE as error:
        if "not recognized" in str(error) and suffix not in _USUAL:
            raise InputError(
                f"{path} is in no format that hyperclass reads. Export it as a GeoPackage, Shapefile or CSV."
            ) from error
        reason = str(error).split(";")[0].rstrip(".")
        raise InputError(f"Cannot read {path}: {reason}. If it is damaged, save or copy it again.") from error


def _read_layer(address: str, layer: str, encoding: str | None) -> pd.DataFrame:
    shapefile = address.lower().endswith(".shp")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured|Non closed ring|Several features with id")
        table = pyogrio.read_dataframe(
            address,
            layer=layer,
            encoding=encoding if shapefile else None,
            fid_as_index=True,
            force_2d=True,
            on_invalid="fix",
        )
    if shapefile and not encoding:
        stated = pyogrio.read_info(address, layer=layer)["encoding"]
        table.attrs[GUESSED_ENCODING] = stated if stated == "ISO-8859-1" else None
    if address.lower().endswith(".gpkg"):
        tags = pyogrio.read_info(address, layer=layer)["layer_metadata"] or {}
        table.attrs[LEGEND_TAG] = json.loads(tags.get(LEGEND_TAG, "{}"))
    return table


def _layers(path: Path) -> dict[str, str]:
    """GDAL's name for the file of each layer: of those with shapes, if there are any."""
    addresses = [str(path)]
    if path.suffix.lower() in _ARCHIVES:  # GDAL does not look into an archive's folders
        with zipfile.ZipFile(path) as archive:
            members = [
                name for name in archive.namelist() if re.fullmatch(r"(?i)(?!__MACOSX).*\.(shp|gpkg)", name)
            ]
        addresses = [f"/vsizip/{{{path}}}/{member}" for member in members] or addresses
    layers = [(name, kind, address) for address in addresses for name, kind in pyogrio.list_layers(address)]
    return {name: address for name, kind, address in layers if kind} or {n: a for n, _, a in layers}


def _chosen(path: Path, layers: list[str], wanted: str | None) -> str:
    names = [name for name in layers if wanted is None or name.casefold() == wanted.casefold()]
    if len(names) != 1:
        problem = f"has {len(names)} layers" if wanted is None else f"has no layer '{wanted}'"
        raise InputError(
            f'{path} {problem}. Set layer, or write "{path.name}{LAYER_MARK}NAME", '
            f"with one of: {listing(layers, 20) or 'none'}."
        )
    return names[0]

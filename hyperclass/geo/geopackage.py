"""A layer as a GeoPackage that appears whole."""

import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import geopandas as gpd
import pyogrio

from ..core.errors import InputError
from ..core.files import PathLike, check_output, replacing


def check_geopackage(path: PathLike, inputs: Iterable[PathLike]) -> Path:
    if Path(path).suffix.lower() != ".gpkg":
        raise InputError(f"This is written as a GeoPackage, but {path} is not named as one. End it in .gpkg.")
    path = check_output(path, inputs)
    if Path(f"{path}-wal").exists():  # SQLite would replay that log into the new file
        raise InputError(
            f"{path} is open in another program, such as QGIS. Close it, or choose another name."
        )
    return path


def write_geopackage(
    table: gpd.GeoDataFrame, path: Path, layer: str, tags: dict[str, str] | None = None
) -> None:
    content = io.BytesIO()  # GDAL objects to a temporary name
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(
            table,
            content,
            layer=layer,
            driver="GPKG",
            layer_metadata=tags,
            dataset_options={"VERSION": "1.2"},  # which older QGIS opens without a warning
        )
    with replacing(path) as partial:
        partial.write_bytes(content.getvalue())


def layers_of(path: Path) -> dict[str, gpd.GeoDataFrame]:
    """The attributes of the layers that writing to `path` would replace."""
    if not path.exists() or not path.stat().st_size:
        return {}
    try:
        names = [name for name, _ in pyogrio.list_layers(path) if name != "layer_styles"]
        return {name: pyogrio.read_dataframe(path, layer=name, read_geometry=False) for name in names}
    except RuntimeError as error:
        raise InputError(f"{path} exists and is no GeoPackage. Choose another name.") from error

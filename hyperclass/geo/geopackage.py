"""A layer as a GeoPackage that appears whole."""

import hashlib
import io
import re
import sqlite3
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

import geopandas as gpd
import pyogrio

from ..core.errors import InputError
from ..core.files import PathLike, check_output, replacing

_MARK = "Written by hyperclass, checksum "
_BLANK = "(no class yet)"
_SCHEMA_EXTENSION = """
CREATE TABLE IF NOT EXISTS gpkg_data_columns (
    table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT, description TEXT,
    mime_type TEXT, constraint_name TEXT,
    CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name), CONSTRAINT gdc_tn UNIQUE (table_name, name));
CREATE TABLE IF NOT EXISTS gpkg_data_column_constraints (
    constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT,
    min NUMERIC, min_is_inclusive BOOLEAN, max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
    CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));
INSERT INTO gpkg_extensions
    SELECT name, NULL, 'gpkg_schema', 'http://www.geopackage.org/spec121/#extension_schema', 'read-write'
    FROM sqlite_master WHERE type = 'table' AND name LIKE 'gpkg_data_column%'
    AND name NOT IN (SELECT table_name FROM gpkg_extensions WHERE extension_name = 'gpkg_schema');
"""


def check_geopackage(
    path: PathLike,
    inputs: Iterable[PathLike],
    ours: Callable[[Path], object] | None = None,
    overwrite: bool = False,
) -> Path:
    if Path(path).suffix.lower() != ".gpkg":
        raise InputError(f"This is written as a GeoPackage, but {path} is not named as one. End it in .gpkg.")
    path = check_output(path, inputs)
    if Path(f"{path}-wal").exists():  # SQLite would replay that log into the new file
        raise InputError(
            f"{path} is open in another program, such as QGIS. Close it, or choose another name."
        )
    return check_output(path, (), ours, overwrite)


def layer_name(path: Path) -> str:
    """GeoPandas saves to the layer named after the file. GDAL refuses some beginnings."""
    return re.sub(r"^(?=gpkg|[^\w ])", "_", path.stem)


def write_geopackage(
    table: gpd.GeoDataFrame,
    path: Path,
    layer: str,
    tags: dict[str, str] | None = None,
    choices: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """`choices` are the values that an editor is to offer for a column."""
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
        for column, values in (choices or {}).items():
            _offer(partial, layer, column, values)
        mark_as_ours(partial)


def _offer(path: Path, layer: str, column: str, values: Sequence[str]) -> None:
    """As the standard's list of values, which QGIS shows as a drop-down. A style would be a second layer."""
    domain, rows = f"{column}_choices", [("", _BLANK), *((value, value) for value in values)]
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_SCHEMA_EXTENSION)
        database.execute(
            "INSERT INTO gpkg_data_columns (table_name, column_name, constraint_name) VALUES (?, ?, ?)",
            [layer, column, domain],
        )
        database.executemany(
            "INSERT OR IGNORE INTO gpkg_data_column_constraints "
            "(constraint_name, constraint_type, value, description) VALUES (?, 'enum', ?, ?)",
            [(domain, *row) for row in rows],
        )


def mark_as_ours(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE gpkg_contents SET description = ?", [_checksum(database)])


def is_untouched(path: Path) -> bool | None:
    """Whether its layers are as `write_geopackage` left them; None if it does not say.

    QGIS changes a GeoPackage's bytes by merely opening it, so the checksum is of its tables.
    """
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            stated = [text for (text,) in database.execute("SELECT description FROM gpkg_contents")]
            return _checksum(database) in stated if any(_MARK in str(text) for text in stated) else None
    except sqlite3.Error:
        return False


def _checksum(database: sqlite3.Connection) -> str:
    digest = hashlib.sha256()
    for (name,) in database.execute("SELECT table_name FROM gpkg_contents").fetchall():
        rows = database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
        for row in chain([rows.description], rows):
            digest.update(repr(row).encode())
    return _MARK + digest.hexdigest()[:16]


def layers_of(path: Path) -> dict[str, gpd.GeoDataFrame]:
    """The attributes of the layers that writing to `path` would replace."""
    if not path.exists() or not path.stat().st_size:
        return {}
    try:
        names = [name for name, _ in pyogrio.list_layers(path) if name != "layer_styles"]
        return {name: pyogrio.read_dataframe(path, layer=name, read_geometry=False) for name in names}
    except RuntimeError as error:
        raise InputError(f"{path} exists and is no GeoPackage. Choose another name.") from error

"""Tables as spreadsheets save them, and the points in them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import shapely
from charset_normalizer import from_bytes

from ..core.errors import InputError

BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "<null>"}
# What spreadsheets save in most of the world. Among all encodings, a few names are too little to guess from.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251", "gb18030", "cp932"]
GUESSED_ENCODING = "guessed_encoding"  # in the `attrs` of a table whose file does not state one
TEXT_TABLES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".ods")
_DEGREES = (["longitude", "lon", "long", "lng"], ["latitude", "lat"])
_PLANAR = (["x", "easting", "xcoord", "pointx", "utmx"], ["y", "northing", "ycoord", "pointy", "utmy"])
_WAVELENGTHS = re.compile(
    r"(wave ?lengths?|wvl|wl|lambda|λ|nm|[uµμ]m|microns?|(nano|micro)met\w+)(?![a-z])\D*$"
)


def bare_name(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def is_wavelength_heading(name: object) -> bool:
    return bool(_WAVELENGTHS.match(str(name).strip().lower()))


def column_like(table: pd.DataFrame, names: Iterable[str]) -> str | None:
    """The column with one of these names, whatever its case and punctuation."""
    columns = {bare_name(column): column for column in table.columns}
    for name in names:
        if name in table.columns:
            return name
        if bare_name(name) in columns:
            return columns[bare_name(name)]
    return None


def read_text_table(path: Path, encoding: str | None = None) -> pd.DataFrame:
    text, guess = decoded(path, encoding)
    if text.startswith("; ENVI"):
        raise InputError(
            f"{path} is ENVI's text export of regions. In ENVI, export them to a Shapefile or to a "
            "classification image instead."
        )
    try:
        head = text[:65536]
        delimiter = max("\t;|,", key=lambda mark: _regularity(_split(head, mark, strict=False)))
        table = _table(_split(text, delimiter), path.name)
    except csv.Error as error:
        raise InputError(f"Cannot read {path} as a table: {error}. Check its quotation marks.") from error
    table.attrs[GUESSED_ENCODING] = guess
    return table


def decoded(path: Path, encoding: str | None) -> tuple[str, str | None]:
    """A file's text, and its encoding if that had to be guessed."""
    fits = from_bytes(path.read_bytes(), threshold=1, cp_isolation=[encoding] if encoding else ENCODINGS)
    # Text is never valid UTF-8 by chance, however odd its words look to the ranking.
    found = min(fits, key=lambda fit: "utf_8" not in fit.could_be_from_charset, default=None)
    if found is None:
        raise InputError(
            f"{path} is not text in {encoding or 'a common encoding'}. Set encoding, or save it as UTF-8."
        )
    return str(found), None if encoding or found.encoding.startswith("utf") else found.encoding


def read_sheet(path: Path, sheet: str) -> pd.DataFrame:
    cells = pyogrio.read_dataframe(path, layer=sheet, HEADERS="DISABLE", FIELD_TYPES="STRING")
    return _table(cells.fillna("").to_numpy().tolist(), path.name)


def numbers(table: pd.DataFrame, source: str) -> np.ndarray:
    """The cells as floats, NaN where blank. Their decimal mark is a point or a comma, but not both."""
    if all(dtype.kind in "iuf" for dtype in table.dtypes):
        return table.to_numpy(float, na_value=np.nan)
    cells = pd.Series(table.to_numpy().ravel()).fillna("").astype(str).str.replace("\N{MINUS SIGN}", "-")
    commas = cells[cells.str.contains(",", regex=False)]
    # A comma that is always followed by three digits may as well mark thousands.
    if not cells.str.contains(".", regex=False).any() and not (
        commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all() and len(commas) < len(cells)
    ):
        values = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    else:
        values = pd.to_numeric(cells, errors="coerce")
    unread = cells[values.isna() & ~cells.str.strip().str.casefold().isin(BLANK)]
    if len(unread):
        row, column = divmod(unread.index[0], table.shape[1])
        raise InputError(
            f"{source}, row {table.index[row]}: '{unread.iloc[0]}' in the column '{table.columns[column]}' "
            "is not a plain number. Write numbers with a decimal point, and no units or thousands marks."
        )
    return values.to_numpy(float).reshape(table.shape)


def with_geometry(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """A GeoDataFrame if the table has coordinates, and otherwise the table itself."""
    if ".geo" in table:  # Earth Engine's column, which holds empty shapes unless the export asked for them
        shapes = shapely.from_geojson(
            table[".geo"].replace("", None).to_numpy(object, na_value=None), on_invalid="ignore"
        )
        table = table.drop(columns=[".geo", "system:index"], errors="ignore")
        if shapely.get_num_coordinates(shapes).any():
            return gpd.GeoDataFrame(table, geometry=shapes, crs="EPSG:4326")
    if text := column_like(table, ["wkt", "geometry", "geom", "wktgeom"]):
        cells = table[text].map(str, na_action="ignore").replace("", None)
        shapes = gpd.GeoSeries.from_wkt(cells, on_invalid="ignore")
        return gpd.GeoDataFrame(table.drop(columns=text), geometry=shapes)
    bare = table.rename(columns=lambda name: re.sub(r"\s*[(\[].*[)\]]$", "", str(name)))  # "x (m)"
    for axes, crs in ((_DEGREES, "EPSG:4326"), (_PLANAR, None)):
        found = [column_like(bare, names) for names in axes]
        if None not in found:
            columns = table.columns[[list(bare.columns).index(name) for name in found]]
            x, y = numbers(table[columns], source).T
            points = gpd.GeoSeries.from_xy(x, y, index=table.index, crs=crs).where(np.isfinite(x + y))
            return gpd.GeoDataFrame(table.drop(columns=columns), geometry=points)
    return table


def _split(text: str, delimiter: str, strict: bool = True) -> list[list[str]]:
    lines = io.StringIO(text, newline="")
    if strict and text.count('"') % 2 and re.search(f'(^|[{delimiter}\n])"[^"]*$', text):
        raise csv.Error("a quoted cell never ends")
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _regularity(rows: list[list[str]]) -> int:
    """How many rows agree on a width of two cells or more."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _table(rows: list[list[str]], source: str) -> pd.DataFrame:
    """The cells under the header, as text, indexed by the row numbers that a spreadsheet shows."""
    rows = [[cell.strip() for cell in row] for row in rows]
    widest = max(map(len, rows), default=0)
    cells = pd.DataFrame(
        [row + [""] * (widest - len(row)) for row in rows], range(1, len(rows) + 1), dtype=str
    )
    cells = cells[(cells != "").any(axis=1)]
    if len(cells) < 2:
        raise InputError(f"{source} has no rows under a header. Give it a row for each label.")
    # A title does not reach as far to the right as the data, and the header does.
    reach = ((cells != "") * np.arange(1, widest + 1)).max(axis=1)
    start = (reach >= reach.quantile(0.5, "higher")).idxmax()
    header, body = cells.loc[start], cells.loc[start:].iloc[1:]
    body = body[(body != header).any(axis=1)]  # pasted tables repeat their header
    body = body[~body[0].str.fullmatch("(grand )?total:?", case=False)]

    if len(spilt := body.index[(body.iloc[:, reach[start] :] != "").any(axis=1)]):
        raise InputError(
            f"{source}, row {spilt[0]}: there are more cells than the header names. "
            "Name every column, and put quotation marks round a cell that holds the separator."
        )
    named = header[header != ""]
    if is_wavelength_heading(named.iloc[0]):  # spectra in columns, each headed by its class
        turn = named.groupby(named.map(_heading)).cumcount() + 1
        named = named.where(turn == 1, named + " " + turn.astype(str))
    if len(twice := named[named.map(_heading).duplicated()]):
        raise InputError(
            f"{source} has two columns called '{twice.iloc[0]}'. Rename one, or add a header row."
        )
    return body[named.index].set_axis(named.tolist(), axis=1)


def _heading(name: str) -> str:
    return name if re.search(r"\d", name) else bare_name(name) or name

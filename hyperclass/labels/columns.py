"""Which column of an attribute table holds what."""

import re
from collections.abc import Collection, Iterator

import pandas as pd

from ..core.errors import InputError, listing
from ..core.palette import to_rgb
from ..geo.tables import bare_name, column_like
from .class_values import classes_of

_CLASS = re.compile(r"(class|label|category|crop|(land)?cover|landuse|lulc|lc)(name|id|code|value|type)?")
_COLOUR = {"color", "colour", "colors", "colours", "rgb", "hex", "fill", "markercolor"}
_OTHER = re.compile(r"(f|o|object|ogcf)?id|index|systemindex|count|(shape)?(area|leng(th)?)|perimeter")
_FEW = 12  # up to this many features may each be a class of their own


def named_column(table: pd.DataFrame, name: str, source: str) -> str:
    if (column := column_like(table, [name, name[:10]])) is None:  # a Shapefile cuts names at 10
        raise InputError(f"{source} has no column '{name}'. Its columns are: {_columns(table)}.")
    return column


def class_column(table: pd.DataFrame, field: str | None, source: str, ignore: Collection = ()) -> str:
    """The column named `field` or, without it, the only one that can be meant."""
    if field is not None:
        column = named_column(table, field, source)
        if _measures(table[column]):
            raise InputError(
                f"The column '{column}' of {source} holds fractions, but a class is a name or a whole "
                f"number. Choose another field from: {_columns(table)}."
            )
        return column

    usable = [c for c in table.columns if c not in ignore and c != "geometry" and bare_name(c) not in _COLOUR]
    found = {c: classes_of(table[c]) for c in usable if _may_hold_classes(table[c])}
    called = {c: values for c, values in found.items() if _CLASS.fullmatch(bare_name(c))}
    fullest = max((values.count() for values in found.values()), default=0)
    filled = {c: values for c, values in found.items() if values.count() > fullest / 2}  # unlike remarks
    varied = {c: values for c, values in filled.items() if values.nunique() > 1}
    # Values that never repeat are classes if they are few, as in a layer that was dissolved by class.
    possible = {
        c: values
        for c, values in varied.items()
        if (values.nunique() < values.count() or values.nunique() <= _FEW)
        and not _OTHER.fullmatch(bare_name(c))
    }
    candidates = (
        {c: values for c, values in called.items() if c in possible}
        or {c: values for c, values in called.items() if values.nunique() <= _FEW}
        or possible
        or called
        or {
            c: values
            for c, values in filled.items()
            if values.nunique() <= _FEW and (_is_text(values) or len(usable) == 1)
        }
        or (
            {c: values for c, values in varied.items() if values.nunique() < values.count()}
            if len(usable) == 1
            else {}
        )
    )
    if not usable:
        raise InputError(f"{source} has no column for the class. Add one called 'class'.")
    # A code beside its name is one choice, not two.
    if len({pd.factorize(values)[0].tobytes() for values in candidates.values()}) == 1:
        return max(candidates, key=lambda column: _is_text(candidates[column]))
    choices = listing(candidates) if candidates else _columns(table)
    raise InputError(f"Cannot tell which column of {source} holds the class. Set field to one of: {choices}.")


def namings(table: pd.DataFrame, classes: pd.Series) -> Iterator[dict]:
    """For classes that are numbers, their names in each column of text that pairs with them one to one."""
    if _is_text(classes):
        return
    for column in table.columns.drop("geometry", errors="ignore"):
        if pd.api.types.infer_dtype(table[column]) in ("string", "categorical"):
            pairs = pd.DataFrame({"number": classes, "name": classes_of(table[column])})
            pairs = pairs[classes.notna()].drop_duplicates()
            if pairs["number"].is_unique and pairs["name"].is_unique and pairs["name"].notna().all():
                yield dict(zip(pairs["number"], map(str, pairs["name"]), strict=True))


def colours_of(table: pd.DataFrame) -> pd.Series:
    """Each row's colour as "#rrggbb", where a colour column gives one."""
    column = column_like(table, sorted(_COLOUR))
    if column is None:
        return pd.Series(None, table.index, object)
    return table[column].map({value: colour_of(value) for value in table[column].dropna().unique()})


def colour_of(value: object) -> str | None:
    """Takes hex digits, "r,g,b" as QGIS writes it, and CSS names."""
    text = str(value).strip()
    if channels := re.match(r"[\[(]?(\d+)[,; ]+(\d+)[,; ]+(\d+)", text):
        text = "rgb({},{},{})".format(*channels.groups())
    try:
        return f"#{bytes(to_rgb(f'#{text}' if re.fullmatch('[0-9a-fA-F]{6}', text) else text)).hex()}"
    except ValueError:  # a column called colour may describe something else
        return None


def _measures(column: pd.Series) -> bool:
    values = pd.Series(column.dropna().unique()).astype(str)
    return bool(values.str.fullmatch(r"\s*[+-]?\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?\s*").any()) and (
        column.dtype.kind == "f" or len(values) > max(_FEW, len(column) / 2)  # 3.1.2 and 3.1 can be classes
    )


def _may_hold_classes(column: pd.Series) -> bool:
    kind = pd.api.types.infer_dtype(column)
    simple = kind in ("string", "integer", "floating", "categorical", "mixed-integer", "boolean", "empty")
    return simple and not _measures(column)


def _is_text(classes: pd.Series) -> bool:
    return any(isinstance(value, str) for value in classes.unique())


def _columns(table: pd.DataFrame) -> str:
    return listing((column for column in table.columns if column != "geometry"), 20) or "none"

"""The class, group and sampling weight of each row of a table of labels."""

from dataclasses import dataclass
from typing import Any, Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ..core.errors import InputError, Notes, listing
from ..geo.reprojection import crs_of
from ..geo.tables import GUESSED_ENCODING, column_like
from ..geo.vectors import LEGEND_TAG
from .class_values import classes_of
from .columns import class_column, colours_of, named_column, namings
from .label_dates import periods_of
from .legend import DROPPED, Legend

NEW_CLASS = "new_class"  # of points to fill in: a class that the drop-down of `class` lacks


@dataclass(frozen=True)
class Design:
    """How `sample` drew a set of points. Only a stratified design has strata."""

    kind: Literal["stratified", "targeted"]
    sizes: dict[int, float]  # of each stratum: hectares, or pixels on a grid without a CRS
    filled: dict[int, int]  # each stratum's points that were given a class, on this grid or off it


@dataclass(frozen=True)
class Layer:
    """One source's features that have a class, with the columns of `Samples` that do not depend on a grid."""

    name: str
    table: pd.DataFrame
    design: Design | None = None


def label_rows(
    table: pd.DataFrame, name: str, column: str, group: str | None, legend: Legend, notes: Notes
) -> pd.DataFrame:
    """The `code`, `feature` and `group` of the rows that have a class, indexed by their position."""
    ids, table = table.index.to_numpy(), table.reset_index(drop=True)
    legend.fields.append(f"'{column}' of {name}")
    own = table.attrs.get(LEGEND_TAG, {})  # in points to fill in, a number means the map's class
    classes = classes_of(table[column])
    if own or _design_kind(table):
        legend.mapped.add(name)
        classes = classes_of(classes.map(lambda value: own.get(str(value), value)))
    elif legend.given and not legend.stated:
        names = next(filter(legend.prefers, namings(table, classes)), None)
        classes = classes_of(classes.map(names)) if names else classes
    guess = table.attrs.get(GUESSED_ENCODING)
    if guess and (odd := [value for value in classes.dropna().unique() if not str(value).isascii()]):
        notes.warn(
            f"{name} does not state its encoding, and was read as {guess}: {listing(odd, 3)}. "
            "If that looks wrong, set encoding, such as utf-8 or cp1250."
        )
    blank = classes.isna().to_numpy()
    if blank.all():
        raise InputError(f"No feature of {name} has a class in '{column}'. Fill it in and save the edits.")
    if blank.any():
        notes.warn(f"{name}: skipped {counted(ids[blank])} with no class in '{column}'.")
    table = table[~blank]
    rows = pd.DataFrame({"code": legend.codes(classes[~blank], name), "feature": ids[~blank]}, table.index)
    rows["group"] = classes_of(table[named_column(table, group, name)]) if group else None
    chosen = pd.DataFrame({"code": rows["code"], "colour": colours_of(table)}).dropna()
    if (rows := rows[rows["code"] != DROPPED]).empty:
        raise InputError(f"rename drops every class of {name}. Keep some, or leave that source out.")
    for code, colours in chosen.groupby("code")["colour"]:
        legend.colours.setdefault(code, colours.mode()[0])
    return rows


def label_features(
    table: gpd.GeoDataFrame,
    name: str,
    field: str | None,
    group: str | None,
    crs: Any,
    legend: Legend,
    notes: Notes,
    any_date: bool = False,
) -> Layer:
    if table.empty:
        raise InputError(f"{name} has no features. Check that the edits were saved.")
    kind = _design_kind(table)
    if kind and not (field and column_like(table, [field])):
        field = "class"
    if kind and field == "class" and {field, NEW_CLASS} <= set(table):
        table = table.assign(**{field: classes_of(table[NEW_CLASS]).combine_first(classes_of(table[field]))})
    column = class_column(table, field, name, ignore=[group and column_like(table, [group])])
    rows = label_rows(table, name, column, group, legend, notes)
    periods = (-np.inf, np.inf) if any_date else periods_of(table.iloc[rows.index], name, [column])
    rows["first"], rows["last"] = periods
    design = Design("targeted", {}, {}) if kind == "targeted" else None
    rows["stratum"], rows["weight"], rows["calibrates"] = -1, 1.0, design is None
    if kind == "stratified":
        design = _stratify(table, rows, name)
    rows = gpd.GeoDataFrame(rows, geometry=table.geometry.to_numpy()[rows.index], crs=table.crs)
    rows = rows.set_crs(crs_of(rows, name, crs), allow_override=True)
    placed = shapely.get_num_coordinates(rows.geometry.to_numpy()) > 0
    if placed.any() and not placed.all():
        notes.warn(f"{name}: skipped {counted(rows['feature'][~placed])} with no geometry.")
        rows = rows[placed]
    return Layer(name, rows, design)


def counted(ids: Any) -> str:
    ids = np.unique(ids)
    return f"1 feature (id {ids[0]})" if len(ids) == 1 else f"{len(ids)} features (ids {listing(ids)})"


def _design_kind(table: pd.DataFrame) -> str | None:
    """Points that `sample` drew say so in a column, which survives saving in another format."""
    kinds = set(table["design"].dropna()) if "design" in table else set()
    if "targeted" in kinds:
        return "targeted"
    return "stratified" if kinds == {"stratified"} and "stratum" in table else None


def _stratify(table: pd.DataFrame, rows: pd.DataFrame, name: str) -> Design:
    """Give `rows` their strata and weights."""
    size = column_like(table, ["stratum_ha", "stratum_px"]) or named_column(table, "stratum_ha", name)
    drawn = table[["stratum", size]].apply(pd.to_numeric, errors="coerce").reset_index(drop=True)
    if (added := drawn.loc[rows.index].isna().any(axis=1)).any():
        raise InputError(
            f"{name} is a random sample, but has {counted(rows['feature'][added])} that were not drawn "
            "with it. Move them to a file of their own."
        )
    drawn = drawn.dropna().astype({"stratum": int})
    sizes = drawn.groupby("stratum")[size].first()
    rows["stratum"] = drawn["stratum"]
    filled = rows["stratum"].value_counts()
    weights = rows["stratum"].map(sizes / filled)
    rows["weight"] = weights / weights.mean()
    return Design("stratified", sizes.to_dict(), filled.to_dict())

"""Labelled points, lines and polygons, and the pixels that they claim."""

from dataclasses import dataclass
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ..core.errors import InputError, listing
from ..geo.coverage import SLACK, Runs, polygon_runs, touch_runs
from ..geo.grid import Grid
from ..geo.reprojection import crs_name, extent, has_shape, in_pixels, onto_grid, repair, with_crs
from ..geo.vectors import LEGEND_TAG
from .columns import class_column, colours_of, column_like, named_column, namings
from .legend import Legend, classes_of
from .samples import Cells, Design, Notes, Window


@dataclass(frozen=True)
class Layer:
    """One source's features that have a class: `code`, `feature`, `group` and, if any, `geometry`."""

    name: str
    table: pd.DataFrame
    design: Design | None = None


def label_rows(
    table: pd.DataFrame, name: str, column: str, group: str | None, legend: Legend, notes: Notes
) -> pd.DataFrame:
    """The `code`, `feature` and `group` of the rows that have a class, indexed by their position."""
    ids, table = table.index.to_numpy(), table.reset_index(drop=True)
    own = table.attrs.get(LEGEND_TAG, {})  # in points to fill in, a number means the map's class
    classes = classes_of(table[column])
    if own:
        legend.mapped.add(name)
        classes = classes_of(classes.map(lambda value: own.get(str(value), value)))
    elif legend.given and not _design_kind(table):
        names = next(filter(legend.prefers, namings(table, classes)), None)
        classes = classes_of(classes.map(names)) if names else classes
    blank = classes.isna().to_numpy()
    if blank.all():
        raise InputError(f"No feature of {name} has a class in '{column}'. Fill it in and save the edits.")
    if blank.any():
        notes.warn(f"{name}: skipped {counted(ids[blank])} with no class in '{column}'.")
    table = table[~blank]
    rows = pd.DataFrame({"code": legend.codes(classes[~blank], name), "feature": ids[~blank]}, table.index)
    rows["group"] = classes_of(table[named_column(table, group, name)]) if group else None
    chosen = pd.DataFrame({"code": rows["code"], "colour": colours_of(table)}).dropna()
    for code, colours in chosen.groupby("code")["colour"]:
        legend.colours.setdefault(code, colours.mode()[0])
    return rows


def label_features(
    table: gpd.GeoDataFrame, name: str, field: str | None, group: str | None, legend: Legend, notes: Notes
) -> Layer:
    if table.empty:
        raise InputError(f"{name} has no features. Check that the edits were saved.")
    kind = _design_kind(table)
    if kind and not (field and column_like(table, [field])):
        field = "class"
    column = class_column(table, field, name, ignore=[group and column_like(table, [group])])
    rows = label_rows(table, name, column, group, legend, notes)
    design = Design("targeted", {}, {}) if kind == "targeted" else None
    rows["stratum"], rows["weight"], rows["calibrates"] = -1, 1.0, design is None
    if kind == "stratified":
        design = _stratify(table, rows, name)
    rows = gpd.GeoDataFrame(rows, geometry=table.geometry.to_numpy()[rows.index], crs=table.crs)
    placed = has_shape(rows)
    if placed.any() and not placed.all():
        notes.warn(f"{name}: skipped {counted(rows['feature'][~placed])} with no geometry.")
        rows = rows[placed]
    return Layer(name, rows, design)


def counted(ids: Any) -> str:
    ids = np.unique(ids)
    return f"1 feature (id {ids[0]})" if len(ids) == 1 else f"{len(ids)} features (ids {listing(ids)})"


class Shapes:
    """The features of all layers on one grid. Each part of a multi-part feature is a shape of its own."""

    def __init__(self, layers: dict[int, Layer], grid: Grid, crs: Any) -> None:
        self.layers, self._grid = layers, grid
        self.places: list[str] = []  # where each layer lies, for a message
        table = pd.concat([self._parts(source, layer, crs) for source, layer in layers.items()])
        shapes = repair(in_pixels(table.pop("shape").to_numpy(), grid))
        # An order of their own, so that the order in the file decides nothing.
        bounds = shapely.bounds(shapes).round(2)
        order = np.lexsort((table["code"], *bounds.T, -shapely.area(shapes).round(2), ~table["calibrates"]))
        self.table, shapes, bounds = table.iloc[order].reset_index(drop=True), shapes[order], bounds[order]
        self.codes = self.table["code"].to_numpy()
        self.dimensions = shapely.get_dimensions(shapes)

        self.off = ~shapely.intersects(
            shapely.box(0, 0, grid.width, grid.height), shapes
        ) & ~shapely.is_empty(shapes)
        self.across = ~self.off & ((bounds < 0) | (bounds > [grid.width, grid.height] * 2)).any(axis=1)
        self.links = _remove_overlaps(shapes, self.codes, (self.dimensions == 2) & ~self.off)
        self._runs = Runs.join(polygon_runs(shapes, *grid.shape), touch_runs(shapes, *grid.shape))
        self.used = np.zeros(len(shapes), bool)  # set as their class is found to cover a pixel
        self.used[self.links[1]] = True

    def cells(self, window: Window) -> Cells:
        shape, row, col, cover = self._runs.pixels(window)
        return Cells(row * self._grid.width + col, self.codes[shape], cover, shape)

    def describe(self, chosen: np.ndarray) -> list[tuple[str, str]]:
        """For each layer with any of the chosen shapes: its name, and those features in words."""
        ids = self.table[chosen].groupby("source")["feature"]
        return [(self.layers[source].name, counted(features)) for source, features in ids]

    def _parts(self, source: int, layer: Layer, crs: Any) -> pd.DataFrame:
        table = with_crs(layer.table, layer.name, crs)
        shapes = onto_grid(table, self._grid, layer.name).geometry.to_numpy().copy()
        self.places.append(f"{layer.name} spans {extent(table.total_bounds)} in {crs_name(table.crs)}")
        shapes[shapely.is_missing(shapes)] = shapely.Point(np.finfo("float32").max, 0)  # beyond the CRS
        index = np.arange(len(shapes))
        while (shapely.get_type_id(shapes) >= shapely.GeometryType.MULTIPOINT).any():
            shapes, part = shapely.get_parts(shapes, return_index=True)
            index = index[part]
        return pd.DataFrame(table.drop(columns="geometry")).iloc[index].assign(shape=shapes, source=source)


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


def _remove_overlaps(shapes: np.ndarray, codes: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """Cut from each polygon what earlier ones of its class hold, so that their covers can be summed.

    Returns the (2, n) pairs that share so much ground that they are one field.
    """
    index = np.flatnonzero(polygons)
    first, second = index[shapely.STRtree(shapes[index]).query(shapes[index])]
    pairs = np.stack([first, second])[:, (first < second) & (codes[first] == codes[second])]
    shared = shapely.area(shapely.intersection(*shapes[pairs]))
    links = pairs[:, shared >= np.minimum(1, shapely.area(shapes[pairs[1]]) / 2)]
    whole = shapes.copy()
    for earlier, later in pairs[:, shared > SLACK / 10].T:
        shapes[later] = shapes[later].difference(whole[earlier])
    return links

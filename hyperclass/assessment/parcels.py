"""What the map says of each field or district."""

import re
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from ..core.addresses import paths_among
from ..core.errors import InputError, listing, warn
from ..core.files import PathLike
from ..geo.coverage import polygon_runs
from ..geo.geopackage import check_geopackage, is_untouched, layers_of, write_geopackage
from ..geo.grid import Window
from ..geo.vectors import read_shapes
from .class_map import ClassMap

_LAYER = "parcel_summary"
_OUTLINE = 500_000  # pixels of outline at a time


def summarise_parcels(
    map: Any,
    parcels: Any,
    path: PathLike | None = None,
    *,
    layer: str | None = None,
    crs: Any = None,
    encoding: str | None = None,
    overwrite: bool = False,
) -> gpd.GeoDataFrame:
    """Give each polygon its majority class, class areas and rejected share, and write them to `path`.

    The polygons keep their own columns and CRS. A pixel counts by the part of it that a polygon covers.
    Rejected pixels count for no class. Areas are hectares or, on a map without a CRS, pixels (`px`).

    The new columns are `majority` and `majority_code` (empty if no pixel was kept), `majority_share` and
    `rejected_share` (of the mapped part), `area_ha`, `unmapped_ha`, `rejected_ha`, and `ha_<class>`.

    `layer`, `crs` and `encoding` are as in `train`. An earlier summary that has been changed, or any other
    file, is replaced only with `overwrite`.

    Returns a GeoDataFrame with a row for each polygon.

    >>> hc.summarise_parcels(result, "data/north_carolina/polygons.gpkg")["majority"].shape
    (34,)
    """
    classes = ClassMap(map)
    table, shapes = read_shapes(parcels, classes.grid, layer=layer, crs=crs, encoding=encoding)
    if path is not None:
        inputs = [*classes.files, *paths_among(parcels)]
        path = check_geopackage(path, inputs, partial(_is_summary, table), overwrite)
    if not (shapely.area(shapes) > 0).any():
        raise InputError("The parcels are points or lines. Give polygons.")
    areas = _areas(classes, shapes)
    by_class, rejected, unmapped = areas[:, :-2], areas[:, -2], areas[:, -1] + classes.hectares.beyond(shapes)
    mapped = by_class.sum(axis=1) + rejected
    if not mapped.any():
        raise InputError(f"No parcel lies on the data of {classes.name}. Check that they belong together.")

    if len(empty := table.index[mapped == 0]):
        warn(f"{len(empty)} parcels (ids {listing(empty)}) lie off the map or its data, and have no class.")
    unit, whole = classes.hectares.unit, np.where(mapped > 0, mapped, np.nan)
    majority = pd.Series(classes.codes[by_class.argmax(axis=1)], dtype="Int64").where(by_class.any(axis=1))
    summary = {
        "majority": majority.map(classes.legend).astype("string"),
        "majority_code": majority,
        "majority_share": by_class.max(axis=1) / whole,
        "rejected_share": rejected / whole,
        f"area_{unit}": mapped + unmapped,
        f"unmapped_{unit}": unmapped,
        f"rejected_{unit}": rejected,
    }
    for name, column in zip(classes.legend.values(), by_class.T, strict=True):
        summary[_unused(f"{unit}_{name}", summary)] = column
    # The user's own columns give way, and so does one that a GeoPackage would take for its key.
    taken = {name.casefold() for name in summary} | {"fid", "geom"}
    own = {name: _unused(f"{name}_input", table) for name in table if str(name).casefold() in taken}
    table = table.rename(columns=own).assign(**pd.DataFrame(summary).set_axis(table.index))
    if path is not None:
        write_geopackage(table, path, _LAYER)
    return table


def _is_summary(parcels: pd.DataFrame, path: Path) -> bool:
    if (untouched := is_untouched(path)) is False or list(layers := layers_of(path)) != [_LAYER]:
        return False
    # Without a checksum, at least no column may be lost.
    ours = r"majority(_code|_share)?|rejected_share|(area|unmapped|rejected)_(ha|px)|(ha|px)_.*|.*_input"
    return untouched or all(name in parcels or re.fullmatch(ours, name) for name in layers[_LAYER])


def _areas(map: ClassMap, shapes: np.ndarray) -> np.ndarray:
    """Each shape's area in each class, then rejected, then without data.

    Running sums along the rows make the cost follow the outlines, however much the shapes overlap.
    """
    tree, areas = shapely.STRtree(shapes), np.zeros((len(shapes), len(map.codes) + 2))

    def near(window: Window) -> np.ndarray:
        rows, cols = window
        return tree.query(shapely.box(cols.start, rows.start, cols.stop, rows.stop))

    for block in map.blocks("Summarising parcels", lambda window: len(near(window)) > 0):
        index, (rows, cols) = near(block.window), block.window
        columns = np.where(block.rejected, -2, block.classes)
        outlines = np.cumsum(shapely.length(shapes[index]).clip(max=_OUTLINE / 10)) // _OUTLINE
        for some in np.split(index, np.flatnonzero(np.diff(outlines)) + 1):
            here = gpd.GeoSeries(shapes[some]).translate(-cols.start, -rows.start).to_numpy()
            runs, sums = polygon_runs(here, *columns.shape), np.zeros(np.add(columns.shape, (0, 1)))
            for column in pd.unique(columns.ravel()):
                np.cumsum(block.area * (columns == column), axis=1, out=sums[:, 1:])
                covered = runs.cover * (sums[runs.row, runs.stop] - sums[runs.row, runs.start])
                areas[some, column] += np.bincount(runs.shape, covered, len(some))
    return areas


def _unused(name: str, names: Any) -> str:
    taken = {str(other).casefold() for other in names}
    candidates = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate.casefold() not in taken)

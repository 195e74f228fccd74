"""Points for the user to fill in."""

import json
from pathlib import Path
from typing import Any, Literal

import geopandas as gpd
import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.files import PathLike
from ..geo.geopackage import check_geopackage, is_untouched, layer_name, layers_of, write_geopackage
from ..geo.vectors import LEGEND_TAG
from ..labels.features import NEW_CLASS
from .class_map import ClassMap
from .suggestions import suggested_points
from .validation import validation_points

MAX_POINTS = 100_000
_SUGGESTED = 50


def sample(
    map: Any,
    path: PathLike | None = None,
    *,
    purpose: Literal["validation", "training"] = "validation",
    size: int | None = None,
    standard_error: float = 0.02,
    aoi: Any = None,
    scene: Any = None,
    model: Any = None,
    seed: int = 0,
) -> gpd.GeoDataFrame:
    """Choose points to label, and write them to the GeoPackage `path`.

    Fill in the column `class` with names or the map's codes; `assess` and `train` then read the file as it
    is, and skip the rows left empty. QGIS offers the map's classes as a drop-down, so the file also has a
    column `new_class` in which to type any other. A file that has been filled in is never overwritten.

    Parameters
    ----------
    map
        A result or a map's path. For validation, also a `change`, or another tool's raster of classes.
    purpose
        "validation": a random sample for `assess`, stratified by class with the rejected pixels as one more
        stratum. "training": the places most worth labelling next, best first, each with its `reason`.
    size
        The number of points. By default 50 for training, and for validation what `standard_error` needs.
    standard_error
        The one wanted for overall accuracy. The 95% interval is about twice this on either side.
    aoi
        Choose only in this area, given as to `open_scene`.
    scene, model
        For training points, if they are not where the map says.

    Returns
    -------
    A GeoDataFrame with a row for each point, in the map's CRS.

    Examples
    --------
    >>> len(hc.sample(result, "out/checks.gpkg", size=200))
    200
    """
    if purpose not in ("validation", "training"):
        raise InputError(f"purpose is 'validation' or 'training', not {purpose!r}.")
    if size is not None and not (isinstance(size, int | np.integer) and 0 < size <= MAX_POINTS):
        raise InputError(f"size is a number of points from 1 to {MAX_POINTS:,}, not {size}.")
    if not (least := 0.5 / MAX_POINTS**0.5) <= standard_error < 0.5:
        raise InputError(
            f"standard_error is a share from {least:.2g} to 0.5, such as 0.02, not {standard_error}."
        )
    if seed < 0:
        raise InputError(f"seed is a whole number from 0, not {seed}.")
    classes = ClassMap(map, aoi)
    if path is not None:
        path = check_geopackage(path, classes.files)
        _refuse_to_lose(path)
    if purpose == "validation":
        table = validation_points(classes, size, standard_error, seed)
    else:
        table = suggested_points(classes, size or _SUGGESTED, scene, model, seed)

    grid = classes.grid
    x, y = grid.centres(*np.divmod(table.pop("pixel").to_numpy(), grid.width))
    shapes = gpd.points_from_xy(x, y if grid.georeferenced else -y)  # as QGIS draws a bare raster
    points = gpd.GeoDataFrame(table.set_axis(pd.RangeIndex(1, len(table) + 1)), geometry=shapes, crs=grid.crs)
    points.insert(0, "class", pd.Series(None, points.index, object))
    points.attrs[LEGEND_TAG] = {str(code): name for code, name in classes.legend.items()}
    if path is not None:
        tags = {LEGEND_TAG: json.dumps(points.attrs[LEGEND_TAG])}
        form = points.astype({"class": "string"})
        form.insert(1, NEW_CLASS, form["class"])
        names = [*(("changed", "unchanged") if classes.transitions else ()), *classes.legend.values()]
        write_geopackage(form, path, layer_name(path), tags, {"class": names})
    return points


def _refuse_to_lose(path: Path) -> None:
    """Only points that nobody has touched may be replaced."""
    changed = path.exists() and is_untouched(path) is False
    for name, table in layers_of(path).items():
        drawn = table.columns.str.fullmatch(r"design|stratum(_ha|_px)?|reason|map_class")
        if (
            changed
            or name != layer_name(path)
            or "design" not in table
            or table.loc[:, ~drawn].notna().any(axis=None)
        ):
            raise InputError(f"{path} holds labels or other work, which would be lost. Choose another name.")

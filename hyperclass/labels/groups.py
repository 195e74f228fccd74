"""Which labelled pixels are one piece of evidence."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..geo.grid import Grid

_FIELD_PIXELS, _FIELD_METRES = 10, 200  # points further apart than both are not taken to share a field
_WIDEST = 5  # reaches: a wider chain of points is a sample of the landscape, not of a field


def components(count: int, links: np.ndarray) -> np.ndarray:
    """For each of `count` things, the number of its set once the (2, n) links have joined them."""
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def patches(pixel: np.ndarray, code: np.ndarray, width: int) -> np.ndarray:
    """For sorted pixels, the first pixel of each one's patch: those of its class that touch, corners too."""
    if not len(pixel):
        return pixel
    spaced = pixel + pixel // width  # a spare column keeps the ends of rows apart
    starts = np.r_[True, (np.diff(spaced) != 1) | (code[1:] != code[:-1])]
    first = np.flatnonzero(starts)
    order = np.argsort(code[first], kind="stable")
    # Runs are laid out class after class, so that a run's neighbours below are one stretch of the list.
    offset = np.unique(code[first], return_inverse=True)[1] * (spaced[-1] + 2 * width + 4)
    left = (spaced[first] + offset)[order]
    right = left + np.diff(first, append=len(pixel))[order] - 1
    low, high = np.searchsorted(right, left + width), np.searchsorted(left, right + width + 2, "right")
    upper = np.repeat(np.arange(len(left)), high - low)
    lower = np.arange(len(upper)) - np.repeat(np.cumsum(high - low) - high, high - low)
    patch = components(len(first), order[np.stack([upper, lower])])
    return pixel[first[np.unique(patch, return_index=True)[1]]][patch][np.cumsum(starts) - 1]


def clusters(rows: np.ndarray, cols: np.ndarray, codes: np.ndarray, grid: Grid) -> np.ndarray:
    """Number the clusters of points of one class that lie close together.

    Close is nearer than as many points would lie if they were spread over the scene, so a dense sample
    is judged at a finer scale than a few visits to fields.
    """
    furthest = max(_FIELD_PIXELS, _FIELD_METRES / grid.pixel_metres)
    reach = float(np.clip(np.sqrt(grid.height * grid.width / len(rows)), 2, furthest))
    # One point speaks for each small cell, which bounds the pairs however dense the points are.
    step = max(1, reach // 4)
    points = pd.DataFrame({"code": codes, "row": rows // step, "col": cols // step})
    cell = points.groupby(list(points), sort=False).ngroup().to_numpy()
    cells = points.drop_duplicates().to_numpy() * [2 * reach, step, step]
    chain = components(len(cells), KDTree(cells).query_pairs(reach, output_type="ndarray").T)[cell]

    pieces = {"chain": chain}
    for axis, position in (("row", rows), ("col", cols)):
        along = pd.Series(position).groupby(chain)
        low = along.transform("min").to_numpy()
        span = along.transform("max").to_numpy() - low + 1
        pieces[axis] = (position - low) * np.ceil(span / (_WIDEST * reach)) // span
    return pd.DataFrame(pieces).groupby(list(pieces), sort=False).ngroup().to_numpy()


def joined_on_the_ground(table: pd.DataFrame, grids: Sequence[Grid], dated: bool = False) -> np.ndarray:
    """The groups of several scenes' samples, with one field as one group on however many scenes it lies."""
    groups = table.groupby(["scene", "group"]).ngroup()
    links = [_same_places(table.assign(group=groups), grids)] if dated else []
    for column in ("part", "named"):
        known = groups[table[column] >= 0]
        links.append([known, known.groupby(table[column]).transform("first")])
    # A raster's patches have no name, so they are one where their pixels coincide or touch.
    patches = dict(list(table[table["part"] < 0].groupby("scene")))
    for scene, here in patches.items():
        tree = KDTree(np.column_stack([here["row"] + 0.5, here["col"] + 0.5, 2 * here["code"]]))
        for other, there in patches.items():
            if other != scene and grids[other].comparable(grids[scene]):
                places = np.nan_to_num(grids[other].positions_in(grids[scene], there["row"], there["col"]))
                gap, nearest = tree.query(
                    np.column_stack([*places, 2 * there["code"]]), p=np.inf, distance_upper_bound=1.01
                )
                links.append([groups[there.index[gap < np.inf]], groups[here.index[nearest[gap < np.inf]]]])
    return components(groups.max() + 1, np.hstack([np.array(pair, int) for pair in links]))[groups]


def _same_places(table: pd.DataFrame, grids: Sequence[Grid]) -> list[pd.Series]:
    """Pairs of groups of different years, whatever their classes, that share half of the smaller's pixels."""
    parts = []
    for scene, here in table.groupby("scene"):
        frame = [*map(grids[scene].comparable, grids)].index(True)
        places = np.nan_to_num(grids[scene].positions_in(grids[frame], here["row"], here["col"]))
        parts.append(here[["group"]].assign(frame=frame, row=np.floor(places[0]), col=np.floor(places[1])))
    pixels = pd.concat(parts)
    pixels["first"] = pixels.groupby(["frame", "row", "col"])["group"].transform("first")
    pairs, sizes = pixels.value_counts(["group", "first"]).reset_index(), table["group"].value_counts()
    pairs = pairs[2 * pairs["count"] >= np.minimum(pairs["group"].map(sizes), pairs["first"].map(sizes))]
    return [pairs["group"], pairs["first"]]

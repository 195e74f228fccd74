"""The patches of a map as polygons, each as soon as the strips have passed its lowest pixel.

Only the corners of patches that are still open are kept. Neighbours get the same vertices along the border
that they share, so they fit exactly in any CRS.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from affine import Affine

from ..core.kernels import kernel
from ..geo.hectares import Hectares

# A ring runs clockwise around its patch, as seen in the image. It comes to a corner and leaves it heading
# east (0), south (1), west (2) or north (3).
_CORNER = np.dtype([("patch", "i4"), ("x", "i4"), ("y", "i4"), ("comes", "u1"), ("leaves", "u1")], align=True)
_LONGEST_EDGE = 128  # pixels. A longer one would stray from its neighbours' corners in another CRS


class Patches(NamedTuple):
    wkb: np.ndarray  # the bytes of all their polygons
    offsets: np.ndarray  # where each starts, and the last ends
    classes: np.ndarray
    areas: np.ndarray
    means: np.ndarray  # (layer, patch), of the layers after the first


def outlines(
    strips: Iterable[np.ndarray],
    areas: Hectares,
    transform: Affine,
    most_corners: float = np.inf,
    least: float = 0,
) -> Iterator[Patches]:
    """From strips (layer, y, x) whose first layer has classes from 1, and 0 for no data.

    A patch that has passed `most_corners` is cut between two strips, into pieces of the `least` area or more.
    """
    corners, top = np.empty(0, _CORNER), 0
    for strip in _with_blank_row(strips):
        layers, rows, width = strip.shape
        if not top:
            above, open_ids, sums = (
                np.zeros(width, strip.dtype),
                np.zeros(width, "i4"),
                np.zeros((layers + 2, 1)),
            )
        classes = np.vstack([above, strip[0]])
        area = areas.of_pixels((slice(top, top + rows), slice(0, width)))
        held = np.bincount(corners["patch"], minlength=sums.shape[1])
        if (too_long := (held > most_corners) & (sums[1] >= least)).any():
            classes[0, _cut(classes, open_ids, too_long[open_ids], sums[1], area, least)] = 0
        ids, renumbered, count = _label(classes, open_ids, sums.shape[1])
        sums = np.array(
            [
                np.bincount(renumbered, earlier, count) + np.bincount(ids[1:].ravel(), values.ravel(), count)
                for earlier, values in zip(sums, [np.ones(area.shape), area, *strip], strict=True)
            ]
        )
        corners["patch"] = renumbered[corners["patch"]]
        corners = np.concatenate([corners, _corners(ids, top)])

        is_open = np.zeros(count, bool)
        is_open[ids[-1]] = is_open[0] = True
        goes_on = is_open[corners["patch"]]
        closed, corners = corners[~goes_on], corners[goes_on]
        if len(closed):
            pixels, patch_areas, *totals = sums[:, ~is_open]
            means = np.array(totals) / pixels
            closed = closed[np.argsort(closed["patch"], kind="stable")]
            wkb, offsets = _polygons(closed, _successors(closed), np.array(transform[:6], float))
            del closed
            yield Patches(wkb, offsets, means[0].round().astype(int), patch_areas, means[1:])
        ranks = (np.cumsum(is_open) - 1).astype("i4")
        corners["patch"] = ranks[corners["patch"]]
        above, open_ids, sums, top = classes[-1], ranks[ids[-1]], sums[:, is_open], top + rows


def _cut(
    classes: np.ndarray,
    open_ids: np.ndarray,
    wanted: np.ndarray,
    earlier: np.ndarray,
    area: np.ndarray,
    least: float,
) -> np.ndarray:
    """Those of the `wanted` columns in which to part the first row from the second.

    A small end stays with its patch. If one goes on below the strip, the cut must wait: the patch could meet
    its own pieces again, and have a slit.
    """
    parted = np.vstack([classes[0] * ~wanted, classes[1:]])
    ids, renumbered, count = _label(parted, open_ids, len(earlier))
    sizes = np.bincount(renumbered, earlier, count) + np.bincount(ids[1:].ravel(), area.ravel(), count)
    small = wanted & (classes[0] == classes[1]) & (sizes[ids[1]] < least)
    return wanted & ~small & ~np.isin(ids[1, small], ids[-1]).any()


def _with_blank_row(strips: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """A last row without data closes every patch."""
    for strip in strips:
        yield strip
    yield np.zeros_like(strip[:, :1])


@kernel
def _label(classes: np.ndarray, open_ids: np.ndarray, known: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Number the patches from 1, given the `known` numbers that the first row had.

    Returns each pixel's number, the new number for each known one, and how many there are with 0.
    """
    ids = np.zeros(classes.shape, np.int32)
    ids[0] = open_ids
    parents, count = np.arange(known + classes.size).astype(np.int32), known
    for row in range(1, len(classes)):
        for col, own in enumerate(classes[row]):
            if own:
                up = _root(parents, ids[row - 1, col]) if classes[row - 1, col] == own else count
                left = _root(parents, ids[row, col - 1]) if col and classes[row, col - 1] == own else count
                ids[row, col] = first = min(up, left)
                if max(up, left) < count:
                    parents[max(up, left)] = first
                count += first == count
    numbers, patches = np.empty(count, np.int32), 0
    for own in range(count):  # a parent comes before its children
        numbers[own] = patches if parents[own] == own else numbers[parents[own]]
        patches += parents[own] == own
    return numbers[ids.ravel()].reshape(ids.shape), numbers[:known], patches


@kernel
def _root(parents: np.ndarray, own: int) -> int:
    while parents[own] != own:
        parents[own] = parents[parents[own]]
        own = parents[own]
    return own


@kernel
def _corners(ids: np.ndarray, top: int) -> np.ndarray:
    """Where a border between the rows of `ids` bends or meets another, once for each ring that passes."""
    width = ids.shape[1]
    found, count = np.empty(4 * (ids.size + len(ids)), _CORNER), 0  # only what is used takes memory
    for row in range(len(ids) - 1):
        for x in range(width + 1):
            nw, sw = (ids[row, x - 1], ids[row + 1, x - 1]) if x else (np.int32(0), np.int32(0))
            ne, se = (ids[row, x], ids[row + 1, x]) if x < width else (np.int32(0), np.int32(0))
            if nw == ne and sw == se and x % _LONGEST_EDGE:
                continue
            if nw == sw and ne == se and (top + row) % _LONGEST_EDGE:
                continue
            around = (se, sw, nw, ne)  # the pixel on the right of a ring that leaves in each heading
            for heading, patch in enumerate(around):
                if patch and around[heading - 1] != patch:
                    turns = 0 if around[(heading + 1) % 4] != patch else 1 + (around[heading - 2] == patch)
                    corner = found[count]
                    corner["patch"], corner["x"], corner["y"] = patch, x, top + row
                    corner["comes"], corner["leaves"] = (heading + 3 + turns) % 4, heading
                    count += 1
    return found[:count]


def _successors(corners: np.ndarray) -> np.ndarray:
    """The next corner of each one's ring. They are in order of patch, row and column."""
    patch, x, y, comes, leaves = (corners[name] for name in ("patch", "x", "y", "comes", "leaves"))
    # Where a patch touches itself, a valid ring must not: it turns the other way, and a hole splits off.
    twins = np.flatnonzero((patch[1:] == patch[:-1]) & (x[1:] == x[:-1]) & (y[1:] == y[:-1]))
    leaves[twins], leaves[twins + 1] = leaves[twins + 1], leaves[twins]
    following = np.empty(len(corners), np.int32)
    for heading in range(4):  # along any line, edges of one heading start and end by turns
        ends = [np.flatnonzero(way == heading) for way in (leaves, comes)]
        if heading % 2:
            ends = [end[np.lexsort((x[end], patch[end]))] for end in ends]
        following[ends[0]] = ends[1]
    return following


@kernel
def _polygons(corners: np.ndarray, following: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Well-known binary. A patch's first corner is its uppermost, so its first ring is the outer one."""
    wkb = np.empty(24 * len(corners), np.uint8)  # enough if all rings have only four corners
    offsets, end, rings, patch = [0][:0], 0, 0, -1
    for start in range(len(corners)):
        if following[start] < 0:
            continue
        if corners[start]["patch"] != patch:
            offsets.append(end)
            wkb[end] = 1  # little-endian
            _put_count(wkb, end + 1, 3)  # a polygon
            end, rings, patch = end + 9, 0, corners[start]["patch"]
        rings += 1
        _put_count(wkb, offsets[-1] + 5, rings)
        points = wkb[end + 4 : end + 4 + (len(wkb) - end - 4) // 8 * 8].view(np.float64)
        index, count = start, 0
        while index >= 0:  # ends when it has come to the start again
            x, y = corners[index]["x"], corners[index]["y"]
            points[2 * count], points[2 * count + 1] = t[0] * x + t[1] * y + t[2], t[3] * x + t[4] * y + t[5]
            following[index], index, count = -1, following[index], count + 1
        _put_count(wkb, end, count)
        end += 4 + 16 * count
    offsets.append(end)
    return wkb[:end], np.array(offsets)


@kernel
def _put_count(wkb: np.ndarray, place: int, count: int) -> None:
    for byte in range(4):
        wkb[place + byte] = count >> 8 * byte & 255

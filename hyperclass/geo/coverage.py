"""Exactly how much of each pixel a shape covers, at a cost that follows its outline.

Shapes are in pixel coordinates: x is the column and y the row.
"""

from typing import NamedTuple, Self

import numpy as np
import shapely

from .grid import Window

SLACK = 1e-3  # of a pixel: what rounding a file's coordinates can add to a share, or take from it
_BATCH = 200_000  # pixels of outline at a time


class Runs(NamedTuple):
    """Stretches of a row whose pixels are covered alike, sorted by row."""

    shape: np.ndarray  # the index of the shape
    row: np.ndarray
    start: np.ndarray
    stop: np.ndarray
    cover: np.ndarray

    @classmethod
    def join(cls, *parts: Self) -> Self:
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[1], kind="stable")
        return cls(*(column[order] for column in columns))

    def pixels(self, window: Window) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Shape, row, column and cover of each covered pixel in the window."""
        rows, cols = window
        near = slice(*np.searchsorted(self.row, [rows.start, rows.stop]))
        start, stop = self.start[near].clip(min=cols.start), self.stop[near].clip(max=cols.stop)
        run, step = _count_out((stop - start).clip(min=0))
        shape, row = self.shape[near].astype(np.int64), self.row[near].astype(np.int64)
        return shape[run], row[run], start[run] + step, self.cover[near][run]


def polygon_runs(shapes: np.ndarray, height: int, width: int) -> Runs:
    """The cover of the valid polygons among `shapes`."""
    batch = np.cumsum(np.nan_to_num(shapely.length(shapes)).clip(max=_BATCH)) // _BATCH
    starts = [0, *np.flatnonzero(np.diff(batch)) + 1]
    batches = zip(np.split(shapes, starts[1:]), starts, strict=True)
    return Runs.join(*(_sweep(some, first, height, width) for some, first in batches))


def _sweep(shapes: np.ndarray, first: int, height: int, width: int) -> Runs:
    """The runs of shapes that are numbered from `first`.

    Each piece of an outline adds its signed height to the pixels on its right, and to its own pixel
    the part of that which lies right of the piece. Summing along a row gives the area inside.
    """
    parts, shape = _parts_on_grid(shapes, height, width, dimension=2)
    rings, part = shapely.get_rings(shapely.orient_polygons(parts, exterior_cw=True), return_index=True)
    ring, middle, delta = _cut_at_pixel_edges(rings)
    col, row = np.floor(middle).astype(np.int64).T
    extent = (len(shapes) + 1, height + 1, width + 1)
    cells, cell = np.unique(
        np.ravel_multi_index((shape[part[ring]], row, col), extent, mode="clip"), return_inverse=True
    )
    rise = np.bincount(cell, delta[:, 1])
    beyond = np.cumsum(rise)  # outlines close, so this is back at 0 by the end of each row
    cover = beyond - np.bincount(cell, delta[:, 1] * (middle[:, 0] - col))
    shape, row, col = np.unravel_index(cells, extent)

    edge = cover > SLACK * np.minimum(shapely.area(shapes), 1)[shape] + 1e-9
    inner = np.flatnonzero(beyond > 0.5)
    shape, row, col = np.array([shape + first, row, col], np.int32)
    return Runs.join(
        Runs(shape[edge], row[edge], col[edge], col[edge] + 1, cover[edge]),
        Runs(shape[inner], row[inner], col[inner] + 1, col[inner + 1], np.ones(len(inner))),
    )


def touch_runs(shapes: np.ndarray, height: int, width: int) -> Runs:
    """The pixels that the points and lines among `shapes` lie in, each as wholly covered."""
    points = np.flatnonzero(shapely.get_dimensions(shapes) == 0)
    spots, point = shapely.get_coordinates(shapes[points], return_index=True)
    lines, shape = _parts_on_grid(shapes, height, width, dimension=1)
    line, middle, delta = _cut_at_pixel_edges(lines)
    crosses = np.hypot(*delta.T) > SLACK  # rather than grazing a corner

    shape = np.concatenate([points[point], shape[line[crosses]]])
    col, row = np.floor(np.concatenate([spots, middle[crosses]]).round(6)).T
    inside = (row >= 0) & (row < height) & (col >= 0) & (col < width)
    shape, row, col = (column[inside].astype(np.int32) for column in (shape, row, col))
    return Runs.join(Runs(shape, row, col, col + 1, np.ones(len(row))))


def _parts_on_grid(
    shapes: np.ndarray, height: int, width: int, dimension: int
) -> tuple[np.ndarray, np.ndarray]:
    """The simple lines or polygons within the grid, and the shape that each is part of."""
    chosen = np.flatnonzero(shapely.get_dimensions(shapes) == dimension)
    shapes, frame = shapes[chosen], shapely.box(0, 0, width, height)
    leaving = ~shapely.covers(frame, shapely.envelope(shapes))
    shapes[leaving] = shapely.intersection(shapes[leaving], frame)
    parts, shape = shapely.get_parts(shapes, return_index=True)
    kept = shapely.get_dimensions(parts) == dimension
    return parts[kept], chosen[shape[kept]]


def _cut_at_pixel_edges(paths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pieces that each lie in one pixel: their path, midpoint and (dx, dy)."""
    vertices, path = shapely.get_coordinates(paths, return_index=True)
    joined = path[1:] == path[:-1]
    start, end, path = vertices[:-1][joined], vertices[1:][joined], path[1:][joined]
    segments = [np.arange(len(start))] * 2
    shares = [np.zeros(len(start)), np.ones(len(start))]
    for a, b in zip(start.T, end.T, strict=True):
        first = np.floor(np.minimum(a, b)) + 1
        segment, step = _count_out((np.ceil(np.maximum(a, b)) - first).clip(min=0).astype(np.int64))
        segments.append(segment)
        shares.append((first[segment] + step - a[segment]) / (b - a)[segment])
    segment, share = np.concatenate(segments), np.concatenate(shares)
    order = np.lexsort((share, segment))
    segment, share = segment[order], share[order, None]
    cuts = start[segment] + share * (end - start)[segment]
    piece = np.flatnonzero(segment[1:] == segment[:-1])
    return path[segment[piece]], (cuts[piece] + cuts[piece + 1]) / 2, cuts[piece + 1] - cuts[piece]


def _count_out(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For counts [2, 1]: the owners [0, 0, 1] and the steps [0, 1, 0]."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]

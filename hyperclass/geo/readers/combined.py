"""Readers made of other readers."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
from affine import Affine

from ...core.threads import in_threads, interruptibly, sharers, side_by_side
from .base import Reader, extent, numbers, runs, take

CACHED_VALUES = 2**18  # few enough to stay in the processor's cache from one copy to the next

# For a window, the source's row and column of each pixel; -1 where it has none.
type Locate = Callable[[slice, slice], tuple[np.ndarray, np.ndarray]]


class Joined(Reader):
    """The bands of several readers of one size, one after another."""

    def __init__(self, parts: Sequence[Reader]) -> None:
        self.parts, self.remote = parts, any(part.remote for part in parts)
        self.places = [(number, band) for number, part in enumerate(parts) for band in range(part.shape[0])]
        self.shape = (len(self.places), *parts[0].shape[1:])
        common = np.result_type(*{part.dtype for part in parts})
        self.dtype = common if common.itemsize <= 4 else np.dtype("float32")
        self.compressed = any(part.compressed for part in parts)
        blocks = [part.block for part in parts if part.compressed == self.compressed]
        self.block = _covering([rows for rows, _ in blocks]), _covering([cols for _, cols in blocks])

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        wanted = sorted((*self.places[band], position) for position, band in enumerate(bands))
        groups = [[*zip(*group, strict=True)] for _, group in groupby(wanted, lambda place: place[0])]

        def fetch(group: list[tuple[int, ...]]) -> np.ndarray:
            return self.parts[group[0][0]].read(list(group[1]), rows, cols)

        def put(group: list[tuple[int, ...]], values: np.ndarray) -> None:
            positions = group[2]
            with np.errstate(over="ignore"):  # float64's fill becomes infinite, which is no data too
                for start, stop in runs(positions):
                    out[positions[start] : positions[stop - 1] + 1] = values[start:stop]

        shape = (len(bands), *extent(rows, cols))
        if self.remote:
            out = np.empty(shape, self.dtype)
            interruptibly(side_by_side, lambda group: put(group, fetch(group)), groups)
            return out
        first = fetch(groups[0])
        # In the memory order of the parts, so that copying is quick.
        out = np.empty_like(first, self.dtype, "K" if len(first) > 16 else "C", shape=shape)
        put(groups[0], first)
        del first
        in_threads(lambda group: put(group, fetch(group)), groups[1:], sharers(out.nbytes))
        return out


def _covering(sizes: list[int]) -> int:
    """The smallest block, doubled until it is as large as the largest."""
    return min(sizes) << int(np.ceil(np.log2(max(sizes) / min(sizes))))


class Scaled(Reader):
    """The nearest pixel of a source whose axes are parallel to ours. Past its edges, the edge repeats."""

    def __init__(self, source: Reader, shape: tuple[int, int], to_source: Affine) -> None:
        self.source, self.to_source = source, to_source
        self.shape, self.dtype, self.compressed = (source.shape[0], *shape), source.dtype, source.compressed
        height, width = source.block
        self.block = max(1, round(height / abs(to_source.e))), max(1, round(width / abs(to_source.a)))

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        t, (_, height, width) = self.to_source, self.source.shape
        source_rows, down = _nearest(rows, t.e, t.f, height)
        source_cols, across = _nearest(cols, t.a, t.c, width)
        values = self.source.read(bands, source_rows, source_cols)
        for axis, picks in ((2, across), (1, down)):
            if not np.array_equal(picks, np.arange(values.shape[axis])):
                values = values.take(picks, axis, mode="clip")
        return values


def _nearest(span: slice, scale: float, shift: float, size: int) -> tuple[slice, np.ndarray]:
    """What to read from the source, and which of those pixels to take."""
    picks = np.floor((np.array(numbers(span)) + 0.5) * scale + shift).astype(int).clip(0, size - 1)
    first, step = int(picks.min()), max(1, int(span.step * abs(scale))) if span.step > 1 else 1
    return slice(first, int(picks.max()) + 1, step), (picks - first) // step


class LookedUp(Reader):
    """A source in other geometry, read through a function that says where each pixel comes from."""

    compressed = True
    block = (256, 256)

    def __init__(self, source: Reader, shape: tuple[int, int], locate: Locate, fill: float) -> None:
        self.source, self.locate, self.fill = source, locate, fill
        self.shape, self.dtype = (source.shape[0], *shape), source.dtype

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        down, across = (places.ravel() for places in self.locate(rows, cols))
        found = (down >= 0) & (down < self.source.shape[1]) & (across >= 0) & (across < self.source.shape[2])
        out = np.empty((len(down), len(bands)), self.dtype)
        out[~found] = self.fill
        # An unbroken stretch of bands over a few rows can be read without a copy.
        stretch = range(min(bands), max(bands) + 1) if len(bands) > 16 else bands
        picks, at_once = [stretch.index(band) for band in bands], CACHED_VALUES // len(stretch)
        strips = np.where(found, down // max(self.source.block[0], 256 if self.source.compressed else 32), -1)
        for strip in np.unique(strips[found]):
            members = np.flatnonzero(strips == strip)
            y, x = down[members], across[members]
            box = (slice(int(places.min()), int(places.max()) + 1, 1) for places in (y, x))
            source, y, x = self.source.read(stretch, *box).transpose(1, 2, 0), y - y.min(), x - x.min()
            for first in range(0, len(members), at_once):
                some = slice(first, first + at_once)
                out[members[some]] = take(source[y[some], x[some]].T, picks).T
        return out.reshape(*extent(rows, cols), -1).transpose(2, 0, 1)

"""Pixels, as their file holds them, to the space in which distances are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numba
import numpy as np

from ..core.coding import Coding
from ..core.kernels import inner, kernel
from .lanes import WIDTH, expect, filled, load, planes, read, store, summed, unless

RUN = 256  # pixels and
GROUP = 16  # bands decoded at a time, which then stay in the fastest cache


@dataclass(frozen=True, eq=False)
class Projection:
    """The linear map `matrix @ (pixel - centre)`."""

    centre: np.ndarray
    matrix: np.ndarray

    def __call__(self, values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
        """(bands, y, x) of any strides to padded planes (rank, pixels), NaN where any band is missing."""
        # Short rows would leave lanes empty, and each row's end breaks the flow from memory.
        if values.shape[2] < WIDTH or values[0].flags.c_contiguous:
            values = values.reshape(len(values), 1, -1)
        centre, matrix, spans = self._packed
        rules = np.array([*(coding or Coding.plain(len(values))), centre], np.float32)
        # Whole numbers are never infinite, and NaN spreads by itself to every row that takes every band.
        guarded = values.dtype.kind == "f" or not self._dense
        return _compiled_for(values.dtype)(values, rules, matrix, spans, guarded)[: len(self.matrix)]

    def image(self, values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
        return unpadded(self(values, coding), *values.shape[1:])

    def after(self, gains: np.ndarray, centre: np.ndarray) -> Projection:
        """This map of `gains * (pixel - centre)`."""
        return Projection(centre + self.centre / gains, self.matrix * gains)

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whole pairs of rows, and each pair's span of bands with weight: a diagonal map is then cheap."""
        rank, bands = self.matrix.shape
        matrix = np.ascontiguousarray(np.pad(self.matrix.astype(np.float32), ((0, rank % 2), (0, 0))))
        used = (matrix[::2] != 0) | (matrix[1::2] != 0)
        spans = np.column_stack([used.argmax(axis=1), bands - used[:, ::-1].argmax(axis=1)])
        return self.centre.astype(np.float32), matrix, spans

    @cached_property
    def _dense(self) -> bool:
        return bool((self._packed[2] == (0, self.matrix.shape[1])).all())


def unpadded(rows: np.ndarray, height: int, width: int) -> np.ndarray:
    return rows[:, : height * width].reshape(len(rows), height, width)


@cache
def _compiled_for(dtype: np.dtype) -> Callable:
    """Left to itself, Numba would compile again for each memory layout, and for read-only arrays."""
    image = numba.types.Array(numba.from_dtype(dtype), 3, "A", readonly=True)
    table = numba.float32[:, ::1]
    return _project.compile((image, table, table, numba.intp[:, ::1], numba.boolean))


@kernel
def _project(
    values: np.ndarray, rules: np.ndarray, matrix: np.ndarray, spans: np.ndarray, guarded: bool
) -> np.ndarray:
    """`rules` are rows of scale, offset, no-data and centre."""
    bands, height, width = values.shape
    out, decoded = planes(len(matrix), height * width), planes(GROUP + 1, RUN)
    for y in range(height):
        for x in range(0, width, RUN):
            count = min(RUN, width - x)
            for first in range(0, bands, GROUP):
                for band in range(first, min(first + GROUP, bands)):
                    scale, offset, nodata, centre = (
                        rules[0, band],
                        rules[1, band],
                        rules[2, band],
                        rules[3, band],
                    )
                    for lane in range(0, count, WIDTH):
                        stored = unless(read(values, band, y, x + lane, count - lane), nodata)
                        if scale != 1 or offset != 0:
                            # Rounded at each step, as a scene's physical values are.
                            stored = stored * scale - (-offset)
                        store(decoded, band - first, lane, stored - centre)
                step, down, across = values.strides
                ahead = values.ctypes.data + first * step + y * down + (x + RUN) * across
                _add(decoded, matrix, spans, guarded, out, y * width + x, count, first, np.intp(ahead), step)
    return out


@inner
def _add(
    decoded: np.ndarray,
    matrix: np.ndarray,
    spans: np.ndarray,
    guarded: bool,
    out: np.ndarray,
    at: int,
    count: int,
    first: int,
    ahead: int,
    step: int,
) -> None:
    """Add the share of one group of bands, from the `first`, to so many pixels from column `at`.

    Meanwhile the next run is fetched from the address `ahead`, where its bands lie `step` bytes apart.
    """
    size = min(GROUP, matrix.shape[1] - first)
    for top in range(0, len(matrix), 2):
        start, stop = spans[top // 2, 0] - first, min(spans[top // 2, 1] - first, size)
        for lane in range(0, count if max(start, 0) < stop else 0, WIDTH):
            expect(ahead + top % GROUP * step + 2 * lane)
            expect(ahead + (top % GROUP + 1) * step + 2 * lane)
            upper = load(out, top, at + lane) if start < 0 else filled(0)
            lower = load(out, top + 1, at + lane) if start < 0 else filled(0)
            for row in range(max(start, 0), stop):
                value, b = load(decoded, row, lane), np.uintp(first + row)
                upper = upper + value * matrix[np.uintp(top), b]
                lower = lower + value * matrix[np.uintp(top + 1), b]
            store(out, top, at + lane, upper)
            store(out, top + 1, at + lane, lower)
    for lane in range(0, count if guarded else 0, WIDTH):
        # Doubling makes float32's extremes infinite, and what is not finite, times 0, is NaN.
        void = load(decoded, GROUP, lane) if first else filled(0)
        for row in range(size):
            void = void + load(decoded, row, lane) * 2
        void = void * 0
        store(decoded, GROUP, lane, void)
        if first + size == matrix.shape[1] and summed(void) != 0:
            for row in range(len(matrix)):
                store(out, row, at + lane, load(out, row, at + lane) + void)

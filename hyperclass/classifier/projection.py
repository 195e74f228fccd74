"""Pixels, as their file holds them, to the space in which distances are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numba
import numpy as np

from ..core.coding import Coding
from ..core.kernels import kernel
from .lanes import WIDTH, filled, load, planes, read, store, unless

RUN = 256  # pixels and
GROUP = 16  # bands decoded at a time, which then stay in the fastest cache


@dataclass(frozen=True, eq=False)
class Projection:
    """The linear map `matrix @ (pixel - centre)`."""

    centre: np.ndarray
    matrix: np.ndarray

    def __call__(self, values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
        """(bands, y, x) of any strides to padded planes (rank, pixels), NaN where any band is missing."""
        if values.shape[2] < WIDTH:  # short rows would leave most lanes empty
            values = values.reshape(len(values), 1, -1)
        coding = coding or Coding.plain(len(values))
        rule = (np.asarray(column, np.float32) for column in coding)
        return _compiled_for(values.dtype)(values, *rule, *self._packed)[: len(self.matrix)]

    def image(self, values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
        return unpadded(self(values, coding), *values.shape[1:])

    def after(self, gains: np.ndarray, centre: np.ndarray) -> "Projection":
        """This map of `gains * (pixel - centre)`."""
        return Projection(centre + self.centre / gains, self.matrix * gains)

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whole pairs of rows by whole groups of bands. Skipping empty ones makes a diagonal map cheap."""
        rank, bands = self.matrix.shape
        matrix = np.pad(self.matrix.astype(np.float32), ((0, rank % 2), (0, -bands % GROUP)))
        used = matrix.reshape(len(matrix) // 2, 2, -1, GROUP).any(axis=(1, 3))
        return self.centre.astype(np.float32), np.ascontiguousarray(matrix), np.ascontiguousarray(used)


def unpadded(rows: np.ndarray, height: int, width: int) -> np.ndarray:
    return rows[:, : height * width].reshape(len(rows), height, width)


@cache
def _compiled_for(dtype: np.dtype) -> Callable:
    """Left to itself, Numba would compile again for each memory layout, and for read-only arrays."""
    image = numba.types.Array(numba.from_dtype(dtype), 3, "A", readonly=True)
    return _project.compile((image, *[numba.float32[:]] * 4, numba.float32[:, ::1], numba.boolean[:, ::1]))


@kernel
def _project(
    values: np.ndarray,
    scale: np.ndarray,
    offset: np.ndarray,
    nodata: np.ndarray,
    centre: np.ndarray,
    matrix: np.ndarray,
    used: np.ndarray,
) -> np.ndarray:
    bands, height, width = values.shape
    out = planes(len(matrix), height * width)
    decoded = planes(GROUP + 1, RUN)
    for y in range(height):
        for x in range(0, width, RUN):
            count = min(RUN, width - x)
            for first in range(0, bands, GROUP):
                size = min(GROUP, bands - first)
                for row in range(size):
                    b = np.uintp(first + row)
                    scaled = scale[b] != 1 or offset[b] != 0
                    for lane in range(0, count, WIDTH):
                        stored = unless(read(values, first + row, y, x + lane, count - lane), nodata[b])
                        if scaled:  # rounded at each step, exactly as a scene's physical values are
                            stored = stored * scale[b] - (-offset[b])
                        store(decoded, row, lane, stored - centre[b])
                last = first + GROUP >= bands
                for lane in range(0, count, WIDTH):
                    # A sum that is not finite, times 0, is NaN. So `void` marks missing pixels, even in bands
                    # of no weight, and is added to every row. Doubling makes float32's extremes infinite.
                    void = load(decoded, GROUP, lane) if first else filled(0)
                    for row in range(size):
                        void = void + load(decoded, row, lane) * 2
                    void = void * 0
                    store(decoded, GROUP, lane, void)
                    at = y * width + x + lane
                    for pair in range(len(used)):
                        if first and not last and not used[pair, first // GROUP]:
                            continue
                        upper = void + load(out, 2 * pair, at) if first else void
                        lower = void + load(out, 2 * pair + 1, at) if first else void
                        for row in range(size if used[pair, first // GROUP] else 0):
                            value, b = load(decoded, row, lane), np.uintp(first + row)
                            upper = upper + value * matrix[2 * pair, b]
                            lower = lower + value * matrix[2 * pair + 1, b]
                        store(out, 2 * pair, at, upper)
                        store(out, 2 * pair + 1, at, lower)
    return out

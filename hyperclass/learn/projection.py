"""Pixels, as their file holds them, to the space in which distances are measured."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .compiling import kernel
from .lanes import WIDTH, load, planes, store

RUN = 256  # pixels and
GROUP = 16  # bands decoded at a time, which then stay in the fastest cache


class Coding(NamedTuple):
    """Per band, in float32: a stored value stands for `value * scale + offset`, unless it is `nodata`."""

    scale: np.ndarray
    offset: np.ndarray
    nodata: np.ndarray

    @classmethod
    def plain(cls, bands: int) -> "Coding":
        return cls(*(np.full(bands, value, np.float32) for value in (1, 0, np.nan)))


@dataclass(frozen=True, eq=False)
class Projection:
    """The linear map `matrix @ (pixel - centre)`."""

    centre: np.ndarray
    matrix: np.ndarray

    def __call__(self, values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
        """(bands, y, x) of any strides to padded planes (rank, pixels), NaN where any band is missing."""
        coding = coding or Coding.plain(len(values))
        return _project(values, *coding, *self._packed)[: len(self.matrix)]

    def image(self, values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
        return unpadded(self(values, coding), *values.shape[1:])

    @cached_property
    def _packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whole pairs of rows by whole groups of bands. Skipping empty ones makes a diagonal map cheap."""
        rank, bands = self.matrix.shape
        matrix = np.pad(self.matrix.astype(np.float32), ((0, rank % 2), (0, -bands % GROUP)))
        used = matrix.reshape(len(matrix) // 2, 2, -1, GROUP).any(axis=(1, 3))
        return self.centre.astype(np.float32), np.ascontiguousarray(matrix), np.asarray(used)


def unpadded(rows: np.ndarray, height: int, width: int) -> np.ndarray:
    return rows[:, : height * width].reshape(len(rows), height, width)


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
    decoded = planes(GROUP, RUN)
    decoded[:] = 0
    for y in range(height):
        for x in range(0, width, RUN):
            count = min(RUN, width - x)
            for first in range(0, bands, GROUP):
                size = min(GROUP, bands - first)
                for row in range(size):
                    b = first + row
                    _decode(
                        values[b, y, x : x + count], scale[b], offset[b], nodata[b], centre[b], decoded[row]
                    )
                _accumulate(decoded, size, count, matrix, used, first, out, y * width + x)
    return out


@kernel
def _decode(
    run: np.ndarray, scale: float, offset: float, nodata: float, centre: float, decoded: np.ndarray
) -> None:
    run = np.ascontiguousarray(run)
    for i in range(len(run)):
        stored = np.float32(run[i])
        decoded[i] = np.float32(np.nan) if stored == nodata else stored * scale + offset - centre


@kernel
def _accumulate(
    decoded: np.ndarray,
    size: int,
    count: int,
    matrix: np.ndarray,
    used: np.ndarray,
    first: int,
    out: np.ndarray,
    start: int,
) -> None:
    for lane in range(0, count, WIDTH):
        void = load(decoded, 0, lane) * 0  # NaN where a band is not finite, even one of no weight
        for band in range(1, size):
            void = void + load(decoded, band, lane) * 0
        for pair in range(len(used)):
            row, at = 2 * pair, start + lane
            upper = void + load(out, row, at) if first else void
            lower = void + load(out, row + 1, at) if first else void
            if used[pair, first // GROUP]:
                for band in range(size):
                    value, column = load(decoded, band, lane), np.uintp(first + band)
                    upper = upper + value * matrix[np.uintp(row), column]
                    lower = lower + value * matrix[np.uintp(row + 1), column]
            store(out, row, at, upper)
            store(out, row + 1, at, lower)

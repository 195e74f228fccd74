"""What every reader offers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...core.errors import InputError
from .. import paths
from ..remote import ServerError

_moving = threading.Lock()


class Reader(ABC):
    """Safe to share between threads, and to pickle."""

    shape: tuple[int, int, int]  # band, y, x
    dtype: np.dtype  # native byte order
    block: tuple[int, int]  # the rows and columns that are stored together
    compressed = False  # whether one pixel costs as much as its whole block
    remote = False  # whether a read waits for a server
    glance = 0  # rows at the top of a block, if a read with a step can have those for less than the whole

    @abstractmethod
    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        """Values (band, y, x) with any strides. They may be a read-only view of the file.

        The slices are in bounds, and state start, stop and step.
        """


class FileReader(Reader):
    """Turns any failure into a message that names the file and the place."""

    def __init__(self, path: str) -> None:
        self.path, self.stamp = path, paths.stamp(path)
        self.origin = paths.origin(path)

    def move(self, path: str) -> None:
        """Read this copy of the file from now on."""
        self.path, self.stamp = path, paths.stamp(path)

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        if self.origin:
            with _moving:
                if paths.stamp(self.path) is None:  # as on a cluster's other machines
                    self.move(paths.unpacked_here(self.path, self.origin))
                    self.origin = paths.origin(self.path)
        if (stamp := paths.stamp(self.path)) != self.stamp:
            change = "has changed since it was opened. Open it again" if stamp else "cannot be found any more"
            raise InputError(f"{paths.shown(self.path)} {change}.")
        try:
            return self.fetch(bands, rows, cols)
        except ServerError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            cause = str(error.__cause__ or error).replace(self.path, paths.name(self.path)).rstrip(". ")
            raise InputError(
                f"Cannot read {paths.shown(self.path)} at rows {rows.start} to {rows.stop - 1}, "
                f"columns {cols.start} to {cols.stop - 1}: {cause}. {paths.REDOWNLOAD}"
            ) from error

    @abstractmethod
    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray: ...


def numbers(span: slice) -> range:
    return range(span.start, span.stop, span.step)


def extent(rows: slice, cols: slice) -> tuple[int, int]:
    return len(numbers(rows)), len(numbers(cols))


def spans(span: slice, size: int, origin: int = 0) -> list[slice]:
    """Cut a slice wherever `origin` plus its numbers pass a multiple of `size`."""
    pieces, start = [], span.start
    while start < span.stop:
        stop = min(((start + origin) // size + 1) * size - origin, span.stop)
        pieces.append(slice(start, stop, span.step))
        start += -(-(stop - start) // span.step) * span.step
    return pieces


def place(piece: tuple[slice, slice], rows: slice, cols: slice) -> list[slice]:
    """Where a piece that `spans` cut belongs in the values of the whole window."""
    starts = [
        (part.start - whole.start) // whole.step for part, whole in zip(piece, (rows, cols), strict=True)
    ]
    return [slice(start, start + size) for start, size in zip(starts, extent(*piece), strict=True)]


def runs(bands: Sequence[int]) -> list[tuple[int, int]]:
    """Where each stretch of consecutive numbers starts and stops."""
    breaks = (at for at, (one, other) in enumerate(pairwise(bands), 1) if other != one + 1)
    return list(pairwise([0, *breaks, len(bands)]))


def take(values: np.ndarray, bands: Sequence[int]) -> np.ndarray:
    """`values[bands]` in the same memory order. Copying run by run is many times faster than indexing."""
    stretches = runs(bands)
    if len(stretches) == 1 and values.dtype.isnative and values.flags.aligned:
        return values[bands[0] : bands[-1] + 1]
    out = np.empty_like(values, values.dtype.newbyteorder("="), shape=(len(bands), *values.shape[1:]))
    for start, stop in stretches:
        out[start:stop] = values[bands[start] : bands[stop - 1] + 1]
    return out

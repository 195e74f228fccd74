"""Reading by mapping a file into memory, which often needs no copy at all."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from .. import paths
from .base import FileReader, extent, numbers

# Reading one byte can bring a huge page into the process, and it stays there until the mapping ends.
HUGE_PAGE = 2 * 2**20
MOST_MAPPED = 64 * 2**20


class MappedReader(FileReader):
    by_band: bool  # whether each band lies in a part of the file of its own
    by_pixel: bool  # whether a pixel's bands lie side by side

    @abstractmethod
    def window(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        """The values, through a mapping of their own."""

    def check_size(self, needed: int) -> None:
        if (size := Path(self.path).stat().st_size) < needed:
            raise InputError(
                f"{self.path} has {size:,} bytes, but its header describes {needed:,}. {paths.REDOWNLOAD}"
            )

    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        parts = list(self._parts(range(len(bands)), numbers(rows), cols))
        if len(parts) == 1:
            return self.window(bands, rows, cols)
        out = self.empty(len(bands), rows, cols)
        for own, down in parts:
            top, chosen = (down.start - rows.start) // rows.step, slice(own.start, own.stop)
            out[chosen, top : top + len(down)] = self.window(
                bands[chosen], slice(down[0], down[-1] + 1, rows.step), cols
            )
        return out

    def empty(self, count: int, rows: slice, cols: slice) -> np.ndarray:
        """In the file's own order, so that filling it is a plain copy."""
        if self.by_pixel and count > self.shape[0] / 2:
            return np.empty((*extent(rows, cols), count), self.dtype).transpose(2, 0, 1)
        return np.empty((count, *extent(rows, cols)), self.dtype)

    def _parts(self, bands: range, rows: range, cols: slice) -> Iterator[tuple[range, range]]:
        """Halve a read until each part maps little of the file."""
        height, width = self.block
        row_bytes = -(-(cols.stop - cols.start) // width) * width * self.dtype.itemsize
        row_bytes *= 1 if self.by_band else self.shape[0]
        tile_rows = -(-(rows[-1] + 1 - rows[0]) // height) if height > 1 else 1
        plane = min(
            (rows[-1] + 1 - rows[0]) * row_bytes + tile_rows * HUGE_PAGE, len(rows) * (row_bytes + HUGE_PAGE)
        )
        if self.by_band and len(bands) > 1 and len(bands) * plane > MOST_MAPPED:
            for half in (bands[: len(bands) // 2], bands[len(bands) // 2 :]):
                yield from self._parts(half, rows, cols)
        elif len(rows) > 1 and plane > MOST_MAPPED:
            for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
                yield from self._parts(bands, half, cols)
        else:
            yield bands, rows

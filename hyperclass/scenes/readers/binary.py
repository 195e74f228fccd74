"""An uncompressed cube at a known place in a file, as in ENVI and contiguous HDF5."""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np

from ...errors import InputError
from .. import paths
from .base import FileReader, take


def check_size(path: str, needed: int) -> None:
    if (size := Path(path).stat().st_size) < needed:
        raise InputError(
            f"{path} has {size:,} bytes, but its header describes {needed:,}. {paths.REDOWNLOAD}"
        )


class BinaryReader(FileReader):
    """`axes` names the stored axes in order: "byx" is band-sequential, "ybx" by line and "yxb" by pixel."""

    def __init__(
        self, path: str, stored_shape: Sequence[int], axes: str, dtype: np.dtype, offset: int
    ) -> None:
        super().__init__(path)
        self.stored_shape, self.stored_dtype, self.offset = tuple(stored_shape), dtype, offset
        self.order = [axes.index(axis) for axis in "byx"]
        count, height, width = (stored_shape[axis] for axis in self.order)
        self.shape, self.dtype, self.block = (count, height, width), dtype.newbyteorder("="), (1, width)
        check_size(path, offset + prod(stored_shape) * dtype.itemsize)

    def mapped(self) -> np.ndarray:
        """The whole cube (band, y, x). Mapped anew each time, so that pages once read leave memory again."""
        stored = np.memmap(self.path, self.stored_dtype, "r", self.offset, self.stored_shape)
        return np.asarray(stored).transpose(self.order)

    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        return take(self.mapped()[:, rows, cols], bands)

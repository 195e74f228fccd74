"""An uncompressed cube at a known place in a file, as in ENVI and contiguous HDF5."""

from collections.abc import Sequence
from math import prod

import numpy as np

from .base import take
from .mapped import MappedReader


class BinaryReader(MappedReader):
    """`axes` names the stored axes in order: "byx" is band-sequential, "ybx" by line and "yxb" by pixel."""

    def __init__(
        self, path: str, stored_shape: Sequence[int], axes: str, dtype: np.dtype, offset: int
    ) -> None:
        super().__init__(path)
        self.stored_shape, self.stored_dtype, self.offset = tuple(stored_shape), dtype, offset
        self.order, self.by_band, self.by_pixel = (
            [axes.index(axis) for axis in "byx"],
            axes[0] == "b",
            axes[2] == "b",
        )
        count, height, width = (stored_shape[axis] for axis in self.order)
        self.shape, self.dtype, self.block = (count, height, width), dtype.newbyteorder("="), (1, width)
        self.check_size(offset + prod(stored_shape) * dtype.itemsize)

    def window(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        stored = np.memmap(self.path, self.stored_dtype, "r", self.offset, self.stored_shape)
        return take(np.asarray(stored).transpose(self.order)[:, rows, cols], bands)

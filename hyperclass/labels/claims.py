"""What a source of labels says about the pixels of a grid."""

from typing import NamedTuple, Self

import numpy as np


class Cells(NamedTuple):
    """Claims of classes on pixels."""

    pixel: np.ndarray  # row * width + column
    code: np.ndarray
    cover: np.ndarray  # the share of the pixel
    owner: np.ndarray  # the index of a shape or, for a raster, -1 less the index of its source

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        empty = np.empty(0, np.int64)
        return cls(*(np.concatenate([empty, *(part[i] for part in parts)]) for i in range(4)))

    def take(self, index: np.ndarray) -> Cells:
        return Cells(*(column[index] for column in self))

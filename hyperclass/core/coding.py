"""How stored numbers stand for physical values."""

from typing import Any, NamedTuple, Self

import numpy as np


class Coding(NamedTuple):
    """For each band, in float32: the physical value is `stored * scale + offset`.

    A value is missing if it is stored as `nodata`, or is not finite.
    """

    scale: np.ndarray
    offset: np.ndarray
    nodata: np.ndarray

    @classmethod
    def plain(cls, bands: int) -> Self:
        """For values that are physical already."""
        return cls(*(np.full(bands, value, np.float32) for value in (1, 0, np.nan)))

    def decode(self, stored: np.ndarray, order: Any = "K") -> np.ndarray:
        """Physical values as float32, NaN where missing, for any array whose first axis is the band."""
        scale, offset, nodata = (column.reshape(-1, *[1] * (stored.ndim - 1)) for column in self)
        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.astype(np.float32, order)
            missing = values == nodata
            if (scale != 1).any() or offset.any():
                values *= scale
                values += offset
        if stored.dtype.kind == "f":
            missing |= np.isinf(values)
        np.copyto(values, np.nan, where=missing)
        return values

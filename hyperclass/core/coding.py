"""How stored numbers stand for physical values."""

from typing import Any, NamedTuple, Self

import numpy as np


class Coding(NamedTuple):
    """For each band, in float32: the physical value is `stored * scale + offset`.

    A value is missing if it is stored as `nodata`, or is not finite. So are float32's extremes, which
    are only ever fill, and which a no-data tag of six digits misses.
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
            missing |= np.abs(values) > np.finfo(np.float32).max / 2
        np.copyto(values, np.nan, where=missing)
        return values


def without_collar(stored: np.ndarray, collar: float | None) -> np.ndarray:
    """(band, y, x) with NaN where every band is stored as `collar`. Without such a pixel, the same array."""
    if collar is None or not (blank := stored[0] == collar).any():
        return stored
    for band in stored[1:]:
        if not (blank := blank & (band == collar)).any():
            return stored
    return np.where(blank, np.float32(np.nan), stored.astype(np.float32, copy=False))

"""Sizes past which input is refused at once, each well above real use, and the size of a piece of work."""

import numpy as np

from .errors import InputError

MAX_BANDS = 4096
MAX_CLASSES = 1000
MAX_CLASS_CODE = 2**24  # the largest whole number that a float32 map holds exactly
MAX_CONTEXT = 101
MAX_MODEL_BYTES = 2**30
MAX_PIXELS, MAX_SIDE = 2 * 10**11, 10**7  # the United States at 10 m are 10**11 pixels

BLOCK_BYTES = 2**24
TILE = 256  # pixels on a side of the tiles that maps are written in


def check_band_count(count: int, name: str) -> None:
    if count > MAX_BANDS:
        raise InputError(f"{name} has {count:,} bands, and the limit is {MAX_BANDS:,}. Keep fewer.")


def check_pixel_count(shape: tuple[int, int], name: str) -> None:
    if max(shape) > MAX_SIDE or shape[0] * shape[1] > MAX_PIXELS:
        raise InputError(
            f"{name} has {shape[0]:,} x {shape[1]:,} pixels, and the limit is {MAX_PIXELS:,} in all and "
            f"{MAX_SIDE:,} on a side. Take a part of it, as with `aoi`."
        )


def square_side(layers: int) -> int:
    """The side, a power of two, of the largest block of this many float32 layers to work on at once."""
    return 1 << min(10, ((BLOCK_BYTES // (4 * layers)).bit_length() - 1) // 2)


def pieces(table: np.ndarray) -> list[np.ndarray]:
    """Its rows in parts that are small even as float64."""
    return np.array_split(table, min(len(table), 8 * table.size // BLOCK_BYTES + 1) or 1)


def fitted(side: int, shape: tuple[int, int]) -> tuple[int, int]:
    """A square's rows and columns. On a long thin raster, those of a thin piece of the same area."""
    short = max(16, 1 << (min(shape) - 1).bit_length())  # a TIFF's tiles have multiples of 16
    if short >= side or max(shape) <= 16 * side:
        return side, side
    return (short, side**2 // short) if shape[0] < shape[1] else (side**2 // short, short)

"""Reasons to leave a pixel out. Each is called with a window and says which pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from affine import Affine

from .datasets import environment
from .readers.base import Reader, extent, numbers


@dataclass(frozen=True)
class Marks:
    """The values of a quality layer that hide a pixel: one of `codes`, one of `bits`, or else any but 0."""

    codes: Sequence[int] = ()
    bits: int = 0
    nodata: float = np.nan

    def among(self, values: np.ndarray) -> np.ndarray:
        if self.codes:
            return np.logical_or.reduce([values == code for code in self.codes])
        if self.bits:
            known = np.nan_to_num(values) if values.dtype.kind == "f" else values
            return known.astype("uint16", copy=False) & self.bits != 0
        return (values != 0) & (values == values) & (values != self.nodata)


@dataclass(frozen=True)
class Flags:
    """Pixels that any of these bands of a quality layer marks. The other fields are those of `Marks`."""

    reader: Reader
    bands: Sequence[int] = (0,)
    codes: Sequence[int] = ()
    bits: int = 0
    nodata: float = np.nan

    def __call__(self, rows: slice, cols: slice) -> np.ndarray:
        values = self.reader.read(self.bands, rows, cols)
        return np.logical_or.reduce(Marks(self.codes, self.bits, self.nodata).among(values))


@dataclass(frozen=True)
class Blank:
    """Pixels that hold `fill` in all of these bands."""

    reader: Reader
    bands: Sequence[int] = (0,)
    fill: int = 0

    def __call__(self, rows: slice, cols: slice) -> np.ndarray:
        return np.equal(self.reader.read(self.bands, rows, cols), self.fill).all(axis=0)


@dataclass(frozen=True)
class Beyond:
    """Pixels whose centres lie in none of these boxes: left, top, right and bottom, in pixels."""

    boxes: Sequence[Sequence[float]]

    def __call__(self, rows: slice, cols: slice) -> np.ndarray:
        y, x = np.array(numbers(rows)) + 0.5, np.array(numbers(cols)) + 0.5
        hidden = np.ones((len(y), len(x)), bool)
        for left, top, right, bottom in self.boxes:
            hidden[slice(*y.searchsorted([top, bottom])), slice(*x.searchsorted([left, right]))] = False
        return hidden


@dataclass(frozen=True)
class Polygons:
    """Pixels whose centres lie inside, or else outside, an array of polygons in pixel coordinates."""

    shapes: Any
    inside: bool

    def __call__(self, rows: slice, cols: slice) -> np.ndarray:
        import shapely
        from rasterio.features import rasterize

        left, top, right, bottom = shapely.bounds(self.shapes).T
        near = self.shapes[
            (right >= cols.start) & (left <= cols.stop) & (bottom >= rows.start) & (top <= rows.stop)
        ]
        if not len(near):
            return np.full(extent(rows, cols), not self.inside)
        corner = Affine.translation(cols.start + 0.5 - cols.step / 2, rows.start + 0.5 - rows.step / 2)
        with environment():
            covered = rasterize(
                near, extent(rows, cols), transform=corner @ Affine.scale(cols.step, rows.step), dtype="uint8"
            )
        return covered == self.inside

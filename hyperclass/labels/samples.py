"""What labels become: pixels on a grid, or spectra that lie nowhere."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ..core.bands import Bands
from ..core.errors import InputError, warn

Window = tuple[slice, slice]  # rows and columns


class NoLabelsOnScene(InputError):
    """The labels are sound, but none of them labels a pixel of this grid."""


class Notes(list[str]):
    """What a report should say about the labels. The user hears at once of any that were left out."""

    def warn(self, message: str) -> None:
        self.append(message)
        warn(message)


@dataclass(frozen=True)
class Design:
    """How `sample` drew a set of points. Only a stratified design has strata."""

    kind: Literal["stratified", "targeted"]
    sizes: dict[int, float]  # of each stratum: hectares, or pixels on a grid without a CRS
    filled: dict[int, int]  # each stratum's points that were given a class, on this grid or off it


@dataclass(frozen=True)
class _Labelled:
    codes: np.ndarray
    groups: np.ndarray  # samples of one group are not independent evidence
    features: np.ndarray  # the user's feature id or row number; in a raster, the patch's number
    legend: dict[int, str]
    colours: dict[int, str]  # "#rrggbb", where the user chose one
    notes: list[str]
    worded: bool  # the classes came as text alone, so their codes mean nothing to the user

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, index: np.ndarray | slice) -> Self:
        arrays: dict[str, Any] = {
            name: value[index] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **arrays)


@dataclass(frozen=True)
class Samples(_Labelled):
    """Labelled pixels, each once, sorted by row and then column."""

    rows: np.ndarray
    cols: np.ndarray
    sources: np.ndarray  # which of the given sources the feature is in
    calibrates: np.ndarray  # False for points that were picked for being uncertain
    weights: np.ndarray | None  # the ground that each stands for, with mean 1; None if all are equal
    strata: np.ndarray | None
    design: Design | None


@dataclass(frozen=True)
class Spectra(_Labelled):
    values: np.ndarray  # float32 (spectrum, band)
    bands: Bands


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

    def take(self, index: np.ndarray) -> "Cells":
        return Cells(*(column[index] for column in self))

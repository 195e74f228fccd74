"""The steps from a scene's bands to the features that a classifier takes. Each works pixel by pixel."""

from abc import ABC, abstractmethod
from functools import reduce
from typing import ClassVar

import numpy as np

from ..core.band_matching import match
from ..core.bands import Bands
from ..core.coding import Coding
from .projection import Projection
from .prototypes import as_image


class Transform(ABC):
    name: ClassVar[str]  # in the model file
    keeps_scale: ClassVar[bool] = True  # whether a brighter scene gives other features

    @abstractmethod
    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        """Stored values (bands, y, x) to float32 (features, y, x), NaN where any band is missing."""

    def units(self, given: str) -> str:
        return given


class Normalise(Transform):
    """Each spectrum over its mean magnitude: its shape without its brightness."""

    name, keeps_scale = "normalise", False

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        bands = len(values)
        values = Projection(np.zeros(bands), np.eye(bands)).image(values, coding)
        # Summed one band at a time, since NumPy's own order of summing depends on the chunk's layout.
        brightness = sum(np.abs(band) for band in values) / np.float32(bands)
        return values / np.maximum(brightness, np.float32(1e-30))

    def units(self, given: str) -> str:
        return "relative to brightness"


class Resample(Transform):
    """Each band as a weighted sum of another sensor's. It belongs to a scene, and is never saved."""

    name = "resample"

    def __init__(self, weights: np.ndarray) -> None:
        self._projection = Projection(np.zeros(weights.shape[1]), weights)

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        return self._projection.image(values, coding)


SAVED_TRANSFORMS = {kind.name: kind for kind in [Normalise]}


class Transforms(tuple[Transform, ...]):
    """Transforms in the order in which they are applied."""

    @property
    def keeps_scale(self) -> bool:
        return all(step.keeps_scale for step in self)

    def units(self, given: str) -> str:
        return reduce(lambda units, step: step.units(units), self, given)

    def __call__(self, values: np.ndarray, coding: Coding | None = None) -> tuple[np.ndarray, Coding | None]:
        """The features (features, y, x), and the coding that is still to be undone if there is no step."""
        for step in self:
            values, coding = step(values, coding), None
        return values, coding

    def of_samples(self, samples: np.ndarray) -> np.ndarray:
        """A table (samples, bands) to (samples, features)."""
        return np.ascontiguousarray(self(as_image(samples))[0][:, 0].T)


def resampling(
    wanted: Bands, offered: Bands, source: str = "", quiet: bool = False
) -> tuple[list[int], Transforms]:
    """The indices of the offered bands to read, and what turns those into the wanted ones. See `match`."""
    indices, weights = match(wanted, offered, source=source, quiet=quiet)
    return indices, Transforms([] if weights is None else [Resample(weights)])

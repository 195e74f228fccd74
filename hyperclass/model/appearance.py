"""What a model's own scene looked like, by which another is known to differ and is brought into line."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..classifier.transforms import Relight
from ..core.kernels import TINY

QUANTILES = 0.1, 0.5, 0.9
FEW_PIXELS = 100
MOST_GAIN, MOST_SHIFT = 1.8, 1.5  # of the median band; the shift in its range from 10 to 90%
UNLIKE = 1.6  # times as far from the prototypes as the model's own scene, in the median


@dataclass(frozen=True, eq=False)
class Appearance:
    levels: np.ndarray  # (quantiles, bands), of the pixels that fit some class
    typical: np.ndarray  # (classes,): the median distance of the pixels that are mapped as each

    @classmethod
    def of(cls, pixels: np.ndarray, distances: np.ndarray, credible: np.ndarray) -> Self:
        """From (pixels, bands) and their distances (classes, pixels)."""
        nearest, mapped = distances.min(axis=0)[credible], distances.argmin(axis=0)[credible]
        # A class that is hardly on the scene goes by the others.
        usual = np.full(5, np.median(nearest))
        typical = [np.median(np.append(nearest[mapped == label], usual)) for label in range(len(distances))]
        return cls(levels_of(pixels[credible]), np.array(typical))

    def could_be(self, pixels: np.ndarray) -> bool:
        """Whether these could be such ground in another light, and not a cloud to be stretched into it."""
        shifts = np.abs(levels_of(pixels)[1] - self.levels[1]) / (self.levels[2] - self.levels[0] + TINY)
        return (
            np.median(shifts) < MOST_SHIFT and 1 / MOST_GAIN < np.median(self.light(pixels).gains) < MOST_GAIN
        )

    def light(self, pixels: np.ndarray) -> Relight:
        """What brings these pixels to the same levels."""
        (low, middle, high), (own_low, own_middle, own_high) = levels_of(pixels), self.levels
        flat = (high <= low) | (own_high <= own_low)
        gains = np.where(flat, 1, (own_high - own_low) / np.where(flat, 1, high - low))
        return Relight(gains, middle - own_middle / gains)

    def misfit(self, distances: np.ndarray) -> float:
        """How many times further than usual these pixels lie from their classes, in the median."""
        return float(np.median(distances.min(axis=0) / (self.typical[distances.argmin(axis=0)] + TINY)))


def levels_of(pixels: np.ndarray) -> np.ndarray:
    return np.quantile(pixels[:: len(pixels) // 8192 + 1], QUANTILES, axis=0)

"""How likely a map's pixels are to be right, told from the map alone."""

from dataclasses import dataclass
from itertools import product

import numpy as np

# What thresholds, targets and sets rest on.
BASES = {
    "scene": "an estimate from the scene's own pixels, with no guarantee",
    "adapted": "an estimate from the pixels of the scene that the model was adapted to, with no guarantee",
    "points": "random points that the model also learned from, so they hold only roughly",
    "sample": "a separate calibration sample, with a guarantee as far as that is a random one of this map",
    "library": "a rough estimate from the scene's own pixels, which no label on it has checked",
    "spectra": "one spectrum for each class, so they are a guess",
    "labels": "the held-out labels, so they speak for ground like those and not for the map",
}
MOST_DOUBTED = 12  # neighbours make an error at most this many times likelier
SLACK = 0.015  # of an accuracy's range, however near to perfect it is


@dataclass(frozen=True)
class Outlook:
    basis: str  # a key of BASES
    confidence: list[float]  # rising
    right: list[float]  # the chance that a pixel with each confidence is right, before its neighbours' say
    neighbours: float  # the weight of their say
    min_credibility: float  # under this, a pixel's class fades to a guess
    overall: float  # the accuracy expected on the model's own scene
    doubt: float  # half of the 90% range of an accuracy, in log odds
    unlike: bool = False  # whether the map's scene is unlike the model's own, so that none of this need hold

    def chances(self, layers: np.ndarray, classes: int) -> np.ndarray:
        """Class, confidence and credibility (3, y, x) to the chance (y, x) that each pixel is right."""
        codes, confidence, credibility = layers
        alone = np.asarray(np.interp(confidence, self.confidence, self.right))
        own = with_neighbours(alone, codes, self.neighbours, classes)
        known = np.minimum(credibility / self.min_credibility, 1)
        return known * own + (1 - known) / classes

    def range_of(self, accuracy: float) -> tuple[float, float]:
        odds = accuracy / (1 - accuracy + 1e-9) * np.exp([-self.doubt, self.doubt])
        low, high = (odds / (1 + odds) + [-SLACK, SLACK]).clip(0, 1).tolist()
        return 0.0 if self.unlike else low, high


def with_neighbours(right: np.ndarray, codes: np.ndarray, weight: float, classes: int) -> np.ndarray:
    """Each pixel's chance of being right, beside what the 3 x 3 pixels around it say of its class.

    Both are (y, x), and `codes` is NaN where there is no data.
    """
    height, width = codes.shape
    around, theirs = (np.pad(layer, 1, constant_values=np.nan) for layer in (codes, right))
    second = max(0.4, (classes - 1) ** -0.5)  # the share of a neighbour's doubt that falls to this class
    total, count = np.zeros(codes.shape), np.zeros(codes.shape)
    for row, col in product(range(3), repeat=2):
        near = np.s_[row : row + height, col : col + width]
        present = ~np.isnan(around[near])
        total += np.where(
            present, np.where(around[near] == codes, theirs[near], second * (1 - theirs[near])), 0
        )
        count += present
    return np.maximum((1 - weight) * right + weight * total / count.clip(1), 1 - MOST_DOUBTED * (1 - right))

"""How strange a pixel is, which its distance to the nearest prototype tells only in part.

A mixture of two classes is far from both, and is not strange. Nor is a far pixel of a class that varies much.
A pixel much darker or brighter than its two nearest classes is strange, though the metric has learned to
overlook brightness.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..core.kernels import TINY, kernel
from .lanes import WIDTH, filled, if_less, least, load, picked, store
from .nearest_classes import two_nearest

USUAL_LEVELS = 0.25, 0.75  # quantiles of the brightness of a class's prototypes
DIM = 0.05  # the share of the usual brightness that is noise
DISTINCT = 0.93, 0.98  # a class that is confused more than this may owe its spread to wrong labels
MOST_SPREAD = 30
MOST_BEYOND = np.float32(30)  # so that undeclared fill does not overflow
ORDINARY = 0.5  # of the cap. Nearer pixels keep their order, by which missing classes are found


@dataclass(frozen=True, eq=False)
class Gauge:
    """Scales all of a pixel's distances alike, so that the least says how strange it is. Its class stays."""

    light: np.ndarray  # (rank + 1,): a projected pixel's brightness is this times it, plus the last
    levels: np.ndarray  # (classes, 2): the brightness under and over which a pixel of each is strange
    spreads: np.ndarray  # (classes,)
    gaps: np.ndarray  # (classes, classes): the squared distances between their centres
    limits: np.ndarray  # the brightness that is noise, and the distance that is ordinary

    @classmethod
    def of(
        cls,
        classes: list[np.ndarray],
        points: np.ndarray,
        pixels: np.ndarray,
        spreads: np.ndarray,
        cap: float,
    ) -> Self:
        """From each class's prototypes, and some `pixels` (pixels, bands) with their projected `points`."""
        light = np.zeros(points.shape[1] + 1)
        if _is_light(pixels):
            terms = np.column_stack([points, np.ones(len(points))]).astype(float)
            light = np.linalg.lstsq(terms, pixels.mean(axis=1, dtype=float), rcond=1e-6)[0]
        levels = [np.maximum(own @ light[:-1] + light[-1], 0) for own in classes]
        centres = np.array([own.mean(axis=0) for own in classes])
        parts = (
            light,
            [np.quantile(own, USUAL_LEVELS) for own in levels],
            spreads,
            [((centres - centre) ** 2).sum(axis=1) + TINY for centre in centres],
            [DIM * np.median(np.concatenate(levels)) + TINY, ORDINARY * cap + TINY],
        )
        return cls(*(np.array(part, np.float32) for part in parts))

    def apply(self, distances: np.ndarray, points: np.ndarray) -> None:
        """In place, to planes (classes, pixels), of the planes (rank, pixels) that were projected."""
        _scale(distances, points, two_nearest(distances), self.light, self._pairs, *self.limits)

    @cached_property
    def _pairs(self) -> np.ndarray:
        """Rows of low level, high level, spread and gap, with a column for each nearest class and rival."""
        (low, high), spreads = self.levels.T + self.limits[0], np.repeat(self.spreads, len(self.spreads))
        parts = np.minimum.outer(low, low), np.maximum.outer(high, high), spreads, self.gaps
        return np.array([part.ravel() for part in parts], np.float32)


def class_spreads(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How many times further than usual each class's held-out samples lie, and at least 1."""
    nearest, mapped, spreads = distances.min(axis=0), distances.argmin(axis=0), np.ones(len(distances))
    for label in np.unique(labels):
        own, taken = labels == label, mapped == label
        ratio = np.median(nearest[own]) / (np.median(nearest) + TINY)
        distinct = np.interp(np.sum(own & taken) / max(own.sum(), taken.sum()), DISTINCT, [0, 1])
        spreads[label] = np.clip(ratio, 1, MOST_SPREAD) ** distinct
    return spreads


def _is_light(pixels: np.ndarray) -> bool:
    """Whether the mean of the bands is a brightness: they are positive, and none dwarfs the others."""
    means = np.median(pixels, axis=0)
    return bool(np.mean(pixels < -DIM * np.median(means)) < 0.02 and 0 < means.max() < 10 * np.median(means))


@kernel
def _scale(
    distances: np.ndarray,
    points: np.ndarray,
    nearest: np.ndarray,
    light: np.ndarray,
    pairs: np.ndarray,
    dim: float,
    ordinary: float,
) -> None:
    for lane in range(0, distances.shape[1], WIDTH):
        pair, zero = load(nearest, 0, lane) * len(distances) + load(nearest, 3, lane), filled(0)
        level = filled(light[-1])
        for axis in range(len(light) - 1):
            level = level + load(points, axis, lane) * light[axis]
        own, low = if_less(zero, level, level, zero) + dim, picked(pairs, 0, pair)
        beyond = if_less(own, low, low, own) / if_less(own, low, own, picked(pairs, 1, pair))
        beyond = least(beyond, MOST_BEYOND)
        beyond = if_less(filled(1), beyond, beyond * beyond, filled(1))
        d, gap = load(nearest, 1, lane) + TINY, picked(pairs, 3, pair)
        # Twice the way along the line between the classes, times its length.
        along = d - load(nearest, 2, lane) + gap
        along = if_less(zero, along, along, zero)
        factor = (1 - along * along / (gap * 4 * d)) / picked(pairs, 2, pair) + beyond * beyond - 1
        floor = least(ordinary / (d * 0.8 + 0.2 * ordinary), 1)
        factor = if_less(floor, factor, factor, floor)
        for label in range(len(distances)):
            store(distances, label, lane, load(distances, label, lane) * factor)

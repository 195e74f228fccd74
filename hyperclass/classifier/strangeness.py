"""How strange a pixel is, which its distance to the nearest prototype tells only in part.

A mixture of two classes is far from both, and is not strange. Nor is a far pixel of a class that varies much.
A pixel much darker or brighter than its two nearest classes is strange, though the metric has learned to
overlook brightness.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.kernels import TINY, kernel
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
        nearest, work = two_nearest(distances), np.empty((5, distances.shape[1]), np.float32)
        _scale(
            distances, points, nearest, work, self.light, self.levels, self.spreads, self.gaps, self.limits
        )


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
    work: np.ndarray,
    light: np.ndarray,
    levels: np.ndarray,
    spreads: np.ndarray,
    gaps: np.ndarray,
    limits: np.ndarray,
) -> None:
    count, dim, ordinary, zero, one = distances.shape[1], limits[0], limits[1], np.float32(0), np.float32(1)
    first, second, level, spread, gap = nearest[1], nearest[2], work[0], work[1], work[2]
    low, high = work[3], work[4]
    for i in range(count):  # apart from the arithmetic, so that it vectorises
        near, rival = np.uint32(nearest[0, i]), np.uint32(nearest[3, i])
        low[i], high[i] = min(levels[near, 0], levels[rival, 0]), max(levels[near, 1], levels[rival, 1])
        level[i], spread[i], gap[i] = light[-1], spreads[near], gaps[near, rival]
    for axis in range(len(light) - 1):
        row, weight = points[axis], light[axis]
        for i in range(count):
            level[i] += weight * row[i]
    for i in range(count):
        d = first[i] + TINY
        along = d - second[i] + gap[i]  # twice the way along the line between the classes, times its length
        along = along if along > zero else zero
        own = (level[i] if level[i] > zero else zero) + dim
        beyond = (low[i] + dim) / own if own < low[i] + dim else own / (high[i] + dim)
        beyond = beyond if beyond < MOST_BEYOND else MOST_BEYOND
        beyond = beyond * beyond if beyond > one else one
        factor = (one - along * along / (np.float32(4) * gap[i] * d)) / spread[i] + beyond * beyond - one
        least = ordinary / (np.float32(0.8) * d + np.float32(0.2) * ordinary)
        least = least if least < one else one
        level[i] = factor if factor > least else least
    for label in range(len(distances)):
        row = distances[label]
        for i in range(count):
            row[i] *= level[i]

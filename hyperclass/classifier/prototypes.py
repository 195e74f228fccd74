"""A trained prototype classifier."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.coding import Coding
from .background import Background
from .metrics.interface import Metric
from .metrics.search import Search
from .projection import Projection
from .strangeness import Gauge

STRIP = 2**17  # values that one stage hands to the next, few enough to stay in cache
LEAST_PIXELS = 2048  # since each strip prepares the prototypes anew


@dataclass(frozen=True, eq=False)
class Classifier:
    """Distances are scaled so that a typical training sample lies at 1 from its nearest prototype."""

    metric: Metric
    projection: Projection
    prototypes: np.ndarray  # (prototypes, rank), in the projected space and sorted by class
    starts: np.ndarray  # where each class's prototypes begin, and the last class's end
    spectra: np.ndarray  # the prototypes over the input bands
    relevances: np.ndarray
    gauge: Gauge | None = None
    background: Background | None = None  # if there is only one class
    two_only: bool = False  # quicker, where only each pixel's two nearest classes matter

    @property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def for_two_nearest(self) -> Classifier:
        return replace(self, two_only=True)

    @cached_property
    def _search(self) -> Search:
        return Search(self.metric, self.prototypes)

    @cached_property
    def _background_search(self) -> Search:
        assert self.background
        return Search(self.metric, self.background.prototypes)

    def distances(self, values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
        """(bands, y, x) to (classes, pixels): the squared distance to each class's nearest prototype."""
        return self.point_distances(self.projection(values, coding), values[0].size)

    def point_distances(self, points: np.ndarray, count: int) -> np.ndarray:
        """The same, for pixels that are projected already."""
        distances = self._search(points, count, self.starts, self.two_only)
        if self.gauge:
            self.gauge.apply(distances, points)
        if self.background:
            self.background.apply(distances, points, count, self._background_search)
        return distances[:, :count]

    def gauged(self, pixels: np.ndarray, spreads: np.ndarray, cap: float) -> Classifier:
        """With a gauge of strangeness, for ground like these (pixels, bands)."""
        points = self.projection.image(as_image(pixels))[:, 0].T
        classes = np.split(self.prototypes, self.starts[1:-1])
        return replace(self, gauge=Gauge.of(classes, points, pixels, spreads, cap))

    def prototype_distances(self, values: np.ndarray) -> np.ndarray:
        """(prototypes, pixels)."""
        count, starts = values[0].size, np.arange(len(self.prototypes) + 1)
        return self.metric.distances(self.projection(values), count, self.prototypes, starts)[:, :count]

    def winners(self, samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """For each of (samples, bands), the nearest prototype of its own class."""
        winners = np.empty(len(samples), np.intp)
        for rows in self.strips(len(samples)):
            distances = self.prototype_distances(as_image(np.ascontiguousarray(samples[rows], np.float32)))
            winners[rows] = np.where(self.owners[:, None] == labels[rows], distances, np.inf).argmin(axis=0)
        return winners

    def sample_distances(self, samples: np.ndarray) -> np.ndarray:
        """The same as `distances`, for a table (samples, bands)."""
        return np.hstack([self.distances(as_image(samples[rows])) for rows in self.strips(len(samples))])

    def strips(self, height: int, width: int = 1, features: int = 0) -> Iterator[slice]:
        """The rows to work on at a time, if so many `features` are first made of each pixel."""
        depth = max(features, self.prototypes.shape[1])
        pixels = min(max(LEAST_PIXELS, STRIP // depth), STRIP // len(self.starts))
        rows = max(1, pixels // width)
        return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def as_image(samples: np.ndarray) -> np.ndarray:
    """A table (samples, bands) as one row of pixels."""
    return samples.T[:, None]

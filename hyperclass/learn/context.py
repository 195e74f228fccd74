"""Spatial context: window means as features, and a vote among neighbours on the class distances."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .classifier import Classifier, as_image
from .compiling import kernel
from .lanes import WIDTH, load, planes, store
from .projection import Coding, Projection, unpadded


def windows(context: int) -> list[int]:
    """The widths that features are averaged over: 3, 7 and 15 for a context of 15."""
    return sorted({context // 4 | 1, context // 2 | 1, context})


def vote_window(context: int) -> int:
    return context // 2 | 1


def halo(context: int) -> int:
    """How far away a pixel can change another's result."""
    return context // 2 + vote_window(context) // 2


class WindowMeans:
    """Means of an image (bands, y, x) over square windows. Missing pixels, and those outside, do not count.

    Sums are taken afresh around each pixel: running sums would round differently in each chunk.
    """

    def __init__(self, shape: tuple[int, ...], widths: list[int]) -> None:
        bands, height, self.width = shape
        self.radii = np.array(widths) // 2
        self.margin = margin = int(self.radii[-1])
        # Missing values are held as 0, and one more band says which pixels have data.
        self.padded = np.zeros((1 + bands, height + 2 * margin, self.width + 2 * margin), np.float32)

    def put(self, top: int, rows: np.ndarray) -> None:
        _put(rows, self.padded, top + self.margin, self.margin)

    def means(self, rows: slice) -> np.ndarray:
        """(windows * bands, rows, x), NaN where the pixel itself is missing."""
        return unpadded(
            _means(self.padded, self.radii, rows.start, rows.stop), rows.stop - rows.start, self.width
        )


@dataclass(frozen=True, eq=False)
class ContextClassifier:
    """Means commute with a linear map, so `reduction` comes first, and few bands are averaged."""

    context: int
    reduction: Projection
    classifier: Classifier

    def sample_distances(self, samples: np.ndarray) -> np.ndarray:
        """From (samples, 1 + windows, bands): the pixel, then its means. Without neighbours, no vote."""
        return self.classifier.sample_distances(reduced(self.reduction, samples))

    def features(self, values: np.ndarray, coding: Coding | None) -> WindowMeans:
        features = WindowMeans((len(self.reduction.matrix), *values.shape[1:]), windows(self.context))
        for rows in self.classifier.strips(*values.shape[1:]):
            features.put(rows.start, self.reduction.image(values[:, rows], coding))
        return features

    def distances_by_strip(
        self, values: np.ndarray, coding: Coding | None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        _, height, width = values.shape
        features = self.features(values, coding)
        strips = list(self.classifier.strips(height, width))
        votes = WindowMeans((len(self.classifier.starts) - 1, height, width), [vote_window(self.context)])
        nearest = []
        for rows in strips:
            distances = self.classifier.distances(features.means(rows)) + np.float32(1e-12)
            nearest.append(distances.min(axis=0))
            shares = nearest[-1] / distances
            votes.put(rows.start, (shares / shares.sum(axis=0)).reshape(len(shares), -1, width))
        # Neighbours settle which class is nearest, but not how near: a strange pixel stays strange.
        for rows, own in zip(strips, nearest, strict=True):
            shares = votes.means(rows).reshape(-1, len(own))
            yield rows, own * shares.max(axis=0) / shares


def reduced(reduction: Projection, samples: np.ndarray) -> np.ndarray:
    means = samples[:, 1:].transpose(1, 0, 2)
    return np.vstack([reduction.image(as_image(window))[:, 0] for window in means]).T


@kernel
def _put(rows: np.ndarray, padded: np.ndarray, top: int, left: int) -> None:
    bands, height, width = rows.shape
    for y in range(height):
        valid = padded[0, top + y, left : left + width]
        valid[:] = 1
        for band in range(bands):
            row = np.ascontiguousarray(rows[band, y])
            for x in range(width):
                valid[x] = valid[x] if row[x] - row[x] == 0 else np.float32(0)
        for band in range(bands):
            row, target = np.ascontiguousarray(rows[band, y]), padded[1 + band, top + y, left : left + width]
            for x in range(width):
                value = row[x]
                target[x] = value if valid[x] else np.float32(0)


@kernel
def _means(padded: np.ndarray, radii: np.ndarray, top: int, bottom: int) -> np.ndarray:
    bands, margin, span = len(padded) - 1, radii[-1], padded.shape[2]
    width = span - 2 * margin
    out = planes(len(radii) * bands, (bottom - top) * width)
    sums, factors = planes(2, span), planes(len(radii), width)
    columns = sums[0]  # each column's sum over the window's rows; the second row is the centre's validity
    for y in range(top + margin, bottom + margin):
        for x in range(span):
            sums[1, x] = padded[0, y, x]
        for band in range(bands + 1):
            centre, reached = padded[band, y], 0
            for x in range(span):
                columns[x] = centre[x]
            for window, radius in enumerate(radii):
                for dy in range(reached + 1, radius + 1):
                    above, below = padded[band, y - dy], padded[band, y + dy]
                    for x in range(span):
                        columns[x] += above[x] + below[x]
                reached = radius
                for x in range(0, width, WIDTH):
                    at = x + margin
                    total = load(sums, 0, at)
                    for dx in range(1, radius + 1):
                        total = total + (load(sums, 0, at - dx) + load(sums, 0, at + dx))
                    if band == 0:  # 0 / 0 where the centre is missing
                        store(factors, window, x, load(sums, 1, at) / (load(sums, 1, at) * total))
                    else:
                        start = (y - margin - top) * width
                        store(out, window * bands + band - 1, start + x, total * load(factors, window, x))
    return out

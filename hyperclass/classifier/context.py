"""Spatial context: window means as features, and a vote among neighbours on the class distances."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..core.coding import Coding
from ..core.kernels import TINY, kernel
from .lanes import WIDTH, load, planes, store
from .projection import unpadded
from .prototypes import Classifier, as_image

PASS = 2**21  # class distances held at a time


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
        _put(np.ascontiguousarray(rows), self.padded, top + self.margin, self.margin)

    def means(self, rows: slice) -> np.ndarray:
        """(windows * bands, rows, x), NaN where the pixel itself is missing."""
        return unpadded(
            _means(self.padded, self.radii, rows.start, rows.stop), rows.stop - rows.start, self.width
        )


@dataclass(frozen=True, eq=False)
class ContextClassifier:
    """`around` works on window means of what `classifier` projects, so that few bands are averaged."""

    context: int
    classifier: Classifier  # of the pixel alone
    around: Classifier
    own_vote: float = 0  # the weight of the pixel's own vote, beside the neighbours' mean

    def sample_distances(self, samples: np.ndarray) -> np.ndarray:
        """From (samples, 1 + windows, bands): the pixel, then its means. Without neighbours, no vote."""
        around = self.around.sample_distances(projected_means(self.classifier, samples))
        return self._decided(self.classifier.sample_distances(samples[:, 0]), _votes(around))

    def gauged(self, pixels: np.ndarray, spreads: np.ndarray, cap: float) -> ContextClassifier:
        return replace(self, classifier=self.classifier.gauged(pixels, spreads, cap))

    def distances_by_strip(
        self, values: np.ndarray, coding: Coding | None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        _, height, width = values.shape
        margin = halo(self.context)
        step = max(8 * margin, PASS // (width * len(self.classifier.starts)))
        for top in range(0, height, step):
            first = max(top - margin, 0)
            inner = slice(top - first, min(top + step, height) - first)
            for rows, distances in self._pass(values[:, first : top + step + margin], coding, inner):
                yield slice(first + rows.start, first + rows.stop), distances

    def _pass(
        self, values: np.ndarray, coding: Coding | None, wanted: slice
    ) -> Iterator[tuple[slice, np.ndarray]]:
        _, height, width = values.shape
        classes, projection = len(self.classifier.starts) - 1, self.classifier.projection
        features = WindowMeans((len(projection.matrix), height, width), windows(self.context))
        votes = WindowMeans((classes, height, width), [vote_window(self.context)])
        own = np.empty((classes, height * width), np.float32)
        for rows in self.around.strips(height, width):
            points, pixels = projection(values[:, rows], coding), slice(rows.start * width, rows.stop * width)
            features.put(rows.start, unpadded(points, rows.stop - rows.start, width))
            own[:, pixels] = self.classifier.point_distances(points, pixels.stop - pixels.start)
        for rows in self.around.strips(height, width):
            votes.put(
                rows.start, _votes(self.around.distances(features.means(rows))).reshape(classes, -1, width)
            )
        for strip in self.around.strips(wanted.stop - wanted.start, width):
            rows = slice(wanted.start + strip.start, wanted.start + strip.stop)
            yield (
                rows,
                self._decided(
                    own[:, rows.start * width : rows.stop * width], votes.means(rows).reshape(classes, -1)
                ),
            )

    def _decided(self, own: np.ndarray, votes: np.ndarray) -> np.ndarray:
        return _combined(own, votes + np.float32(self.own_vote) * _votes(own) if self.own_vote else votes)


def projected_means(classifier: Classifier, samples: np.ndarray) -> np.ndarray:
    """The features of `around`, for (samples, 1 + windows, bands). Means commute with a linear map."""
    means = samples[:, 1:].transpose(1, 0, 2)
    return np.vstack([classifier.projection.image(as_image(window))[:, 0] for window in means]).T


@kernel
def _votes(distances: np.ndarray) -> np.ndarray:
    """Each pixel shares one vote among the classes, in inverse proportion to their distances."""
    votes, total = np.empty(distances.shape, np.float32), np.zeros(distances.shape[1], np.float32)
    for label in range(len(distances)):
        row, vote = np.ascontiguousarray(distances[label]), votes[label]
        for i in range(len(row)):
            vote[i] = np.float32(1) / (row[i] + TINY)
            total[i] += vote[i]
    for vote in votes:
        for i in range(len(total)):
            vote[i] /= total[i]
    return votes


@kernel
def _combined(own: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Class distances from the neighbours' votes and the fourth root of the pixel's own distances.

    The result is rescaled so that the smallest distance is the pixel's own. Neighbours thus change which
    class is nearest, but a cloud among fields stays far from every class.
    """
    count = own.shape[1]
    out = np.empty(own.shape, np.float32)
    nearest, least = np.full(count, np.inf, np.float32), np.full(count, np.inf, np.float32)
    for label in range(len(own)):
        row, vote, mixed = np.ascontiguousarray(own[label]), np.ascontiguousarray(votes[label]), out[label]
        for i in range(count):
            mixed[i] = np.sqrt(np.sqrt(row[i] + TINY)) / vote[i]
            nearest[i] = row[i] if row[i] < nearest[i] else nearest[i]
            least[i] = mixed[i] if mixed[i] < least[i] else least[i]
    for i in range(count):
        nearest[i] = (nearest[i] + TINY) / least[i]
    for mixed in out:
        for i in range(count):
            mixed[i] *= nearest[i]
    return out


@kernel
def _put(rows: np.ndarray, padded: np.ndarray, top: int, left: int) -> None:
    bands, height, width = rows.shape
    for y in range(height):
        valid = padded[0, top + y, left : left + width]
        for x in range(width):
            valid[x] = 1
        for band in range(bands):
            row = rows[band, y]
            for x in range(width):
                valid[x] = valid[x] if row[x] - row[x] == 0 else np.float32(0)
        for band in range(bands):
            row, target = rows[band, y], padded[1 + band, top + y, left : left + width]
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

"""Which bands a classifier could least do without.

A band's weight in a metric cannot tell: neighbouring bands get large weights of opposite sign, and any of
them would do as well as the rest. So bands are chosen one by one, each for the confusion that it clears up
beside those before it.
"""

from dataclasses import replace
from functools import cache

import numpy as np
import scipy

from ..core.limits import pieces
from ..core.thinning import turns
from .noise import class_residuals, deviation
from .prototypes import Classifier

FIRST, ROUNDS, RANKED = 10, 2, 30  # the first few are each chosen anew beside the others, so many times
MOST_SAMPLES, MOST_CELLS, MOST_PAIRS = 5000, 600, 3000
RIDGE = 1e-3
OVERLAP = 3  # two cells are confused as exp(-their squared distance / this)


def ranked(
    classifier: Classifier, features: np.ndarray, values: np.ndarray, labels: np.ndarray
) -> Classifier:
    """With relevances by that order. It takes `features` (samples, bands), and `values` are ranked.

    The two differ where a step needs every band, as normalising does.
    """
    some = turns(labels) % (len(labels) // MOST_SAMPLES + 1) == 0
    cells = _Cells(classifier, features[some], values[some].astype(float), labels[some])
    count, chosen = values.shape[1], list[int]()
    for turn in range(FIRST * (1 + ROUNDS) if count > FIRST else 0):
        chosen = chosen[turn >= FIRST :]
        chosen.append(int(cells.confusion(chosen).argmin()))
    first, order, left = set(chosen), list[int](), [cells.start]
    for _ in range(min(count, RANKED)):
        confusion = cells.confusion(order)
        order.append(min(sorted(first - set(order)) or range(count), key=confusion.__getitem__))
        left.append(confusion[order[-1]])
    gains = (
        scipy.optimize.isotonic_regression(-np.diff(np.exp(left - cells.start)), increasing=False).x.clip(0)
        + 1e-9
    )
    relevances = np.zeros(count)
    relevances[order] = gains * 0.999 ** np.arange(len(order))  # so that no two tie
    return replace(classifier, relevances=relevances / relevances.sum())


class _Cells:
    """The samples that each prototype wins, and the nearest pairs of such cells that differ in class."""

    def __init__(self, classifier: Classifier, features: np.ndarray, values: np.ndarray, labels: np.ndarray):
        winners, cell, sizes = np.unique(
            classifier.winners(features, labels), return_inverse=True, return_counts=True
        )
        if len(labels) - len(np.unique(labels)) < FIRST:  # too few to show how a class varies
            values = features / deviation(features - features.mean(axis=0), axis=None)
            self.residuals, self.ridge = np.zeros_like(values), np.ones(values.shape[1])
        else:
            values = values / deviation(values)
            self.residuals = class_residuals(values, cell if len(cell) > 2 * len(sizes) else labels)
            self.ridge = RIDGE * self.residuals.var(axis=0) + RIDGE**2
        self.variances = self.residuals.var(axis=0) + self.ridge
        self.within = cache(self._within)
        largest = np.argsort(-sizes, kind="stable")  # each class's largest cell comes before any second
        kept = largest[np.argsort(turns(classifier.owners[winners[largest]]), kind="stable")[:MOST_CELLS]]
        means = np.array([values[cell == one].mean(axis=0) for one in kept])
        owners, points = classifier.owners[winners[kept]], classifier.prototypes[winners[kept]]
        one, other = np.nonzero(owners[:, None] < owners)
        near = np.argsort(scipy.spatial.distance.cdist(points, points)[one, other], kind="stable")[
            :MOST_PAIRS
        ]
        self.gaps = means[one[near]]
        for gap, rival in zip(self.gaps, other[near], strict=True):  # at once, they would be held twice
            gap -= means[rival]
        self.weights = (sizes[kept][one[near]] * sizes[kept][other[near]]).astype(float)
        self.start = np.log(self.weights.sum())

    def confusion(self, chosen: list[int]) -> np.ndarray:
        """For each band, the logarithm of what is left with it and the `chosen`. Infinite for those."""
        within = np.reshape([*map(self.within, chosen)], (len(chosen), len(self.variances)))
        inverse = np.linalg.inv(within[:, chosen])
        explained, known = inverse @ within, self.gaps[:, chosen]
        variances = (self.variances - np.sum(explained * within, axis=0)).clip(1e-12)
        already, left = np.sum(known @ inverse * known, axis=1, keepdims=True), []
        done = 0
        for gaps in pieces(self.gaps.T):
            bands = slice(done, done := done + len(gaps))
            distances = (gaps.T - known @ explained[:, bands]) ** 2 / variances[bands] + already
            least = distances.min(axis=0)
            odds = np.exp(((least - distances) / OVERLAP).clip(-50).astype(np.float32))
            left.append(np.log(self.weights @ odds) - least / OVERLAP)
        return np.where(np.isin(np.arange(len(variances)), chosen), np.inf, np.concatenate(left))

    def _within(self, band: int) -> np.ndarray:
        """One row of the covariance within cells, the whole of which grows as the bands squared."""
        row = self.residuals[:, band] @ self.residuals / len(self.residuals)
        row[band] += self.ridge[band]
        return row

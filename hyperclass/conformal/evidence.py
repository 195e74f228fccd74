"""Samples as a classifier saw them without having trained on them, which is what calibrates it."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ..classifier.folds import cut_lone_groups, fold_weights, keep_apart, split
from ..classifier.learner import Learner
from ..classifier.nearest_classes import two_nearest
from ..classifier.srng import Settings
from ..classifier.strangeness import class_spreads
from ..classifier.trials import trials_of

CAP_QUANTILE = 0.85  # of held-out samples' nearest distance
NEAR_QUANTILE = 0.45  # of the same. A scene's pixel is learned from if its neighbours lie as near as this
# Of the distance to the second nearest class. In a class without noise, any smaller distance is an accident
# of training, and would rank identical pixels as if some fitted better.
RESOLUTION = 1e-4


class Evidence(NamedTuple):
    distances: np.ndarray  # (classes, samples)
    labels: np.ndarray  # the index of each sample's true class
    groups: np.ndarray
    weights: np.ndarray
    rows: np.ndarray  # where each stands among the samples that were given

    @classmethod
    def of(
        cls, distances: np.ndarray, labels: np.ndarray, groups: np.ndarray, weights: np.ndarray
    ) -> Evidence:
        """Samples of no weight are left out."""
        evidence = cls(distances, labels, groups, weights, np.arange(len(labels))).take(weights > 0)
        if len(distances) == 1:
            return evidence
        floor = np.float32(RESOLUTION) * two_nearest(evidence.distances)[2, : evidence.distances.shape[1]]
        return evidence._replace(distances=np.maximum(evidence.distances, floor))

    def size(self) -> str:
        return f"{len(self.labels):,} samples in {len(np.unique(self.groups)):,} groups"

    def take(self, chosen: np.ndarray) -> Evidence:
        return Evidence(*(np.ascontiguousarray(column[..., chosen]) for column in self))

    def cap(self) -> float:
        """The distance beyond which another class is no rival. See `scores`."""
        return self.nearest(CAP_QUANTILE)

    def nearest(self, share: float) -> float:
        """The distance from a prototype that this share of the samples lies within."""
        if not len(self.labels):
            return np.inf
        nearest = self.distances.min(axis=0)
        return float(np.quantile(nearest, share, weights=self.weights, method="inverted_cdf"))


class Neighbourhood(Protocol):
    """What lies around the samples, for a classifier with spatial context."""

    def distances(self, judges: list[tuple[Any, np.ndarray, np.ndarray]], classes: int) -> np.ndarray:
        """(classes, samples) as in a map. A judge is a classifier, the classes it knows, and its samples."""


class Validated(NamedTuple):
    classifier: Any  # trained on everything
    evidence: Evidence  # from the folds
    folds: int
    cut: list[int]  # the classes whose only group was cut in two
    overlap: float  # the share of held-out samples whose window holds a training sample


def cross_validate(
    learner: Learner,
    groups: np.ndarray,
    places: np.ndarray,
    weights: np.ndarray,
    candidates: list[Settings],
    around: Neighbourhood | None = None,
) -> Validated:
    """Hold out each group once, choose among the candidates, and train on everything.

    `places` are (samples, axes). A sample of no weight trains, but is never held out.
    """
    labels, taught = learner.labels, learner.patches is not None
    groups, cut = cut_lone_groups(labels, groups, places)
    folds, overlapping = split(labels, groups, weights > 0), np.zeros(len(labels), bool)
    for index, fold in enumerate(folds if around else []):
        folds[index], overlapping[fold.test] = keep_apart(fold, labels, places, learner.context // 2)
    weights = weights * fold_weights(folds, labels)
    with trials_of(learner, groups, folds, len(candidates) + 2 * taught) as trials:
        final, trial = trials.select(candidates)
        if taught and folds:
            first = Evidence.of(trial.distances, labels, groups, weights)
            final, trial = trials.teach(final, trial, places, (first.cap(), first.nearest(NEAR_QUANTILE)))
            held = Evidence.of(trial.distances, labels, groups, weights)
            final, trial = trials.gauge(final, trial, class_spreads(held.distances, held.labels), held.cap())
    distances = trial.distances
    if around:
        judges = zip(trial.classifiers, folds, strict=True)
        distances = around.distances([(c, f.known(labels), f.test) for c, f in judges], labels.max() + 1)
    evidence = Evidence.of(distances, labels, groups, weights)
    return Validated(final, evidence, len(folds), cut, overlapping.sum() / max(len(evidence.labels), 1))

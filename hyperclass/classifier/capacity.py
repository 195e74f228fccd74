"""Choose the number of prototypes on held-out folds, and train with it on everything."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.progress import announce
from ..core.threads import thread_pool
from .folds import Fold, fold_weights
from .srng import SAMPLES_PER_PROTOTYPE, Settings

CAPACITIES = (16, 5, 40)  # prototypes per class: the usual number, then those that must prove better

Learner = Callable[[np.ndarray, np.ndarray, Settings, int], Any]


@dataclass(frozen=True, eq=False)
class Trial:
    """One choice of settings, trained on each fold."""

    settings: Settings
    classifiers: list[Any]
    known: list[np.ndarray]  # the classes that each fold had to train on
    distances: np.ndarray  # (classes, samples), held out


def capacities(settings: Settings, labels: np.ndarray) -> list[Settings]:
    most = max(1, np.bincount(labels).max() // SAMPLES_PER_PROTOTYPE)
    return [
        replace(settings, prototypes=count) for count in dict.fromkeys(min(c, int(most)) for c in CAPACITIES)
    ]


def select(
    learner: Learner,
    samples: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    folds: list[Fold],
    candidates: list[Settings],
    seed: int,
) -> tuple[Any, Trial]:
    """The final classifier, and the trial of its settings."""
    weights = fold_weights(folds, labels)
    total = len(folds) * len(candidates) + 1

    def train(rows: np.ndarray, settings: Settings) -> Any:
        return learner(samples[rows], np.unique(labels[rows], return_inverse=True)[1], settings, seed)

    def trial(settings: Settings, done: int) -> Trial:
        known = [np.unique(labels[fold.train]) for fold in folds]
        distances = np.full((labels.max() + 1, len(labels)), np.inf, np.float32)
        classifiers = []
        for fold, classes, classifier in zip(
            folds, known, pool.map(lambda fold: train(fold.train, settings), folds), strict=True
        ):
            distances[np.ix_(classes, fold.test)] = classifier.sample_distances(samples[fold.test])
            classifiers.append(classifier)
            announce("Training", done + len(classifiers), total)
        return Trial(settings, classifiers, known, distances)

    def right(tried: Trial) -> np.ndarray:
        return np.bincount(groups, weights * (tried.distances.argmin(axis=0) == labels))

    announce("Training", 0, total)
    # Threads inside BLAS would fight ours, and their number would change the rounding.
    with threadpool_limits(1, "blas"), thread_pool() as pool:
        everything = np.arange(len(labels))
        usual_final = pool.submit(train, everything, candidates[0])
        best = usual = trial(candidates[0], 0)
        lead, flawless = 0.0, np.isclose(right(usual).sum(), weights.sum())
        for index, settings in enumerate([] if flawless else candidates[1:], 1):
            tried = trial(settings, index * len(folds))
            gains = right(tried) - right(usual)
            if (proven := gains.sum() - 1.5 * np.linalg.norm(gains)) > lead:  # standard errors
                best, lead = tried, proven
        final = (usual_final if best is usual else pool.submit(train, everything, best.settings)).result()
    announce("Training", total, total)
    return final, best

"""Train on each fold, and choose between ways of training by how they do on the held-out samples."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from ..core.progress import announce
from ..core.threads import return_memory, thread_pool
from .folds import Fold, fold_weights
from .learner import Learner
from .srng import Settings
from .starts import SAMPLES_PER_PROTOTYPE
from .teaching import Terms

USUAL, FEW, MANY = 16, 5, 40  # prototypes per class. The last two must prove better
PROOF = 1.5  # standard errors
PUPILS_PER_SAMPLE, MOST_PUPILS = 20, 6000
GAUGE_PIXELS = 2000
BANDS_AT_ONCE = 4000  # of all the classifiers that are being trained. Each band takes about 50 KB


def capacities(settings: Settings, labels: np.ndarray, taught: bool = False) -> list[Settings]:
    """The numbers of prototypes worth trying. A teacher's committee has a member with few already."""
    most = max(1, int(np.bincount(labels).max()) // SAMPLES_PER_PROTOTYPE)
    counts = [USUAL, MANY][: 1 + (most > 2 * MANY)] if taught else [USUAL, FEW, MANY]
    return [replace(settings, prototypes=count) for count in dict.fromkeys(min(c, most) for c in counts)]


@dataclass(frozen=True, eq=False)
class Trial:
    """One way of training, on each fold."""

    settings: Settings
    classifiers: list[Any]
    distances: np.ndarray  # (classes, samples), held out


@dataclass(eq=False)
class Trials:
    learner: Learner
    groups: np.ndarray
    folds: list[Fold]
    pool: Executor
    total: int  # of classifiers to train, for the progress that is announced
    done: int = 0

    def select(self, candidates: list[Settings]) -> tuple[Any, Trial]:
        """The classifier trained on everything, and the trial of its settings."""
        usual_final = self.pool.submit(self.learner.fit, self._everything, candidates[0])
        best = usual = self.run(candidates[0])
        lead, flawless = PROOF, self._right(usual.distances).sum() > self._weights.sum() - 1e-6
        for settings in [] if flawless else candidates[1:]:
            tried = self.run(settings)
            if (proven := self.lead(tried.distances, usual.distances)) > lead:
                best, lead = tried, proven
        if best is usual:
            return usual_final.result(), best
        return self.pool.submit(self.learner.fit, self._everything, best.settings).result(), best

    def run(self, settings: Settings) -> Trial:
        return self._trial(settings, lambda index, rows: self.learner.fit(rows, settings))

    def teach(
        self, first: Any, trial: Trial, places: np.ndarray, reaches: tuple[float, float]
    ) -> tuple[Any, Trial]:
        """Both anew, with the scene's pixels. A fold's teacher is blind to the labels that it holds out."""
        learner, settings = self.learner, trial.settings
        committee = self.pool.submit(learner.committee, self._everything, settings)
        simple = self._trial(
            settings,
            lambda index, rows: learner.committee(rows, settings),
            lambda members, rows: -members.probabilities(learner.pixels(rows)),
        )
        alone = trial.distances if learner.context == 1 else self._by_pixel(trial)
        pupils = min(PUPILS_PER_SAMPLE * len(learner.labels), MOST_PUPILS)
        trust = learner.trust(self.lead(alone, simple.distances), self.groups, places)
        terms = Terms(trust, pupils, *reaches)
        final = self.pool.submit(learner.teach, self._everything, settings, first, committee.result(), terms)
        taught = self._trial(
            settings,
            lambda at, rows: learner.teach(
                rows, settings, trial.classifiers[at], simple.classifiers[at], terms
            ),
        )
        return final.result(), taught

    def gauge(self, final: Any, trial: Trial, spreads: np.ndarray, cap: float) -> tuple[Any, Trial]:
        """Both with a gauge of strangeness."""
        learner = self.learner
        parts = [learner.pixels(self._everything), *([learner.patches.pixels] if learner.patches else [])]
        pixels = np.vstack([part[:: len(part) // GAUGE_PIXELS + 1] for part in parts])
        gauged = [
            classifier.gauged(pixels, spreads[fold.known(learner.labels)], cap)
            for classifier, fold in zip(trial.classifiers, self.folds, strict=True)
        ]
        distances = self._held_out(gauged, lambda one, rows: one.sample_distances(learner.samples[rows]))
        return final.gauged(pixels, spreads, cap), Trial(trial.settings, gauged, distances)

    def lead(self, distances: np.ndarray, others: np.ndarray) -> float:
        """How many more samples these held-out distances get right, in standard errors over groups."""
        gains = self._right(distances) - self._right(others)
        return float(gains.sum() / (np.linalg.norm(gains) or 1))

    def _trial(self, settings: Settings, train: Callable, judge: Callable | None = None) -> Trial:
        classifiers = []
        for trained in self.pool.map(train, range(len(self.folds)), [fold.train for fold in self.folds]):
            classifiers.append(trained)
            return_memory()
            self.done += 1
            announce("Training", self.done, self.total)
        judge = judge or (lambda classifier, rows: classifier.sample_distances(self.learner.samples[rows]))
        return Trial(settings, classifiers, self._held_out(classifiers, judge))

    def _by_pixel(self, trial: Trial) -> np.ndarray:
        """The held-out distances of a trial with context, from each pixel alone."""
        pixels = self.learner.pixels
        return self._held_out(
            trial.classifiers, lambda one, rows: one.classifier.sample_distances(pixels(rows))
        )

    def _held_out(self, classifiers: list[Any], judge: Callable) -> np.ndarray:
        labels = self.learner.labels
        distances = np.full((labels.max() + 1, len(labels)), np.inf, np.float32)
        for fold, classifier in zip(self.folds, classifiers, strict=True):
            distances[np.ix_(fold.known(labels), fold.test)] = judge(classifier, fold.test)
        return distances

    def _right(self, distances: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, self._weights * (distances.argmin(axis=0) == self.learner.labels))

    @property
    def _weights(self) -> np.ndarray:
        return fold_weights(self.folds, self.learner.labels)

    @property
    def _everything(self) -> np.ndarray:
        return np.arange(len(self.groups))


@contextmanager
def trials_of(learner: Learner, groups: np.ndarray, folds: list[Fold], count: int) -> Iterator[Trials]:
    """For at most `count` trials."""
    total = len(folds) * count + 1
    announce("Training", 0, total)
    at_once = int(np.clip(BANDS_AT_ONCE // learner.samples.shape[-1], 1, cpu_count()))
    return_memory()
    # Threads inside BLAS would fight ours, and their number would change the rounding.
    with threadpool_limits(1, "blas"), thread_pool(at_once) as pool:
        yield Trials(learner, groups, folds, pool, total)
    announce("Training", total, total)

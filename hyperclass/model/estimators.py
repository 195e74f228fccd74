"""The classifier as scikit-learn estimators."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..classifier.learner import Learner
from ..classifier.metrics import metric_named
from ..classifier.nearest_classes import two_nearest
from ..classifier.probabilities import fit_sharpness, probabilities
from ..classifier.prototypes import as_image
from ..classifier.recogniser import Recogniser
from ..classifier.season_trial import FEW_DATES, for_season, season_if_better
from ..classifier.srng import Settings
from ..classifier.transforms import Transforms
from ..classifier.trials import capacities
from ..conformal.calibration import Calibration, in_set
from ..conformal.evidence import Evidence, cross_validate
from ..core.errors import InputError, listing
from ..core.spectrum import unbroken_runs
from ..core.thinning import thin_for_training
from ..core.threads import in_threads


class SRNG(ClassifierMixin, BaseEstimator):
    """Supervised relevance neural gas: a sample takes the class of its nearest prototype.

    Parameters
    ----------
    metric : "matrix", "relevance", "functional" or "euclidean"
    prototypes_per_class : the most that a class gets. By default it is chosen on held-out groups.
    rank : of the matrix metric.
    noise : added in training, as a multiple of each band's own noise. Less with few bands or many samples.
    beta : the steepness of the cost's sigmoid.
    gamma : the neighbourhood range at the start. It falls to 0.01.
    steps : of gradient descent. By default it follows the number of samples.
    wavelengths : of the bands, by which the functional metric orders them and finds gaps.
    dates : of the bands, for a time series: values that sort in time. Each date's bands come in one order.
    random_state : the seed.

    Attributes
    ----------
    prototypes_ : (prototypes, bands). Under the matrix metric, the mean of the samples that each wins.
    prototype_labels_ : the class of each.
    relevances_ : (bands,), summing to 1.

    Examples
    --------
    The methods' examples go on from this one.

    >>> X, y = [[0, 1], [0, 2], [9, 1], [9, 2]] * 5, ["grass", "grass", "roof", "roof"] * 5
    >>> hc.SRNG(random_state=0).fit(X, y).score(X, y)
    1.0
    """

    def __init__(
        self,
        metric: str = Settings.metric.name,
        *,
        prototypes_per_class: int | None = None,
        rank: int = Settings.rank,
        noise: float = Settings.noise,
        beta: float = Settings.beta,
        gamma: float = Settings.gamma,
        steps: int | None = None,
        wavelengths: ArrayLike | None = None,
        dates: ArrayLike | None = None,
        random_state: Any = None,
    ) -> None:
        self.metric = metric
        self.prototypes_per_class = prototypes_per_class
        self.rank = rank
        self.noise = noise
        self.beta = beta
        self.gamma = gamma
        self.steps = steps
        self.wavelengths = wavelengths
        self.dates = dates
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train. `X` is (samples, bands), and `y` and `groups` are (samples,).

        Samples of one group, such as a field's pixels, are never split between folds.

        Returns the estimator.

        >>> hc.SRNG().fit(X, y, groups=[0, 1, 2, 3] * 5).classes_.tolist()
        ['grass', 'roof']
        """
        self._fit(X, y, groups, hold_out=self.prototypes_per_class is None)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of each sample's nearest prototype.

        Returns the classes (samples,).

        >>> hc.SRNG().fit(X, y).predict([[8, 1]]).tolist()
        ['roof']
        """
        nearest = self._from_distances(
            X, lambda distances: two_nearest(distances)[0, : distances.shape[1]].astype(np.intp), True
        )
        return self.classes_[nearest]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's probability, calibrated on held-out groups if `fit` had any.

        Returns (samples, classes), in the order of `classes_`. Each row sums to 1.

        >>> hc.SRNG().fit(X, y).predict_proba([[8, 1]]).round().tolist()
        [[0.0, 1.0]]
        """
        return self._from_distances(X, lambda d: probabilities(d.astype(float), self.sharpness_).T)

    def distances(self, X: ArrayLike) -> np.ndarray:
        """The squared distance to each class's nearest prototype.

        Returns float32 (samples, classes), in the order of `classes_`.

        >>> hc.SRNG().fit(X, y).distances([[8, 1]]).shape
        (1, 2)
        """
        return self._from_distances(X, np.transpose)

    def _fit(self, X: Any, y: Any, groups: Any, hold_out: bool) -> Evidence:
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"Two classes are needed, and y has one class: {self.classes_[0]}.")
        seed = int(check_random_state(self.random_state).randint(2**31))
        groups = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        kept, weights = thin_for_training(labels, groups, seed)
        labels, places = labels[kept], kept[:, None]  # rows that follow one another are taken to lie close
        X, groups, settings = X[kept], groups[kept], self._settings()
        transforms = self._transforms(X, labels, groups, settings, seed)
        settings = for_season(settings, len(X)) if transforms else settings
        if self.prototypes_per_class is None:
            candidates = capacities(settings, labels)
        else:
            candidates = [replace(settings, prototypes=self.prototypes_per_class)]
        learner = Learner(transforms.of_samples(X), labels, seed)
        self.classifier_, evidence, *_ = cross_validate(
            learner, groups, places, weights * hold_out, candidates
        )
        self.transforms_, recogniser = transforms, Recogniser(self.classifier_, transforms)
        self.prototypes_, self.relevances_ = recogniser.spectra, recogniser.relevances
        self.prototype_labels_ = self.classes_[self.classifier_.owners]
        self.sharpness_ = fit_sharpness(evidence.distances, evidence.labels, evidence.weights)
        return evidence

    def _settings(self) -> Settings:
        runs = [] if self.wavelengths is None else unbroken_runs(self._of_bands("wavelengths", float))
        given = {name: getattr(self, name) for name in ("rank", "noise", "beta", "gamma", "steps")}
        return Settings(metric_named(self.metric), runs=runs, **given)

    def _transforms(
        self, X: np.ndarray, labels: np.ndarray, groups: np.ndarray, settings: Settings, seed: int
    ) -> Transforms:
        """A table that does not say what its columns are may be a series too, of dates unknown."""
        if self.dates is None:
            series = np.empty((0, 0), int)
            likely = (
                self.wavelengths is None and self.prototypes_per_class is None and X.shape[1] >= 2 * FEW_DATES
            )
        else:
            series = _series(self._of_bands("dates", None))
            likely = len(series) >= FEW_DATES
        if not (likely and settings.metric.aided):
            return Transforms()
        return season_if_better(X, labels, groups, series, settings, seed)

    def _of_bands(self, name: str, kind: type | None) -> np.ndarray:
        values = np.asarray(getattr(self, name), kind)
        if values.shape != (self.n_features_in_,):
            raise InputError(f"X has {self.n_features_in_} bands, and {name} has {values.size}.")
        return values

    def _from_distances(
        self, X: Any, finish: Callable[[np.ndarray], np.ndarray], two_only: bool = False
    ) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float32, np.float64], reset=False)
        classifier = self.classifier_.for_two_nearest if two_only else self.classifier_

        def part(rows: slice) -> np.ndarray:
            return finish(classifier.distances(*self.transforms_(as_image(X[rows]))))

        return np.concatenate(in_threads(part, list(classifier.strips(len(X)))))


class ConformalSRNG(SRNG):
    """SRNG with conformal p-values. Columns are in the order of `classes_`.

    `fit` calibrates on held-out folds of whole groups and then trains on everything, which holds
    approximately. `calibrate` on exchangeable data that `fit` has not seen gives the exact guarantee.

    Parameters
    ----------
    nonconformity : "capped", or "ratio" for the classic score, which cannot tell strange from ambiguous.
    per_class : calibrate each class on its own samples (Mondrian).

    The others are those of `SRNG`.
    """

    def __init__(
        self,
        metric: str = Settings.metric.name,
        *,
        nonconformity: str = "capped",
        per_class: bool = False,
        prototypes_per_class: int | None = None,
        rank: int = Settings.rank,
        noise: float = Settings.noise,
        beta: float = Settings.beta,
        gamma: float = Settings.gamma,
        steps: int | None = None,
        wavelengths: ArrayLike | None = None,
        dates: ArrayLike | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            metric,
            prototypes_per_class=prototypes_per_class,
            rank=rank,
            noise=noise,
            beta=beta,
            gamma=gamma,
            steps=steps,
            wavelengths=wavelengths,
            dates=dates,
            random_state=random_state,
        )
        self.nonconformity = nonconformity
        self.per_class = per_class

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train and calibrate. `X` is (samples, bands), and `y` and `groups` are (samples,).

        Samples of one group, such as a field's pixels, never calibrate each other.

        Returns the estimator.

        >>> hc.ConformalSRNG().fit(X, y, groups=[0, 1, 2, 3] * 5).classes_.tolist()
        ['grass', 'roof']
        """
        if self.nonconformity not in ("capped", "ratio"):
            raise InputError(f"nonconformity is 'capped' or 'ratio', not {self.nonconformity!r}.")
        evidence = self._fit(X, y, groups, hold_out=True)
        self.cap_ = evidence.cap() if self.nonconformity == "capped" else np.inf
        return self._calibrate(evidence)

    def calibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Replace the calibration with that of held-out samples. The prototypes and the cap stay.

        Returns the estimator.

        >>> srng = hc.ConformalSRNG().fit(X[:8], y[:8]).calibrate(X[8:], y[8:])
        """
        distances, y = self.distances(X).T, np.ravel(y)
        check_consistent_length(distances.T, y)
        if unknown := set(y.tolist()) - set(self.classes_.tolist()):
            raise InputError(f"y has classes that fit did not see: {listing(unknown)}. Leave them out.")
        labels = np.searchsorted(self.classes_, y)
        return self._calibrate(Evidence.of(distances, labels, np.arange(len(y)), np.ones(len(y))))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the largest p-value, and the nearer on a tie.

        Returns the classes (samples,).

        >>> hc.ConformalSRNG().fit(X, y).predict([[8, 1]]).tolist()
        ['roof']
        """
        if not self.per_class:
            return super().predict(X)
        chosen = self._from_distances(X, lambda d: np.lexsort((d, -self.calibration_.p_values(d)), axis=0)[0])
        return self.classes_[chosen]

    def p_values(self, X: ArrayLike) -> np.ndarray:
        """For each class, the share of calibration samples that fit their own class no better.

        Returns (samples, classes), from 0 to 1. Near 0, that class is ruled out.

        >>> hc.ConformalSRNG().fit(X, y).p_values([[8, 1]]).shape
        (1, 2)
        """
        return self._from_distances(X, lambda distances: self.calibration_.p_values(distances).T)

    def predict_set(self, X: ArrayLike, level: float = 0.9) -> np.ndarray:
        """Sets of classes that hold the true one for the share `level` of samples.

        Returns booleans (samples, classes), True for the classes in each sample's set.

        >>> hc.ConformalSRNG().fit(X, y).predict_set([[8, 1]], level=0.9).shape
        (1, 2)
        """
        check_is_fitted(self)
        self.calibration_.check_level(level)
        return in_set(self.p_values(X), level)

    def _calibrate(self, evidence: Evidence) -> Self:
        calibration = Calibration.of(evidence, self.cap_, self.per_class)
        calibration.check_classes(self.classes_.tolist())
        self.calibration_ = calibration
        self.sharpness_ = fit_sharpness(evidence.distances, evidence.labels, evidence.weights)
        return self


def _series(dates: np.ndarray) -> np.ndarray:
    """(dates, bands of a date), as indices."""
    counts = np.unique(dates, return_counts=True)[1]
    if np.ptp(counts):
        raise InputError(f"Each date needs the same bands, but they have {counts.min()} to {counts.max()}.")
    return np.argsort(dates, kind="stable").reshape(len(counts), -1)

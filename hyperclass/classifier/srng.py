"""Train one classifier by supervised relevance neural gas."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError
from ..core.limits import pieces
from .descent import descend
from .metrics import DEFAULT_METRIC
from .metrics.interface import BandRuns, Metric, Start
from .prototypes import Classifier
from .starts import SAMPLES_PER_PROTOTYPE, first_prototypes

BATCH = 64
BALANCE = 0.3  # a sample is drawn in proportion to its class's size to the minus this
NOISE_ROWS = 2039  # a prime, so that batches do not repeat their noise
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread more evenly over 0 to 1 than any others
PROTOTYPE_RATE = 0.015
MANY_BANDS, FEW_SAMPLES = 150, 1000  # fewer bands or more samples overfit less, and get less noise


@dataclass(frozen=True)
class Settings:
    metric: Metric = DEFAULT_METRIC
    prototypes: int = 16  # at most, in each class
    noise: float = 1.2  # added to the inputs, as a multiple of each band's own
    rank: int = 16
    beta: float = 7.0
    gamma: float = 6.0
    steps: int | None = None  # by default, as many as the samples call for
    runs: BandRuns = ()  # by default the bands as they come, without gaps
    pace: float = 1.0  # times the usual length of a step
    support: int = SAMPLES_PER_PROTOTYPE  # the fewest samples for each prototype
    steady: bool = False  # start where the samples say, and not where the seed does
    drift: np.ndarray | None = field(default=None, compare=False)  # (NOISE_ROWS, bands), added to the inputs

    def __post_init__(self) -> None:
        for name in ("prototypes", "rank", "beta", "gamma", "steps"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}.")

    def drifted(self, samples: np.ndarray) -> np.ndarray:
        return samples if self.drift is None else samples + np.resize(self.drift, samples.shape)

    def start(self, samples: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, Start]:
        """Each band's noise, and where the metric starts."""
        samples = self.drifted(samples.astype(np.float64))
        noise = self.metric.noise(samples, labels)
        return noise, self.metric.start(
            samples, labels, noise, self.rank, self.runs or [np.arange(len(noise))]
        )

    def projected(self, change: Callable[[np.ndarray], np.ndarray]) -> Settings:
        """For inputs that went through this linear map."""
        return self if self.drift is None else replace(self, drift=change(self.drift))


class Lesson(NamedTuple):
    """Unlabelled pixels, with the classes that a teacher gave them."""

    pixels: np.ndarray
    labels: np.ndarray
    weight: float  # at most, of all these together over that of all the labelled samples


def fit(
    samples: np.ndarray,
    labels: np.ndarray,
    settings: Settings,
    seed: int,
    shares: np.ndarray | None = None,
    lesson: Lesson | None = None,
) -> Classifier:
    """`samples` are (samples, bands). `labels` count from 0, and every class has a sample.

    `shares` are the classes' true shares, if they are known. A `lesson` is learned beside the samples, which
    alone decide where the metric starts and how far a typical pixel lies.
    """
    rng, metric, (labelled, bands) = np.random.default_rng(seed), settings.metric, samples.shape
    deviations, start = settings.start(samples, labels)
    if lesson:
        samples, labels = np.vstack([samples, lesson.pixels]), np.append(labels, lesson.labels)
        lesson = lesson._replace(pixels=samples[labelled:])  # which frees the first copy
    inputs = np.vstack([_floats((part - start.centre) @ start.basis) for part in pieces(samples)])
    points = metric.among_prototypes(inputs, start.omega)
    prototypes, starts = first_prototypes(
        points, labels, settings.prototypes, None if settings.steady else rng, settings.support
    )

    strength = settings.noise * min(1, bands / MANY_BANDS) ** 0.5 * min(1, FEW_SAMPLES / len(samples)) ** 0.3
    noise = rng.standard_normal((NOISE_ROWS, bands))
    noise *= deviations * strength
    noise = settings.drifted(noise)
    steps = settings.steps or usual_steps(metric, labelled)
    batches = _batches(labels, _odds(labels, shares, lesson), steps, settings.steady, rng)
    descend(
        metric,
        *(inputs, labels.astype(np.intp), batches, _floats(noise @ start.basis)),
        *(prototypes, start.omega, starts),
        gamma=float(settings.gamma),
        beta=float(settings.beta),
        rates=(settings.pace * PROTOTYPE_RATE, settings.pace * float(start.rate)),
        anchor=float(start.anchor),
    )
    projection, prototypes, spectra, relevances = metric.finish(start, prototypes, samples)
    relevances = relevances / relevances.sum() if relevances.any() else np.full(bands, 1 / bands)
    trained = Classifier(metric, projection, prototypes, starts, np.asarray(spectra), relevances)
    if spectra is None:
        trained = _with_mean_spectra(trained, samples, labels)
    for row, chosen in zip(noise, rng.choice(labelled, NOISE_ROWS), strict=True):
        row += samples[chosen]
    return _rescaled(trained, noise)


def usual_steps(metric: Metric, samples: int) -> int:
    return int(np.clip(8 * samples, 600, metric.most_steps))


def _odds(labels: np.ndarray, shares: np.ndarray | None, lesson: Lesson | None) -> np.ndarray:
    """How often each sample is drawn. Those of a lesson come last."""
    weights = np.ones(len(labels))
    if lesson:
        labelled = len(labels) - len(lesson.labels)
        weights[labelled:] = min(1, lesson.weight * labelled / len(lesson.labels))
    sizes = np.bincount(labels, weights)
    odds = weights * ((sizes if shares is None else shares) ** (1 - BALANCE) / sizes)[labels]
    return odds / odds.sum()


def _batches(
    labels: np.ndarray, odds: np.ndarray, steps: int, steady: bool, rng: np.random.Generator
) -> np.ndarray:
    """(steps, BATCH). If `steady`, each batch has its share of every class and part of the scene."""
    if not steady:
        return rng.choice(len(odds), (steps, BATCH), p=odds)
    draws = (np.arange(BATCH) + (rng.random(BATCH) + GOLDEN * np.arange(steps)[:, None]) % 1) / BATCH
    order = np.argsort(labels, kind="stable")
    return order[np.searchsorted(np.cumsum(odds[order])[:-1], draws)]


def _floats(values: ArrayLike) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def _with_mean_spectra(classifier: Classifier, samples: np.ndarray, labels: np.ndarray) -> Classifier:
    """Show each prototype as the mean of the samples that it wins. Drop any that wins none."""
    winners = classifier.winners(samples, labels)
    kept = np.unique(winners)
    return replace(
        classifier,
        prototypes=classifier.prototypes[kept],
        starts=np.searchsorted(kept, classifier.starts),
        spectra=_floats([samples[winners == winner].mean(axis=0, dtype=float) for winner in kept]),
    )


def _rescaled(classifier: Classifier, samples: np.ndarray) -> Classifier:
    """The cost leaves the scale of distances free, and calibration pools those of several classifiers."""
    distances = np.hstack([classifier.sample_distances(_floats(part)) for part in pieces(samples)])
    factor = float(np.median(distances.min(axis=0)) + 1e-12) ** -0.5
    projection = replace(classifier.projection, matrix=classifier.projection.matrix * factor)
    return replace(classifier, projection=projection, prototypes=classifier.prototypes * factor)

"""Train one classifier by supervised relevance neural gas."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.vq import kmeans

from ..core.errors import InputError
from .context import ContextClassifier, projected_means
from .descent import descend
from .metrics import DEFAULT_METRIC
from .metrics.interface import BandRuns, Metric
from .noise import band_noise
from .prototypes import Classifier, as_image

BATCH = 64
BALANCE = 0.3  # a sample is drawn in proportion to its class's size to the minus this
NOISE_ROWS = 2039  # a prime, so that batches do not repeat their noise
PROTOTYPE_RATE = 0.015
SAMPLES_PER_PROTOTYPE = 3
CONTEXT_NOISE = 3.0  # window means are far smoother than pixels, and easier to overfit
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

    def __post_init__(self) -> None:
        for name in ("prototypes", "rank", "beta", "gamma", "steps"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}.")


def fit(samples: np.ndarray, labels: np.ndarray, settings: Settings, seed: int) -> Classifier:
    """`samples` are (samples, bands). `labels` count from 0, and every class has a sample."""
    rng, metric, samples = np.random.default_rng(seed), settings.metric, samples.astype(np.float64)
    (count, bands), deviations = samples.shape, band_noise(samples, labels)
    start = metric.start(samples, labels, deviations, settings.rank, settings.runs or [np.arange(bands)])
    inputs = _floats((samples - start.centre) @ start.basis)
    points = metric.among_prototypes(inputs, start.omega)
    prototypes, starts = _clusters(points, labels, settings.prototypes, rng)

    strength = settings.noise * min(1, bands / MANY_BANDS) ** 0.5 * min(1, FEW_SAMPLES / count) ** 0.3
    noise = rng.standard_normal((NOISE_ROWS, bands)) * deviations * strength
    steps = settings.steps or int(np.clip(8 * count, 600, metric.most_steps))
    odds = np.bincount(labels)[labels] ** -BALANCE
    batches = rng.choice(count, (steps, BATCH), p=odds / odds.sum())
    descend(
        metric.gradient,
        *(inputs, labels.astype(np.intp), batches, _floats(noise @ start.basis)),
        *(prototypes, start.omega, starts),
        *(
            float(settings.gamma),
            float(settings.beta),
            (PROTOTYPE_RATE, float(start.rate)),
            float(start.anchor),
        ),
    )
    projection, prototypes, spectra, relevances = metric.finish(start, prototypes, samples)
    shares = relevances / relevances.sum() if relevances.any() else np.full(bands, 1 / bands)
    trained = Classifier(metric, projection, prototypes, starts, np.asarray(spectra), shares)
    if spectra is None:
        trained = _with_mean_spectra(trained, samples, labels)
    return _rescaled(trained, rng.choice(samples, NOISE_ROWS) + noise)


def fit_in_context(
    context: int, samples: np.ndarray, labels: np.ndarray, settings: Settings, seed: int
) -> ContextClassifier:
    """`samples` are (samples, 1 + windows, bands). Only the pixel itself is measured by `settings.metric`."""
    pixel = fit(samples[:, 0], labels, settings, seed)
    around = replace(settings, metric=DEFAULT_METRIC, noise=CONTEXT_NOISE, runs=())
    return ContextClassifier(context, pixel, fit(projected_means(pixel, samples), labels, around, seed))


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def _clusters(
    points: np.ndarray, labels: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    centres = []
    for label in range(labels.max() + 1):
        members = rng.permutation(points[labels == label])[: 50 * most]
        count = np.clip(len(members) // SAMPLES_PER_PROTOTYPE, 1, most)
        centres.append(
            kmeans(members, members[:count], thresh=1e-2)[0] if count > 1 else [members.mean(axis=0)]
        )
    return _floats(np.concatenate(centres)), np.cumsum([0, *map(len, centres)])


def _with_mean_spectra(classifier: Classifier, samples: np.ndarray, labels: np.ndarray) -> Classifier:
    """Show each prototype as the mean of the samples that it wins. Drop any that wins none."""
    winners = np.empty(len(samples), np.intp)
    for rows in classifier.strips(len(samples)):
        distances = classifier.prototype_distances(as_image(_floats(samples[rows])))
        winners[rows] = np.where(classifier.owners[:, None] == labels[rows], distances, np.inf).argmin(axis=0)
    kept = np.unique(winners)
    return replace(
        classifier,
        prototypes=classifier.prototypes[kept],
        starts=np.searchsorted(kept, classifier.starts),
        spectra=np.array([samples[winners == winner].mean(axis=0) for winner in kept]),
    )


def _rescaled(classifier: Classifier, samples: np.ndarray) -> Classifier:
    """The cost leaves the scale of distances free, and calibration pools those of several classifiers."""
    factor = float(np.median(classifier.sample_distances(_floats(samples)).min(axis=0)) + 1e-12) ** -0.5
    projection = replace(classifier.projection, matrix=classifier.projection.matrix * factor)
    return replace(classifier, projection=projection, prototypes=classifier.prototypes * factor)

"""Train one classifier with given settings."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.vq import kmeans

from ..core.errors import InputError, listing
from .context import ContextClassifier, projected_means
from .descent import descend
from .metrics import METRICS
from .noise import Space, band_noise, bandwise, whitened
from .projection import Projection
from .prototypes import Classifier, as_image

BATCH = 64
BALANCE = 0.3  # a sample is drawn in proportion to its class's size to the minus this
NOISE_ROWS = 2039  # a prime, so that batches do not repeat their noise
PROTOTYPE_RATE, MATRIX_RATE, FACTOR_RATE = 0.015, 0.03, 0.01
SAMPLES_PER_PROTOTYPE = 3
CONTEXT_NOISE = 3.0  # window means are far smoother than pixels, and easier to overfit
MANY_BANDS, FEW_SAMPLES = 150, 1000  # fewer bands or more samples overfit less, and get less noise


@dataclass(frozen=True)
class Settings:
    metric: str = "matrix"
    prototypes: int = 16  # at most, in each class
    noise: float = 1.2  # added to the inputs, as a multiple of each band's own
    rank: int = 16
    beta: float = 7.0
    gamma: float = 6.0
    steps: int | None = None  # by default, as many as the samples call for
    order: tuple[int, ...] | None = None  # of the bands, for the functional metric

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise InputError(f"There is no metric {self.metric!r}. Choose one of {listing(METRICS)}.")
        for name in ("prototypes", "rank", "beta", "gamma", "steps"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}.")


def fit(samples: np.ndarray, labels: np.ndarray, settings: Settings, seed: int) -> Classifier:
    """`labels` count from 0, and every class has a sample."""
    rng = np.random.default_rng(seed)
    matrix = settings.metric == "matrix"
    samples = samples.astype(np.float64)
    deviations = band_noise(samples, labels)
    if matrix:
        space = whitened(samples, labels, deviations, settings.rank)
    else:
        space = bandwise(samples, np.array(settings.order or range(samples.shape[1])))
    inputs = _floats((samples - space.centre) @ space.basis)
    omega = _floats(space.omega)
    prototypes, starts = _clusters(inputs @ omega.T if matrix else inputs, labels, settings.prototypes, rng)

    strength = (
        settings.noise
        * min(1, len(deviations) / MANY_BANDS) ** 0.5
        * min(1, FEW_SAMPLES / len(samples)) ** 0.3
    )
    noise = rng.standard_normal((NOISE_ROWS, len(deviations))) * deviations * strength
    steps = settings.steps or int(np.clip(8 * len(samples), 600, 6000 if matrix else 2000))
    odds = np.bincount(labels)[labels] ** -BALANCE
    batches = rng.choice(len(samples), (steps, BATCH), p=odds / odds.sum())
    omega_rate = {"matrix": MATRIX_RATE * np.abs(omega).mean(), "euclidean": 0}.get(
        settings.metric, FACTOR_RATE
    )
    descend(
        inputs,
        labels.astype(np.intp),
        batches,
        _floats(noise @ space.basis),
        prototypes,
        omega,
        starts,
        matrix,
        settings.metric == "functional",
        float(settings.gamma),
        float(settings.beta),
        (PROTOTYPE_RATE, float(omega_rate)),
    )
    if matrix:
        trained = _projected(space, omega, prototypes, starts, samples.std(axis=0))
        trained = _lifted(trained, samples, labels)
    else:
        trained = _weighted(settings.metric, space, np.exp(omega[0]), prototypes, starts)
    return _rescaled(trained, rng.choice(samples, NOISE_ROWS) + noise)


def fit_in_context(
    context: int, samples: np.ndarray, labels: np.ndarray, settings: Settings, seed: int
) -> ContextClassifier:
    """`samples` are (samples, 1 + windows, bands). The metric is the pixel's; the means get a matrix."""
    pixel = fit(samples[:, 0], labels, settings, seed)
    around = replace(settings, metric="matrix", noise=CONTEXT_NOISE)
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


def _projected(
    space: Space, omega: np.ndarray, prototypes: np.ndarray, starts: np.ndarray, deviation: np.ndarray
) -> Classifier:
    matrix = omega @ space.basis.T
    relevances = _shares(((matrix * deviation) ** 2).sum(axis=0))
    return Classifier("matrix", Projection(space.centre, matrix), prototypes, starts, np.empty(0), relevances)


def _weighted(
    metric: str, space: Space, factors: np.ndarray, prototypes: np.ndarray, starts: np.ndarray
) -> Classifier:
    projection = Projection(space.centre, (space.basis * factors).T)
    spectra = prototypes @ (space.basis > 0).T / space.basis.max() + space.centre
    relevances = _shares(projection.matrix.sum(axis=0) ** (1 if metric == "functional" else 2))
    return Classifier(metric, projection, prototypes * factors, starts, spectra, relevances)


def _shares(values: np.ndarray) -> np.ndarray:
    return values / values.sum() if values.any() else np.full(len(values), 1 / len(values))


def _lifted(classifier: Classifier, samples: np.ndarray, labels: np.ndarray) -> Classifier:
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

"""Class probabilities from several simple classifiers, which few labels mislead in different ways."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from .metrics.relevance import Relevance
from .noise import AT_ONCE, MOST_BANDS, class_residuals, deviation
from .probabilities import normalised, probabilities
from .projection import Projection
from .prototypes import Classifier, as_image
from .srng import Settings, fit

PROTOTYPES, BETA, MOST_STEPS = 3, 4.0, 600
POOLING = 0.4  # the share of a class's covariance that is taken from all classes
TAILS = 5  # degrees of freedom of a class's t distribution


@dataclass(frozen=True, eq=False)
class Densities:
    """Each class as a t distribution, in the space where the metric starts."""

    projection: Projection
    centres: np.ndarray  # (classes, rank)
    whitenings: np.ndarray  # (classes, rank, rank), triangular

    @classmethod
    def of(cls, samples: np.ndarray, labels: np.ndarray, settings: Settings) -> Self:
        _, start = settings.start(samples, labels)
        projection = Projection(start.centre, start.omega @ start.basis.T)
        points = (settings.drifted(samples.astype(np.float64)) - start.centre) @ projection.matrix.T
        residuals, members = class_residuals(points, labels), labels == np.unique(labels)[:, None]
        pooled = residuals.T @ residuals / len(points)
        pooled += (0.05 * pooled.diagonal().mean() + 1e-6) * np.eye(len(pooled))
        own = np.array([residuals[rows].T @ residuals[rows] / rows.sum() for rows in members])
        whitenings = np.linalg.inv(np.linalg.cholesky(POOLING * pooled + (1 - POOLING) * own))
        centres = np.array([points[rows].mean(axis=0) for rows in members])
        return cls(projection, centres.astype(np.float32), whitenings.astype(np.float32))

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        points, rank = self.projection.image(as_image(pixels))[:, 0], self.centres.shape[1]
        logs = np.empty((len(self.centres), len(pixels)), np.float32)
        for log, centre, whitening in zip(logs, self.centres, self.whitenings, strict=True):
            white = whitening @ (points - centre[:, None])
            log[:] = -(TAILS + rank) / 2 * np.log1p(np.einsum("ij,ij->j", white, white) / TAILS)
            log += np.log(whitening.diagonal()).sum()
        # Densities in many dimensions are far too sure of themselves, and would outvote the other members.
        return scipy.special.softmax(logs * np.float32(0.7 * min(1, 5 / rank) ** 0.5), axis=0)


@dataclass(frozen=True, eq=False)
class Committee:
    densities: Densities
    coarse: Classifier  # with few prototypes
    by_band: Classifier  # with a weight on each standardised band
    some: np.ndarray  # the bands that it takes: all, unless there are very many

    @classmethod
    def of(cls, samples: np.ndarray, labels: np.ndarray, settings: Settings, seed: int) -> Self:
        steps = int(np.clip(2 * len(labels), MOST_STEPS // 3, MOST_STEPS))
        simple, spread = replace(settings, prototypes=PROTOTYPES, steps=steps, beta=BETA), deviation(samples)
        bands = samples.shape[1]
        some = np.linspace(0, bands - 1, AT_ONCE if bands > MOST_BANDS else bands).round().astype(int)
        standard = replace(simple, metric=Relevance(), runs=simple.runs if len(some) == bands else ())
        standard = standard.projected(lambda drift: (drift / spread).take(some, 1))
        by_band = fit((samples / spread).take(some, 1), labels, standard, seed)
        learned, spread = by_band.projection, spread[some]
        unscaled = Projection(learned.centre * spread, learned.matrix / spread)
        return cls(
            Densities.of(samples, labels, settings),
            fit(samples, labels, simple, seed),
            replace(by_band, projection=unscaled),
            some,
        )

    def probabilities(self, pixels: np.ndarray) -> np.ndarray:
        """(pixels, bands) to (classes, pixels). The member that few labels sway least counts most."""
        coarse = probabilities(self.coarse.sample_distances(pixels))
        by_band = probabilities(self.by_band.sample_distances(pixels[:, self.some]))
        return normalised(4 * self.densities.probabilities(pixels) + 2 * coarse + by_band)

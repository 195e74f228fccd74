"""Two kinds of matrix metric for spectra that were not labelled on the scene. Both are saved as `matrix`."""

from dataclasses import dataclass

import numpy as np

from ...core.whitening import leading, moments, whitening
from ..noise import class_residuals, deviation, noise_by_worth
from .interface import BandRuns, Start
from .matrix import Matrix

RIDGE = 0.003  # of the total variance, added in every direction before whitening
WITHIN = 0.3  # the weight of what varies within the library's classes, beside the scene's departures
JITTER = 0.3  # of those departures, as the noise of training


class Native(Matrix):
    """For spectra like the scene's own, whose brightness may have been divided out."""

    def noise(self, samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
        # Normalised bands have a fixed sum, so each would seem to be explained exactly by the others.
        light = np.random.default_rng(0).lognormal(0, 0.3, (len(samples), 1))
        return noise_by_worth(samples * light, labels)


@dataclass(frozen=True, eq=False)
class Foreign(Matrix):
    """For spectra of another instrument or day. It overlooks the ways in which the scene departs from them.

    Only the prototypes are trained, since a metric that learned from the library would lean on fine
    differences that the scene does not share.
    """

    pixels: np.ndarray  # (pixels, bands), of the scene
    departures: np.ndarray  # the same shape: each less the library's nearest spectrum

    def noise(self, samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return JITTER * np.sqrt(np.mean(self.departures**2, axis=0)) + 1e-3 * deviation(samples, axis=None)

    def start(
        self, samples: np.ndarray, labels: np.ndarray, noise: np.ndarray, rank: int, runs: BandRuns
    ) -> Start:
        centre, within = samples.mean(axis=0), class_residuals(samples, labels)
        white = whitening(moments(self.departures) + WITHIN * moments(within), RIDGE)
        basis = leading(white, moments(samples - centre) + moments(self.pixels - centre))
        basis /= deviation((samples - centre) @ basis, axis=None)
        return Start(centre, basis, np.eye(basis.shape[1], dtype=np.float32), rate=0)

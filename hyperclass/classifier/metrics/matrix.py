"""The squared Euclidean distance after a learned linear map, `omega` (rank, bands), to few dimensions."""

import numpy as np

from ...core.limits import pieces
from ..noise import AT_ONCE, MOST_BANDS, class_residuals, noise_by_worth
from ..projection import Projection
from .euclidean import nearest_in_class, slopes
from .interface import BandRuns, Finish, Metric, Start

RIDGE = 5  # in units of each band's noise variance, added in every direction before whitening
RATE = 0.03  # of omega's mean magnitude
# Without a pull toward its start, easy classes collapse the metric onto the line between them, and a cloud
# that lies off that line looks like clear ground.
ANCHOR = 0.01


class Matrix(Metric):
    name = "matrix"
    distances, slopes = staticmethod(nearest_in_class), staticmethod(slopes)
    most_steps, aided, mixes = 6000, True, True

    def noise(self, samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return noise_by_worth(samples, labels)

    def start(
        self, samples: np.ndarray, labels: np.ndarray, noise: np.ndarray, rank: int, runs: BandRuns
    ) -> Start:
        """Whitening within classes, followed by the leading principal axes."""
        centre = samples.mean(axis=0)
        standard = samples - centre
        standard /= noise
        span = _leading_axes(standard) if standard.shape[1] > MOST_BANDS else None
        standard = standard if span is None else standard @ span
        residuals = class_residuals(standard, labels)
        variances, axes = np.linalg.eigh(residuals.T @ residuals / len(samples))
        variances = variances.clip(0) + RIDGE
        white = standard @ axes / np.sqrt(variances)
        totals, leading = np.linalg.eigh(white.T @ white / len(samples))
        leading = leading[:, ::-1][:, :rank] / np.sqrt(totals[::-1][:rank].mean() + 1e-12)
        # Adam steps best half way to white: fully white amplifies noise, and raw bands are too correlated.
        half = variances**-0.25
        basis = (axes if span is None else span @ axes) * half / noise[:, None]
        basis[np.ptp(samples, axis=0) == 0] = 0
        omega = np.ascontiguousarray(leading.T * half, np.float32)
        return Start(centre, basis, omega, RATE * np.abs(omega).mean(), ANCHOR)

    def finish(self, start: Start, prototypes: np.ndarray, samples: np.ndarray) -> Finish:
        matrix = start.omega @ start.basis.T
        spreads = np.concatenate([bands.std(axis=1, dtype=float) for bands in pieces(samples.T)])
        relevances = ((matrix * spreads) ** 2).sum(axis=0)
        return Finish(Projection(start.centre, matrix), prototypes, None, relevances)


def _leading_axes(samples: np.ndarray) -> np.ndarray:
    """(bands, axes): orthonormal, and holding all but the noise. By the randomised power method."""
    mixtures = np.random.default_rng(0).standard_normal((AT_ONCE, len(samples))) @ samples
    weights = np.linalg.qr(samples @ mixtures.T)[0]
    return np.linalg.qr(samples.T @ weights)[0]

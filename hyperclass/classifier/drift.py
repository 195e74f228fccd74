"""How a season may differ in another year, which the samples of one year cannot show."""

import numpy as np

from .noise import class_residuals
from .srng import NOISE_ROWS
from .transforms import Transforms

SPELL = 20  # days that weather keeps a whole scene greener, wetter or under snow
LASTING, PASSING = 0.3, 0.15  # of a band's deviation over the season: in spells, and from date to date
VARIED = 1.4


def drift_of(samples: np.ndarray, series: np.ndarray, days: np.ndarray, transforms: Transforms) -> np.ndarray:
    """Draws (draws, features) of what another year adds. `series` is (dates, bands), as indices."""
    rng = np.random.default_rng(0)
    likeness = np.exp(-(((days[:, None] - days) / (2 * SPELL)) ** 2))
    spread = np.linalg.cholesky(LASTING**2 * likeness + PASSING**2 * np.eye(len(days)))
    before = samples[rng.integers(len(samples), size=NOISE_ROWS)]
    after, swing = before.copy(), samples[:, series].std(axis=1).mean(axis=0)
    after[:, series] += spread @ rng.standard_normal((NOISE_ROWS, *series.shape)) * swing
    return transforms.of_samples(after) - transforms.of_samples(before)


def is_outweighed(drift: np.ndarray, samples: np.ndarray, labels: np.ndarray) -> bool:
    """Whether each class varies far more already, as samples from many years or regions do."""
    own, added = class_residuals(samples, labels).std(axis=0), drift[:, : samples.shape[1]].std(axis=0)
    return bool(np.mean(own > VARIED * added) > 0.5)

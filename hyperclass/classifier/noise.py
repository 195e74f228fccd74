"""Where training starts: the bands centred and scaled, and a first metric."""

from dataclasses import dataclass

import numpy as np

RIDGE = 5  # in units of each band's noise variance, added in every direction before whitening
GAP = 3  # a step in wavelength this many times the usual one ends the spectrum


@dataclass(frozen=True, eq=False)
class Space:
    """Training sees `(sample - centre) @ basis`."""

    centre: np.ndarray
    basis: np.ndarray
    omega: np.ndarray  # as `cost.gradient` takes it


def band_noise(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each band's deviation that neither the class nor the other bands explain: mostly the sensor's noise."""
    count, bands = samples.shape
    residuals = _residuals(samples, labels)
    spread = residuals.std(axis=0) + 1e-3 * _deviation(samples)  # above 0 even if every class is uniform
    correlation = (residuals / spread).T @ (residuals / spread) / count
    ridge = 1e-5 + 1e-3 * (bands / count) ** 2  # with few samples, the other bands explain anything
    unexplained = 1 / np.diag(np.linalg.inv(correlation + ridge * np.eye(bands)))
    return np.maximum(spread * np.sqrt(unexplained), 1e-3 * _deviation(samples))


def whitened(samples: np.ndarray, labels: np.ndarray, noise: np.ndarray, rank: int) -> Space:
    """`omega` starts as whitening within classes, followed by the leading principal axes."""
    centre = samples.mean(axis=0)
    standard = (samples - centre) / noise
    residuals = _residuals(standard, labels)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(samples))
    variances = variances.clip(0) + RIDGE
    white = standard @ axes / np.sqrt(variances)
    totals, leading = np.linalg.eigh(white.T @ white / len(samples))
    leading = leading[:, ::-1][:, :rank] / np.sqrt(totals[::-1][:rank].mean() + 1e-12)
    # Adam steps best half way to white: fully white amplifies noise, and raw bands are too correlated.
    half = variances**-0.25
    basis = axes * half / noise[:, None]
    basis[np.ptp(samples, axis=0) == 0] = 0
    return Space(centre, basis, leading.T * half)


def bandwise(samples: np.ndarray, order: np.ndarray) -> Space:
    """The bands in `order`, all scaled alike. An entry of -1 is a band that is always zero."""
    centre = samples.mean(axis=0)
    basis = (np.arange(samples.shape[1])[:, None] == order) / _deviation(samples - centre, axis=None)
    return Space(centre, basis, np.zeros((1, len(order))))


def spectral_order(wavelengths: np.ndarray) -> tuple[int, ...]:
    """Band indices by wavelength, with -1 in each gap: the functional metric takes a zero for an end."""
    order = np.argsort(wavelengths, kind="stable")
    steps = np.diff(wavelengths[order])
    usual = np.median(steps[steps > 0]) if steps.any() else 0
    return tuple(np.insert(order, np.flatnonzero(steps > GAP * usual) + 1, -1).tolist())


def _deviation(values: np.ndarray, axis: int | None = 0) -> np.ndarray:
    return np.where(np.ptp(values, axis=axis) > 0, values.std(axis=axis), 1)


def _residuals(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    means = np.array([samples[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    return samples - means[labels]

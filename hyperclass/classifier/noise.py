"""How much each band varies by chance, which is what a metric must not learn from."""

import numpy as np


def band_noise(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each band's deviation that neither the class nor the other bands explain: mostly the sensor's noise."""
    count, bands = samples.shape
    residuals = class_residuals(samples, labels)
    spread = residuals.std(axis=0) + 1e-3 * deviation(samples)  # above 0 even if every class is uniform
    correlation = (residuals / spread).T @ (residuals / spread) / count
    ridge = 1e-5 + 1e-3 * (bands / count) ** 2  # with few samples, the other bands explain anything
    unexplained = 1 / np.diag(np.linalg.inv(correlation + ridge * np.eye(bands)))
    return np.maximum(spread * np.sqrt(unexplained), 1e-3 * deviation(samples))


def deviation(values: np.ndarray, axis: int | None = 0) -> np.ndarray:
    """The standard deviation, or 1 where all values are equal."""
    return np.where(np.ptp(values, axis=axis) > 0, values.std(axis=axis), 1)


def class_residuals(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    means = np.array([samples[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    return samples - means[labels]

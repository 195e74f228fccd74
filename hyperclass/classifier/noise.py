"""How much each band varies by chance, which is what a metric must not learn from."""

import numpy as np

# Weighing all bands against each other takes their number cubed. Over the first, it is done with the second.
MOST_BANDS, AT_ONCE = 700, 256
APART = 3  # times the usual band's unexplained share of its spread


def band_noise(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each band's deviation that neither the class nor the other bands explain: mostly the sensor's noise."""
    count, bands = samples.shape
    if bands > MOST_BANDS:  # each is explained by those near it
        parts = np.array_split(samples, -(-bands // AT_ONCE), axis=1)
        return np.concatenate([band_noise(part, labels) for part in parts])
    residuals = class_residuals(samples, labels)
    spread = residuals.std(axis=0) + 1e-3 * deviation(samples)  # above 0 even if every class is uniform
    correlation = (residuals / spread).T @ (residuals / spread) / count
    ridge = 1e-5 + 1e-3 * (bands / count) ** 2  # with few samples, the other bands explain anything
    unexplained = 1 / np.diag(np.linalg.inv(correlation + ridge * np.eye(bands)))
    return np.maximum(spread * np.sqrt(unexplained), 1e-3 * deviation(samples))


def noise_by_worth(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`band_noise`, but less for a band that stands apart from the others and tells the classes apart.

    No other band explains a layer such as height, so all of its spread within a class looks like noise, and
    many bands that explain each other would drown it. A band that is truly noisy tells no class apart.
    """
    noise, total = band_noise(samples, labels), deviation(samples)
    spread = class_residuals(samples, labels).std(axis=0) + 1e-3 * total
    unexplained, worth = noise / spread, (1 - (spread / total) ** 2).clip(0)
    return noise * np.minimum(1, APART * np.median(unexplained) / unexplained) ** worth


def deviation(values: np.ndarray, axis: int | None = 0) -> np.ndarray:
    """The standard deviation, or 1 where all values are equal."""
    return np.where(np.ptp(values, axis=axis) > 0, values.std(axis=axis), 1)


def class_residuals(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    means = np.array([samples[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    return samples - means[labels]

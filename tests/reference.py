"""The documented formulas in slow, plain float64 NumPy."""

import numpy as np


def euclidean(u):
    return np.sum(u**2)


def functional(u, tau=1.0):
    z = np.pad(np.asarray(u, float), 1)

    def side(own, neighbour):
        return tau / 2 * (abs(own) if own * neighbour >= 0 else own**2 / (abs(own) + abs(neighbour)))

    return sum((side(z[k], z[k - 1]) + side(z[k], z[k + 1])) ** 2 for k in range(1, len(z) - 1))


def class_distances(points, prototypes, owners, distance):
    pairs = np.array([[distance(np.subtract(point, w, dtype=float)) for point in points] for w in prototypes])
    return np.array([pairs[owners == label].min(axis=0) for label in np.unique(owners)])


def cost(points, labels, prototypes, owners, distance, gamma, beta):
    total = 0
    for point, label in zip(points, labels, strict=True):
        d = np.array([distance(point - w) for w in prototypes])
        own, rival = np.sort(d[owners == label]), d[owners != label].min()
        weights = np.exp(-np.arange(len(own)) / gamma)
        total += np.sum(weights / (1 + np.exp(-beta * (own - rival) / (own + rival)))) / weights.sum()
    return total / len(points)


def scores(distances, cap):
    """(samples, classes) to the same."""
    others = np.array([np.delete(distances, c, axis=1).min(axis=1) for c in range(distances.shape[1])]).T
    return distances / np.minimum(others, np.float32(cap))


def window_means(image, width):
    """Over the pixels that have data in every band."""
    image = np.where(np.isfinite(image).all(axis=0), image, np.nan)
    means, r = np.full(image.shape, np.nan), width // 2
    for y, x in np.argwhere(np.isfinite(image[0])):
        means[:, y, x] = np.nanmean(
            image[:, max(y - r, 0) : y + r + 1, max(x - r, 0) : x + r + 1], axis=(1, 2)
        )
    return means

"""The cost of supervised relevance neural gas, and its gradient.

For a sample, `d_r` is the squared distance to prototype r of its own class, `k_r` that prototype's
rank among the class's K, and `d_-` the squared distance to the nearest prototype of another class:

    cost = sum over r of exp(-k_r / gamma) * f(mu_r) / C,    mu_r = (d_r - d_-) / (d_r + d_-)
    f(x) = 1 / (1 + exp(-beta * x)),                         C = sum over k < K of exp(-k / gamma)
"""

from collections.abc import Callable

import numba
import numpy as np

from ..core.kernels import TINY, inner
from .lanes import planes, zeros

NEGLIGIBLE = 1e-4  # ranks that weigh less than this share of the first are skipped


@numba.njit(inline="always")  # a kernel that took other kernels as arguments could not be cached
def cost_gradient(
    distances_to: Callable,
    slope: Callable,
    points: np.ndarray,
    labels: np.ndarray,
    prototypes: np.ndarray,
    starts: np.ndarray,
    gamma: float,
    beta: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the mean cost by the points and by the prototypes, both in the metric's own space.

    `distances_to` is the metric's distance kernel, and `slope` its derivative by `point - prototype`.
    """
    count, rank = points.shape
    columns = planes(rank, count)
    for i in range(count):
        for k in range(rank):
            columns[k, i] = points[i, k]
    involved = np.empty(len(prototypes) + 1, np.intp)
    for p in range(len(involved)):  # at first, each as a class of its own
        involved[p] = p
    distances = distances_to(columns, count, prototypes, involved, False)

    by_point, by_prototype = zeros(count, rank), zeros(len(prototypes), rank)
    direction, by_distance = zeros(1, rank)[0], zeros(1, len(prototypes))[0]
    for i in range(count):
        own = starts[labels[i]], starts[labels[i] + 1]
        for j in range(_by_distance(distances[:, i], own, gamma, beta, involved, by_distance)):
            p, strength = involved[j], by_distance[j] / np.float32(count)
            slope(points[i], prototypes[p], direction)
            for k in range(rank):
                by_point[i, k] += strength * direction[k]
                by_prototype[p, k] -= strength * direction[k]
    return by_point, by_prototype


@inner
def _by_distance(
    distances: np.ndarray,
    own: tuple[int, int],
    gamma: float,
    beta: float,
    involved: np.ndarray,
    by_distance: np.ndarray,
) -> int:
    """List the prototypes that one sample's cost depends on, with its derivative by their distances."""
    first, last = own
    rival, d_rival = _nearest(distances, 0, first)
    later, d_later = _nearest(distances, last, len(distances))
    if d_later < d_rival:
        rival, d_rival = later, d_later
    involved[0], by_distance[0] = rival, 0

    decay = np.exp(-1 / gamma)
    weight, total, listed = 1.0, (1 - decay ** float(last - first)) / (1 - decay), 1
    while listed <= last - first and weight > NEGLIGIBLE:
        p, d = _nearest(distances, first, last)
        distances[p] = np.inf  # so that the next rank comes next
        both = d + d_rival + TINY
        f = 1 / (1 + np.exp(-beta * (d - d_rival) / both))
        by_mu = weight / total * beta * f * (1 - f)
        involved[listed], by_distance[listed] = p, by_mu * 2 * d_rival / both**2
        by_distance[0] -= by_mu * 2 * d / both**2
        weight, listed = weight * decay, listed + 1
    return listed


@inner
def _nearest(distances: np.ndarray, first: int, last: int) -> tuple[int, np.float32]:
    best, least = first, np.float32(np.inf)
    for p in range(first, last):
        if distances[np.uintp(p)] < least:
            best, least = p, distances[np.uintp(p)]
    return best, least


@numba.njit(inline="always")
def weighted_cost_gradient(
    point_gradient: Callable,
    batch: np.ndarray,
    labels: np.ndarray,
    prototypes: np.ndarray,
    omega: np.ndarray,
    starts: np.ndarray,
    gamma: float,
    beta: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient by the prototypes and by `omega` (1, bands), the logarithm of a factor on each band."""
    factors, by_omega = zeros(1, omega.shape[1])[0], zeros(1, omega.shape[1])
    for k in range(len(factors)):
        factors[k] = np.exp(omega[0, k])
    points, weighted = _times(batch, factors), _times(prototypes, factors)
    by_point, by_prototype = point_gradient(points, labels, weighted, starts, gamma, beta)
    for rows, by_row in ((points, by_point), (weighted, by_prototype)):
        for i in range(len(rows)):
            for k in range(len(factors)):
                by_omega[0, k] += rows[i, k] * by_row[i, k]
    return _times(by_prototype, factors), by_omega


@inner
def _times(rows: np.ndarray, factors: np.ndarray) -> np.ndarray:
    out = zeros(len(rows), len(factors))
    for i in range(len(rows)):
        for k in range(len(factors)):
            out[i, k] = rows[i, k] * factors[k]
    return out

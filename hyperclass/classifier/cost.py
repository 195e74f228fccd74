"""The cost of supervised relevance neural gas, and its gradient.

For a sample, `d_r` is the squared distance to prototype r of its own class, `k_r` that prototype's
rank among the class's K, and `d_-` the squared distance to the nearest prototype of another class:

    cost = sum over r of exp(-k_r / gamma) * f(mu_r) / C,    mu_r = (d_r - d_-) / (d_r + d_-)
    f(x) = 1 / (1 + exp(-beta * x)),                         C = sum over k < K of exp(-k / gamma)
"""

from collections.abc import Callable

import numba
import numpy as np

from ..core.kernels import TINY, kernel
from .lanes import planes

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
    distances = distances_to(columns, count, prototypes, np.arange(len(prototypes) + 1), False)

    by_point, by_prototype = np.zeros_like(points), np.zeros_like(prototypes)
    direction = np.empty(rank, np.float32)
    involved, by_distance = np.empty(len(prototypes), np.intp), np.empty(len(prototypes), np.float32)
    for i in range(count):
        own = starts[labels[i]], starts[labels[i] + 1]
        for j in range(_by_distance(distances[:, i], own, gamma, beta, involved, by_distance)):
            p, strength = involved[j], by_distance[j] / np.float32(count)
            slope(points[i], prototypes[p], direction)
            for k in range(rank):
                by_point[i, k] += strength * direction[k]
                by_prototype[p, k] -= strength * direction[k]
    return by_point, by_prototype


@kernel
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


@kernel
def _nearest(distances: np.ndarray, first: int, last: int) -> tuple[int, np.float32]:
    best, least = first, np.float32(np.inf)
    for p in range(first, last):
        if distances[np.uintp(p)] < least:
            best, least = p, distances[np.uintp(p)]
    return best, least


@numba.njit(inline="always")
def weighted_cost_gradient(
    distances_to: Callable,
    slope: Callable,
    batch: np.ndarray,
    labels: np.ndarray,
    prototypes: np.ndarray,
    omega: np.ndarray,
    starts: np.ndarray,
    gamma: float,
    beta: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient by the prototypes and by `omega` (1, bands), the logarithm of a factor on each band."""
    factors = np.exp(omega[0])
    points, weighted = _times(batch, factors), _times(prototypes, factors)
    by_point, by_prototype = cost_gradient(distances_to, slope, points, labels, weighted, starts, gamma, beta)
    by_omega = np.zeros_like(omega)
    for rows, by_row in ((points, by_point), (weighted, by_prototype)):
        for i in range(len(rows)):
            for k in range(len(factors)):
                by_omega[0, k] += rows[i, k] * by_row[i, k]
    return _times(by_prototype, factors), by_omega


@kernel
def _times(rows: np.ndarray, factors: np.ndarray) -> np.ndarray:
    out = np.empty_like(rows)
    for i in range(len(rows)):
        for k in range(len(factors)):
            out[i, k] = rows[i, k] * factors[k]
    return out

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

_MATRIX = numba.float32[:, ::1]
# A metric's kernels are taken by their addresses, so that training compiles once for all metrics.
DISTANCES = numba.types.FunctionType(_MATRIX(_MATRIX, numba.intp, _MATRIX, numba.intp[::1]))
SLOPES = numba.types.FunctionType(numba.void(_MATRIX, numba.intp))


@numba.njit(inline="always")  # else it would be compiled twice, on its own and in its caller
def gradient(
    distances_to: Callable,
    slopes: Callable,
    mixes: bool,
    batch: np.ndarray,
    labels: np.ndarray,
    prototypes: np.ndarray,
    omega: np.ndarray,
    starts: np.ndarray,
    gamma: float,
    beta: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the batch's mean cost by the prototypes and by `omega`. See `Metric` for the rest."""
    count, (total, rank) = len(batch), prototypes.shape
    points, placed, factors = zeros(count, rank), prototypes, zeros(1, rank)
    if mixes:
        np.dot(batch, omega.T, points)
    else:
        for k in range(rank):
            factors[0, k] = np.exp(omega[0, k])
        points, placed = _times(batch, factors), _times(prototypes, factors)

    columns, involved = planes(rank, count), np.empty(total + 1, np.intp)
    for i in range(count):
        for k in range(rank):
            columns[k, i] = points[i, k]
    for j in range(total + 1):  # at first, each as a class of its own
        involved[j] = j
    distances = distances_to(columns, count, placed, involved)

    by_point, by_prototype = zeros(count, rank), zeros(total, rank)
    directions, by_distance = zeros(total, rank), zeros(1, total)[0]
    for i in range(count):
        own = starts[labels[i]], starts[labels[i] + 1]
        listed = _by_distance(distances[:, i], own, gamma, beta, involved, by_distance)
        for j in range(listed):
            p = np.uintp(involved[j])
            for k in range(rank):
                directions[j, k] = points[i, k] - placed[p, k]
        slopes(directions, listed)
        for j in range(listed):
            p, strength = np.uintp(involved[j]), by_distance[j] / np.float32(count)
            for k in range(rank):
                by_point[i, k] += strength * directions[j, k]
                by_prototype[p, k] -= strength * directions[j, k]

    by_omega = zeros(len(omega), omega.shape[1])
    if mixes:
        return by_prototype, np.dot(by_point.T, batch, by_omega)
    for rows, by_row in ((points, by_point), (placed, by_prototype)):
        for i in range(len(rows)):
            for k in range(rank):
                by_omega[0, k] += rows[i, k] * by_row[i, k]
    return _times(by_prototype, factors), by_omega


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


@inner
def _times(rows: np.ndarray, factors: np.ndarray) -> np.ndarray:
    out = np.empty((len(rows), rows.shape[1]), np.float32)
    for i in range(len(rows)):
        for k in range(rows.shape[1]):
            out[i, k] = rows[i, k] * factors[0, k]
    return out

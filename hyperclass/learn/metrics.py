"""Squared distances between projected pixels and prototypes, and their slopes.

Three of the metrics are a linear map followed by the Euclidean distance. The functional one is
Lee and Verleysen's with tau = 1, which cancels wherever distances are used.
"""

from typing import Any

import numpy as np

from .compiling import kernel
from .lanes import WIDTH, filled, least, load, planes, store, within

METRICS = ("euclidean", "relevance", "functional", "matrix")


@kernel
def class_distances(
    points: np.ndarray, count: int, prototypes: np.ndarray, starts: np.ndarray, functional: bool
) -> np.ndarray:
    """Planes (rank, pixels) to planes (classes, pixels) of the distance to each class's nearest prototype.

    Class c has the prototypes from `starts[c]` up to `starts[c + 1]`.
    """
    out = planes(len(starts) - 1, count)
    for lane in range(0, count, WIDTH):
        for c in range(len(starts) - 1):
            nearest = filled(np.inf)
            for p in range(starts[c], starts[c + 1]):
                if functional:
                    distance = _functional(points, lane, prototypes, np.uintp(p))
                else:
                    distance = _euclidean(points, lane, prototypes, np.uintp(p))
                nearest = least(nearest, distance)
            store(out, c, lane, nearest)
    return out


@kernel
def _euclidean(points: np.ndarray, lane: int, prototypes: np.ndarray, p: int) -> Any:
    total = filled(0)
    for k in range(len(points)):
        z = load(points, k, lane) - prototypes[p, k]
        total = total + z * z
    return total


@kernel
def _functional(points: np.ndarray, lane: int, prototypes: np.ndarray, p: int) -> Any:
    """A and B are z / 2 times the share of the way to the neighbouring band before z changes sign."""
    total, behind = filled(0), filled(1)
    z = load(points, 0, lane) - prototypes[p, 0]
    for k in range(1, len(points)):
        following = load(points, k, lane) - prototypes[p, np.uintp(k)]
        crossing = z / (z - following)  # between 0 and 1 only if the signs differ
        area = z * (behind + within(crossing, 1))
        total = total + area * area
        z, behind = following, within(1 - crossing, 1)
    area = z * (behind + 1)
    return (total + area * area) * 0.25


@kernel
def slope(point: np.ndarray, prototype: np.ndarray, functional: bool, out: np.ndarray) -> None:
    """Fill `out` with the derivative of the squared distance by `z = point - prototype`."""
    bands = len(point)
    if not functional:
        for k in range(bands):
            out[k] = np.float32(2) * (point[k] - prototype[k])
        return
    # With size = |z|, and cut = the product over the sum of two sizes whose signs differ,
    # A + B = size - (cut behind + cut ahead) / 2. Index k + 1 is band k, and both ends are zero.
    z, area = np.zeros(bands + 2, np.float32), np.zeros(bands + 2, np.float32)
    for k in range(bands):
        z[k + 1] = point[k] - prototype[k]
    for k in range(bands):
        behind, ahead = _beyond(z[k + 1], z[k]), _beyond(z[k + 1], z[k + 2])
        area[k + 1] = abs(z[k + 1]) * (np.float32(1) - np.float32(0.5) * (behind + ahead))
    for k in range(bands):
        behind, ahead = _beyond(z[k + 1], z[k]), _beyond(z[k + 1], z[k + 2])
        cuts = (area[k + 1] + area[k]) * behind * behind + (area[k + 1] + area[k + 2]) * ahead * ahead
        out[k] = np.sign(z[k + 1]) * (area[k + 1] + area[k + 1] - cuts)


@kernel
def _beyond(z: float, neighbour: float) -> Any:
    """The share of the way to a neighbour that lies beyond a change of sign."""
    return neighbour / (neighbour - z) if z * neighbour < 0 else np.float32(0)

"""Lee and Verleysen's squared functional distance, with tau = 1, which cancels wherever it is used.

Its division in every band makes it slow, so a cheap lower bound rules out most prototypes first.
"""

from functools import partial
from typing import Any

import numpy as np

from ...core.kernels import inner, kernel
from ..lanes import WIDTH, filled, load, planes, store, summed, within, zeros
from . import euclidean
from .interface import BandRuns
from .relevance import Relevance

POOLED = 3  # bands to one dimension of the bound


@partial(kernel, by_address=True)
def nearest_in_class(
    points: np.ndarray, count: int, prototypes: np.ndarray, starts: np.ndarray, two_only: bool
) -> np.ndarray:
    bands, total, classes = len(points), len(prototypes), len(starts) - 1
    rows, columns = planes(total, bands), planes(bands, total)
    for p in range(total):
        for k in range(bands):
            rows[p, k] = columns[k, p] = prototypes[p, k]
    pooled = np.ascontiguousarray(_pooled(columns, total)[:, :total].T)
    bounds = euclidean.nearest_in_class(_pooled(points, count), count, pooled, np.arange(total + 1), False)

    out, work = planes(classes, count), planes(3, bands)
    likeliest = np.empty(classes, np.uintp)
    for i in range(count):
        for k in range(bands):
            work[0, k] = points[k, i]
        leader = 0
        for c in range(classes):
            best, bound = np.uintp(starts[c]), bounds[starts[c], i]
            for p in range(starts[c] + 1, starts[c + 1]):
                other = bounds[np.uintp(p), i]
                best, bound = (np.uintp(p), other) if other < bound else (best, bound)
            likeliest[c], out[c, i] = best, bound
            leader = c if bound < out[leader, i] else leader
        first = second = np.float32(np.inf)
        for turn in range(classes):
            c = leader if turn == 0 else 0 if turn == leader else turn
            limit = second if two_only else np.float32(np.inf)
            if not out[c, i] <= limit:  # the bound stands in, or the pixel is missing
                continue
            nearest = _distance(work, rows, likeliest[c], bands)
            for p in range(starts[c], starts[c + 1]):
                if bounds[np.uintp(p), i] < min(nearest, limit) and p != likeliest[c]:
                    nearest = min(nearest, _distance(work, rows, np.uintp(p), bands))
            out[c, i] = nearest
            first, second = min(first, nearest), min(second, max(first, nearest))
    return out


@inner
def _pooled(points: np.ndarray, count: int) -> np.ndarray:
    """Points whose Euclidean distance is at most the functional one.

    That is at least sum z_k^2 less sum |z_k z_(k+1)| over changes of sign, so at least the sum of the squares
    of (z_k + z_(k+1)) / 2. Pooling those can only lower it further.
    """
    out = planes(len(points) // POOLED + 1, count)
    out[:] = 0
    weight = np.float32(0.499 / POOLED**0.5)  # under a half, so that rounding cannot lift the bound
    for k in range(len(points)):
        for lane in range(0, count, WIDTH):
            for row in (k // POOLED, (k + 1) // POOLED):
                store(out, row, lane, load(out, row, lane) + load(points, k, lane) * weight)
    return out


@inner
def _distance(work: np.ndarray, prototypes: np.ndarray, p: Any, bands: int) -> Any:
    """From the pixel in `work[0]`, with bands in the lanes.

    A and B are z / 2 times the share of the way to the neighbouring band before z changes sign.
    """
    work[2, 0] = 1
    for k in range(0, bands, WIDTH):
        z = load(work, 0, k) - load(prototypes, p, k)
        crossing = z / (z - (load(work, 0, k + 1) - load(prototypes, p, k + 1)))  # 0 to 1 if the signs differ
        store(work, 1, k, within(crossing, 1))
        store(work, 2, k + 1, within(1 - crossing, 1))
    total = filled(0)
    for k in range(0, bands, WIDTH):
        area = (load(work, 0, k) - load(prototypes, p, k)) * (load(work, 1, k) + load(work, 2, k))
        total = total + area * area
    return summed(total) * np.float32(0.25)


@partial(kernel, by_address=True)
def slopes(differences: np.ndarray, count: int) -> None:
    bands = differences.shape[1]
    # With size = |z|, and cut = the product over the sum of two sizes whose signs differ,
    # A + B = size - (cut behind + cut ahead) / 2. Index k + 1 is band k, and both ends are zero.
    z, area = zeros(1, bands + 2)[0], zeros(1, bands + 2)[0]
    for i in range(count):
        for k in range(bands):
            z[k + 1] = differences[i, k]
        for k in range(bands):
            behind, ahead = _beyond(z[k + 1], z[k]), _beyond(z[k + 1], z[k + 2])
            area[k + 1] = abs(z[k + 1]) * (np.float32(1) - np.float32(0.5) * (behind + ahead))
        for k in range(bands):
            behind, ahead = _beyond(z[k + 1], z[k]), _beyond(z[k + 1], z[k + 2])
            cuts = (area[k + 1] + area[k]) * behind * behind + (area[k + 1] + area[k + 2]) * ahead * ahead
            differences[i, k] = np.sign(z[k + 1]) * (area[k + 1] + area[k + 1] - cuts)


@inner
def _beyond(z: float, neighbour: float) -> Any:
    """The share of the way to a neighbour that lies beyond a change of sign."""
    return neighbour / (neighbour - z) if z * neighbour < 0 else np.float32(0)


class Functional(Relevance):
    name = "functional"
    distances, slopes = staticmethod(nearest_in_class), staticmethod(slopes)
    power = 1

    def order(self, runs: BandRuns) -> np.ndarray:
        """By wavelength, with a zero in each gap, which the distance takes for an end of the spectrum."""
        return np.concatenate([[*run, -1] for run in runs])[:-1]

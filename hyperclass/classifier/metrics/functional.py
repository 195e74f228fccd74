"""Lee and Verleysen's squared functional distance, with tau = 1, which cancels wherever it is used."""

from functools import partial
from typing import Any

import numpy as np

from ...core.kernels import inner, kernel
from ..lanes import WIDTH, filled, load, planes, store, summed, within, zeros
from .interface import BandRuns
from .relevance import Relevance


@partial(kernel, by_address=True)
def nearest_in_class(
    points: np.ndarray, count: int, prototypes: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    bands = len(points)
    out, rows = planes(len(starts) - 1, count), planes(len(prototypes), bands)
    pixel, work = planes(1, bands), planes(2, bands)
    for p in range(len(prototypes)):
        for k in range(bands):
            rows[p, k] = prototypes[p, k]
    for i in range(count):
        for k in range(bands):
            pixel[0, k] = points[k, i]
        for c in range(len(starts) - 1):
            for p in range(starts[c], starts[c + 1]):
                d = _distance(pixel, np.uintp(0), rows, np.uintp(p), bands, work)
                out[c, i] = d if p == starts[c] else min(out[c, i], d)
    return out


@partial(kernel, by_address=True)
def measure(
    pixels: np.ndarray, prototypes: np.ndarray, bands: int, pairs: np.ndarray, count: int, found: np.ndarray
) -> None:
    work = planes(2, bands)
    for pair in range(count):
        i, p, c = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2]
        found[c, i] = min(found[c, i], _distance(pixels, i, prototypes, p, bands, work))


@inner
def _distance(
    pixels: np.ndarray, i: Any, prototypes: np.ndarray, p: Any, bands: int, work: np.ndarray
) -> Any:
    """With bands in the lanes.

    A and B are z / 2 times the share of the way to the neighbouring band before z changes sign.
    """
    work[1, 0] = 1
    for k in range(0, bands, WIDTH):
        z = load(pixels, i, k) - load(prototypes, p, k)
        ahead = load(pixels, i, k + 1) - load(prototypes, p, k + 1)
        crossing = z / (z - ahead)  # 0 to 1 if the signs differ
        store(work, 0, k, within(crossing, 1))
        store(work, 1, k + 1, within(1 - crossing, 1))
    total = filled(0)
    for k in range(0, bands, WIDTH):
        area = (load(pixels, i, k) - load(prototypes, p, k)) * (load(work, 0, k) + load(work, 1, k))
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
    distances, measure, slopes = staticmethod(nearest_in_class), staticmethod(measure), staticmethod(slopes)
    power = 1
    # The distance is at least sum z_k^2 less sum |z_k z_(k+1)| over changes of sign, so at least the sum
    # of the squares of (z_k + z_(k+1)) / 2.
    blend = 0.5

    def gains_by_search(self, prototypes: int, rank: int) -> bool:
        return True  # it divides in every band

    def order(self, runs: BandRuns) -> np.ndarray:
        """By wavelength, with a zero in each gap, which the distance takes for an end of the spectrum."""
        return np.concatenate([[*run, -1] for run in runs])[:-1]

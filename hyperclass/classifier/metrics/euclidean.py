"""The squared Euclidean distance. Its kernels also serve every metric that is a linear map."""

from functools import partial

import numpy as np

from ...core.kernels import kernel
from ..lanes import WIDTH, filled, least, load, planes, store, summed, zeros
from ..noise import deviation
from ..projection import Projection
from .interface import BandRuns, Finish, Metric, Start


@partial(kernel, by_address=True)
def nearest_in_class(
    points: np.ndarray, count: int, prototypes: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """Written as |z|^2 + |w|^2 - 2 z.w, which halves the work of |z - w|^2.

    Each class's first prototype is taken as the origin. Otherwise the three terms would be too large for
    float32 to hold their small sum.
    """
    rank, out = len(points), planes(len(starts) - 1, count)
    weights, squares = zeros(len(prototypes), rank), zeros(1, len(prototypes))[0]
    for c in range(len(starts) - 1):
        for later in range(starts[c] + 1, starts[c + 1]):
            square = np.float32(0)
            for k in range(rank):
                w = prototypes[later, k] - prototypes[starts[c], k]
                weights[later, k] = -(w + w)
                square += w * w
            squares[later] = square
    shifted = zeros(rank, WIDTH)
    for lane in range(0, count, WIDTH):
        for c in range(len(starts) - 1):
            first, last = starts[c], starts[c + 1]
            base, nearest = filled(0), filled(0)
            for k in range(rank):
                z = load(points, k, lane) - prototypes[np.uintp(first), k]
                base = base + z * z
                store(shifted, k, 0, z)
            for pair in range(first + 1, last, 2):
                p, q = np.uintp(pair), np.uintp(min(pair + 1, last - 1))
                one, other = filled(squares[p]), filled(squares[q])
                for k in range(rank):
                    z = load(shifted, k, 0)
                    one, other = one + z * weights[p, k], other + z * weights[q, k]
                nearest = least(least(one, other), nearest)
            store(out, c, lane, base - least(base, 0 - nearest))  # never below 0
    return out


@partial(kernel, by_address=True)
def measure(
    pixels: np.ndarray, prototypes: np.ndarray, bands: int, pairs: np.ndarray, count: int, found: np.ndarray
) -> None:
    for pair in range(count):
        i, p, c, total = pairs[pair, 0], pairs[pair, 1], pairs[pair, 2], filled(0)
        for k in range(0, bands, WIDTH):
            z = load(pixels, i, k) - load(prototypes, p, k)
            total = total + z * z
        found[c, i] = min(found[c, i], summed(total))


@partial(kernel, by_address=True)
def slopes(differences: np.ndarray, count: int) -> None:
    for i in range(count):
        for k in range(differences.shape[1]):
            differences[i, k] += differences[i, k]


class Euclidean(Metric):
    """Every band has a factor, which subclasses learn. Here it stays 1."""

    name = "euclidean"
    distances, measure, slopes = staticmethod(nearest_in_class), staticmethod(measure), staticmethod(slopes)
    rate = 0.0  # at which the factors are learned
    power = 2  # a band's relevance is its factor to this power

    def gains_by_search(self, prototypes: int, rank: int) -> bool:
        return prototypes >= 64 and rank >= 128

    def order(self, runs: BandRuns) -> np.ndarray:
        """The band that each dimension holds, or -1 for a dimension that is always zero."""
        return np.sort(np.concatenate(runs))

    def start(
        self, samples: np.ndarray, labels: np.ndarray, noise: np.ndarray, rank: int, runs: BandRuns
    ) -> Start:
        centre, order = samples.mean(axis=0), self.order(runs)
        basis = (np.arange(samples.shape[1])[:, None] == order) / deviation(samples - centre, axis=None)
        return Start(centre, basis, np.zeros((1, len(order)), np.float32), self.rate)

    def finish(self, start: Start, prototypes: np.ndarray, samples: np.ndarray) -> Finish:
        factors = np.exp(start.omega[0])
        projection = Projection(start.centre, (start.basis * factors).T)
        spectra = prototypes @ (start.basis > 0).T / start.basis.max() + start.centre
        return Finish(projection, prototypes * factors, spectra, projection.matrix.sum(axis=0) ** self.power)

"""Each class's nearest prototype among many bands, without measuring the distance to most prototypes.

Prototypes differ along a few axes. The Euclidean distance along those, together with the difference in
length of what lies off them, is a cheap lower bound. It only rules prototypes out, and changes no result.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...core.kernels import inner, kernel
from ..lanes import WIDTH, filled, if_less, least, load, planes, root, store, where_at_most, zeros
from .interface import Metric

AXES = 12  # an even number
SAMPLE = 256  # the most prototypes that they are found from
SLACK = np.float32(2**-12)  # of the squared lengths: far more than rounding can add to a bound

_TABLE = numba.float32[:, ::1]
_MEASURE = numba.types.FunctionType(
    numba.void(_TABLE, _TABLE, numba.intp, numba.uintp[:, ::1], numba.intp, _TABLE)
)


@dataclass(frozen=True, eq=False)
class Search:
    """A metric's `distances` to these prototypes, by the quicker way."""

    metric: Metric
    prototypes: np.ndarray

    def __call__(
        self, points: np.ndarray, count: int, starts: np.ndarray, two_only: bool = False
    ) -> np.ndarray:
        """With `two_only`, all but a pixel's two nearest classes may be given as further than they are."""
        if not self.metric.gains_by_search(*self.prototypes.shape):
            return self.metric.distances(points, count, self.prototypes, starts)
        return _compiled()(
            self.metric.measure, points, count, starts, two_only, self.metric.blend, *self._tables
        )

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        """The padded prototypes, their mean, the axes, and each prototype's terms in the bound."""
        centre = self.prototypes.mean(axis=0, keepdims=True)
        shifted = (self.prototypes - centre).astype(float)
        shifted -= self.metric.blend * np.diff(shifted, prepend=0)
        axes = np.linalg.svd(shifted[:: len(shifted) // SAMPLE + 1], full_matrices=False)[2][:AXES]
        axes = np.pad(axes, ((0, AXES - len(axes)), (0, 0)))
        along = shifted @ axes.T
        rest = np.linalg.norm(shifted - along @ axes, axis=1)
        terms = np.column_stack([-2 * along, (1 - SLACK) * (shifted**2).sum(axis=1), -2 * rest])
        tables = np.pad(self.prototypes, ((0, 0), (0, WIDTH))), centre, axes, terms
        return [np.ascontiguousarray(table, np.float32) for table in tables]


@cache
def _compiled() -> Callable:
    given = _TABLE, numba.intp, numba.intp[::1], numba.boolean, numba.float32
    return _search.compile((_MEASURE, *given, *[_TABLE] * 4))


@kernel
def _search(
    measure: Callable,
    points: np.ndarray,
    count: int,
    starts: np.ndarray,
    two_only: bool,
    blend: float,
    rows: np.ndarray,
    centre: np.ndarray,
    axes: np.ndarray,
    terms: np.ndarray,
) -> np.ndarray:
    rank, classes = len(points), len(starts) - 1
    out, pixels, work = planes(classes, count), planes(WIDTH, rank), zeros(rank + AXES, WIDTH)
    bounds, found = zeros(len(rows), WIDTH), zeros(classes, WIDTH)
    lowest, likeliest = zeros(classes, WIDTH), zeros(classes, WIDTH)
    pairs = np.empty((WIDTH * len(rows), 3), np.uintp)
    for lane in range(0, count, WIDTH):
        _bound(points, lane, centre, axes, terms, blend, work, bounds)
        for k in range(rank):
            for i in range(WIDTH):
                pixels[i, k] = points[k, np.uintp(lane + i)]
        for c in range(classes):
            low, best = load(bounds, starts[c], 0), filled(starts[c])
            for p in range(starts[c] + 1, starts[c + 1]):
                other = load(bounds, p, 0)
                low, best = least(other, low), if_less(other, low, filled(p), best)
            store(lowest, c, 0, low)
            store(likeliest, c, 0, best)
            store(found, c, 0, load(points, 0, lane) * 0 + np.inf)  # or NaN, if the pixel is missing

        # First the likeliest prototypes, whose distances then rule out most of the others.
        listed, limit = 0, _limit(lowest, two_only)
        for c in range(classes):
            chosen = where_at_most(load(lowest, c, 0), limit)
            while chosen:
                i, chosen = trailing_zeros(chosen), chosen & (chosen - 1)
                p = int(likeliest[c, i])
                pairs[listed, 0], pairs[listed, 1], pairs[listed, 2] = i, p, c
                bounds[p, i] = np.nan  # so that it is not listed again
                listed += 1
        measure(pixels, rows, rank, pairs, listed, found)

        listed, limit = 0, _limit(found, two_only)
        for c in range(classes):
            own = least(limit, load(found, c, 0))
            for p in range(starts[c], starts[c + 1]):
                chosen = where_at_most(load(bounds, p, 0), own)
                while chosen:
                    i, chosen = trailing_zeros(chosen), chosen & (chosen - 1)
                    pairs[listed, 0], pairs[listed, 1], pairs[listed, 2] = i, p, c
                    listed += 1
        measure(pixels, rows, rank, pairs, listed, found)
        for c in range(classes):
            store(out, c, lane, load(found, c, 0))
    return out


@inner
def _bound(
    points: np.ndarray,
    lane: int,
    centre: np.ndarray,
    axes: np.ndarray,
    terms: np.ndarray,
    blend: float,
    work: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Fill `bounds` (prototypes, WIDTH) for the pixels from `lane` on."""
    rank, length, before = len(points), filled(0), filled(0)
    for k in range(rank):
        own = load(points, k, lane) - centre[0, k]
        z, before = own + (before - own) * blend, own
        length = length + z * z
        store(work, k, 0, z)
    rest = length * (1 + SLACK)
    for axis in range(0, AXES, 2):
        one, other = filled(0), filled(0)
        for k in range(rank):
            z = load(work, k, 0)
            one, other = one + z * axes[np.uintp(axis), k], other + z * axes[np.uintp(axis + 1), k]
        store(work, rank + axis, 0, one)
        store(work, rank + axis + 1, 0, other)
        rest = rest - one * one - other * other
    rest, length = root(rest), length * (1 - SLACK)
    floor = load(points, 0, lane) * 0  # where a square overflows, nothing is ruled out
    for p in range(len(terms)):
        total = length + terms[p, AXES] + rest * terms[p, AXES + 1]
        for axis in range(AXES):
            total = total + load(work, rank + axis, 0) * terms[p, axis]
        store(bounds, p, 0, if_less(floor, total, total, floor))


@inner
def _limit(distances: np.ndarray, two_only: bool) -> Any:
    """How near a class has to be to matter."""
    first = second = filled(np.inf)
    for c in range(len(distances) if two_only else 0):
        own = load(distances, c, 0)
        first, second = least(first, own), least(second, if_less(first, own, own, first))
    return second

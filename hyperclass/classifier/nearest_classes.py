"""Each pixel's two nearest classes."""

from collections.abc import Callable
from functools import cache

import numba
import numpy as np

from ..core.kernels import kernel
from .lanes import WIDTH, filled, if_less, least, planes, read, store


def two_nearest(distances: np.ndarray) -> np.ndarray:
    """Padded planes of the nearest class's index, its distance, and the next class's distance and index.

    NaN stays NaN in the second. Of equal distances, the first counts as nearer.
    """
    return _for_any_layout()(np.asarray(distances, np.float32)[None])


@cache
def _for_any_layout() -> Callable:
    return _two_nearest.compile((numba.types.Array(numba.float32, 3, "A", readonly=True),))


@kernel
def _two_nearest(distances: np.ndarray) -> np.ndarray:
    _, classes, count = distances.shape
    out = planes(4, count)
    for lane in range(0, count, WIDTH):
        near, first, second, rival = filled(0), filled(np.inf), filled(np.inf), filled(0)
        for label in range(classes):
            d, index = read(distances, 0, label, lane, count - lane), filled(label)
            if label == 0:
                first = d
                continue
            loser, loser_index = if_less(d, first, first, d), if_less(d, first, near, index)
            near, first = if_less(d, first, index, near), least(d, first)
            rival, second = if_less(loser, second, loser_index, rival), least(loser, second)
        store(out, 0, lane, near)
        store(out, 1, lane, first)
        store(out, 2, lane, second)
        store(out, 3, lane, rival)
    return out

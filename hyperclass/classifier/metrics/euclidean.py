"""The squared Euclidean distance, which serves every metric that is a linear map."""

import numpy as np

from ..kernels import kernel
from ..lanes import WIDTH, filled, least, load, planes, store


@kernel
def nearest_in_class(
    points: np.ndarray, count: int, prototypes: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """|z - w|^2 = |z|^2 + |w|^2 - 2 z.w halves the work. Each class's first prototype is the origin, or
    the three terms would be too large for float32 to hold their sum."""
    rank, out = len(points), planes(len(starts) - 1, count)
    slopes, squares = np.empty_like(prototypes), np.zeros(len(prototypes), np.float32)
    for c in range(len(starts) - 1):
        for later in range(starts[c] + 1, starts[c + 1]):
            for k in range(rank):
                w = prototypes[later, k] - prototypes[starts[c], k]
                slopes[later, k] = -(w + w)
                squares[later] += w * w
    shifted = np.empty((rank, WIDTH), np.float32)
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
                    one, other = one + z * slopes[p, k], other + z * slopes[q, k]
                nearest = least(least(one, other), nearest)
            store(out, c, lane, base - least(base, 0 - nearest))  # never below 0
    return out


@kernel
def slope(point: np.ndarray, prototype: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(point)):
        out[k] = np.float32(2) * (point[k] - prototype[k])

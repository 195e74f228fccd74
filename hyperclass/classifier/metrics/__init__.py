"""Squared distances between projected pixels and prototypes. Three metrics are Euclidean once projected."""

import numpy as np

from ..kernels import kernel
from . import euclidean, functional

METRICS = ("euclidean", "relevance", "functional", "matrix")
TINY = np.float32(1e-12)  # keeps a ratio of distances finite for a pixel that lies on a prototype


@kernel
def class_distances(
    points: np.ndarray,
    count: int,
    prototypes: np.ndarray,
    starts: np.ndarray,
    is_functional: bool,
    two_only: bool,
) -> np.ndarray:
    """Planes (rank, pixels) to planes (classes, pixels) of the distance to each class's nearest prototype.

    Class c has the prototypes from `starts[c]` up to `starts[c + 1]`. With `two_only`, all but a pixel's
    two nearest classes may get any distance that leaves those two the nearest.
    """
    if is_functional:
        return functional.nearest_in_class(points, count, prototypes, starts, two_only)
    return euclidean.nearest_in_class(points, count, prototypes, starts)


@kernel
def slope(point: np.ndarray, prototype: np.ndarray, is_functional: bool, out: np.ndarray) -> None:
    """Fill `out` with the derivative of the squared distance by `point - prototype`."""
    if is_functional:
        functional.slope(point, prototype, out)
    else:
        euclidean.slope(point, prototype, out)

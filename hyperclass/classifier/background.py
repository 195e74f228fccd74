"""The rest of the scene, against which a class that has no rival is measured."""

from dataclasses import dataclass

import numpy as np

from ..core.kernels import TINY
from .metrics.search import Search


@dataclass(frozen=True, eq=False)
class Background:
    """Divides a pixel's distance to the class by its distance to these prototypes."""

    prototypes: np.ndarray  # (prototypes, rank)
    limits: np.ndarray  # what is added to that divisor, and the most that it can be, so that cloud stays far

    def apply(self, distances: np.ndarray, points: np.ndarray, count: int, search: Search) -> None:
        """In place, to the plane (1, pixels), of the projected planes. `search` is among its prototypes."""
        rival = search(points, count, np.array([0, len(self.prototypes)]))
        distances[:, :count] /= np.minimum(rival[:, :count] + self.limits[0], self.limits[1]) + TINY

"""A block of a scene to its pixels' class distances."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .context import ContextClassifier
from .projection import Coding, Projection
from .prototypes import Classifier


@dataclass(frozen=True, eq=False)
class Recogniser:
    """Everything between a scene's values and their distance to each class."""

    trained: Classifier | ContextClassifier
    normalise: bool
    resampling: Projection | None = None  # from another scene's bands to those trained on

    @property
    def classifier(self) -> Classifier:
        return self.trained.classifier if isinstance(self.trained, ContextClassifier) else self.trained

    @property
    def context(self) -> int:
        return self.trained.context if isinstance(self.trained, ContextClassifier) else 1

    def prepared(self, values: np.ndarray, coding: Coding | None) -> tuple[np.ndarray, Coding | None]:
        if self.resampling:
            values, coding = self.resampling.image(values, coding), None
        if self.normalise:
            values, coding = normalised(values, coding), None
        return values, coding

    def distances_by_strip(
        self, values: np.ndarray, coding: Coding | None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """(bands, y, x) to strips of rows, each with its distances (classes, pixels)."""
        if isinstance(self.trained, ContextClassifier):
            yield from self.trained.distances_by_strip(*self.prepared(values, coding))
        else:
            for rows in self.trained.strips(*values.shape[1:]):
                yield rows, self.trained.distances(*self.prepared(values[:, rows], coding))

    def distances(self, values: np.ndarray) -> np.ndarray:
        strips = [distances for _, distances in self.distances_by_strip(values, None)]
        return np.hstack(strips).reshape(-1, *values.shape[1:])


def normalised(values: np.ndarray, coding: Coding | None = None) -> np.ndarray:
    """Each spectrum of (bands, y, x) over its mean magnitude: its shape without its brightness."""
    bands = len(values)
    values = Projection(np.zeros(bands), np.eye(bands)).image(values, coding)
    brightness = sum(np.abs(band) for band in values) / np.float32(bands)  # band by band in any chunk
    return values / np.maximum(brightness, np.float32(1e-30))

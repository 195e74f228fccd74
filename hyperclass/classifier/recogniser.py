"""A block of a scene to its pixels' class distances."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.coding import Coding
from ..core.kernels import TINY
from .band_ranking import ranked
from .context import ContextClassifier
from .prototypes import Classifier
from .transforms import Normalise, Relight, Transforms


@dataclass(frozen=True, eq=False)
class Recogniser:
    """Everything between a scene's values and their distance to each class."""

    trained: Classifier | ContextClassifier
    transforms: Transforms
    handicaps: np.ndarray | None = None  # (classes,): factors on their distances, the larger the rarer

    @property
    def classifier(self) -> Classifier:
        return self.trained.classifier if isinstance(self.trained, ContextClassifier) else self.trained

    @property
    def context(self) -> int:
        return self.trained.context if isinstance(self.trained, ContextClassifier) else 1

    @property
    def relevances(self) -> np.ndarray:
        """Each band's share of the metric, with that of the features made from it."""
        return self.transforms.credit(self.classifier.relevances)

    @property
    def spectra(self) -> np.ndarray:
        """The prototypes (prototypes, bands)."""
        return self.classifier.spectra[:, : len(self.relevances)]

    def with_bands_ranked(self, samples: np.ndarray, labels: np.ndarray) -> Recogniser:
        """With relevances that say which bands it could least do without, on these (samples, bands)."""
        local = Transforms(step for step in self.transforms if not isinstance(step, Normalise))
        pixel = ranked(
            self.classifier, self.transforms.of_samples(samples), local.of_samples(samples), labels
        )
        return replace(self, trained=self._with(pixel))

    def distances_by_strip(
        self, values: np.ndarray, coding: Coding | None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """(bands, y, x) to strips of rows, each with its distances (classes, pixels)."""
        if self.transforms and isinstance(self.transforms[-1], Relight):
            yield from self._relit.distances_by_strip(values, coding)
        elif isinstance(self.trained, ContextClassifier):
            for rows, distances in self.trained.distances_by_strip(*self.transforms(values, coding)):
                yield rows, handicapped(distances, self.handicaps)
        else:
            made = len(self.trained.projection.centre) if self.transforms else 0
            for rows in self.trained.strips(values.shape[1], values.shape[2], made):
                distances = self.trained.distances(*self.transforms(values[:, rows], coding))
                yield rows, handicapped(distances, self.handicaps)

    def distances(self, values: np.ndarray) -> np.ndarray:
        strips = [distances for _, distances in self.distances_by_strip(values, None)]
        return np.hstack(strips).reshape(-1, *values.shape[1:])

    @cached_property
    def _relit(self) -> Recogniser:
        """With its last transform as part of the projection, which saves a copy of every pixel."""
        *others, light = self.transforms
        assert isinstance(light, Relight)
        pixel = replace(
            self.classifier, projection=self.classifier.projection.after(light.gains, light.centre)
        )
        return Recogniser(self._with(pixel), Transforms(others), self.handicaps)

    def _with(self, pixel: Classifier) -> Classifier | ContextClassifier:
        """`trained`, with another classifier of the pixel alone."""
        return (
            replace(self.trained, classifier=pixel) if isinstance(self.trained, ContextClassifier) else pixel
        )


def handicapped(distances: np.ndarray, handicaps: np.ndarray | None) -> np.ndarray:
    """Another class may become the nearest, but no pixel becomes any stranger."""
    if handicaps is None:
        return distances
    changed = (distances + TINY) * handicaps.astype(np.float32)[:, None]
    return changed * (distances.min(axis=0) / changed.min(axis=0))

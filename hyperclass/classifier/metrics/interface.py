"""What training and classifying need of a metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from ..noise import band_noise
from ..projection import Projection

type BandRuns = Sequence[np.ndarray]  # the bands' indices in order of wavelength, split at each gap and date


class Start(NamedTuple):
    """Where training begins. It sees each sample as `(sample - centre) @ basis`."""

    centre: np.ndarray
    basis: np.ndarray
    omega: np.ndarray  # the metric's own parameters, as float32 of two dimensions
    rate: float  # how far one step may move each of them
    anchor: float = 0  # the weight of |omega - its start|^2 / |its start|^2, added to the cost


class Finish(NamedTuple):
    projection: Projection  # from the bands to the space in which `distances` measures
    prototypes: np.ndarray  # in that space
    spectra: np.ndarray | None  # the prototypes over the bands, if the projection can be undone
    relevances: np.ndarray  # of each band, in any unit


class Metric(ABC):
    """A metric has three kernels, given as static methods.

    `distances(points, count, prototypes, starts)` takes projected pixels as planes (rank, pixels) and gives
    planes (classes, pixels): the squared distance to each class's nearest prototype. Class c has the
    prototypes from `starts[c]` up to `starts[c + 1]`.

    `measure(pixels, prototypes, rank, pairs, count, found)` is needed if it `gains_by_search`. It takes both
    as rows that are padded with zeros. For so many `pairs` of pixel i, prototype p and class c, it lowers
    `found[c, i]` to their distance.

    `slopes(differences, count)` takes so many rows of point less prototype, and puts in the place of each
    the derivative of the distance by it.

    If the metric `mixes` bands, `omega` is a matrix (rank, bands) that brings samples among the prototypes.
    If not, it is (1, bands): the logarithm of a factor on each band of both.
    """

    name: ClassVar[str]
    distances: ClassVar[Callable[..., np.ndarray]]
    measure: ClassVar[Callable[..., None]]
    slopes: ClassVar[Callable[..., None]]
    mixes = False
    most_steps = 2000
    aided = False  # by the scene's unlabelled pixels and a season's features; else it is as published
    blend = 0.0  # it is at least the Euclidean distance, once each band has this share of the one before

    def gains_by_search(self, prototypes: int, rank: int) -> bool:
        """Whether it is quicker to rule prototypes out by a bound than to measure the distance to all."""
        return False

    def noise(self, samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """How much each band varies by chance."""
        return band_noise(samples, labels)

    @abstractmethod
    def start(
        self, samples: np.ndarray, labels: np.ndarray, noise: np.ndarray, rank: int, runs: BandRuns
    ) -> Start:
        """From the samples (samples, bands), their classes, and each band's noise."""

    def among_prototypes(self, inputs: np.ndarray, omega: np.ndarray) -> np.ndarray:
        """Samples as training sees them, in the space where it keeps the prototypes."""
        return inputs @ omega.T if self.mixes else inputs

    @abstractmethod
    def finish(self, start: Start, prototypes: np.ndarray, samples: np.ndarray) -> Finish:
        """After training, which has changed `start.omega` and the prototypes in place."""

"""What spectroscopists do to a spectrum before they compare it. Each step changes bands in place."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..core.coding import Coding
from ..core.kernels import kernel
from .projection import Projection
from .transforms import Transform, physical

DEGREE = 2  # of the polynomials


@dataclass(frozen=True, eq=False)
class SavitzkyGolay(Transform):
    """Each band as the value, or a derivative, of a parabola through its neighbours at their wavelengths."""

    name = "savitzky_golay"
    sources: np.ndarray  # (bands, window): the indices of the bands that each is made from
    weights: np.ndarray  # the same shape
    order: np.ndarray  # of the derivative

    @classmethod
    def of(cls, places: np.ndarray, runs: list[np.ndarray], window: int, order: int) -> Self:
        """`places` are all bands' wavelengths. No window reaches beyond a run, and other bands stay."""
        sources = np.repeat(np.arange(len(places))[:, None], window, axis=1)
        weights = np.tile(np.eye(1, window), (len(places), 1))
        for run in runs:
            for at, band in enumerate(run):
                near = run[np.clip(at - window // 2, 0, max(len(run) - window, 0)) :][:window]
                powers = np.vander(places[near] - places[band], min(DEGREE + 1, len(near)), increasing=True)
                fitted = np.pad(np.linalg.pinv(powers), ((0, DEGREE), (0, window - len(near))))
                sources[band, : len(near)], weights[band] = near, fitted[order] * max(order, 1)
        return cls(sources, weights, np.array(order))

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        return self._projection.image(values, coding)

    def units(self, given: str) -> str:
        return ", ".join(filter(None, [given, ("", "derivative", "second derivative")[self.order]]))

    def features(self, given: int) -> int:
        shaped = self.sources.shape == self.weights.shape and len(self.sources) == given
        if not (shaped and self.order in range(DEGREE + 1) and _among(self.sources, given)):
            raise ValueError("The filter is of other bands")
        return given

    def arrays(self) -> dict[str, np.ndarray]:
        return {"sources": self.sources, "weights": self.weights, "order": self.order}

    @cached_property
    def _projection(self) -> Projection:
        matrix = np.zeros((len(self.sources),) * 2)
        np.add.at(matrix, (np.arange(len(matrix))[:, None], self.sources), self.weights)
        return Projection(np.zeros(len(matrix)), matrix)


@dataclass(frozen=True, eq=False)
class Continuum(Transform):
    """Each band over the upper convex hull of its stretch of the spectrum, which leaves the absorptions."""

    name = "continuum"
    places: np.ndarray  # all bands' wavelengths
    bands: np.ndarray  # the indices of those to change, stretch after stretch and in order of wavelength
    starts: np.ndarray  # where each stretch begins among them, and the last one's end

    @classmethod
    def of(cls, places: np.ndarray, runs: list[np.ndarray]) -> Self:
        return cls(np.nan_to_num(places), np.concatenate(runs), np.cumsum([0, *map(len, runs)]))

    @property
    def keeps_scale(self) -> bool:  # type: ignore[override]
        return len(self.bands) < len(self.places)

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        values = physical(values, coding)
        for run in np.split(self.bands, self.starts[1:-1]):
            spectra = np.ascontiguousarray(values[run].reshape(len(run), -1).T)
            _remove_continuum(spectra, self.places[run].astype(float))
            values[run] = spectra.T.reshape(len(run), *values.shape[1:])
        return values

    def units(self, given: str) -> str:
        return "continuum removed"

    def features(self, given: int) -> int:
        ordered = (
            self.starts[0] == 0 and self.starts[-1] == len(self.bands) and (np.diff(self.starts) > 0).all()
        )
        if not (ordered and self.places.shape == (given,) and _among(self.bands, given)):
            raise ValueError("The continuum is of other bands")
        return given

    def arrays(self) -> dict[str, np.ndarray]:
        return {"places": self.places, "bands": self.bands, "starts": self.starts}


def _among(indices: np.ndarray, count: int) -> bool:
    return indices.dtype.kind == "i" and bool(np.isin(indices, np.arange(count)).all())


@kernel
def _remove_continuum(spectra: np.ndarray, x: np.ndarray) -> None:
    """In place, to (pixels, bands). It is 1 where the hull is not above 0, and never under 0."""
    hull = np.empty(len(x), np.intp)
    for y in spectra:
        if np.isnan(y[0]):  # and so are all the others
            continue
        size = 0
        for band in range(len(x)):
            while size > 1:
                a, b = hull[size - 2], hull[size - 1]
                if (y[b] - y[a]) * (x[band] - x[a]) > (y[band] - y[a]) * (x[b] - x[a]):
                    break
                size -= 1
            hull[size] = band
            size += 1
        for corner in range(size - 1):
            a, b = hull[corner], hull[corner + 1]
            slope = (y[b] - y[a]) / (x[b] - x[a]) if x[b] > x[a] else 0.0
            for band in range(a + 1, b):
                top = y[a] + slope * (x[band] - x[a])
                y[band] = max(y[band] / top, 0.0) if top > 0 else 1.0
            y[a] = 1
        y[-1] = 1

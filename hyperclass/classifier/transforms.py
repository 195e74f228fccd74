"""The steps from a scene's bands to the features that a classifier takes. Each works pixel by pixel."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import ClassVar, Self

import numpy as np

from ..core.band_matching import match
from ..core.bands import Bands
from ..core.coding import Coding
from ..core.kernels import kernel
from .lanes import WIDTH, filled, if_less, least, load, root, store
from .projection import Projection, unpadded
from .prototypes import as_image

MANY_BANDS = 200  # with more, a season's features of single bands would take too long to learn
SUMMARIES = 4


class Transform(ABC):
    """If it adds features, they come after those that it was given."""

    name: ClassVar[str]  # in the model file
    keeps_scale: ClassVar[bool] = True  # whether a brighter scene gives other features

    @abstractmethod
    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        """Stored values (bands, y, x) to float32 (features, y, x), NaN where any band is missing."""

    def units(self, given: str) -> str:
        return given

    def features(self, given: int) -> int:
        """How many features it makes of so many."""
        return given

    def credit(self, relevances: np.ndarray) -> np.ndarray:
        """The relevances of its features as those of what they were made from."""
        return relevances

    def arrays(self) -> dict[str, np.ndarray]:
        """What a model file must hold: the keywords that make this transform."""
        return {}


@dataclass(frozen=True, eq=False)
class Normalise(Transform):
    """Each spectrum over its mean magnitude: its shape without its brightness."""

    name, keeps_scale = "normalise", False
    spectrum: np.ndarray | None = None  # the indices of its bands, if there are layers or formulas beside it

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        values = physical(values, coding)
        own = slice(None) if self.spectrum is None else self.spectrum
        spectrum = values[own]
        values[own] = spectrum / np.maximum(self.brightness(spectrum), np.float32(1e-30))
        return values

    def brightness(self, spectrum: np.ndarray) -> np.ndarray:
        # Summed one band at a time, since NumPy's own order of summing depends on the chunk's layout.
        return reduce(np.add, map(np.abs, spectrum)) / np.float32(len(spectrum))

    def features(self, given: int) -> int:
        if self.spectrum is not None and not np.isin(self.spectrum, np.arange(given)).all():
            raise ValueError("The spectrum is of other bands")
        return given

    def arrays(self) -> dict[str, np.ndarray]:
        return {} if self.spectrum is None else {"spectrum": self.spectrum}

    def units(self, given: str) -> str:
        return "relative to brightness"


class Direction(Normalise):
    """Each spectrum over its root mean square, so that distances rank as spectral angles do."""

    name = "direction"

    def brightness(self, spectrum: np.ndarray) -> np.ndarray:
        squares = sum(np.square(band, dtype=float) for band in spectrum)
        return np.sqrt(squares / len(spectrum)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Season(Transform):
    """What a linear map cannot make of a stack of dates.

    To the bands it adds each band held above each of its knots, so that low and high values can count
    differently. Then come each band's least, greatest, deviation and mean step over the season.
    """

    name = "season"
    knots: np.ndarray  # (knots, bands)
    series: np.ndarray  # (dates, bands of a date), as indices

    @classmethod
    def of(cls, samples: np.ndarray, series: np.ndarray) -> Self:
        shares = [1 / 3, 2 / 3] if samples.shape[1] <= MANY_BANDS else []
        return cls(np.quantile(samples, shares, axis=0).astype(np.float32), series)

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        rows, bands = self._copies(values, coding), len(values)
        held = rows[bands : bands + self.knots.size]
        np.maximum(held, self.knots.reshape(-1, 1), out=held)
        if self.series.size:
            _summarise(rows, np.ascontiguousarray(self.series.T, np.intp))
        return unpadded(rows, *values.shape[1:])

    def features(self, given: int) -> int:
        if self.knots.shape[1:] != (given,) or not np.isin(self.series, np.arange(given)).all():
            raise ValueError("The season is of other bands")
        return given + self.knots.size + SUMMARIES * self.series.shape[1]

    def credit(self, relevances: np.ndarray) -> np.ndarray:
        single, summaries = np.split(relevances, [len(relevances) - SUMMARIES * self.series.shape[1]])
        credited = single.reshape(1 + len(self.knots), -1).sum(axis=0)
        credited[self.series] += summaries.reshape(SUMMARIES, -1).sum(axis=0) / max(len(self.series), 1)
        return credited

    def arrays(self) -> dict[str, np.ndarray]:
        return {"knots": self.knots, "series": self.series}

    @cached_property
    def _copies(self) -> Projection:
        """Each feature starts as a copy of a band, so that all are made in one array."""
        bands = self.knots.shape[1]
        sources = np.arange(self.features(bands)) % bands
        return Projection(np.zeros(bands), np.eye(bands, dtype=np.float32)[sources])


@kernel
def _summarise(rows: np.ndarray, series: np.ndarray) -> None:
    """Fill the last rows with the summaries of each of `series` (bands of a date, dates)."""
    bands, dates = series.shape
    count, first = np.float32(dates), len(rows) - SUMMARIES * bands
    for band in range(bands):
        for x in range(0, rows.shape[1], WIDTH):
            low = high = total = earlier = load(rows, series[band, 0], x)
            squares = steps = filled(0)
            for date in range(1, dates):
                value = load(rows, series[band, date], x)
                low, high = least(low, value), if_less(high, value, value, high)
                steps = steps + if_less(earlier, value, value - earlier, earlier - value)
                total, earlier = total + value, value
            for date in range(dates):
                off = load(rows, series[band, date], x) - total / count
                squares = squares + off * off
            store(rows, first + band, x, low)
            store(rows, first + bands + band, x, high)
            store(rows, first + 2 * bands + band, x, root(squares / count))
            store(rows, first + 3 * bands + band, x, steps / (count - 1))


@dataclass(frozen=True, eq=False)
class Relight(Transform):
    """Each band as it would have been in the light and season of the model's first scene."""

    name = "relight"
    gains: np.ndarray
    centre: np.ndarray  # the value that becomes 0

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        return self._projection.image(values, coding)

    def then(self, other: Relight | None = None) -> Relight:
        """Both in one."""
        return Relight(self.gains * other.gains, self.centre + other.centre / self.gains) if other else self

    def features(self, given: int) -> int:
        if not self.gains.shape == self.centre.shape == (given,):
            raise ValueError("The gains are of other bands")
        return given

    def arrays(self) -> dict[str, np.ndarray]:
        return {"gains": self.gains, "centre": self.centre}

    @cached_property
    def _projection(self) -> Projection:
        return Projection(self.centre, np.diag(self.gains))


class Resample(Transform):
    """Each band as a weighted sum of another sensor's. It belongs to a scene, and is never saved."""

    name = "resample"

    def __init__(self, weights: np.ndarray) -> None:
        self._projection = Projection(np.zeros(weights.shape[1]), weights)

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        return self._projection.image(values, coding)


@dataclass(frozen=True, eq=False)
class Fill(Transform):
    """A stack's observations to its steps. It belongs to a scene, and is never saved."""

    name = "fill"
    filling: Callable[[np.ndarray, Coding], np.ndarray]

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        return self.filling(values, coding or Coding.plain(len(values)))


def physical(values: np.ndarray, coding: Coding | None) -> np.ndarray:
    """A new float32 array, with NaN in every band where any is missing."""
    return _identity(len(values)).image(values, coding)


@lru_cache(2)
def _identity(bands: int) -> Projection:
    return Projection(np.zeros(bands), np.eye(bands, dtype=np.float32))


class Transforms(tuple[Transform, ...]):
    """Transforms in the order in which they are applied."""

    @property
    def keeps_scale(self) -> bool:
        return all(step.keeps_scale for step in self)

    def units(self, given: str) -> str:
        return reduce(lambda units, step: step.units(units), self, given)

    def features(self, given: int) -> int:
        return reduce(lambda count, step: step.features(count), self, given)

    def credit(self, relevances: np.ndarray) -> np.ndarray:
        return reduce(lambda credited, step: step.credit(credited), reversed(self), relevances)

    def __call__(self, values: np.ndarray, coding: Coding | None = None) -> tuple[np.ndarray, Coding | None]:
        """The features (features, y, x), and the coding that is still to be undone if there is no step."""
        for step in self:
            values, coding = step(values, coding), None
        return values, coding

    def of_samples(self, samples: np.ndarray) -> np.ndarray:
        """A table (samples, bands) to (samples, features)."""
        return np.ascontiguousarray(self(as_image(samples))[0][:, 0].T)


def resampling(
    wanted: Bands, offered: Bands, source: str = "", quiet: bool = False
) -> tuple[list[int], Transforms]:
    """The indices of the offered bands to read, and what turns those into the wanted ones. See `match`."""
    indices, weights = match(wanted, offered, source=source, quiet=quiet)
    return indices, Transforms([] if weights is None else [Resample(weights)])

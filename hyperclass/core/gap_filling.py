"""A stack's values on any dates, from its clear observations."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .bands import Bands
from .coding import Coding
from .kernels import inner, kernel
from .periods import days_of, on_calendar

RUN = 512  # pixels at a time, whose whole series then stays in cache
_LARGEST = np.float32(np.finfo(np.float32).max / 2)


class Series(NamedTuple):
    """Bands in order of series, and within each in order of time."""

    starts: np.ndarray  # of each series, and the last one's end
    bands: np.ndarray
    days: np.ndarray


@dataclass(frozen=True, eq=False)
class Filling:
    """Interpolates each band along time. Before its first clear value and after its last, that is held.

    A pixel that no date saw stays NaN. An undated layer is a series of one.
    """

    observed: Series
    wanted: Series

    @classmethod
    def of(cls, wanted: Bands, observed: Bands) -> Self:
        dates = Bands(observed + wanted).dates
        days = days_of(dates) - (days_of(observed.dates)[0] if on_calendar(observed.dates) else 0)
        day: dict[str | None, float] = dict(zip([None, *dates], [0, *days], strict=True))
        names = dict.fromkeys((band.undated.label, not band.date) for band in wanted)

        def in_series(bands: Bands) -> Series:
            members = defaultdict(list)
            for index in sorted(range(len(bands)), key=lambda index: day[bands[index].date]):
                members[bands[index].undated.label, not bands[index].date].append(index)
            order = [index for name in names for index in members[name]]
            starts = np.cumsum([0, *(len(members[name]) for name in names)])
            return Series(starts, np.array(order), np.array([day[bands[i].date] for i in order], np.float32))

        return cls(in_series(observed), in_series(wanted))

    def __call__(self, stored: np.ndarray, coding: Coding) -> np.ndarray:
        """(observed, y, x) to float32 (wanted, y, x)."""
        planes = np.ascontiguousarray(stored).reshape(len(stored), -1)
        planes.flags.writeable = False  # or Numba would compile for both kinds
        out = np.empty((len(self.wanted.bands), planes.shape[1]), np.float32)
        _fill(planes, *map(np.ascontiguousarray, coding), *self.observed, *self.wanted, out)
        return out.reshape(-1, *stored.shape[1:])


@kernel
def _fill(
    stored: np.ndarray,
    scale: np.ndarray,
    offset: np.ndarray,
    nodata: np.ndarray,
    starts: np.ndarray,
    bands: np.ndarray,
    days: np.ndarray,
    step_starts: np.ndarray,
    targets: np.ndarray,
    steps: np.ndarray,
    out: np.ndarray,
) -> None:
    """`seen[n]` is the last clear value among a series' first n dates. The next one is found going back."""
    longest = 0
    for series in range(len(starts) - 1):
        longest = max(longest, starts[series + 1] - starts[series])
    seen, when = np.empty((longest + 3, RUN), np.float32), np.zeros((longest + 3, RUN), np.float32)
    for series in range(len(starts) - 1):
        first, count = starts[series], starts[series + 1] - starts[series]
        for x in range(0, stored.shape[1], RUN):
            after, spare = longest + 1, longest + 2
            for i in range(RUN):
                seen[0, i] = seen[after, i] = np.nan
            for n in range(count):
                b = bands[first + n]
                rule = scale[b], offset[b], nodata[b], days[first + n]
                _see(stored[b, x : x + RUN], rule, seen[n], when[n], seen[n + 1], when[n + 1])
            n = count
            for step in range(step_starts[series + 1] - 1, step_starts[series] - 1, -1):
                while n and days[first + n - 1] > steps[step]:
                    n -= 1
                    b = bands[first + n]
                    rule = scale[b], offset[b], nodata[b], days[first + n]
                    _see(stored[b, x : x + RUN], rule, seen[after], when[after], seen[spare], when[spare])
                    after, spare = spare, after
                _blend(
                    seen[n], when[n], seen[after], when[after], steps[step], out[targets[step], x : x + RUN]
                )


@inner
def _see(
    stored: np.ndarray, rule: tuple, earlier: np.ndarray, then: np.ndarray, value: np.ndarray, day: np.ndarray
) -> None:
    scale, offset, nodata, today = rule
    for i in range(len(stored)):
        own, held, since = np.float32(stored[i]), earlier[i], then[i]
        clear, own = (own != nodata) & (abs(own) <= _LARGEST), own * scale + offset
        value[i] = own if clear else held
        day[i] = today if clear else since


@inner
def _blend(
    before: np.ndarray, since: np.ndarray, after: np.ndarray, until: np.ndarray, today: float, out: np.ndarray
) -> None:
    for i in range(len(out)):
        low, high = before[i], after[i]
        between = low + (high - low) * ((today - since[i]) / (until[i] - since[i]))
        held = low if low == low else high
        out[i] = between if between == between else held

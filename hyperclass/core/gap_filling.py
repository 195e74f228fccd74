"""A stack's values on any dates, from its clear observations."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .bands import Bands
from .coding import Coding
from .kernels import kernel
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
        day = {None: 0, **dict(zip(dates, days, strict=True))}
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
    """Forward in time each step gets the last clear value. Then backward, it is moved toward the next."""
    value, day = np.empty(RUN, np.float32), np.zeros(RUN, np.float32)
    since = np.empty((len(steps), RUN), np.float32)
    for series in range(len(starts) - 1):
        first, end = step_starts[series], step_starts[series + 1]
        for x in range(0, stored.shape[1], RUN):
            value.fill(np.nan)
            at = starts[series]
            for step in range(first, end):
                while at < starts[series + 1] and days[at] <= steps[step]:
                    b = bands[at]
                    _see(stored[b, x : x + RUN], scale[b], offset[b], nodata[b], days[at], value, day)
                    at += 1
                row, when = out[targets[step], x : x + RUN], since[step - first]
                for i in range(len(row)):
                    row[i], when[i] = value[i], day[i]
            value.fill(np.nan)
            at = starts[series + 1] - 1
            for step in range(end - 1, first - 1, -1):
                while at >= starts[series] and days[at] > steps[step]:
                    b = bands[at]
                    _see(stored[b, x : x + RUN], scale[b], offset[b], nodata[b], days[at], value, day)
                    at -= 1
                _blend(out[targets[step], x : x + RUN], since[step - first], value, day, steps[step])


@kernel
def _see(
    stored: np.ndarray,
    scale: float,
    offset: float,
    nodata: float,
    now: float,
    value: np.ndarray,
    day: np.ndarray,
) -> None:
    for i in range(len(stored)):
        seen = np.float32(stored[i])
        clear = (seen != nodata) & (abs(seen) <= _LARGEST)
        seen, earlier, then = seen * scale + offset, value[i], day[i]
        value[i], day[i] = (seen if clear else earlier), (now if clear else then)


@kernel
def _blend(before: np.ndarray, since: np.ndarray, after: np.ndarray, until: np.ndarray, now: float) -> None:
    for i in range(len(before)):
        low, high = before[i], after[i]
        between = low + (high - low) * ((now - since[i]) / (until[i] - since[i]))
        before[i] = high if low != low else low if high != high else between

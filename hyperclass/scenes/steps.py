"""A stack of dates on the steps of a season."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError, listing
from ..core.limits import check_band_count
from ..core.periods import YEAR, dates_of, days_of, on_calendar, years_later
from ..geo.cube import Cube
from .band_selection import items

MARGIN = 31  # days outside a season whose observations still count
LEAST_REACH, MOST_REACH = 16, 60


def on_steps(cube: Cube, steps: np.ndarray) -> Cube:
    """With its dated bands on these days, and its layers as they are."""
    dates = observed_dates(cube)
    days = days_of(dates)
    margin = MARGIN + np.diff(steps)[-1:].sum()  # the last step may fall short of the season's end
    near = {
        date for date, day in zip(dates, days, strict=True) if steps[0] - MARGIN <= day <= steps[-1] + margin
    }
    near |= {dates[np.abs(days - step).argmin()] for step in steps[[0, -1]]}
    kinds = {channel.band.undated.label: channel for channel in cube.channels if channel.band.date}
    check_band_count(len(steps) * len(kinds), f"On {len(steps):,} steps, {cube.facts.name}")
    stepped = [
        replace(channel, band=channel.band.undated.on(date))
        for date in dates_of(steps)
        for channel in kinds.values()
    ]
    return replace(
        cube,
        channels=(*stepped, *(channel for channel in cube.channels if not channel.band.date)),
        observed=tuple(channel for channel in cube.observed or cube.channels if channel.band.date in near),
    )


def observed_dates(cube: Cube) -> list[str]:
    return replace(cube, channels=cube.observed).bands.dates or cube.bands.dates


def reach_of(steps: np.ndarray) -> float:
    """How many days a step may lie from the nearest observation: 45 in a season of a year."""
    spacing = np.median(np.diff(steps)) if len(steps) > 1 else 0
    return float(np.clip(max(np.ptp(steps) / 8, spacing / 2), LEAST_REACH, MOST_REACH))


def beyond(steps: np.ndarray, days: np.ndarray, reach: float) -> np.ndarray:
    """Which steps have none of these days within reach."""
    return ~(np.abs(steps[:, None] - days) <= reach).any(axis=1)


def uncovered(cube: Cube, steps: np.ndarray, step: float, days: np.ndarray, what: str) -> InputError:
    """For the gap among `days` in which `step` lies."""
    before, after = days[days < step], days[days > step]
    gap = before.max(initial=steps[0]), after.min(initial=steps[-1])
    first, last, start, end = dates_of(np.floor([*gap, steps[0], steps[-1]]))
    return InputError(
        f"{cube.facts.name} has no {what} between {first} and {last}, which is too long a gap in the season "
        f"from {start} to {end}. Add dates from that time, or train on a shorter `season`."
    )


def in_each_year(steps: np.ndarray, days: np.ndarray) -> list[np.ndarray]:
    """The steps moved by whole years, to every year in which they could meet these days."""
    earliest, latest = (days[0] - steps[-1]) / YEAR, (days[-1] - steps[0]) / YEAR
    years = range(int(np.floor(earliest)), int(np.ceil(latest)) + 1)
    return [steps - steps[0] + years_later(steps[0], year) for year in years]


def only_year(cube: Cube, steps: np.ndarray, needed: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The steps in the one year in which the stack has dates near all that are `needed`."""
    days, reach = days_of(observed_dates(cube)), reach_of(steps)
    years = in_each_year(steps, days)
    gaps = [year[needed][beyond(year[needed], days, reach)] for year in years]
    if len(covered := [year for year, gap in zip(years, gaps, strict=True) if not len(gap)]) > 1:
        spans = [dates_of(np.floor(year[[0, -1]])) for year in covered]
        raise InputError(
            f"{cube.facts.name} covers {len(spans)} seasons, from {listing(first for first, _ in spans)}, "
            f"and a map is of one. Choose it, as with season={tuple(spans[-1])} or "
            f"--season {','.join(spans[-1])}."
        )
    best = min(range(len(years)), key=lambda i: (len(gaps[i]), abs(years[i].mean() - days.mean())))
    if len(gaps[best]):
        raise uncovered(cube, years[best], gaps[best][0], days, "date")
    return years[best]


def in_season(cube: Cube, season: Any, step: Any) -> Cube:
    """On regular steps. By default the season is the whole stack, and the step its usual one."""
    if len(dates := observed_dates(cube)) < 2 or not on_calendar(dates):
        raise InputError(
            f"`season` and `step` are for a stack of dates, and {cube.facts.name} is none. "
            "Give several dates, and state them in `dates` if the files' names do not."
        )
    days = days_of(dates)
    first, last, yearly = (*np.floor(days[[0, -1]]), False) if season is None else _bounds(season)
    step = max(1, round(np.median(np.diff(days)))) if step is None else step
    if step not in range(1, int(last - first) + 1):
        raise InputError(
            f"`step` is a whole number of days, from 1 to the season's {last - first:g}, not {step}."
        )
    steps = np.arange(first, last + 1, step)
    if yearly:
        steps = only_year(cube, steps)
    elif len(gap := steps[beyond(steps, days, reach_of(steps))]):
        raise uncovered(cube, steps, gap[0], days, "date")
    return on_steps(cube, steps)


def season_as_text(season: Any) -> list[str]:
    return [
        str(day).strip()[:10]
        for day in items(season.replace("/", ",") if isinstance(season, str) else season)
    ]


def _bounds(season: Any) -> tuple[float, float, bool]:
    """The first and last day, and whether they came without a year."""
    given = season_as_text(season)
    yearly = all(re.fullmatch(r"\d\d?-\d\d?", day) for day in given)
    try:
        ends = [pd.Period(f"2003-{day}" if yearly else day) for day in given]
        (start, _), (_, end) = ((each.start_time, each.end_time) for each in ends)
    except ValueError, AttributeError:
        start = end = None
    if start is None or (end < start and not yearly):
        raise InputError(
            '`season` is its first and last day, such as ("2023-09-01", "2024-08-31") or ("09-01", "08-31"), '
            f"not {season}."
        )
    first, last = days_of([str(start.date()), str(end.date())])
    return first, years_later(last, 1) if last < first else last, yearly

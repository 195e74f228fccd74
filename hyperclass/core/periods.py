"""Dates as days, and whether two stretches of time are the same."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

YEAR = 365.2425  # days

type Period = tuple[Any, Any]  # the first and last day, or arrays of them


def on_calendar(dates: Sequence[str]) -> bool:
    """Other dates are mere labels, such as 1, 2 and 3."""
    return bool(dates) and all(re.match(r"\d{4}-\d\d", date) for date in dates)


def days_of(dates: Sequence[str]) -> np.ndarray:
    """Since 1970. Dates that are mere labels are evenly spaced."""
    if not on_calendar(dates):
        return np.arange(len(dates), dtype=float)
    return (np.array(dates, "datetime64[s]") - np.datetime64("1970")) / np.timedelta64(1, "D")


def dates_of(days: Any) -> list[str]:
    """With the time of day only if some have one."""
    seconds = np.round(np.atleast_1d(days) * 86400).astype("int64")
    return np.datetime_as_string(
        seconds.astype("datetime64[s]"), "s" if (seconds % 86400).any() else "D"
    ).tolist()


def years_later(day: float, years: int) -> float:
    """The same day of the same month."""
    month = np.datetime64(int(np.floor(day)), "D").astype("datetime64[M]")
    return day + float(((month + np.timedelta64(years, "Y")).astype("datetime64[D]") - month).astype(int))


def period_of(text: str) -> Period | None:
    """Of "2024-04-01" or "2024-04-01/2024-09-30"."""
    return tuple(days_of(dates)[[0, -1]]) if on_calendar(dates := text.split("/")) else None


def year_around(period: Period) -> Period:
    """At least a year: what was seen on one day speaks for its season."""
    middle = (period[0] + period[1]) / 2
    return np.minimum(period[0], middle - YEAR / 2), np.maximum(period[1], middle + YEAR / 2)


def coincide(one: Period, other: Period) -> Any:
    """Whether they share at least half of the shorter."""
    shared = np.minimum(one[1], other[1]) - np.maximum(one[0], other[0])
    return shared >= np.minimum(one[1] - one[0], other[1] - other[0]) / 2

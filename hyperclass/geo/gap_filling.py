"""Fill the gaps in a stack of dates."""

from collections import defaultdict

import numpy as np

from ..core.bands import Bands


def fill_gaps(values: np.ndarray, bands: Bands) -> np.ndarray:
    """Interpolate each band along time, in place. Before the first and after the last value, it is held.

    `values` is a C-contiguous (band, y, x). A pixel that no date saw stays NaN.
    """
    days = _days(bands.dates)
    series = defaultdict(list)
    for index in sorted(
        (i for i, band in enumerate(bands) if band.date), key=lambda index: days[bands[index].date]
    ):
        series[bands[index].undated.label].append(index)

    planes = values.reshape(len(values), -1)
    gaps, plan = np.isnan(planes), None
    for indices in series.values():
        first = min(indices)
        layout = [(index - first, days[bands[index].date]) for index in indices]
        # Clouds hide every band alike, so the last band's plan usually serves.
        if plan is None or plan.layout != layout or not np.array_equal(plan.gaps, gaps[indices]):
            plan = _Plan(gaps[indices], layout)
        flat = planes[first:].reshape(-1)
        before = flat.take(plan.before)
        flat[plan.targets] = before + (flat.take(plan.after) - before) * plan.weights
    return values


class _Plan:
    """For each gap, where the values before and after it lie, and how far between them it is."""

    def __init__(self, gaps: np.ndarray, layout: list[tuple[int, float]]) -> None:
        self.gaps, self.layout = gaps, layout
        count, size = gaps.shape
        numbers = np.arange(count, dtype="int16")[:, None]
        last, following = np.where(gaps, -1, numbers), np.where(gaps, count, numbers)
        for date in range(1, count):
            np.maximum(last[date], last[date - 1], out=last[date])
            np.minimum(following[-date - 1], following[-date], out=following[-date - 1])
        places = np.flatnonzero(gaps & ~gaps.all(axis=0))
        dates, pixels = np.divmod(places, size)
        before, after = last.take(places), following.take(places)
        before, after = np.where(before < 0, after, before), np.where(after == count, before, after)
        starts = np.array([plane * size for plane, _ in layout])
        days = np.array([day for _, day in layout], "float32")
        self.targets, self.before, self.after = (
            starts.take(date) + pixels for date in (dates, before, after)
        )
        start = days.take(before)
        self.weights = (days.take(dates) - start) / np.maximum(days.take(after) - start, 1e-6)


def _days(dates: list[str]) -> dict[str | None, float]:
    """Days since the first date. Dates that are mere labels are evenly spaced."""
    if all(date[4:5] == "-" for date in dates):
        times = np.array(dates, "datetime64[s]")
        return dict(zip(dates, (times - times[0]) / np.timedelta64(1, "D"), strict=True))
    return {date: float(number) for number, date in enumerate(dates)}

"""Stacks of any year on a model's steps, and a stack of many years as its seasons."""

import numpy as np
import pandas as pd
import xarray as xr

from ..classifier.drift import drift_of
from ..classifier.season_trial import FEW_DATES
from ..classifier.transforms import Transforms
from ..core.bands import Bands
from ..core.errors import InputError, warn
from ..core.periods import YEAR, Period, coincide, dates_of, days_of, on_calendar
from ..geo.cube import Cube
from ..labels.samples import Samples
from ..scenes.clear_dates import clear_sample, seen_share
from ..scenes.dask_arrays import to_scene
from ..scenes.scene import cube_of, is_foreign, provenance_of
from ..scenes.steps import in_each_year, observed_dates, on_steps, only_year, reach_of, uncovered

SEEN, TOO_LITTLE = 0.5, 0.25  # of the pixels, that are clear near a step
ENOUGH_YEARS = 3


def has_season(bands: Bands) -> bool:
    return len(bands.dates) > 1 and on_calendar(bands.dates)


def seen_dates(scene: xr.DataArray) -> list[str]:
    """The steps that another year must cover. A rainy season that hid the ground here may hide it there."""
    if not has_season(bands := Bands.of(scene)):
        return []
    steps = days_of(bands.dates)
    shares = seen_share(*clear_sample(cube_of(scene)), steps, reach_of(steps) / 2)
    return [date for date, share in zip(bands.dates, shares, strict=True) if share >= min(SEEN, shares.max())]


def on_season(scene: xr.DataArray, dates: list[str], seen: list[str]) -> xr.DataArray:
    """A stack on these dates of its own year. Any other scene is left for its bands to be matched."""
    cube = cube_of(scene)
    if not seen or not has_season(cube.bands) or cube.bands.dates == dates:
        return scene
    needed = np.isin(dates, seen)
    steps = only_year(cube, days_of(dates), needed)
    cube = on_steps(cube, steps)
    # The user's own graph must not be computed before they ask. A gap at first sight gets a closer look.
    if (
        not is_foreign(scene)
        and _clouded(cube, steps, needed, 1)
        and (gap := _clouded(cube, steps, needed, 8))
    ):
        raise gap
    return to_scene(cube, provenance_of(scene))


def _clouded(cube: Cube, steps: np.ndarray, needed: np.ndarray, effort: int) -> InputError | None:
    days, clear = clear_sample(cube, effort)
    if not len(gap := steps[needed & (seen_share(days, clear, steps, reach_of(steps)) < TOO_LITTLE)]):
        return None
    return uncovered(cube, steps, gap[0], days[clear.mean(axis=1) >= TOO_LITTLE], "clear date")


def in_seasons(scenes: list[xr.DataArray], periods: Period) -> list[xr.DataArray]:
    """Scenes to train on: each year that the labels' `periods` call for, all on the steps of the first."""
    first, *others = (season for scene in scenes for season in _seasons_of(scene, periods))
    seen = seen_dates(first) if others else []
    return [first, *(on_season(scene, Bands.of(first).dates, seen) for scene in others)]


def _seasons_of(scene: xr.DataArray, periods: Period) -> list[xr.DataArray]:
    """The stack itself, unless it is far longer than its labels hold. The fullest season comes first."""
    cube = cube_of(scene)
    if not has_season(cube.bands) or not np.isfinite(periods[1] - periods[0]).any():
        return [scene]
    days, season = days_of(cube.bands.dates), _usual(periods)
    if np.ptp(days) < max(np.ptp(season), YEAR) + YEAR / 2:
        return [scene]
    labelled = [year for year in in_each_year(season, days) if coincide(periods, tuple(year)).any()]
    own = [days[(days >= first) & (days < last)] for first, last in labelled]
    if len(steps := max([days[:0], *own], key=len)) < 2:
        return [scene]
    seasons = []
    for year in sorted(in_each_year(steps, days), key=lambda year: year[0] != steps[0]):
        if coincide(periods, (year[0], year[-1])).any() and (part := _part(cube, year)):
            seasons.append(to_scene(part, provenance_of(scene)))
    return seasons or [scene]


def _usual(periods: Period) -> np.ndarray:
    """The first and last day of a label with the commonest start in the year, and length."""
    table = pd.DataFrame({"first": periods[0], "last": periods[1]})
    table = table[np.isfinite(table).all(axis=1)].sort_values(["first", "last"])
    kinds = table.groupby([table["first"] % YEAR // 15, ((table["last"] - table["first"]) / 30).round()])
    return table[kinds["first"].transform("size").pipe(lambda size: size == size.max())].to_numpy()[0]


def _part(cube: Cube, steps: np.ndarray) -> Cube | None:
    days = days_of(observed_dates(cube))
    if not ((days >= steps[0]) & (days <= steps[-1])).any():
        return None
    try:
        only_year(part := on_steps(cube, steps), steps)
    except InputError as error:
        warn(f"The labels of the season from {dates_of(steps)[0]} are left out. {error}")
        return None
    return part


def drift_for(samples: Samples, transforms: Transforms) -> np.ndarray | None:
    """What another year may add to the features, unless the samples are of enough years to show it."""
    dates, years = samples.bands.dates, {date[:4] for date in set(samples["date"])}
    if not has_season(samples.bands) or len(dates) < FEW_DATES or len(years) >= ENOUGH_YEARS:
        return None
    return drift_of(samples.values, samples.bands.series(), days_of(dates), transforms)

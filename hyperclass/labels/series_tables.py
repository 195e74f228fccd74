"""Tables of labelled time series: a row for each sample, and a column for each band on each step."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import xarray as xr

from ..core.addresses import LAYER_MARK
from ..core.errors import InputError, listing
from ..core.periods import YEAR, dates_of, days_of
from ..geo.tables import TEXT_TABLES, WORKBOOKS, numbers
from ..geo.vectors import open_table, source_name
from .label_dates import periods_of

FEW_STEPS = 3
MOST_OFFSET = 31  # days by which the rows' seasons may start apart
_STEP = r"t(?P<number>\d+)|x?(?P<year>(?:19|20)\d\d)[-_.]?(?P<month>[01]\d)[-_.]?(?P<day>[0-3]\d)"
_HEADING = re.compile(rf"(?:(?P<before>.+)[_. ])?(?:{_STEP})(?:[_. ](?P<after>.+))?", re.IGNORECASE)


class SeriesTable(NamedTuple):
    name: str
    attributes: pd.DataFrame  # with the places, if it has them
    values: xr.DataArray  # (time, band, row)
    first_days: np.ndarray  # of each row's own season, infinite if it is not known
    assumed: str  # what the table left open, for a note


def series_table(source: Any, layer: str | None, encoding: str | None) -> SeriesTable | None:
    """None for any other labels."""
    suffix = (
        Path(str(source).partition(LAYER_MARK)[0]).suffix if isinstance(source, str | os.PathLike) else ""
    )
    if not isinstance(source, pd.DataFrame) and suffix.lower() not in (*TEXT_TABLES, *WORKBOOKS):
        return None
    table, name = open_table(source, layer, encoding), source_name(source)
    found = {column: match for column in table.columns if (match := _HEADING.fullmatch(str(column).strip()))}
    columns = {(_step(match), match["before"] or match["after"] or "value"): c for c, match in found.items()}
    steps, bands = (list(dict.fromkeys(key[part] for key in columns)) for part in (0, 1))
    polygons = isinstance(table, gpd.GeoDataFrame) and table.geom_type.str.contains("Polygon").any()
    if len(steps) < FEW_STEPS or len({*map(type, steps)}) > 1 or polygons:
        return None
    wanted = [(step, band) for step in sorted(steps) for band in bands]
    if missing := [f"{band} on step {step}" for step, band in wanted if (step, band) not in columns]:
        raise InputError(f"{name} has no column for {listing(missing, 4)}. Add it, blank if need be.")
    values = numbers(table[[columns[key] for key in wanted]], name).T.reshape(len(steps), len(bands), -1)
    attributes = table.drop(columns=list(found))
    if isinstance(steps[0], str):
        dates, assumed, first = sorted(steps), "", np.full(len(table), days_of([min(steps)])[0])
    else:
        first, last = periods_of(attributes, name)
        dates, assumed = _dates(np.array(sorted(steps)), first, last, name)
    coords = {"time": dates, "band": bands}
    array = xr.DataArray(values.astype(np.float32), coords, ("time", "band", "row"))
    return SeriesTable(name, attributes, array, first, assumed)


def _step(heading: re.Match) -> Any:
    return int(heading["number"]) if heading["number"] else "-".join(heading.group("year", "month", "day"))


def _dates(steps: np.ndarray, first: np.ndarray, last: np.ndarray, name: str) -> tuple[list[str], str]:
    """Those of the commonest season, whose steps are evenly spaced."""
    if not (known := np.isfinite(last - first)).any():
        return [*map(str, steps)], f"{name} has no start_date, so a stack's dates are matched in order."
    start, length = (pd.Series(days[known]).mode()[0] for days in (first, last - first))
    offsets = np.abs((first[known] - start + YEAR / 2) % YEAR - YEAR / 2)
    if offsets.max() > MOST_OFFSET:
        one, other = dates_of(np.floor([start, first[known][offsets.argmax()]]))
        raise InputError(
            f"The series of {name} begin at different times of the year, such as {one} and {other}. "
            "Cut them to one season."
        )
    # A season of about a year ends where the next begins, and a shorter one on its last step.
    span = np.ptp(steps)
    spacing = YEAR / (span + 1) if abs(length - YEAR) < 2 else (length - 1) / span
    spacing = round(spacing) if abs(spacing - round(spacing)) < 0.01 * spacing else spacing
    assumed = (
        f"The {len(steps)} steps of {name} were taken to be {spacing:.3g} days apart, from start_date. "
        "If they are not, give the last one's day in end_date."
    )
    return dates_of(np.round(start + spacing * (steps - steps[0]))), assumed

"""Files whose bands are dates."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from ..core.bands import Band
from ..geo.cube import Cube
from ..geo.quality_layers import quality_named
from ..geo.regridding import join
from .band_selection import items
from .dates import date_in, without_date
from .stacks import distinct_parts, stated_dates, stem_of


def with_band_dates(cube: Cube) -> Cube:
    """If every band's name holds a date, as in NDVI_2024-04-01. One with cloud masks is split instead."""
    if cube.bands.dates or len(cube.bands) < 2 or not cube.bands.named:
        return cube
    labels = [str(band.label) for band in cube.bands]
    dates = [*takewhile(bool, map(date_in, labels))]
    if len(dates) < len(labels) or len(set(dates)) < 2 or any(map(quality_named, labels)):
        return cube
    words = [re.findall(r"[^\W_]+", without_date(label)) for label in labels]
    everywhere = set(words[0]).intersection(*words)
    often = {word for word in set().union(*words) if sum(word in own for own in words) >= len(set(dates))}
    kept = (often - everywhere) or (often - {"X"})  # R puts an X before a name that begins with a digit
    names = ["_".join(word for word in own if word in kept) or stem_of(cube) for own in words]
    bands = [
        replace(band, label=name).on(date) for band, name, date in zip(cube.bands, names, dates, strict=True)
    ]
    whole = len({band.label for band in bands}) == len(bands) == len(set(names)) * len(set(dates))
    return cube.with_channels(band=bands).in_date_order() if whole else cube


def on_timeline(cubes: Sequence[Cube], dates: Any) -> Cube | None:
    """If each file is one band on all the `dates` that were stated."""
    count = 0 if isinstance(dates, bool | None) else len(items(dates))
    if count < 2 or count == len(cubes) or any(len(cube.bands) != count for cube in cubes):
        return None
    stems, stated = [*map(stem_of, cubes)], stated_dates(dates, count)
    if len(set(stated)) < count:
        return None
    names = distinct_parts(stems) if len(cubes) > 1 else stems
    bands = [Band(name).on(date) for name in names for date in stated]
    return join(cubes).with_channels(band=bands).in_date_order()

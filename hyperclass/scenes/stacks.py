"""Make one scene of several files: as its bands, or as its dates."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ..core.band_matching import match
from ..core.errors import InputError, listing
from ..geo import paths
from ..geo.cube import Cube
from ..geo.regridding import join, overlap
from ..geo.xarrays import date_labels
from .band_selection import items

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)")
_BAND = re.compile(r"(?<![a-z0-9])B\d{1,3}A?(?![a-z0-9])", re.IGNORECASE)
_TILES = "If they are neighbouring tiles, make a VRT of them (gdalbuildvrt) and give that."


def by_date(sources: Sequence[Sequence[Cube]], dates: Any = None) -> dict[str, Cube]:
    """The cube of each date, in order, from the cubes of each source. Undated files are bands of one."""
    cubes = [cube for source in sources for cube in source]
    sources = sources if len(sources) > 1 else [[cube] for cube in cubes]
    found = [cube.facts.date or _date_in(cube.facts.name) for cube in cubes]
    if not isinstance(dates, bool | None) or (dates and not all(found)):
        stated = [str(n + 1) for n in range(len(sources))] if dates is True else _stated(dates, len(sources))
        found = [date for date, source in zip(stated, sources, strict=True) for _ in source]
    elif dates is False or not all(found) or (dates is None and _are_unlike(cubes, found)):
        found = [""] * len(cubes)
    groups = defaultdict(list)
    for date, cube in zip(found, cubes, strict=True):
        groups[date].append(cube)
    order = sorted(groups, key=lambda date: (len(date), date))
    return {date: _as_bands(groups[date]).knowing(date=date) for date in order}


def _date_in(path: str) -> str:
    """The date in the name of the file, or else of its folder."""
    found = _DATE.search(paths.name(path)) or _DATE.search(paths.name(paths.parent(path)))
    date = f"{found[1]}-{found[3]}-{found[4]}" if found else ""
    return date if date and pd.notna(pd.to_datetime(date, errors="coerce")) else ""


def _are_unlike(cubes: Sequence[Cube], dates: Sequence[str]) -> bool:
    """Whether these are different layers made on different days, such as red_0301 and slope_0517."""
    words = {tuple(re.findall(r"[^\W\d_]{3,}", paths.name(cube.facts.name))) for cube in cubes}
    return len(words) > 1 and len(set(dates)) == len(cubes) and all(len(cube.bands) == 1 for cube in cubes)


def _stated(dates: Any, count: int) -> list[str]:
    given = [str(date) for date in items(dates)]
    if len(given) != count:
        raise InputError(
            f"There are {count} scenes and {len(given)} dates. Give one date for each, in order."
        )
    try:
        times = pd.to_datetime(given, format="ISO8601").to_numpy()
    except ValueError as error:
        raise InputError(f"Cannot read the dates {listing(given)}. Write them as 2024-06-30.") from error
    distinct, places = np.unique(times, return_inverse=True)
    return np.array(date_labels(distinct))[places].tolist()


def _as_bands(cubes: Sequence[Cube]) -> Cube:
    if len(cubes) == 1:
        return cubes[0]
    first = cubes[0]
    for cube in cubes[1:]:
        if (
            cube.grid != first.grid
            and min(overlap(first.grid, cube.grid), overlap(cube.grid, first.grid)) < 0.9
        ):
            raise InputError(f"{first.facts.name} and {cube.facts.name} cover different ground. {_TILES}")
        if (
            len(cube.bands) > 1
            and cube.bands == first.bands
            and (cube.bands.named or cube.bands[0].wavelength)
        ):
            raise InputError(
                f"{first.facts.name} and {cube.facts.name} have the same bands. If they are dates, "
                "state them with `dates`, or put them in the file names as 2024-06-30."
            )
    joined = join(cubes).knowing(name=f"{first.facts.name} and {len(cubes) - 1} more")
    own = [band.label for band in joined.bands]
    if joined.bands.named and len(set(own)) == len(own):
        return joined
    names = _distinct_parts([paths.name(cube.facts.name).rsplit(".", 1)[0] for cube in cubes])
    own = [
        name if len(cube.bands) == 1 else f"{name} {band.label}"
        for name, cube in zip(names, cubes, strict=True)
        for band in cube.bands
    ]
    return joined.with_channels(
        label=own if all(names) and len(set(own)) == len(own) else list(range(1, len(own) + 1))
    )


def _distinct_parts(stems: list[str]) -> list[str]:
    """What tells the files apart, which is likely to name the same band in another scene."""
    codes = [found[-1].upper() for stem in stems if (found := _BAND.findall(stem))]
    if len(set(codes)) == len(stems):
        return codes
    words = [re.split(r"[_\-. ]+", stem) for stem in stems]
    start, end = _shared(words), _shared([each[::-1] for each in words])
    return ["_".join(each[start : len(each) - end]) for each in words]


def _shared(words: list[list[str]]) -> int:
    """How many words all begin with."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))


def stack(dated: dict[str, Cube]) -> Cube:
    """One cube on the grid of the first date, with the bands of the date that has fewest."""
    first = next(iter(dated.values()))
    if len(dated) == 1:
        return first
    bands = min((cube.bands for cube in dated.values()), key=len)
    parts = []
    for date, cube in dated.items():
        name = cube.facts.name
        if cube.grid != first.grid and overlap(first.grid, cube.grid) < 0.5:
            raise InputError(f"{first.facts.name} and {name} hardly overlap. {_TILES}")
        if cube.facts.units != first.facts.units and "reflectance" in (cube.facts.units, first.facts.units):
            raise InputError(
                f"Only one of {first.facts.name} and {name} is known to be reflectance. "
                "Stack scenes of one kind."
            )
        indices, weights = (
            ([0], None)
            if len(cube.bands) == 1
            else match(bands, cube.bands, source=name, quiet=cube.bands == bands)
        )
        if weights is not None:
            raise InputError(
                f"{name} has other band centres than the other dates. Stack scenes of one sensor."
            )
        parts.append(cube.pick(indices).with_channels(band=[band.on(date) for band in bands]))
    joined = join(parts, first.grid)
    name = f"{first.facts.name} and {len(dated) - 1} more dates"
    return joined.knowing(name=name, date="", rgb=first.facts.rgb)

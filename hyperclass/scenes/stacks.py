"""Make one scene of several files: as its bands, its tiles or its dates."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ..core.band_matching import match
from ..core.errors import InputError, listing, warn
from ..core.units import check_units
from ..geo import paths
from ..geo.cube import Cube
from ..geo.grid import Grid
from ..geo.mosaic import Mosaic, enclosing
from ..geo.quality_layers import quality_named
from ..geo.regridding import join, overlap
from ..geo.xarrays import date_labels
from .band_selection import items
from .dates import date_in
from .quality_files import layer_of, masked_by, owners, shared_words
from .tiles import same_ground, tiles_among

COVERS = 0.9  # of a scene, that a layer must
_BAND = re.compile(r"(?<![a-z0-9])B\d{1,3}A?(?![a-z0-9])", re.IGNORECASE)


def by_date(sources: Sequence[Sequence[Cube]], dates: Any = None) -> dict[str, list[Cube]]:
    """The tiles of each date, in order, from the cubes of each source. Undated files are bands of one."""
    layers = [cube for source in sources for cube in source if layer_of(cube)]
    if measured := [kept for source in sources if (kept := [cube for cube in source if cube not in layers])]:
        sources = measured
    cubes = [cube for source in sources for cube in source]
    sources = sources if len(sources) > 1 else [[cube] for cube in cubes]
    found = [cube.facts.date or date_in(cube.facts.name) for cube in cubes]
    times = [f"{cube.facts.date}T{cube.facts.time}" for cube in cubes]
    if all(cube.facts.time for cube in cubes) and _passes_twice(cubes):
        found = stated_dates(times, len(cubes))
    if not isinstance(dates, bool | None) or (dates and not all(found)):
        stated = (
            [str(n + 1) for n in range(len(sources))] if dates is True else stated_dates(dates, len(sources))
        )
        found = [date for date, source in zip(stated, sources, strict=True) for _ in source]
    elif dates is False or not all(found) or (dates is None and are_unlike(cubes, found)):
        if (
            dates is None
            and len({date_in(layer.facts.name) for layer in layers} - {""}) > 1
            and not all(found)
        ):
            undated = listing(cube.facts.name for cube, date in zip(cubes, found, strict=True) if not date)
            raise InputError(
                f"The cloud masks have dates, but {undated} has none. Put one in its name, or leave it out."
            )
        found = [""] * len(cubes)
    groups = defaultdict(list)
    for date, cube in zip(found, cubes, strict=True):
        groups[date].append(cube)
    order = sorted(groups, key=lambda date: (len(date), date))
    dated = {
        date: [tile.knowing(date=date) for tile in tiles_among(groups[date], _as_bands)] for date in order
    }
    names = [[cube.facts.name for cube in groups[date]] for date in order]
    for layer in layers if measured else ():
        for index in owners(layer.facts.name, names):
            dated[order[index]] = _under(layer, dated[order[index]])
    return dated


def _passes_twice(cubes: Sequence[Cube]) -> bool:
    """Whether a place was seen twice in a day. The frames of one pass are seconds apart too, but adjoin."""
    return any(
        one.facts.date == other.facts.date
        and one.facts.time != other.facts.time
        and overlap(one.grid, other.grid) >= 0.5
        for one, other in combinations(cubes, 2)
    )


def _under(layer: Cube, tiles: list[Cube]) -> list[Cube]:
    """A cloud file with the footprint of a tile is that tile's alone: its neighbour may be clear there."""
    own = same_ground([layer, *tiles])[0, 1:] if len(tiles) > 1 else np.ones(1, bool)
    return [
        masked_by(tile, layer) if its or not own.any() else tile for tile, its in zip(tiles, own, strict=True)
    ]


def dates_within(cube: Cube) -> list[Cube]:
    """Earth Engine's `toBands` puts each image's name before its bands'. Each keeps its own cloud mask."""
    masks = [(str(band.label), layer.name) for band in cube.bands if (layer := quality_named(band.label))]
    images = dict.fromkeys(label.removesuffix(name) for label, name in masks)
    dates = [date_in(image) for image in images]
    if len(set(dates)) < max(2, len(dates)) or not all(dates) or cube.bands.dates:
        return [cube]
    parts = [
        cube.pick([i for i, band in enumerate(cube.bands) if str(band.label).startswith(image)])
        for image in images
    ]
    if sum(len(part.bands) for part in parts) != len(cube.bands):
        return [cube]
    return [
        part.with_channels(label=[str(band.label).removeprefix(image) for band in part.bands]).knowing(
            date=date
        )
        for part, image, date in zip(parts, images, dates, strict=True)
    ]


def are_unlike(cubes: Sequence[Cube], dates: Sequence[str]) -> bool:
    """Whether these are different layers made on different days, such as red_0301 and slope_0517."""
    alike = cubes[0].bands.named and len({cube.bands for cube in cubes}) == 1
    return (
        not alike
        and len(set(map(words_in, cubes))) > 1
        and len(set(dates)) == len(cubes)
        and all(len(cube.bands) == 1 for cube in cubes)
    )


def stem_of(cube: Cube) -> str:
    return paths.name(cube.facts.name).rsplit(".", 1)[0]


def words_in(cube: Cube) -> tuple[str, ...]:
    """Of its name, which the files of one series share."""
    return tuple(re.findall(r"[^\W\d_]{3,}", stem_of(cube)))


def stated_dates(dates: Any, count: int) -> list[str]:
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
    first, grid = cubes[0], _common_grid(cubes)
    for cube in cubes[1:]:
        if (
            len(cube.bands) > 1
            and cube.bands == first.bands
            and (cube.bands.named or cube.bands[0].wavelength)
        ):
            raise InputError(
                f"{first.facts.name} and {cube.facts.name} have the same bands. If they are dates, "
                "state them with `dates`, or put them in the file names as 2024-06-30."
            )
    joined = join(cubes, grid).knowing(name=f"{first.facts.name} and {len(cubes) - 1} more")
    own = [band.label for band in joined.bands]
    if joined.bands.named and len(set(own)) == len(own):
        return joined
    names = distinct_parts([*map(stem_of, cubes)])
    own = [
        name if len(cube.bands) == 1 else f"{name} {band.label}"
        for name, cube in zip(names, cubes, strict=True)
        for band in cube.bands
    ]
    return joined.with_channels(
        label=own if all(names) and len(set(own)) == len(own) else list(range(1, len(own) + 1))
    )


def _common_grid(cubes: Sequence[Cube]) -> Grid:
    """The grid that has most bands, or a finer band's of the same ground and CRS. Layers may cover more."""
    counts: Counter[Grid] = Counter()
    for cube in cubes:
        counts[cube.grid] += len(cube.bands)
    covered = [
        grid for grid in counts if all(grid == other or overlap(grid, other) >= COVERS for other in counts)
    ]
    measured = [cube.grid for cube in _without_layers(cubes)]
    main = max(measured, key=lambda grid: (counts[grid], grid in covered))
    if main not in covered:
        own = next(cube for cube in cubes if cube.grid == main)
        short = min(cubes, key=lambda cube: overlap(main, cube.grid))
        raise InputError(
            f"{own.facts.name} and {short.facts.name} cover different ground. "
            "Clip the larger to the smaller. If they are tiles of a mosaic, give them the same bands."
        )
    finer = [grid for grid in measured if grid in covered and grid.crs == main.crs]
    return min([main, *finer], key=lambda grid: abs(grid.transform.determinant))


def _without_layers(cubes: Sequence[Cube]) -> Sequence[Cube]:
    """A layer is one band that is not known as a sensor's, beside others that are."""
    known = [
        cube
        for cube in cubes
        if len(cube.bands) > 1 or cube.bands[0].wavelength or _BAND.search(paths.name(cube.facts.name))
    ]
    return known or cubes


def distinct_parts(stems: list[str]) -> list[str]:
    """What tells the files apart, which is likely to name the same band in another scene."""
    codes = [found[-1].upper() for stem in stems if (found := _BAND.findall(stem))]
    if len(set(codes)) == len(stems):
        return codes
    words = [re.split(r"[_\-. ]+", stem) for stem in stems]
    start, end = shared_words(words), shared_words([each[::-1] for each in words])
    return ["_".join(each[start : len(each) - end]) for each in words]


def stack(dated: dict[str, Cube]) -> Cube:
    """One cube on the grid of the first date, with the bands of the date that has fewest."""
    first = next(iter(dated.values()))
    if len(dated) == 1:
        return first
    bands = min((cube.bands for cube in dated.values()), key=len)
    parts, lost = [], list[str]()
    tiled = any(isinstance(cube.reader, Mosaic) for cube in dated.values())  # a date may lack a tile
    grid = enclosing([cube.grid for cube in dated.values()]) if tiled else first.grid
    for date, cube in dated.items():
        name = cube.facts.name
        if not tiled and cube.grid != grid and overlap(grid, cube.grid) < 0.5:
            raise InputError(
                f"{first.facts.name} and {name} hardly overlap, so they are not dates of one place. To make "
                "a mosaic of them, state the same date for both in `dates`."
            )
        if cube is not first:
            check_units(first.facts.name, first.facts.units, name, cube.facts.units)
        if "" in (units := {cube.facts.units, first.facts.units}) and "reflectance" in units:
            raise InputError(
                f"Only one of {first.facts.name} and {name} is known to be reflectance. "
                "Stack scenes of one kind, or state their `units`."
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
        lost += [str(band) for index, band in enumerate(cube.bands) if index not in indices]
        parts.append(cube.pick(indices).with_channels(band=[band.on(date) for band in bands]))
    joined = join(parts, grid)
    if lost := list(dict.fromkeys(lost)):
        fewest = min(dated.values(), key=lambda cube: len(cube.bands)).facts.name
        warn(f"{fewest} lacks {listing(lost)}, so no date has those. Leave that date out to keep them.")
        joined = joined.knowing(
            dropped=(*joined.facts.dropped, *((band, "not on every date") for band in lost))
        )
    if joined.facts.masked_by and (
        bare := [date for date, cube in dated.items() if not cube.facts.masked_by]
    ):
        joined = joined.noting(f"Clouds are not masked on {listing(bare)}.")
    name = f"{first.facts.name} and {len(dated) - 1} more dates"
    return joined.knowing(name=name, date="", rgb=first.facts.rgb)

"""Which of the files given to `train` or `classify` make one scene."""

import os
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..core.addresses import listed
from ..core.bands import Bands
from ..core.errors import InputError, InputWarning
from ..core.periods import YEAR, days_of, on_calendar
from ..geo.cube import Cube
from ..geo.regridding import overlap
from .dates import date_in
from .scene import cube_of, open_scene
from .sources import split_sources
from .stacks import COVERS
from .undated_layers import could_be_layer

SEASON_DATES = 4  # so many dates of one place are a season. Fewer may be meant as scenes of their own


class Grouping(NamedTuple):
    scenes: list  # each a path, or a list of them
    layers: list[str]  # the files that go with every scene

    def sources(self) -> list:
        return [[*listed(scene), *self.layers] if self.layers else scene for scene in self.scenes]

    def as_one(self) -> Grouping:
        return Grouping([[file for scene in self.scenes for file in listed(scene)]], self.layers)


def scenes_to_train(source: Any, separate: bool = False, **options: Any) -> list[xr.DataArray]:
    """A list is several scenes, unless it is of band files, a season's dates, or dates with a layer."""
    sources = listed(source)
    if not sources or not all(isinstance(each, str | os.PathLike) for each in sources):
        return [open_scene(each, **options) for each in sources or [[]]]
    if options.get("dates"):
        return [open_scene(sources, **options)]
    found = (not separate and _by_year(sources, options)) or _with_layers(split_sources(sources))
    if len(found.scenes) > 1 and not separate and not _is_stack(found.scenes[0]):
        meant = found.layers or options.keys() & {"season", "step"} or not isinstance(source, list | tuple)
        if meant or len(found.scenes) >= SEASON_DATES:
            (whole,) = found.as_one().sources()
            if (cube := _glance(whole)) and len(cube.bands.dates) >= (2 if meant else SEASON_DATES):
                return [open_scene(whole, **options)]
    alone = found.layers and len(found.scenes) == 1  # in the order given, as every command opens them
    return [open_scene(each, **options) for each in ([sources] if alone else found.sources())]


def scenes_to_map(sources: Sequence[str], bands: Bands | None, options: dict[str, Any]) -> Grouping:
    """For a model of these bands. Single dates make one scene if asked, or if the model needs a stack."""
    if options.get("dates"):
        return Grouping([list(sources)], [])
    stacked = (bands and len(bands.dates) > 1) or options.keys() & {"season", "step"}
    if stacked and (years := _by_year(sources, options)):
        return years
    found = Grouping(split_sources(sources), [])
    if len(found.scenes) == 1:
        return found
    if bands and not all(band.date or (band.wavelength and not bands.dates) for band in bands):
        layered = _with_layers(found.scenes)
        known = bands.dates or len(bands.measured()) < len(bands)  # that the model has layers
        if layered.layers and (known or len(bands) > len(cube_of(layered.scenes[0]).bands)):
            found = layered
    return found.as_one() if stacked and not _is_stack(found.scenes[0]) else found


def _by_year(sources: Sequence[Any], options: dict[str, Any]) -> Grouping | None:
    """Folders or globs of dates that follow each other: a season each, or the parts of one."""
    folders = [source for source in sources if not os.path.isfile(source)]  # noqa: PTH113  (or a URL)
    if len(folders) < 2 or not _is_stack(folders[0]):
        return None
    found, spans = _with_layers(list(sources)), []
    for cube in map(_glance, found.scenes):
        if not (cube and on_calendar(cube.bands.dates)):
            return None
        spans.append(days_of(cube.bands.dates)[[0, -1]])
    ends = np.ravel(sorted(spans, key=min))
    if (np.diff(ends) <= 0).any():
        return None
    return found.as_one() if np.ptp(ends) < YEAR or re.search(r"\d{4}", str(options.get("season"))) else found


def _with_layers(sources: list) -> Grouping:
    """A layer has no date, no wavelengths and fewer bands than the scene whose ground it covers."""
    if len(sources) < 2 or all(date_in(listed(source)[0]) for source in sources):
        return Grouping(sources, [])
    cubes = [*map(_glance, sources)]
    scene = max(filter(None, cubes), key=lambda cube: len(cube.bands), default=None)

    def is_layer(cube: Cube | None) -> bool:
        if not (cube and scene and could_be_layer(cube) and len(cube.bands) < len(scene.bands)):
            return False
        own = cube.bands.named and {band.key for band in cube.bands} <= {band.key for band in scene.bands}
        return not own and cube.grid.comparable(scene.grid) and overlap(scene.grid, cube.grid) >= COVERS

    layers = [source for source, cube in zip(sources, cubes, strict=True) if is_layer(cube)]
    return Grouping([s for s in sources if s not in layers], [file for s in layers for file in listed(s)])


def _is_stack(source: Any) -> bool:
    return bool((cube := _glance(source)) and cube.bands.dates)


def _glance(source: Any) -> Cube | None:
    """What is wrong with a source is said when it is opened for use."""
    with suppress(InputError), warnings.catch_warnings(action="ignore", category=InputWarning):
        return cube_of(source)
    return None

"""Quality layers that come as files of their own, and the scenes that they belong to."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ..geo.cube import Cube
from ..geo.cube_reader import CubeReader
from ..geo.masks import Flags
from ..geo.quality_layers import QualityLayer, quality_file, quality_named
from ..geo.readers.gdal import GdalReader
from ..geo.regridding import placed
from .dates import date_in


def layer_of(cube: Cube) -> QualityLayer | None:
    """What a one-band cube is by its band's or its file's name, unless it is a measurement."""
    if len(cube.bands) > 1 or cube.bands[0].wavelength:
        return None
    return quality_named(cube.bands[0].label) or quality_file(cube.facts.name)


def owners(path: str, scenes: Sequence[Sequence[str]]) -> list[int]:
    """Which scenes, each given by its files, a quality file belongs to.

    A dated one belongs to those of its date. Of several, it goes with those whose paths are most like it.
    """
    dated = any(date_in(file) for files in scenes for file in files)
    date = date_in(path) if dated else ""
    likeness = {
        index: max(shared_words([_words(path), _words(file)]) for file in files)
        for index, files in enumerate(scenes)
        if not date or date in map(date_in, files)
    }
    return [index for index, shared in likeness.items() if shared == max(likeness.values())]


def masked_by(cube: Cube, layer: Cube) -> Cube:
    """The cube under a quality file's mask or, if its codes are not known, with that listed as left out."""
    kind = layer_of(layer)
    assert kind is not None
    cube = cube.knowing(files=(*cube.facts.files, *layer.facts.files))
    if kind.clouds is None:
        return cube.knowing(dropped=(*cube.facts.dropped, (kind.name, "a quality layer")))
    if isinstance(layer.reader, GdalReader):
        layer.reader.use_overviews = False  # they may have averaged its codes
    reader, nodata = CubeReader(placed(layer, cube.frame)), layer.channels[0].nodata
    clouds, fill = (
        [Flags(reader, (0,), m.codes, m.bits, nodata)] if m else [] for m in (kind.clouds, kind.fill)
    )
    cube = replace(cube, clouds=(*cube.clouds, *clouds), if_clouds_kept=(*cube.if_clouds_kept, *fill))
    return cube.knowing(masked_by=tuple(dict.fromkeys([*cube.facts.masked_by, kind.name])))


def _words(path: str) -> list[str]:
    return re.split(r"[/_\-. ]+", path)


def shared_words(words: list[list[str]]) -> int:
    """How many words all begin with."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))))

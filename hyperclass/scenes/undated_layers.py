"""Layers that belong to no date, such as height or soil, beside a stack of dates."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..core.errors import InputError
from ..geo import paths
from ..geo.cube import Cube
from ..geo.mosaic import mosaic
from ..geo.regridding import join, overlap
from .dates import date_in
from .quality_files import layer_of
from .stacks import COVERS, are_unlike, words_in


def layers_among(cubes: Sequence[Cube], dates: Any) -> list[Cube]:
    """None unless the rest are a stack."""
    cubes = [cube for cube in cubes if not layer_of(cube)]
    found = {cube: cube.bands.dates or [cube.facts.date or date_in(cube.facts.name)] for cube in cubes}
    dated = [cube for cube in cubes if all(found[cube])]
    if dates is False or not cubes:
        return []
    plain = [cube for cube in cubes if could_be_layer(cube)]
    if len({date for cube in dated for date in found[cube]}) < 2:
        widest = max(len(cube.bands) for cube in cubes)
        return [cube for cube in plain if dates and cube not in dated and len(cube.bands) == 1 < widest]
    # A layer's name may hold the day that it was made, but is like no other date's.
    kinds = Counter(map(words_in, dated))
    (usual, count), days = kinds.most_common(1)[0], Counter(found[cube][0] for cube in dated)
    layers = [
        cube
        for cube in plain
        if cube not in dated
        or (
            count > 2
            and kinds[words_in(cube)] == days[found[cube][0]] == 1
            and not {*usual} & {*words_in(cube)}
        )
    ]
    rest = [cube for cube in dated if cube not in layers]
    if dates is None and are_unlike(rest, [found[cube][0] for cube in rest]):
        return []
    return [cube for cube in layers if len(cube.bands) == 1 or cube.bands != rest[0].bands]


def could_be_layer(cube: Cube) -> bool:
    return not (cube.facts.date or cube.bands.dates or any(band.wavelength for band in cube.bands))


def with_layers(stack: Cube, layers: Sequence[Cube]) -> Cube:
    """On the stack's grid, each under its band's name or else its file's. Those that cover part are tiles."""
    if not layers:
        return stack
    whole = [layer for layer in layers if overlap(stack.grid, layer.grid) >= COVERS]
    if tiles := [layer for layer in layers if layer not in whole]:
        whole.append(mosaic(tiles) if len({tile.bands for tile in tiles}) == 1 else tiles[0])
        if overlap(stack.grid, whole[-1].grid) < COVERS:
            raise InputError(
                f"{tiles[0].facts.name} does not cover {stack.facts.name}. Give a layer of all its ground."
            )
    labels = Counter(band.label for layer in whole for band in layer.bands)
    named = [
        layer
        if layer.bands.named and all(labels[band.label] == 1 for band in layer.bands)
        else _by_file(layer)
        for layer in whole
    ]
    joined = join([stack.with_channels(date=None), *named], stack.grid)  # undated, it keeps its gaps
    bands = [band for cube in (stack, *named) for band in cube.bands]
    return joined.with_channels(band=bands).knowing(rgb=stack.facts.rgb)


def _by_file(layer: Cube) -> Cube:
    stem = re.sub(r"\.\w+( and \d+ more.*)?$", "", paths.name(layer.facts.name))
    return layer.with_channels(label=[f"{stem} {b.label}" for b in layer.bands] if layer.bands[1:] else stem)

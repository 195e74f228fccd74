"""Tell the tiles of a mosaic from the bands and layers of one place."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ..geo import paths
from ..geo.cube import Cube
from ..geo.mosaic import boxes_on, mosaic

SAME_GROUND = 0.9  # of each other's


def tiles_among(cubes: Sequence[Cube], as_bands: Callable[[Sequence[Cube]], Cube]) -> list[Cube]:
    """The tiles that the files of one date make; only one if they are all of one place."""
    first = cubes[0]
    if len(cubes) == 1 or not all(
        cube.grid.georeferenced and cube.grid.comparable(first.grid) for cube in cubes
    ):
        return [as_bands(cubes)]
    if (
        first.facts.date
        and first.bands.named
        and len({(_kind(cube), cube.facts.date) for cube in cubes}) == 1
    ):
        return list(cubes)  # products of one day, which may be parts of one frame
    places = defaultdict(list)
    for cube, same in zip(cubes, same_ground(cubes), strict=True):
        places[same.argmax()].append(cube)
    if len(places) == 1:
        return [as_bands(cubes)]
    kinds, files = defaultdict(list), {}
    for own in places.values():
        files[tile := as_bands(own)] = own
        kinds[_kind(tile)].append(tile)
    tiled = [tiles for tiles in kinds.values() if _are_tiles(tiles)]
    if len(kinds) == len(tiled) == 1:
        return tiled[0]
    # Tiles with a layer, or with other tiles: each mosaic stands where its first file did.
    used = {file for tiles in tiled for tile in tiles for file in files[tile]}
    heads = {files[tiles[0]][0]: mosaic(tiles) for tiles in tiled}
    return [as_bands([heads.get(cube, cube) for cube in cubes if cube in heads or cube not in used])]


def covered(cubes: Sequence[Cube]) -> np.ndarray:
    """The share of each cube's box (rows) that each other's covers (columns)."""
    low, high = boxes_on(cubes[0].grid, [cube.grid for cube in cubes]).transpose(1, 0, 2)
    with np.errstate(invalid="ignore"):
        common = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(min=0).prod(axis=2)
        shares = np.nan_to_num(common / (high - low).prod(axis=1)[:, None])
    np.fill_diagonal(shares, 1)
    return shares


def same_ground(cubes: Sequence[Cube]) -> np.ndarray:
    shares = covered(cubes)
    return np.minimum(shares, shares.T) >= SAME_GROUND


def _kind(cube: Cube) -> frozenset:
    return frozenset(band.key if cube.bands.named else (band.key, band.wavelength) for band in cube.bands)


def _are_tiles(cubes: Sequence[Cube]) -> bool:
    """Of cubes with like bands. Where those are mere numbers, they may be different layers after all."""
    bands = cubes[0].bands
    if len(cubes) == 1 or bands.named or bands[0].wavelength:
        return len(cubes) > 1
    shares = covered(cubes)
    if (shares.min(axis=1) >= SAME_GROUND).any():  # a scene, and layers that cover it
        return False
    names = {re.sub(r"(?<![b\d])\d+", "", paths.name(cube.facts.name).lower()) for cube in cubes}
    return len(bands) > 1 or len(names) == 1 or (shares - np.eye(len(cubes))).max() < 0.5

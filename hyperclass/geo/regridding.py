"""Put a cube on another grid, by nearest neighbour, and join cubes as bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import InputError
from .cube import Cube, Facts
from .cube_reader import CubeReader
from .grid import Grid
from .masks import Beyond
from .readers.base import numbers
from .readers.combined import Joined, LookedUp, Scaled


def join(cubes: Sequence[Cube], grid: Grid | None = None) -> Cube:
    """All their bands in one cube, by default on the finest of their grids."""
    grid = grid or min((cube.grid for cube in cubes), key=lambda grid: abs(grid.transform.determinant))
    parts = [placed(cube, grid) for cube in cubes]
    channels = [channel for cube in parts for channel in cube.channels]
    reader = Joined([CubeReader(cube) for cube in parts])
    numbered = tuple(replace(channel, index=index) for index, channel in enumerate(channels))
    return Cube(reader, grid, numbered, joint_facts(cubes))


def joint_facts(cubes: Sequence[Cube]) -> Facts:
    return replace(
        cubes[0].facts,
        files=tuple(file for cube in cubes for file in cube.facts.files),
        notes=tuple(dict.fromkeys(note for cube in cubes for note in cube.facts.notes)),
        dropped=tuple(dict.fromkeys(layer for cube in cubes for layer in cube.facts.dropped)),
        masked_by=tuple(dict.fromkeys(layer for cube in cubes for layer in cube.facts.masked_by)),
        rgb=(),
    )


def placed(cube: Cube, grid: Grid) -> Cube:
    own = cube.grid
    if own.georeferenced != grid.georeferenced or (not grid.georeferenced and own.shape != grid.shape):
        raise InputError(
            f"{cube.facts.name} has {own.height} x {own.width} pixels and the scene {grid.height} x "
            f"{grid.width}, and without georeferencing on both they cannot be aligned. Put them on one grid."
        )
    to_source = ~own.transform @ grid.transform
    same_crs = own.crs is None or grid.crs is None or own.crs == grid.crs
    corners = [(0, 0), (grid.width, 0), (0, grid.height)]
    if (
        same_crs
        and own.shape == grid.shape
        and np.allclose([to_source @ c for c in corners], corners, 0, 0.01)
    ):
        return cube
    source = CubeReader(cube)
    channels = tuple(replace(channel, index=index) for index, channel in enumerate(cube.channels))

    turned = np.any(own.turns_from(np.array(grid.bounds[::2])))  # the two count their longitudes differently
    if same_crs and not turned and abs(to_source.b) + abs(to_source.d) < 1e-9:
        (left, right), (top, bottom) = np.sort([~to_source @ (0, 0), ~to_source @ own.shape[::-1]], 0).T
        covers = max(left, top) <= 0.5 and right > grid.width - 0.5 and bottom > grid.height - 0.5
        masks = () if covers else (Beyond([(left, top, right, bottom)]),)
        return Cube(Scaled(source, grid.shape, to_source), grid, channels, cube.facts, masks)
    locate = _Lookup(grid, own)
    return Cube(LookedUp(source, grid.shape, locate, 0), grid, channels, cube.facts, (locate.misses,))


def overlap(grid: Grid, other: Grid) -> float:
    """The share of a grid that another covers."""
    rows, cols = (slice(size // 64, size, max(1, size // 32)) for size in grid.shape)
    return 1 - float(_Lookup(grid, other).misses(rows, cols).mean())


@dataclass(frozen=True)
class _Lookup:
    target: Grid
    source: Grid

    def __call__(self, rows: slice, cols: slice) -> tuple[np.ndarray, np.ndarray]:
        return self.target.pixels_in(self.source, *np.meshgrid(numbers(rows), numbers(cols), indexing="ij"))

    def misses(self, rows: slice, cols: slice) -> np.ndarray:
        return self(rows, cols)[0] < 0

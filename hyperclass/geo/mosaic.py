"""Tiles of the same bands as one cube."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from affine import Affine

from ..core.bands import Band
from ..core.coding import Coding
from ..core.errors import InputError, listing, warn
from ..core.units import check_units
from .cube import Channel, Cube
from .cube_reader import FLOAT, CubeReader
from .grid import Grid
from .readers.base import Reader, extent, place
from .regridding import joint_facts, placed

_SPARSEST = 0.01  # the least share of a mosaic that its tiles cover


def mosaic(tiles: Sequence[Cube]) -> Cube:
    """On the finest grid in their commonest CRS, extended to hold them all."""
    first = tiles[0]
    if len(tiles) == 1:
        return first
    name = f"{first.facts.name} and {len(tiles) - 1} more tiles"
    for tile in tiles[1:]:
        check_units(first.facts.name, first.facts.units, tile.facts.name, tile.facts.units)
    keys = [[band.key for band in tile.bands] for tile in tiles]
    shared = [key for key in keys[0] if all(key in own for own in keys)]
    if lost := {band: None for tile in tiles for band in tile.bands if band.key not in shared}:
        warn(f"Not all of {name} have {listing(lost)}, so the mosaic has not.")
    tiles = [tile.pick([own.index(key) for key in shared]) for tile, own in zip(tiles, keys, strict=True)]

    grid = enclosing([tile.grid for tile in tiles])
    boxes = boxes_on(grid, [tile.grid for tile in tiles]).round().astype(int)
    if np.prod(boxes[:, 1] - boxes[:, 0], axis=1, dtype=float).sum() < _SPARSEST * grid.height * grid.width:
        raise InputError(f"{name} lie too far apart for a mosaic. Open each on its own.")
    parts = []
    for tile, box in zip(tiles, boxes, strict=True):
        # Without their dates, so that gaps are filled along time only where no tile is clear.
        plain = tile.with_channels(band=[Band(number) for number in range(len(shared))])
        parts.append(CubeReader(placed(plain, grid.window(*map(slice, *box, strict=True)))))
    reader = Mosaic(parts, boxes, grid.shape)
    channels = tuple(
        Channel(index, band, float(scale), float(offset), float(nodata))
        for index, (band, scale, offset, nodata) in enumerate(
            zip(tiles[0].bands, *reader.coding, strict=True)
        )
    )
    return Cube(reader, grid, channels, replace(joint_facts(tiles), name=name, rgb=first.facts.rgb))


def enclosing(grids: Sequence[Grid]) -> Grid:
    systems = Counter(next(other.crs for other in grids if other.crs == grid.crs) for grid in grids)
    own = (grid for grid in grids if grid.crs == systems.most_common(1)[0][0])
    main = min(own, key=lambda grid: float(f"{abs(grid.transform.determinant):.6g}"))
    if not np.isfinite(boxes := boxes_on(main, grids).round()).all():
        raise InputError("The tiles lie too far apart for one CRS. Open each on its own.")
    (top, left), (bottom, right) = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    return Grid(
        int(bottom - top), int(right - left), main.transform @ Affine.translation(left, top), main.crs
    )


def boxes_on(frame: Grid, grids: Sequence[Grid]) -> np.ndarray:
    """For each grid, its least and its greatest row and column on the frame: (grid, 2, 2)."""
    down, across = np.meshgrid(*[np.linspace(0, 1, 17)] * 2)  # an edge may bend in another CRS
    places = np.array([g.positions_in(frame, down * g.height - 0.5, across * g.width - 0.5) for g in grids])
    return np.stack([places.min(axis=(2, 3)), places.max(axis=(2, 3))], axis=1)


class Mosaic(Reader):
    """Each pixel comes whole from one tile: the first of those that have most bands clear there.

    Values stay as stored if the tiles store them alike.
    """

    def __init__(self, tiles: Sequence[CubeReader], boxes: np.ndarray, shape: tuple[int, int]) -> None:
        first = tiles[0]
        self.tiles, self.boxes, self.shape = tiles, boxes, (first.shape[0], *shape)
        self.block, self.compressed = first.block, any(tile.compressed for tile in tiles)
        self.alike = all(np.array_equal(tile.coding, first.coding, equal_nan=True) for tile in tiles)
        self.coding = first.coding if self.alike else Coding.plain(first.shape[0])
        with np.errstate(invalid="ignore", over="ignore"):
            storable = (self.coding.nodata.astype(first.dtype) == self.coding.nodata).all()
        self.dtype = first.dtype if storable and len({tile.dtype for tile in tiles}) == 1 else FLOAT

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        out = np.empty((len(bands), *extent(rows, cols)), self.dtype)
        out[:] = self.coding.nodata[list(bands), None, None]
        near = (self.boxes[:, 0] < (rows.stop, cols.stop)) & (self.boxes[:, 1] > (rows.start, cols.start))
        pieces = {
            number: (_within(rows, *self.boxes[number, :, 0]), _within(cols, *self.boxes[number, :, 1]))
            for number in np.flatnonzero(near.all(axis=1)).tolist()
        }
        pieces = {number: piece for number, piece in pieces.items() if all(extent(*piece))}
        covering, clear = np.zeros((2, *out.shape[1:]), np.int32)
        for piece in pieces.values():
            covering[*place(piece, rows, cols)] += 1
        for number, piece in pieces.items():
            tile, at = self.tiles[number], place(piece, rows, cols)
            corner = self.boxes[number, 0].tolist()
            own = [slice(s.start - by, s.stop - by, s.step) for s, by in zip(piece, corner, strict=True)]
            if covering[*at].max() == 1:
                out[:, *at] = self._recoded(tile, bands, tile.read(bands, *own))
            elif clear[*at].min() < self.shape[0]:  # all bands decide, whichever are asked for
                values = tile.whole(*own)
                count = sum(~np.isnan(_of(tile.coding, [i]).decode(v[None])[0]) for i, v in enumerate(values))
                np.copyto(
                    out[:, *at], self._recoded(tile, bands, values[list(bands)]), where=count > clear[*at]
                )
                clear[*at] = np.maximum(clear[*at], count)
        return out

    def _recoded(self, tile: CubeReader, bands: Sequence[int], values: np.ndarray) -> np.ndarray:
        return values if self.alike else _of(tile.coding, bands).decode(values)


def _of(coding: Coding, bands: Sequence[int]) -> Coding:
    return Coding(*(column[list(bands)] for column in coding))


def _within(span: slice, start: int, stop: int) -> slice:
    skipped = max(0, -(-(start - span.start) // span.step))
    return slice(int(span.start + skipped * span.step), int(min(span.stop, stop)), span.step)

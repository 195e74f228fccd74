"""Cut a scene into chunks that suit its file, in bounded memory."""

import numpy as np

from ..core.limits import TILE, fitted, square_side
from ..core.results import LAYERS
from ..geo.cube_reader import CubeReader
from ..geo.readers.arrays import DaskReader

USUAL_BYTES = 32 * 2**20  # up to here, the allocator reuses memory instead of asking the system for more
MOST_BYTES = 190 * 2**20  # worth spending so that a compressed block is not decoded twice


def chunk_shape(values: CubeReader, halo: int = 0, layers: int = len(LAYERS)) -> tuple[int, int]:
    """`layers` is the number of float32 values that classifying will add to each pixel."""
    cube, encoding = values.cube, values.encoding
    if cube.chunks:
        return cube.chunks
    _, height, width = values.shape
    pixel_bytes = len(encoding.stored_bands) * encoding.stored_dtype.itemsize + 4 * layers
    pixel_bytes += 8 * values.shape[0] * bool(encoding.filling)
    usual, most = USUAL_BYTES // pixel_bytes, MOST_BYTES // pixel_bytes
    if layers > len(LAYERS) and 8 * layers > pixel_bytes:  # p-values outweigh the scene
        return _of_whole_tiles(values, square_side(layers), most // 2)

    rows, cols = values.block
    if not values.compressed:
        most = usual
        rows = 1 if cols >= width else rows
        if cols >= width and (tile := fitted(TILE, (height, width)))[1] > TILE:
            # A few long rows are cut across, as their map is, into pieces that stay in cache.
            rows, cols, usual = height, tile[1], min(usual, 4 * TILE**2)
        if halo:  # thin strips would be mostly halo
            rows = cols = TILE // 2
    elif encoding.filling:
        usual = most  # each chunk opens many files
    elif halo or cube.window[0].start % rows or cube.window[1].start % cols:
        usual = most // 2  # chunks straddle blocks, and large ones straddle fewer
    rows, cols = min(rows, height), min(cols, width)
    if isinstance(cube.reader, DaskReader) and rows * cols <= most:
        return rows, cols

    while rows * cols > most:
        rows, cols = (-(-rows // 2), cols) if rows > 1 else (rows, -(-cols // 2))
    while rows < height or cols < width:
        wider = cols < width and (cols <= rows or rows == height)
        larger = (rows, min(2 * cols, width)) if wider else (min(2 * rows, height), cols)
        if larger[0] * larger[1] > usual:
            break
        rows, cols = larger
    if TILE < rows < height and values.block[0] <= TILE // 8:
        rows -= rows % TILE  # little is read twice for the sake of whole tiles
    return rows, cols


def _of_whole_tiles(values: CubeReader, side: int, most: int) -> tuple[int, int]:
    """A square of the result's tiles, or up to `most` pixels of them if that spares decoding blocks again."""
    shape = values.shape[1:]
    square, tile = fitted(side, shape), fitted(min(side, TILE), shape)
    if not values.compressed or all(np.less_equal(values.block, square)):
        return square
    down, across = (-(-min(*sizes) // size) for *sizes, size in zip(values.block, shape, tile, strict=True))
    tiles = max(1, most // (min(tile[0], shape[0]) * tile[1]))
    across = -(-across // -(-across // tiles))  # in equal parts, if not all fit
    return min(down, tiles // across) * tile[0], across * tile[1]

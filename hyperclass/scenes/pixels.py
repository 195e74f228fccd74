"""Read a few of a scene's pixels, touching nothing else."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, product
from math import prod
from typing import Any

import numpy as np

from ..core.threads import in_threads
from ..geo.cube import Cube
from ..geo.cube_reader import FLOAT, CubeReader
from ..geo.readers.arrays import DaskReader
from ..geo.readers.base import extent, place, spans
from .chunks import chunk_shape
from .dask_arrays import encode
from .scene import cube_of

PROBE_PIXELS = 4096
ENOUGH_PIXELS = 256  # a probe looks further until it has this many
MOST_WINDOWS = 2048  # that a probe reads of a scene that seems to be empty
SMALL_BYTES = 8 * 2**20  # a scene that is read in a moment


def read_pixels(scene: Any, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """The physical values (pixel, band) at these rows and columns, NaN where there is no data."""
    cube = cube_of(scene)
    values = CubeReader(cube)
    rows, cols = np.asarray(rows, int), np.asarray(cols, int)
    out = np.empty((len(rows), len(cube.channels)), FLOAT)
    if not len(rows):
        return out
    np.ravel_multi_index((rows, cols), cube.grid.shape)  # refuses pixels outside the scene
    if isinstance(cube.reader, DaskReader):
        out[:] = values.coding.decode(encode(cube).values.vindex[:, rows, cols].compute().T).T
        return out

    def fetch(members: np.ndarray) -> None:
        down, across = rows[members], cols[members]
        top, left = int(down.min()), int(across.min())
        box = values.whole(slice(top, int(down.max()) + 1, 1), slice(left, int(across.max()) + 1, 1))
        out[members] = values.coding.decode(box[:, down - top, across - left]).T

    height, width = chunk_shape(values)
    frame_rows, frame_cols = rows + cube.window[0].start, cols + cube.window[1].start
    if values.compressed:
        height, width = min(height, max(values.block[0], 256)), min(width, max(values.block[1], 256))
    cells = frame_rows // height * cube.frame.width + frame_cols // width
    order = np.argsort(cells, kind="stable")
    in_threads(fetch, np.split(order, np.flatnonzero(np.diff(cells[order])) + 1))
    return out


def read_window(scene: Any, rows: slice, cols: slice) -> np.ndarray:
    """The physical values (band, y, x) of a window, cut to the scene."""
    return read_spaced(cube_of(scene), None, rows, cols)


def read_spaced(cube: Cube, indices: Sequence[int] | None, rows: slice, cols: slice) -> np.ndarray:
    """Slices may have a step, and memory grows only with what is returned."""
    values = CubeReader(cube, indices)
    rows, cols = (
        slice(*slice(max(span.start or 0, 0), span.stop, span.step).indices(size))
        for span, size in zip((rows, cols), cube.grid.shape, strict=True)
    )
    if isinstance(cube.reader, DaskReader):
        return values.coding.decode(encode(cube, indices).values[:, rows, cols].compute())
    out = np.empty((values.shape[0], *extent(rows, cols)), FLOAT)

    def fetch(window: tuple[slice, slice]) -> None:
        out[:, *place(window, rows, cols)] = values.physical(*window)

    # A reader may have to fetch every band to give a few, so pieces are sized for all of them.
    height, width = chunk_shape(CubeReader(cube))
    down, across = spans(rows, height, cube.window[0].start), spans(cols, width, cube.window[1].start)
    in_threads(fetch, list(product(down, across)))
    return out


def probe(scene: Any, indices: Sequence[int] | None = None) -> np.ndarray:
    """Up to a few thousand valid pixels (pixel, band) from all over the scene, at little cost.

    Bands that hold no data anywhere are NaN, and make no pixel invalid.
    """
    return sample(cube_of(scene), indices)


def empty_bands(scene: Any) -> list[int]:
    """The indices of the bands that hold no data where the others do."""
    pixels = probe(scene)
    return np.flatnonzero(np.isnan(pixels).all(axis=0)).tolist() if len(pixels) else []


def sample(cube: Cube, indices: Sequence[int] | None = None) -> np.ndarray:
    values = CubeReader(cube, indices)
    seen = np.empty((values.shape[0], 0), FLOAT)
    for blocks in looks(values):
        seen = np.hstack([seen, *(block.reshape(len(block), -1) for block in blocks)])
        seen = seen[:, ~np.isnan(seen).all(axis=0)]
        present = ~np.isnan(seen)
        valid = seen[:, present[present.any(axis=1)].all(axis=0)]
        if valid.shape[1] >= ENOUGH_PIXELS:
            break
    return np.ascontiguousarray(valid[:, :: max(1, -(-valid.shape[1] // PROBE_PIXELS))].T)


def looks(values: CubeReader) -> Iterator[list[np.ndarray]]:
    """Ever closer looks at the scene, the first of which nearly always suffices."""
    cube, (_, height, width) = values.cube, values.shape
    if len(cube.channels) * height * width * values.dtype.itemsize <= SMALL_BYTES:
        whole = read_spaced(cube, values.indices, slice(None), slice(None)).reshape(values.shape[0], -1)
        whole = whole[:, ~np.isnan(whole).all(axis=0)]
        yield [whole[:, :: max(1, whole.shape[1] // (4 * PROBE_PIXELS)) | 1]]
    elif not values.compressed:
        if values.shape[0] > 32:  # whole rows of so many bands would touch too many pages
            patches = scattered(spans(slice(0, height, 1), 1), spans(slice(0, width, 1), 128))
            yield [values.physical(*patch) for patch in islice(patches, 5)]
        across = slice(0, width, -(-width // 512))
        for count in (8, 32, 128):
            step = 1 << max(0, (height // count).bit_length() - 1)
            yield [values.physical(slice(step // 2, height, step), across)]
    else:
        rows, cols = np.minimum(np.maximum(values.block, 16), chunk_shape(values)).tolist()
        down = spans(slice(0, height, 1), rows, cube.window[0].start)
        across_all = spans(slice(0, width, 1), cols, cube.window[1].start)
        windows = islice(scattered(down, across_all), MOST_WINDOWS)
        at_once = int(np.clip(len(down) * len(across_all) // 32, 2, 16))

        glance = cube.reader.glance

        def fetch(window: tuple[slice, slice]) -> np.ndarray:
            step = max(1 + bool(glance), int((prod(extent(*window)) * at_once / PROBE_PIXELS) ** 0.5))
            return values.physical(*(slice(span.start, span.stop, step) for span in window))

        if glance:  # the tops of many blocks cost less than a few whole ones
            tops = [
                (slice(span.start, min(span.start + glance, span.stop), 1), beside)
                for span, beside in islice(scattered(down, across_all), 2 * at_once)
            ]
            yield in_threads(fetch, tops)
        while batch := list(islice(windows, at_once)):
            yield in_threads(fetch, batch)


def scattered(down: list[slice], across: list[slice]) -> Iterator[tuple[slice, slice]]:
    """Every window once, in an order that spreads the first few evenly (Roberts' R2 sequence)."""
    count = len(down) * len(across)
    points = (0.5 + np.arange(min(count, MOST_WINDOWS))[:, None] * [0.7548776662, 0.5698402910]) % 1
    first = (points * [len(down), len(across)]).astype(int) @ [len(across), 1]
    seen = dict.fromkeys(first.tolist())
    for cell in chain(seen, (cell for cell in range(count) if cell not in seen)):
        yield down[cell // len(across)], across[cell % len(across)]

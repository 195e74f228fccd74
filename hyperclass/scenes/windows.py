"""Windows from all over a scene, few enough to read in a moment."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import dask
import numpy as np

from ..geo.readers.arrays import DaskReader
from ..geo.readers.base import extent, spans
from .dask_arrays import encode
from .pixels import read_pixels, read_window, scattered
from .scene import cube_of

ROUNDS = 4  # where most of a scene has no data, up to this many times the pixels are read
# In a large scene, windows come a few to a district, since each may cost a whole compressed block.
LARGE, DISTRICT, PER_DISTRICT = 2**24, 512, 3


def read_windows(scene: Any, wanted: int, side: int) -> list[np.ndarray]:
    """Physical values (band, y, x) of windows with about `wanted` pixels in all, or of a whole small scene.

    Which windows they are depends on the scene's size and gaps, and never on its chunks or its file.
    """
    _, height, width = scene.shape
    if height * width <= wanted:
        return [read_window(scene, slice(None), slice(None))]
    order, found, count = _order(height, width, side), [], 0
    for _ in range(ROUNDS):
        if count >= wanted / 2 or not (windows := list(islice(order, max(1, (wanted - count) // side**2)))):
            break
        found += _read(scene, windows)
        count = sum(int(np.isfinite(values).any(axis=0).sum()) for values in found)
    return found


def _read(scene: Any, windows: list[tuple[slice, slice]]) -> list[np.ndarray]:
    """All together, so that no chunk or compressed block is read twice."""
    if isinstance((cube := cube_of(scene)).reader, DaskReader):
        stored = encode(cube)
        parts = dask.compute(*(stored.values[:, *window] for window in windows))
        return [stored.coding.decode(part) for part in parts]
    values = read_pixels(scene, *np.hstack([np.mgrid[window].reshape(2, -1) for window in windows]))
    shapes = [extent(*window) for window in windows]
    parts = np.split(values, np.cumsum(np.prod(shapes, axis=1))[:-1])
    return [part.T.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def _order(height: int, width: int, side: int) -> Iterator[tuple[slice, slice]]:
    # A scene too narrow for squares gets windows of the same area.
    tall, wide = side**2 // min(side, width), side**2 // min(side, height)
    rows, cols = slice(0, height, 1), slice(0, width, 1)
    if height * width <= LARGE:
        yield from scattered(spans(rows, tall), spans(cols, wide))
    else:
        for down, across in scattered(spans(rows, DISTRICT), spans(cols, DISTRICT)):
            yield from islice(scattered(spans(down, tall), spans(across, wide)), PER_DISTRICT)

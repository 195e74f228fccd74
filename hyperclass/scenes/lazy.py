"""A cube as Dask and xarray see it, and the way back."""

import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr

from .chunking import chunk_shape
from .cube import FLOAT, Cube, CubeReader, Encoding
from .readers.arrays import DaskReader

DIMS = ("band", "y", "x")
_KEY = "hyperclass_cube"
_DECODING = {"_FillValue", "missing_value", "nodata", "scale_factor", "add_offset"}


class Encoded(NamedTuple):
    """A value is `float32(stored) * scale + offset`, and missing if stored as `nodata` or not finite."""

    values: da.Array  # (band, y, x) in the stored dtype, with all bands in one chunk
    scale: np.ndarray
    offset: np.ndarray
    nodata: np.ndarray


def encode(cube: Cube, indices: Sequence[int] | None = None) -> Encoded:
    values = CubeReader(cube, indices)
    return Encoded(_array(values, decoded=False), *values.encoding.rule)


def to_scene(cube: Cube) -> xr.DataArray:
    array = _array(CubeReader(cube), decoded=True)
    attrs = {"units": cube.facts.units} if cube.facts.units else {}
    scene = xr.DataArray(array, cube.bands.coords() | cube.grid.coords(), DIMS, attrs=attrs)
    scene.name = None
    scene.encoding = {"grid_mapping": "spatial_ref", _KEY: (array.name, cube)}
    return scene


def cube_behind(scene: object) -> Cube | None:
    """The cube that gives this array's values. Any change to them gives a Dask array another name."""
    if not isinstance(scene, xr.DataArray) or scene.dims != DIMS or scene.chunks is None:
        return None
    name, cube = scene.encoding.get(_KEY, (None, None))
    redefined = any(scene.attrs[key] == scene.attrs[key] for key in _DECODING.intersection(scene.attrs))
    return cube if scene.data.name == name and not redefined else None


def _array(values: CubeReader, *, decoded: bool) -> da.Array:
    cube, encoding = values.cube, values.encoding
    chunks, name = (-1, *chunk_shape(values)), f"scene-{uuid.uuid4().hex}"
    meta = np.empty((0, 0, 0), FLOAT if decoded else values.dtype)
    if not isinstance(cube.reader, DaskReader):
        return da.from_array(_Indexable(values, decoded), chunks, name, asarray=False, fancy=False, meta=meta)
    stored = cube.reader.array[:, *cube.window]
    if encoding.stored_bands != list(range(len(stored))):
        stored = stored[encoding.stored_bands]
    stored = stored.rechunk(chunks)
    if not (decoded or encoding.masks or encoding.dated):
        return stored
    corner = cube.window[0].start, cube.window[1].start
    pieces = ((values.shape[0],), *stored.chunks[1:])
    return stored.map_blocks(_finish, encoding, corner, decoded, name=name, chunks=pieces, meta=meta)


def _finish(
    block: np.ndarray, encoding: Encoding, corner: tuple[int, int], decoded: bool, block_info: Any = None
) -> np.ndarray:
    location = block_info[0]["array-location"][1:]
    rows, cols = (slice(start + by, stop + by, 1) for (start, stop), by in zip(location, corner, strict=True))
    block = block.view()
    block.flags.writeable = False  # other tasks may share it
    values = encoding.encode(lambda: block, rows, cols)
    return encoding.decode(values) if decoded else values


class _Indexable:
    """Dask folds the user's slices into the key, so that only what is selected gets read."""

    ndim = 3

    def __init__(self, values: CubeReader, decoded: bool) -> None:
        self.values, self.decoded = values, decoded
        self.shape, self.dtype = values.shape, FLOAT if decoded else values.dtype

    def __getitem__(self, key: tuple) -> np.ndarray:
        key = (*key, *[slice(None)] * (3 - len(key)))
        bands, rows, cols = (
            np.atleast_1d(np.arange(size)[k]) for size, k in zip(self.shape, key, strict=True)
        )
        if not (bands.size and rows.size and cols.size):
            return np.broadcast_to(np.zeros((), self.dtype), self.shape)[key]
        values = self.values
        if not np.array_equal(bands, np.arange(self.shape[0])):
            values = CubeReader(values.cube, [values.indices[band] for band in bands])
        block = values.whole(*(slice(int(span.min()), int(span.max()) + 1, 1) for span in (rows, cols)))
        steps = [slice(None, None, k.step) if isinstance(k, slice) else 0 for k in key[1:]]
        block = block[:, *steps]
        block = values.encoding.decode(block) if self.decoded else block.astype(self.dtype, copy=False)
        return block if isinstance(key[0], slice) else block[0]

"""A cube as Dask and xarray see it, and the way back."""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, product
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
import xarray as xr
from dask.array.overlap import ensure_minimum_chunksize, overlap

from ..core.coding import Coding
from ..core.provenance import ATTRIBUTE, Provenance
from ..core.results import LAYERS
from ..core.threads import sharers
from ..geo.cube import Cube
from ..geo.cube_reader import FLOAT, CubeReader, Encoding
from ..geo.readers.arrays import DaskReader
from ..geo.readers.combined import Joined
from .chunks import USUAL_BYTES, chunk_shape

DIMS = ("band", "y", "x")
# A reader's key in the graph says how many chunks to work on at once, for each core.
_REMOTE, _SHARED = "remote-reader", "shared-reader"
_CHUNKS_PER_CORE = {_REMOTE: 1.5, _SHARED: 0.5}
_DECODING = {"_FillValue", "missing_value", "nodata", "scale_factor", "add_offset"}


type Cores = tuple[tuple[Any, ...], ...]  # the heights and the widths of the chunks, without halos


class Encoded(NamedTuple):
    values: da.Array  # (band, y, x) in the stored dtype, with all bands in one chunk
    coding: Coding
    cores: Cores
    collar: float | None = None  # still to be hidden, by `without_collar`


def encode(
    cube: Cube, indices: Sequence[int] | None = None, halo: int = 0, layers: int = len(LAYERS)
) -> Encoded:
    values = CubeReader(cube, indices)
    array, cores = _array(values, chunk_shape(values, halo, layers), decoded=False, halo=halo)
    return Encoded(array, values.coding, cores)


def to_scene(cube: Cube, provenance: Provenance) -> xr.DataArray:
    values = CubeReader(cube)
    array, _ = _array(values, chunk_shape(values), decoded=True)
    attrs = {"units": cube.facts.units} if cube.facts.units else {}
    scene = xr.DataArray(array, cube.bands.coords() | cube.grid.coords(), DIMS, attrs=attrs)
    scene.name = None
    scene.encoding = {
        "grid_mapping": "spatial_ref",
        ATTRIBUTE: replace(provenance, readers={array.name: cube}),
    }
    return scene


def cube_behind(scene: object) -> Cube | None:
    """The cube that gives this array's values, unless they were changed after `to_scene` made it."""
    if not isinstance(scene, xr.DataArray) or scene.dims != DIMS or scene.chunks is None:
        return None
    cube = Provenance.of(scene).readers.get(scene.data.name)
    redefined = any(scene.attrs[key] == scene.attrs[key] for key in _DECODING.intersection(scene.attrs))
    return cube if isinstance(cube, Cube) and not redefined else None


def chunks_per_core(array: da.Array) -> float:
    """More than one if small chunks wait for a server, and fewer if each has two threads of its own."""
    keys = (str(key) for layer in array.dask.layers.values() if layer.is_materialized() for key in layer)
    shares = (share for key in keys for kind, share in _CHUNKS_PER_CORE.items() if key.startswith(kind))
    return next(shares, 1)


def _array(
    values: CubeReader, shape: tuple[int, int], *, decoded: bool, halo: int = 0
) -> tuple[da.Array, Cores]:
    name = f"scene-{uuid.uuid4().hex}"
    meta = np.empty((0, 0, 0), FLOAT if decoded else values.dtype)
    if isinstance(values.cube.reader, DaskReader):
        return _extended(_from_graph(values, shape, decoded, name, meta), halo)
    cores = da.core.normalize_chunks(shape, values.shape[1:])
    down, across = (
        [
            slice(max(start - halo, 0), min(stop + halo, sum(sizes)), 1)
            for start, stop in pairwise([0, *accumulate(sizes)])
        ]
        for sizes in cores
    )
    size, kind = values.shape[0] * shape[0] * shape[1] * values.dtype.itemsize, "reader"
    if values.remote and size <= USUAL_BYTES:
        kind = _REMOTE
    elif isinstance(values.cube.reader, Joined) and sharers(size) > 1 and not halo:
        kind = _SHARED
    # A key of its own, so that it travels to a cluster once.
    reader = f"{kind}-{name}"
    windows = product(enumerate(down), enumerate(across))
    graph: dict = {(name, 0, i, j): (_read, reader, decoded, rows, cols) for (i, rows), (j, cols) in windows}
    chunks = values.shape[:1], *(tuple(span.stop - span.start for span in spans) for spans in (down, across))
    return da.Array(graph | {reader: values}, name, chunks, meta=meta), cores


def _read(values: CubeReader, decoded: bool, rows: slice, cols: slice) -> np.ndarray:
    return values.physical(rows, cols) if decoded else values.whole(rows, cols)


def _from_graph(
    values: CubeReader, shape: tuple[int, int], decoded: bool, name: str, meta: np.ndarray
) -> da.Array:
    cube, encoding = values.cube, values.encoding
    assert isinstance(cube.reader, DaskReader)
    stored = cube.reader.array[:, *cube.window]
    if encoding.stored_bands != list(range(len(stored))):
        stored = stored[encoding.stored_bands]
    stored = stored.rechunk((-1, *shape))
    if not (decoded or encoding.hides or encoding.filling):
        return stored.astype(encoding.dtype)
    corner, chunks = (cube.window[0].start, cube.window[1].start), (values.shape[:1], *stored.chunks[1:])
    return stored.map_blocks(_finish, encoding, corner, decoded, name=name, chunks=chunks, meta=meta)


def _finish(
    block: np.ndarray, encoding: Encoding, corner: tuple[int, int], decoded: bool, block_info: Any = None
) -> np.ndarray:
    location = block_info[0]["array-location"][1:]
    rows, cols = (slice(start + by, stop + by, 1) for (start, stop), by in zip(location, corner, strict=True))
    block = block.view()
    block.flags.writeable = False  # other tasks may share it
    values = encoding.encode(lambda: block, rows, cols)
    return encoding.coding.decode(values) if decoded else values


def _extended(array: da.Array, halo: int) -> tuple[da.Array, Cores]:
    if not halo:
        return array, array.chunks[1:]
    depths = {axis: min(halo, array.shape[axis]) for axis in (1, 2)}
    array = array.rechunk(
        {axis: ensure_minimum_chunksize(depth, array.chunks[axis]) for axis, depth in depths.items()}
    )
    return overlap(array, {0: 0} | depths, "none"), array.chunks[1:]

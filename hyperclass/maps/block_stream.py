"""Work on a raster block by block under any Dask scheduler, and take each outcome as it finishes."""

import asyncio
import itertools
import math
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, wait
from functools import partial
from typing import Any

import dask.array as da
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.callbacks import Callback
from dask.highlevelgraph import HighLevelGraph
from dask.optimization import cull
from dask.system import CPU_COUNT

from ..core.limits import fitted
from ..core.progress import announce
from ..scenes.dask_arrays import chunks_per_core

type Raster = np.ndarray | da.Array  # (y, x) or (band, y, x)

BLOCK_SIDE = 1024  # for arrays in memory
MOST_BYTES = 2**26  # of a block
PATIENCE = 60  # seconds that a cluster may be without workers, once it has had some


def stream(
    rasters: Sequence[Raster],
    work: Callable[..., Any],
    receive: Callable[[Any], None],
    *,
    step: str,
    align: tuple[int, int],
) -> None:
    """Call `work(row, col, *blocks)` on the workers, and `receive` with each outcome in this thread.

    Blocks start at multiples of `align`. Outcomes never pile up: the workers wait for `receive`.
    """
    graph, keys = _graph(rasters, work, align)
    done = itertools.count(1)

    def take(box: list[Any]) -> None:
        # Emptying the box frees the outcome, which the scheduler would hold to the end.
        if box:
            receive(box.pop())
            announce(step, next(done), len(keys))

    announce(step, 0, len(keys))
    get = get_scheduler() or dask.threaded.get
    if hasattr(client := getattr(get, "__self__", None), "nthreads"):
        _on_cluster(client, graph, keys, take)
        return
    wanted = set(keys)
    hook = (None, None, None, lambda key, box, *_: take(box) if key in wanted else None, None)
    options: dict[str, Any] = {"callbacks": [hook, *Callback.active]}
    share = math.prod({chunks_per_core(raster) for raster in rasters if isinstance(raster, da.Array)})
    if share != 1 and get is dask.threaded.get and not dask.config.get("num_workers", None):
        options["num_workers"] = math.ceil(share * CPU_COUNT)
    for box in get(graph, keys, **options):
        take(box)  # a scheduler need not run callbacks


def _on_cluster(client: Any, graph: dict, keys: list[str], take: Callable[[list[Any]], None]) -> None:
    from distributed import KilledWorker, as_completed

    running, staffed = as_completed(loop=client.loop), bool(client.nthreads())
    while keys or not running.is_empty():
        # Asked each time, since workers may come and go.
        share = 4 * max(sum(client.nthreads().values()), 2)
        batch, keys = keys[:share], keys[share:]
        if batch:
            running.update(client.get(cull(graph, batch)[0], batch, sync=False))
        while running.count() > (share if keys else 0):
            try:
                box = _next_outcome(client, running, PATIENCE if staffed else math.inf)
            except KilledWorker as error:
                raise OSError("Workers keep dying on the same chunk. Give them more memory.") from error
            except CancelledError as error:
                raise OSError("The Dask scheduler went away or cancelled the work. Run it again.") from error
            staffed = True
            take(box)


def _next_outcome(client: Any, running: Any, patience: float) -> list[Any]:
    """A scheduler without workers would wait for ever, even for a block that was finished but not fetched."""

    async def fetch() -> list[Any]:
        return await (await anext(running))

    coming = asyncio.run_coroutine_threadsafe(fetch(), client.loop.asyncio_loop)
    staffed = time.monotonic()
    try:
        while not wait([coming], timeout=1).done and not coming.cancelled():
            if client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > patience:
                raise OSError(
                    f"The cluster has had no worker for {patience:g} s. Start one, and run it again."
                )
        return coming.result()
    finally:
        coming.cancel()


def _graph(
    rasters: Sequence[Raster], work: Callable[..., Any], align: tuple[int, int]
) -> tuple[dict, list[str]]:
    height, width = _block_shape(rasters, align)
    rasters = [
        raster.rechunk((-1, height, width)[-raster.ndim :], method="tasks")
        if isinstance(raster, da.Array)
        else raster
        for raster in rasters
    ]
    lazy = [raster for raster in rasters if isinstance(raster, da.Array)]
    merged = HighLevelGraph.merge(*(raster.dask for raster in lazy))
    graph = dict(da.optimize(merged, [raster.__dask_keys__() for raster in lazy]))

    def block(raster: Raster, row: int, col: int) -> Any:
        if isinstance(raster, da.Array):
            return (raster.name, *(0, row // height, col // width)[-raster.ndim :])
        return raster[..., row : row + height, col : col + width]

    rows, cols = rasters[0].shape[-2:]
    name = f"encode-{uuid.uuid4().hex}"
    tasks = {
        f"{name}-{row:08}{col:08}": (partial(_boxed, work, row, col), *(block(r, row, col) for r in rasters))
        for row, col in itertools.product(range(0, rows, height), range(0, cols, width))
    }
    return graph | tasks, list(tasks)


def _block_shape(rasters: Sequence[Raster], align: tuple[int, int]) -> tuple[int, int]:
    """As near to the chunks as alignment allows, so that usually nothing is rechunked."""
    rows, cols = rasters[0].shape[-2:]
    chunks = [raster.chunksize[-2:] for raster in rasters if isinstance(raster, da.Array)]
    wanted = chunks[0] if chunks else fitted(BLOCK_SIDE, (rows, cols))
    down, across = (math.ceil(side / tile) for side, tile in zip(wanted, align, strict=True))
    tile_bytes = sum(raster.nbytes for raster in rasters) // (rows * cols) * math.prod(align)
    while down * across * tile_bytes > MOST_BYTES and down * across > 1:
        down, across = (math.ceil(down / 2), across) if down >= across else (down, math.ceil(across / 2))
    return down * align[0], across * align[1]


def _boxed(work: Callable[..., Any], *arguments: Any) -> list[Any]:
    return [work(*arguments)]

"""The rasters that a result becomes, all written in one pass that also counts its pixels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from ..core.errors import warn
from ..core.limits import TILE, fitted, square_side
from ..core.palette import class_colours
from ..core.provenance import ATTRIBUTE
from ..core.results import LAYERS, MapInfo
from ..geo.grid import Grid
from .block_stream import stream
from .geotiff import Compress, Tile, compressor, creating, encode
from .geotiff_header import Header
from .side_files import BY_CLASS, PART_TAG

Counts = Counter[int | str]  # kept pixels by class code, and "pixels", "ambiguous", "unknown" and "unlisted"
MOST_OVERVIEWED = 20  # bands. Unfinished overviews wait in memory


def map_header(grid: Grid, info: MapInfo) -> Header:
    return Header(grid, LAYERS, tags={ATTRIBUTE: info.to_json()})


def class_header(grid: Grid, info: MapInfo) -> Header:
    """The smallest type that holds the codes and a no-data value. A colour table needs 8 or 16 bits."""
    tags = {PART_TAG: "classes"}
    for dtype, top in (("uint8", 255), ("uint16", 65535)):
        spare = [value for value in (0, top) if value not in info.legend]
        if spare and all(0 <= code <= top for code in info.legend):
            return Header(grid, ["class"], dtype, spare[0], tags, class_colours(info.legend, info.colours))
    return Header(grid, ["class"], "int32", np.iinfo("int32").min, tags)


def by_class_header(grid: Grid, info: MapInfo, name: str, labels: np.ndarray) -> Header:
    codes = np.atleast_1d(labels).astype(int).tolist()
    tags = {PART_TAG: BY_CLASS[name], "labels": " ".join(map(str, codes))}
    return Header(
        grid,
        [info.legend.get(code, str(code)) for code in codes],
        tags=tags,
        overviews=len(codes) <= MOST_OVERVIEWED,
    )


def write_rasters(result: xr.Dataset, info: MapInfo, headers: Mapping[Path, Header], cog: bool) -> Counts:
    parts = [(header.tags.get(PART_TAG, "map"), header.dtype, header.nodata) for header in headers.values()]
    names = [*LAYERS, *(name for part, *_ in parts for name in BY_CLASS if BY_CLASS[name] == part)]
    side = min(TILE, square_side(max((len(header.names) for header in headers.values()), default=1)))
    counts, grid = Counts(), Grid.of(result)
    tile = fitted(side, grid.shape)
    with ExitStack() as stack:
        writers = [
            stack.enter_context(creating(path, replace(header, side=side), cog=cog))
            for path, header in headers.items()
        ]

        def receive(outcome: tuple[list[list[Tile]], Counts]) -> None:
            for writer, tiles in zip(writers, outcome[0], strict=True):
                writer.add(tiles)
            counts.update(outcome[1])

        arrays = [result[name].transpose(..., "y", "x").data for name in names]
        compress = compressor(grid)
        work = partial(
            _encode_block, parts, list(info.legend), info.thresholds.min_credibility, tile, compress
        )
        stream(arrays, work, receive, align=tile, step="Mapping")
    if counts["unlisted"]:
        warn(
            f"{counts['unlisted']:,} pixels have a class that is not in the legend. QGIS does not draw them, "
            "and a class raster leaves them out."
        )
    return counts


def _encode_block(
    parts: Sequence[tuple[str, str, float]],
    codes: list[int],
    min_credibility: float,
    tile: tuple[int, int],
    compress: Compress,
    row: int,
    col: int,
    *blocks: np.ndarray,
) -> tuple[list[list[Tile]], Counts]:
    layers = [np.asarray(block, "float32") for block in blocks]
    (classes, _, credibility, rejected), by_class = layers[:4], iter(layers[4:])
    has_data = ~np.isnan(classes)
    kept, refused = has_data & (rejected == 0), has_data & (rejected == 1)
    counts = Counts({code: _count(kept & (classes == code)) for code in codes})
    counts["unlisted"] = _count(kept) - counts.total()
    counts["pixels"] = _count(has_data)
    counts["unknown"] = _count(refused & (credibility < min_credibility))
    counts["ambiguous"] = _count(refused) - counts["unknown"]

    def bands(part: str, dtype: str, nodata: float) -> Sequence[np.ndarray] | np.ndarray:
        if part == "classes":
            shown = kept & np.isin(classes, codes) if counts["unlisted"] else kept
            return [np.where(shown, classes, np.float32(nodata)).astype(dtype)]
        return layers[:4] if part == "map" else next(by_class).reshape(-1, *classes.shape)

    return [encode(bands(*part), row, col, tile, compress) for part in parts], counts


def _count(mask: np.ndarray) -> int:
    return int(np.count_nonzero(mask))

"""A tiled deflate GeoTIFF with overviews, written in one pass from tiles that arrive in any order.

GDAL's own writer compresses slowly, cannot take tiles compressed elsewhere, and builds overviews
by reading the file back. So GDAL encodes the georeferencing, tifffile lays out the directories, and the
workers compress.
"""

import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import rasterio
import rasterio.shutil
import tifffile
from isal import isal_zlib
from rasterio._err import CPLE_BaseError

from ..core.files import replacing
from ..core.palette import to_rgb
from ..geo.datasets import environment
from ..geo.grid import Grid

TILE = 256
FIRST_OVERVIEW = 4  # one at half size would add a quarter to time and file, and is not missed on screen
BIGTIFF_BYTES = 2**31  # uncompressed, since how well a map compresses is known only at the end
# Pixel scale, tie points, transformation, GeoKeys (three), GDAL's metadata and no-data value.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113)


@dataclass(frozen=True)
class Header:
    grid: Grid
    names: Sequence[str]  # of the bands
    dtype: str = "float32"
    nodata: float = np.nan
    tags: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[int, str] | None = None  # the colour table of a one-band file
    rgb: bool = False


class Tile(NamedTuple):
    row: int
    col: int
    packed: list[bytes]  # one for each band
    reduced: np.ndarray  # its part of the next overview


def encode(bands: Sequence[np.ndarray] | np.ndarray, row: int, col: int) -> list[Tile]:
    """Compress a block whose corner, at this pixel, is also a tile's."""
    height, width = bands[0].shape
    return [
        _tile(
            [band[top : top + TILE, left : left + TILE] for band in bands],
            (row + top) // TILE,
            (col + left) // TILE,
            FIRST_OVERVIEW,
        )
        for top, left in itertools.product(range(0, height, TILE), range(0, width, TILE))
    ]


def _tile(bands: Sequence[np.ndarray] | np.ndarray, row: int, col: int, reduction: int) -> Tile:
    height, width = bands[0].shape
    buffer = np.zeros((TILE, TILE), bands[0].dtype)
    packed = []
    for band in bands:
        buffer[:height, :width] = band
        packed.append(isal_zlib.compress(buffer.data, 1))
    # Nearest neighbour, since the mean of two class codes is a third class.
    return Tile(row, col, packed, np.array([band[::reduction, ::reduction] for band in bands]))


class _Level:
    """The image at one resolution: where its tiles lie in the file, and those still being pieced together."""

    def __init__(self, header: Header, factor: int) -> None:
        self.factor = factor
        self.shape = tuple(-(-side // factor) for side in header.grid.shape)
        self.offsets = np.zeros((len(header.names), *(-(-side // TILE) for side in self.shape)), "int64")
        self.sizes = np.zeros_like(self.offsets)
        self._unfinished: dict[tuple[int, int], tuple[np.ndarray, int]] = {}

    def gather(self, finer: Tile, reduction: int) -> Tile | None:
        """Take in a tile of the level below, and return the tile that it completes, if any."""
        (row, top), (col, left) = (divmod(i * TILE // reduction, TILE) for i in (finer.row, finer.col))
        if (row, col) not in self._unfinished:
            shape = min(TILE, self.shape[0] - row * TILE), min(TILE, self.shape[1] - col * TILE)
            values = np.empty((len(finer.reduced), *shape), finer.reduced.dtype)
            self._unfinished[row, col] = values, values.size
        values, missing = self._unfinished.pop((row, col))
        _, height, width = finer.reduced.shape
        values[:, top : top + height, left : left + width] = finer.reduced
        if missing := missing - finer.reduced.size:
            self._unfinished[row, col] = values, missing
            return None
        return _tile(values, row, col, 2)


class Writer:
    def __init__(self, file: BinaryIO, header: Header) -> None:
        self._file = file
        self._levels = [_Level(header, 1)]
        while max(self._levels[-1].shape) > 2 * TILE:
            self._levels.append(_Level(header, max(FIRST_OVERVIEW, 2 * self._levels[-1].factor)))
        file.write(_directories(header, self._levels))

    def add(self, tiles: Sequence[Tile], depth: int = 0) -> None:
        level = self._levels[depth]
        for tile in tiles:
            for band, packed in enumerate(tile.packed):
                level.offsets[band, tile.row, tile.col] = self._file.tell()
                level.sizes[band, tile.row, tile.col] = self._file.write(packed)
            for coarser in self._levels[depth + 1 : depth + 2]:
                if finished := coarser.gather(tile, coarser.factor // level.factor):
                    self.add([finished], depth + 1)

    def finish(self) -> None:
        self._file.seek(0)
        with tifffile.TiffFile(self._file) as tiff:
            for index, level in enumerate(self._levels):
                tags = tiff.pages[index].aspage().tags
                tags["TileOffsets"].overwrite(level.offsets.ravel().tolist())
                tags["TileByteCounts"].overwrite(level.sizes.ravel().tolist(), dtype="I")


@contextmanager
def creating(path: Path, header: Header, *, cog: bool = False) -> Iterator[Writer]:
    with replacing(path) as partial:
        with partial.open("w+b") as file:
            writer = Writer(file, header)
            yield writer
            writer.finish()
        if cog:
            _optimise_for_cloud(partial)


def _directories(header: Header, levels: list[_Level]) -> bytes:
    """A whole TIFF whose tiles are all still absent."""
    count, dtype = len(header.names), np.dtype(header.dtype)
    layout: dict[str, Any] = {
        "photometric": "rgb" if header.rgb else "minisblack",
        "planarconfig": "separate" if count > 1 else None,
    }
    if header.colours:
        table = np.zeros((3, 256**dtype.itemsize), "uint16")
        table[:, list(header.colours)] = 257 * np.array([*map(to_rgb, header.colours.values())]).T
        layout = {"photometric": "palette", "colormap": table}
    big = count * dtype.itemsize * header.grid.height * header.grid.width > BIGTIFF_BYTES
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer, bigtiff=big, byteorder="<") as tiff:
        for level in levels:
            tiff.write(
                itertools.repeat(b"", level.offsets.size),
                shape=(count, *level.shape) if count > 1 else level.shape,
                dtype=dtype,
                tile=(TILE, TILE),
                compression="adobe_deflate",
                subfiletype=int(level.factor > 1),
                extratags=_geo_tags(header) if level.factor == 1 else [],
                metadata=None,
                software=False,
                **layout,
            )
    return buffer.getvalue()


def _geo_tags(header: Header) -> list[tuple]:
    """The tags that GDAL gives a one-pixel file with this header."""
    grid = header.grid
    with rasterio.MemoryFile() as memory, environment(memory.name):
        with memory.open(
            driver="GTiff",
            height=1,
            width=1,
            count=len(header.names),
            dtype=header.dtype,
            nodata=header.nodata,
            crs=grid.crs,
            transform=grid.transform if grid.georeferenced else None,  # the identity draws upside down
            photometric="rgb" if header.rgb else "minisblack",
            endianness="little",
        ) as model:
            model.descriptions = tuple(header.names)
            model.update_tags(**header.tags)
        with tifffile.TiffFile(io.BytesIO(memory.read())) as tiff:
            tags = [tag.astuple() for tag in tiff.pages.first.tags if tag.code in GEO_TAGS]
    # Text may end in a spare null byte, of which GDAL would complain on every read.
    return [
        (code, kind, count, value.rstrip(b"\0") if kind == tifffile.DATATYPE.ASCII else value, once)
        for code, kind, count, value, once in tags
    ]


def _optimise_for_cloud(path: Path) -> None:
    """The order of a COG's blocks is prescribed, so it takes a second pass."""
    copy = path.with_name(f"{path.name}.cog")
    try:
        with environment(str(path)):
            rasterio.shutil.copy(
                path,
                copy,
                driver="COG",
                compress="deflate",
                level=1,
                bigtiff="if_safer",
                num_threads="all_cpus",
                overviews="ignore_existing",
                overview_resampling="nearest",
            )
        copy.replace(path)
    except CPLE_BaseError as error:
        raise OSError(f"Cannot write the cloud-optimised GeoTIFF in {path.parent}: {error}") from error
    finally:
        copy.unlink(missing_ok=True)

"""A tiled deflate GeoTIFF with overviews, written in one pass from tiles that arrive in any order.

GDAL's own writer compresses slowly, cannot take tiles compressed elsewhere, and builds overviews
by reading the file back. So GDAL encodes the georeferencing, tifffile lays out the directories, and the
workers compress.
"""

import io
import itertools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import tifffile

from ..core.files import replacing
from ..core.limits import TILE
from ..core.palette import to_rgb
from ..geo.grid import Grid
from .deflating import deflate, deflate_repeats
from .geotiff_header import NODATA_TAG, Header, geotiff_tags
from .markup import element, save
from .side_files import crs_file_of

FIRST_OVERVIEW = 4  # one at half size would add a quarter to time and file, and is not missed on screen
BIGTIFF_BYTES = 2**31  # uncompressed, since how well a map compresses is known only at the end
LARGE = 2**20  # pixels. A smaller map is compressed before a kernel could be loaded

# By these words before the directories, GDAL knows a cloud-optimised file.
_COG_RULES = (
    b"LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
    b"BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n "
)
_COG_MARK = b"GDAL_STRUCTURAL_METADATA_SIZE=%06d bytes\n%b" % (len(_COG_RULES), _COG_RULES)

type Planes = Sequence[np.ndarray] | np.ndarray
type Shape = tuple[int, int]
type Compress = Callable[[np.ndarray], bytes]


class Tile(NamedTuple):
    row: int
    col: int
    packed: list[bytes]  # one for each band
    reduced: np.ndarray  # its part of the next overview


def compressor(grid: Grid) -> Compress:
    return deflate_repeats if grid.height * grid.width >= LARGE else deflate


def encode(bands: Planes, row: int, col: int, shape: Shape, compress: Compress = deflate) -> list[Tile]:
    """Compress a block whose corner, at this pixel, is also that of a tile of this shape."""
    (height, width), (rows, cols) = bands[0].shape, shape
    return [
        _tile(
            [band[top : top + rows, left : left + cols] for band in bands],
            (row + top) // rows,
            (col + left) // cols,
            shape,
            FIRST_OVERVIEW,
            compress,
        )
        for top, left in itertools.product(range(0, height, rows), range(0, width, cols))
    ]


def _tile(bands: Planes, row: int, col: int, shape: Shape, reduction: int, compress: Compress) -> Tile:
    height, width = bands[0].shape
    buffer = (np.empty if (height, width) == shape else np.zeros)(shape, bands[0].dtype)
    packed = []
    for band in bands:
        buffer[:height, :width] = band
        packed.append(compress(buffer))
    # Nearest neighbour, since the mean of two class codes is a third class.
    return Tile(row, col, packed, np.array([band[::reduction, ::reduction] for band in bands]))


class _Level:
    """The image at one resolution: where its tiles lie in the file, and those still being pieced together."""

    def __init__(self, header: Header, factor: int) -> None:
        self.factor, self._tile, self._compress = factor, header.tile, compressor(header.grid)
        self.shape = tuple(-(-side // factor) for side in header.grid.shape)
        counts = (-(-side // tile) for side, tile in zip(self.shape, header.tile, strict=True))
        self.offsets = np.zeros((len(header.names), *counts), "int64")
        self.sizes = np.zeros_like(self.offsets)
        self._unfinished: dict[tuple[int, int], tuple[np.ndarray, int]] = {}

    def gather(self, finer: Tile, reduction: int) -> Tile | None:
        """Take in a tile of the level below, and return the tile that it completes, if any."""
        rows, cols = self._tile
        row, top = divmod(finer.row * rows // reduction, rows)
        col, left = divmod(finer.col * cols // reduction, cols)
        if (row, col) not in self._unfinished:
            shape = min(rows, self.shape[0] - row * rows), min(cols, self.shape[1] - col * cols)
            values = np.empty((len(finer.reduced), *shape), finer.reduced.dtype)
            self._unfinished[row, col] = values, values.size
        values, missing = self._unfinished.pop((row, col))
        _, height, width = finer.reduced.shape
        values[:, top : top + height, left : left + width] = finer.reduced
        if missing := missing - finer.reduced.size:
            self._unfinished[row, col] = values, missing
            return None
        return _tile(values, row, col, self._tile, 2, self._compress)


class Writer:
    def __init__(self, file: BinaryIO, header: Header, tags: list[tuple], cog: bool) -> None:
        self._file = file
        self._levels = [_Level(header, 1)]
        while header.overviews and max(self._levels[-1].shape) > 2 * TILE:
            self._levels.append(_Level(header, max(FIRST_OVERVIEW, 2 * self._levels[-1].factor)))
        self._directories = _directories(header, tags, self._levels, _COG_MARK * cog)
        file.write(self._directories)

    def add(self, tiles: Sequence[Tile], depth: int = 0) -> None:
        level = self._levels[depth]
        for tile in tiles:
            level.sizes[:, tile.row, tile.col] = sizes = [*map(len, tile.packed)]
            level.offsets[:, tile.row, tile.col] = np.cumsum([self._file.tell(), *sizes[:-1]])
            self._file.writelines(tile.packed)
            for coarser in self._levels[depth + 1 : depth + 2]:
                if finished := coarser.gather(tile, coarser.factor // level.factor):
                    self.add([finished], depth + 1)

    def finish(self) -> None:
        self._list_tiles(self._file)

    def copy_in_order(self, target: BinaryIO) -> None:
        """Cloud-optimised: the coarsest level first. Sizes are known only now, so tiles must move."""
        target.write(self._directories)
        self._list_tiles(target)  # which may make the directories longer
        target.seek(0, io.SEEK_END)
        for level in reversed(self._levels):
            for place, size in np.ndenumerate(level.sizes):
                self._file.seek(level.offsets.item(place))
                packed, level.offsets[place] = self._file.read(size), target.tell() + 4
                target.writelines([len(packed).to_bytes(4, "little"), packed, packed[-4:]])
        self._list_tiles(target)

    def _list_tiles(self, file: BinaryIO) -> None:
        file.seek(0)
        with tifffile.TiffFile(file) as tiff:
            for index, level in enumerate(self._levels):
                tags = tiff.pages[index].aspage().tags
                tags["TileOffsets"].overwrite(level.offsets.ravel().tolist())
                tags["TileByteCounts"].overwrite(level.sizes.ravel().tolist(), dtype="I")


@contextmanager
def creating(path: Path, header: Header, *, cog: bool = False) -> Iterator[Writer]:
    tags, holds_crs = geotiff_tags(header)
    with replacing(path, sealed=True) as partial:
        with partial.open("w+b") as file:
            if cog:
                with tempfile.TemporaryFile(dir=partial.parent) as unordered:
                    yield (writer := Writer(unordered, header, tags, cog))
                    writer.copy_in_order(file)
            else:
                yield (writer := Writer(file, header, tags, cog))
                writer.finish()
        if header.grid.crs and not holds_crs:
            save(crs_file_of(path), element("PAMDataset", element("SRS", text=header.grid.crs.to_wkt())))


def _directories(header: Header, tags: list[tuple], levels: list[_Level], preface: bytes) -> bytes:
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
        tiff.filehandle.write(preface)
        for level in levels:
            tiff.write(
                itertools.repeat(b"", level.offsets.size),
                shape=(count, *level.shape) if count > 1 else level.shape,
                dtype=dtype,
                tile=header.tile,
                compression="adobe_deflate",
                subfiletype=int(level.factor > 1),
                extratags=[tag for tag in tags if level.factor == 1 or tag[0] == NODATA_TAG],
                metadata=None,
                software=False,
                **layout,
            )
    return buffer.getvalue()

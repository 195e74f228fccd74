"""An uncompressed TIFF, mapped into memory. For a cube, that takes a fraction of the time GDAL needs."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Self

import numpy as np
import tifffile

from .base import extent, place, spans, take
from .mapped import MappedReader

_PLAIN_COLOURS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.PALETTE)


def is_plain(page: tifffile.TiffPage) -> bool:
    """Whether every block is there, and holds the values themselves in whole bytes."""
    whole_bytes = page.dtype is not None and page.bitspersample == 8 * page.dtype.itemsize
    present = len(page.dataoffsets) == len(page.databytecounts) == np.prod(page.chunked)
    usual = page.photometric in _PLAIN_COLOURS and page.fillorder == 1
    return bool(whole_bytes and usual and present and all(page.dataoffsets))


class TiffReader(MappedReader):
    @classmethod
    def if_plain(cls, path: str) -> Self | None:
        """None unless the file is on disk, uncompressed and plain."""
        if not Path(path).is_file():
            return None
        try:
            with tifffile.TiffFile(path) as file:
                page = file.pages.first
                plain = page.compression == 1 and is_plain(page)
                return cls(path, page, file.byteorder) if plain else None
        except tifffile.TiffFileError:
            return None

    def __init__(self, path: str, page: tifffile.TiffPage, byte_order: str) -> None:
        super().__init__(path)
        count, height, width = self.shape = page.samplesperpixel, page.imagelength, page.imagewidth
        self.dtype = np.dtype(page.dtype).newbyteorder("=")
        self.stored_dtype = np.dtype(byte_order + self.dtype.char)
        self.block = (page.tilelength, page.tilewidth) if page.is_tiled else (1, width)
        rows, cols = self.block if page.is_tiled else (min(page.rowsperstrip, height), width)
        self.by_pixel = page.planarconfig == tifffile.PLANARCONFIG.CONTIG
        self.by_band = not self.by_pixel
        pixel = self.dtype.itemsize * (count if self.by_pixel else 1)
        self.strides = cols * pixel, pixel
        offsets = np.array(page.dataoffsets).reshape(-1, -(-height // rows), -(-width // cols))
        self.check_size(int((offsets.ravel() + page.databytecounts).max()))
        if not page.is_tiled and (np.diff(offsets, axis=1) == rows * cols * pixel).all():
            offsets, rows = offsets[:, :1], height  # strips that follow one another are one block
        self.offsets, self.stored_block = offsets, (rows, cols)

    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        """A tile of each band lies all over the file, and its rows are quicker to read than to map."""
        (down, top), (across, left) = map(divmod, (rows.start, cols.start), self.stored_block, strict=True)
        (height, width), (tall, wide) = extent(rows, cols), self.stored_block
        within = rows.step == cols.step == 1 and top + height <= tall and left + width <= wide
        if self.by_pixel or not within or 2 * width < wide or self.block[0] == 1:
            return super().fetch(bands, rows, cols)
        tiles = np.empty((len(bands), height, wide), self.stored_dtype)
        starts = self.offsets[list(bands), down, across] + top * self.strides[0]
        with Path(self.path).open("rb", buffering=0) as file:
            for tile, start in zip(tiles, starts.tolist(), strict=True):
                file.seek(start)
                if file.readinto(tile) < tile.nbytes:
                    raise OSError("the file ends early")
        return tiles[:, :, left : left + width].astype(self.dtype, copy=False)

    def window(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        file = np.memmap(self.path, mode="r")
        pieces = list(product(spans(rows, self.stored_block[0]), spans(cols, self.stored_block[1])))
        first = self._piece(file, bands, *pieces[0])
        if len(pieces) == 1:
            return first
        out = self.empty(len(bands), rows, cols)
        for piece in pieces:
            values = first if piece is pieces[0] else self._piece(file, bands, *piece)
            out[:, *place(piece, rows, cols)] = values
        return out

    def _piece(self, file: np.ndarray, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        """A window that lies within one block."""
        (down, top), (across, left) = map(divmod, (rows.start, cols.start), self.stored_block, strict=True)
        starts = self.offsets[:, down, across] + top * self.strides[0] + left * self.strides[1]
        strides = self.strides[0] * rows.step, self.strides[1] * cols.step
        shape, steps = extent(rows, cols), starts[1:] - starts[:-1]
        if not self.by_pixel and (steps != steps[:1]).any():
            planes = [np.ndarray(shape, self.stored_dtype, file, starts[band], strides) for band in bands]
            return np.array(planes, self.dtype)
        between = steps[0] if len(steps) else self.dtype.itemsize
        return take(
            np.ndarray((self.shape[0], *shape), self.stored_dtype, file, starts[0], (between, *strides)),
            bands,
        )

"""A compressed TIFF on disk, decoded straight into place. GDAL is slower, and holds each block thrice."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
import tifffile
from rasterio.io import DatasetReader
from tifffile import COMPRESSION, PREDICTOR

from .base import extent, place, runs, spans
from .gdal import GdalReader
from .tiff import is_plain

# Under these, starting the kernels or calling them would take longer than GDAL does.
LEAST_BYTES, LEAST_BLOCK_BYTES = 2**24, 2**15
GLANCE = 16  # a glance is at one in so many of a block's rows, from the top
_COMPRESSIONS = COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.ZSTD, COMPRESSION.LZW
_PREDICTORS = PREDICTOR.NONE, PREDICTOR.HORIZONTAL, PREDICTOR.FLOATINGPOINT


class CompressedTiffReader(GdalReader):
    """GDAL still reads the overviews, and whatever fails here: it knows more oddities, and names faults."""

    @classmethod
    def if_usual(cls, path: str, dataset: DatasetReader) -> Self | None:
        shape, dtype = (dataset.count, *dataset.shape), np.dtype(dataset.dtypes[0])
        if not Path(path).is_file() or np.prod(shape) * dtype.itemsize < LEAST_BYTES:
            return None
        with suppress(tifffile.TiffFileError), tifffile.TiffFile(path) as file:
            page = file.pages.first
            stored = page.samplesperpixel, page.imagelength, page.imagewidth
            same = is_plain(page) and stored == shape and np.dtype(f"{file.byteorder}{dtype.char}").isnative
            known = (
                page.compression in _COMPRESSIONS and page.predictor in _PREDICTORS and page.dtype == dtype
            )
            if same and known and np.prod(page.chunks) * dtype.itemsize >= LEAST_BLOCK_BYTES:
                return cls(path, dataset, page)
        return None

    def __init__(self, path: str, dataset: DatasetReader, page: tifffile.TiffPage) -> None:
        super().__init__(path, dataset)
        count, height, width = self.shape
        rows, cols = self.block = (
            (page.tilelength, page.tilewidth) if page.is_tiled else (min(page.rowsperstrip, height), width)
        )
        self.samples = count if page.planarconfig == tifffile.PLANARCONFIG.CONTIG else 1
        self.compression, self.predictor = int(page.compression), int(page.predictor)
        places = np.column_stack([page.dataoffsets, page.databytecounts])
        self.places = places.reshape(-1, -(-height // rows), -(-width // cols), 2)
        # ZSTD decodes 128 KB at a time.
        if self.compression != COMPRESSION.ZSTD or rows * cols * self.samples >= GLANCE * 2**16:
            self.glance = -(-rows // GLANCE)

    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        from .unpacking import FAILURES  # Numba is slow to import

        if rows.step == cols.step == 1 or not self.use_overviews or rows.stop - rows.start <= self.glance:
            with suppress(*FAILURES):
                return self._decoded(bands, rows, cols)
        return super().fetch(bands, rows, cols)

    def _decoded(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        from .unpacking import unpack

        if self.samples > 1 and len(bands) > 16:
            out = np.empty((*extent(rows, cols), len(bands)), self.dtype).transpose(2, 0, 1)
        else:
            out = np.empty((len(bands), *extent(rows, cols)), self.dtype)
        stretches = [(slice(a, b), slice(bands[a], bands[b - 1] + 1)) for a, b in runs(bands)]
        in_order = self.samples == 1 or list(bands) == list(range(self.samples))
        nowhere = np.empty((0, self.block[1], self.samples), self.dtype)
        with Path(self.path).open("rb", buffering=0) as file:
            for piece in product(spans(rows, self.block[0]), spans(cols, self.block[1])):
                corner = piece[0].start, piece[1].start
                (down, top), (across, left) = map(divmod, corner, self.block, strict=True)
                wanted = range(top, top + piece[0].stop - piece[0].start, rows.step)
                inside = slice(left, left + piece[1].stop - piece[1].start, cols.step)
                part, places = out[:, *place(piece, rows, cols)], self.places[:, down, across].tolist()
                targets = [part.transpose(1, 2, 0)] if self.samples > 1 else list(part[..., None])
                whole = in_order and rows.step == 1 and targets[0].shape[:2] == self.block
                direct = whole and targets[0].flags.c_contiguous
                # A read of every row goes on to the block's end, where its checksum is.
                needed = self.block[0] if rows.step == 1 else wanted[-1] + 1
                for target, plane in zip(targets, bands if self.samples == 1 else [0], strict=True):
                    fetch = partial(_fetch, file, *places[plane])
                    pieces = unpack(
                        fetch, self.compression, self.predictor, target if direct else nowhere, needed
                    )
                    if not direct:
                        picks = stretches if self.samples > 1 else [(slice(1), slice(1))]
                        _copy(pieces, wanted, inside, picks, target)
                    elif sum(map(len, pieces)) != len(target):
                        raise EOFError
        return out


def _fetch(file: BinaryIO, start: int, size: int, at: int, count: int) -> bytes:
    file.seek(start + at)
    return file.read(min(count, size - at))


def _copy(
    pieces: Iterator[np.ndarray],
    rows: range,
    cols: slice,
    picks: list[tuple[slice, slice]],
    target: np.ndarray,
) -> None:
    """A window of a block into `target` (y, x, band). Each pick is some of its bands, and their samples."""
    top = filled = 0
    for values in pieces:
        if filled < len(rows):
            part = values[rows[filled] - top : rows.stop - top : rows.step, cols]
            for bands, samples in picks:
                target[filled : filled + len(part), :, bands] = part[..., samples]
            filled += len(part)
        top += len(values)
        if filled == len(rows) and rows.step > 1:
            return
    if filled < len(rows):
        raise EOFError

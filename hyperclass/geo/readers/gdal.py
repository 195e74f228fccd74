"""Anything that rasterio opens."""

import atexit
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import partial
from math import prod
from weakref import WeakSet

import numpy as np
from rasterio.enums import Interleaving
from rasterio.io import DatasetReader
from rasterio.windows import Window

from ...core.addresses import is_url
from ..datasets import environment, open_dataset, opened
from ..remote import patiently
from .base import FileReader, extent, numbers, place, spans

HUGE_BYTES = 2**26  # of a block, which GDAL holds both as stored and decoded until the file is closed

_one_at_a_time = threading.Lock()
_kept: WeakSet[DatasetReader] = WeakSet()


@atexit.register
def _close_kept() -> None:
    """GDAL logs through Python as it closes a file, which fails once the interpreter is being torn down."""
    for dataset in list(_kept):
        dataset.close()


class _Idle(list[DatasetReader]):
    """Open datasets that no thread is reading. They stay in their process."""

    def __reduce__(self) -> tuple:
        return type(self), ()


class GdalReader(FileReader):
    compressed = True

    def __init__(self, path: str, dataset: DatasetReader) -> None:
        super().__init__(path)
        self.shape = dataset.count, dataset.height, dataset.width
        self.dtypes = dataset.dtypes
        self.dtype = np.result_type(*set(self.dtypes))
        self.block = dataset.block_shapes[0]
        self.local_tiff = dataset.driver == "GTiff" and not is_url(path)
        samples = dataset.count if dataset.interleaving == Interleaving.pixel else 1
        self.huge = prod(self.block) * samples * self.dtype.itemsize > HUGE_BYTES
        self.use_overviews = bool(dataset.overviews(1))
        self.idle = _Idle()

    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        return patiently(self.path, partial(self._fetch, bands, rows, cols))

    def _fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        with _one_at_a_time if self.huge else nullcontext(), self._dataset() as dataset:
            if rows.step == cols.step == 1 or self.use_overviews:
                return self._window(dataset, bands, rows, cols)
            out = np.empty((len(bands), *extent(rows, cols)), self.dtype)
            for strip in spans(rows, self.block[0] if rows.step > self.block[0] else max(self.block[0], 256)):
                every_row = slice(strip.start, numbers(strip)[-1] + 1, 1)
                values = self._window(dataset, bands, every_row, slice(cols.start, cols.stop, 1))
                out[:, *place((strip, cols), rows, cols)] = values[:, :: rows.step, :: cols.step]
            return out

    def _window(self, dataset: DatasetReader, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        window = _window(rows, cols)
        out = np.empty((len(bands), *extent(rows, cols)), self.dtype)
        if len(set(self.dtypes)) == 1:
            return dataset.read([band + 1 for band in bands], window=window, out=out)
        for band, plane in zip(bands, out, strict=True):
            dataset.read(band + 1, window=window, out=plane)
        return out

    @contextmanager
    def _dataset(self) -> Iterator[DatasetReader]:
        if self.local_tiff:
            # It opens in a moment, and closing it frees buffers as large as its blocks.
            settings = {"GDAL_DISABLE_READDIR_ON_OPEN": True}
            with opened(self.path, settings=settings, driver="GTiff", GEOREF_SOURCES="NONE") as dataset:
                yield dataset
        else:
            with environment(self.path):
                try:
                    dataset = self.idle.pop()
                except IndexError:
                    dataset = open_dataset(self.path)
                with ExitStack() as closer:  # after a failure, the next attempt starts afresh
                    yield closer.enter_context(closing(dataset))
                    if not self.huge:
                        closer.pop_all()
                        _kept.add(dataset)
                        self.idle.append(dataset)


class GdalMaskReader(GdalReader):
    """The mask that all bands share, which is 0 where there is no data."""

    def __init__(self, path: str, dataset: DatasetReader) -> None:
        super().__init__(path, dataset)
        self.shape, self.dtype = (1, *self.shape[1:]), np.dtype("uint8")

    def _window(self, dataset: DatasetReader, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        return dataset.read_masks([1], window=_window(rows, cols), out_shape=(1, *extent(rows, cols)))


def _window(rows: slice, cols: slice) -> Window:
    return Window(cols.start, rows.start, cols.stop - cols.start, rows.stop - rows.start)

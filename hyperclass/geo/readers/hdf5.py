"""One dataset of an HDF5 or netCDF-4 file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.addresses import is_url
from ...core.errors import InputError
from .. import paths
from .base import FileReader, take
from .binary import BinaryReader


@contextmanager
def opened(path: str) -> Iterator[Any]:
    import h5py

    if is_url(path):
        raise InputError(f"{paths.shown(path)} is HDF5, which cannot be read by URL. Download it first.")
    try:
        with h5py.File(path, locking=False) as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error}. {paths.REDOWNLOAD}") from error


def plain(value: Any) -> Any:
    """A single value, which products store as bytes, text or an array of one."""
    value = np.asarray(value).ravel()[0]
    return value.decode() if isinstance(value, bytes) else np.asarray(value).item()


def reader(dataset: Any, axes: str) -> FileReader:
    """`axes` names the stored axes, such as "yxb", or "yx" for a single layer."""
    offset = dataset.id.get_offset()
    if offset is None:
        return Hdf5Reader(dataset, axes)
    # The HDF5 library serves one thread at a time, and a contiguous dataset can do without it.
    shape = dataset.shape if "b" in axes else (1, *dataset.shape)
    return BinaryReader(
        dataset.file.filename, shape, axes if "b" in axes else f"b{axes}", dataset.dtype, offset
    )


class Hdf5Reader(FileReader):
    compressed = True

    def __init__(self, dataset: Any, axes: str) -> None:
        super().__init__(dataset.file.filename)
        self.name, self.axes, self.dtype = dataset.name, axes, dataset.dtype.newbyteorder("=")
        sizes = dict(zip(axes, dataset.shape, strict=True))
        chunks = dict(zip(axes, dataset.chunks or dataset.shape, strict=True))
        self.shape, self.block = (sizes.get("b", 1), sizes["y"], sizes["x"]), (chunks["y"], chunks["x"])

    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        first = min(bands)
        spans = {"b": slice(first, max(bands) + 1), "y": rows, "x": cols}
        import h5py

        with h5py.File(self.path, locking=False) as file:
            values = file[self.name][tuple(spans[axis] for axis in self.axes)]
        values = (
            values.transpose([self.axes.index(axis) for axis in "byx"]) if "b" in self.axes else values[None]
        )
        return take(values, [band - first for band in bands])

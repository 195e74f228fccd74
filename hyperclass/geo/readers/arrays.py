"""Arrays (band, y, x) that xarray holds: in memory, behind one of its backends, or in a Dask graph."""

from collections.abc import Callable, Sequence

import dask.array as da
import numpy as np
import xarray as xr

from .base import FileReader, Reader, take


class ArrayReader(Reader):
    """The variable has the dimensions y and x, and at most one more."""

    def __init__(self, variable: xr.Variable) -> None:
        self.variable = variable
        self.band_dims = [dim for dim in variable.dims if dim not in ("y", "x")]
        height, width = variable.sizes["y"], variable.sizes["x"]
        self.shape = variable.size // (height * width), height, width
        self.dtype = np.dtype("uint8") if variable.dtype == bool else variable.dtype.newbyteorder("=")
        stored = variable.encoding.get("preferred_chunks", {})
        self.block = stored.get("y", 1), stored.get("x", width)
        self.compressed = self.block[0] > 1

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        first = min(bands)
        window = dict.fromkeys(self.band_dims, slice(first, max(bands) + 1)) | {"y": rows, "x": cols}
        loaded = self.variable.isel(window).compute().transpose(..., "y", "x").values
        values = take(loaded if self.band_dims else loaded[None], [band - first for band in bands])
        values = values.view(self.dtype)
        values.flags.writeable = False  # it may be the user's own memory
        return values


class StoreReader(FileReader):
    """A variable of a netCDF file or Zarr store."""

    def __init__(self, path: str, variable: xr.Variable, reopen: Callable[[str], xr.Variable]) -> None:
        super().__init__(path)
        self.reopen = reopen
        self.array = array = ArrayReader(variable)
        self.shape, self.dtype, self.block, self.compressed = (
            array.shape,
            array.dtype,
            array.block,
            array.compressed,
        )

    def move(self, path: str) -> None:
        self.array = ArrayReader(self.reopen(path))
        super().move(path)

    def fetch(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        return self.array.read(bands, rows, cols)


class DaskReader(Reader):
    """The user's own graph, which lazy scenes extend instead of calling `read`."""

    compressed = True

    def __init__(self, array: da.Array) -> None:
        self.dtype = np.dtype("uint8") if array.dtype == bool else array.dtype.newbyteorder("=")
        self.array = array.astype(self.dtype)
        self.shape, self.block = array.shape, (int(array.chunksize[1]), int(array.chunksize[2]))

    def read(self, bands: Sequence[int], rows: slice, cols: slice) -> np.ndarray:
        values = self.array[:, rows, cols][list(bands)].compute(scheduler="synchronous").view()
        values.flags.writeable = False
        return values

"""The pixels and facts in a written file."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from ..core.errors import InputError
from ..core.limits import fitted
from ..core.provenance import ATTRIBUTE
from ..core.results import LAYERS, MapInfo
from ..geo.datasets import opened
from ..geo.grid import Grid

CHUNK = 1024


@dataclass(frozen=True)
class StoredBand:
    """A band for Dask to slice. No file stays open, so none is locked and this travels to workers."""

    path: Path
    number: int  # or 0 for all, which are then the first axis
    grid: Grid
    info: MapInfo | None  # as it was on opening

    count: int = 1

    dtype = np.dtype("float32")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.grid.shape if self.number else (self.count, *self.grid.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def lazy(self, side: int) -> da.Array:
        chunks, meta = (
            (-1, *fitted(side, self.grid.shape))[-self.ndim :],
            np.empty((0,) * self.ndim, self.dtype),
        )
        return da.from_array(self, chunks, name=False, fancy=False, meta=meta)

    def __getitem__(self, key: tuple[slice | int, ...]) -> np.ndarray:
        *bands, rows, cols = key
        return self._read(_picked(self.grid.height, rows), _picked(self.grid.width, cols))[*bands, ...]

    def from_overview(self, rows: slice, cols: slice) -> np.ndarray | None:
        """These pixels from the coarsest overview that has them, if one does."""
        down, across = np.arange(self.grid.height)[rows], np.arange(self.grid.width)[cols]
        with self._unchanged() as file:
            count = len(file.overviews(1))  # its factors are by width, which says little on a narrow map
        factors = []
        for level in range(count):
            with opened_map(self.path, overview_level=level) as file:
                factors.append(2 ** round(math.log2(max(self.grid.shape) / max(file.shape))))
        if 2 in factors:  # GDAL made these overviews, and they do not hold every n-th pixel
            return None
        for level, factor in reversed(list(enumerate(factors))):
            if not (down % factor).any() and not (across % factor).any():
                return self._read(down // factor, across // factor, level)
        return None

    def _read(self, rows: np.ndarray, cols: np.ndarray, level: int | None = None) -> np.ndarray:
        """`rows` and `cols` are evenly spaced."""
        shape = self.shape[:-2] + rows.shape + cols.shape
        if not rows.size or not cols.size:
            return np.empty(shape, self.dtype)
        window = Window(cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1)
        with opened_map(self.path, overview_level=level) if level is not None else self._unchanged() as file:
            try:
                values = file.read(self.number or None, window=window)
            except RasterioIOError as error:
                raise InputError(
                    f"{self.path} is damaged or cut short, near row {window.row_off} and column "
                    f"{window.col_off}. Copy or write it again."
                ) from error
        down, across = (line[1] - line[0] if line.size > 1 else 1 for line in (rows, cols))
        return values[..., ::down, ::across].reshape(shape)

    @contextmanager
    def _unchanged(self) -> Iterator[DatasetReader]:
        with opened_map(self.path) as file:
            resized = file.shape != self.grid.shape
            if resized or (self.info and self._basis(stored_info(file)) != self._basis(self.info)):
                raise InputError(f"{self.path} has been rewritten since it was opened. Open it again.")
            yield file

    def _basis(self, info: MapInfo) -> tuple:
        """What this band depends on. Other thresholds leave all but `rejected` as they were."""
        thresholds = info.thresholds if LAYERS[self.number - 1] == "rejected" else None
        return info.model_id, info.legend, info.scene, thresholds


def _picked(size: int, key: slice | int) -> np.ndarray:
    """`np.arange(size)[key]`, which on a long map would take longer than reading."""
    return np.arange(*key.indices(size)) if isinstance(key, slice) else np.array(range(size)[key])


def opened_map(path: Path, **options: Any) -> AbstractContextManager[DatasetReader]:
    if not path.is_file():
        raise InputError(f"There is no map at {path}. Check the name.")
    advice = "It is not a GeoTIFF, or is damaged. Give a map that hyperclass wrote."
    return opened(path, advice, driver="GTiff", sharing=False, **options)


def stored_info(file: DatasetReader) -> MapInfo:
    try:
        return MapInfo.from_json(file.tags()[ATTRIBUTE])
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The legend and thresholds in {file.name} are damaged. Write it again.") from error

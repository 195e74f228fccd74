"""A written map as a lazy result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import rasterio
import xarray as xr
from rasterio.errors import RasterioIOError
from rasterio.windows import Window

from ..errors import InputError, listing
from ..files import PathLike
from ..grid import Grid
from ..results import ATTRIBUTE, LAYERS, MapInfo, is_url
from ..scenes import open_scene
from ..scenes.readers.gdal import environment
from .layout import PART_TAG, Layout

CHUNK = 1024


def open_map(source: PathLike | xr.Dataset) -> xr.Dataset:
    """Open a map that `write` made, lazily, as the Dataset that `classify` gave. A Dataset passes through.

    It has `p_value` if that was written beside the map.
    """
    if isinstance(source, xr.Dataset):
        return source
    path = Path(source).expanduser().absolute()
    with _opened(path) as file:
        if not _is_map(file):
            raise InputError(
                f"{source} is not a hyperclass map. Give the four-band GeoTIFF that classifying wrote."
            )
        info, grid = _info(file), Grid(file.height, file.width, file.transform, file.crs)
        cog = file.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"
    result = xr.Dataset(
        {name: (("y", "x"), _Band(path, number, grid, info).lazy()) for number, name in enumerate(LAYERS, 1)},
        coords=grid.coords(),
        attrs={ATTRIBUTE: info.moved(path.parent, Path()).to_json()},
    )
    beside = Layout(path).p_values
    if labels := part_tags(beside, "p-values").get("labels"):
        codes = [int(code) for code in labels.split()]
        bands = [_Band(beside, number, grid, None).lazy() for number in range(1, len(codes) + 1)]
        result = result.assign(p_value=(("label", "y", "x"), da.stack(bands))).assign_coords(label=codes)
    result.encoding.update(source=str(path), cog=cog)
    return result


def is_map(path: PathLike) -> bool:
    """Whether this is a four-band map that `write` made."""
    try:
        with _opened(Path(path).expanduser()) as file:
            return _is_map(file)
    except InputError:
        return False


def part_tags(path: Path, part: str) -> dict[str, str]:
    """The tags of a raster beside a map; none unless it is there and `write` made it as this part."""
    try:
        with _opened(path) as file:
            return file.tags() if file.tags().get(PART_TAG) == part else {}
    except InputError:
        return {}


def scene_of(result: PathLike | xr.Dataset, scene: Any = None) -> xr.DataArray:
    """Open `scene`, or without one the scene that the result was made from."""
    if scene is not None:
        return open_scene(scene)
    info = MapInfo.of(open_map(result))
    if not info.scene:
        raise InputError("This map does not record which files its scene came from. Give the scene as well.")
    if missing := [
        path for path in info.scene_paths if not (is_url(path) or Path(path.partition("|")[0]).exists())
    ]:
        raise InputError(f"This map's scene is no longer at {listing(missing)}. Give the scene as well.")
    return open_scene(info.scene, **info.scene_options)


@dataclass(frozen=True)
class _Band:
    """One band for Dask to slice. No file stays open, so none is locked and this travels to workers."""

    path: Path
    number: int
    grid: Grid
    info: MapInfo | None  # as it was on opening

    dtype = np.dtype("float32")
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.shape

    def lazy(self) -> da.Array:
        return da.from_array(self, CHUNK, name=False, fancy=False, meta=np.empty((0, 0), self.dtype))

    def __getitem__(self, key: tuple[slice | int, slice | int]) -> np.ndarray:
        rows, cols = (np.arange(size)[index] for size, index in zip(self.shape, key, strict=True))
        if not rows.size or not cols.size:
            return np.empty(rows.shape + cols.shape, self.dtype)
        window = Window(cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1)
        with _opened(self.path) as file:
            if file.shape != self.shape or (self.info and self._basis(_info(file)) != self._basis(self.info)):
                raise InputError(f"{self.path} has been rewritten since it was opened. Open it again.")
            try:
                values = file.read(self.number, window=window)
            except RasterioIOError as error:
                raise InputError(
                    f"{self.path} is damaged or cut short, near row {window.row_off} and column "
                    f"{window.col_off}. Copy or write it again."
                ) from error
        steps = (slice(None, None, index.step) if isinstance(index, slice) else 0 for index in key)
        return values[tuple(steps)]

    def _basis(self, info: MapInfo) -> tuple:
        """What this band depends on. Other thresholds leave all but `rejected` as they were."""
        thresholds = info.thresholds if LAYERS[self.number - 1] == "rejected" else None
        return info.model_id, info.legend, info.scene, thresholds


@contextmanager
def _opened(path: Path) -> Iterator[rasterio.DatasetReader]:
    if not path.is_file():
        raise InputError(f"There is no map at {path}. Check the name.")
    try:
        with environment(str(path)):
            file = rasterio.open(path, driver="GTiff", sharing=False)
    except RasterioIOError as error:
        raise InputError(
            f"{path} is not a GeoTIFF, or is damaged. Give a map that hyperclass wrote."
        ) from error
    with file:
        yield file


def _is_map(file: rasterio.DatasetReader) -> bool:
    return file.count == len(LAYERS) and ATTRIBUTE in file.tags()


def _info(file: rasterio.DatasetReader) -> MapInfo:
    try:
        return MapInfo.from_json(file.tags()[ATTRIBUTE])
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The legend and thresholds in {file.name} are damaged. Write it again.") from error

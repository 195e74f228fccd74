"""A map to judge, whether hyperclass or another tool made it, block by block."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from affine import Affine
from dask.system import CPU_COUNT
from rasterio.features import geometry_mask

from ..core.addresses import paths_among
from ..core.errors import InputError, listing, warn
from ..core.limits import MAX_CLASSES, check_pixel_count
from ..core.progress import announce
from ..core.provenance import ATTRIBUTE
from ..core.results import MapInfo
from ..geo.areas import area_shapes
from ..geo.grid import Grid, Window
from ..geo.hectares import Hectares
from ..labels.class_rasters import ClassRaster
from ..maps.map_reader import is_change_file, is_map, open_map, part_tags
from ..maps.rethresholding import model_at_hand
from ..maps.transitions import CHANGE_LAYERS, Transitions, is_change
from ..model.calibrated import load_model
from ..model.locations import TrainedPixels

_SIDE = 1024


@dataclass(frozen=True)
class Block:
    """A window of the map. Its arrays are (row, column)."""

    window: Window
    classes: np.ndarray  # the index into the map's `codes`; -1 without data or outside the area of interest
    rejected: np.ndarray
    others: dict[str, np.ndarray]  # further layers, if they were asked for
    area: np.ndarray
    unmapped: float  # the area of interest that has no data

    def pixels(self, width: int) -> np.ndarray:
        """Row times the map's width, plus column."""
        rows, cols = (np.arange(span.start, span.stop) for span in self.window)
        return rows[:, None] * width + cols


class ClassMap:
    def __init__(self, source: Any, aoi: Any = None, legend: Mapping[int, str] | None = None) -> None:
        is_path = isinstance(source, str | os.PathLike)
        self.name = Path(source).name if is_path else "the map"
        self.files = paths_among(source, aoi)  # what no output may overwrite
        self.result: xr.Dataset | None = None
        self.info: MapInfo | None = None
        self.transitions: Transitions | None = None  # if it is a change
        self._planes: xr.Dataset | None = None
        if isinstance(source, xr.Dataset) or (is_path and (is_map(source) or is_change_file(source))):
            self._planes = open_map(source)
            self.grid = Grid.of(self._planes)
            if is_change(self._planes):
                self.transitions = Transitions.of(self._planes)
                self._planes = _as_classes(self._planes, self.transitions)
                names = {code: self.transitions.name(code) for code in self.transitions.pairs}
            else:
                self.result, self.info = self._planes, MapInfo.of(self._planes)
                names = self.info.legend
        else:
            self._raster = _open_other(source)
            self.grid = self._raster.grid
            check_pixel_count(self.grid.shape, self.name)
            names = self._raster.names | dict(legend or {})
            names = self._unnamed(zero_is_class=0 in names or abs(self._raster.nodata) > 0) | names
        self.legend = dict(sorted((names | dict(legend or {})).items()))
        self.date = self.info.date if self.info else ""
        self.codes = np.array(list(self.legend))
        self.hectares = Hectares(self.grid)
        self.aoi = None if aoi is None else shapely.union_all(area_shapes(aoi, self.grid))
        if self.aoi is not None and not self._reaches(tuple(slice(0, size) for size in self.grid.shape)):
            raise InputError(f"The area of interest lies outside {self.name}. Check the area and its CRS.")

    def trained_pixels(self, model: Any, date: str = "") -> TrainedPixels | None:
        """Of the given model or else the map's own, if that can be found. `date` serves an undated map."""
        if model is None and self.result is not None:
            model = model_at_hand(self.result, None)
        if model is None:
            return None
        return TrainedPixels(load_model(model).locations, self.grid, self.date or date)

    def blocks(
        self, step: str, wanted: Callable[[Window], bool] | None = None, others: Sequence[str] = ()
    ) -> Iterator[Block]:
        windows = list(filter(wanted or self._reaches, self._windows()))
        for done in range(0, len(windows), CPU_COUNT):
            batch = windows[done : done + CPU_COUNT]
            layers = dask.compute(*(self._layers(window, ["class", "rejected", *others]) for window in batch))
            yield from map(self._block, batch, layers, strict=True)
            announce(step, done + len(batch), len(windows))

    def _windows(self) -> list[Window]:
        """About a million pixels each, in whole chunks so that a lazy result is computed once."""
        chunks = self._planes["class"].chunksizes if self._planes is not None else {}
        height, width = (max(chunks[dim]) if chunks else 1 for dim in "yx")
        width *= max(1, _SIDE // width)
        height *= max(1, _SIDE**2 // (height * min(width, self.grid.width)))
        spans = (
            [slice(start, min(start + step, size)) for start in range(0, size, step)]
            for size, step in zip(self.grid.shape, (height, width), strict=True)
        )
        return [(rows, cols) for rows, cols in product(*spans)]

    def _reaches(self, window: tuple[slice, ...]) -> bool:
        return self.aoi is None or self._aoi_in(window).area > 0

    def _aoi_in(self, window: tuple[slice, ...]) -> shapely.Geometry:
        rows, cols = window
        return shapely.clip_by_rect(self.aoi, cols.start, rows.start, cols.stop, rows.stop)

    def _layers(self, window: Window, names: Sequence[str]) -> dict[str, Any]:
        if self._planes is not None:
            return {name: self._planes[name].transpose("y", "x").data[window] for name in names}
        values = np.ma.filled(self._raster.read(window).astype(float), np.nan)
        return {"class": values if 0 in self.legend else np.where(values == 0, np.nan, values), "rejected": 0}

    def _block(self, window: Window, layers: dict[str, Any]) -> Block:
        values, rejected = layers.pop("class"), layers.pop("rejected")
        index, found = pd.factorize(values.ravel())
        if strange := set(found.tolist()) - set(self.legend):
            raise InputError(
                f"{self.name} holds {listing(sorted(strange))}, which its legend lacks. Name them in legend."
            )
        classes = np.append(np.searchsorted(self.codes, found), -1)[index].reshape(values.shape)
        area, missing = self.hectares.of_pixels(window), classes < 0
        if self.aoi is not None:
            corner = Affine.translation(window[1].start, window[0].start)
            outside = geometry_mask([self._aoi_in(window)], values.shape, corner)
            classes[outside] = -1
            missing &= ~outside
        rejected = (rejected == 1) & (classes >= 0)
        return Block(window, classes, rejected, layers, area, float(area[missing].sum()))

    def _unnamed(self, zero_is_class: bool) -> dict[int, str]:
        """Every value that another tool's raster holds, as its own name."""
        found: set[int] = set()
        for window in self._windows():
            found.update(map(int, pd.unique(self._raster.read(window).compressed())))
            if len(found) > MAX_CLASSES:
                raise InputError(f"{self.name} has more than {MAX_CLASSES} values. Give a raster of classes.")
        if 0 in found and not zero_is_class:
            found.remove(0)
            warn(f"Took 0 in {self.name} as no data. If it is a class, name it in legend.")
        if not found:
            raise InputError(f"{self.name} holds no classes: all of it is no data.")
        return {code: str(code) for code in found}


def _as_classes(change: xr.Dataset, transitions: Transitions) -> xr.Dataset:
    """Each pair is a class. Ground of which nothing can be told counts as rejected, and so is sampled too."""
    layers = (change[name] for name in CHANGE_LAYERS)
    codes = xr.apply_ufunc(transitions.codes, *layers, dask="parallelized", output_dtypes=[np.float32])
    return xr.Dataset({"class": codes, "rejected": change["changed"].isnull()})


def _open_other(source: Any) -> ClassRaster:
    if isinstance(source, xr.DataArray) and ATTRIBUTE in source.attrs and source.squeeze().ndim > 2:
        raise InputError("This array holds a map's bands. Give the map's path, or open it with open_map.")
    if isinstance(source, np.ndarray | xr.DataArray):
        return ClassRaster(source)
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).is_file():
        raise InputError(f"There is no map at {source}. Give a map's path, or what classify returned.")
    if part_tags(path, "classes"):
        warn(
            f"In {path.name} the rejected pixels are no data, so they count as never mapped. "
            "Give the four-band map to have them counted."
        )
    return ClassRaster(path)

"""True colour beneath a map in QGIS: linked to the scene's files, or copied where QGIS cannot read them."""

import math
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.addresses import is_url, relative_path
from ..core.coding import Coding, without_collar
from ..core.errors import InputError
from ..core.files import replacing
from ..core.provenance import Provenance
from ..core.results import MapInfo
from ..geo.datasets import grid_of, opened
from ..geo.grid import Grid
from ..scenes.dask_arrays import Encoded
from ..scenes.pixels import probe
from ..scenes.previews import colour_bands, stretch
from ..scenes.scene import encoded, file_band, provenance_of
from . import virtual_rasters
from .block_stream import stream
from .geotiff import TILE, Header, Tile, creating, encode
from .map_reader import part_tags, scene_of
from .markup import save
from .side_files import PART_TAG, Layout
from .styles import TrueColour

BYTE_LIMITS = np.array([(1, 255)] * 3)  # 0 is no data


def choose_true_colour(result: xr.Dataset, scene: Any, rgb: Any) -> "FromScene | FromMap | None":
    """Where true colour will come from. This reads no pixels, and refuses a wrong `scene` or `rgb`."""
    info = MapInfo.of(result)
    if scene is not None or rgb is not None:
        return FromScene(scene_of(result, scene), Grid.of(result), info.rgb if rgb is None else rgb)
    if source := Provenance.of(result).map:
        earlier = Layout(source).rgb
        if tags := part_tags(earlier, "rgb"):
            return FromMap(earlier, tags["title"])
    # A map may come from someone else, so a URL in it is not followed unasked.
    if not any(map(is_url, info.scene_paths)):
        with suppress(InputError):
            return FromScene(scene_of(result), Grid.of(result), info.rgb)
    return None


@dataclass
class FromMap:
    """The composite of the map that is being rewritten."""

    path: Path
    title: str
    files = ()

    def write(self, layout: Layout, composite: bool) -> TrueColour:
        with replacing(layout.rgb) as copy:
            shutil.copyfile(self.path, copy)
        return TrueColour(self.title, False, _file_grid(self.path).crs, BYTE_LIMITS)


class FromScene:
    def __init__(self, scene: xr.DataArray, map_grid: Grid, rgb: Any) -> None:
        self.scene = scene
        self.indices = colour_bands(scene, rgb)
        self.title = "True colour" if self.indices.true_colour else "False colour"
        self.files = provenance_of(scene).files
        self.rows, self.cols, self.grid = _part_under(map_grid, Grid.of(scene))

    def write(self, layout: Layout, composite: bool) -> TrueColour:
        limits = stretch(probe(self.scene, self.indices).T)
        raw = encoded(self.scene, self.indices)
        if not composite and (sources := self._sources(raw, layout.map.parent)):
            save(layout.rgb_link, virtual_rasters.stack(sources, self.grid))
            return TrueColour(self.title, True, self.grid.crs, limits)
        tags = {PART_TAG: "rgb", "title": self.title}
        with creating(
            layout.rgb, Header(self.grid, ("red", "green", "blue"), "uint8", 0, tags, rgb=True)
        ) as writer:
            work = partial(_encode_bytes, raw.coding, raw.collar, limits)
            stream(
                [raw.values[:, self.rows, self.cols]],
                work,
                writer.add,
                align=TILE,
                step="Copying true colour",
            )
        return TrueColour(self.title, False, self.grid.crs, BYTE_LIMITS)

    def _sources(self, raw: Encoded, folder: Path) -> list[virtual_rasters.Source] | None:
        sources = []
        for index, *encoding in zip(self.indices, *raw.coding, strict=True):
            place = file_band(self.scene, index)
            if not place or not (path := relative_path(place[0], folder)):
                return None
            sources.append(
                virtual_rasters.Source(path, place[1], _file_grid(place[0]), *map(float, encoding))
            )
        return sources


def _part_under(map_grid: Grid, grid: Grid) -> tuple[slice, slice, Grid]:
    """The part of the scene that lies under a map cut from it."""
    if map_grid.crs == grid.crs:
        in_pixels = Grid(*map_grid.shape, ~grid.transform * map_grid.transform)
        left, top, right, bottom = np.round(in_pixels.bounds, 3)
        rows = slice(max(0, math.floor(top)), min(grid.height, math.ceil(bottom)))
        cols = slice(max(0, math.floor(left)), min(grid.width, math.ceil(right)))
        if rows.start < rows.stop and cols.start < cols.stop:
            return rows, cols, grid.window(rows, cols)
    return slice(None), slice(None), grid


def _file_grid(path: str | Path) -> Grid:
    with opened(path) as file:
        return grid_of(file)


def _encode_bytes(
    coding: Coding, collar: float | None, limits: np.ndarray, row: int, col: int, stored: np.ndarray
) -> list[Tile]:
    values = coding.decode(without_collar(stored, collar))
    missing, (low, high) = np.isnan(values).any(axis=0), limits.T[..., None, None]
    gain = 254 / (high - low)
    values *= gain.astype("float32")
    values += (1.5 - low * gain).astype("float32")
    values.clip(1, 255, out=values)
    values[:, missing] = 0
    return encode(values.astype("uint8"), row, col)

"""True colour beneath a map in QGIS: linked to the scene's files, or copied where QGIS cannot read them."""

import math
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.addresses import relative_path
from ..core.coding import Coding, without_collar
from ..core.files import replacing
from ..core.provenance import Provenance
from ..core.results import MapInfo
from ..core.threads import return_memory
from ..geo.datasets import grid_of, opened
from ..geo.grid import Grid
from ..scenes.pixels import probe
from ..scenes.previews import colour_bands, for_picture, stretch
from ..scenes.scene import cube_of, encoded, file_bands, provenance_of
from . import virtual_rasters
from .block_stream import stream
from .geotiff import Shape, Tile, creating, encode
from .geotiff_header import Header
from .map_reader import part_tags, scene_at_hand, scene_of
from .markup import save
from .ownership import is_ours
from .side_files import PART_TAG, Layout, crs_file_of
from .styles import TrueColour

BYTE_LIMITS = np.array([(1, 255)] * 3)  # 0 is no data


def choose_true_colour(result: xr.Dataset, scene: Any, rgb: Any) -> FromScene | FromMap | None:
    """Where true colour will come from. This reads no pixels, and refuses a wrong `scene` or `rgb`."""
    info = MapInfo.of(result)
    if scene is not None or rgb is not None:
        return FromScene(scene_of(result, scene), Grid.of(result), info.rgb if rgb is None else rgb)
    if source := Provenance.of(result).map:
        earlier = Layout(source).rgb
        if tags := part_tags(earlier, "rgb"):
            return FromMap(earlier, tags["title"])
    scene = scene_at_hand(result)
    return None if scene is None else FromScene(scene, Grid.of(result), info.rgb)


@dataclass
class FromMap:
    """The composite of the map that is being rewritten."""

    path: Path
    title: str
    files = ()

    def target(self, layout: Layout, composite: bool) -> Path:
        return layout.rgb

    def write(self, layout: Layout, composite: bool) -> TrueColour:
        for source, target in ((self.path, layout.rgb), (crs_file_of(self.path), crs_file_of(layout.rgb))):
            if source.exists() and (source == self.path or is_ours(source)):
                with replacing(target) as copy:
                    shutil.copyfile(source, copy)
        return TrueColour(self.title, False, _file_grid(self.path).crs, BYTE_LIMITS)


class FromScene:
    def __init__(self, scene: xr.DataArray, map_grid: Grid, rgb: Any) -> None:
        self.indices = colour_bands(scene, rgb)
        self.cube = cube_of(for_picture(scene, self.indices))
        self.title = "True colour" if self.indices.true_colour else "False colour"
        self.files = provenance_of(scene).files
        self.places = file_bands(scene, self.indices)
        self.rows, self.cols, self.grid = _part_under(map_grid, Grid.of(scene))

    def target(self, layout: Layout, composite: bool) -> Path:
        """The file that `write` makes."""
        return layout.rgb if composite or not self._links(layout.map.parent) else layout.rgb_link

    def write(self, layout: Layout, composite: bool) -> TrueColour:
        limits = stretch(probe(self.cube, self.indices).T)
        raw = encoded(self.cube, self.indices)
        if links := [] if composite else self._links(layout.map.parent):
            fill = np.fmax(raw.coding.nodata, 0 if raw.collar == 0 else np.nan)
            rules = np.column_stack([raw.coding.scale, raw.coding.offset, fill]).tolist()
            grids = {file: _file_grid(file) for file in {file for _, file, _ in links}}
            sources = [
                virtual_rasters.Source(path, band, grids[file], *rule)
                for (path, file, band), rule in zip(links, rules, strict=True)
            ]
            save(layout.rgb_link, virtual_rasters.stack(sources, self.grid))
            return TrueColour(self.title, True, self.grid.crs, limits)
        tags = {PART_TAG: "rgb", "title": self.title}
        header = Header(self.grid, ("red", "green", "blue"), "uint8", 0, tags, rgb=True)
        with creating(layout.rgb, header) as writer:
            work = partial(_encode_bytes, raw.coding, raw.collar, limits, header.tile)
            values = raw.values[:, self.rows, self.cols]
            stream([values], work, writer.add, align=header.tile, step="Copying true colour")
        return_memory()  # before the map's far larger chunks are read
        return TrueColour(self.title, False, self.grid.crs, BYTE_LIMITS)

    def _links(self, folder: Path) -> list[tuple[str, str, int]]:
        """Each band's file, from the folder and from here, and its number there; none unless all have one."""
        links = [(path, *place) for place in self.places if (path := relative_path(place[0], folder))]
        return links if len(links) == len(self.places) else []


def _part_under(map_grid: Grid, grid: Grid) -> tuple[slice, slice, Grid]:
    """The part of the scene that lies under a map cut from it."""
    if map_grid.crs == grid.crs:
        in_pixels = Grid(*map_grid.shape, ~grid.transform @ map_grid.transform)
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
    coding: Coding,
    collar: float | None,
    limits: np.ndarray,
    tile: Shape,
    row: int,
    col: int,
    stored: np.ndarray,
) -> list[Tile]:
    values = coding.decode(without_collar(stored, collar))
    missing, (low, high) = np.isnan(values).any(axis=0), limits.T[..., None, None]
    gain = 254 / (high - low)
    values *= gain.astype("float32")
    values += (1.5 - low * gain).astype("float32")
    values.clip(1, 255, out=values)
    values[:, missing] = 0
    return encode(values.astype("uint8"), row, col, tile)

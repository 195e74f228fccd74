"""Results and scenes, thinned to what a screen or a page can show."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr
from affine import Affine

from ..core.bands import Bands
from ..core.errors import InputError, listing
from ..core.files import PathLike
from ..core.results import MapInfo
from ..geo.grid import Grid
from ..maps.map_reader import checked_result, read_layers, scene_of
from ..scenes.previews import colour_bands, for_picture, preview, stretch
from ..scenes.scene import open_scene

SIZE = 1536  # the most pixels along a side of a picture
GAMMA = 0.7  # lifts forest and water out of the black


def step_for(shape: tuple[int, int], size: int = SIZE) -> int:
    """A power of two, as the steps of a saved map's overviews are."""
    return 1 << ((max(shape) - 1) // size).bit_length()


@dataclass(frozen=True)
class View:
    """Every `step`-th pixel of the part of a result that lies on `grid`."""

    grid: Grid
    step: int
    info: MapInfo
    codes: np.ndarray
    confidence: np.ndarray
    credibility: np.ndarray
    rejected: np.ndarray

    @classmethod
    def of(
        cls,
        source: xr.Dataset | PathLike,
        rows: slice = slice(None),
        cols: slice = slice(None),
        size: int = SIZE,
    ) -> Self:
        """All layers are read together, so a lazy result is classified once, and never held whole."""
        result = checked_result(source)
        grid = Grid.of(result).window(rows, cols)
        step = step_for(grid.shape, size)
        layers = read_layers(result, *(slice(span.start, span.stop, step) for span in (rows, cols)))
        return cls(grid, step, MapInfo.of(result), *layers)

    @property
    def class_numbers(self) -> np.ndarray:
        """Each pixel's place in the legend, counted from 1, and 0 where it has no class."""
        known = np.array(list(self.info.legend))
        order = known.argsort()
        places = order[np.searchsorted(known, self.codes, sorter=order).clip(max=len(known) - 1)]
        return np.where(known[places] == self.codes, places + 1, 0).astype(np.uint16)

    @property
    def lowest_confidence(self) -> float:
        """A round number under nearly all confidences, which crowd toward 1."""
        values = self.confidence[np.isfinite(self.confidence)]
        return min(0.95, np.floor(20 * float(np.quantile(values, 0.01))) / 20) if values.size else 0.0


class Backdrop:
    """A scene in colour. The first picture taken of it sets the stretch of all others."""

    def __init__(self, scene: Any, rgb: Any = None) -> None:
        self.scene = open_scene(scene)
        self.grid = Grid.of(self.scene)
        self._bands = colour_bands(self.scene, rgb)
        self._shown = for_picture(self.scene, self._bands)
        self._limits: np.ndarray | None = None

    @classmethod
    def beneath(cls, source: xr.Dataset | PathLike, scene: Any, rgb: Any) -> Self:
        """By default the scene and bands that the result names. A wrong one is refused before any work."""
        result = checked_result(source)
        backdrop = cls(scene_of(result, scene), MapInfo.of(result).rgb if rgb is None else rgb)
        backdrop.pixels_under(Grid.of(result))
        return backdrop

    @property
    def title(self) -> str:
        bands = self.scene.isel(band=list(self._bands))
        dates = [band.date for band in Bands.of(bands) if band.date]
        if len(set(dates)) > 1:
            return f"Red, green, blue: {listing(dates)}"
        if self._bands.true_colour:
            return f"True colour, {dates[0]}" if dates else "True colour"
        if "wavelength" in bands.coords and bands["wavelength"].notnull().all():
            return f"False colour ({listing(f'{value:.0f}' for value in bands['wavelength'].values)} nm)"
        return f"False colour (bands {listing(bands['band'].values)})"

    def pixels_under(self, grid: Grid, step: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The scene's row under every `step`-th row of a map, and its column under every such column."""
        t = ~self.grid.transform @ grid.transform
        rows = np.floor(t.f + t.e * (np.arange(0, grid.height, step) + 0.5)).astype(int)
        cols = np.floor(t.c + t.a * (np.arange(0, grid.width, step) + 0.5)).astype(int)
        aligned = grid.crs == self.grid.crs and abs(t.b) * grid.height + abs(t.d) * grid.width < 0.5
        inside = all(
            at.min() >= 0 and at.max() < size for at, size in zip((rows, cols), self.grid.shape, strict=True)
        )
        if not (aligned and inside):
            raise InputError("This scene does not lie under the whole map. Give the one that was classified.")
        return rows, cols

    def under(self, grid: Grid, step: int) -> np.ndarray:
        """RGBA bytes for every `step`-th pixel of a grid, transparent where there is no data."""
        rows, cols = self.pixels_under(grid, step)
        window = slice(rows.min(), rows.max() + 1), slice(cols.min(), cols.max() + 1)
        size = max(len(rows), len(cols))
        values = preview(self._shown, self._bands, size, window)
        spacing = np.maximum(np.ptp(rows), np.ptp(cols)) // size + 1  # the step that `preview` took
        values = values[:, (rows[:, None] - rows.min()) // spacing, (cols - cols.min()) // spacing]
        if self._limits is None:
            self._limits = stretch(values).astype(np.float32)
        channels = [_bytes(band, *limits) for band, limits in zip(values, self._limits, strict=True)]
        return np.dstack([*channels, np.isfinite(values).all(axis=0) * np.uint8(255)])


def _bytes(band: np.ndarray, low: float, high: float) -> np.ndarray:
    return (255 * np.nan_to_num((band - low) / (high - low)).clip(0, 1) ** GAMMA + 0.5).astype(np.uint8)


def upright(grid: Grid) -> Affine:
    """Map coordinates to a sheet whose y runs down: north up, and with the ground's own proportions."""
    if grid.crs is None and not grid.rotated and grid.transform.e > 0:
        return Affine.identity()  # a plain image, whose first row is on top
    _, south, _, north = grid.bounds
    narrowing = np.cos(np.radians((south + north) / 2)) if grid.crs and grid.crs.is_geographic else 1
    return Affine.scale(float(narrowing), -1)

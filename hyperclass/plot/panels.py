"""Layers drawn in map coordinates."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from ..core.palette import AMBIGUOUS, CONFIDENCE_RAMP, CREDIBILITY_RAMP, UNKNOWN, class_colours, to_rgb
from ..geo.grid import Grid
from .legends import colour_bar, fonts, plain
from .views import Backdrop, View, upright


def draw_scene(ax: Axes, grid: Grid, picture: np.ndarray, backdrop: Backdrop) -> None:
    _draw(ax, grid, picture, plain(backdrop.title, 44))
    ax.title.set_fontfamily(fonts())


def draw_classes(ax: Axes, view: View) -> None:
    colours = class_colours(view.info.legend, view.info.colours)
    table = np.array([(0, 0, 0, 0), *(_opaque(colour) for colour in colours.values())], np.uint8)
    shown = len(colours) > 1 or view.rejected == 0  # a lone class is the best one everywhere
    _draw(ax, view.grid, table[view.class_numbers * shown], "Class")


def draw_confidence(ax: Axes, view: View) -> None:
    threshold = view.info.thresholds.min_confidence
    _draw_ramp(
        ax, view.grid, view.confidence, "Confidence", CONFIDENCE_RAMP, view.lowest_confidence, threshold
    )


def draw_credibility(ax: Axes, view: View) -> None:
    threshold = view.info.thresholds.min_credibility
    _draw_ramp(ax, view.grid, view.credibility, "Credibility", CREDIBILITY_RAMP, 0, threshold)


def draw_rejections(ax: Axes, view: View, picture: np.ndarray) -> None:
    rejected, marked = view.rejected == 1, picture.copy()
    marked[np.isnan(view.rejected)] = 0  # what was not mapped must not look kept
    marked[rejected] = _opaque(AMBIGUOUS)
    marked[rejected & view.info.thresholds.unknown(view.credibility)] = _opaque(UNKNOWN)
    _draw(ax, view.grid, marked, "Rejected")


def panel_size(grid: Grid, area: float) -> tuple[float, float]:
    """Inches for a map of this shape. A long strip gets a frame that still has room for words."""
    west, south, east, north = grid.bounds
    shape = np.clip((east - west) * upright(grid).a / (north - south), 0.4, 2.5)
    return float(np.sqrt(area * shape)), float(np.sqrt(area / shape))


def _draw_ramp(
    ax: Axes, grid: Grid, values: np.ndarray, title: str, ramp: tuple[str, ...], low: float, threshold: Any
) -> None:
    colours = LinearSegmentedColormap.from_list(title, ramp)
    image = _draw(ax, grid, values, title, cmap=colours, vmin=low, vmax=1, interpolation_stage="data")
    bar = colour_bar(ax, image, extend="min" if low else "neither")
    if not isinstance(threshold, dict) and threshold > low:
        bar.ax.axhline(threshold, color="white", linewidth=1.5)


def _draw(ax: Axes, grid: Grid, values: np.ndarray, title: str, **style: Any) -> AxesImage:
    placed = Affine2D(np.array(grid.transform).reshape(3, 3)) + ax.transData
    # Nearest neighbour, since a blend of two classes' colours is a third class's.
    image = ax.imshow(
        values,
        origin="upper",
        extent=(0, grid.width, grid.height, 0),
        transform=placed,
        interpolation="nearest",
        **style,
    )
    west, south, east, north = grid.bounds
    sheet = upright(grid)
    ax.set(xlim=(west, east), ylim=(south, north)[:: -int(sheet.e)], aspect=1 / sheet.a, title=title)
    across, up = _axis_names(grid)
    ax.set_xlabel(across, fontsize="small")
    ax.set_ylabel(up, fontsize="small")
    wide, tall = (east - west) * sheet.a, north - south
    for axis, roomy in ((ax.xaxis, wide > 0.45 * tall), (ax.yaxis, tall > 0.1 * wide)):
        axis.set_major_locator(MaxNLocator(4 if roomy else 1, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.tick_params(labelsize="x-small")
    ax.grid(False)
    return image


def _axis_names(grid: Grid) -> tuple[str, str]:
    if grid.crs is None:
        return ("Column", "Row") if upright(grid).e > 0 else ("x", "y")
    if grid.crs.is_geographic:
        return "Longitude (°)", "Latitude (°)"
    unit = "m" if grid.crs.units_factor[1] == 1 else grid.crs.units_factor[0]
    system = f", {':'.join(authority)}" if (authority := grid.crs.to_authority()) else ""
    return f"Easting ({unit}){system}", f"Northing ({unit})"


def _opaque(colour: str) -> tuple[int, ...]:
    return (*to_rgb(colour), 255)

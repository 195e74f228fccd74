"""One layer to a picture. A scene or result may be its path, and `ax` is by default a new figure's."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes

from ..core.files import PathLike
from ..geo.grid import Grid
from ..scenes.scene import open_scene
from . import panels
from .legends import axes, class_entries, keyed, rejection_entries
from .views import Backdrop, View, step_for


def true_colour(scene: Any, *, rgb: Any = None, ax: Axes | None = None) -> Axes:
    """The scene as the eye would see it, with a stretch that leaves clouds out.

    `rgb` gives three bands by name, number or wavelength, such as "B04,B03,B02" or "650nm,555nm,470nm".
    If they are not red, green and blue, or the scene has none, the title says which are shown.
    Returns the axes.

    >>> ax = hc.plot.true_colour(scene)
    """
    backdrop = Backdrop(scene, rgb)
    picture = backdrop.under(backdrop.grid, step_for(backdrop.grid.shape))
    ax = _map_axes(ax, backdrop.grid)
    panels.draw_scene(ax, backdrop.grid, picture, backdrop)
    return ax


def false_colour(scene: Any, *, rgb: Any = None, ax: Axes | None = None) -> Axes:
    """Near infrared, red and green, in which plants are red; or the three bands of `rgb`. Returns the axes.

    >>> ax = hc.plot.false_colour(scene)
    """
    scene = open_scene(scene)
    infrared = "842nm,650nm,555nm" if "wavelength" in scene.coords else "nir,red,green"
    return true_colour(scene, rgb=infrared if rgb is None else rgb, ax=ax)


def classes(result: xr.Dataset | PathLike, *, ax: Axes | None = None) -> Axes:
    """Each pixel's best class, kept or not. Of a lone class, only what is kept. Returns the axes.

    >>> ax = hc.plot.classes(result)
    """
    view = View.of(result)
    drawn = _map_axes(ax, view.grid)
    panels.draw_classes(drawn, view)
    return keyed(drawn, class_entries(view.info.legend, view.info.colours), widen=ax is None)


def confidence(result: xr.Dataset | PathLike, *, ax: Axes | None = None) -> Axes:
    """Dark where a second class fits too. A line on the colour bar marks the threshold. Returns the axes.

    >>> ax = hc.plot.confidence(result)
    """
    view = View.of(result)
    ax = _map_axes(ax, view.grid)
    panels.draw_confidence(ax, view)
    return ax


def credibility(result: xr.Dataset | PathLike, *, ax: Axes | None = None) -> Axes:
    """Dark where even the best class fits badly. A line on the colour bar marks the threshold.

    Returns the axes.

    >>> ax = hc.plot.credibility(result)
    """
    view = View.of(result)
    ax = _map_axes(ax, view.grid)
    panels.draw_credibility(ax, view)
    return ax


def rejections(scene: Any, result: xr.Dataset | PathLike, *, rgb: Any = None, ax: Axes | None = None) -> Axes:
    """Ambiguous and unknown pixels over true colour. With None as `scene`, the one that the result names.

    Returns the axes.

    >>> ax = hc.plot.rejections(scene, result)
    """
    backdrop, view = Backdrop.beneath(result, scene, rgb), View.of(result)
    picture = backdrop.under(view.grid, view.step)
    drawn = _map_axes(ax, view.grid)
    panels.draw_rejections(drawn, view, picture)
    return keyed(drawn, rejection_entries(), widen=ax is None)


def _map_axes(ax: Axes | None, grid: Grid) -> Axes:
    width, height = panels.panel_size(grid, 25)
    return axes(ax, (width + 1.4, height + 0.9))

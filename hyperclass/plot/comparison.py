"""The picture to judge a map by."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..core.files import PathLike
from . import panels
from .legends import class_entries, key, rejection_entries
from .views import Backdrop, View

PANEL_AREA = 15  # square inches
PANEL_PIXELS = 1024
MARGINS = 2.4, 1.2  # inches, across and down, for titles, coordinates and colour bars


def compare(
    scene: Any, result: xr.Dataset | PathLike, *, rgb: Any = None, figure: Figure | None = None
) -> Figure:
    """True colour beside class, rejections, confidence and credibility, with a legend.

    Parameters
    ----------
    scene, result
        Objects or paths. With None as `scene`, the one that the result names.
    rgb
        The bands to show as red, green and blue, by name, number or wavelength.
    figure
        An empty figure to fill and resize. By default a new one from pyplot; a plain
        `matplotlib.figure.Figure()` needs no display and no closing.

    Returns
    -------
    The figure.

    Examples
    --------
    >>> hc.plot.compare(scene, result).savefig("comparison.png")
    """
    backdrop, view = Backdrop.beneath(result, scene, rgb), View.of(result, size=PANEL_PIXELS)
    picture = backdrop.under(view.grid, view.step)
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    cells = figure.add_gridspec(2, 3)
    first = figure.add_subplot(cells[0])
    maps = [first, *(figure.add_subplot(cells[index], sharex=first, sharey=first) for index in range(1, 5))]
    panels.draw_scene(maps[0], view.grid, picture, backdrop)
    panels.draw_classes(maps[1], view)
    panels.draw_rejections(maps[2], view, picture)
    panels.draw_confidence(maps[3], view)
    panels.draw_credibility(maps[4], view)
    for ax in maps:
        ax.label_outer()
        ax.set_anchor("NW")

    corner = figure.add_subplot(cells[5])
    corner.set_axis_off()
    entries = [
        *rejection_entries(),
        (Patch(visible=False), ""),
        *class_entries(view.info.legend, view.info.colours),
    ]
    legend = key(corner, entries, edge=0)
    legend.set_in_layout(False)

    # A legend that is larger than its cell runs on into a margin.
    cell = np.array(panels.panel_size(view.grid, PANEL_AREA))
    overhang = np.maximum(legend.get_window_extent().size / np.full(2, figure.dpi) + 0.3 - cell, 0)
    size = cell * (3, 2) + MARGINS + overhang
    right, below = overhang / size
    figure.set_size_inches(*size)
    figure.set_layout_engine("constrained", rect=(0, below, 1 - right, 1 - below))
    return figure

"""Explore a map and its thresholds in Jupyter."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import xarray as xr

from ...core.files import PathLike
from ...model.calibrated import Model

if TYPE_CHECKING:
    from .widget import Explorer


def explore(
    scene: Any, result: xr.Dataset | PathLike, *, model: Model | PathLike | None = None, rgb: Any = None
) -> Explorer:
    """A Jupyter widget: the scene beside its map, sliders for both thresholds, and any pixel's reasons.

    Parameters
    ----------
    scene, result
        Objects or paths. With None as `scene`, the one that the result names.
    model
        What explains a clicked pixel. By default the model that made the result, in memory or on file.
    rgb
        The bands to show as red, green and blue, by name, number or wavelength.

    Returns
    -------
    The widget, which shows when it is a cell's last value.

    Examples
    --------
    >>> explorer = hc.explore(scene, result)
    >>> explorer.min_confidence = explorer.min_credibility = 0
    >>> explorer.kept
    1.0
    """
    if not find_spec("anywidget"):
        raise ImportError('The explorer needs an extra. In the clone, run: pip install ".[notebook]"')
    from .widget import Explorer

    return Explorer(scene, result, model, rgb)

"""What Python can say of one pixel, beyond the map's own values."""

import io
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ...core.bands import Bands
from ...core.errors import listing
from ...model.calibrated import Model
from ...model.explanation import Explanation
from ...model.scene_match import bands_used
from ...scenes.pixels import read_window
from ..legends import key
from ..spectra import draw_explanation


def gap(scene: xr.DataArray, model: Model | None, row: int, col: int) -> str:
    """Why this pixel of the scene has no class."""
    values, used = read_window(scene, slice(row, row + 1), slice(col, col + 1)), set(bands_used(scene, model))
    absent = ~np.isfinite(values.ravel())
    if absent.all():
        return "The scene has no data here, or is masked."
    if lacking := [
        band for band, empty in zip(Bands.of(scene), absent, strict=True) if empty and band in used
    ]:
        return f"The scene lacks {listing(lacking)} here, and a pixel needs every band that the model uses."
    return "The scene has data here, but the map leaves it out."


def evidence(model: Model, explanation: Explanation) -> dict[str, Any]:
    """The spectrum against the nearest prototypes as a PNG, and the p-values by class code, largest first."""
    figure, chart = Figure((7, 3), dpi=130, layout="constrained"), io.BytesIO()
    ax = figure.subplots()
    key(ax, draw_explanation(ax, model, explanation))
    figure.savefig(chart, format="png")
    ranked = sorted(explanation.p_values.items(), key=lambda item: -item[1])
    return {"chart": chart.getvalue(), "p_values": [list(item) for item in ranked if np.isfinite(item[1])]}

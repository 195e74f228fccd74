"""Why one pixel was kept or rejected, in words and in a chart."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...core.results import Thresholds
from ...model.calibrated import Model
from ...model.explanation import Explanation
from ..legends import key
from ..spectra import draw_explanation
from ..views import View


def verdict(pixel: View, thresholds: Thresholds, p_values: Mapping[int, float]) -> str:
    """`pixel` is a view of one pixel. Its p-values, if there are any, name the class that came second."""
    if not pixel.class_numbers.item():
        return "Not mapped: there is no data here."
    code, legend = int(pixel.codes.item()), pixel.info.legend
    least = np.asarray(thresholds.confidence_for(pixel.codes)).item()
    confidence = f"confidence {pixel.confidence.item():.4f}"
    credibility = f"credibility {pixel.credibility.item():.4f}"
    if thresholds.unknown(pixel.credibility).item():
        return (
            f"Rejected as unknown: no class fits. The nearest is {legend[code]}, but {credibility} is under "
            f"{thresholds.min_credibility:.4f}."
        )
    if thresholds.rejected(pixel.codes, pixel.confidence, pixel.credibility).item():
        second = max(p_values.keys() - {code}, key=p_values.__getitem__, default=None)
        rival = "another class" if second is None else legend[second]
        return (
            f"Rejected as ambiguous: {legend[code]} fits best, but {rival} fits too, so {confidence} is "
            f"under {least:.4f}."
        )
    return (
        f"Kept as {legend[code]}: {confidence} reaches {least:.4f}, and {credibility} reaches "
        f"{thresholds.min_credibility:.4f}."
    )


def evidence(model: Model, explanation: Explanation) -> dict[str, Any]:
    """The spectrum against the nearest prototypes as a PNG, and the p-values by class code, largest first."""
    figure, chart = Figure((7, 3), dpi=130, layout="constrained"), io.BytesIO()
    ax = figure.subplots()
    key(ax, draw_explanation(ax, model, explanation))
    figure.savefig(chart, format="png")
    ranked = sorted(explanation.p_values.items(), key=lambda item: -item[1])
    return {"chart": chart.getvalue(), "p_values": [list(item) for item in ranked if np.isfinite(item[1])]}

"""How far a map or model can be trusted. A model or result may be its path."""

import os
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from ..core.files import PathLike
from ..core.palette import AMBIGUOUS, CLASS_COLOURS, CONFIDENCE_RAMP, UNKNOWN, class_colours
from ..model.calibrated import Model, load_model, survey_in
from .legends import KEY_CLASSES, axes, colour_bar, fonts, keyed, plain, rejection_entries
from .views import View

if TYPE_CHECKING:
    from ..assessment.findings import Assessment

INK = CLASS_COLOURS[0]
BINS = 60
MOST_NAMED = 60  # classes along a confusion matrix
MOST_NUMBERED = 20


def plane(result: xr.Dataset | PathLike, *, ax: Axes | None = None) -> Axes:
    """Where a map's pixels lie by confidence and credibility, and what its thresholds cut off.

    Returns the axes.

    >>> ax = hc.plot.plane(result)
    """
    view = View.of(result)
    thresholds, present = view.info.thresholds, np.isfinite(view.confidence + view.credibility)
    levels = np.broadcast_to(
        thresholds.confidence_for(np.array(list(view.info.legend))), len(view.info.legend)
    )
    low = min(0.95, float(view.confidence[present].min(initial=1)))
    counts, *edges = np.histogram2d(
        view.confidence[present], view.credibility[present], BINS, [(low, 1), (0, 1)]
    )
    shares = np.ma.masked_equal(counts.T, 0) / max(present.sum(), 1)

    drawn = axes(ax, (6.6, 4.5))
    ramp = LinearSegmentedColormap.from_list("pixels", CONFIDENCE_RAMP)
    norm = LogNorm(0.5 / max(present.sum(), 1), max(counts.max(), 1) / max(present.sum(), 1))
    colour_bar(drawn, drawn.pcolormesh(*edges, shares, cmap=ramp, norm=norm), label="Share of pixels")
    floor, entries = thresholds.min_credibility, rejection_entries()
    drawn.axhspan(0, floor, color=UNKNOWN, alpha=0.25, linewidth=0, zorder=0)
    drawn.axvspan(0, levels.min(), ymin=floor, color=AMBIGUOUS, alpha=0.25, linewidth=0, zorder=0)
    drawn.axhline(floor, color=UNKNOWN)
    drawn.axvline(levels.min(), ymin=floor, color=AMBIGUOUS)
    colours = class_colours(view.info.legend, view.info.colours)
    for (code, name), level in zip(view.info.legend.items(), levels, strict=True):
        if level > levels.min():
            line = drawn.axvline(level, ymin=floor, color=colours[code], linestyle="--")
            entries.append((line, plain(f"Threshold for {name}")))
    drawn.set(xlim=(low, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Credibility")
    return keyed(drawn, entries[:KEY_CLASSES], widen=ax is None, gap=1)


def tradeoff(model: Model | PathLike, *, ax: Axes | None = None) -> Axes:
    """Held-out accuracy against the share kept, as `min_confidence` rises. A dot marks the default.

    Returns the axes.

    >>> ax = hc.plot.tradeoff(model)
    """
    model = load_model(model)
    table, defaults = model.report.tradeoff, model.thresholds
    if table.empty:
        return _unmeasured(ax)
    level = float(defaults.confidence_for(model.codes[:1]))
    kept, accuracy = (np.interp(level, table["min_confidence"], table[name]) for name in ("kept", "accuracy"))
    drawn = axes(ax, (5.5, 4))
    line, dot = draw_tradeoff(drawn, table, float(kept), float(accuracy))
    return keyed(drawn, [(line, "Any min_confidence"), (dot, "Default thresholds")], widen=ax is None)


def coverage(model: Model | PathLike, *, ax: Axes | None = None) -> Axes:
    """How often prediction sets held the true class of held-out pixels, against how often they should.

    Returns the axes.

    >>> ax = hc.plot.coverage(model)
    """
    table = load_model(model).report.coverage
    if table.empty:
        return _unmeasured(ax)
    drawn = axes(ax, (4.8, 4.2))
    line, ideal = draw_coverage(drawn, table)
    return keyed(drawn, [(line, "Held-out groups"), (ideal, "As promised")], widen=ax is None)


def reliability(model: Model | PathLike, *, ax: Axes | None = None) -> Axes:
    """How often held-out pixels were right, against the probability that was given to their mapped class.

    Probabilities speak for the whole scene, so pure polygons may lie above the diagonal.

    Returns the axes.

    >>> ax = hc.plot.reliability(model)
    """
    survey_in(model := load_model(model), "to give probabilities")
    table, drawn = model.report.reliability, axes(ax, (4.8, 4.2))
    (ideal,) = drawn.plot([0, 1], [0, 1], color="0.6", linestyle="--")
    dots = drawn.scatter(
        table["probability"], table["accuracy"], 10 + 400 * table["share"], color=INK, zorder=3
    )
    _in_percent(drawn, "Probability of the mapped class", "Share that is right")
    return keyed(drawn, [(dots, "Held-out labels, sized by number"), (ideal, "As stated")], widen=ax is None)


def confusion(source: Model | PathLike | Assessment, *, ax: Axes | None = None) -> Axes:
    """What each true class was mapped as, in percent of it: a model's held-out pixels, or an assessment's.

    Returns the axes.

    >>> ax = hc.plot.confusion(model)
    """
    if isinstance(source, Model | str | os.PathLike):
        report = load_model(source).report
        table, names = report.confusion, report.classes["name"]
    else:
        table, names = source.confusion_shares, source.classes["name"]
    if table.empty:
        return _unmeasured(ax)
    shares = table.div(table.sum(axis=1), axis=0).to_numpy(float)
    side = np.clip(0.36 * len(table), 3, 9)
    ax = axes(ax, (side + 2.8, side + 1.8))
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="upper", interpolation="nearest")
    colour_bar(ax, image, format=PercentFormatter(1), label="Share of the true class")
    places = range(0, len(table), -(-len(table) // MOST_NAMED))
    labels = [plain(names[table.index[place]], lines=1) for place in places]
    ax.set_yticks(places, labels, fontsize="small", fontfamily=fonts())
    ax.set_xticks(
        places, labels, fontsize="small", fontfamily=fonts(), rotation=45, ha="right", rotation_mode="anchor"
    )
    ax.set(xlabel="Mapped class", ylabel="True class")
    for row, col in np.argwhere(shares >= 0.005) if len(table) <= MOST_NUMBERED else ():
        colour = "white" if shares[row, col] > 0.6 else "black"
        ax.text(
            col, row, f"{100 * shares[row, col]:.0f}", color=colour, ha="center", va="center", size="small"
        )
    return ax


def _unmeasured(ax: Axes | None) -> Axes:
    drawn = axes(ax, (4.8, 1))
    drawn.text(0.5, 0.5, "Too few labels or classes to measure this", ha="center", va="center")
    drawn.set_axis_off()
    return drawn


def draw_tradeoff(ax: Axes, table: pd.DataFrame, kept: float, accuracy: float) -> tuple[Line2D, Line2D]:
    (line,) = ax.plot(table["kept"], table["accuracy"], color=INK)
    (dot,) = ax.plot(kept, accuracy, "o", color="black")
    _in_percent(ax, "Share of held-out pixels kept", "Accuracy among those kept")
    ax.set_xlim(0, 1.02)
    return line, dot


def draw_coverage(ax: Axes, table: pd.DataFrame) -> tuple[Line2D, Line2D]:
    (ideal,) = ax.plot([0.45, 1], [0.45, 1], color="0.6", linestyle="--")
    (line,) = ax.plot(table["level"], table["observed"], "o-", color=INK)
    _in_percent(ax, "Promised coverage", "Observed coverage")
    return line, ideal


def _in_percent(ax: Axes, across: str, up: str) -> None:
    ax.set(xlabel=across, ylabel=up)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(color="0.92")

"""What all pictures share: their axes, their keys, and the user's words in them."""

import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, cast

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2DBase, ScaledTranslation, Transform, blended_transform_factory

from ..core.palette import AMBIGUOUS, UNKNOWN, class_colours

KEY_ROWS = 20  # lines of text in one column of a key
KEY_CLASSES = 60  # more colours cannot be told apart
NAME_WIDTH = 34
GAP = 0.12  # inches between a picture and its key
# Matplotlib's own font has no Chinese, Japanese or Korean.
CJK_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")

type Entries = list[tuple[Artist, str]]


def axes(ax: Axes | None, size: tuple[float, float] = (7, 4.5)) -> Axes:
    """The user's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="compressed")[1]


def plain(name: object, width: int = NAME_WIDTH, lines: int = 3) -> str:
    """A name that fits, and is not taken for a formula. Long ones often differ at the end, so that stays."""
    text, room = " ".join(str(name).split()), width * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[-(room // 2 - 1) :]}"
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        wrapped = [text[start : start + width] for start in range(0, len(text), width)]
    return "\n".join(wrapped).replace("$", r"\$")


def fonts() -> list[str]:
    return [*rcParams["font.family"], *(name for name in CJK_FONTS if name in font_manager.get_font_names())]


def swatch(colour: str) -> Patch:
    return Patch(facecolor=colour, edgecolor="0.3", linewidth=0.4)


def class_entries(
    legend: Mapping[int, str], chosen: Mapping[int, str], only: Iterable[int] | None = None
) -> Entries:
    colours = class_colours(legend, chosen)
    codes = list(legend if only is None else only)
    entries: Entries = [(swatch(colours[code]), plain(legend[code])) for code in codes[:KEY_CLASSES]]
    if len(codes) > KEY_CLASSES:
        entries.append((Patch(visible=False), f"and {len(codes) - KEY_CLASSES} more"))
    return entries


def rejection_entries() -> Entries:
    return [(swatch(AMBIGUOUS), "Ambiguous: two classes fit"), (swatch(UNKNOWN), "Unknown: no class fits")]


def key(ax: Axes, entries: Entries, gap: float = GAP, edge: int = 1) -> Legend:
    """A legend `gap` inches right of an edge of the axes, where it can cover no data."""
    handles, labels = zip(*entries, strict=True)
    lines = sum(label.count("\n") + 1 for label in labels)
    return ax.legend(
        handles,
        labels,
        loc="upper left",
        bbox_to_anchor=(gap, 1),
        bbox_transform=_beside(ax, edge),
        ncols=-(-lines // KEY_ROWS),
        prop={"family": fonts(), "size": "small" if lines > KEY_ROWS / 2 else "medium"},
        frameon=False,
        borderaxespad=0,
        borderpad=0,
        columnspacing=1,
        handlelength=1.3,
        labelspacing=0.35,
    )


def keyed(ax: Axes, entries: Entries, *, widen: bool, gap: float = GAP) -> Axes:
    """Add a legend. With `widen`, the figure grows by its width, so that the picture keeps its size."""
    width = key(ax, entries, gap).get_window_extent().width
    if widen and (figure := ax.get_figure(root=True)):
        figure.set_figwidth(figure.get_figwidth() + width / figure.dpi)
    return ax


def colour_bar(ax: Axes, drawn: ScalarMappable, **options: Any) -> Colorbar:
    """Beside the axes and exactly as tall, whatever their shape."""
    bar = ax.figure.colorbar(drawn, cax=ax.inset_axes((GAP, 0, 0.15, 1), transform=_beside(ax, 1)), **options)
    bar.ax.tick_params(labelsize="small")
    return bar


def _beside(ax: Axes, edge: int) -> Transform:
    """Across in inches from the left (0) or right (1) edge of the axes, and up in shares of their height."""
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(edge, 0, cast(Affine2DBase, ax.transAxes))
    return blended_transform_factory(inches, ax.transAxes)

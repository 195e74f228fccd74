"""The page's pictures. Each stands alone, with its key as text, so that a narrow screen can stack them."""

import io
from collections.abc import Callable

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ...core.palette import AMBIGUOUS, CONFIDENCE_RAMP, CREDIBILITY_RAMP, UNKNOWN, class_colours
from ...core.results import MapInfo
from ...model.report_figures import tradeoff_of
from ..legends import KEY_CLASSES
from ..quality import draw_coverage, draw_tradeoff
from .checks import Checks
from .elements import Html, joined, picture, swatch, tag

DPI = 150
FRAME = 1.5  # pixels of an axes' outline


def maps(comparison: Figure, info: MapInfo) -> Html:
    """The five panels, cut from what `compare` drew."""
    whole, panels = _rendered(comparison), comparison.axes[:5]
    scene, classes, rejected, confidence, credibility = (_cut(whole, ax) for ax in panels)
    colours, thresholds = class_colours(info.legend, info.colours), info.thresholds
    names = [swatch(colours[code], name) for code, name in info.legend.items()][:KEY_CLASSES]
    several = len(info.legend) > 1
    reasons = [swatch(AMBIGUOUS, "ambiguous: two classes fit")] * several
    reasons.append(swatch(UNKNOWN, "unknown: no class fits"))
    level = thresholds.min_confidence
    least = "its class's threshold" if isinstance(level, dict) else f"{level:.3g}"
    return tag(
        "div",
        picture(scene, " ".join(panels[0].get_title().split()), "The scene that was mapped."),
        picture(
            classes,
            "Classes",
            _key(names),
            "Each pixel's best class, kept or not." if several else "Where it is kept.",
        ),
        picture(rejected, "Rejected pixels", _key(reasons), "Kept pixels show the scene."),
        picture(
            confidence,
            "Confidence",
            _ramp(CONFIDENCE_RAMP, panels[3].images[0].get_clim()[0]),
            f"Dark where a second class fits too. A pixel under {least} is ambiguous.",
        )
        if several
        else "",
        picture(
            credibility,
            "Credibility",
            _ramp(CREDIBILITY_RAMP, 0),
            f"Dark where even the best class fits badly. "
            f"A pixel under {thresholds.min_credibility:.3g} is unknown.",
        ),
        kind="maps",
    )


def charts(checks: Checks) -> Html:
    curve = tradeoff_of(checks.model.held_out, checks.thresholds)
    return tag(
        "div",
        picture(
            _chart(lambda ax: draw_tradeoff(ax, curve, checks.kept, checks.right)),
            "Rejecting more",
            "The line shows what one threshold of confidence for all classes can do.",
            " The dot is at this map's thresholds." * (checks.model.basis != "adapted"),
        ),
        picture(
            _chart(lambda ax: draw_coverage(ax, checks.model.report.coverage)),
            "Sets of possible classes",
            "A pixel's 90% set should hold its true class 90% of the time. Under the dashed line, the sets "
            "held it less often than they should.",
        ),
        kind="charts",
    )


def _chart(draw: Callable[[Axes], object]) -> Image.Image:
    figure = Figure((3.9, 3), layout="constrained")
    draw(figure.subplots())
    return _rendered(figure)


def _rendered(figure: Figure) -> Image.Image:
    stored = io.BytesIO()
    with rc_context({"savefig.bbox": "standard"}):  # panels are found by their place in the whole figure
        figure.savefig(stored, format="png", dpi=DPI, pil_kwargs={"compress_level": 0})
    return Image.open(stored)


def _cut(whole: Image.Image, ax: Axes) -> Image.Image:
    (left, bottom), (right, top) = ax.get_position().get_points() * whole.size
    edge = FRAME if min(right - left, top - bottom) > 10 * FRAME else -FRAME  # a thin strip is all frame
    inside = left + edge, whole.height - top + edge, right - edge, whole.height - bottom - edge
    return whole.crop(inside)


def _key(entries: list[Html]) -> Html:
    return tag("div", *(tag("span", entry) for entry in entries), kind="key")


def _ramp(colours: tuple[str, ...], low: float) -> Html:
    bar = tag("i", style=f"background:linear-gradient(90deg,{','.join(colours)})")
    return tag("div", joined(f"{low:.2g}", bar, "1"), kind="ramp")

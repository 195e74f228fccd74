from .comparison import compare
from .layers import classes, confidence, credibility, false_colour, rejections, true_colour
from .quality import confusion, coverage, plane, reliability, tradeoff
from .spectra import pixel, prototypes, relevances

__all__ = [
    "classes",
    "compare",
    "confidence",
    "confusion",
    "coverage",
    "credibility",
    "false_colour",
    "pixel",
    "plane",
    "prototypes",
    "rejections",
    "relevances",
    "reliability",
    "tradeoff",
    "true_colour",
]

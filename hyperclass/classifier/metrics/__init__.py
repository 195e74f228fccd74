"""The ways to measure a pixel's distance from a prototype. Each is one module with one `Metric`."""

from ...core.errors import InputError, listing
from .euclidean import Euclidean
from .functional import Functional
from .interface import Metric
from .matrix import Matrix
from .relevance import Relevance

METRICS = {metric.name: metric for metric in (Euclidean(), Relevance(), Functional(), Matrix())}
DEFAULT_METRIC = Matrix()


def metric_named(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(f"There is no metric {name!r}. Choose one of {listing(METRICS)}.")
    return METRICS[name]

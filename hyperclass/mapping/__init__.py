"""A scene and a model to a result."""

from .classifying import classify
from .explaining import Explanation, explain
from .thresholds import choose_thresholds, rejection

__all__ = ["Explanation", "choose_thresholds", "classify", "explain", "rejection"]

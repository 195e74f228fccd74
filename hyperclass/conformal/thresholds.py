"""The user's thresholds or targets to the thresholds in force."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.palette import class_code
from ..core.results import Thresholds
from .held_out import HeldOut
from .scores import nan_or_zero
from .targets import min_confidences

type Target = float | Mapping[Any, float] | None  # one for all classes, or by class name or code


def choose_thresholds(
    legend: dict[int, str],
    defaults: Thresholds,
    witnesses: Sequence[HeldOut] = (),
    *,
    min_confidence: Target = None,
    min_credibility: float | None = None,
    max_error: Target = None,
    min_precision: Target = None,
    min_recall: Target = None,
) -> Thresholds:
    """What is not given stays as in `defaults`. Only the three targets need `witnesses`."""
    credibility = (
        defaults.min_credibility if min_credibility is None else _share("min_credibility", min_credibility)
    )
    chosen = _by_class("min_confidence", min_confidence, legend)
    if any(target is not None for target in (max_error, min_precision, min_recall)):
        if chosen:
            raise InputError("A target chooses min_confidence. Give one or the other.")
        if len(legend) == 1:
            if max_error is not None or min_precision is not None or min_credibility is not None:
                raise InputError(
                    "With one class, no label shows what else is kept, so no error or precision can be "
                    "promised. Give either min_recall or min_credibility, or label other classes too."
                )
            by_credibility = [replace(held, confidence=held.credibility) for held in witnesses]
            recall = _by_class("min_recall", min_recall, legend)
            return Thresholds(0.0, max(min_confidences(by_credibility, legend, 0, None, {}, recall).values()))
        precision = _by_class("min_precision", min_precision, legend)
        if isinstance(max_error, Mapping):  # a class's error is what its precision lacks
            for code, error in _by_class("max_error", max_error, legend).items():
                precision[code] = max(1 - error, precision.get(code, 0))
            max_error = None
        chosen = min_confidences(
            witnesses,
            legend,
            credibility,
            None if max_error is None else _share("max_error", max_error),
            precision,
            _by_class("min_recall", min_recall, legend),
        )
    levels = {code: chosen.get(code, float(defaults.confidence_for(np.array(code)))) for code in legend}
    first, *others = set(levels.values())
    return Thresholds(levels if others else first, credibility)


def rejection(
    thresholds: Thresholds, codes: np.ndarray, confidence: np.ndarray, credibility: np.ndarray
) -> np.ndarray:
    """The `rejected` layer: 1 or 0, and NaN where there is no data."""
    return thresholds.rejected(codes, confidence, credibility) + nan_or_zero(confidence)


def _by_class(name: str, target: Target, legend: dict[int, str]) -> dict[int, float]:
    if isinstance(target, Mapping):
        return {class_code(legend, key): _share(name, value) for key, value in target.items()}
    return {} if target is None else dict.fromkeys(legend, _share(name, target))


def _share(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{name} is a share from 0 to 1, such as 0.9 for 90%, not {value!r}.")
    return float(value)

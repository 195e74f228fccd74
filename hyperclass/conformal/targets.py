"""Thresholds that meet a target for error, precision or recall, with about 90% certainty."""

from collections.abc import Mapping, Sequence
from math import ceil, floor

import numpy as np

from ..core.errors import InputError, listing
from .held_out import HeldOut, bootstrap

CERTAINTY = 0.9


def min_confidences(
    witnesses: Sequence[HeldOut],
    legend: Mapping[int, str],
    min_credibility: float,
    max_error: float | None,
    min_precision: Mapping[int, float],
    min_recall: Mapping[int, float],
) -> dict[int, float]:
    """The confidence that pixels mapped as each class need. Classes without a target are left out.

    The first witness speaks for the map. It knows less of single classes, so their targets must satisfy all.
    """
    held, chosen = witnesses[0], _for_precision(witnesses, legend, min_credibility, min_precision)
    if max_error is not None:
        floors = np.array([chosen.get(code, 0) for code in held.mapped.tolist()])
        eligible = (held.credibility >= min_credibility) & (held.confidence >= floors)
        level = _for_error(held, eligible, max_error)
        chosen = {code: max(level, chosen.get(code, 0)) for code in legend}
    supported = _for_recall(witnesses, legend, min_credibility, min_recall)
    for code, (strictest, levels, recalls) in supported.items():
        if chosen.setdefault(code, strictest) > strictest:
            best = np.append(recalls, 0)[np.searchsorted(levels, chosen[code])]
            raise InputError(
                f"Beside the other targets, the labels support a recall of at most {_down(best)} "
                f"for {legend[code]}, not {min_recall[code]:g}. Relax one of the targets."
            )
    return chosen


def _for_error(held: HeldOut, eligible: np.ndarray, target: float) -> float:
    levels = held.levels(eligible)
    errors = _error_bounds(held, eligible, levels)
    if errors.min() > target:
        raise InputError(
            f"These labels cannot support max_error={target:g}: the best that they can is "
            f"{_up(errors.min())}. Ask for that, or label more separate fields."
        )
    return float(levels[np.argmax(errors <= target)])


def _for_precision(
    witnesses: Sequence[HeldOut],
    legend: Mapping[int, str],
    min_credibility: float,
    targets: Mapping[int, float],
) -> dict[int, float]:
    chosen, short = {}, {}
    for code, target in targets.items():
        eligible = [
            (held, (held.credibility >= min_credibility) & (held.mapped == code)) for held in witnesses
        ]
        levels = witnesses[0].levels(eligible[0][1])
        errors = np.max([_error_bounds(held, among, levels) for held, among in eligible], axis=0)
        chosen[code] = float(levels[np.argmax(1 - errors >= target)])
        if 1 - errors.min() < target:
            short[legend[code]] = 1 - errors.min()
    _refuse("min_precision", short)
    return chosen


def _for_recall(
    witnesses: Sequence[HeldOut],
    legend: Mapping[int, str],
    min_credibility: float,
    targets: Mapping[int, float],
) -> dict[int, tuple[float, np.ndarray, np.ndarray]]:
    """For each class the strictest level that will do, and the recall that each level supports."""
    chosen, short = {}, {}
    for code, target in targets.items():
        levels = witnesses[0].levels(witnesses[0].true == code)
        recalls = np.min([_recall_bounds(held, code, min_credibility, levels) for held in witnesses], axis=0)
        if recalls.max() < target:
            short[legend[code]] = recalls.max()
        else:
            chosen[code] = float(levels[recalls >= target][-1]), levels, recalls
    _refuse("min_recall", short)
    return chosen


def _refuse(argument: str, best: Mapping[str, float]) -> None:
    if best:
        limits = listing(
            f"{_down(value)} for {name}" for name, value in sorted(best.items(), key=lambda x: x[1])
        )
        raise InputError(
            f"These labels cannot support that {argument}: the best that they can is {limits}. "
            "Ask for less, give a target for each class, or label more separate fields."
        )


def _up(value: float) -> str:
    return f"{ceil(value * 1000) / 1000:g}"


def _down(value: float) -> str:
    return f"{floor(value * 1000) / 1000:g}"


def _error_bounds(held: HeldOut, eligible: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return _upper_bounds(*(held.kept(eligible, levels, counted) for counted in (held.wrong, eligible)))


def _recall_bounds(held: HeldOut, code: int, min_credibility: float, levels: np.ndarray) -> np.ndarray:
    own = held.true == code
    found = held.kept(own, levels, (held.credibility >= min_credibility) & ~held.wrong)
    total = np.broadcast_to(held.kept(own, levels[:1], own), found.shape)
    return 1 - _upper_bounds(total - found, total)


def _upper_bounds(failed: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Per level, a bound on the share that fails, from a bootstrap over groups.

    One more group, of average size, fails throughout. With single points as groups this is the
    Clopper-Pearson bound, so no error is claimed lower than that many flawless groups could prove.
    """
    draws = bootstrap(len(total) + 1)
    unseen = draws[:, :1] * (total.sum(axis=0) / np.count_nonzero(total, axis=0).clip(1) + 1e-12)
    return np.quantile((draws[:, 1:] @ failed + unseen) / (draws[:, 1:] @ total + unseen), CERTAINTY, axis=0)

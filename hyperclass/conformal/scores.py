"""Nonconformity scores, and the kernels that look up their p-values.

    score_c = d_c / min(d_other, cap)

Without the cap the score tends to 1 far from all data, and a cloud looks like a field boundary.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ..classifier.nearest_classes import two_nearest
from ..core.kernels import TINY, inner, kernel

# Scores are looked up by the leading bits of their float32 form: 1,024 bins in each of 32 octaves.
SHIFT, FIRST_BIN, BINS = 13, (127 - 16) << 10, 32 << 10


def scores(distances: np.ndarray, cap: float) -> np.ndarray:
    out = np.array(distances, np.float32, order="C")
    _to_scores(out, two_nearest(distances), cap)
    return out


@kernel
def _to_scores(distances: np.ndarray, nearest: np.ndarray, cap: float) -> None:
    for label in range(len(distances)):
        for i in range(distances.shape[1]):
            own, first, second = distances[label, i], nearest[1, i], nearest[2, i]
            distances[label, i] = _score(own, second if own == first else first, np.float32(cap))


@inner
def _score(own: float, other: float, cap: float) -> Any:
    return (own + TINY) / ((other if other < cap else cap) + TINY)


@inner
def _bin(score: float) -> Any:
    bits: Any = np.float32(score).view(np.int32)
    return np.uint32(min(max((bits >> SHIFT) - FIRST_BIN, 0), BINS - 1))


@kernel
def look_up(row: np.ndarray, ordered: np.ndarray, p: np.ndarray, first: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(row)):
        at = np.uintp(first[_bin(row[i])])
        while ordered[at] < row[i]:
            at += np.uintp(1)
        out[i] = p[at]


@kernel
def look_up_rounded(row: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(row)):
        out[i] = table[_bin(row[i])] if row[i] == row[i] else np.nan


@kernel
def judge_nearest(
    nearest: np.ndarray,
    cap: float,
    table: np.ndarray,
    codes: np.ndarray,
    code: np.ndarray,
    confidence: np.ndarray,
    credibility: np.ndarray,
) -> None:
    """With pooled scores, the two largest p-values are those of the two nearest classes."""
    index, first, second = nearest[0], nearest[1], nearest[2]
    best, next_best = np.empty(len(code), np.uint32), np.empty(len(code), np.uint32)
    for i in range(len(code)):  # apart from the look-ups, so that it vectorises
        best[i] = _bin(_score(first[i], second[i], np.float32(cap)))
        next_best[i] = _bin(_score(second[i], first[i], np.float32(cap)))
    for i in range(len(code)):
        if first[i] == first[i]:
            code[i] = codes[np.uint32(index[i])]
            confidence[i], credibility[i] = np.float32(1) - table[next_best[i]], table[best[i]]
        else:
            code[i] = confidence[i] = credibility[i] = np.nan


@kernel
def judge_all(
    p: np.ndarray,
    distances: np.ndarray,
    codes: np.ndarray,
    code: np.ndarray,
    confidence: np.ndarray,
    credibility: np.ndarray,
) -> None:
    for i in range(p.shape[1]):
        best, runner_up = 0, np.float32(0)
        for c in range(1, len(p)):
            runner_up = max(runner_up, min(p[c, i], p[best, i]))
            if p[c, i] > p[best, i] or (p[c, i] == p[best, i] and distances[c, i] < distances[best, i]):
                best = c
        void = nan_or_zero(p[best, i])
        code[i], confidence[i], credibility[i] = codes[best] + void, 1 - runner_up + void, p[best, i]


@register_jitable
def nan_or_zero(values: Any) -> Any:
    """NaN where the values are NaN, else 0. Adding it spreads missing pixels to a layer without a branch."""
    return values * np.float32(0)

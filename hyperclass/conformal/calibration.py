"""Class distances to conformal p-values.

    score_c = d_c / min(d_other, cap)      p_c = (1 + calibration scores >= score_c) / (n + 1)

Without the cap the score tends to 1 far from all data, and a cloud looks like a field boundary.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, Self

import numpy as np

from ..classifier.kernels import kernel
from ..classifier.metrics import TINY
from ..core.errors import InputError, listing, warn
from ..core.results import STEPS

CAP_QUANTILE = 0.85  # of held-out samples' nearest distance

# Scores are looked up by the leading bits of their float32 form: 1,024 bins in each of 32 octaves.
SHIFT, FIRST_BIN, BINS = 13, (127 - 16) << 10, 32 << 10


@dataclass(frozen=True, eq=False)
class Calibration:
    """Held-out scores of true classes. Weights have mean 1, and each counts as that many scores."""

    cap: float
    scores: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    per_class: bool

    @classmethod
    def of(
        cls, distances: np.ndarray, labels: np.ndarray, weights: np.ndarray, cap: float, per_class: bool
    ) -> Self:
        counts = weights > 0
        own = scores(distances[:, counts], cap)[labels[counts], np.arange(counts.sum())]
        return cls(cap, own, labels[counts], weights[counts], per_class)

    def p_values(self, distances: np.ndarray) -> np.ndarray:
        """(classes, pixels) to the same shape."""
        p = np.empty(distances.shape)
        for label, row in enumerate(scores(distances, self.cap)):
            _look_up(row, *self._tables[label if self.per_class else 0], p[label])
        return p

    def rounded_p_values(self, distances: np.ndarray) -> np.ndarray:
        """As a map holds them: float32, rounded up to multiples of 1 / STEPS."""
        p = np.empty(distances.shape, np.float32)
        for label, row in enumerate(scores(distances, self.cap)):
            _look_up_rounded(row, self._rounded[label if self.per_class else 0], p[label])
        return p

    def judge(self, distances: np.ndarray, codes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Float32 rows of class code, confidence and credibility, from the rounded p-values."""
        out = np.empty((3, distances.shape[1]), np.float32) if out is None else out
        codes = codes.astype(np.float32)
        if self.per_class:
            _judge_all(self.rounded_p_values(distances), distances, codes, *out)
        else:
            _judge_nearest(two_nearest(distances), self.cap, self._rounded[0], codes, *out)
        return out

    def check_level(self, level: float) -> None:
        if not 0 < level < 1:
            raise InputError(f"level is a share between 0 and 1, such as 0.9, not {level}.")
        given = int(np.bincount(self.labels).min()) if self.per_class else len(self.scores)
        if given < scores_needed(level):
            raise InputError(
                f"A level of {level:.4g} needs {scores_needed(level)} calibration samples"
                f"{' in each class' if self.per_class else ''}, and {given} were given. "
                f"The best level possible is {given / (given + 1):.3f}: ask for that, or label more."
            )

    def check_classes(self, names: list) -> None:
        counts = np.bincount(self.labels, minlength=len(names))
        needed = scores_needed(0.9) if self.per_class else 1
        short = listing(
            f"{name} has {count}" for name, count in zip(names, counts, strict=True) if count < needed
        )
        if short and self.per_class:
            raise InputError(
                f"Per-class calibration needs at least {needed} held-out samples of each class, "
                f"but class {short}. Label more, or calibrate all classes together."
            )
        if short:
            absent = listing(name for name, count in zip(names, counts, strict=True) if not count)
            warn(
                f"No calibration sample is of class {absent}: its p-values rest on the other classes' scores."
            )

    @cached_property
    def _tables(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The sorted scores, the p-value of a score up to each, and where each bin starts among them."""
        edges = ((np.arange(BINS, dtype=np.int32) + FIRST_BIN) << SHIFT).view(np.float32)
        edges[0] = 0
        pools = self.labels if self.per_class else np.zeros_like(self.labels)
        tables = []
        for pool in range(pools.max(initial=0) + 1):
            members = np.flatnonzero(pools == pool)
            members = members[np.argsort(self.scores[members], kind="stable")]
            weights = self.weights[members] * len(members) / self.weights[members].sum()
            p = (1 + np.append(np.cumsum(weights[::-1])[::-1], 0)) / (len(members) + 1)
            ordered = np.append(self.scores[members], np.float32(np.inf))
            tables.append((ordered, p.clip(max=1), np.searchsorted(ordered, edges).astype(np.int32)))
        return tables

    @cached_property
    def _rounded(self) -> list[np.ndarray]:
        return [(np.ceil(p[first] * STEPS - 1e-6) / STEPS).astype(np.float32) for _, p, first in self._tables]


def scores_needed(level: float) -> int:
    return ceil(level / (1 - level) - 1e-9)


def in_set(p_values: np.ndarray, level: float) -> np.ndarray:
    return p_values > round(1 - level, 12)


def cap_for(distances: np.ndarray, weights: np.ndarray) -> float:
    if not weights.any():
        return np.inf
    return float(np.quantile(distances.min(axis=0), CAP_QUANTILE, weights=weights, method="inverted_cdf"))


@kernel
def two_nearest(distances: np.ndarray) -> np.ndarray:
    """Rows of the nearest class's index, its distance and the next class's. NaN stays NaN in the second."""
    out = np.empty((3, distances.shape[1]), np.float32)
    index, first, second = out[0], out[1], out[2]
    row = np.ascontiguousarray(distances[0])
    for i in range(len(row)):
        index[i], first[i], second[i] = 0, row[i], np.inf
    for label in range(1, len(distances)):
        row = np.ascontiguousarray(distances[label])
        for i in range(len(row)):
            d, best, runner_up, best_index = row[i], first[i], second[i], index[i]
            loser = best if d < best else d
            index[i] = np.float32(label) if d < best else best_index
            first[i] = d if d < best else best
            second[i] = loser if loser < runner_up else runner_up
    return out


@kernel
def scores(distances: np.ndarray, cap: float) -> np.ndarray:
    nearest = two_nearest(distances)
    out = np.empty(distances.shape, np.float32)
    for label in range(len(distances)):
        row = np.ascontiguousarray(distances[label])
        for i in range(len(row)):
            first, second = nearest[1, i], nearest[2, i]
            out[label, i] = _score(row[i], second if row[i] == first else first, np.float32(cap))
    return out


@kernel
def _score(own: float, other: float, cap: float) -> Any:
    return (own + TINY) / ((other if other < cap else cap) + TINY)


@kernel
def _bin(score: float) -> Any:
    bits: Any = np.float32(score).view(np.int32)
    return np.uint32(min(max((bits >> SHIFT) - FIRST_BIN, 0), BINS - 1))


@kernel
def _look_up(row: np.ndarray, ordered: np.ndarray, p: np.ndarray, first: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(row)):
        at = np.uintp(first[_bin(row[i])])
        while ordered[at] < row[i]:
            at += np.uintp(1)
        out[i] = p[at]


@kernel
def _look_up_rounded(row: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(row)):
        out[i] = table[_bin(row[i])] if row[i] == row[i] else np.nan


@kernel
def _judge_nearest(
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
    best, next_best = np.empty(len(index), np.uint32), np.empty(len(index), np.uint32)
    for i in range(len(index)):  # apart from the look-ups, so that it vectorises
        best[i] = _bin(_score(first[i], second[i], np.float32(cap)))
        next_best[i] = _bin(_score(second[i], first[i], np.float32(cap)))
    for i in range(len(index)):
        if first[i] == first[i]:
            code[i] = codes[np.uint32(index[i])]
            confidence[i], credibility[i] = np.float32(1) - table[next_best[i]], table[best[i]]
        else:
            code[i] = confidence[i] = credibility[i] = np.nan


@kernel
def _judge_all(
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
        void = p[best, i] * np.float32(0)
        code[i], confidence[i], credibility[i] = codes[best] + void, 1 - runner_up + void, p[best, i]

"""Class distances to conformal p-values.

p_c = (1 + calibration scores >= score_c) / (n + 1)
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from ..classifier.nearest_classes import two_nearest
from ..core.errors import InputError, listing, warn
from ..core.results import STEPS
from .evidence import Evidence
from .scores import (
    BINS,
    FIRST_BIN,
    SHIFT,
    judge_all,
    judge_nearest,
    look_up,
    look_up_rounded,
    scores,
)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Held-out scores of true classes. Weights have mean 1, and each counts as that many scores."""

    cap: float
    scores: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    per_class: bool

    @classmethod
    def of(cls, evidence: Evidence, cap: float, per_class: bool) -> Self:
        own = scores(evidence.distances, cap)[evidence.labels, np.arange(len(evidence.labels))]
        return cls(cap, own, evidence.labels, evidence.weights, per_class)

    def p_values(self, distances: np.ndarray) -> np.ndarray:
        """(classes, pixels) to the same shape."""
        p = np.empty(distances.shape)
        for label, row in enumerate(scores(distances, self.cap)):
            look_up(row, *self._tables[self._pool(label)], p[label])
        return p

    def rounded_p_values(self, distances: np.ndarray) -> np.ndarray:
        """As a map holds them: float32, rounded up to multiples of 1 / STEPS."""
        p = np.empty(distances.shape, np.float32)
        for label, row in enumerate(scores(distances, self.cap)):
            look_up_rounded(row, self._rounded[self._pool(label)], p[label])
        return p

    def rounded_p_value(self, score: float) -> float:
        """The same for one score, among those of all classes."""
        p = np.empty(1, np.float32)
        look_up_rounded(np.full(1, score, np.float32), self._rounded[0], p)
        return float(p[0])

    def judge(self, distances: np.ndarray, codes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Float32 rows of class code, confidence and credibility, from the rounded p-values."""
        out = np.empty((3, distances.shape[1]), np.float32) if out is None else out
        codes = codes.astype(np.float32)
        if self.per_class:
            judge_all(self.rounded_p_values(distances), distances, codes, *out)
        else:
            judge_nearest(two_nearest(distances), self.cap, self._rounded[0], codes, *out)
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

    def _pool(self, label: int) -> int:
        """The index of a class's table. The last is empty, for any later class that has no scores."""
        return min(label, len(self._tables) - 1)

    @cached_property
    def _tables(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The sorted scores, the p-value of a score up to each, and where each bin starts among them."""
        edges = ((np.arange(BINS, dtype=np.int32) + FIRST_BIN) << SHIFT).view(np.float32)
        edges[0] = 0
        pools = self.labels if self.per_class else np.zeros_like(self.labels)
        tables = []
        for pool in range(pools.max(initial=0) + 1 + self.per_class):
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

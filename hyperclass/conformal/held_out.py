"""What happened to samples that the classifier had not seen, and the default thresholds that follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.results import STEPS, ErrorCurve, Thresholds
from .calibration import Calibration
from .evidence import CAP_QUANTILE, Evidence

UNKNOWN_SHARE = 0.02  # of held-out pixels that the default credibility turns away, at least
OUTLYING, GAUGED_OUTLYING = 2, 6  # times the cap. A gauge of strangeness puts clouds much further out
DRAWS = 1000
MOST_GROUPS = 2000  # in a bootstrap. More are merged, which makes its bounds a little wider


@dataclass(frozen=True, eq=False)
class HeldOut:
    true: np.ndarray  # class codes
    mapped: np.ndarray
    confidence: np.ndarray
    credibility: np.ndarray
    groups: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence, calibration: Calibration, codes: np.ndarray) -> Self:
        """The samples as a map would show them."""
        mapped, confidence, credibility = calibration.judge(evidence.distances, codes)
        true = codes[evidence.labels]
        return cls(true, mapped.astype(int), confidence, credibility, evidence.groups, evidence.weights)

    @classmethod
    def judged(
        cls, evidence: Evidence, calibration: Calibration, codes: np.ndarray, gauged: bool = False
    ) -> tuple[Self, Thresholds]:
        """The same, and the default thresholds."""
        held = cls.of(evidence, calibration, codes)
        stranger = calibration.judge(np.full((len(codes), 1), 1e30, np.float32), codes)[2, 0]
        return held, held.default_thresholds(evidence.distances.min(axis=0), float(stranger), gauged)

    @property
    def wrong(self) -> np.ndarray:
        return self.true != self.mapped

    def share(self, chosen: np.ndarray) -> float:
        return float(np.average(chosen, weights=self.weights))

    def quantiles(self, values: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
        return np.quantile(values.astype(float), shares, weights=self.weights, method="inverted_cdf")

    def default_thresholds(self, nearest: np.ndarray, stranger: float, gauged: bool = False) -> Thresholds:
        """From each sample's nearest distance, and the credibility of a pixel unlike all of them."""
        credible = float(self.quantiles(self.credibility, unknown_share(nearest, self.weights, gauged)))
        return Thresholds(self._break_even_confidence(), max(credible, stranger + 1 / STEPS))

    def curve(self, thresholds: Thresholds) -> ErrorCurve:
        """On a grid that follows the held-out values, and passes through `thresholds`."""

        def axis(values: np.ndarray, shares: np.ndarray, exact: object) -> np.ndarray:
            extra = [exact] if isinstance(exact, float) else []
            return np.unique([0, 1, *extra, *self.quantiles(values, shares), values.max() + 1 / STEPS])

        confidence = axis(self.confidence, np.linspace(0, 1, 31), thresholds.min_confidence)
        credibility = axis(self.credibility, np.linspace(0, 1, 16) ** 2, thresholds.min_credibility)
        edges = [np.append(confidence, np.inf), np.append(credibility, np.inf)]

        def at_least(weights: np.ndarray) -> list[list[float]]:
            cells = np.histogram2d(self.confidence, self.credibility, edges, weights=weights)[0]
            return (cells[::-1, ::-1].cumsum(0).cumsum(1)[::-1, ::-1] / self.weights.sum()).round(4).tolist()

        kept, wrong = at_least(self.weights), at_least(self.weights * self.wrong)
        return ErrorCurve(confidence.tolist(), credibility.tolist(), kept, wrong)

    def levels(self, among: np.ndarray) -> np.ndarray:
        """The confidence thresholds worth trying on these samples, from 0 up."""
        ordered = np.sort(self.confidence[among]).astype(float)
        return np.unique([0, *ordered[:: max(1, len(ordered) // 200)]])

    def kept(self, among: np.ndarray, levels: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """(groups, levels): the weight of the `counted` samples that reach each level."""
        groups = np.unique(self.groups[among], return_inverse=True)[1] % MOST_GROUPS
        table = np.zeros((groups.max(initial=0) + 1, len(levels)))
        reached = np.searchsorted(levels, self.confidence[among], "right") - 1
        np.add.at(table, (groups, reached), (self.weights * counted)[among])
        return table[:, ::-1].cumsum(axis=1)[:, ::-1]

    def _break_even_confidence(self) -> float:
        """The confidence below which a pixel is more likely wrong than right.

        The raw crossing jumps about when groups are few, so the share under it is averaged over a bootstrap.
        """
        everything = np.ones(len(self.true), bool)
        levels = self.levels(everything)
        kept, wrong = (self.kept(everything, levels, counted) for counted in (everything, self.wrong))
        crossings = (bootstrap(len(kept)) @ (kept - 2 * wrong)).argmax(axis=1)
        shares = kept.sum(axis=0)
        return float(levels[np.abs(shares - shares[crossings].mean() - 1e-9).argmin()])


def unknown_share(nearest: np.ndarray, weights: np.ndarray, gauged: bool) -> float:
    """Of held-out samples, from each one's nearest distance.

    If one of twenty polygons has haze in it, 5% of the samples are as strange as cloud. So more than the
    usual share is rejected when more than that lie far out.
    """
    usual = np.quantile(nearest.astype(float), CAP_QUANTILE, weights=weights, method="inverted_cdf")
    outliers = nearest > (GAUGED_OUTLYING if gauged else OUTLYING) * usual
    return max(UNKNOWN_SHARE, float(np.average(outliers, weights=weights)) + 1e-9)


def bootstrap(groups: int) -> np.ndarray:
    """(draws, groups) of weights: the Bayesian bootstrap, which never leaves a group out altogether."""
    return np.random.default_rng(0).exponential(size=(DRAWS, groups))

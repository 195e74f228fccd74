"""What happened to samples that the classifier had not seen, and the default thresholds that follow."""

from dataclasses import dataclass

import numpy as np

from ..results import STEPS, ErrorCurve, Thresholds

UNKNOWN_SHARE = 0.02  # of held-out pixels that the default credibility turns away


@dataclass(frozen=True, eq=False)
class HeldOut:
    true: np.ndarray  # class codes
    mapped: np.ndarray
    confidence: np.ndarray
    credibility: np.ndarray
    groups: np.ndarray
    weights: np.ndarray

    @property
    def wrong(self) -> np.ndarray:
        return self.true != self.mapped

    def share(self, chosen: np.ndarray) -> float:
        return float(np.average(chosen, weights=self.weights))

    def quantiles(self, values: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
        return np.quantile(values.astype(float), shares, weights=self.weights, method="inverted_cdf")

    def default_thresholds(self, stranger: float) -> Thresholds:
        """`stranger` is the credibility of a pixel unlike every held-out one, which is always unknown."""
        credible = max(float(self.quantiles(self.credibility, UNKNOWN_SHARE)), stranger + 1 / STEPS)
        return Thresholds(self._even_odds(), credible)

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

    def _even_odds(self) -> float:
        """The confidence at which a pixel is as likely wrong as right.

        It is read off a logistic curve over the confidence's rank: the raw crossing jumps about.
        """
        from sklearn.linear_model import (
            LogisticRegression,
        )  # only training needs it, and it is slow to import

        if self.wrong.all() or not self.wrong.any():
            return float(self.wrong.all())
        _, inverse = np.unique(self.confidence, return_inverse=True)
        mass = np.bincount(inverse, self.weights) / self.weights.sum()
        ranks = (mass.cumsum() - mass / 2)[inverse]
        line = LogisticRegression(C=1e3).fit(ranks[:, None], self.wrong, self.weights / self.weights.mean())
        doubtful = self.share(line.predict(ranks[:, None]))
        if doubtful == 1:
            return 1.0
        return float(self.quantiles(self.confidence, doubtful)) if doubtful else 0.0

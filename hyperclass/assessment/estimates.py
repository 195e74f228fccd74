"""Ratios and their standard errors from a stratified sample.

These are the estimators of Stehman (2014), whose strata need not be the map's classes. Where they are,
they equal those of Olofsson et al. (2014). As there, the finite population is not corrected for.
"""

from dataclasses import dataclass

import numpy as np

Z95 = 1.96


@dataclass(frozen=True)
class Strata:
    """A sample, tallied in cells of like units."""

    stratum: np.ndarray  # of each cell
    count: np.ndarray  # the units in each cell
    sizes: np.ndarray  # each stratum's area
    drawn: np.ndarray  # each stratum's units; those in no cell have the value 0 throughout

    def total(self, values: np.ndarray) -> float:
        return float(self.sizes @ (self._sums(values) / self.drawn))

    def weights(self) -> np.ndarray:
        """The area that each cell stands for."""
        return self.count * (self.sizes / self.drawn)[self.stratum]

    def ratio(self, part: np.ndarray, whole: np.ndarray) -> tuple[float, float]:
        """The ratio of two totals, and half the width of its 95% interval."""
        if not (denominator := self.total(whole)):
            return np.nan, np.nan
        ratio = self.total(part) / denominator
        residuals = part - ratio * whole
        sums, squares = self._sums(residuals), self._sums(residuals**2)
        # A lone unit has no spread of its own. Its distance from the overall ratio errs on the wide side.
        spread = np.where(self.drawn > 1, squares - sums**2 / self.drawn, squares) / (self.drawn - 1).clip(1)
        variance = self.sizes**2 @ (spread.clip(0) / self.drawn)
        return ratio, float(Z95 * np.sqrt(variance) / denominator)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.stratum, self.count * values, len(self.sizes))

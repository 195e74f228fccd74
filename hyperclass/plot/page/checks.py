"""How the held-out labels fare under a map's own thresholds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ...core.results import Thresholds
from ...model.calibrated import Model
from ...model.report_cautions import cautions

WEAK_RIGHT, WEAK_FOUND = 0.6, 0.5


@dataclass(frozen=True, eq=False)
class Checks:
    model: Model
    thresholds: Thresholds
    kept: float  # the share of the labels
    right: float  # the share of those
    amounts: pd.DataFrame  # the weight that is kept, true class by mapped class
    classes: pd.DataFrame  # by code: name, places, labelled, right, found, rejected, coverage, caution

    @classmethod
    def of(cls, model: Model, thresholds: Thresholds) -> Self | None:
        """None if nothing was held out."""
        held, report, codes = model.held_out, model.report, model.codes
        if not report.measured:
            return None
        if model.basis == "adapted":  # its labels were judged on the first scene's scale
            thresholds = Thresholds(0.0, 0.0)
        kept = ~thresholds.rejected(held.mapped, held.confidence, held.credibility)
        true, mapped = (pd.Index(codes).get_indexer(side) for side in (held.true, held.mapped))
        amounts = np.zeros((len(codes), len(codes)))
        np.add.at(amounts, (true, mapped), held.weights * kept)
        labelled = pd.Series(np.bincount(true, held.weights, len(codes)), codes)
        hits = pd.Series(amounts.diagonal(), codes)
        classes = pd.DataFrame(
            {
                "name": report.classes["name"],
                "places": report.classes["groups"],
                "labelled": labelled,
                # With one class, no label shows what else is mapped as it.
                "right": hits / amounts.sum(axis=0) if len(codes) > 1 else np.nan,
                "found": hits / labelled,
                "rejected": np.bincount(true, held.weights * ~kept, len(codes)) / labelled,
                "coverage": report.classes["coverage"],
                "caution": cautions(report.classes, report.split, report.notes),
            }
        )
        right = hits.sum() / amounts.sum() if kept.any() else np.nan
        return cls(model, thresholds, held.share(kept), right, pd.DataFrame(amounts, codes, codes), classes)

    @property
    def subject(self) -> str:
        """What was checked."""
        if not self.model.locations:
            return "the library's spectra"
        if self.model.basis == "adapted":
            return "the labels of the model's first scene"
        return "the separate sample" if self.model.basis == "sample" else "the labels"

    @property
    def weak(self) -> pd.DataFrame:
        """The worst first."""
        margins = np.fmin(self.classes["right"] - WEAK_RIGHT, self.classes["found"] - WEAK_FOUND)
        return self.classes.loc[margins[margins < 0].sort_values(kind="stable").index]

    def taken_for(self, code: int) -> str:
        """The other class that this one is most often kept as, if any."""
        return self._largest(self.amounts.loc[code].drop(code))

    def mixed_with(self, code: int) -> str:
        """The other class that is most often kept as this one, if any."""
        return self._largest(self.amounts[code].drop(code))

    def _largest(self, amounts: pd.Series) -> str:
        return self.classes["name"][amounts.idxmax()] if amounts.any() else ""

"""What a sample of the scene says of the whole map, which the labelled polygons cannot.

Each pixel of the sample is given the classes that it probably has. Those pixels then calibrate as held-out
ones would.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..classifier.patches import Patches
from ..classifier.probabilities import SHARPNESSES, fit_sharpness, probabilities
from ..classifier.srng import GOLDEN
from ..core.outlook import Outlook, with_neighbours
from ..core.results import STEPS
from .calibration import Calibration
from .evidence import Evidence
from .held_out import HeldOut, unknown_share
from .scores import scores

USUAL_SHARPNESS, USUAL_GROUPS = 1.25, 40  # for whole scenes, and how many held-out groups that is worth
FAMILIAR, MOST_COVER = 1.5, 0.6  # ground beside a label is mapped better than any that is held out
NEIGHBOURS, RELATED = 0.7, (0.1, 0.4)  # their weight, and the correlations over which it rises from 0
ESTIMATE_POINTS = 20  # the random points that the scene's own estimate is worth
KNOTS = 24  # of the chance of being right, by confidence
FLAT = 0.01  # of the scene: a lead of right over wrong pixels that hardly counts
POINT_GROUP = 3  # pixels
SCENE_DOUBT, GROUP_DOUBT = 0.4, 5.0  # in log odds: what is left with many groups, and the variance of one
MOST_PIXELS, FEW_PIXELS = 6000, 200
MOST_STRANGE = 0.02  # the share of those that may be unknown. Any more are taken for cloud


def usual_sharpness(classes: int) -> float:
    """The more classes share the odds, the sharper those must fall."""
    return USUAL_SHARPNESS * (min(classes, 20) / 6) ** 0.35


@dataclass(frozen=True)
class Belief:
    """What labels have shown of a classifier's distances."""

    sharpness: float  # of the probabilities of a scene's pixels, before their neighbours' say
    neighbours: float  # the weight of that say
    limit: float  # the score beyond which a pixel is unknown
    groups: int  # of labels that it rests on
    doubt: float  # as in `Outlook`

    @classmethod
    def of(cls, evidence: Evidence, cap: float, cover: float, gauged: bool) -> Self:
        """`cover` is the share of the scene that lies beside a label."""
        groups = len(np.unique(evidence.groups))
        own = groups / (groups + USUAL_GROUPS)
        usual = usual_sharpness(len(evidence.distances))
        fitted = fit_sharpness(evidence.distances, evidence.labels, evidence.weights)
        share = 1 - unknown_share(evidence.distances.min(axis=0), evidence.weights, gauged)
        best = scores(evidence.distances, cap).min(axis=0)
        limit = float(np.quantile(best, share, weights=evidence.weights, method="inverted_cdf"))
        doubt = (SCENE_DOUBT**2 + GROUP_DOUBT / groups) ** 0.5
        sharpness = fitted**own * usual ** (1 - own) * (1 + FAMILIAR * min(cover, MOST_COVER))
        return cls(sharpness, NEIGHBOURS, limit, groups, doubt)


@dataclass(frozen=True, eq=False)
class Survey:
    """What a model keeps of it."""

    belief: Belief
    outlook: Outlook
    sharpness: float  # of the probabilities that `classify` gives
    pixels: HeldOut  # as the map shows them, each with a class that it may well have


class Sample:
    """Patches of a scene's class distances."""

    def __init__(self, patches: Patches, cap: float, belief: Belief) -> None:
        self.patches, self.cap = patches, cap
        self.distances = np.ascontiguousarray(patches.pixels.T)
        self.mapped = self.distances.argmin(axis=0)
        best = scores(self.distances, cap).min(axis=0)
        self.credible = best <= belief.limit
        known = int(self.credible.sum())
        self.rows = np.sort(np.argsort(best, kind="stable")[: int(known / (1 - MOST_STRANGE))])
        self.enough = known >= FEW_PIXELS
        # In a table laid out as an image, neighbours say nothing.
        related = np.interp(patches.correlation(probabilities(self.distances), 1), RELATED, [0, 1])
        self.belief = replace(belief, neighbours=float(related * belief.neighbours))

    def anchor(self, points: Evidence) -> None:
        """Believe what brings the expected accuracy toward that of points drawn at random."""
        if len(points.labels) > POINT_GROUP * len(np.unique(points.groups)):
            return  # polygons, which nobody draws at random
        count = min(len(np.unique(points.groups)), points.weights.sum() ** 2 / np.sum(points.weights**2))
        measured = np.average(points.distances.argmin(axis=0) == points.labels, weights=points.weights)
        own = count / (count + ESTIMATE_POINTS)
        wanted = own * measured + (1 - own) * self._right(self.belief)[self.rows].mean()
        doubt = 1.645 / np.sqrt((count + ESTIMATE_POINTS) * max(wanted * (1 - wanted), 0.02))
        belief = replace(self.belief, neighbours=self.belief.neighbours * (1 - own), doubt=float(doubt))
        low, high = SHARPNESSES[[0, -1]].tolist()
        for _ in range(8):
            self.belief = replace(belief, sharpness=(low * high) ** 0.5)
            short = self._right(self.belief)[self.rows].mean() < wanted
            low, high = (self.belief.sharpness, high) if short else (low, self.belief.sharpness)

    def evidence(self) -> Evidence:
        """An even choice of the pixels, with classes drawn so that each gets just its share."""
        belief, right = self.belief, self._right(self.belief)
        rows = self.rows[np.argsort(self.rows * GOLDEN % 1)[:MOST_PIXELS]]
        rows = rows[np.lexsort((right[rows], self.mapped[rows]))]
        own, count = probabilities(self.distances, belief.sharpness), np.arange(len(rows))
        others = (own + belief.neighbours * (self.patches.around(own) - own))[:, rows] + 1e-30
        others[self.mapped[rows], count] = 0
        reached = np.cumsum(others / others.sum(axis=0), axis=0)
        rival = np.sum(reached <= (0.5 + count * 2**0.5) % 1 * reached[-1], axis=0)
        labels = np.where((0.5 + count * GOLDEN) % 1 < right[rows], self.mapped[rows], rival)
        # As many groups as the labels had, since no more can be known than those could prove.
        groups = np.random.default_rng(0).permutation(count) % belief.groups
        return Evidence.of(self.distances[:, rows], labels, groups, np.ones(len(rows)))

    def break_even(self, calibration: Calibration, codes: np.ndarray) -> float:
        """The confidence below which a pixel is more likely wrong than right."""
        levels, parts = np.unique(
            calibration.judge(self.distances, codes)[1, self.credible], return_inverse=True
        )
        gains = np.bincount(parts, 2 * self._right(self.belief)[self.credible] - 1)
        kept, ahead = (np.cumsum(each[::-1])[::-1] / len(parts) for each in (np.bincount(parts), gains))
        if not ahead.argmax():
            return 0.0
        # The peak is flat and jumps about, so the share kept is averaged over it.
        near = np.bincount(parts) * np.maximum(ahead - max(ahead.max() - FLAT, ahead[0]), 0)
        return float(levels[np.abs(kept - np.average(kept, weights=near)).argmin()])

    def calibration(self, evidence: Evidence) -> tuple[Calibration, float]:
        """From `evidence`, and the credibility at the limit, where a few more scores make a step."""
        plain, marks = Calibration.of(evidence, self.cap, False), len(evidence.labels) // STEPS + 2
        marked = np.append(plain.scores, np.full(marks, self.belief.limit, np.float32))
        found = replace(
            plain, scores=marked, labels=np.pad(plain.labels, (0, marks)), weights=np.ones(len(marked))
        )
        return found, found.rounded_p_value(self.belief.limit)

    def _right(self, belief: Belief) -> np.ndarray:
        own = probabilities(self.distances, belief.sharpness).max(axis=0)
        images = zip(self.patches.images(np.stack([own, self.mapped])), self.patches.valid, strict=True)
        classes = len(self.distances)
        return np.concatenate(
            [
                with_neighbours(right, codes, belief.neighbours, classes)[valid]
                for (right, codes), valid in images
            ]
        )


def survey_of(
    evidence: Evidence, judged: HeldOut, belief: Belief, basis: str, min_credibility: float
) -> Survey:
    """From the pixels that stand for the map: as the classifier saw them, and as the map shows them."""
    right = probabilities(evidence.distances, belief.sharpness).max(axis=0)
    credible = judged.credibility >= min(min_credibility, judged.credibility.max())
    levels, parts = np.unique(judged.confidence[credible], return_inverse=True)
    bins = ((np.cumsum(np.bincount(parts)) - 1) * KNOTS // len(parts))[parts]  # about equally full
    confidence, right = (
        (np.bincount(bins, values) / np.bincount(bins).clip(1))[np.unique(bins)].round(5).tolist()
        for values in (levels[parts], right[credible])
    )
    overall = round(judged.share(~judged.wrong), 4)
    outlook = Outlook(basis, confidence, right, belief.neighbours, min_credibility, overall, belief.doubt)
    return Survey(
        belief, outlook, fit_sharpness(evidence.distances, evidence.labels, evidence.weights), judged
    )

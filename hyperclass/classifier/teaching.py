"""A teacher maps a sample of the scene, and one classifier learns from that map and from the labels.

People label pure ground, and about as much of each class. The scene adds what that leaves out: the pixels
in between, and which classes are common.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .committee import Committee
from .patches import Patches
from .probabilities import normalised, probabilities
from .prototypes import Classifier
from .srng import GOLDEN

SHARE_POWER = 0.3  # of a class's share of the scene, as its prior. More would starve the rare classes
DESIGN_POWER = 0.5  # the same for shares that are known
LEAST_SHARE = 0.02
LOCAL_SIGMA, LOCAL_POWER = 3.0, 1.5  # pixels over which the local prior is averaged, and its most weight
SPECKLE_SIGMA, NEAR_SIGMA = 0.7, 1.0  # pixels
FINE, COARSE = 0.3, 0.55  # what is left at four pixels of the correlation at one: in a town, and in fields
SPECKLED, SMOOTH = 0.8, 0.9  # the correlation of adjacent pixels


class Terms(NamedTuple):
    """What held-out samples say of the first classifier, which knows the labels alone."""

    trust: float  # its weight beside the committee, from 0 to 1
    pupils: int  # the most pixels to learn from
    reach: float  # the furthest that a pupil may lie from its prototypes
    near_reach: float  # the same for the geometric mean over a pupil's neighbours


@dataclass(frozen=True, eq=False)
class Teacher:
    patches: Patches
    pupils: np.ndarray  # the indices of the pixels to learn from
    probabilities: np.ndarray  # (classes, pixels), from each pixel alone
    coarseness: float  # 0 where classes change every few pixels, and 1 where their patches are wide
    speckle: float  # 1 where they are wide and their pixels noisy, so that smoothing pays

    @classmethod
    def of(
        cls,
        patches: Patches,
        first: Classifier,
        committee: Committee,
        terms: Terms,
        shares: np.ndarray | None,
    ) -> Self | None:
        """None if no pixel is credible. `shares` are the classes' true shares, if they are known."""
        distances = first.sample_distances(patches.pixels)
        if not len(credible := _credible(patches, distances.min(axis=0), terms)):
            return None
        own = terms.trust * probabilities(distances)
        own += (1 - terms.trust) * committee.probabilities(patches.pixels)
        power = SHARE_POWER if shares is None else DESIGN_POWER
        if shares is None:
            shares = np.bincount(own[:, credible].argmax(axis=0), minlength=len(own)) / len(credible)
        own = normalised(own * np.float32((shares[:, None] + LEAST_SHARE) ** (power * (1 - terms.trust))))
        adjacent = patches.correlation(own, 1)
        # The floor keeps the ratio low where neighbours are unrelated, as in a table laid out as an image.
        coarseness = np.interp(patches.correlation(own, 4) / max(adjacent, 0.3), [FINE, COARSE], [0, 1])
        speckle = coarseness * np.interp(adjacent, [SPECKLED, SMOOTH], [1, 0])
        return cls(patches, _spread(credible, terms.pupils), own, float(coarseness), float(speckle))

    def classes(self, in_context: bool = False) -> np.ndarray:
        """Each pupil's class, with its neighbours as a prior. In context, speckle is smoothed away too."""
        own = self.patches.blurred(self.probabilities, SPECKLE_SIGMA * self.speckle * in_context)
        local = self.patches.blurred(self.probabilities, LOCAL_SIGMA)
        return (own[:, self.pupils] * local[:, self.pupils] ** (LOCAL_POWER * self.coarseness)).argmax(axis=0)


def _credible(patches: Patches, nearest: np.ndarray, terms: Terms) -> np.ndarray:
    """Cloud and unlabelled classes come in patches, whose few ordinary pixels must not be taught either."""
    near = np.exp(patches.blurred(np.log(nearest + 1e-3 * terms.near_reach + 1e-12)[None], NEAR_SIGMA)[0])
    return np.flatnonzero((nearest <= terms.reach) & (near <= terms.near_reach))


def _spread(indices: np.ndarray, most: int) -> np.ndarray:
    """An even choice. A pixel's turn depends only on its index, so every seed picks much the same ones."""
    return np.sort(indices[np.argsort(indices * GOLDEN % 1)[:most]])

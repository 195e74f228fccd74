"""Folds for cross-validation, which never split a group.

Neighbouring pixels of one field are near copies. If some of them trained and others tested, the test would
be far too easy. So each group of samples is held out whole:

    group   a a a  b b  c c c  d d
    fold    0 0 0  1 1  2 2 2  3 3
"""

from typing import NamedTuple

import numpy as np
import scipy

from ..core.thinning import turns

FOLDS = 5


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray

    def known(self, labels: np.ndarray) -> np.ndarray:
        """The classes that it has to train on."""
        return np.unique(labels[self.train])


def cut_lone_groups(
    labels: np.ndarray, groups: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """Halve, across its longer side, each class that has a single group. Also returns those classes."""
    groups, cut = groups.copy(), []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        if len(members) > 1 and np.ptp(groups[members]) == 0:
            along = places[members, np.ptp(places[members], axis=0).argmax()]
            groups[members[np.argsort(along, kind="stable")[len(members) // 2 :]]] = groups.max() + 1
            cut.append(int(label))
    return groups, cut


def deal(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each sample's fold. A class's groups are dealt out in turn by size, so no seed decides the split."""
    groups = np.unique(groups, return_inverse=True)[1]
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    rarest = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(rarest, groups, rarity[labels])
    order = np.lexsort((-np.bincount(groups), rarest))
    return np.argsort(order)[groups] % FOLDS


def split(labels: np.ndarray, groups: np.ndarray, tested: np.ndarray | bool = True) -> list[Fold]:
    """Folds of whole groups. Samples that are not `tested` only ever train."""
    dealt = deal(labels, groups)
    folds = (Fold(np.flatnonzero(dealt != k), np.flatnonzero((dealt == k) & tested)) for k in range(FOLDS))
    return [fold for fold in folds if len(fold.test) and len(np.unique(labels[fold.train])) > 1]


def keep_apart(fold: Fold, labels: np.ndarray, places: np.ndarray, distance: int) -> tuple[Fold, np.ndarray]:
    """Drop training samples within `distance` of a test sample, but never more than half of a class.

    Also returns which test samples still have a training sample that near.
    """
    gaps = scipy.spatial.KDTree(places[fold.test]).query(places[fold.train], p=np.inf)[0]
    order = np.argsort(-gaps, kind="stable")
    classes = labels[fold.train[order]]
    train = np.sort(
        fold.train[order][(gaps[order] > distance) | (turns(classes) < np.bincount(classes)[classes] / 2)]
    )
    return Fold(train, fold.test), scipy.spatial.KDTree(places[train]).query(places[fold.test], p=np.inf)[
        0
    ] <= distance


def fold_weights(folds: list[Fold], labels: np.ndarray) -> np.ndarray:
    """For each sample, the share of its class that its fold trains on; 0 if it is never held out.

    When a class's one large field is held out, its fold has only the small ones to learn from, and does far
    worse than the final classifier will. Such samples count for less, or every figure would be too low.
    """
    totals, shares = np.bincount(labels), np.zeros(len(labels))
    for fold in folds:
        trained = np.bincount(labels[fold.train], minlength=len(totals))
        shares[fold.test] = (trained / totals)[labels[fold.test]]
    return shares

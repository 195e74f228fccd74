"""Which samples may vouch for which: groups are the independent evidence, not pixels."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

FOLDS = 5
MOST_SAMPLES = 40_000  # more add time, and next to no accuracy


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def thin(labels: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most MOST_SAMPLES samples, cut from the largest classes and groups first.

    Returns their indices, and the number of samples that each stands for.
    """
    if len(labels) <= MOST_SAMPLES:
        return np.arange(len(labels)), np.ones(len(labels))
    cells = np.unique(groups * (labels.max() + 1) + labels, return_inverse=True)[1]
    order = rng.permutation(len(labels))
    for key in (cells, labels):  # take turns among a class's groups, then among the classes
        order = order[np.argsort(_turns(key[order]), kind="stable")]
    kept = np.sort(order[:MOST_SAMPLES])
    weights = np.bincount(cells)[cells[kept]] / np.bincount(cells[kept])[cells[kept]]
    return kept, weights * (np.bincount(labels) / np.bincount(labels[kept], weights))[labels[kept]]


def _turns(keys: np.ndarray) -> np.ndarray:
    """How many earlier entries have the same key."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), np.intp)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns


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
    gaps = KDTree(places[fold.test]).query(places[fold.train], p=np.inf)[0]
    order = np.argsort(-gaps, kind="stable")
    classes = labels[fold.train[order]]
    train = np.sort(
        fold.train[order][(gaps[order] > distance) | (_turns(classes) < np.bincount(classes)[classes] / 2)]
    )
    return Fold(train, fold.test), KDTree(places[train]).query(places[fold.test], p=np.inf)[0] <= distance


def likeness(folds: list[Fold], labels: np.ndarray) -> np.ndarray:
    """For each sample, the share of its class that its fold trains on; 0 if it is never held out.

    A held-out sample speaks for the final classifier only as far as its fold's classifier is like it.
    Unweighted, a large field judged by what a tiny one taught makes every promise far too gloomy.
    """
    totals, shares = np.bincount(labels), np.zeros(len(labels))
    for fold in folds:
        shares[fold.test] = (np.bincount(labels[fold.train], minlength=len(totals)) / totals)[
            labels[fold.test]
        ]
    return shares

"""Keep a bounded number of samples without losing the small classes and groups."""

import numpy as np

MOST_TRAINED = 40_000  # more samples add time, and next to no accuracy


def thin(
    labels: np.ndarray, groups: np.ndarray, order: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` samples, cut from the largest classes and groups first.

    Within a group, those that come first in `order` stay.
    Returns their indices, and the number of samples that each stands for.
    """
    if len(labels) <= most:
        return np.arange(len(labels)), np.ones(len(labels))
    labels = np.unique(labels, return_inverse=True)[1]
    cells = np.unique(groups * (labels.max() + 1) + labels, return_inverse=True)[1]
    for key in (cells, labels):  # take turns among a class's groups, then among the classes
        order = order[np.argsort(turns(key[order]), kind="stable")]
    kept = np.sort(order[:most])
    weights = np.bincount(cells)[cells[kept]] / np.bincount(cells[kept])[cells[kept]]
    return kept, weights * (np.bincount(labels) / np.bincount(labels[kept], weights))[labels[kept]]


def thin_for_training(labels: np.ndarray, groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return thin(labels, groups, np.random.default_rng(seed).permutation(len(labels)), MOST_TRAINED)


def turns(keys: np.ndarray) -> np.ndarray:
    """For each entry, how many earlier entries have the same key."""
    order = np.argsort(keys, kind="stable")
    counts = np.empty(len(keys), np.intp)
    counts[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return counts

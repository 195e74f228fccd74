"""Where each class's prototypes start."""

import numpy as np
import scipy

SAMPLES_PER_PROTOTYPE = 3
MOST_PER_PROTOTYPE = 50


def first_prototypes(
    points: np.ndarray, labels: np.ndarray, most: int, rng: np.random.Generator | None, support: int
) -> tuple[np.ndarray, np.ndarray]:
    """The prototypes, and where each class's begin. Without `rng`, nothing is left to chance."""
    centres = []
    for label in range(labels.max() + 1):
        members = points[labels == label]
        count = np.clip(len(members) // support, 1, most)
        if rng is None:
            centres.append(_by_halving(members, count))
        else:
            members = rng.permutation(members)[: MOST_PER_PROTOTYPE * most]
            centres.append(
                scipy.cluster.vq.kmeans(members, members[:count], thresh=1e-2)[0]
                if count > 1
                else [members.mean(0)]
            )
    return np.concatenate(centres, dtype=np.float32), np.cumsum([0, *map(len, centres)])


def _by_halving(members: np.ndarray, count: int) -> list[np.ndarray]:
    """Cut the widest part across its longest axis, until there are `count`. Returns their means."""
    parts, widths = [members], [1.0]
    while len(parts) < count and widths[widest := int(np.argmax(widths))] > 0:
        offsets = parts[widest] - parts[widest].mean(axis=0, dtype=float)
        along = offsets[:, offsets.var(axis=0).argmax()]
        for _ in range(4):  # the power method
            along = offsets @ (along / (np.abs(along).max() or 1) @ offsets)
        if (along > 0).all() or not (along > 0).any():
            widths[widest] = 0
            continue
        halves = [parts[widest][along > 0], parts[widest][along <= 0]]
        parts[widest : widest + 1] = halves
        widths[widest : widest + 1] = [len(half) * float(half.var(axis=0).sum()) for half in halves]
    return [part.mean(axis=0) for part in parts]

"""Which spectra of a library are scans of one thing, and so one piece of evidence."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from ..core.whitening import moments, nearest_of, unit, whitening

OF_CLASS = 0.3  # of the distance that three quarters of a class's pairs lie within
OF_GAP = 0.1  # of the distance to the nearest other class, for a class that is all scans of one thing
RIDGE = 0.01
MOST_BANDS, MOST_SPECTRA = 256, 2000  # that are compared, the second of each class


def repeats(spectra: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each of (spectra, bands), the number of its set: those of one class and nearly one shape."""
    shapes = pd.DataFrame(unit(spectra[:, :: -(-spectra.shape[1] // MOST_BANDS)]))
    classes = shapes.groupby(codes)
    white = whitening(moments((shapes - classes.transform("mean")).to_numpy()), RIDGE)
    centres = classes.mean().to_numpy()
    gaps = np.sort(cdist(centres, centres), axis=1)[:, min(1, len(centres) - 1)]
    sets = np.zeros(len(spectra), int)
    for gap, (_, own) in zip(gaps, classes, strict=True):
        alike = np.sqrt(2 * own.var(ddof=0).sum()) <= OF_GAP * gap
        sets[own.index] = sets.max() + (1 if alike else _clusters(own.to_numpy() @ white))
    return sets


def _clusters(points: np.ndarray) -> np.ndarray:
    """Numbered from 1."""
    some = points[:: -(-len(points) // MOST_SPECTRA)]
    distances = pdist(some)
    reach = OF_CLASS * np.quantile(distances, 0.75)
    return fcluster(linkage(distances, "average"), reach, "distance")[nearest_of(some, points)]

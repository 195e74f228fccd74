"""Class distances to probabilities: each falls with its squared distance to a power, the sharpness."""

import numpy as np

from ..core.kernels import TINY

SHARPNESS = 1.7  # where nothing is held out to fit one
SHARPNESSES = np.geomspace(0.25, 8, 41)
STRAY = 1e-3  # the probability of a label that is simply wrong


def probabilities(distances: np.ndarray, sharpness: float = SHARPNESS) -> np.ndarray:
    """(classes, pixels) to the same shape."""
    return normalised(((distances.min(axis=0) + TINY) / (distances + TINY)) ** np.float32(sharpness))


def normalised(odds: np.ndarray) -> np.ndarray:
    return odds / sum(odds)  # class by class, since NumPy's own order of summing depends on the layout


def fit_sharpness(distances: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The one under which these true classes are likeliest."""
    if not len(labels):
        return SHARPNESS
    some = slice(None, None, distances.size // 2**17 + 1)
    distances, own = distances[:, some], (labels[some], np.arange(len(labels[some])))
    fits = [np.sum(weights[some] * np.log(probabilities(distances, one)[own] + STRAY)) for one in SHARPNESSES]
    near = np.exp((np.array(fits) - max(fits)) / weights[some].sum() * 1000)  # between the steps, smoothly
    return float(np.exp(np.average(np.log(SHARPNESSES), weights=near)))

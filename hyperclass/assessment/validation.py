"""A stratified random sample, sized for a standard error."""

import numpy as np
import pandas as pd

from ..core.errors import InputError
from .class_map import ClassMap
from .stratified_draw import draw

_FEWEST = 30  # points in a stratum, so that a rare class gets a usable interval
_HOPED = 0.8  # the most accuracy that the size counts on; held-out figures flatter a whole map


def validation_points(map: ClassMap, size: int | None, standard_error: float, seed: int) -> pd.DataFrame:
    """The strata are the kept pixels of each class, and the rejected pixels."""
    rejected = len(map.codes)
    most = size or int(0.25 / standard_error**2) + _FEWEST
    drawn, sizes = draw(
        map, lambda block: np.where(block.rejected, rejected, block.classes), rejected + 1, most, seed
    )
    accuracy = np.append(np.full(rejected, _expected_accuracy(map)), 0.5)
    available = np.bincount(drawn["stratum"], minlength=len(sizes))
    quota = allocate(sizes / sizes.sum(), accuracy, available, size, standard_error)
    points = drawn[drawn.groupby("stratum").cumcount() < quota[drawn["stratum"]]]

    # Strata are numbered and the rows shuffled, so that the table does not give the map's class away,
    # and so that the first part of it is a random sample too.
    rng = np.random.default_rng(seed)
    points = points.iloc[rng.permutation(len(points))]
    return pd.DataFrame(
        {
            "pixel": points["pixel"],
            "design": "stratified",
            "stratum": rng.permutation(len(sizes))[points["stratum"]] + 1,
            f"stratum_{map.hectares.unit}": sizes[points["stratum"]],
        }
    )


def allocate(
    shares: np.ndarray, accuracy: np.ndarray, available: np.ndarray, size: int | None, standard_error: float
) -> np.ndarray:
    """Points for each stratum: a floor, then each where it most cuts the variance of overall accuracy."""
    strata = np.count_nonzero(available)
    if size is not None and size < 2 * strata:
        raise InputError(f"The map has {strata} strata, which need {2 * strata} points or more, not {size}.")
    quota = np.minimum(available, _FEWEST if size is None else np.clip(size // (2 * strata), 2, _FEWEST))
    spread = shares**2 * accuracy * (1 - accuracy)
    while (quota < available).any():
        count = quota.clip(1)
        if (spread / count).sum() <= standard_error**2 if size is None else quota.sum() >= size:
            break
        quota[np.argmax(np.where(quota < available, spread / (count * (count + 1)), -1))] += 1
    return quota


def _expected_accuracy(map: ClassMap) -> float:
    if map.info is None:
        return _HOPED
    thresholds = map.info.thresholds
    _, error = map.info.curve.at(
        float(np.mean(thresholds.confidence_for(map.codes))), thresholds.min_credibility
    )
    return float(np.clip(np.nan_to_num(1 - error), 0.5, _HOPED))

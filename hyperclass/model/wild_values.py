"""Values far beyond those of any class, such as fill that a file does not declare.

A single one would swamp every estimate of a band's noise, and with it the whole map.
"""

import numpy as np
import pandas as pd

from ..core.errors import listing, warn
from ..labels.samples import Samples

# How far beyond the classes, in multiples of their range: in a quarter of the bands, or in any one.
FAR, VERY_FAR = 10, 100


class UsualRange:
    """Each band's range over the middle halves of all classes, so that a rare but bright class lies in it."""

    def __init__(self, values: np.ndarray, codes: np.ndarray) -> None:
        classes = pd.DataFrame(values.astype(float)).groupby(codes)
        low = classes.quantile(0.25, "higher").min().to_numpy()
        high = classes.quantile(0.75, "lower").max().to_numpy()
        self._middle, self._width = (low + high) / 2, np.where(high > low, high - low, 1e15)

    def wild(self, values: np.ndarray) -> np.ndarray:
        """Which pixels of (..., bands) are wild."""
        beyond = np.abs(values - self._middle) / self._width
        return (beyond > VERY_FAR).any(axis=-1) | ((beyond > FAR).mean(axis=-1) >= 0.25)

    def tamed(self, image: np.ndarray) -> np.ndarray:
        """(bands, y, x) with no data in place of its wild pixels."""
        return np.where(self.wild(np.moveaxis(image, 0, -1)), np.float32(np.nan), image)


def without_wild(samples: Samples) -> Samples:
    wild = UsualRange(samples.values, samples["code"]).wild(samples.values)
    if not wild.any():
        return samples
    found, values = samples.take(wild), samples.values[wild]
    places = (f"row {row} column {col}" for row, col in zip(found["row"], found["col"], strict=True))
    where = listing(places, 4) if samples.grids else f"ids {listing(found['feature'])}"
    samples.notes.append(
        f"Left out {len(found):,} samples with values far beyond every class, such as "
        f"{values.flat[np.abs(values).argmax()]:.9g}. If that means no data, state it as nodata."
    )
    warn(f"{samples.notes[-1]} See {where}.")  # the report is shared, and must not say where labels lie
    return samples.take(~wild)

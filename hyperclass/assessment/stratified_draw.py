"""Random pixels from each stratum of a map, in one pass."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ..core.errors import InputError
from .class_map import Block, ClassMap


def draw(
    map: ClassMap,
    stratify: Callable[[Block], np.ndarray],
    strata: int,
    most: int,
    seed: int,
    others: Sequence[str] = (),
) -> tuple[pd.DataFrame, np.ndarray]:
    """Up to `most` pixels of each stratum in the order drawn, and each stratum's area.

    Each pixel gets a random key from the seed and its position, and the lowest keys are drawn, so chunks
    change nothing. Keys are divided by the pixel's area, which varies on a grid of degrees.
    """
    salt = np.random.default_rng(seed).integers(2**62)
    sizes, cutoff = np.zeros(strata), np.full(strata, np.inf)
    held = []
    for block in map.blocks("Sampling", others=others):
        mapped = block.classes >= 0
        stratum, pixel, area = (
            stratify(block)[mapped],
            block.pixels(map.grid.width)[mapped],
            block.area[mapped],
        )
        sizes += np.bincount(stratum, area, strata)
        key = -np.log1p(-(pd.util.hash_array(pixel + salt) >> 11).astype(float) / 2**53) / area
        low = key < cutoff[stratum]
        columns = {"key": key, "stratum": stratum, "pixel": pixel, "mapped": block.classes[mapped]}
        columns |= {name: layer[mapped] for name, layer in block.others.items()}
        held.append(pd.DataFrame({name: column[low] for name, column in columns.items()}))
        held = [pd.concat(held, ignore_index=True).sort_values("key").groupby("stratum").head(most)]
        last = held[0].groupby("stratum").nth(most - 1)
        cutoff[last["stratum"]] = last["key"]
    if not sizes.any():
        raise InputError(f"There is nothing to sample: {map.name} has no data there.")
    return held[0].drop(columns="key").reset_index(drop=True), sizes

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

    Every pixel holds a ticket that depends on the seed and its place alone, so chunks change nothing.
    Its chance follows its area, which matters on a grid of degrees.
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
        ticket = -np.log1p(-(pd.util.hash_array(pixel + salt) >> 11).astype(float) / 2**53) / area
        low = ticket < cutoff[stratum]
        columns = {"ticket": ticket, "stratum": stratum, "pixel": pixel, "mapped": block.classes[mapped]}
        columns |= {name: layer[mapped] for name, layer in block.others.items()}
        held.append(pd.DataFrame({name: column[low] for name, column in columns.items()}))
        held = [pd.concat(held, ignore_index=True).sort_values("ticket").groupby("stratum").head(most)]
        last = held[0].groupby("stratum").nth(most - 1)
        cutoff[last["stratum"]] = last["ticket"]
    if not sizes.any():
        raise InputError(f"There is nothing to sample: {map.name} has no data there.")
    return held[0].drop(columns="ticket").reset_index(drop=True), sizes

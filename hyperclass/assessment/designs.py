"""The strata that a tally was drawn from. Each function returns the cells that count, and their strata."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..core.errors import Notes, listing
from ..labels.features import Design
from .estimates import Strata
from .tally import Tally

_REJECTED = np.iinfo(np.int32).min  # the stratum of rejected pixels, among strata that are class codes


def by_own_design(counted: Tally, design: Design, notes: Notes) -> tuple[pd.DataFrame, Strata]:
    """The strata are those of the map that was sampled, so this map may be another, or a part of it."""
    sizes = pd.Series(design.sizes)
    drawn = pd.Series(design.filled).reindex(sizes.index, fill_value=0)
    _check_strata(drawn, {stratum: f"stratum {stratum}" for stratum in sizes.index}, notes)
    return _stratify(counted.cells, sizes, drawn)


def by_map_classes(counted: Tally, sampling: str, notes: Notes) -> tuple[pd.DataFrame, Strata]:
    # A map agrees with the pixels it was trained on, so those would bias even the areas.
    cells = counted.cells[~counted.cells["trained"]]
    cells = cells.assign(stratum=cells["mapped"].mask(cells["rejected"], _REJECTED))
    sizes = pd.concat([counted.areas["kept"], pd.Series({_REJECTED: counted.areas["rejected"].sum()})])
    sizes = sizes[sizes > 0]
    drawn = cells.groupby("stratum")["count"].sum().reindex(sizes.index, fill_value=0)
    if sampling == "random" and (drawn < 2).any():  # too thin to post-stratify
        return as_one(cells, sizes.sum())
    _check_strata(drawn, counted.legend | {_REJECTED: "the rejected pixels"}, notes)
    return _stratify(cells, sizes, drawn)


def as_one(cells: pd.DataFrame, area: float) -> tuple[pd.DataFrame, Strata]:
    return _stratify(cells.assign(stratum=0), pd.Series([area]), pd.Series([cells["count"].sum()]))


def _check_strata(drawn: pd.Series, names: Mapping[int, str], notes: Notes) -> None:
    if len(empty := drawn.index[drawn == 0]):
        notes.warn(f"No reference point lies in {listing(names[stratum] for stratum in empty)}.")
    if len(lone := drawn.index[drawn == 1]):
        notes.warn(f"The intervals are rough: one point each stands for {listing(names[s] for s in lone)}.")


def _stratify(cells: pd.DataFrame, sizes: pd.Series, drawn: pd.Series) -> tuple[pd.DataFrame, Strata]:
    sizes, drawn = sizes[drawn > 0], drawn[drawn > 0]
    stratum = sizes.index.get_indexer(cells["stratum"])
    return cells, Strata(stratum, cells["count"].to_numpy(), sizes.to_numpy(), drawn.to_numpy())

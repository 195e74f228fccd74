"""One pass over a map and its reference data."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..labels.label_sources import Labels
from ..model.locations import TrainedPixels
from .class_map import ClassMap

_KEYS = ["stratum", "mapped", "rejected", "reference", "trained"]


@dataclass(frozen=True)
class Tally:
    cells: pd.DataFrame  # `count` of the reference pixels for each combination of _KEYS
    areas: pd.DataFrame  # `kept` and `rejected`, by the map's class codes
    unmapped: float
    missed: int  # reference pixels where the map has no data, or outside the area of interest
    legend: dict[int, str]
    widest: int  # the most pixels that one line or polygon labels


def tally(map: ClassMap, labels: Labels, trained: TrainedPixels) -> Tally:
    reference = labels.over(map.grid, map.date)
    counts: Counter[tuple] = Counter()
    areas, missed = np.zeros(2 * len(map.codes)), 0
    unmapped = 0.0 if map.aoi is None else float(map.hectares.beyond(np.array([map.aoi]))[0])
    # A raster's pixels have negative owners, which are sent to a last entry that has no stratum.
    strata = np.append(reference.shapes.table["stratum"] if reference.shapes else [], -1).astype(int)
    spans = np.zeros(len(strata), int)
    for block in map.blocks("Assessing"):
        mapped = block.classes >= 0
        areas += np.bincount((2 * block.classes + block.rejected)[mapped], block.area[mapped], len(areas))
        unmapped += block.unmapped

        pixel, code, _, owner = reference.cells(block.window)
        rows, cols = np.divmod(pixel, map.grid.width)
        at = rows - block.window[0].start, cols - block.window[1].start
        seen, owner = mapped[at], owner.clip(min=-1)
        missed += int((~seen).sum())
        np.add.at(spans, owner[owner >= 0], 1)
        if seen.any():
            columns = strata[owner], map.codes[block.classes[at]], block.rejected[at], code, trained(pixel)
            cells = pd.DataFrame(dict(zip(_KEYS, columns, strict=True)))[seen]
            counts.update(cells.value_counts(sort=False).to_dict())

    final, legend, _ = labels.finish([reference], whole=map.aoi is None)
    cells = pd.DataFrame([(*key, count) for key, count in sorted(counts.items())], columns=[*_KEYS, "count"])
    cells["reference"] = cells["reference"].map(final)
    by_class = pd.DataFrame(areas.reshape(-1, 2), map.codes, ["kept", "rejected"])
    return Tally(cells, by_class, unmapped, missed, legend, int(spans.max()))


def as_class_or_not(counted: Tally, code: int) -> Tally:
    """For a map of one class, whose rejected pixels say that they are of another."""
    cells, other, name = counted.cells, int(code == 0), counted.legend[code]
    cells = cells.assign(
        mapped=np.where(cells["rejected"], other, code),
        reference=np.where(cells["reference"] == code, code, other),
        rejected=False,
    )
    areas = pd.DataFrame({"kept": counted.areas.loc[code].to_numpy(), "rejected": 0.0}, [code, other])
    return replace(counted, cells=cells, areas=areas, legend={code: name, other: f"not {name}"})

"""What a change is: two maps' classes on one grid, whether they truly differ, and a code for each pair."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
import xarray as xr

from ..core.errors import InputError, listing
from ..core.palette import to_rgb
from ..core.provenance import ATTRIBUTE, Provenance

CHANGE_LAYERS = ("before", "after", "changed")
CHANGE_TAG, CHANGE_FORMAT = "hyperclass_change", 1  # not a map's tag, so that it never passes for one
MOST_CLASSES = 99  # so that a pair's code is two digits for each
UNTOLD, UNTOLD_NAME, UNTOLD_COLOUR = 0, "cannot tell", "#595959"
_PALLOR = 0.75  # of unchanged ground, so that change stands out


def is_change(result: Any) -> bool:
    return isinstance(result, xr.Dataset) and CHANGE_TAG in result.attrs


def as_change(layers: xr.Dataset, tag: str, provenance: Provenance) -> xr.Dataset:
    change = layers.assign_attrs({CHANGE_TAG: tag})
    change.encoding = {ATTRIBUTE: provenance}
    return change


@dataclass(frozen=True)
class Transitions:
    """A pair's code is 100 times the first class's place in the legend, plus the second's."""

    legend: dict[int, str]  # of `before` and `after`, in order of code
    colours: dict[int, str]

    @classmethod
    def of(cls, change: xr.Dataset) -> Self:
        if missing := [name for name in CHANGE_LAYERS if name not in change]:
            raise InputError(
                f"The change lacks {listing(missing)}. It needs all of {listing(CHANGE_LAYERS)}."
            )
        if any(set(change[name].dims) != {"y", "x"} for name in CHANGE_LAYERS):
            raise InputError("A change needs pixels along y and x, and no other dimension.")
        try:
            facts = json.loads(change.attrs[CHANGE_TAG])
            tables = [{int(code): text for code, text in facts[key].items()} for key in ("legend", "colours")]
        except (ValueError, LookupError, AttributeError) as error:
            raise InputError("The legend of this change is damaged. Compare the maps again.") from error
        if facts["change"] != CHANGE_FORMAT:
            raise InputError(f"This change has format {facts['change']}, which needs a later hyperclass.")
        return cls(*tables)

    def to_json(self) -> str:
        return json.dumps({"change": CHANGE_FORMAT, "legend": self.legend, "colours": self.colours})

    @cached_property
    def pairs(self) -> dict[int, tuple[int, int]]:
        places = product(enumerate(self.legend, 1), repeat=2)
        return {100 * first + second: (old, new) for (first, old), (second, new) in places}

    def name(self, code: int) -> str:
        """Such as "forest to grassland", or "forest" where that stayed."""
        if code == UNTOLD:
            return UNTOLD_NAME
        return " to ".join(self.legend[own] for own in dict.fromkeys(self.pairs[code]))

    def colour(self, code: int) -> str:
        """That of the later class, pale where it has not changed."""
        if code == UNTOLD:
            return UNTOLD_COLOUR
        old, new = self.pairs[code]
        pallor = _PALLOR * (old == new)
        return "#" + bytes(round(part + (255 - part) * pallor) for part in to_rgb(self.colours[new])).hex()

    def codes(self, before: np.ndarray, after: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """Ground that is not shown to have changed keeps its earlier class. NaN where either is."""
        first, second = (np.searchsorted(list(self.legend), classes) + 1 for classes in (before, after))
        codes = (100 * first + np.where(changed == 1, second, first)).astype(np.float32)
        return np.where(np.isnan(before + after), np.float32(np.nan), codes)

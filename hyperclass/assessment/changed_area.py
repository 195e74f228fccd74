"""Reference data for a change: the ways in which people write what became of a place."""

import re
from dataclasses import replace

from ..labels.class_values import name_key
from ..maps.transitions import Transitions
from .tally import Tally

_VERDICTS = {"unchanged": 0, "no change": 0, "changed": 1, "change": 1}
_ARROW = re.compile(r" to | ?(?:-*>|→) ?")


def as_transitions(counted: Tally, transitions: Transitions) -> tuple[Tally, dict[int, int]]:
    """With "forest -> forest" and the like under the map's own codes; and whether each code is a change.

    A bare "changed" is 1, and "unchanged" 0.
    """
    pairs = transitions.pairs
    changes = {code: int(old != new) for code, (old, new) in pairs.items()}
    known = {tuple(name_key(transitions.legend[own]) for own in pair): code for code, pair in pairs.items()}
    recoding = {}
    for code in counted.legend.keys() - pairs.keys():
        parts = tuple(_ARROW.split(key := name_key(counted.legend[code])))
        recoding[code] = known.get(parts, code)
        changes[code] = _VERDICTS.get(key, int(len(set(parts)) > 1))
    references = counted.cells["reference"].map(lambda code: recoding.get(code, code))
    return replace(counted, cells=counted.cells.assign(reference=references)), changes


def says_only_whether(counted: Tally) -> bool:
    """Whether any reference says "changed" or "unchanged", and not from what to what."""
    return any(name_key(counted.legend[code]) in _VERDICTS for code in counted.cells["reference"].unique())


def as_two_classes(counted: Tally, changes: dict[int, int]) -> Tally:
    cells = counted.cells.assign(
        **{side: counted.cells[side].map(changes) for side in ("mapped", "reference")}
    )
    areas = counted.areas.groupby(changes).sum()
    return replace(counted, cells=cells, areas=areas, legend={0: "unchanged", 1: "changed"})

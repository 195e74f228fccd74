"""The user's `rename`: other names for classes, under which some merge and some are dropped."""

from collections.abc import Mapping
from typing import Any

from ..core.errors import InputError, listing
from .class_values import class_of, name_key


class Renaming:
    def __init__(self, rename: Mapping[Any, Any] | None) -> None:
        if not isinstance(rename, Mapping | None):
            raise InputError('rename is a dict, such as {"oak": "forest", "unsure": None}.')
        self._new = {_key(old): class_of(new) for old, new in (rename or {}).items()}
        self._unused = {_key(old): old for old in rename or {}}
        self._met: dict[object, None] = {}

    def __call__(self, value: int | str, name: str | None) -> tuple[int | str | None, str | None]:
        """What a source's class and its name there become. The class is None if it is dropped."""
        self._met[name or value] = None
        old = next((key for key in (name and name_key(name), _key(value)) if key in self._new), None)
        if old is None:
            return value, name
        self._unused.pop(old, None)
        if not isinstance(new := self._new[old], str) or isinstance(value, str):
            return new, None
        merged = (key for key, other in self._new.items() if isinstance(key, int) and other == new)
        return min([value, *merged]), new

    def check(self) -> None:
        """Once every label was read: a misspelt class would otherwise stay as it was."""
        if self._unused:
            raise InputError(
                f"rename names {listing(map(repr, self._unused.values()))}, which the labels do not have. "
                f"They have: {listing(self._met, 30)}."
            )


def _key(value: Any) -> int | str | None:
    return name_key(found) if isinstance(found := class_of(value), str) else found

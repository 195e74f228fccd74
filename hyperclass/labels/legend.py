"""One code for each class, however the sources spell it."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from ..core.errors import InputError, Notes, listing
from ..core.limits import MAX_CLASS_CODE, MAX_CLASSES
from .class_values import name_key
from .renaming import Renaming

_PROVISIONAL = 2 * MAX_CLASS_CODE  # text classes are coded from here until all classes are known
DROPPED = -_PROVISIONAL  # the code of the classes that `rename` drops


class Legend:
    """Whole numbers keep their codes. Names are matched whatever their case, and coded last."""

    def __init__(
        self,
        given: Mapping[int, str] | None,
        notes: Notes,
        stated: Mapping[int, str] | None = None,
        rename: Renaming | None = None,
    ) -> None:
        """`given` are a map's or model's classes, and `stated` the user's names for the sources' numbers."""
        self.stated = dict(stated or {})
        self._renaming = rename or Renaming(None)
        self.given = dict(given or {})
        self.names = dict(self.given)
        self.colours: dict[int, str] = {}
        self.mapped: set[str] = set()  # sources that know a map's classes, so that other names are new ones
        self.fields: list[str] = []  # the columns that classes were read from
        self._by_name = {name_key(name): code for code, name in self.given.items()}
        self._notes = notes
        self._bare: dict[int, str] = {}  # numbers that came without a name, and their source
        self._worded: dict[int, str] = {}  # names that came without a number, and their source

    def code(self, value: int | str, source: str, name: str | None = None) -> int:
        """The code of a class. `name` is what its source calls a number."""
        renamed, name = self._renaming(
            value, name if isinstance(value, str) else self.stated.get(value, name)
        )
        if renamed is None:
            return DROPPED
        if isinstance(value := renamed, str):
            name = value
        elif abs(value) > MAX_CLASS_CODE:
            raise InputError(
                f"{source} has the class {value}, but codes go up to {MAX_CLASS_CODE}. "
                "Use smaller codes, or names."
            )
        elif name is None and (source not in self.mapped or value not in self.given):
            self._bare.setdefault(value, source)
        if name is not None and name_key(name) in self._by_name:
            return self._by_name[name_key(name)]
        if isinstance(value, str) or (name and self.names.get(value, str(value)) != str(value)):
            value = _PROVISIONAL + len(self.names)
            self._worded[value] = source
        self.names.setdefault(value, name or str(value))
        if name:
            self._by_name[name_key(name)] = value
        if len(self.names) > MAX_CLASSES:
            raise InputError(
                f"{source} has more than {MAX_CLASSES} classes. Check that it holds classes, "
                "and not ids or measurements."
            )
        return value

    @property
    def worded(self) -> bool:
        return not self.given and all(code >= _PROVISIONAL for code in self.names)

    def prefers(self, names: Mapping[int, str]) -> bool:
        """Whether to match a source's classes to the given ones by these names, and not by their numbers."""
        known = {
            n: self._by_name[name_key(name)] for n, name in names.items() if name_key(name) in self._by_name
        }
        differ = any(number != code for number, code in known.items())
        return 2 * len(known) > min(len(names), len(self.given)) > 0 and (differ or self._alphabetical)

    @property
    def _alphabetical(self) -> bool:
        """Whether the given codes merely count the names in sorted order, and so mean nothing elsewhere."""
        return self.given == dict(enumerate(sorted(self.given.values()), 1))

    def codes(self, classes: pd.Series, source: str) -> np.ndarray:
        """The codes of a column without blanks. A name goes by its commonest spelling."""
        counts = Counter(classes)
        commonest = sorted(counts, key=lambda value: (-counts[value], str(value)))
        codes = {value: self.code(value, source) for value in commonest}
        if respelt := [v for v in commonest if _respells(v, self.names.get(codes[v], ""))]:
            readings = listing(f"'{value}' as '{self.names[codes[value]]}'" for value in respelt)
            self._notes.warn(f"{source}: read {readings}.")
        return classes.map(codes).to_numpy(np.int64)

    def settle(self, present: Iterable[int]) -> tuple[dict[int, int], dict[int, str], dict[int, str]]:
        """The final code for each code handed out, and the legend and colours under the final codes."""
        numbered, worded = set(self._bare.values()), set(self._worded.values()) - self.mapped
        if not self.given and numbered - worded and worded - numbered:
            raise InputError(
                f"{min(numbered - worded)} numbers its classes and {min(worded - numbered)} names them, so "
                "they cannot be matched. Use the same names or numbers in both."
            )
        codes = {*self.given, *present}
        final = {code: code for code in codes if code < _PROVISIONAL}
        named = sorted(codes - set(final), key=self.names.__getitem__)
        first = max([0, *final]) + 1
        final |= {code: first + rank for rank, code in enumerate(named)}
        if guessed := [code for code in sorted(self._bare) if self.names[code] != str(code)]:
            readings = listing(f"{code} as '{self.names[code]}'" for code in guessed)
            if self.given and self._alphabetical:
                raise InputError(
                    f"{self._bare[guessed[0]]} numbers its classes, but the map or model has names, which "
                    f"it merely counts in sorted order: {readings}. Give the names: as the field of a table, "
                    "as a raster's category names or QGIS style or, to assess, in reference_legend."
                )
            self._notes.warn(
                f"{self._bare[guessed[0]]} numbers its classes without naming them. Read {readings}; "
                "if it numbers them otherwise, give the names instead."
            )
        legend = {final[code]: self.names[code] for code in sorted(final, key=final.__getitem__)}
        return final, legend, {final[code]: colour for code, colour in self.colours.items() if code in final}


def _respells(value: int | str, name: str) -> bool:
    return isinstance(value, str) and value != name and name_key(value) == name_key(name)

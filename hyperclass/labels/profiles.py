"""The spectra in an EnMAP-Box library, each in one cell: as JSON, Qt's binary JSON or a pickle."""

import io
import json
import pickle
import struct
from contextlib import suppress
from typing import Any, NoReturn

import pandas as pd

_QT = b"qbjs\x01\0\0\0"
_DAMAGED = (ValueError, LookupError, TypeError, AttributeError, EOFError, struct.error, pickle.PickleError)


def profile_column(table: pd.DataFrame) -> str | None:
    """The first column that holds spectra."""
    for column in table.columns.drop("geometry", errors="ignore"):
        if table[column].dtype.kind == "O" and any(map(profile_of, table[column].dropna().head(5))):
            return column
    return None


def profile_of(cell: Any) -> dict[str, Any] | None:
    """Its values as `y` and, if it has them, `x`, `xUnit` and `bbl`. None if the cell holds no spectrum."""
    with suppress(*_DAMAGED, RecursionError, MemoryError, OverflowError):
        if isinstance(cell, bytes) and cell.startswith(_QT):
            cell = _from_qt(cell, len(_QT), depth=2)
        elif isinstance(cell, bytes) and cell.startswith(pickle.PROTO):
            cell = _PlainData(io.BytesIO(cell)).load()
        elif isinstance(cell, bytes | str):
            cell = json.loads(cell)
        if isinstance(cell["y"], list) and cell["y"]:
            lists = {key: cell[key] for key in ("y", "x", "bbl") if cell.get(key)}
            numbers = {key: [float("nan" if n is None else n) for n in own] for key, own in lists.items()}
            return numbers | {"xUnit": str(cell.get("xUnit") or "")}
    return None


class _PlainData(pickle.Unpickler):
    """Takes dicts, lists, numbers and text. Without classes and functions, a pickle can run nothing."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"{module}.{name} is no plain data")


def _from_qt(data: bytes, base: int, depth: int) -> dict | list:
    """The object or array at `base`. Each value is 32 bits: its kind, two flags, and itself or its place."""

    def text(at: int, latin: int) -> str:
        form, width, encoding = ("<H", 1, "latin-1") if latin else ("<I", 2, "utf-16-le")
        start = at + struct.calcsize(form)
        return data[start : start + width * struct.unpack_from(form, data, at)[0]].decode(encoding)

    def value(word: int) -> Any:
        kind, short, own = word & 7, word & 8, word >> 5
        if kind in (1, 2):
            return own if short or kind == 1 else struct.unpack_from("<d", data, base + own)[0]
        if kind == 3:
            return text(base + own, short)
        return _from_qt(data, base + own, depth - 1) if kind > 3 and depth > 1 else None

    _, length, table = struct.unpack_from("<3I", data, base)
    words = struct.unpack_from(f"<{length >> 1}i", data, base + table)
    if not length & 1:
        return [*map(value, words)]
    entries = ((base + at + 4, *struct.unpack_from("<i", data, base + at)) for at in words)
    return {text(key, word & 16): value(word) for key, word in entries}

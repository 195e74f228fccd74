"""What a command has to say: as text for people or, with --json, as lines of JSON for programs."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core import progress
from ..core.errors import printable

_as_json = False


@contextmanager
def json_lines() -> Iterator[None]:
    global _as_json
    percents: dict[str, int] = {}

    def advance(step: str, done: int, total: int) -> None:
        if percents.get(step) != (percent := 100 * done // max(total, 1)):
            percents[step] = percent
            _emit("progress", step=printable(step), done=done, total=total)

    _as_json = True
    try:
        with progress.listening(advance):
            yield
    finally:
        _as_json = False


def wants_json() -> bool:
    return _as_json


def tell(text: str, **facts: Any) -> None:
    """A result: its summary, and its figures and files."""
    if _as_json:
        _emit("result", text=text.rstrip(), **facts)
    else:
        print(text)


def alert(event: str, message: str, heading: str = "") -> None:
    """A warning, an error or an interruption."""
    if _as_json:
        _emit(event, message=printable(message))
    else:
        print(printable(heading + message), file=sys.stderr)


def _emit(event: str, **facts: Any) -> None:
    line = json.dumps({"event": event, **facts}, default=_plain)
    strict = json.dumps(json.loads(line, parse_constant=lambda _: None))  # JSON has no NaN
    print(f"{strict}\n", end="", flush=True)  # in one piece, as any thread may announce progress


def _plain(value: Any) -> Any:
    """A path or a NumPy number."""
    return str(value.expanduser().absolute()) if isinstance(value, Path) else value.item()

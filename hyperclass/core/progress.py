"""Long work announces itself here, from any thread, and the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Called with a step's name, the parts of it that are done, and the parts in all.
type Listener = Callable[[str, int, int], None]

_listeners: list[Listener] = []


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce(step: str, done: int, total: int) -> None:
    for listener in _listeners:
        listener(step, done, total)

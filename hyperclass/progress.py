"""Long work announces itself here, and the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Called with a step's name, the parts of it that are done, and the parts in all.
Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(step: str, done: int, total: int) -> None:
    """Call this from the thread that started the work."""
    if listener := _listener.get():
        listener(step, done, total)

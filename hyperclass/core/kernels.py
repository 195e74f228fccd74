"""How Numba compiles the inner loops."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

from .progress import announce

STEP = "Compiling (on first use only)"
TINY = np.float32(1e-12)  # keeps a ratio of distances finite for a pixel that lies on a prototype


class _ForgivingCache(FunctionCache):
    """A cache only saves time, so one that is damaged or cannot be written must not stop the work."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return super().load_overload(*arguments)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def kernel(function: Callable) -> Any:
    """Compile to run without the GIL, on one thread: Numba's own threads can abort under Dask's."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled._cache = _ForgivingCache(function)
    return compiled


class _Announcer(event.Listener):
    depth = 0  # kernels compile the kernels that they call, under one lock

    def on_start(self, _: event.Event) -> None:
        self.depth += 1
        announce(STEP, 0, 1)

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        announce(STEP, int(not self.depth), 1)


def announcing_compilation() -> AbstractContextManager:
    """While this is entered, compiling is announced as a step of the work."""
    return event.install_listener("numba:compile", _Announcer())

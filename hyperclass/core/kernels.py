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


def kernel(function: Callable, *, by_address: bool = False) -> Any:
    """Compile to run without the GIL, on one thread: Numba's own threads can abort under Dask's.

    `by_address` lets another kernel take it as an argument.
    """
    compiled = _compiled(function, no_cfunc_wrapper=not by_address)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled._cache = _ForgivingCache(function)
    return compiled


def inner(function: Callable) -> Any:
    """A part of other kernels, which compiles sooner. Python must never call it."""
    return _compiled(function, no_cfunc_wrapper=True, no_cpython_wrapper=True)


def _compiled(function: Callable, **options: bool) -> Any:
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    # Left to itself, Numba would compile again for each constant that a kernel passes.
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template(
        tuple(map(numba.types.unliteral, types)), named
    )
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

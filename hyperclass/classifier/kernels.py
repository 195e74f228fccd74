"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from ..core.progress import announce

STEP = "Compiling (on first use only)"


def kernel(function: Callable) -> Any:
    """Serial and without the GIL: the caller supplies the threads. Numba's own abort under Dask's."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the install nor the home folder can be written
        return numba.njit(function, **options)


class _Announcer(event.Listener):
    depth = 0  # kernels compile the kernels that they call, under one lock

    def on_start(self, _: event.Event) -> None:
        self.depth += 1
        announce(STEP, 0, 1)

    def on_end(self, _: event.Event) -> None:
        self.depth -= 1
        announce(STEP, int(not self.depth), 1)


event.register("numba:compile", _Announcer())

"""The `hyperclass` command: arguments, progress and messages."""

import gc

from . import map_commands, check_commands  # noqa: F401  # isort: skip  (--help lists them in this order)
from .app import app


def main() -> None:
    # The libraries make many objects that last, which the collector need not keep going over.
    gc.set_threshold(50_000)
    try:
        app(prog_name="hyperclass")
    finally:
        gc.freeze()

"""The `hyperclass` command: arguments, progress and messages."""

import gc
import os

from . import map_commands, check_commands, plugin_command  # noqa: F401  # isort: skip  (the order of --help)
from ..geo.paths import remove_unpacked
from .app import app
from .console import INTERRUPTED


def main() -> None:
    # The libraries make many objects that last, which the collector need not keep going over.
    gc.set_threshold(50_000)
    try:
        app(prog_name="hyperclass")
    except SystemExit as stop:
        if stop.code != INTERRUPTED:
            raise
        # Python would wait for threads that are still fitting or reading. Our own files are cleaned up.
        remove_unpacked()
        os._exit(INTERRUPTED)
    finally:
        gc.freeze()

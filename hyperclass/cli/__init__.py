"""The `hyperclass` command: arguments, progress and messages."""

from . import making, judging  # noqa: F401, I001  (in the order that --help lists their commands)
from .app import app


def main() -> None:
    app(prog_name="hyperclass")

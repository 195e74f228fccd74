"""The program that the commands join. Each imports what it needs when it runs, so --help answers at once."""

from collections.abc import Callable
from typing import Annotated

import typer

from .. import __version__
from .console import command_console
from .options import with_groups

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than all the rest
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def command(name: str) -> Callable[[Callable[..., None]], object]:
    return lambda function: app.command(name)(with_groups(command_console()(function)))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hyperclass {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Land-cover maps that say, pixel by pixel, how far they can be trusted."""

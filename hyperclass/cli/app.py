"""The program that the commands join. Each imports what it needs when it runs, so --help answers at once."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from .. import __version__
from .console import command_console
from .options import Json, with_groups, with_parameters

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help takes longer to import than all the rest
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def command(name: str) -> Callable[[Callable[..., None]], object]:
    return lambda function: app.command(name)(_in_console(with_groups(function)))


def _in_console(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def run(as_json: bool, **values: Any) -> None:
        with command_console(as_json):
            function(**values)

    switch = inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    return with_parameters(run, [*inspect.signature(function).parameters.values(), switch])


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

"""What surrounds every command: progress, warnings, and failures as one message."""

import io
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import typer

from ..core import progress
from ..core.errors import InputError, InputWarning
from .events import alert, json_lines

FAILURES = (InputError, OSError, MemoryError)
INTERRUPTED = 130

warned: set[str] = set()  # by the running command


@contextmanager
def command_console(as_json: bool) -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)  # class names, in any locale
    # Being told to stop unwinds like Ctrl-C, which removes unfinished files.
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    heeded = [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]  # unlike under nohup
    handlers = {stop: signal.signal(stop, signal.default_int_handler) for stop in heeded}
    steps = json_lines if as_json else _bars if sys.stderr.isatty() else _step_names
    try:
        with steps(), _plain_failures(), _plain_warnings():
            yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


@contextmanager
def _plain_failures() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # Typer ends quietly, as `| head` expects
    except FAILURES as error:
        complain(error)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        with suppress(OSError):  # the terminal may be gone
            alert("interrupted", "Interrupted. Unfinished files were not written.")
        raise typer.Exit(INTERRUPTED) from None


def complain(error: BaseException, subject: str = "") -> None:
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}."
    elif isinstance(error, MemoryError):
        message = f"Out of memory. {error}"
    alert("error", subject + message, "Error: ")


@contextmanager
def _plain_warnings() -> Iterator[None]:
    warned.clear()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in warned:
            warned.add(str(message))
            alert("warning", str(message), "Warning: ")

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = show
        yield


@contextmanager
def _step_names() -> Iterator[None]:
    """A log gets a line for each step."""
    begun = set()

    def note(step: str, done: int, total: int) -> None:
        if step not in begun:
            begun.add(step)
            print(f"{step}...", file=sys.stderr)

    with progress.listening(note):
        yield


@contextmanager
def _bars() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True, soft_wrap=True)
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty())
    tasks = {}

    def update(step: str, done: int, total: int) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step)
        bars.update(tasks[step], completed=done, total=total)
        if done >= total:
            bars.remove_task(tasks.pop(step))

    with bars, progress.listening(update):
        yield

"""Outputs appear whole and together or not at all, and never in place of the user's own work."""

import glob
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path

import portalocker

from .errors import InputError
from .progress import announce
from .seals import seal

type PathLike = str | os.PathLike[str]


def check_output(
    path: PathLike,
    inputs: Iterable[PathLike] = (),
    ours: Callable[[Path], object] | None = None,
    overwrite: bool = False,
) -> Path:
    """Make the output's folder, and refuse a path that cannot be written or is one of the inputs.

    Without `overwrite`, also refuse a file that is there, unless `ours` knows it as our own and unchanged.
    """
    path = Path(path).expanduser()
    try:
        if path.exists():
            if not path.is_file():
                raise InputError(f"{path} is a folder or a device. Give the name of a file to write.")
            if any(same_file(path, other) for other in inputs):
                raise InputError(
                    f"{path} is one of the inputs, and would be overwritten. Choose another name."
                )
            if not os.access(path, os.W_OK):
                raise InputError(f"{path} is read-only. Choose another name.")
            if ours and not overwrite and path.stat().st_size and not ours(path):
                raise InputError(
                    f"{path} would be lost: it is not an earlier output of this kind, or has been changed. "
                    "Choose another name, move it away, or allow it with overwrite=True or --overwrite."
                )
        path.parent.mkdir(parents=True, exist_ok=True)
        probe = _partial(path)
        probe.touch()
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from error
    return path


def first_bytes(path: Path, count: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


@contextmanager
def replacing(path: PathLike, sealed: bool = False) -> Iterator[Path]:
    """Yield a temporary name that takes the place of `path` once the block has run without error.

    Inside `together`, that waits for the end of the outer block.
    """
    path = check_output(path)
    with together(path) as batch:
        try:
            yield (partial := batch.stage(path))
            if sealed:
                seal(partial)
        except OSError as error:
            # A failed write, as on a full disk, names no file or the temporary one.
            if error.errno and error.filename in (None, str(batch.staged[path])):
                error.filename = str(path)
            raise


@contextmanager
def together(main: Path) -> Iterator[Batch]:
    """Put every file written in the block in place at its end, or none. An inner block joins the outer.

    Another run with the same `main` file waits for the block to end.
    """
    if outer := _batch.get():
        yield outer
        return
    with _locked(main := check_output(main)):
        batch = Batch(main)
        token = _batch.set(batch)
        try:
            try:
                yield batch
            finally:
                _batch.reset(token)
            batch.commit()
        finally:
            for partial in batch.staged.values():
                partial.unlink(missing_ok=True)


@contextmanager
def _locked(main: Path) -> Iterator[None]:
    path, waiting = main.with_name(f".{main.name}.lock"), f"Waiting for another run that writes {main.name}"
    for turn in count():
        with path.open("a") as file:
            try:
                portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
            except portalocker.AlreadyLocked:
                announce(waiting, 0, 1)
                time.sleep(0.05)
                continue
            except portalocker.LockException:
                pass  # some network file systems have no locks
            # The run before removes the file as it ends, so the one that is locked may no longer be it.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    if turn:
                        announce(waiting, 1, 1)
                    yield
                finally:
                    with suppress(OSError):  # Windows cannot remove an open file
                        path.unlink()
                return


class Batch:
    """Files under temporary names. The others are named after `main`, as map.qml is after map.tif."""

    def __init__(self, main: Path) -> None:
        self.main = main
        self.staged: dict[Path, Path] = {}
        self.stale: list[Path] = []  # files that go when the batch arrives
        self.if_renamed: Callable[[Path], object] | None = None  # mends files that refer to `main` by name

    def stage(self, path: Path) -> Path:
        return self.staged.setdefault(path, _partial(path))

    def commit(self) -> None:
        companions = {path: partial for path, partial in self.staged.items() if path != self.main}
        try:
            with _set_aside([*dict.fromkeys([*companions, *self.stale])]):
                self.staged[self.main].replace(self.main)
        except PermissionError as error:
            kept = self._keep_under_other_name()
            raise InputError(
                f"Cannot replace {self.main}: another program, such as QGIS, may have it open. "
                f"It is as it was, and the new one is kept as {kept}"
            ) from error
        for path, partial in companions.items():
            partial.replace(path)
        self._sweep()

    def _keep_under_other_name(self) -> Path:
        stem, kept = self.main.stem, self.main
        while kept.exists() or kept == self.main:
            kept = kept.with_stem(f"{kept.stem}.new")
        for path, partial in self.staged.items():
            partial.replace(path.with_name(kept.stem + path.name.removeprefix(stem)))
        if self.if_renamed:
            self.if_renamed(kept)
        return kept

    def _sweep(self) -> None:
        """Remove what killed runs left behind."""
        for path in self.staged:
            for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'?' * 8}.partial*"):
                with suppress(OSError):
                    leftover.unlink()


_batch: ContextVar[Batch | None] = ContextVar("batch", default=None)


@contextmanager
def _set_aside(paths: list[Path]) -> Iterator[None]:
    """Move files away for the block. They are deleted if it succeeds, and moved back if not."""
    moved = {}
    try:
        for path in filter(Path.is_file, paths):
            moved[path] = path.replace(_partial(path))
        yield
    except BaseException:
        for path, aside in moved.items():
            aside.replace(path)
        raise
    for aside in moved.values():
        aside.unlink()


def same_file(path: Path, other: PathLike) -> bool:
    with suppress(OSError):  # an input may be a URL, or gone
        return path.samefile(Path(other).expanduser())
    return False


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")

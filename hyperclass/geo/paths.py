"""Folders and archives, seen alike. A path is a string that GDAL can open."""

import os
import re
import shutil
import tarfile
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ..core.addresses import LAYER_MARK, is_url, without_secrets
from ..core.errors import InputError

ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz")
DEPTH = 6  # of folders; a Sentinel-2 band lies five below the folder that holds its product
REDOWNLOAD = "The file may be cut short or damaged: download or copy it again."

_MEMBER = re.compile(r"/vsi(?:zip|tar)/\{(.*?\.(?:zip|tar))\}/?(.*)", re.IGNORECASE)
_SCRATCH = "hyperclass-unpacked-"
_NEEDS_OWN_FILE = (".h5", ".he5", ".nc", ".hdr", ".mat", *ARCHIVES)


class Origin(NamedTuple):
    """The archive that a temporary folder was unpacked from."""

    folder: str
    archive: str
    stamp: object
    outer: Origin | None  # if the archive came out of another


_origins: dict[str, Origin] = {}  # by folder
_unpacking = threading.RLock()


def origin(path: str) -> Origin | None:
    """Where a file came from, if this process unpacked it."""
    return next((found for folder, found in list(_origins.items()) if f"{folder}/" in path), None)


def unpacked_here(path: str, source: Origin) -> str:
    """This process's own copy of a file that another has unpacked, perhaps on another machine."""
    with _unpacking:
        archive = unpacked_here(source.archive, source.outer) if source.outer else source.archive
        if not source.outer and stamp(archive) != source.stamp:
            raise InputError(f"{archive} has changed since it was opened, or a worker cannot find it.")
        members(archive)
        own = next(found for found in _origins.values() if found[1:3] == (archive, stamp(archive)))
    return path.replace(source.folder, own.folder)


def is_container(path: str) -> bool:
    if is_url(path) or is_zarr(path):
        return False
    return Path(path).is_dir() or (path.lower().endswith(ARCHIVES) and Path(path).is_file())


def is_zarr(path: str) -> bool:
    if is_url(path):
        return path.rstrip("/").endswith(".zarr")
    return any(Path(path, name).exists() for name in ("zarr.json", ".zgroup"))


def is_unpacked(path: str) -> bool:
    """Whether it is a temporary copy of an archive's member."""
    return path.startswith(Path(tempfile.gettempdir(), _SCRATCH).as_posix())


def name(path: str) -> str:
    return shown(path).rstrip("/").rpartition("/")[2]


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def shown(path: str) -> str:
    """For messages: without GDAL's prefixes, and without a URL's password or token."""
    if member := _MEMBER.fullmatch(path):
        return "/".join(member.groups())
    return without_secrets(path)


def on_disk(path: str) -> str:
    """The file itself, or the archive that holds it."""
    member = _MEMBER.fullmatch(path)
    return member[1] if member else path.partition(LAYER_MARK)[0]


def stamp(path: str) -> tuple[int, int] | None:
    """Changes when the file does."""
    try:
        status = Path(on_disk(path)).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def members(container: str, depth: int = DEPTH) -> list[str]:
    """The files in a folder, an archive or a folder in an archive. A Zarr store counts as a file."""
    if Path(container).is_dir():
        return list(_walk(container or ".", depth))
    if not _MEMBER.fullmatch(container) and not Path(container).is_file():
        return []
    archive = on_disk(container)
    inside = _archive(archive, stamp(archive))
    if archive == container:
        return inside
    return [
        path
        for path in inside
        if path.startswith(f"{container}/") and path.count("/", len(container)) <= depth
    ]


def siblings(path: str) -> list[str]:
    """The files in the same folder, itself included. None are known of a URL."""
    return members(parent(path), 1)


def find(folder: str, pattern: str, depth: int = 1) -> str | None:
    """The first file whose whole name matches, in any case."""
    return next((path for path in members(folder, depth) if re.fullmatch(pattern, name(path), re.I)), None)


def read_bytes(path: str) -> bytes:
    if not (member := _MEMBER.fullmatch(path)):
        return Path(path).read_bytes()
    with _opened(member[1]) as archive:
        if isinstance(archive, zipfile.ZipFile):
            return archive.read(member[2])
        entry = next(entry for entry in archive if entry.name.removeprefix("./") == member[2])
        return archive.extractfile(entry).read()  # type: ignore[union-attr]


def read_xml(path: str) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path))
    except ElementTree.ParseError as error:
        raise InputError(f"Cannot read {shown(path)}: {error}. {REDOWNLOAD}") from error


def _walk(folder: str, depth: int) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry).as_posix()
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if not entry.is_dir() or is_zarr(path):
            yield path
        elif depth > 1:
            yield from _walk(path, depth - 1)


@contextmanager
def _opened(path: str) -> Iterator[zipfile.ZipFile | tarfile.TarFile]:
    try:
        with zipfile.ZipFile(path) if path.lower().endswith(".zip") else tarfile.open(path) as archive:
            yield archive
    except (OSError, EOFError, zipfile.BadZipFile, tarfile.TarError, zlib.error) as error:
        raise InputError(f"Cannot read the archive {path}: {error}. {REDOWNLOAD}") from error


@cache
def _archive(path: str, version: object) -> list[str]:
    """Members are read in place, unless jumping about in them would mean decompressing again and again."""
    with _opened(path) as archive:
        if isinstance(archive, zipfile.ZipFile):
            kind, entries = "zip", [entry for entry in archive.infolist() if not entry.is_dir()]
            sizes = {entry.filename: entry.file_size for entry in entries}
            packed = any(e.compress_type and e.filename.lower().endswith((".tif", ".tiff")) for e in entries)
        else:
            kind, packed = "tar", not path.lower().endswith(".tar")
            sizes = {entry.name.removeprefix("./"): entry.size for entry in archive if entry.isfile()}
        if not packed and not any(member.lower().endswith(_NEEDS_OWN_FILE) for member in sizes):
            visible = (member for member in sorted(sizes) if not re.search(r"(^|/)(\.|__MACOSX)", member))
            return [f"/vsi{kind}/{{{path}}}/{member}" for member in visible]
        folder = Path(tempfile.mkdtemp(dir=_scratch().name)).as_posix()
        if (size := sum(sizes.values())) > shutil.disk_usage(folder).free:
            raise InputError(
                f"{path} unpacks to {size / 1e9:.1f} GB, more than is free in {tempfile.gettempdir()}. "
                "Unpack it elsewhere and give that folder."
            )
        if isinstance(archive, zipfile.ZipFile):
            archive.extractall(folder)
        else:
            archive.extractall(folder, filter="data")
    _origins[folder] = Origin(folder, path, version, origin(path))
    return members(folder)


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    """Removed when the program ends."""
    return tempfile.TemporaryDirectory(prefix=_SCRATCH, ignore_cleanup_errors=True)


def remove_unpacked() -> None:
    if _scratch.cache_info().currsize:
        _scratch().cleanup()

"""Paths, URLs and GDAL's own names for files, and what may be shown or stored of them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

LAYER_MARK = "|layername="  # as QGIS names a layer of a file
_URL = re.compile(
    r"(/vsi\w+/|\w+\+)*(https?|ftp|s3|gc?s|az|abfs|oss)://|/vsi(s3|gs|az|adls|oss|swift)/", re.I
)


def is_url(path: str) -> bool:
    """Whether reading it goes over the network."""
    return bool(_URL.match(path))


def is_plain(path: str) -> bool:
    """Whether it is the file system's own name, and no URL, `/vsizip/a.zip` or `NETCDF:"a.nc":red`."""
    return not re.match(r"/vsi|[\w+]{2,}:", path) or os.path.lexists(path)


def without_secrets(path: str) -> str:
    """A URL without its user name, password and signed query."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", path) if "://" in path or path.startswith("/vsi") else path


def relative_path(path: str, folder: Path, start: Path = Path()) -> str | None:
    """The way from `folder` to a path that is given from `start`, or None if there is no such way."""
    if not is_plain(path):  # it could hide an absolute path
        return None
    target = start / Path(path).expanduser()
    try:
        return Path(os.path.relpath(target.parent.resolve() / target.name, folder.resolve())).as_posix()
    except ValueError:  # another drive
        return None


def listed(sources: Any) -> list:
    """One source or several as a list."""
    return list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]


def paths_among(*sources: Any) -> list[str]:
    """The absolute paths of those sources, or members of lists, that are files and not objects."""
    named = [item for source in sources for item in listed(source) if isinstance(item, str | os.PathLike)]
    return [os.path.abspath(os.fspath(item).partition("|")[0]) for item in named]  # noqa: PTH100

"""How to open a scene again."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from ..geo.paths import is_url
from .results import PATH_OPTIONS

NARROWING_OPTIONS = {"bands", *PATH_OPTIONS}


@dataclass(frozen=True)
class Origin:
    """`open_scene(paths, **options)` gives the scene. Local paths are absolute."""

    paths: list[str]
    options: dict[str, Any]  # JSON
    files: list[str]  # every file that is read


def record(paths: list[str], options: dict[str, Any], files: list[str]) -> Origin | None:
    """None if an option lives only in memory, or if a URL holds a secret that a shared map must not."""
    if any(is_url(path) and (urlsplit(path).query or urlsplit(path).username) for path in paths):
        return None
    try:
        options = {name: _plain(value) for name, value in options.items()}
    except TypeError:
        return None
    if isinstance(options.get("mask"), list):
        return None
    extra = []
    for name in PATH_OPTIONS:
        if (
            isinstance(value := options.get(name), str)
            and Path(value.partition("|")[0]).expanduser().exists()
        ):
            options[name] = str(Path(value).expanduser().absolute())
            extra.append(options[name].partition("|")[0])
    return Origin(paths, options, list(dict.fromkeys([*files, *extra])))


def narrowed(origin: Origin | None, options: dict[str, Any]) -> Origin | None:
    """The origin of an open scene to which more options were applied, if one call can do the same."""
    if origin is None or not set(options) <= NARROWING_OPTIONS - set(origin.options):
        return None
    return record(origin.paths, origin.options | options, origin.files)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return [_plain(item) for item in value]
    if isinstance(value, str | int | float):
        return value
    raise TypeError

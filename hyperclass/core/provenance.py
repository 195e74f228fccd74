"""Where a scene or a result came from."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import numpy as np
import xarray as xr

from .addresses import is_url

ATTRIBUTE = "hyperclass"  # of a result, the GeoTIFF's tag, and a scene's key in `encoding`
PATH_OPTIONS = ("aoi", "mask")  # the options of open_scene that can name a file
NARROWING_OPTIONS = {"bands", *PATH_OPTIONS}


@dataclass(frozen=True, eq=False, repr=False)
class Provenance:
    """What only this process knows of a scene or result. None of it is saved."""

    files: list[str] = field(default_factory=list)  # all that were read, which no output may replace
    # `open_scene(paths, **options)` gives the scene. Empty if it was altered, or exists only in memory.
    paths: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    # What reads an array directly, by the name of its Dask graph. Any change to an array changes that name.
    readers: dict[str, object] = field(default_factory=dict)
    scene: xr.DataArray | None = None  # that a result was made from
    model: object | None = None  # the `Model` that made a result, saved or not
    map: Path | None = None  # the file that a result was opened from

    @classmethod
    def of(cls, raster: xr.DataArray | xr.Dataset) -> Provenance:
        carried = (name.provenance for name in raster.attrs if isinstance(name, _Carrier))
        if found := next(carried, raster.encoding.get(ATTRIBUTE)):
            return found
        source = raster.encoding.get("source")  # where xarray notes the file that it opened
        return cls([str(source)] if source else [])

    def attach(self, result: xr.Dataset, tag: str) -> xr.Dataset:
        """The result with this provenance, and with `tag` as its attribute."""
        name, result = _Carrier(ATTRIBUTE), result.copy()
        name.provenance = self
        result.attrs = {key: value for key, value in result.attrs.items() if key != name} | {name: tag}
        return result

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # it never changes, and may hold large arrays

    def opened_with(self, paths: list[str], options: dict[str, Any]) -> Self:
        """With the call that opens the scene again, unless that takes objects in memory or a URL's secret."""
        options, files = dict(options), list(self.files)
        for name in PATH_OPTIONS:
            value = options.get(name)
            if isinstance(value, str | os.PathLike) and (file := _existing(value)):
                options[name] = str(Path(value).expanduser().absolute())
                files.append(file)
        secret = any(is_url(path) and (urlsplit(path).query or urlsplit(path).username) for path in paths)
        try:
            options = {name: _plain(value) for name, value in options.items()}
        except TypeError:
            paths = []
        if not paths or secret or isinstance(options.get("mask"), list):
            paths, options = [], {}
        return replace(self, files=list(dict.fromkeys(files)), paths=paths, options=options)

    def narrowed(self, options: dict[str, Any]) -> Self:
        """After more options were applied to the open scene, if one call can do the same."""
        twice = options.keys() & self.options.keys() & NARROWING_OPTIONS
        by_band = any(
            np.ndim(options.get(name, 0)) or "," in str(options.get(name))
            for name in ("scale", "offset", "wavelengths")
        )
        return self.opened_with([] if twice or by_band else self.paths, self.options | options)


class _Carrier(str):
    """The name of a result's attribute: plain text to any file, and in memory the holder of its provenance.

    xarray drops `encoding` in `where` and the like. It keeps `attrs`, but can save no object among them.
    """

    provenance: Provenance


def _existing(source: str | os.PathLike) -> str | None:
    file = Path(os.fspath(source).partition("|")[0]).expanduser()
    return str(file.absolute()) if file.exists() else None


def _plain(value: Any) -> Any:
    """As JSON can hold it, or a TypeError."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1):
        return [_plain(item) for item in value]
    if isinstance(value, str | int | float):
        return value
    raise TypeError

"""Work out which files the user means, and which reader each needs."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.addresses import LAYER_MARK, is_plain, listed
from ..core.errors import InputError
from ..geo import paths
from ..geo.cube import Cube
from ..geo.datasets import open_ahead, opened
from ..geo.matlab import is_matlab, open_matlab
from ..geo.quality_layers import quality_file
from ..geo.rasters import open_raster
from ..geo.xarrays import STORES, from_xarray, is_store, open_store
from . import sensors
from .quality_files import owners
from .stac import is_stac, open_stac
from .strays import named_as_stray, strays_among, without

RASTERS = (".tif", ".tiff", ".jp2", ".vrt", ".img", ".hdr", ".nc", ".nc4", ".zarr")
SIDE_FILES = (".aux.xml", ".ovr", ".msk", ".qml", ".qlr", ".tfw", ".prj", ".sta")


def split_sources(sources: Any) -> list:
    """The scenes among paths and globs: band files make one, and anything else is a scene of its own."""
    given = [path for source in listed(sources) for path in _expanded(source, strict=False)]
    files = [file for path in sensors.without_extras(given) for file in _scenes_in(path)]
    loose = [file for file in files if not sensors.band_file(file) and len(files) > 1 and _is_band_file(file)]
    quality = [file for file in loose if quality_file(file)]
    files = [file for file in files if file not in quality] or files
    by_folder = len({Path(file).name for file in loose}) < len(loose)  # the same names come again
    groups: dict[object, list[str]] = defaultdict(list)
    for file in files:
        bands = ("bands", by_folder and Path(file).parent) if file in loose else None
        groups[sensors.band_file(file) or bands or file].append(file)
    scenes = list(groups.values())
    owned = {file: owners(file, scenes) for file in quality if file not in files}
    scenes = [own + [file for file in owned if index in owned[file]] for index, own in enumerate(scenes)]
    return [own[0] if len(own) == 1 else own for own in scenes]


def _scenes_in(path: str) -> list[str]:
    try:
        inside = _contents(path, quiet=True) if paths.is_container(path) else []
    except InputError:  # to be reported when that scene is opened, so that it does not stop the rest
        return [path]
    if len(inside) < 2 or (all(map(_is_band_file, inside)) and len(set(map(sensors.band_file, inside))) == 1):
        return [path]
    # A product's folder has a name of its own, which its metadata file may not.
    homes = {file: (paths.parent(file), sensors.band_file(file) or file) for file in inside}
    shared = Counter(part for home in set(homes.values()) for part in home)
    return list(
        dict.fromkeys(
            folder
            if shared[folder] == shared[own] == 1
            and Path(folder).is_dir()
            and not Path(folder).samefile(path)
            else file
            for file, (folder, own) in homes.items()
        )
    )


def resolve(source: Any) -> list:
    """Absolute paths, URLs and arrays, with globs expanded."""
    resolved: list = []
    for item in listed(source):
        if isinstance(item, str | os.PathLike):
            resolved += [
                Path(path).absolute().as_posix() if _exists(path) else path for path in _expanded(item)
            ]
        elif isinstance(item, xr.DataArray | xr.Dataset) or is_stac(item):
            resolved.append(item)
        elif isinstance(item, np.ndarray) and item.ndim == 3:
            resolved.append(xr.DataArray(item, dims=("band", "y", "x")))
        else:
            raise InputError(
                f"A scene is a path, a list of paths, STAC or an xarray object, not a {type(item).__name__}."
            )
    if not resolved:
        raise InputError("No scene was given.")
    return resolved


def open_all(sources: Sequence[Any]) -> list[list[Cube]]:
    """The cubes of each source, of which a folder may hold several. A product's band files count as one."""
    groups: dict[object, list] = defaultdict(list)
    for number, source in enumerate(sensors.without_extras(sources)):
        groups[sensors.band_file(source) or source if isinstance(source, str) else number].append(source)
    open_ahead(source for group in groups.values() for source in group if isinstance(source, str))
    return [
        [cube for cubes in open_all(_contents(group[0])) for cube in cubes]
        if isinstance(group[0], str) and paths.is_container(group[0])
        else open_stac(group[0])
        if is_stac(group[0])
        else [_open(group)]
        for group in groups.values()
    ]


def _open(group: list) -> Cube:
    first = group[0]
    if not isinstance(first, str):
        return from_xarray(first)
    if cube := sensors.open_product(list(dict.fromkeys(group))):
        return cube
    if is_matlab(first):
        return open_matlab(first)
    return open_store(first) if is_store(first) else open_raster(first)


def _exists(path: str) -> bool:
    return os.path.lexists(path.partition(LAYER_MARK)[0] if is_matlab(path) else path)


def _expanded(source: Any, strict: bool = True) -> list[str]:
    path = os.fspath(source)
    if not is_plain(path):
        return [path]
    path = os.path.expanduser(path)  # noqa: PTH111  (Path would turn an empty name into ".")
    if _exists(path):
        return [path.replace(os.sep, "/")]  # as all our paths are, on Windows too
    found = [file for file in glob.glob(path, recursive=True) if not file.lower().endswith(SIDE_FILES)]  # noqa: PTH207
    if not found and strict:
        problem = "matches no file" if re.search(r"[*?]", path) else "does not exist"
        raise InputError(f"{path} {problem}. Check the path.")
    found = _one_per_raster([file.replace(os.sep, "/") for file in found])
    loose = [file for file in found if not sensors.band_file(file)] if len(found) > 1 else []
    strays = strays_among([*filter(_is_band_file, loose)])
    return without(found, strays, path, quiet=False) or [path]


def _contents(container: str, quiet: bool = False) -> list[str]:
    """The products in a folder or archive; failing those, its rasters."""
    files = paths.members(container)
    if products := sensors.products(files):
        return products
    depth = min((file.count("/") for file in files), default=0)
    top = [file for file in files if file.count("/") == depth]
    rasters = _one_per_raster([file for file in top if file.lower().endswith(RASTERS)])
    if bands := [file for file in rasters if sensors.band_file(file)]:
        return bands
    rasters = rasters or [file for file in top if is_matlab(file)]
    for level in () if rasters else (top, files):  # an order may keep its products some folders down
        if archives := [file for file in level if file.lower().endswith(paths.ARCHIVES)]:
            return archives
    if not rasters:
        raise InputError(
            f"{container} holds no product or raster that hyperclass knows. Give the scene's own files."
        )
    single = [file for file in rasters if _is_band_file(file)]
    strays = [file for file in rasters if named_as_stray(file)]
    if set(rasters) - {*single, *strays}:  # what lies beside a cube is not one of its bands
        strays += [file for file in single if file not in strays and not quality_file(file)]
    else:
        strays += [file for file in strays_among(single) if file not in strays]
    return without(rasters, strays, container, quiet)


def _one_per_raster(files: list[str]) -> list[str]:
    """In natural order, so that B2 precedes B10, and without headers whose data is there too."""
    data = {
        stem for file in files if not file.lower().endswith(".hdr") for stem in (file, file.rsplit(".", 1)[0])
    }
    kept = [file for file in files if not (file.lower().endswith(".hdr") and file[:-4] in data)]
    return sorted(kept, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(12), file))


def _is_band_file(path: str) -> bool:
    if sensors.band_file(path):
        return True
    if is_stac(path):
        return False
    if paths.is_container(path) or sensors.products([path]) or path.lower().endswith((*STORES, ".zarr")):
        return False
    try:
        with opened(path) as dataset:
            return dataset.count == 1
    except InputError:
        return False

"""Products as their makers deliver them.

A sensor is a module with patterns for the names of a product's files, whose group `id` is what they share.

- One whose bands are in one file has `PRODUCT` for that file, and `read(path)`, which gives its cube, or None
  if the file is something else after all. If other rasters come with it, `RANKED` has a pattern for each
  kind, best first.
- One whose layers are spread over files has `BAND_FILE` for any of them, with the group `used` for bands and
  masks, and `read_bands(paths)`. It may have `PRODUCT` too, for metadata that stands for them all.
- Where a name does not tell whose file it is, `identify(path)` gives the id, or None.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

from ...core.errors import InputError, listing, warn
from ...geo import paths
from ...geo.cube import Cube
from . import aviris, desis, emit, enmap, hls, landsat, neon, planetscope, prisma, sentinel2, tanager
from .product_cubes import leaving_out, matching
from .unread import refuse_unread

SENSORS = (landsat, sentinel2, hls, planetscope, enmap, desis, prisma, emit, aviris, neon, tanager)
PAPERWORK = r".*\.(json|xml|txt|html?|ya?ml|md5|sha\d+|log|pdf|kmz|safe|ovr|msk|tfw|jpe?g|png)"


def products(files: Sequence[str]) -> list[str]:
    """For each product among these, the file that stands for it or else its bands and masks."""
    groups = defaultdict(list)
    for file in _best(files):
        if claim := next(_claims(file), None):
            groups[claim].append(file)
    return [file for (sensor, _), own in groups.items() for file in _essential(sensor, own)]


def band_file(path: str) -> object:
    """What the files of one product have in common; None for any other file."""
    return next(_claims(path), None)


def without_extras(sources: Sequence[Any]) -> list:
    """Without what a glob catches along with a product: its paperwork, previews and lesser cubes."""
    files = [source for source in sources if isinstance(source, str)]
    claimed = {file for file in files if band_file(file)}
    paperwork = {
        file
        for file in set(files) - claimed
        if matching(PAPERWORK, file)
        and not paths.is_container(file)
        and any(own.startswith(paths.parent(file)) for own in claimed)
    }
    if lesser := set(files) - paperwork - set(_best(files)):
        warn(f"These files are not used as bands: {listing(sorted(map(paths.name, lesser)), 4)}.")
    return [item for item in sources if not (isinstance(item, str) and item in paperwork | lesser)]


def open_product(files: list[str]) -> Cube | None:
    """The cube of the files of one product; None if no sensor knows them."""
    refuse_unread(files[0], bool(band_file(files[0])))
    try:
        return next(filter(None, (_read(sensor, files) for sensor, _ in _claims(files[0]))), None)
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, OSError) as error:
        raise InputError(
            f"The product {paths.shown(files[0])} is incomplete, or is not laid out as its name suggests "
            f"({error}). {paths.REDOWNLOAD}"
        ) from error


def _read(sensor: ModuleType, files: list[str]) -> Cube | None:
    if hasattr(sensor, "BAND_FILE"):
        cube = sensor.read_bands(files)
        if cube is None and len(files) > 1:  # one on its own is opened as a plain raster
            raise InputError(
                f"None of {listing(map(paths.name, files), 4)} is a reflectance band. "
                "Give the product's bands, or one of these files on its own."
            )
        return cube
    cube, rank = sensor.read(files[0]), _rank(files[0])
    if cube is None or rank is None:
        return cube
    lesser = [
        paths.name(file)
        for file in paths.siblings(files[0])
        if file not in cube.facts.files and not matching(rf"{PAPERWORK}|.*\.hdr", file)
        if (other := _rank(file)) and other[0] == rank[0] and other[1] > rank[1]
    ]
    return leaving_out(cube, lesser, "not the product's main image")


def _claims(path: str) -> Iterator[tuple[ModuleType, str]]:
    for sensor in SENSORS:
        patterns = (getattr(sensor, kind) for kind in ("PRODUCT", "BAND_FILE") if hasattr(sensor, kind))
        if not (found := next(filter(None, (matching(pattern, path) for pattern in patterns)), None)):
            continue
        own = sensor.identify(path) if hasattr(sensor, "identify") else _id(found)
        if own:  # band files may be sorted into folders, but two images of one name are two scenes
            yield sensor, own if hasattr(sensor, "BAND_FILE") else f"{paths.parent(path)}/{own}"


def _id(found: re.Match) -> str:
    return (found.groupdict().get("id") or "").upper() or found.string


def _essential(sensor: ModuleType, files: list[str]) -> list[str]:
    if whole := [file for file in files if hasattr(sensor, "PRODUCT") and matching(sensor.PRODUCT, file)]:
        return whole[:1]
    used = [file for file in files if (found := matching(sensor.BAND_FILE, file)) and found["used"]]
    return used if len(used) > 1 else files  # a mask on its own would be read as the scene


def _rank(path: str) -> tuple[object, int] | None:
    """The acquisition that a file belongs to, and its place among the kinds of file that has."""
    for sensor in SENSORS:
        for place, pattern in enumerate(getattr(sensor, "RANKED", ())):
            if found := matching(pattern, path):
                return (sensor, _id(found)), place
    return None


def _best(files: Sequence[str]) -> list[str]:
    """Without those of whose acquisition there is a better kind of file."""
    ranks = [_rank(file) for file in files]
    best = dict(sorted(filter(None, ranks), key=lambda rank: -rank[1]))
    return [file for file, rank in zip(files, ranks, strict=True) if not rank or rank[1] == best[rank[0]]]

"""Products as their makers deliver them.

A sensor is a module with `PRODUCT`, a pattern for the name of a file that stands for a whole product, and
`read(path)`, which gives its cube, or None if the file is something else after all. One that comes as a
file per band also has `BAND_FILE` and `read_bands(paths)`. Where a product has several files, the
patterns' group `id` is what they share.
"""

import re
from collections.abc import Iterator, Sequence
from types import ModuleType

from ...core.errors import InputError
from ...geo import paths
from ...geo.cube import Cube
from . import aviris, desis, emit, enmap, landsat, neon, prisma, sentinel2, tanager

SENSORS = (landsat, sentinel2, enmap, desis, prisma, emit, aviris, neon, tanager)


def products(files: Sequence[str]) -> list[str]:
    """One file for each product among these."""
    first: dict[object, str] = {}
    for file in files:
        if product := next(_claims(file, "PRODUCT"), None):
            first.setdefault(product, file)
    return list(first.values())


def band_file(path: str) -> object:
    """What the band files of one product have in common; None for any other file."""
    return next(_claims(path, "BAND_FILE"), None)


def open_product(files: list[str]) -> Cube | None:
    """The cube of one product file, or of band files of one product; None if no sensor knows them."""
    try:
        for sensor, _ in _claims(files[0], "BAND_FILE"):
            return sensor.read_bands(files)
        return next(filter(None, (sensor.read(files[0]) for sensor, _ in _claims(files[0], "PRODUCT"))), None)
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, OSError) as error:
        raise InputError(
            f"The product {paths.shown(files[0])} is incomplete, or is not laid out as its name suggests "
            f"({error}). {paths.REDOWNLOAD}"
        ) from error


def _claims(path: str, kind: str) -> Iterator[tuple[ModuleType, str]]:
    for sensor in SENSORS:
        if hasattr(sensor, kind) and (found := re.fullmatch(getattr(sensor, kind), paths.name(path), re.I)):
            yield sensor, found.groupdict().get("id") or path

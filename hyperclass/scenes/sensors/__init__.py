"""Products as their makers deliver them.

A sensor is a module with `PRODUCT`, a pattern for the name of a file that stands for a whole product, and
`read(path)`, which gives its cube. One that comes as a file per band also has `BAND_FILE` and
`read_bands(paths)`. In both patterns, the group `id` is the same for all files of a product.
"""

import re
from collections.abc import Sequence
from types import ModuleType

from ...errors import InputError
from .. import paths
from ..cube import Cube

SENSORS: tuple[ModuleType, ...] = ()


def products(files: Sequence[str]) -> list[str]:
    """One file for each product among these."""
    return list({key: file for file in reversed(files) if (key := _identify(file, "PRODUCT"))}.values())[::-1]


def band_file(path: str) -> tuple | None:
    """What the band files of one product have in common; None for any other file."""
    return _identify(path, "BAND_FILE")


def open_product(files: list[str]) -> Cube | None:
    """The cube of one product file, or of band files of one product; None if no sensor knows them."""
    whole, bands = _identify(files[0], "PRODUCT"), band_file(files[0])
    try:
        if whole:
            return whole[0].read(files[0])
        return bands[0].read_bands(files) if bands else None
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"The product {paths.shown(files[0])} is incomplete, or is not laid out as its name suggests "
            f"({error}). {paths.REDOWNLOAD}"
        ) from error


def _identify(path: str, kind: str) -> tuple | None:
    for sensor in SENSORS:
        if (pattern := getattr(sensor, kind, None)) and (
            found := re.fullmatch(pattern, paths.name(path), re.I)
        ):
            return sensor, found.groupdict().get("id") or path
    return None

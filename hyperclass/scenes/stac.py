"""What counts as STAC, which can be told without the extra that reads it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.addresses import is_url, without_secrets
from ..core.errors import InputError
from ..geo.cube import Cube


def is_stac(source: Any) -> bool:
    """A pystac object, its dict, or the path or URL of its JSON."""
    if isinstance(source, dict):
        return "stac_version" in source or source.get("type") == "FeatureCollection"
    if not isinstance(source, str):
        return any(kind.__module__.partition(".")[0] == "pystac" for kind in type(source).__mro__)
    if is_url(source):
        return bool(re.search(r"(json|/collections/[^/]+/items(/[^/]+)?/?)$", without_secrets(source), re.I))
    with suppress(OSError):
        return (
            source.lower().endswith((".json", ".geojson")) and b'"stac_version"' in Path(source).read_bytes()
        )
    return False


def open_stac(source: Any) -> list[Cube]:
    """A cube for each item."""
    try:
        from .stac_assets import cubes_of
        from .stac_catalogues import items_in
    except ImportError as error:
        raise InputError('STAC needs an extra. In the clone, run: pip install ".[stac]"') from error
    return cubes_of(items_in(source))

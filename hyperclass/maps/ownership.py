"""Which of the files that are named after a map may be replaced: those that are ours, and unchanged."""

import re
import zlib
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import tifffile

from ..core.errors import InputError
from ..core.files import PathLike, check_output, first_bytes
from ..core.provenance import ATTRIBUTE
from ..core.seals import is_intact
from ..model.model_file import is_model_file
from .map_reader import is_map, open_map
from .side_files import PART_TAG, Layout
from .stored_bands import opened_map

# Files that were written with map format 1 may have no seal, and are known by how they begin.
_UNSEALED = {
    ".qml": rb'<qgis>\s+<pipe>\s+<rasterrenderer type="paletted" band="1">',
    ".qlr": rb"<qlr>\s+<layer-tree-group>\s+<layer-tree-group name=",
    ".vrt": rb'(?s)<VRTDataset rasterX.*<VRTRasterBand dataType="Float32" band="1"[^>]*>\s+<NoDataValue>nan',
    ".html": rb"(?s)<!DOCTYPE html>.{,200}<title>Land-cover map: ",
}


def is_ours(path: Path) -> bool:
    """Of a style, a virtual raster, a report, or a raster beside a map."""
    if not path.is_file():
        return False
    if (intact := is_intact(path)) is not None:
        return intact and not is_map(path)
    start = _UNSEALED.get(path.suffix.lower(), rb'(?s)II.*<Item name="%s">' % PART_TAG.encode())
    return bool(re.match(start, first_bytes(path, 2**20)))


def is_our_map(path: Path) -> bool:
    """A damaged map is ours too. One that somebody has edited is not."""
    if is_map(path):
        return is_intact(path) is not False or not is_readable(path)
    try:
        with opened_map(path) as file:
            for row, col in (0, 0), (file.height - 1, file.width - 1):  # one that is cut short may still open
                file.read(1, window=((row, row + 1), (col, col + 1)))
        return False
    except InputError, OSError:
        return f'<Item name="{ATTRIBUTE}">'.encode() in first_bytes(path, 2**20) or is_ours(
            Layout(path).layers
        )


def is_readable(path: Path) -> bool:
    """Whether every tile of a raster and of its overviews can be decoded, and of a map its facts."""
    try:
        if is_map(path):
            open_map(path)
        with tifffile.TiffFile(path) as file:
            return all(
                tile is not None
                for page in file.pages
                for tile, *_ in page.aspage().segments(buffersize=2**24)
            )
    except ValueError, RuntimeError, OSError, zlib.error:
        return False


def owns(layout: Layout, path: Path) -> bool:
    """Whether this file of the layout may be replaced."""
    if path == layout.map:
        return is_our_map(path)
    # A model or picture that has no map with it was made for something else.
    if path == layout.model:
        return is_model_file(path) and (layout.map.exists() or is_ours(layout.layers))
    if path == layout.picture and path.is_file() and is_intact(path) is None:
        unsealed = is_ours(layout.layers) and is_intact(layout.layers) is None
        return (
            unsealed and layout.model.exists() and layout.rgb.exists() and b"Matplotlib" in first_bytes(path)
        )
    return is_ours(path)


def check_layout(
    layout: Layout, written: Iterable[Path], inputs: Sequence[PathLike], overwrite: bool
) -> None:
    for path in (layout.map, *written):
        check_output(path, inputs, partial(owns, layout), overwrite)

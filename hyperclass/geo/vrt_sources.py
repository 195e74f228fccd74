"""What a virtual raster leaves unsaid about the files that it is made of."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from rasterio.io import DatasetReader

from ..core.addresses import is_plain
from ..core.errors import InputError, listing
from ..core.wavelengths import labels
from . import paths
from .cube import Cube
from .masks import Beyond


def with_sources(cube: Cube, path: str, dataset: DatasetReader, open_raster: Callable[[str], Cube]) -> Cube:
    """A VRT forgets its sources' wavelengths, opens although they are missing, and is zero between them."""
    layers = ElementTree.fromstring(dataset.tags(ns="xml:VRT")["xml:VRT"]).findall("VRTRasterBand")
    sources = [layer.findall("*[SourceFilename]") for layer in layers]
    nested = [file for file in dataset.files[1:] if file.lower().endswith(".vrt") and Path(file).is_file()]
    try:
        inner = {name: open_raster(name) for name in nested}
    except RecursionError:
        raise InputError(f"{path} is made of itself. Build it again from the tiles alone.") from None
    cube = cube.knowing(
        files=(*cube.facts.files, *(file for part in inner.values() for file in part.facts.files))
    )
    if not all(sources):
        return cube

    def file(source: ElementTree.Element) -> str:
        name = source.findtext("SourceFilename", "")
        return (
            f"{paths.parent(path)}/{name}"
            if source.find("SourceFilename[@relativeToVRT='1']") is not None
            else name
        )

    files = dict.fromkeys(file(source) for layer in sources for source in layer)
    local = [name for name in files if is_plain(name)]
    if missing := [name for name in local if not Path(name).exists()]:
        raise InputError(f"{path} refers to files that are missing: {listing(missing, 3)}. Build it again.")
    # GDAL reads a raw file that is cut short as zeros, so each of those is opened, which checks it.
    needed = {file(layer[0]) for layer in sources} | {
        n for n in local if not re.search(r"(?i)\.(tiff?|jp2)$", n)
    }
    cubes = {name: inner.get(name) or open_raster(name) for name in needed}
    channels = []
    for channel, (source, *_) in zip(cube.channels, sources, strict=True):
        by_number = {str(other.index + 1): other for other in cubes[file(source)].channels}
        other = by_number.get(source.findtext("SourceBand", "1"), channel)
        if channel.band.wavelength is None:
            channel = replace(channel, band=replace(other.band, label=channel.band.label), flaw=other.flaw)
        if (channel.scale, channel.offset) == (1, 0) and source.find("ScaleRatio") is None:
            channel = replace(channel, scale=other.scale, offset=other.offset)
        channels.append((channel, other.band.label))
    first = cubes[file(sources[0][0])]
    cube = replace(cube, channels=tuple(channel for channel, _ in channels))
    if not cube.bands.named:
        cube = cube.with_channels(
            label=labels([name if isinstance(name, str) else None for _, name in channels])
        )
    cube.reader.block = first.reader.block
    places = [source.find("DstRect") for source in sources[0]]
    boxes = [
        [float(p.attrib[key]) for key in ("xOff", "yOff", "xSize", "ySize")] for p in places if p is not None
    ]
    if dataset.nodata is None and len(boxes) == len(places):
        gaps = Beyond([(x, y, x + width, y + height) for x, y, width, height in boxes])
        if sum(width * height for *_, width, height in boxes) != dataset.width * dataset.height:
            cube = replace(cube, masks=(gaps,))
    headers = (file for part in cubes.values() for file in part.facts.files)
    return cube.knowing(units=cube.facts.units or first.facts.units, files=(*cube.facts.files, *headers))

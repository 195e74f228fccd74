"""Understand one raster file: its bands, scaling, no-data and grid."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioError
from rasterio.io import DatasetReader

from ..core.bands import Band
from ..core.errors import InputError, listing
from ..core.limits import MAX_BANDS
from ..core.wavelengths import in_names, labels, number_list, with_wavelengths
from . import envi, paths
from .cube import Channel, Cube, Facts
from .grid import Grid
from .masks import Beyond, Blank
from .readers.base import Reader
from .readers.gdal import GdalMaskReader, GdalReader, environment
from .readers.tiff import TiffReader


def open_raster(path: str) -> Cube:
    with opened(path) as dataset:
        return _cube(dataset.name, dataset)


@contextmanager
def opened(path: str) -> Iterator[DatasetReader]:
    path = envi.data_file(path) if path.lower().endswith(".hdr") else path
    try:
        with environment(path), rasterio.open(path) as dataset:
            yield dataset
    except RasterioError as error:
        cause = str(error).replace(path, paths.name(path)).rstrip(". ")
        fix = "Check the address." if paths.is_url(path) else f"Is it a raster? {paths.REDOWNLOAD}"
        raise InputError(f"Cannot open {paths.shown(path)} as a scene: {cause}. {fix}") from error


def quality_layer(path: str) -> Cube:
    """A raster of codes, which must not be read from overviews that may have averaged them."""
    cube = open_raster(path)
    if isinstance(cube.reader, GdalReader):
        cube.reader.use_overviews = False
    return cube


def check_count(count: int, name: str) -> None:
    if count > MAX_BANDS:
        raise InputError(f"{name} has {count:,} bands, and the limit is {MAX_BANDS:,}. Keep fewer.")


def _cube(path: str, dataset: DatasetReader) -> Cube:
    name = paths.shown(path)
    if not dataset.count:
        raise InputError(
            f"{name} holds several rasters. Give one of them: {listing(dataset.subdatasets, 4)}."
        )
    check_count(dataset.count, name)
    if "complex" in dataset.dtypes[0]:
        raise InputError(f"{name} holds complex numbers. Convert them to amplitude or intensity first.")
    nodata = [np.nan if value is None else value for value in dataset.nodatavals]
    rules = zip(labels(dataset.descriptions), dataset.scales, dataset.offsets, nodata, strict=True)
    channels = tuple(
        Channel(index, Band(label), scale, offset, fill, file=(path, index + 1))
        for index, (label, scale, offset, fill) in enumerate(rules)
    )
    colours = dict(zip(dataset.colorinterp, (channel.band.label for channel in channels), strict=True))
    rgb = tuple(colours[c] for c in (ColorInterp.red, ColorInterp.green, ColorInterp.blue) if c in colours)
    facts = Facts(name, dataset.driver, dataset.units[0] or "", files=(path, *dataset.files), rgb=rgb)
    grid = Grid(dataset.height, dataset.width, dataset.transform, dataset.crs)
    plain = dataset.driver == "GTiff" and "COMPRESSION" not in dataset.tags(ns="IMAGE_STRUCTURE")
    reader = (TiffReader.if_plain(path) if plain else None) or GdalReader(path, dataset)
    cube = _with_spectrum(Cube(reader, grid, channels, facts), dataset)
    if dataset.driver == "ENVI":
        cube = envi.complete(cube, path, dataset.tags(ns="ENVI"))
    if dataset.driver == "VRT":
        cube = _with_sources(cube, path, dataset)
    return _with_masks(cube, path, dataset)


def _with_spectrum(cube: Cube, dataset: DatasetReader) -> Cube:
    own = [_lowered(dataset.tags(index)) for index in dataset.indexes]
    shared = _lowered(dataset.tags() | dataset.tags(ns="ENVI"))

    def column(key: str, tags: list[dict[str, str]] = own) -> list[float]:
        each = [(number_list(band.get(key, "")) or [np.nan])[0] for band in tags]
        return number_list(shared.get(key, "")) if np.isnan(each).all() else each

    if len(good := column("bbl")) == dataset.count:
        cube = cube.flagging(np.equal(good, 0), "marked bad in the file")
    if centres := column("wavelength"):
        unit = (shared | own[0]).get("wavelength_units") or (shared | own[0]).get("wavelength_unit")
        return with_wavelengths(cube, centres, column("fwhm"), unit)
    imagery = [_lowered(dataset.tags(index, ns="IMAGERY")) for index in dataset.indexes]
    if centres := column("central_wavelength_um", imagery):
        return with_wavelengths(cube, centres, column("fwhm_um", imagery), "um")
    return with_wavelengths(cube, in_names(dataset.descriptions))


def _lowered(tags: dict[str, str]) -> dict[str, str]:
    return {key.lower().replace(" ", "_"): value for key, value in tags.items()}


def _with_masks(cube: Cube, path: str, dataset: DatasetReader) -> Cube:
    flags = dataset.mask_flag_enums[0]
    if MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags:
        cube = replace(cube, masks=(*cube.masks, Blank(GdalMaskReader(path, dataset))))
    if dataset.colorinterp[-1] != ColorInterp.alpha or dataset.count == 1:
        return cube
    last = dataset.count - 1
    if cube.bands[last].wavelength or not _is_opacity(cube.reader, last):
        return cube.noting("The last band is tagged as alpha, but holds measurements and is used.")
    cube = cube.pick(range(last)).with_channels(label=labels(dataset.descriptions[:last]))
    return replace(cube, masks=(*cube.masks, Blank(cube.reader, [last])))


def _is_opacity(reader: Reader, band: int) -> bool:
    """Four bands of bytes are tagged RGBA by default, so near infrared often poses as alpha."""
    _, height, width = reader.shape
    rows = [slice(row, row + 1, 1) for row in (height // 4, height // 2, 3 * height // 4)]
    values = np.array([reader.read([band], row, slice(0, width, 1)) for row in rows])
    return np.isin(values, (255, 65535)).sum() >= np.count_nonzero(values) / 2


def _with_sources(cube: Cube, path: str, dataset: DatasetReader) -> Cube:
    """A VRT forgets its sources' wavelengths, opens although they are missing, and is zero between them."""
    layers = ElementTree.fromstring(dataset.tags(ns="xml:VRT")["xml:VRT"]).findall("VRTRasterBand")
    sources = [layer.findall("*[SourceFilename]") for layer in layers]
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
    local = [name for name in files if not re.match(r"/vsi|\w\w+:", name)]
    if missing := [name for name in local if not Path(name).exists()]:
        raise InputError(f"{path} refers to files that are missing: {listing(missing, 3)}. Build it again.")
    # GDAL reads a raw file that is cut short as zeros, so each of those is opened, which checks it.
    needed = {file(layer[0]) for layer in sources} | {
        n for n in local if not re.search(r"(?i)\.(tiff?|jp2)$", n)
    }
    opened = {name: open_raster(name) for name in needed}
    channels = []
    for channel, (source, *_) in zip(cube.channels, sources, strict=True):
        by_number = {str(other.index + 1): other for other in opened[file(source)].channels}
        other = by_number.get(source.findtext("SourceBand", "1"), channel)
        if channel.band.wavelength is None:
            channel = replace(channel, band=replace(other.band, label=channel.band.label), flaw=other.flaw)
        if (channel.scale, channel.offset) == (1, 0) and source.find("ScaleRatio") is None:
            channel = replace(channel, scale=other.scale, offset=other.offset)
        channels.append((channel, other.band.label))
    first = opened[file(sources[0][0])]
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
    return cube.knowing(units=cube.facts.units or first.facts.units)

"""Understand one raster file: its bands, scaling, no-data and grid."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.drivers import raster_driver_extensions
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader

from ..core.bands import Band
from ..core.errors import InputError, listing, warn
from ..core.files import PathLike
from ..core.limits import check_band_count
from ..core.wavelengths import in_names, labels, number_list
from . import envi, paths
from .cube import Channel, Cube, Facts
from .datasets import grid_of, opened
from .masks import Blank
from .readers.base import Reader
from .readers.compressed_tiff import CompressedTiffReader
from .readers.gdal import GdalMaskReader, GdalReader
from .readers.tiff import TiffReader
from .remote import patiently
from .vrt_sources import with_sources


def open_raster(path: PathLike) -> Cube:
    def read(**settings: Any) -> Cube:
        with opened(path, settings=settings) as dataset:
            return _cube(dataset.name, dataset)

    cube = patiently(os.fspath(path), read)
    if cube.facts.kind == "ENVI" and any(file.endswith(".aux.xml") for file in cube.facts.files):
        return _header_first(read(GDAL_PAM_ENABLED=False), cube)
    return cube


def quality_layer(path: str) -> Cube:
    """A raster of codes, which must not be read from overviews that may have averaged them."""
    cube = open_raster(path)
    if isinstance(cube.reader, GdalReader):
        cube.reader.use_overviews = False
    return cube


def _cube(path: str, dataset: DatasetReader) -> Cube:
    name = paths.shown(path)
    if not dataset.count:
        raise InputError(
            f"{name} holds several rasters. Give one of them: {listing(dataset.subdatasets, 4)}."
        )
    check_band_count(dataset.count, name)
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
    grid = grid_of(dataset)
    reader = _quick(_of_tiff(path, dataset) if dataset.driver == "GTiff" else None, GdalReader(path, dataset))
    cube = _with_spectrum(Cube(reader, grid, channels, facts), dataset)
    if dataset.driver == "ENVI":
        cube = _as_envi(cube, path, dataset)
    if dataset.driver == "VRT":
        cube = with_sources(cube, path, dataset, open_raster)
    return _with_masks(cube, path, dataset)


def _of_tiff(path: str, dataset: DatasetReader) -> Reader | None:
    if "COMPRESSION" in dataset.tags(ns="IMAGE_STRUCTURE"):
        return CompressedTiffReader.if_usual(path, dataset)
    return TiffReader.if_plain(path)


def _quick(quick: Reader | None, by_gdal: Reader) -> Reader:
    """A quick reader is used only if it sees what GDAL sees."""
    return quick if quick and (quick.shape, quick.dtype) == (by_gdal.shape, by_gdal.dtype) else by_gdal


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
        return cube.with_wavelengths(centres, column("fwhm"), unit)
    imagery = [_lowered(dataset.tags(index, ns="IMAGERY")) for index in dataset.indexes]
    if centres := column("central_wavelength_um", imagery):
        return cube.with_wavelengths(centres, column("fwhm_um", imagery), "um")
    return cube.with_wavelengths(in_names(dataset.descriptions))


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
    return bool(np.isin(values, (255, 65535)).sum() >= np.count_nonzero(values) / 2)


def _as_envi(cube: Cube, path: str, dataset: DatasetReader) -> Cube:
    """What GDAL leaves undone: a check of the file's size, a rotated grid's corner, and the scale factor."""
    file = envi.header_file(path)
    header = envi.EnviHeader.read(file) if file else envi.EnviHeader(_lowered(dataset.tags(ns="ENVI")))
    if file and not header.number("file_compression", 0) and header.number("data_type") in envi.TYPES:
        reader = header.reader(path)
        cube = replace(cube, reader=_quick(reader if header.is_plain else None, cube.reader))
    if cube.frame.rotated and "map_info" in header:  # GDAL measures the reference pixel along unturned axes
        transform = envi.anchored(cube.frame.transform, header["map_info"])
        cube = replace(cube, frame=replace(cube.frame, transform=transform))
    if not (divisor := header.number("reflectance_scale_factor", 0)):
        return cube
    if any(channel.scale != 1 for channel in cube.channels):
        warn(f"{path} has gains, which were used, and a reflectance scale factor. `scale` overrides both.")
        return cube
    return cube.with_channels(scale=1 / divisor).knowing(units="reflectance")


def is_raster(path: str) -> bool:
    """Whether a file that could hold labels or a mask is a raster, by its name. If not, it is of shapes."""
    rasters = {f".{ending}" for ending in raster_driver_extensions()} | {*envi.DATA_SUFFIXES, ".jp2"}
    either = {".gpkg", ".kml", ".kmz", ".gdb", ".sqlite", ".xml", ".json", ".zip", ".csv", ".tsv", ".txt"}
    return Path(path).suffix.lower() in rasters - either and not Path(path).is_dir()


def _header_first(stated: Cube, noted: Cube) -> Cube:
    """GDAL's `.aux.xml` may be older than a corrected header, so it only adds what the header lacks."""
    channels = []
    for own, other in zip(stated.channels, noted.channels, strict=True):
        band = own.band if own.band.wavelength or not other.band.wavelength else other.band
        scaled = other if (own.scale, own.offset) == (1, 0) else own
        nodata = other.nodata if np.isnan(own.nodata) else own.nodata
        channels.append(replace(own, band=band, scale=scaled.scale, offset=scaled.offset, nodata=nodata))
    frame = stated.frame if stated.frame.crs else noted.frame
    return replace(stated, frame=frame, channels=tuple(channels)).knowing(files=noted.facts.files)

"""The steps that sensors share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ...core.bands import Band
from ...core.errors import InputError, warn
from ...core.limits import check_band_count
from ...geo import paths
from ...geo.cube import Channel, Cube, Facts
from ...geo.cube_reader import CubeReader
from ...geo.grid import Grid
from ...geo.masks import Flags
from ...geo.rasters import open_raster, quality_layer
from ...geo.readers.base import Reader
from ...geo.regridding import placed

WATER_VAPOUR = ((1340, 1445), (1790, 1955))  # nm
TOP_OF_ATMOSPHERE = "top-of-atmosphere reflectance"


def reflectance(reader: Reader, grid: Grid, path: str, sensor: str, centres: Any, widths: Any = ()) -> Cube:
    """A cube of numbered bands from one of the shared readers."""
    check_band_count(reader.shape[0], path)
    if len(centres) != reader.shape[0]:
        raise ValueError(f"{len(centres)} wavelengths for {reader.shape[0]} bands")
    channels = tuple(Channel(index, Band(index + 1)) for index in range(reader.shape[0]))
    cube = Cube(reader, grid, channels, Facts(paths.shown(path), sensor, "reflectance", files=(path,)))
    return cube.with_wavelengths(centres, widths)


def band(
    path: str, own: Band, scale: float = 1, offset: float = 0, fill: int = 0, units: str = "reflectance"
) -> Cube:
    """A band file of whole numbers. One that the user has rescaled is left as it is."""
    cube = open_raster(path).pick([0]).with_channels(band=own)
    if cube.reader.dtype.kind == "f":
        return cube
    cube = filled_with(cube, fill).knowing(units=units)
    return cube if scale == 1 else cube.with_channels(scale=scale, offset=offset)


def nominal(label: str, centre: float, width: float) -> Band:
    return Band(label, float(centre), float(width))


def filled_with(cube: Cube, fill: float) -> Cube:
    """With this no-data value, unless the file states its own."""
    return cube.with_channels(nodata=fill) if np.isnan(cube.channels[0].nodata) else cube


def leaving_out(cube: Cube, layers: Iterable[str], reason: str) -> Cube:
    return cube.knowing(dropped=(*cube.facts.dropped, *((layer, reason) for layer in layers)))


def with_quality(
    cube: Cube, name: str, path: str | None, clouds: dict[str, Any], fill: dict[str, Any] | None = None
) -> Cube:
    """Mask by a raster of codes. `clouds` are the arguments of Flags; `fill` those if clouds are kept."""
    if path is None:
        return cube
    layer = CubeReader(placed(quality_layer(path), cube.frame))
    return replace(
        cube,
        clouds=(*cube.clouds, Flags(layer, **clouds)),
        if_clouds_kept=(Flags(layer, **fill),) if fill else (),
    ).knowing(files=(*cube.facts.files, path), masked_by=(*cube.facts.masked_by, name))


def matching(pattern: str, path: str) -> re.Match | None:
    """Of the file's whole name, in any case."""
    return re.fullmatch(pattern, paths.name(path), re.IGNORECASE)


def iso_date(day: str) -> str:
    """From 20240615, or from 2024167 with the day of the year."""
    return day and datetime.strptime(day, "%Y%j" if len(day) == 7 else "%Y%m%d").date().isoformat()


def beside(path: str, product: str, ending: str) -> str | None:
    """The product's file, in the same folder, whose name ends in this pattern."""
    return paths.find(paths.parent(path), re.escape(product) + ending)


def numbers(elements: Sequence[Element], tag: str) -> list[float]:
    if None in (texts := [element.findtext(tag) for element in elements]):
        raise KeyError(tag)
    return [float(str(text)) for text in texts]


def dlr_product(path: str, sensor: str, bands: str, tags: Sequence[str]) -> Cube | None:
    """A DLR pair of metadata and image. `tags` name each band's centre, width, gain and offset."""
    product = paths.name(path).rpartition("-")[0]
    metadata = beside(path, product, r"-METADATA\.XML")
    image = beside(path, product, r"-SPECTRAL_IMAGE(_COG)?\.(TIFF?|BSQ|BIL|BIP|JP2)")
    if metadata is None:
        warn(f"{paths.shown(path)} lacks its METADATA.XML, which holds the wavelengths and the scaling.")
        return None
    if image is None:
        raise InputError(f"{paths.shown(path)} has no SPECTRAL_IMAGE with it. Download the whole product.")
    root, cube = paths.read_xml(metadata), open_raster(image)
    centres, widths, gains, offsets = (numbers(root.findall(bands), tag) for tag in tags)
    if len(centres) != len(cube.channels):
        raise ValueError(f"{len(centres)} wavelengths for {len(cube.channels)} bands")
    cube = cube.with_wavelengths(centres, widths).with_channels(scale=gains, offset=offsets)
    cube = filled_with(cube, float(root.findtext(".//backgroundValue", "-32768")))
    date = root.findtext(".//startTime", "")[:10]
    return cube.knowing(kind=sensor, units="reflectance", date=date, files=(*cube.facts.files, metadata))

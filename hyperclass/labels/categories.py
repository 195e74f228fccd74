"""The names and colours that a raster gives its classes."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pyogrio
import rasterio.shutil
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader, MemoryFile

from ..core.errors import InputError
from ..geo.tables import column_like
from .class_values import class_of
from .columns import colour_of

_NO_CLASS = re.compile(r"un(classified|labell?ed|defined|known)|background|no ?data|none", re.IGNORECASE)


def read_categories(raster: DatasetReader) -> tuple[dict[int, str], dict[int, str]]:
    """Names and colours by value: from the file, its attribute table and its QGIS style, the last winning.

    0 has a name only if it is a class.
    """
    names, colours = {}, {}
    if raster.colorinterp[0] == ColorInterp.palette:
        colours = {value: f"#{bytes(rgba[:3]).hex()}" for value, rgba in raster.colormap(1).items()}
    with MemoryFile(ext="vrt") as copy:  # rasterio shows category names and attribute tables no other way
        rasterio.shutil.copy(raster, copy.name, driver="VRT")
        band = ElementTree.fromstring(copy.read())
    entries: list[tuple] = [(value, item.text, None) for value, item in enumerate(band.iter("Category"))]
    headings = [item.findtext("Name") for item in band.iter("FieldDefn")]
    entries += _attributes(
        pd.DataFrame([[f.text for f in row] for row in band.iter("Row")], columns=headings)
    )
    if (table := Path(f"{raster.name}.vat.dbf")).exists():
        entries += _attributes(pyogrio.read_dataframe(table))
    if (style := Path(raster.name).with_suffix(".qml")).exists():
        try:
            palette = ElementTree.parse(style).iter("paletteEntry")
        except ElementTree.ParseError as error:
            raise InputError(
                f"Cannot read the style {style}: {error}. Save it again, or remove it."
            ) from error
        entries += [(item.get("value"), item.get("label"), item.get("color")) for item in palette]

    for value, name, colour in entries:
        if isinstance(value := class_of(value), int):
            if isinstance(name := class_of(name), str) and not (value == 0 and _NO_CLASS.fullmatch(name)):
                names[value] = name
            if colour and (colour := colour_of(colour)):
                colours[value] = colour
    return names, colours


def _attributes(table: pd.DataFrame) -> list[tuple]:
    def column(*names: str) -> pd.Series | None:
        found = column_like(table, names)
        return None if found is None else table[found]

    values, names = column("value"), column("classname", "classnames", "class", "name", "label", "category")
    channels = [column(name, name[0]) for name in ("red", "green", "blue")]
    blank = [None] * len(table)
    coloured = all(channel is not None for channel in channels)
    colours = pd.concat(channels, axis=1).astype(str).agg(",".join, axis=1) if coloured else blank
    return list(
        zip(
            table.index if values is None else values, blank if names is None else names, colours, strict=True
        )
    )

"""What Sentinel-2's stored values mean. From baseline 04.00 ESA adds 1000, which some copies remove."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from xml.etree.ElementTree import Element

from ...geo import paths
from ...geo.cube import Cube
from ...geo.datasets import opened
from .product_cubes import TOP_OF_ATMOSPHERE, matching

# In the order of the metadata's band_id: the centre on Sentinel-2A and the width, in nm.
BANDS = {
    "B01": (443, 21), "B02": (493, 66), "B03": (560, 36), "B04": (665, 31), "B05": (704, 15),
    "B06": (741, 15), "B07": (783, 20), "B08": (833, 106), "B8A": (865, 21), "B09": (945, 20),
    "B10": (1374, 31), "B11": (1614, 91), "B12": (2202, 175),
}  # fmt: skip
SCALE, OFFSET = 1e-4, -0.1
XML = r"MTD_MSIL(1C|2A)\.xml|(.*[_.-])?product[_-]metadata\.xml|metadata\.xml"
FIRST_EARTH_SEARCH = r"S2[A-D]_\d\d?[A-Z]{3}_\d{8}_\d+_L2A"  # its GeoTIFFs mostly have the offset removed


@dataclass(frozen=True)
class Metadata:
    name: str  # of the folder, and the id that the band files bear
    day: str
    item: dict[str, Any]  # STAC
    xml: Element | None  # ESA's

    @classmethod
    def beside(cls, folder: str, own: str) -> Self:
        """Several scenes may share a folder, so only metadata of the same day and tile counts."""
        day = _day(own) or _day(paths.name(folder))
        tile = "".join(re.findall(r"(?:^|_)T?(\d\d[A-Z]{3})_", own.upper())[:1])

        def fits(name: str) -> bool:
            return not own or not _day(name) or (_day(name) == day and tile in name)

        item = next((item for item in stac_items(folder) if fits(item["id"])), {})
        roots = (paths.read_xml(file) for file in paths.members(folder, 1) if matching(XML, file))
        roots = (root for root in roots if _quantification(root))
        xml = next((root for root in roots if fits(root.findtext(".//PRODUCT_URI", ""))), None)
        stated = _day(item.get("id", "") if xml is None else xml.findtext(".//PRODUCT_URI", ""))
        return cls(f"{paths.name(folder)} {own}", _day(own) or stated or day, item, xml)

    @property
    def level(self) -> str:
        if self.xml is not None:
            return "1C" if self.xml.find(".//BOA_QUANTIFICATION_VALUE") is None else "2A"
        return "".join(re.findall("L(1C|2A)", f"{self.item.get('id')} {self.name}".upper())[:1])

    def centre(self, label: str) -> float:
        where = f".//Spectral_Information[@bandId='{list(BANDS).index(label)}']/Wavelength/CENTRAL"
        return float((self.xml is not None and self.xml.findtext(where)) or BANDS[label][0])

    def scaled(self, cube: Cube, file: str) -> Cube:
        """A band file as reflectance, or else as it is stored."""
        if cube.reader.dtype.kind == "f":
            return cube
        if cube.channels[0].scale == 1:
            if not (rule := self._rule(str(cube.bands[0].label), file)):
                return cube
            cube = cube.with_channels(scale=rule[0], offset=rule[1])
        return cube.knowing(units=TOP_OF_ATMOSPHERE if self.level == "1C" else "reflectance")

    def _rule(self, label: str, file: str) -> tuple[float, float] | None:
        original = file.lower().endswith(".jp2")
        if (
            self._removed and not original
        ):  # the item's assets and ESA's metadata list the offset all the same
            return SCALE, 0
        if self.xml is not None:
            where = f"[@band_id='{list(BANDS).index(label)}']"
            added = self.xml.findtext(f".//BOA_ADD_OFFSET{where}") or self.xml.findtext(
                f".//RADIO_ADD_OFFSET{where}"
            )
            scale = 1 / _quantification(self.xml)
            offset = float(added or 0) * scale
        elif (stated := self._offset_in_item_or_name(original)) is not None:
            scale, offset = SCALE, stated
        else:
            return None
        if offset and not original and not self.item and re.search(FIRST_EARTH_SEARCH, self.name, re.I):
            return None
        return scale, offset

    def is_belied(self, cubes: Iterable[Cube]) -> bool:
        """Earth Search says of many scenes that the offset is still in them when it is not."""
        return self._removed is False and any(map(_is_too_dark, cubes))

    @property
    def _removed(self) -> bool | None:
        return self._property("boa_offset_applied")

    def _property(self, name: str) -> Any:
        """Whatever its prefix, which differs between catalogues."""
        return next((value for key, value in self.item.get("properties", {}).items() if name in key), None)

    def _offset_in_item_or_name(self, original: bool) -> float | None:
        assets = self.item.get("assets", {})
        for asset in (assets.get(key, {}) for key in ("blue", "B02", "B02_10m", "red", "B04", "B04_10m")):
            for holder in (asset, *asset.get("raster:bands", ()), *asset.get("bands", ())):
                if (offset := holder.get("offset", holder.get("raster:offset"))) is not None:
                    return float(offset)
        named = re.findall(r"_N(0\d)\d\d_", self.name) if original else []
        baseline = self._property("processing_baseline") or "".join(named[:1])
        return (OFFSET if float(baseline) >= 4 else 0) if baseline else None


def stac_items(folder: str) -> list[dict[str, Any]]:
    items = []
    for file in paths.members(folder, 1):
        with suppress(ValueError, TypeError, KeyError):  # any other JSON
            item = json.loads(paths.read_bytes(file)) if matching(r".*\.json", file) else {}
            if re.match(r"S2[A-D]_", item["id"]) and isinstance(item["properties"], dict):
                items.append(item)
    return items


def _is_too_dark(cube: Cube) -> bool:
    """Whether a band has many pixels far below a reflectance of 0."""
    channel = cube.channels[0]
    if not channel.offset or not channel.file or channel.file[0].lower().endswith(".jp2"):
        return False
    with opened(channel.file[0]) as dataset:
        stored = dataset.read(1, out_shape=(64, 64))
    values = stored[stored > 0] * channel.scale + channel.offset
    return (values < OFFSET / 2).sum() > len(values) / 50


def _quantification(root: Element) -> float:
    return float(
        root.findtext(".//BOA_QUANTIFICATION_VALUE") or root.findtext(".//QUANTIFICATION_VALUE") or 0
    )


def _day(name: str) -> str:
    return "".join(re.findall(r"_(20\d{6})(?!\d)", name)[:1])

"""Layers that are no measurements, known by their names, whether they come as files, bands or variables."""

import re
from dataclasses import replace
from typing import NamedTuple

from . import paths
from .cube import Cube, QualityBand
from .masks import Marks

# What each hides, and what it still hides if clouds are kept.
CLOUD_MASKS: dict[str, tuple[Marks, Marks | None]] = {
    "scl": (Marks(codes=(0, 1, 3, 8, 9, 10)), Marks(codes=(0, 1))),  # Sentinel-2
    "qa60": (Marks(bits=0b11 << 10), None),
    "qa_pixel": (Marks(bits=0b11111), Marks(bits=1)),  # Landsat, Collection 2
    "pixel_qa": (Marks(bits=0b101001), Marks(bits=1)),  # Landsat, Collection 1
    "oa_fmask": (Marks(codes=(0, 2, 3)), Marks(codes=(0,))),  # Digital Earth Australia
    "(?-i:Fmask)": (Marks(bits=0b1110), Marks(codes=(255,))),  # HLS. Other Fmasks have codes of their own
    r"clouds?(_?mask)?|clm|msk_classi_(opaque|cirrus)": (Marks(), None),
}
_OTHERS = (
    r"b?qa(_\w+|\d*)|(summary|detailed)qa|state_1km|f?mask|datamask|msk_\w+|udm2?|cloud_?prob\w*|clp|cs(_cdf)?"
    r"|st_(atran|cdist|drad|emis|emsd|trad|urad)|sr_atmos_opacity|aot|wvp|tci(_[rgb])?|[sv][az]a"
    r"|lat(itude)?|lon(gitude)?"
)
_START = r"(?:^|(?<=[_ ]))(?<!no_)(?<!without_)"
_ANY = re.compile(rf"{_START}({'|'.join([*CLOUD_MASKS, _OTHERS])})$", re.IGNORECASE)


class QualityLayer(NamedTuple):
    name: str  # without what stands before it, such as a date
    clouds: Marks | None  # None if it is not known how to apply it
    fill: Marks | None


def quality_named(label: object) -> QualityLayer | None:
    """What a band or variable is, if its name ends in that of a quality layer."""
    if not _ANY.search(str(label)):
        return None
    for pattern, marks in (*CLOUD_MASKS.items(), (_OTHERS, (None, None))):
        if found := re.search(rf"{_START}({pattern})$", str(label), re.IGNORECASE):
            return QualityLayer(found[1], *marks)
    return None


def quality_file(path: str) -> QualityLayer | None:
    """The same for a file's name, in which dates, tiles and resolutions may come last."""
    words = re.split(r"[_\-. ]+", paths.name(path).rsplit(".", 1)[0])
    return quality_named("_".join(word for word in words if re.fullmatch(r"(?i)\D+|qa\d+", word)))


def with_quality_bands(cube: Cube) -> Cube:
    """Apply the quality layers among a cube's bands as masks, and take none of them for a feature."""
    layers = [quality_named(band.undated.label) for band in cube.bands]
    if all(layers) or not any(layers):
        return cube
    applied = {}
    for channel, layer in zip(cube.channels, layers, strict=True):
        if layer and layer.clouds:
            date = channel.band.date
            covers = frozenset(c.index for c in cube.channels if c.band.date == date) if date else None
            marks = replace(layer.clouds, nodata=channel.nodata)
            applied[QualityBand(channel.index, marks, layer.fill, covers)] = layer.name
    cube = replace(cube, quality=tuple(applied)).flagging(
        [bool(layer) for layer in layers], "a quality layer"
    )
    return cube.knowing(masked_by=tuple(dict.fromkeys([*cube.facts.masked_by, *applied.values()])))

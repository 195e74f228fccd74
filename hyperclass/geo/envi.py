"""ENVI's pair of files: a text header, and raw values. Images, class rasters and libraries all have it."""

import re
from pathlib import Path
from typing import Self

import numpy as np
from affine import Affine

from ..core.errors import InputError
from ..core.wavelengths import number_list
from . import paths
from .readers.binary import BinaryReader

DATA_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin", ".sli", ".tif")
AXES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}
TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}


class EnviHeader(dict[str, str]):
    """Keys are in lower case with underscores, as GDAL gives them. Lists have no braces."""

    @classmethod
    def read(cls, path: str) -> Self:
        text = paths.read_bytes(path).decode("utf-8-sig", "replace")
        entries = re.findall(r"^\s*([^=;\n]+?)\s*=[ \t]*(?:\{([^}]*)\}|(.*))", text, re.MULTILINE)
        return cls({"_".join(key.lower().split()): (braced or bare).strip() for key, braced, bare in entries})

    def number(self, key: str, default: float = np.nan) -> float:
        """As GDAL reads one: whatever follows it is passed over."""
        found = re.match(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", self.get(key, ""), re.IGNORECASE)
        return float(found[0]) if found else default

    @property
    def is_plain(self) -> bool:
        """Whether the values follow one another, with no bytes between lines or bands."""
        return not any(any(number_list(self.get(f"{kind}_frame_offsets", ""))) for kind in ("major", "minor"))

    def reader(self, path: str) -> BinaryReader:
        """Of the data file at `path`, whose size it checks."""
        axes = AXES.get(self.get("interleave", "").lower()[:3], AXES["bsq"])
        sizes = {"b": self.number("bands", 1), "y": self.number("lines"), "x": self.number("samples")}
        dtype = np.dtype("<>"[self.number("byte_order", 0) != 0] + TYPES[int(self.number("data_type"))])
        offset = int(self.number("header_offset", 0))
        return BinaryReader(path, [int(sizes[axis]) for axis in axes], axes, dtype, offset)


def data_file(path: str) -> str:
    """The data file that a header describes. Any other path passes through."""
    if not path.lower().endswith(".hdr"):
        return path
    for suffix in (*DATA_SUFFIXES, *map(str.upper, DATA_SUFFIXES)):
        if Path(data := path[: -len(".hdr")] + suffix).is_file():
            return data
    raise InputError(f"{path} is an ENVI header, but its data file is not beside it. Put both in one folder.")


def header_file(data: str) -> str | None:
    stems = data, data.removesuffix(Path(data).suffix)
    return next(
        (stem + end for stem in stems for end in (".hdr", ".HDR") if Path(stem + end).is_file()), None
    )


def anchored(transform: Affine, map_info: str) -> Affine:
    """Move a grid so that the reference pixel of an ENVI map info has its stated coordinates."""
    col, row, east, north = map(float, map_info.split(",")[1:5])
    t = transform
    return Affine(t.a, t.b, east, t.d, t.e, north) @ Affine.translation(1 - col, 1 - row)

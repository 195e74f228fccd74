"""What GDAL leaves undone for ENVI files."""

import re
from dataclasses import replace
from pathlib import Path

from affine import Affine

from ..core.errors import InputError, warn
from ..core.wavelengths import number_list
from . import paths
from .cube import Cube
from .readers.binary import BinaryReader

SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin", ".sli", ".tif")
AXES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}


def data_file(header: str) -> str:
    for suffix in (*SUFFIXES, *map(str.upper, SUFFIXES)):
        if Path(path := header[: -len(".hdr")] + suffix).is_file():
            return path
    raise InputError(
        f"{header} is an ENVI header, but its data file is not beside it. Put both in one folder."
    )


def complete(cube: Cube, path: str, header: dict[str, str]) -> Cube:
    header = {key.lower(): value.strip() for key, value in header.items()}
    if Path(path).is_file() and header.get("file_compression", "0") == "0":
        axes = AXES[header.get("interleave", "bsq").lower()[:3]]
        shape = [cube.reader.shape["byx".index(axis)] for axis in axes]
        dtype = cube.reader.dtype.newbyteorder(">" if header.get("byte_order") == "1" else "<")
        cube = replace(
            cube, reader=BinaryReader(path, shape, axes, dtype, int(header.get("header_offset", 0)))
        )
    if cube.frame.rotated and not paths.is_url(path):  # GDAL measures the reference pixel along unturned axes
        text = paths.read_bytes(next(file for file in cube.facts.files if file.lower().endswith(".hdr")))
        if found := re.search(rb"(?i)map info\s*=\s*\{(.*)", text, re.DOTALL):
            transform = anchored(cube.frame.transform, found[1].decode("latin-1"))
            cube = replace(cube, frame=replace(cube.frame, transform=transform))
    if not any(divisor := number_list(header.get("reflectance_scale_factor", ""))):
        return cube
    if any(channel.scale != 1 for channel in cube.channels):
        warn(f"{path} has gains, which were used, and a reflectance scale factor. `scale` overrides both.")
        return cube
    return cube.with_channels(scale=1 / divisor[0]).knowing(units="reflectance")


def anchored(transform: Affine, map_info: str) -> Affine:
    """Move a grid so that the reference pixel of an ENVI map info has its stated coordinates."""
    col, row, east, north = map(float, map_info.split(",")[1:5])
    t = transform
    return Affine(t.a, t.b, east, t.d, t.e, north) * Affine.translation(1 - col, 1 - row)

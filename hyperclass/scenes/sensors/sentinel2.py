"""Sentinel-2 Level 2A, in the SAFE layout."""

import re

from ...core.bands import Band
from ...core.errors import warn
from ...geo import paths
from ...geo.cube import Cube
from .product_cubes import band, joined_bands, numbers, with_quality

PRODUCT = r"MTD_MSIL2A\.xml"
BAND_FILE = (
    r"(?P<id>T\d\d[A-Z]{3}_\d{8}T\d{6})_(?P<band>B0[1-9]|B1[0-2]|B8A|SCL|TCI|AOT|WVP)"
    r"(_(?P<metres>\d\d)m)?\.(jp2|tiff?)"
)

# In the order of the metadata's band_id: the centre on Sentinel-2A and the width, in nm.
BANDS = {
    "B01": (443, 21), "B02": (493, 66), "B03": (560, 36), "B04": (665, 31), "B05": (704, 15),
    "B06": (741, 15), "B07": (783, 20), "B08": (833, 106), "B8A": (865, 21), "B09": (945, 20),
    "B10": (1374, 31), "B11": (1614, 91), "B12": (2202, 175),
}  # fmt: skip
ATMOSPHERE = ("B01", "B09", "B10")
FILL, CLOUD = (0, 1), (3, 8, 9, 10)  # scene classes: no data, defective; shadow, two of cloud, cirrus


def read(path: str) -> Cube:
    files = _finest(_images(path))
    cube = _cube({name: files[name] for name in BANDS if name in files}, path, paths.parent(path), [])
    cube = cube.flagging([band.label in ATMOSPHERE for band in cube.bands], "made to measure the atmosphere")
    absent = [name for name in BANDS if name not in files and name not in ATMOSPHERE]
    return cube.knowing(dropped=tuple((name, "not in the product") for name in absent))


def read_bands(files: list[str]) -> Cube | None:
    bands = {name: file for name, file in _finest(files).items() if name in BANDS}
    if not bands:
        return None
    metadata = paths.find(files[0].rpartition("/GRANULE/")[0], PRODUCT) if "/GRANULE/" in files[0] else None
    if metadata is None:
        warn(
            f"{paths.shown(files[0])} is not in a Level 2A product, so its offset is unknown and its "
            "values stay as stored. Give the whole product, or state `scale` and `offset`."
        )
    where = f"{paths.parent(files[0])}/{paths.name(files[0])[:22]}"
    return _cube(bands, metadata, where, [file for file in files if _parts(file)[0] not in BANDS])


def _cube(files: dict[str, str], metadata: str | None, where: str, others: list[str]) -> Cube:
    centres = {name: float(centre) for name, (centre, _) in BANDS.items()}
    scale, offsets, classes = 1.0, dict.fromkeys(BANDS, 0.0), None
    if metadata:
        root, names = paths.read_xml(metadata), list(BANDS)
        scale = 1 / numbers([root], ".//BOA_QUANTIFICATION_VALUE")[0]
        for element in root.iter("BOA_ADD_OFFSET"):  # absent before baseline 04.00
            offsets[names[int(element.attrib["band_id"])]] = float(element.text or "") * scale
        for element in root.iter("Spectral_Information"):
            centres[names[int(element.attrib["bandId"])]] = numbers([element], "Wavelength/CENTRAL")[0]
        classes = _finest(_images(metadata)).get("SCL")
    cubes = [
        band(file, Band(name, centres[name], float(BANDS[name][1])), scale, offsets[name])
        for name, file in files.items()
    ]
    cube = with_quality(joined_bands(cubes, where, others), classes, {"codes": FILL + CLOUD}, {"codes": FILL})
    day = paths.name(next(iter(files.values())))[7:15]
    return cube.knowing(
        kind="Sentinel-2, Level 2A" if metadata else "Sentinel-2", date=f"{day[:4]}-{day[4:6]}-{day[6:]}"
    )


def _images(metadata: str) -> list[str]:
    """The files that are there, which may be fewer than the metadata lists, or of another format."""
    return [file for file in paths.members(f"{paths.parent(metadata)}/GRANULE") if _parts(file)[0]]


def _finest(files: list[str]) -> dict[str, str]:
    chosen = {_parts(file)[0]: file for file in sorted(files, key=lambda file: -_parts(file)[1])}
    return {name: chosen[name] for name, _ in map(_parts, files)}


def _parts(path: str) -> tuple[str, int]:
    found = re.fullmatch(BAND_FILE, paths.name(path), re.IGNORECASE)
    return (found["band"].upper(), int(found["metres"] or 0)) if found else ("", 0)

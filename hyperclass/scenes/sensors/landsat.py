"""Landsat 4 to 9, Collection 2. Level 2 is surface reflectance; Level 1 stays as digital numbers."""

import re

from ...core.bands import Band
from ...geo import paths
from ...geo.cube import Cube
from .product_cubes import band, beside, joined_bands, with_quality

_ID = r"(?P<id>L[TECO]0[45789]_L[12][A-Z]{2}_\d{6}_\d{8}_\d{8}_\d\d_[A-Z\d]{2})"
PRODUCT = rf"{_ID}_MTL\.(txt|xml|json)"
BAND_FILE = (
    rf"{_ID}_((SR_)?B(?P<number>[1-7])(_(?!VCID).*)?|B\d+(_VCID_\d)?|(QA|ST|SR)_[A-Z_\d]+|[SV][AZ]A)\.TIFF?"
)

# Each band's centre and width, in nm.
TM = {1: (485, 70), 2: (560, 80), 3: (659, 60), 4: (830, 140), 5: (1650, 200), 7: (2215, 270)}
ETM = {1: (482, 70), 2: (565, 80), 3: (659, 60), 4: (837, 130), 5: (1650, 200), 7: (2215, 260)}
OLI = {1: (443, 16), 2: (482, 60), 3: (562, 57), 4: (655, 37), 5: (865, 28), 6: (1610, 85), 7: (2200, 187)}
INSTRUMENTS = {4: TM, 5: TM, 7: ETM, 8: OLI, 9: OLI}
FILL, CLOUD = 0b1, 0b11110  # bits of QA_PIXEL: dilated cloud, cirrus, cloud and shadow


def read(path: str) -> Cube:
    product = paths.name(path).rpartition("_MTL")[0]
    files = [beside(path, product, rf"_(SR_)?B{number}\.TIFF?") for number in INSTRUMENTS[int(product[3])]]
    return _cube(path, product, {_number(file): file for file in files if file}, [])


def read_bands(files: list[str]) -> Cube | None:
    bands = {number: file for file in files if (number := _number(file))}
    others = [file for file in files if file not in bands.values()]
    return _cube(files[0], paths.name(files[0])[:40], bands, others) if bands else None


def _number(path: str) -> int:
    """The number of a reflective band, or 0."""
    found = re.fullmatch(BAND_FILE, paths.name(path), re.IGNORECASE)
    number = int(found["number"] or 0) if found else 0
    return number if number in INSTRUMENTS[int(paths.name(path)[3])] else 0


def _cube(path: str, product: str, files: dict[int, str], others: list[str]) -> Cube:
    satellite, level = int(product[3]), int(product[6])
    metadata = beside(path, product, r"_MTL\.(txt|xml|json)")
    # The same keys come again under Level 1, with other values.
    parts = (
        paths.read_bytes(metadata).decode().split("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS") if metadata else []
    )

    def stated(key: str, usual: float) -> float:
        found = re.search(rf'REFLECTANCE_{key}[ =>":]+([-+\d.Ee]+)', parts[1]) if len(parts) > 1 else None
        return float(found[1]) if found else usual

    cubes = []
    for number, file in files.items():
        rule = (stated(f"MULT_BAND_{number}", 2.75e-5), stated(f"ADD_BAND_{number}", -0.2))
        centre, width = map(float, INSTRUMENTS[satellite][number])
        cubes.append(band(file, Band(f"B{number}", centre, width), *(rule if level == 2 else (1, 0))))
    cube = joined_bands(cubes, f"{paths.parent(path).removesuffix(f'/{product}')}/{product}", others)
    cube = with_quality(
        cube, beside(path, product, r"_QA_PIXEL\.TIFF?"), {"bits": FILL | CLOUD}, {"bits": FILL}
    )
    date = f"{product[17:21]}-{product[21:23]}-{product[23:25]}"
    return cube.knowing(kind=f"Landsat {satellite}, Level {level}", date=date)

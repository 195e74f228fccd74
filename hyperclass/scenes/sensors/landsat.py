"""Landsat 4 to 9: scenes and ARD tiles. Level 2 is surface reflectance; Level 1 stays as digital numbers."""

import re

from ...geo import paths
from ...geo.cube import Cube
from .band_files import Layers, joined_bands
from .product_cubes import band, beside, iso_date, matching, nominal, with_quality

_ID = (
    r"(?P<id>L[TECO]0?(?P<satellite>[45789])"
    r"(_(?P<level>L[12][A-Z]{2}|CU|AK|HI)_\d{6}_(?P<day>\d{8})_\d{8}_(?P<collection>\d\d)(_(T1|T2|RT))?"
    r"|\d{6}(?P<day_of_year>\d{7})[A-Z]{3}\d\d))"  # before the collections
)
PRODUCT = rf"{_ID}_MTL\.(txt|xml|json)"
BAND_FILE = (
    rf"{_ID}_(?P<layer>(?P<used>(SR_B(AND)?|TOA_B|B)[1-7]|QA_PIXEL|PIXEL_QA|BQA)|B\d+(_VCID_\d)?"
    r"|(QA|ST|SR|BT|TOA)_\w+|RADSAT_QA|[SV][AZ]A)(_(?!VCID).*)?\.TIFF?"
)

# Each band's centre and width, in nm.
TM = {1: (485, 70), 2: (560, 80), 3: (659, 60), 4: (830, 140), 5: (1650, 200), 7: (2215, 270)}
ETM = {1: (482, 70), 2: (565, 80), 3: (659, 60), 4: (837, 130), 5: (1650, 200), 7: (2215, 260)}
OLI = {1: (443, 16), 2: (482, 60), 3: (562, 57), 4: (655, 37), 5: (865, 28), 6: (1610, 85), 7: (2200, 187)}
INSTRUMENTS = {4: TM, 5: TM, 7: ETM, 8: OLI, 9: OLI}
FILL = 0b1
QUALITY = {  # each collection's layer, and its bits
    "02": ("QA_PIXEL", 0b11110),  # dilated cloud, cirrus, cloud and shadow
    "01": ("BQA", 1 << 4 | 1 << 8 | 1 << 12),  # cloud, and the upper bits of confidence in shadow and cirrus
    None: ("BQA", 1 << 13 | 1 << 15),  # the upper bits of confidence in cirrus and cloud
}
# Collection 1's surface reflectance has names and rules of its own.
OLD_PREFIX, OLD_RULE, OLD_QUALITY = "SR_BAND", (1e-4, 0, -9999), ("PIXEL_QA", 1 << 3 | 1 << 5)


def read_bands(files: list[str]) -> Cube | None:
    name = matching(PRODUCT, files[0]) or matching(BAND_FILE, files[0])
    assert name
    product, satellite, layers = name["id"], int(name["satellite"]), Layers.named(files, BAND_FILE, PRODUCT)
    instrument = INSTRUMENTS[satellite]
    for prefix in ("SR_B", OLD_PREFIX, "B", "TOA_B"):  # an ARD tile has both the first and the last
        if chosen := layers.chosen([f"{prefix}{number}" for number in instrument]):
            break
    if not chosen and not layers.whole:
        return None
    surface = prefix.startswith("SR") or (name["level"] or "").upper().startswith("L2")
    metadata = beside(files[0], product, r"_MTL\.(txt|xml|json)")
    # The same keys come again under Level 1, with other values.
    parts = (
        paths.read_bytes(metadata).decode("latin-1").split("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS")
        if metadata
        else []
    )

    def stated(key: str, usual: float) -> float:
        found = re.search(rf'REFLECTANCE_{key}[ =>":]+([-+\d.Ee]+)', parts[1]) if len(parts) > 1 else None
        return float(found[1]) if found else usual

    cubes = []
    for layer, file in chosen.items():
        number = int(layer[-1])
        own = nominal(f"B{number}", *instrument[number])
        rule = (stated(f"MULT_BAND_{number}", 2.75e-5), stated(f"ADD_BAND_{number}", -0.2))
        scaling = OLD_RULE if prefix == OLD_PREFIX else rule
        cubes.append(band(file, own, *scaling) if surface else band(file, own, units="digital numbers"))
    cube = joined_bands(cubes, f"{paths.parent(files[0]).removesuffix(f'/{product}')}/{product}")
    quality, cloud = OLD_QUALITY if prefix == OLD_PREFIX else QUALITY.get(name["collection"], QUALITY["02"])
    cube = with_quality(cube, quality, layers.get(quality), {"bits": FILL | cloud}, {"bits": FILL})
    return layers.accounted(cube).knowing(
        kind=f"Landsat {satellite}, Level {1 + surface}", date=iso_date(name["day"] or name["day_of_year"])
    )

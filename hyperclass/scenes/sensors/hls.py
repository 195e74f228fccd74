"""Harmonized Landsat and Sentinel-2, version 2: L30 and S30."""

from ...geo import paths
from ...geo.cube import Cube
from .band_files import Layers, joined_bands
from .landsat import OLI
from .product_cubes import band, iso_date, matching, nominal, with_quality
from .sentinel2_metadata import BANDS as MSI

# B10 and B11 of L30 are thermal.
BAND_FILE = (
    r"(?P<id>HLS\.(?P<sensor>[LS]30)\.T\w{5}\.(?P<day>\d{7})T(?P<time>\d{6})\.v2\.\d)[._]"
    r"(?P<layer>(?P<used>B0[1-9]|(?<!L30.{28})B1[0-2]|B8A|Fmask)|B1[01]|[SV][AZ]A)(\.subset)?\.tiff?"
)
# These bands of S30 are adjusted to the responses of OLI's, so that one model serves both.
SHARED = {
    "L30": dict(zip(("B01", "B02", "B03", "B04", "B05", "B06", "B07"), OLI.values(), strict=True)),
    "S30": dict(zip(("B01", "B02", "B03", "B04", "B8A", "B11", "B12"), OLI.values(), strict=True)),
}
BANDS = {"L30": SHARED["L30"] | {"B09": (1373, 20)}, "S30": MSI | SHARED["S30"]}
SCALE, FILL = 1e-4, -9999
CLOUD, NO_DATA = 0b1110, 255  # of Fmask: the bits of cloud, its surroundings and shadow; its fill


def read_bands(files: list[str]) -> Cube | None:
    name = matching(BAND_FILE, files[0])
    assert name
    sensor = name["sensor"].upper()
    layers = Layers.named(files, BAND_FILE)
    cubes = [
        band(file, nominal(label, *BANDS[sensor][label]), SCALE, 0, FILL)
        for label, file in layers.chosen(BANDS[sensor]).items()
    ]
    if not cubes:
        return None
    cube = joined_bands(cubes, f"{paths.parent(files[0])}/{name['id']}")
    cube = layers.by_default(cube, SHARED[sensor], "not a land band of both L30 and S30")
    cube = with_quality(cube, "Fmask", layers.get("FMASK"), {"bits": CLOUD}, {"codes": [NO_DATA]})
    return layers.accounted(cube).knowing(kind=f"HLS {sensor}", date=iso_date(name["day"]), time=name["time"])

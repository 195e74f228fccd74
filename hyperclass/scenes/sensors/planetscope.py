"""PlanetScope's ortho scenes and composites, of four or eight bands."""

import re

from ...core.bands import Band
from ...geo import paths
from ...geo.cube import Cube
from ...geo.rasters import open_raster
from .product_cubes import TOP_OF_ATMOSPHERE, beside, filled_with, iso_date, matching, with_quality

_SCENE = r"\d{8}_\d{6}(_\d+)?_[\da-f]{4}_3B"
_COMPOSITE = r"(.*_)?composite"
_TOOLS = r"(_(8b|harmonized|clip|toar|reproject|coreg\w*?|file_format))*\.tiff?"  # each adds to the name
PRODUCT = rf"({_SCENE}_AnalyticMS(_SR)?|{_COMPOSITE}){_TOOLS}"
RANKED = (
    rf"(?P<id>{_SCENE})_AnalyticMS_SR_8b{_TOOLS}",
    rf"(?P<id>{_SCENE})_AnalyticMS_SR{_TOOLS}",
    rf"(?P<id>{_SCENE}|{_COMPOSITE})(_AnalyticMS)?{_TOOLS}",
    rf"(?P<id>{_SCENE}|{_COMPOSITE})_(\w*udm2?|Visual){_TOOLS}",
)
# The centres and widths of SuperDove's bands, in nm. Four-band products have every other one.
BANDS = (
    Band("coastal_blue", 443.0, 20.0), Band("blue", 490.0, 50.0), Band("green_i", 531.0, 36.0),
    Band("green", 565.0, 36.0), Band("yellow", 610.0, 20.0), Band("red", 665.0, 31.0),
    Band("rededge", 705.0, 15.0), Band("nir", 865.0, 40.0),
)  # fmt: skip
CLOUD_LAYERS = (2, 3, 4, 5)  # of udm2: shadow, light haze, heavy haze and cloud
CLOUD_BIT = 0b10  # of the older udm


def identify(path: str) -> str | None:
    """Anyone may call a file composite.tif. Planet's comes with a mask or metadata."""
    known = re.match(_SCENE, paths.name(path), re.I) or beside(path, _id(path), r"_(udm2.*|metadata\.json)")
    return paths.name(path) if known else None


def read(path: str) -> Cube | None:
    cube = open_raster(path)
    if len(cube.channels) not in (4, 8) or cube.reader.dtype.itemsize == 1:
        return None
    cube = filled_with(cube.with_channels(band=BANDS if len(cube.channels) == 8 else BANDS[1::2]), 0)
    if cube.reader.dtype.kind != "f":
        cube = _scaled(cube, path)
    if mask := _companion(path, r"_udm2.*\.tiff?"):
        cube = with_quality(cube, "udm2", mask, {"bands": CLOUD_LAYERS, "bits": 1})
    else:
        cube = with_quality(cube, "udm", _companion(path, r"_\w*udm.*\.tiff?"), {"bits": CLOUD_BIT})
    day, time = paths.name(path).split("_")[:2] if matching(f"{_SCENE}.*", path) else ("", "")
    return cube.knowing(kind="PlanetScope", date=iso_date(day), time=time, rgb=())


def _scaled(cube: Cube, path: str) -> Cube:
    kind = paths.name(path).lower() if matching(f"{_SCENE}.*", path) else _ordered(path)
    if re.search(r"analytic\w*_sr(?![a-z])", kind):
        return cube.with_channels(scale=1e-4).knowing(units="reflectance")
    if "_toar" in kind:
        return cube.with_channels(scale=1e-4).knowing(units=TOP_OF_ATMOSPHERE)
    if not re.search(r"analytic(_8b)?_udm2|analyticms(?!\w*_(metadata|dn_udm))", kind):
        return cube.noting("Its order's manifest.json is not with it, so its values stay as stored.")
    eight = "_8b" if len(cube.channels) == 8 else ""
    if metadata := _companion(path, rf"_AnalyticMS{eight}_metadata.*\.xml"):
        gains = [
            float(e.text or "") for e in paths.read_xml(metadata).iterfind(".//{*}reflectanceCoefficient")
        ]
        if len(gains) == len(cube.channels):
            return cube.with_channels(scale=gains).knowing(units=TOP_OF_ATMOSPHERE)
    return cube.with_channels(scale=0.01).knowing(units="radiance")


def _ordered(path: str) -> str:
    """A composite's name does not say what it is of. The order's manifest or its name do."""
    folder = paths.parent(path)
    manifest = paths.find(folder, r"manifest\.json") or paths.find(paths.parent(folder), r"manifest\.json")
    text = paths.read_bytes(manifest).decode(errors="replace") if manifest else ""
    return f"{text} {' '.join(paths.shown(path).split('/')[-4:])}".lower()


def _companion(path: str, ending: str) -> str | None:
    """A clipped scene may lie beside the whole one, each with its own."""
    clipped = "(?=.*_clip)" if "_clip" in paths.name(path).lower() else "(?!.*_clip)"
    return beside(path, _id(path), clipped + ending) or beside(path, _id(path), ending)


def _id(path: str) -> str:
    found = re.match(f"{_SCENE}|{_COMPOSITE}", paths.name(path), re.IGNORECASE)
    return found[0] if found else ""

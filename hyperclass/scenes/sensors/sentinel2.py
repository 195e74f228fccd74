"""Sentinel-2 Levels 1C and 2A: ESA's SAFE layout, and the band files that STAC catalogues serve."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from ...core.addresses import is_plain
from ...core.errors import warn
from ...core.units import UNKNOWN_OFFSET
from ...geo import paths
from ...geo.cube import Cube
from ...geo.masks import Polygons
from .band_files import Layers, joined_bands
from .product_cubes import band, iso_date, leaving_out, matching, nominal, with_quality
from .sentinel2_metadata import BANDS, Metadata, stac_items

ASSETS = "COASTAL BLUE GREEN RED REDEDGE1 REDEDGE2 REDEDGE3 NIR NIR08 NIR09 CIRRUS SWIR16 SWIR22"
ALIASES = dict(zip(ASSETS.split(), BANDS, strict=True))  # Earth Search's names
ALIASES |= {f"B{n}": f"B0{n}" for n in range(1, 10)} | {"SWIR1": "B11", "SWIR2": "B12"}
_ITEM = r"S2[A-D]_(\w+_L(1C|2A)|MSIL(1C|2A)_\w+T\d{6})"
PRODUCT = r"MTD_MSIL(1C|2A)\.xml"
BAND_FILE = (
    rf"((?P<id>T\d\d[A-Z]{{3}}_\d{{8}}T\d{{6}}|{_ITEM})[_.-])?"
    rf"(?P<layer>(?P<used>B0[1-9]|B1[0-2]|B8A|{'|'.join(ALIASES)}|SCL|MSK_CL(ASSI|OUDS)_B00)"
    r"|TCI|AOT|WVP|(L2A_)?PVI|CLD|SNW|MSK_\w+?|visual|(rendered_)?preview|overview|thumbnail|cloud|snow)"
    r"([_-]\d\dm)?(-jp2)?\.(jp2|tiff?|gml)"
)
LAND = [name for name in BANDS if name not in ("B01", "B09", "B10")]
FILL, CLOUD = (0, 1), (3, 8, 9, 10)  # scene classes: no data, defective; shadow, two of cloud, cirrus
CLOUD_LAYERS = (0, 1)  # of MSK_CLASSI: opaque cloud and cirrus; the third is snow


def identify(path: str) -> str | None:
    """Any sensor may have a B02.tif or a blue.tif, so its folder must show that it is Sentinel-2's."""
    if not (name := matching(BAND_FILE, path)):  # the metadata
        return identify(first) if (first := _first_band(path)) else path
    home = _home(path)
    if "/GRANULE/" in path:
        return home
    if name["id"]:
        return name["id"].upper()
    files = paths.members(home, _depth(home, path))
    layers, names = set(map(_layer, files)), " ".join(map(paths.name, files)).upper()
    telltale = (
        "SCL" in layers
        or re.search("MTD_MSIL|B8A|REDEDGE3", names)
        or ("B12." in names and "B10" not in layers)
    )
    known = re.match(_ITEM, paths.name(home), re.I) or (
        layers & set(BANDS) and (telltale or stac_items(home))
    )
    return home if known else None


def read_bands(files: list[str]) -> Cube | None:
    whole = any(matching(PRODUCT, file) for file in files)
    given = [file for file in files if matching(BAND_FILE, file)]
    first = next(iter(given), None) or _first_band(files[0]) or files[0]
    home, product = _home(first), identify(first)
    there = [
        file
        for file in paths.members(home, _depth(home, first))
        if _layer(file) and identify(file) == product
    ]
    layers = Layers(_finest(given), _finest(there), whole)
    if not (chosen := layers.chosen(BANDS)) and not whole:
        return None
    root = home.rpartition("/GRANULE/")[0] or home
    name = matching(BAND_FILE, next(iter(chosen.values()), ""))
    own = (name and name["id"]) or ""
    where = f"{root}/{own}" if own and root == home and paths.name(root) != own else root
    metadata = Metadata.beside(root, own)
    stored = {
        label: band(file, nominal(label, metadata.centre(label), BANDS[label][1]), units=UNKNOWN_OFFSET)
        for label, file in chosen.items()
    }
    cubes = {label: metadata.scaled(cube, chosen[label]) for label, cube in stored.items()}
    if any(cube.facts.units == UNKNOWN_OFFSET for cube in cubes.values()) or metadata.is_belied(
        cubes.values()
    ):
        cubes = stored
        warn(
            f"Nothing with {paths.shown(where)} settles whether 1000 was added to its values, so its offset "
            "is unknown and they stay as stored. Put its STAC item or product metadata beside the bands, or "
            "state `scale` and `offset`."
        )
    cube = layers.by_default(
        joined_bands(list(cubes.values()), where), LAND, "made to measure the atmosphere"
    )
    cube = layers.accounted(_with_clouds(cube, layers))
    cube = leaving_out(cube, [name for name in LAND if whole and name not in chosen], "not in the product")
    strangers = [
        file for file in paths.siblings(first) if not _layer(file) and matching(r".*\.(tiff?|jp2)", file)
    ]
    cube = leaving_out(cube, map(paths.name, strangers), "not a layer of the product")
    level = f", Level {metadata.level}" if metadata.level else ""
    return cube.knowing(kind=f"Sentinel-2{level}", date=iso_date(metadata.day))


def _with_clouds(cube: Cube, layers: Layers) -> Cube:
    if classes := layers.get("SCL"):
        return with_quality(cube, "SCL", classes, {"codes": FILL + CLOUD}, {"codes": FILL})
    if not (outlines := layers.get("MSK_CLOUDS_B00")):  # as Level 1C had them before baseline 04.00
        return with_quality(cube, "MSK_CLASSI", layers.get("MSK_CLASSI_B00"), {"bands": CLOUD_LAYERS})
    import shapely

    def ring(element: Element) -> np.ndarray:
        points = np.array((element.text or "").split(), float).reshape(
            -1, int(element.get("srsDimension", 2))
        )
        return np.column_stack(~cube.frame.transform @ (points[:, 0], points[:, 1]))

    polygons = paths.read_xml(outlines).iterfind(".//{*}Polygon")
    rings = [[ring(element) for element in polygon.iterfind(".//{*}posList")] for polygon in polygons]
    shapes = np.array([shapely.Polygon(outer, holes) for outer, *holes in rings], object)
    cube = replace(cube, clouds=(Polygons(shapes, inside=True),))
    return cube.knowing(masked_by=("MSK_CLOUDS",), files=(*cube.facts.files, outlines))


def _home(path: str) -> str:
    """The folder that holds all of a granule's files."""
    path = Path(path).absolute().as_posix() if is_plain(path) else path
    granule = re.match(r".*/GRANULE/[^/]+", path)
    return granule[0] if granule else re.sub(r"/R\d\dm$", "", paths.parent(path))


def _depth(home: str, path: str) -> int:
    """Its files may be sorted into folders by resolution, but other folders are other scenes."""
    return 3 if "/GRANULE/" in home else 2 if re.search(r"(^|/)R\d\dm/", path) else 1


def _first_band(metadata: str) -> str | None:
    folder = paths.parent(metadata)
    files = paths.members(f"{folder}/GRANULE") or paths.members(folder, 2)
    return next((file for file in files if _layer(file) in BANDS), None)


def _layer(path: str) -> str:
    name = found["layer"].upper() if (found := matching(BAND_FILE, path)) else ""
    return ALIASES.get(name, name)


def _finest(files: list[str]) -> dict[str, str]:
    """Each layer's file. Where there are a GeoTIFF and a JPEG 2000, the first is quicker to read."""

    def cost(path: str) -> tuple[int, bool]:
        metres = re.findall(r"[_R-](\d\d)m[./]", path)
        return int(metres[-1]) if metres else 0, path.lower().endswith(".jp2")

    best = {_layer(file): file for file in sorted(files, key=cost, reverse=True)}
    return {name: best[name] for name in map(_layer, files)}

"""EnMAP Level 2A."""

from ...geo import paths
from ...geo.cube import Cube
from .product_cubes import beside, dlr_product, with_quality

PRODUCT = r"(?P<id>ENMAP01-_+L2A-.*)-(METADATA\.XML|SPECTRAL_IMAGE(_COG)?\.(TIFF?|BSQ|BIL|BIP|JP2|HDR))"
RANKED = (PRODUCT, r"(?P<id>ENMAP01-_+L2A-.*)-QL_.*")
TAGS = ("wavelengthCenterOfBand", "FWHMOfBand", "GainOfBand", "OffsetOfBand")
EMPTY = ((1325, 1435),)  # nm; the product holds only background here


def read(path: str) -> Cube | None:
    if not (cube := dlr_product(path, "EnMAP, Level 2A", "specific/bandCharacterisation/bandID", TAGS)):
        return None
    product = paths.name(path).rpartition("-")[0]
    for layer in (f"QL_QUALITY_{kind}" for kind in ("CLOUD", "CLOUDSHADOW", "CIRRUS")):
        cube = with_quality(cube, layer, beside(path, product, rf"-{layer}(_COG)?\.TIFF?"), {})
    return cube.without_ranges(EMPTY)

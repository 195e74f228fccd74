"""EnMAP Level 2A."""

from ...geo import paths
from ...geo.cube import Cube
from .product_cubes import beside, dlr_product, with_quality

PRODUCT = r"(?P<id>ENMAP01-_+L2A-.*)-(METADATA\.XML|SPECTRAL_IMAGE(_COG)?\.(TIFF?|BSQ|BIL|BIP|JP2|HDR))"
TAGS = ("wavelengthCenterOfBand", "FWHMOfBand", "GainOfBand", "OffsetOfBand")
EMPTY = ((1325, 1435),)  # nm; the product holds only background here


def read(path: str) -> Cube | None:
    if not (cube := dlr_product(path, "EnMAP, Level 2A", "specific/bandCharacterisation/bandID", TAGS)):
        return None
    product = paths.name(path).rpartition("-")[0]
    layers = [
        beside(path, product, rf"-QL_QUALITY_{kind}(_COG)?\.TIFF?")
        for kind in ("CLOUD", "CLOUDSHADOW", "CIRRUS")
    ]
    for layer in [layer for layer in layers if layer] or layers[:1]:
        cube = with_quality(cube, layer, {})
    return cube.without_ranges(EMPTY)

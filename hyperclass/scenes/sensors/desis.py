"""DESIS Level 2A."""

from ...geo import paths
from ...geo.cube import Cube
from .product_cubes import beside, dlr_product, with_quality

PRODUCT = r"(?P<id>DESIS-HSI-L2A-.*)-(METADATA\.XML|SPECTRAL_IMAGE\.(TIFF?|HDR))"
RANKED = (PRODUCT, r"(?P<id>DESIS-HSI-L2A-.*)-QL_.*")
TAGS = ("wavelengthCenterOfBand", "wavelengthWidthOfBand", "gainOfBand", "offsetOfBand")
CLOUD_LAYERS = (0, 5, 6)  # of QL_QUALITY-2: shadow, cloud over land, cloud over water


def read(path: str) -> Cube | None:
    if not (cube := dlr_product(path, "DESIS, Level 2A", ".//bandCharacterisation/band", TAGS)):
        return None
    quality = beside(path, paths.name(path).rpartition("-")[0], r"-QL_QUALITY-2\.TIFF?")
    return with_quality(cube, "QL_QUALITY-2", quality, {"bands": CLOUD_LAYERS, "bits": 1})

"""Results as GeoTIFFs with their QGIS styles, and back."""

from .layout import Layout
from .reading import is_map, open_map, read_layers, scene_of
from .writing import Written, is_written, write, write_classes

__all__ = [
    "Layout",
    "Written",
    "is_map",
    "is_written",
    "open_map",
    "read_layers",
    "scene_of",
    "write",
    "write_classes",
]

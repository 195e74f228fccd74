"""Files, products and xarray objects as one kind of lazy cube."""

from .areas import area_shapes
from .description import describe, filled_share
from .lazy import Encoded
from .opening import encoded, file_band, is_foreign, name_of, open_scene, origin
from .origins import Origin
from .pictures import ColourBands, colour_bands, preview, stretch
from .pixels import empty_bands, probe, read_pixels, read_window
from .sources import split_sources

__all__ = [
    "ColourBands",
    "Encoded",
    "Origin",
    "area_shapes",
    "colour_bands",
    "describe",
    "empty_bands",
    "encoded",
    "file_band",
    "filled_share",
    "is_foreign",
    "name_of",
    "open_scene",
    "origin",
    "preview",
    "probe",
    "read_pixels",
    "read_window",
    "split_sources",
    "stretch",
]

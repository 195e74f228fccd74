"""The user's labels, in any form, as samples with a class, a group and a position."""

from .coverage import polygon_runs
from .overlay import Overlay
from .placing import in_pixels
from .rasters import ClassRaster, open_class_raster
from .reading import open_labels, read_labels
from .samples import Design, NoLabelsOnScene, Notes, Samples, Spectra, Window
from .vectors import LEGEND_TAG, open_table, read_shapes

__all__ = [
    "LEGEND_TAG",
    "ClassRaster",
    "Design",
    "NoLabelsOnScene",
    "Notes",
    "Overlay",
    "Samples",
    "Spectra",
    "Window",
    "in_pixels",
    "open_class_raster",
    "open_labels",
    "open_table",
    "polygon_runs",
    "read_labels",
    "read_shapes",
]

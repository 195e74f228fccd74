"""The names of the files that go with a map."""

from pathlib import Path
from typing import Self

from ..core.errors import InputError
from ..core.files import PathLike

PART_TAG = "hyperclass_part"  # says which of the rasters beside a map this is
BY_CLASS = {"p_value": "p-values", "probability": "probabilities"}  # a result's variables, and their parts


class Layout:
    def __init__(self, path: Path) -> None:
        self.layers = path.with_suffix(".qlr")
        self.map = path
        self.style = style_of(path)
        self.rejections = path.with_suffix(".rejections.vrt")
        self.rgb_link = path.with_suffix(".rgb.vrt")
        self.rgb = path.with_suffix(".rgb.tif")
        self.classes = path.with_suffix(".classes.tif")
        self.classes_style = style_of(self.classes)
        self.p_values = path.with_suffix(".p-values.tif")
        self.probabilities = path.with_suffix(".probabilities.tif")
        self.model = path.with_suffix(".model")
        self.picture = path.with_suffix(".png")
        self.report = path.with_suffix(".html")

    @classmethod
    def checked(cls, path: PathLike) -> Self:
        path = Path(path).expanduser()
        if path.suffix.lower() not in (".tif", ".tiff"):
            raise InputError(
                f"A map is a GeoTIFF, but {path} is not named as one. Give a file ending in .tif."
            )
        return cls(path)

    @property
    def by_class(self) -> dict[str, Path]:
        """The rasters with a band for each class, by the variable that they hold."""
        return dict(zip(BY_CLASS, (self.p_values, self.probabilities), strict=True))

    @property
    def paths(self) -> list[Path]:
        return list(vars(self).values())


def style_of(raster: Path) -> Path:
    """Where QGIS looks for a raster's default style."""
    return raster.with_suffix(".qml")


def caches_of(raster: Path) -> list[Path]:
    """GDAL's statistics, overviews and mask of a raster, which would override a new one's."""
    return [raster.with_name(raster.name + suffix) for suffix in (".aux.xml", ".ovr", ".msk")]


def crs_file_of(raster: Path) -> Path:
    """Where GDAL looks for a CRS that a GeoTIFF cannot hold."""
    return caches_of(raster)[0]

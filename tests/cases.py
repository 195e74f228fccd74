"""One clean case for tests to vary: a 64 x 64 scene of 6 named bands in UTM, 3 classes, 30 polygons."""

import geopandas as gpd
import numpy as np
import rasterio
from affine import Affine
from shapely import box

CRS = "EPSG:32633"
TRANSFORM = Affine(30, 0, 500_000, 0, -30, 5_800_000)
NAMES = ["blue", "green", "red", "nir", "swir1", "swir2"]
WAVELENGTHS = [482.0, 562.0, 655.0, 865.0, 1610.0, 2200.0]
SPECTRA = {
    1: [0.10, 0.13, 0.17, 0.24, 0.33, 0.27],
    2: [0.04, 0.07, 0.05, 0.34, 0.17, 0.08],
    3: [0.06, 0.07, 0.05, 0.05, 0.03, 0.02],
}


def truth():
    """The class of every pixel: a patchwork of 8 x 8 fields."""
    return np.kron(np.add.outer(np.arange(8), np.arange(8)) % 3 + 1, np.ones((8, 8), int))


def cube():
    """Reflectance (band, y, x), in which each field differs a little from the others of its class."""
    rng = np.random.default_rng(0)
    spectra = np.array(list(SPECTRA.values()))[truth() - 1].transpose(2, 0, 1)
    fields = np.kron(rng.normal(0, 0.012, (6, 8, 8)), np.ones((8, 8)))
    return (spectra + fields + rng.normal(0, 0.015, spectra.shape)).round(4).astype("float32")


def polygons():
    """The inner 6 x 6 pixels of 30 of the fields, with their class in the column `class`."""
    corners = [(8 * (i // 8) + 1, 8 * (i % 8) + 1) for i in range(2, 62, 2)]
    shapes = [box(*TRANSFORM @ (col, row + 6), *TRANSFORM @ (col + 6, row)) for row, col in corners]
    return gpd.GeoDataFrame({"class": [truth()[corner] for corner in corners]}, geometry=shapes, crs=CRS)


def write_raster(path, values, names=(), wavelengths=(), scale=None, **profile):
    count, height, width = values.shape
    profile = {"driver": "GTiff", "crs": CRS, "transform": TRANSFORM} | profile
    with rasterio.open(
        path, "w", width=width, height=height, count=count, dtype=values.dtype, **profile
    ) as dst:
        dst.write(values)
        for index, name in enumerate(names, 1):
            dst.set_band_description(index, name)
        for index, wavelength in enumerate(wavelengths, 1):
            dst.update_tags(index, wavelength=wavelength, wavelength_units="nm")
        if scale:
            dst.scales = [scale] * count
    return path


def forgetting(result):
    """The result as another process would get it, without the model and scene that are in memory."""
    return result.drop_attrs(deep=False).assign_attrs(hyperclass=result.attrs["hyperclass"])

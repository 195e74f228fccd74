import cases
import geopandas as gpd
import numpy as np
import pytest
import xarray as xr
from rasterio.crs import CRS

from hyperclass.core.provenance import ATTRIBUTE
from hyperclass.core.results import ErrorCurve, MapInfo, Thresholds
from hyperclass.geo.grid import Grid


@pytest.fixture(scope="session")
def make_map():
    """A result with these classes (0 is no data), as `classify` would give it."""

    def make(classes, rejected=False, legend=None, transform=cases.TRANSFORM, crs=cases.CRS):
        grid = Grid(*classes.shape, transform, crs and CRS.from_user_input(crs))
        blank = np.where(classes > 0, 0, np.nan)
        layers = {"class": classes, "confidence": 1 - 0.9 * rejected, "credibility": 1, "rejected": rejected}
        legend = legend or {int(code): str(code) for code in np.unique(classes[classes > 0])}
        curve = ErrorCurve([0, 1], [0, 1], [[1, 1], [1, 1]], [[0.1, 0.1], [0.1, 0.1]])
        return xr.Dataset(
            {name: (("y", "x"), (layer + blank).astype("float32")) for name, layer in layers.items()},
            grid.coords(),
            {ATTRIBUTE: MapInfo(legend, Thresholds(0.5, 0.1), curve).to_json()},
        )

    return make


@pytest.fixture(scope="session")
def make_points():
    def make(rows, cols, classes, transform=cases.TRANSFORM, crs=cases.CRS):
        x, y = transform @ (np.asarray(cols) + 0.5, np.asarray(rows) + 0.5)
        return gpd.GeoDataFrame({"class": classes}, geometry=gpd.points_from_xy(x, y), crs=crs)

    return make


@pytest.fixture(scope="session")
def place():
    """The rows and columns of points on the clean grid."""
    return lambda points: tuple(
        np.floor(~cases.TRANSFORM @ (points.geometry.x, points.geometry.y)).astype(int)[::-1]
    )


@pytest.fixture(scope="session")
def flawed():
    """The clean case's truth with errors, most of them among the rejected pixels: classes and rejections."""
    rng = np.random.default_rng(0)
    truth = cases.truth()
    rejected = rng.random(truth.shape) < 0.2
    wrong = rng.random(truth.shape) < np.where(rejected, 0.6, 0.15)
    return np.where(wrong, np.where(truth == 1, 2, 1), truth), rejected

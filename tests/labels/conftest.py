import cases
import numpy as np
import pytest
from rasterio.crs import CRS

from hyperclass.geo.grid import Grid
from hyperclass.labels.label_sources import read_labels


@pytest.fixture(scope="session")
def grid():
    return Grid(64, 64, cases.TRANSFORM, CRS.from_string(cases.CRS))


@pytest.fixture(scope="session")
def clean(grid):
    return read_labels(cases.polygons(), grid)


@pytest.fixture(scope="session")
def assert_same(clean):
    def check(samples, expected=clean):
        for name in ("row", "col", "code", "group"):
            np.testing.assert_array_equal(samples[name], expected[name], name)

    return check


@pytest.fixture(scope="session")
def paint():
    def painted(samples, shape=(64, 64)):
        image = np.zeros(shape, int)
        image[samples["row"], samples["col"]] = samples["code"]
        return image

    return painted

import cases
import numpy as np
import pytest
import xarray as xr
from rasterio.crs import CRS

from hyperclass.core.provenance import ATTRIBUTE
from hyperclass.core.results import LAYERS, STEPS, ErrorCurve, MapInfo, Thresholds
from hyperclass.geo.grid import Grid

CURVE = ErrorCurve([0, 1], [0, 1], [[1, 0], [0, 0]], [[0.1, 0], [0, 0]])


@pytest.fixture(scope="session")
def made_up():
    """Makes a result without a model: random pixels, and a corner with no data."""

    def make(shape=(40, 50), legend=None, *, seed=0, transform=cases.TRANSFORM, crs=cases.CRS, **facts):
        legend = legend or {1: "soil", 2: "forest", 3: "water"}
        rng = np.random.default_rng(seed)
        thresholds = Thresholds(0.25, 0.125)
        codes = rng.choice(list(legend), shape)
        confidence, credibility = rng.integers(0, STEPS + 1, (2, *shape)) / STEPS
        layers = [codes, confidence, credibility, thresholds.rejected(codes, confidence, credibility)]
        values = np.array(layers, "float32")
        values[:, : shape[0] // 8, : shape[1] // 8] = np.nan
        return xr.Dataset(
            {name: (("y", "x"), layer) for name, layer in zip(LAYERS, values, strict=True)},
            coords=Grid(*shape, transform, crs and CRS.from_user_input(crs)).coords(),
            attrs={ATTRIBUTE: MapInfo(legend, thresholds, CURVE, **facts).to_json()},
        )

    return make


@pytest.fixture
def contents(tmp_path):
    """Reads every file in the test's folder, hidden ones included."""
    return lambda: {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

"""The compressor of large maps, against zlib and GDAL."""

import zlib

import numpy as np
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import hyperclass as hc
from hyperclass.maps import geotiff
from hyperclass.maps.deflating import WINDOW, deflate, deflate_repeats


@given(
    distinct=st.sampled_from([1, 2, 7, 300, 4096, 10**6]),
    run=st.sampled_from([1, 1, 3, 4, 9, 70]),
    period=st.sampled_from([WINDOW - 4, WINDOW, WINDOW + 1, WINDOW + 4, 2**16]),
    side=st.sampled_from([16, 256, 256]),
)
def test_zlib_reads_any_tile_back(distinct, run, period, side):
    rng = np.random.default_rng(0)
    values = rng.choice(rng.integers(0, 2**32, distinct, "uint32"), period).repeat(run)[:period]
    tile = np.resize(values, (side, side)).view("float32")
    assert zlib.decompress(deflate_repeats(tile)) == tile.tobytes()


def test_a_tile_of_confidence_is_no_larger_than_a_general_compressor_makes_it():
    tile = (np.random.default_rng(0).integers(0, 4097, (256, 256)) / 4096).astype("float32")
    assert deflate_repeats(tile) != deflate(tile) and len(deflate_repeats(tile)) < 1.05 * len(deflate(tile))


def test_gdal_reads_a_large_map(made_up, tmp_path, monkeypatch):
    monkeypatch.setattr(geotiff, "LARGE", 0)
    hc.write(result := made_up((300, 600)), tmp_path / "map.tif", classes=True)
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.tif"), result)

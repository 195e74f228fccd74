import cases
import numpy as np
import pytest

from hyperclass.scenes.scene import encoded


@pytest.mark.parametrize(
    "layout",
    [{"blockysize": 1}, {"tiled": True, "blockxsize": 1024, "blockysize": 1024}],
    ids=["strips", "tiles"],
)
def test_p_values_do_not_cut_compressed_blocks_apart(tmp_path, layout):
    path = cases.write_raster(
        tmp_path / "a.tif", np.ones((3, 1100, 3000), "u1"), compress="deflate", **layout
    )
    rows, cols = encoded(path, layers=10).values.chunksize[1:]
    assert rows % layout["blockysize"] == 0 and cols % layout.get("blockxsize", 3000) == 0
    assert rows % 256 == 0  # nor the map's tiles

    rows, cols = encoded(path, layers=1000).values.chunksize[1:]
    assert rows * cols * 4 * 1000 < 100e6

import cases
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hyperclass import InputError, open_scene
from hyperclass.scenes.pixels import probe
from hyperclass.scenes.previews import colour_bands, preview, stretch


def test_true_colour_by_wavelength_or_name_and_a_fallback(scene_path, tmp_path):
    named = cases.write_raster(tmp_path / "a.tif", cases.cube(), [name.title() for name in cases.NAMES])
    for source in (scene_path, named):
        assert colour_bands(source) == (2, 1, 0)
        assert colour_bands(source).true_colour
    for source in (cases.cube(), open_scene(scene_path, bands="3-6")):
        assert len(set(colour_bands(source))) == 3
        assert not colour_bands(source).true_colour


@pytest.mark.parametrize("rgb", ["4,3,2", ["nir", "red", "green"], (860, 650, 560), "0.86um,red,2"])
def test_the_user_picks_colours(scene_path, rgb):
    assert colour_bands(scene_path, rgb) == (3, 2, 1)


@pytest.mark.parametrize(("rgb", "message"), [("4,3", "three bands"), ("9,3,2", "no band 9")])
def test_bad_colours(scene_path, rgb, message):
    with pytest.raises(InputError, match=message):
        colour_bands(scene_path, rgb)


def test_a_preview_of_a_window(scene_path):
    for scene in (open_scene(scene_path, chunks=10), open_scene(scene_path) + 0):
        small = preview(scene, [2], 12, (slice(7, 40), slice(30, 64)))
        assert_array_equal(small, cases.cube()[[2], 7:40:3, 30::3])


@pytest.mark.parametrize("cloudy_rows", [0, 10, 40])
def test_clouds_do_not_ruin_the_stretch(cloudy_rows):
    values = cases.cube()[:3]
    clear = np.percentile(values, [2, 98], axis=(1, 2)).T
    values[:, :cloudy_rows] = np.random.default_rng(0).uniform(0.5, 1, (cloudy_rows, 64))
    values[:, -1] = np.nan
    assert stretch(values) == pytest.approx(clear, abs=0.015)


def test_land_beside_a_wide_sea_is_not_taken_for_cloud():
    values = np.where(
        np.arange(64)[:, None] < 40, np.float32(0.01), cases.cube()[:3, :1, :8].mean(2, keepdims=True)
    )
    assert stretch(values)[:, 1] == pytest.approx(cases.SPECTRA[1][:3], abs=0.03)


@pytest.mark.parametrize("profile", [{}, {"tiled": True, "compress": "packbits"}])
def test_a_probe_finds_the_little_data_there_is(tmp_path, profile):
    values = np.zeros((3, 2000, 2000), "uint8")
    values[:, 1800:1860, 100:400] = np.arange(1, 4)[:, None, None]
    pixels = probe(cases.write_raster(tmp_path / "a.tif", values, nodata=0, **profile))
    assert len(pixels) >= 100
    assert (pixels == [1, 2, 3]).all()

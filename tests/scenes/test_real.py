"""Real products, against values read from them with other software."""

import shutil

import cases
import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenes import products

from hyperclass import open_scene
from hyperclass.core.band_matching import match
from hyperclass.core.bands import Bands
from hyperclass.geo.grid import Grid
from hyperclass.scenes.pixels import read_pixels

pytestmark = pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")


@pytest.mark.parametrize(
    ("source", "band", "row", "col", "value"),
    [
        ("indian_pines/cube.tif", 2, 0, 0, 4142),
        ("potsdam_enmap/cube.tif", 100, 16, 80, 0.3105),
        ("nc_landsat7", "70", 200, 200, 40),
        ("berlin_enmap_sim/envi.hdr", 2, 1, 2, 359),
        ("berlin_enmap_sim/enmap.tif", "465nm", 1, 2, 359),
        ("products/landsat/*008059*", "B4", 197, 240, 0.030175),
        ("products/landsat/*098084*/*MTL.xml", "B5", 24, 52, 0.204305),
        ("products/sentinel2/*T29UNU*", "B8A", 601, 790, 0.3081),
        ("products/sentinel2/*T22HBD*/MTD_MSIL2A.xml", "B4", 50, 50, 0.0368),
        ("products/sentinel2/*T01UBT*", "B04", 50, 50, 0.6553),
        ("products/neon/ex.h5", "669nm", 3, 7, 0.0216),
        ("products/aviris_ng/ang2016*img", "376nm", 1, 2, 0.6637876),
        ("products/aviris_ng/ang2017*.hdr", 1, 1, 2, 7.551957),
        ("products/envi/envi_wl_implicit_um.hdr", "500nm", 1, 2, 17),
        ("products/envi/cubus_gamsberg_subset", 1, 1, 2, 642.7563),
    ],
)
def test_known_values(real, source, band, row, col, value):
    scene = open_scene(real / source, bands=band, keep_clouds=True)
    assert read_pixels(scene, [row], [col]).item() == pytest.approx(value, rel=1e-5)


def test_cloud_masks(real):
    assert open_scene(real / "products/landsat/*008059*", bands="B5").count() == pytest.approx(21334, abs=10)
    scene = open_scene(real / "products/sentinel2/*T29UNU*", bands="B04")
    assert scene.count() == pytest.approx(1830**2 - 1353830 - 205725 - 1192110, rel=1e-3)


def test_band_files_are_masked_each_on_its_own(real):
    assert open_scene(real / "nc_landsat7/lsat7*").count(["y", "x"]).values.tolist() == [183418] * 5 + [
        135092
    ]


@pytest.mark.parametrize("name", ["potsdam_bil_bigendian.hdr", "potsdam_bip.bip"])
def test_envi_copies_equal_their_geotiff(real, name):
    copy, window = (
        open_scene(real / "products/envi/derived" / name),
        open_scene(real / "potsdam_enmap/cube.tif")[:, :12, 64:80],
    )
    assert_array_equal(copy, window)
    assert Grid.of(copy).transform == Grid.of(window).transform
    assert match(Bands.of(copy), Bands.of(window)) == (list(range(218)), None)


def test_enmap_is_resampled_from_neon(real):
    enmap = Bands.of(open_scene(real / "potsdam_enmap/cube.tif", bands="420-1320nm,1460-1780nm,1970-2440nm"))
    neon = Bands.of(open_scene(real / "products/neon/ex.h5"))
    indices, weights = match(enmap, neon)
    assert weights @ neon.wavelengths[indices] == pytest.approx(enmap.wavelengths, abs=0.6)


def test_a_rotated_aviris_header(real, tmp_path):
    header = shutil.copy(next(real.glob("products/aviris_ng/header_only/*.hdr")), tmp_path)
    with (tmp_path / header.removesuffix(".hdr")).open("wb") as file:
        file.truncate(648 * 3609 * 4)
    expected = 3.864353, 3.479479, 581226.666764, 3.479479, -3.864353, 7916192.56364
    assert tuple(open_scene(header).rio.transform())[:6] == pytest.approx(expected, abs=1e-5)


def test_enmap_metadata(real, tmp_path):
    metadata = shutil.copy(next(real.glob("products/enmap/*/*METADATA.XML")), tmp_path)
    cases.write_raster(
        metadata.replace("METADATA.XML", "SPECTRAL_IMAGE.TIF"), np.tile(np.int16([0, 500]), (218, 1, 1))
    )
    scene = open_scene(tmp_path)
    assert scene.wavelength.values[[0, -1]].tolist() == [423.03, 2438.6]
    assert_array_equal(scene[0, 0], [np.nan, 500 * np.float32(1e-4)])


def test_emit_lookup_table_and_mask(real, tmp_path):
    with h5py.File(shutil.copy(next(real.glob("products/emit/*MASK*")), tmp_path)) as file:
        layers, table = file["mask"][()], (file["location/glt_y"][()], file["location/glt_x"][()])
    scene = open_scene(products.emit(tmp_path, layers.transpose(2, 0, 1), np.arange(400, 480, 10), table))
    assert scene[5, 100, 100] == pytest.approx(0.29318905)
    assert scene[0].count() == 57130


def test_emit_mask_and_observation_files(real):
    mask, observation = (open_scene(next(real.glob(f"products/emit/*{kind}*"))) for kind in ("MASK", "OBS"))
    assert mask.sel(band="AOD550")[100, 100] == pytest.approx(0.29318905)
    assert observation.shape == (11, 318, 354) and observation[0].count() == 57130

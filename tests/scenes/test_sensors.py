"""Sensors, on products built to their documented layouts."""

import pickle
import shutil

import cases
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import products

from hyperclass import InputError, InputWarning, open_scene
from hyperclass.scenes.description import describe
from hyperclass.scenes.previews import preview
from hyperclass.scenes.scene import encoded, file_bands, provenance_of

WAVELENGTHS = np.arange(400.0, 2500, 50)
DRY = ((WAVELENGTHS < 1340) | (WAVELENGTHS > 1445)) & ((WAVELENGTHS < 1790) | (WAVELENGTHS > 1955))
STORED = np.random.default_rng(0).integers(1, 9000, (len(WAVELENGTHS), 20, 26), "int16")
CLOUD = np.zeros(STORED.shape[1:], bool)
CLOUD[4:10, 6:12] = True
QA = np.where(CLOUD, 22280, 21824)
SCL = np.where(CLOUD, 9, 4)


def check(source, expected, wavelengths=None, cloud=None):
    scene = open_scene(source, chunks=9)
    assert_allclose(
        pickle.loads(pickle.dumps(scene)),
        expected if cloud is None else np.where(cloud, np.nan, expected),
        atol=2e-7,
    )
    assert_allclose(open_scene(source, keep_clouds=True), expected, atol=2e-7)
    assert_array_equal(preview(scene, [1], 7), scene[[1], ::4, ::4])
    assert (scene.rio.crs, scene.attrs["units"]) == (cases.CRS, "reflectance")
    if wavelengths is not None:
        assert_allclose(scene.wavelength, wavelengths)
        assert scene.rio.transform() == cases.TRANSFORM
    return scene


def delivered(folder, form):
    if form == "folder":
        return folder
    return shutil.make_archive(folder.parent / "download", form, folder.parent, folder.name)


@pytest.mark.parametrize("form", ["folder", "tar", "gztar", "zip"])
def test_landsat(tmp_path, form):
    quality, expected = QA.copy(), STORED[:7] * 2.75e-5 - 0.2
    quality[0, 0], expected[:, 0, 0] = 1, np.nan
    source = delivered(products.landsat(tmp_path, STORED[:7], quality), form)
    scene = check(source, expected, [443, 482, 562, 655, 865, 1610, 2200], CLOUD)
    assert encoded(scene).values.dtype == "uint16"
    assert provenance_of(scene).paths == [str(source)]
    assert (not file_bands(scene, [0])) == (form in ("gztar", "zip"))


def test_landsat_band_files_know_their_satellite(tmp_path):
    folder = products.landsat(tmp_path, STORED[:6], QA, products.LANDSAT_7)
    check(folder / "*_B[347].TIF", STORED[[2, 3, 5]] * 2.75e-5 - 0.2, [659, 837, 2215], CLOUD)
    for pattern in ("*.TIF", "*"):
        assert len(open_scene(folder / pattern)) == 6


@pytest.mark.parametrize(("offset", "form"), [(None, "folder"), (-1000, "folder"), (-1000, "zip")])
def test_sentinel2_offsets_come_from_the_metadata(tmp_path, offset, form):
    values = STORED[:10].astype("uint16")
    coarse = [3, 4, 5, 7, 8, 9]
    values[coarse] = values[coarse, ::2, ::2].repeat(2, 1).repeat(2, 2)
    values[:, :2, :2] = 0
    stored = np.where(values, values - (offset or 0) * np.int32(1), 0).astype("uint16")
    scene = check(
        delivered(products.sentinel2(tmp_path, stored, SCL, offset), form),
        np.where(values, values / 1e4, np.nan),
        cloud=CLOUD,
    )
    assert scene.band.values.tolist() == products.SENTINEL_BANDS
    assert scene.rio.resolution() == (10, -10)


def test_loose_sentinel2_bands_are_not_scaled_by_guesswork(tmp_path):
    path = cases.write_raster(tmp_path / "T33UUU_20240615T101031_B8A_20m.tif", STORED[:1])
    with pytest.warns(InputWarning, match="offset is unknown"):
        assert_array_equal(open_scene(path), STORED[:1])


@pytest.mark.parametrize("build", [products.enmap, products.desis])
def test_enmap_and_desis(tmp_path, build):
    stored = STORED.copy()
    stored[:, 0] = -32768
    kept = (WAVELENGTHS < 1325) | (WAVELENGTHS > 1435) | (build is products.desis)
    folder = build(tmp_path, stored, WAVELENGTHS, CLOUD)
    for source in (folder, *folder.glob("*METADATA*"), *folder.glob("*IMAGE*"), delivered(folder, "zip")):
        scene = check(source, np.where(stored < 0, np.nan, stored / 1e4)[kept], WAVELENGTHS[kept], CLOUD)
    assert describe(scene)["Dates"] == "2022-07-24"


def test_prisma(tmp_path):
    stored = STORED.copy()
    stored[:, 0], stored[3, 5] = 0, 0
    expected = np.where(
        (WAVELENGTHS <= 1000)[:, None, None], stored * 0.8 / 65535, 0.1 + stored * 0.5 / 65535
    )
    expected[:, 0] = np.nan
    (tmp_path / "order").mkdir()
    path = products.prisma(tmp_path / "order", stored, WAVELENGTHS)
    for source in (path, delivered(path.parent, "zip")):
        check(source, expected[DRY], WAVELENGTHS[DRY])


@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}])
def test_neon_and_tanager(tmp_path, storage):
    check(products.neon(tmp_path, STORED, WAVELENGTHS, **storage), STORED[DRY] / 1e4, WAVELENGTHS[DRY])
    good = (WAVELENGTHS < 1340) | (WAVELENGTHS > 1445)
    path = products.tanager(tmp_path, STORED / 1e4, WAVELENGTHS, CLOUD, **storage)
    check(path, STORED[good] / 1e4, WAVELENGTHS[good], CLOUD)


def test_aviris(tmp_path):
    values = STORED / 1e4
    values[:, 0] = -9999
    expected = np.where(values < 0, np.nan, values)[DRY]
    (folder := tmp_path / "ang20170714t213741_rfl_v2p9").mkdir()
    header = {"wavelength": WAVELENGTHS, "wavelength_units": "nm"}
    products.envi(folder / "ang20170714t213741_corr_v2p9_img", values, "bil", "<f4", **header)
    products.envi(folder / "ang20170714t213741_h2o_v2p9_img", values[:3], "bil", "<f4")
    for source in (folder, delivered(folder, "gztar"), products.aviris_netcdf(tmp_path, values, WAVELENGTHS)):
        check(source, expected, WAVELENGTHS[DRY])


def test_emit_goes_through_its_lookup_table(tmp_path):
    path = products.emit(tmp_path, STORED / 1e4, WAVELENGTHS)
    with h5py.File(path) as file:
        rows, cols = file["location/glt_y"][()], file["location/glt_x"][()]
    with h5py.File(str(path).replace("_RFL_", "_MASK_"), "w") as file:
        file["sensor_band_parameters/mask_bands"] = [b"Cloud flag", b"Water flag", b"Aggregate Flag"]
        file["mask"] = np.dstack([CLOUD, ~CLOUD, CLOUD | ~CLOUD]).astype("float32")
    kept = (WAVELENGTHS < 1325) | (WAVELENGTHS > 1435)
    expected = np.where(rows > 0, STORED[kept][:, rows - 1, cols - 1] / 1e4, np.nan)
    assert_allclose(open_scene(path, keep_clouds=True, chunks=5), expected, atol=1e-7)
    assert_allclose(open_scene(tmp_path / "EMIT*", keep_clouds=True), expected, atol=1e-7)
    assert_allclose(
        open_scene(tmp_path, bands="1-3"),
        np.where(CLOUD[rows - 1, cols - 1], np.nan, expected[:3]),
        atol=1e-7,
    )


def test_an_incomplete_product_is_named(tmp_path):
    path = products.neon(tmp_path, STORED, WAVELENGTHS[:-1])
    with pytest.raises(InputError, match=r"reflectance\.h5 is incomplete.*41 wavelengths for 42 bands"):
        open_scene(path)

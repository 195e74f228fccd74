"""Products in the ways that they arrive: as folders, archives, globs, single files and several dates."""

import shutil

import cases
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import products
from scenes.test_sensors import CLOUD, DRY, QA, SCL, STORED, WAVELENGTHS, check, delivered

from hyperclass import InputError, InputWarning, classify, open_scene, train
from hyperclass.core.band_matching import match
from hyperclass.core.bands import Bands
from hyperclass.scenes.scene import cube_of
from hyperclass.scenes.sources import split_sources

FMASK = np.where(CLOUD, 0b1000, 0b11110000)  # shadow; else aerosol, water and snow
ITEM = "S2B_33UUU_20240615_0_L2A"
ASSETS = ["blue", "green", "red", "rededge1", "rededge2", "rededge3", "nir", "nir08", "swir16", "swir22"]
TOA, UNKNOWN = "top-of-atmosphere reflectance", "digital numbers of unknown offset"
extras = pytest.mark.filterwarnings("ignore:.*not used as bands")


def facts(source, **options):
    return cube_of(open_scene(source, **options)).facts


def left_out(source):
    return {name for name, _ in facts(source).dropped}


def masked(values):
    return np.where(CLOUD, np.nan, values)


@extras
@pytest.mark.parametrize("sensor", ["L30", "S30"])
def test_hls(tmp_path, sensor):
    stored = STORED[:7].copy()
    stored[:, 0] = -9999
    folder = products.hls(tmp_path, stored, FMASK, sensor)
    expected = np.where(stored < 0, np.nan, stored / 1e4)
    for source in (folder, folder / "*", sorted(folder.iterdir()), delivered(folder, "zip")):
        check(source, expected, [443, 482, 562, 655, 865, 1610, 2200], CLOUD)
    assert (facts(folder).date, facts(folder).masked_by) == ("2024-06-15", ("Fmask",))
    assert left_out(folder) >= {
        "SAA",
        "SZA",
        "VAA",
        "VZA",
        "B09 (1373 nm)" if sensor == "L30" else "B08 (833 nm)",
    }
    assert_allclose(open_scene(folder / "*.B04.tif"), masked(expected[[3]]), atol=1e-7)
    assert_allclose(open_scene(folder, bands="nir"), masked(expected[[4]]), atol=1e-7)
    assert_allclose(open_scene(folder, bands="B09")[0, 1, 0], 7e-4)


def test_hls_sensors_match_and_stack(tmp_path):
    landsat = products.hls(tmp_path, STORED[:7], 0 * FMASK)
    sentinel = products.hls(tmp_path, STORED[7:14], 0 * FMASK, "S30", "2024170T102559")
    one, other = (Bands.of(open_scene(folder)) for folder in (landsat, sentinel))
    assert match(one, other) == match(other, one) == (list(range(7)), None)
    assert_allclose(open_scene(tmp_path), STORED[:14] / 1e4, atol=1e-7)
    assert split_sources(tmp_path) == [str(landsat), str(sentinel)]
    products.hls(tmp_path, STORED[14:21], 0 * FMASK, "S30", "2024167T102559")
    assert Bands.of(open_scene(tmp_path)).dates == [
        "2024-06-15T10:10",
        "2024-06-15T10:25",
        "2024-06-18T10:25",
    ]


@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
@pytest.mark.parametrize("sensors", [("L30", "S30"), ("S30", "L30")])
def test_one_model_serves_both_hls_sensors(tmp_path, sensors):
    truth = np.where(np.indices(CLOUD.shape)[1] < 13, 1, 2)
    values = np.where(truth == 1, 500, 3000) + STORED[:7] // 100 + 300 * np.arange(7)[:, None, None]
    trained, other = (products.hls(tmp_path, values.astype("int16"), FMASK, sensor) for sensor in sensors)
    assert_array_equal(classify(other, train(trained, truth))["class"], masked(truth))


def cogs(folder, added=0, names=products.SENTINEL_BANDS, pattern="{}.tif", **profile):
    products.band_files(
        folder, pattern, dict(zip(names, STORED.astype("uint16") + added, strict=False)), **profile
    )
    others = {"SCL": SCL.astype("uint8"), "AOT": STORED[0], "B01": STORED[0] + added}
    return products.band_files(folder, pattern, others | {"visual": STORED[:3].astype("uint8")})


@extras
@pytest.mark.parametrize(
    ("added", "names", "pattern", "properties", "offset"),
    [
        (0, products.SENTINEL_BANDS, "{}.tif", {"earthsearch:boa_offset_applied": True}, -0.1),
        (1000, ASSETS, "{}.tif", {"earthsearch:boa_offset_applied": False}, -0.1),
        (1000, ASSETS, ITEM + "_{}.TIF", {}, -0.1),
        (
            1000,
            products.SENTINEL_BANDS,
            "T33UUU_20240615T101031_{}_10m.tif",
            {"s2:processing_baseline": "05.10"},
            None,
        ),
        (0, products.SENTINEL_BANDS, "{}.tif", {"s2:processing_baseline": "02.12"}, None),
    ],
)
def test_sentinel2_cogs_with_their_item(tmp_path, monkeypatch, added, names, pattern, properties, offset):
    folder = cogs(tmp_path / "download", added, names, pattern)
    products.stac_item(folder, ITEM, properties, offset)
    monkeypatch.chdir(folder)
    for source in (folder, "*"):
        scene = check(source, STORED[:10] / 1e4, cloud=CLOUD)
    assert scene.band.values.tolist() == products.SENTINEL_BANDS
    assert (facts(folder).date, facts(folder).masked_by) == ("2024-06-15", ("SCL",))
    assert left_out(folder) == {"AOT", "VISUAL", "B01 (443 nm)"}
    assert len(split_sources("*")) == 1


def test_sentinel2_dates_in_one_folder_each_have_their_offset(tmp_path):
    for day, added, baseline in (("20210615", 0, "03.00"), ("20240615", 1000, "05.10")):
        cogs(tmp_path, added, pattern=f"T33UUU_{day}T101031_{{}}_10m.tif")
        name = f"S2B_MSIL2A_{day}T101031_R022_T33UUU_{day}T150000"
        products.stac_item(tmp_path, name, {"s2:processing_baseline": baseline})
    assert_allclose(open_scene(tmp_path), masked(np.tile(STORED[:10], (2, 1, 1)) / 1e4), atol=2e-7)


def test_sentinel2_cogs_with_product_metadata_or_their_own_scale(tmp_path):
    safe = products.sentinel2(tmp_path, STORED[:10].astype("uint16"), SCL, -1000)
    folder = cogs(tmp_path / "a", 1000, pattern="T33UUU_20240615T101031_{}_10m.tif")
    for source in (shutil.copy(safe / "MTD_MSIL2A.xml", folder), folder):
        check(source, STORED[:10] / 1e4, cloud=CLOUD)
    check(cogs(tmp_path / "b", scale=1e-4) / "B0[2-4].tif", STORED[:3] / 1e4, cloud=CLOUD)


@pytest.mark.parametrize("beside", ["nothing", "metadata of the original", "an item that the values belie"])
def test_sentinel2_cogs_of_unknown_offset(tmp_path, beside):
    folder = cogs(tmp_path / ITEM)
    if "metadata" in beside:
        safe = products.sentinel2(tmp_path, STORED[:10].astype("uint16"), SCL, -1000)
        shutil.copy(safe / "MTD_MSIL2A.xml", folder / "product_metadata.xml")
    if "item" in beside:
        products.stac_item(folder, ITEM, {"earthsearch:boa_offset_applied": False}, -0.1)
    with pytest.warns(InputWarning, match="offset is unknown"):
        scene = open_scene(folder)
    assert_array_equal(scene, masked(STORED[:10]))
    assert scene.attrs["units"] == UNKNOWN


def test_plain_band_names_are_not_taken_for_sentinel2(tmp_path):
    folder = products.band_files(tmp_path, "{}.tif", dict(zip(["B02", "B03", "red"], STORED, strict=False)))
    assert "wavelength" not in open_scene(folder / "*.tif").coords


def test_sentinel2_bands_as_people_name_them(tmp_path):
    folder = cogs(tmp_path, names=["B2", "B3", "B4", "B8", "swir1", "B12"], scale=1e-4)
    (folder / "B01.tif").rename(folder / "labels.tif")
    check(folder, STORED[:6] / 1e4, cloud=CLOUD)
    assert "labels.tif" in left_out(folder)


def test_a_preview_is_not_the_scene(tmp_path):
    folder = products.band_files(
        tmp_path / ITEM, "{}.tif", {"TCI": STORED[:3], "SCL": SCL.astype("uint8"), "AOT": STORED[0]}
    )
    with pytest.raises(InputError, match="reflectance band"):
        open_scene(folder)


@extras
@pytest.mark.parametrize(("offset", "layer"), [(None, "MSK_CLOUDS"), (-1000, "MSK_CLASSI")])
def test_sentinel2_level_1c(tmp_path, offset, layer):
    safe = products.sentinel2_l1c(tmp_path, (STORED[:10] - (offset or 0)).astype("uint16"), CLOUD, offset)
    for source in (safe, safe / "MTD_MSIL1C.xml", safe / "**/*.jp2", delivered(safe, "zip")):
        assert_allclose(open_scene(source, chunks=9), masked(STORED[:10] / 1e4), atol=2e-7)
        assert (facts(source).units, facts(source).masked_by) == (TOA, (layer,))
    assert_allclose(open_scene(safe / "**/*_B02.jp2"), masked(STORED[:1] / 1e4), atol=2e-7)


@extras
@pytest.mark.parametrize(
    ("count", "kind", "tools"), [(4, "AnalyticMS_SR", ""), (8, "AnalyticMS_SR_8b_harmonized", "_clip")]
)
def test_planetscope(tmp_path, count, kind, tools):
    stored = STORED[:count].copy()
    stored[:, 0] = 0
    folder = products.planetscope(tmp_path / "order/PSScene", stored, CLOUD, kind, tools=tools)
    products.planetscope(folder, stored + 1, CLOUD, "AnalyticMS", tools=tools)
    centres = [443, 490, 531, 565, 610, 665, 705, 865] if count == 8 else [490, 565, 665, 865]
    for source in (folder.parent, folder / "*", folder / "*_SR*", delivered(folder.parent, "zip")):
        check(source, np.where(stored, stored / 1e4, np.nan), centres, CLOUD)
    assert facts(folder).masked_by == ("udm2",)
    assert left_out(folder) == {f"20240615_101031_07_24a8_3B_AnalyticMS{tools}.tif"}


def test_planetscope_radiance(tmp_path):
    folder = products.planetscope(tmp_path, STORED[:4], CLOUD, "AnalyticMS")
    assert_allclose(open_scene(folder), masked(STORED[:4] / 100), rtol=1e-6)
    assert facts(folder).units == "radiance"
    gains = "".join(f"<ps:reflectanceCoefficient>{n}e-05</ps:reflectanceCoefficient>" for n in range(1, 5))
    (folder / "20240615_101031_07_24a8_3B_AnalyticMS_metadata.xml").write_text(
        f'<a xmlns:ps="ps">{gains}</a>'
    )
    assert_allclose(open_scene(folder), masked(STORED[:4] * np.arange(1, 5)[:, None, None] / 1e5), rtol=1e-6)
    assert facts(folder).units == TOA


def test_a_planetscope_order_of_several_scenes(tmp_path):
    for day, values in (("15", STORED[:4]), ("18", STORED[4:8])):
        products.planetscope(tmp_path / "order/PSScene", values, CLOUD, scene=f"202406{day}_101031_1020_3B")
    for source in (tmp_path / "order", delivered(tmp_path / "order", "zip")):
        assert_allclose(open_scene(source), masked(STORED[:8] / 1e4), atol=1e-7)
        assert len(split_sources(source)) == 2


def test_a_planetscope_composite(tmp_path):
    folder = products.planetscope(tmp_path / "files", STORED[:4], CLOUD, "", "composite")
    assert_array_equal(open_scene(folder), masked(STORED[:4]))
    (tmp_path / "manifest.json").write_text('{"planet/bundle_type": "analytic_sr_udm2"}')
    check(tmp_path, STORED[:4] / 1e4, cloud=CLOUD)
    assert facts(cases.write_raster(tmp_path / "composite.tif", STORED[:4])).kind == "GTiff"


@extras
@pytest.mark.parametrize("instrument", ["AV3", "AV5"])
def test_aviris_3_and_5(tmp_path, instrument):
    (nc := tmp_path / "nc").mkdir(), (envi := tmp_path / "envi").mkdir()
    path = products.aviris_netcdf(nc, STORED / 1e4, WAVELENGTHS, instrument)
    uncertainty = shutil.copy(path, str(path).replace("_RFL_", "_UNC_"))
    cases.write_raster(nc / f"{path.stem}_QL.tif", STORED[:3])
    for kind, values in (("RFL", STORED / 1e4), ("UNC", STORED), ("ATM", STORED[:2])):
        header = {"wavelength": WAVELENGTHS[: len(values)], "wavelength_units": "nm"}
        products.envi(envi / path.stem.replace("RFL", kind), values, "bil", "<f4", **header)
    for source in (path, nc, nc / "*", envi, sorted(envi.iterdir())):
        check(source, STORED[DRY] / 1e4, WAVELENGTHS[DRY])
    assert (facts(envi).kind, facts(envi).date) == (f"AVIRIS-{instrument[2]}", "2022-07-24")
    assert left_out(envi) >= {path.stem.replace("RFL", kind) for kind in ("UNC", "ATM")}
    with pytest.raises(InputError, match="Give the RFL file"):
        open_scene(uncertainty)


def test_classic_aviris_fills_all_bands_with_minus_50(tmp_path):
    stored = STORED.copy()
    stored[:, 0] = stored[0, 1] = -50
    header = {"wavelength": WAVELENGTHS, "wavelength_units": "nm"}
    products.envi(tmp_path / "f130503t01p00r14rdn_e_sc01_ort_img", stored, "bip", ">i2", **header)
    (tmp_path / "f130503t01p00r14rdn_e_gain").write_text("300")
    expected = stored[DRY].astype(float)
    expected[:, 0] = np.nan
    assert_array_equal(open_scene(tmp_path), expected)
    assert (facts(tmp_path).units, facts(tmp_path).date) == ("radiance", "2013-05-03")


@pytest.mark.parametrize(("version", "mask"), [("001", "002"), ("002", "003")])
def test_emit_masks_of_a_later_version(tmp_path, version, mask):
    table = np.indices(CLOUD.shape) + 1
    path = products.emit(tmp_path, STORED[:3] / 1e4, WAVELENGTHS[:3], table)
    path = path.rename(tmp_path / f"EMIT_L2A_RFL_{version}_20220827T060753.nc")
    with h5py.File(tmp_path / f"EMIT_L2A_MASK_{mask}_20220827T060753_2223904_013.nc", "w") as file:
        file["sensor_band_parameters/mask_bands"] = [b"SpecTf-Cloud Probability", b"SpecTf-Cloud Flag"]
        file["mask"] = np.dstack([np.full(CLOUD.shape, 0.2), CLOUD])
    shutil.copy(path, str(path).replace("_RFL_", "_RFLUNCERT_"))
    for source in (path, tmp_path):
        assert_allclose(open_scene(source), masked(STORED[:3] / 1e4), atol=1e-7)
    assert (facts(path).masked_by, left_out(path)) == (("MASK",), {"RFLUNCERT"})


@extras
def test_landsat_ard(tmp_path):
    layers = {f"SR_B{n}": STORED[n - 1] for n in range(1, 8)} | {"QA_PIXEL": QA.astype("uint16")}
    others = dict.fromkeys(
        ["ST_B10", "ST_ATRAN", "TOA_B1", "BT_B10", "QA_LINEAGE", "SR_QA_AEROSOL"], STORED[9]
    )
    folder = products.band_files(
        tmp_path / "a", "LC08_CU_017007_20241007_20241019_02_{}.TIF", layers | others
    )
    for source in (folder, folder / "*", delivered(folder, "tar")):
        check(source, STORED[:7] * 2.75e-5 - 0.2, cloud=CLOUD)
    assert (left_out(folder), facts(folder).date) == (set(others), "2024-10-07")


@pytest.mark.parametrize(
    ("product", "band", "quality", "codes", "scale"),
    [
        ("LC81920232015166LGN00", "B", "BQA", (53248, 20480), 1),
        ("LC08_L1TP_192023_20150615_20170407_01_T1", "B", "BQA", (2800, 2720), 1),
        ("LC08_L1TP_192023_20150615_20170407_01_T1", "sr_band", "pixel_qa", (480, 322), 1e-4),
    ],
)
def test_older_landsat(tmp_path, product, band, quality, codes, scale):
    layers = {f"{band}{n}": STORED[n - 1] for n in range(1, 8)} | {"B10": STORED[9]}
    products.band_files(
        tmp_path, product + "_{}.TIF", layers | {quality: np.where(CLOUD, *codes).astype("uint16")}
    )
    (metadata := tmp_path / f"{product}_MTL.txt").write_text("GROUP = L1_METADATA_FILE")
    assert_allclose(open_scene(metadata), masked(STORED[:7] * scale), rtol=1e-6)
    assert facts(tmp_path).date == "2015-06-15"


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("L5039026_02620100506_MTL.txt", b"GROUP = L1_METADATA_FILE", "Landsat metadata.*band files"),
        ("MOD09GA.A2024167.h18v03.061.hdf", b"\x0e\x03\x13\x01", "HDF4.*GeoTIFF"),
    ],
)
def test_sound_files_that_are_not_read(tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=advice):
        open_scene(tmp_path / name)


@extras
def test_an_enmap_order(tmp_path):
    folder = products.enmap(tmp_path, STORED[:9], WAVELENGTHS[:9], CLOUD)
    (inner := tmp_path / "dims_op_oc/ENMAP.HSI.L2A/ENMAP-HSI-L2A").mkdir(parents=True)
    shutil.move(delivered(folder, "zip"), inner / f"{folder.name}.ZIP")
    (tmp_path / "dims_op_oc/readme.html").write_text("")
    for source in (delivered(tmp_path / "dims_op_oc", "gztar"), folder / "*"):
        check(source, STORED[:9] / 1e4, cloud=CLOUD)
    assert facts(folder).masked_by == ("QL_QUALITY_CLOUD",)


def test_prisma_has_its_date(tmp_path):
    assert facts(products.prisma(tmp_path, STORED, WAVELENGTHS)).date == "2022-07-24"

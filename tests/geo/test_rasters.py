import pickle
import subprocess
import sys

import cases
import dask
import numpy as np
import pytest
import rasterio
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from scenes import products

from hyperclass import InputError, InputWarning, open_scene
from hyperclass.geo.grid import Grid
from hyperclass.scenes.description import describe
from hyperclass.scenes.pixels import empty_bands, probe, read_pixels, read_window
from hyperclass.scenes.previews import colour_bands, preview
from hyperclass.scenes.scene import encoded, provenance_of

STORED = (cases.cube() * 10_000).round().astype("int16")
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}
LAYOUTS = {
    "tiled": TILED | {"interleave": "band"},
    "tiled by pixel": TILED,
    "striped": {"interleave": "band"},
    "striped by pixel": {},
    "big-endian": {"endianness": "big"},
    "deflate": TILED | {"compress": "deflate"},
    "jpeg 2000": {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100},
    **{name: {"driver": "ENVI", "interleave": name} for name in ("bsq", "bil", "bip")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_values_by_every_route(tmp_path, layout):
    stored = STORED.copy()
    stored[2, 5, 7] = -9999
    (tmp_path / "Données été 地图").mkdir()
    path = cases.write_raster(
        tmp_path / "Données été 地图/a.img", stored, scale=1e-4, nodata=-9999, **LAYOUTS[layout]
    )
    expected = np.where(stored == -9999, np.nan, stored * np.float32(1e-4))
    scene = open_scene(path, chunks=(17, 40))

    assert scene.dtype == "float32"
    assert Grid.of(scene) == Grid(64, 64, cases.TRANSFORM, rasterio.CRS.from_string(cases.CRS))
    assert_array_equal(scene, expected)
    assert_array_equal(scene[2, 60:3:-3, 7], expected[2, 60:3:-3, 7])
    assert_array_equal(pickle.loads(pickle.dumps(scene.data)), expected)
    assert_array_equal(read_window(scene, slice(3, 50), slice(60, 90)), expected[:, 3:50, 60:])
    assert_array_equal(read_pixels(scene, [63, 5, 0], [1, 7, 63]), expected[:, [63, 5, 0], [1, 7, 63]].T)
    assert_array_equal(preview(scene, [4, 0], 22), expected[[4, 0], ::3, ::3])
    values, (scale, offset, nodata), *_ = encoded(scene, [5, 1, 2])
    assert values.dtype == "int16"
    assert_array_equal(values, stored[[5, 1, 2]])
    assert_array_equal([scale, offset, nodata], np.float32([[1e-4] * 3, [0] * 3, [-9999] * 3]))


@pytest.mark.parametrize("altered", [False, True])
@pytest.mark.parametrize("halo", [3, 20, 70])
def test_blocks_with_a_halo(scene_path, altered, halo):
    scene = open_scene(scene_path, chunks=(17, 31))
    stored = encoded(scene + 0 if altered else scene, [1, 4], halo)
    rows, cols = (np.cumsum([0, *sizes]) for sizes in stored.cores)
    assert rows[-1] == cols[-1] == 64
    for _, i, j in np.ndindex(stored.values.numblocks):
        down, across = (
            slice(max(edges[n] - halo, 0), edges[n + 1] + halo) for edges, n in ((rows, i), (cols, j))
        )
        assert_array_equal(stored.values.blocks[0, i, j], cases.cube()[[1, 4], down, across])


def test_opening_computes_nothing_and_imports_little(scene_path):
    def refuse(*args, **kwargs):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        scene = open_scene(scene_path, bands="1-3", aoi=(500_000, 5_799_000, 501_000, 5_800_000))
    assert open_scene(scene) is scene
    code = f"import sys, hyperclass; hyperclass.open_scene({str(scene_path)!r}); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"sklearn", "geopandas", "matplotlib", "h5py"} & set(modules)


def test_blocks_in_any_order_or_absent(tmp_path):
    places = np.random.default_rng(0).permutation(list(np.ndindex(6, 4, 4))).tolist()
    for count in (96, 90):
        expected = np.zeros_like(STORED[:, :60, :50])
        profile = {"count": 6, "height": 60, "width": 50, "dtype": "int16", "transform": cases.TRANSFORM}
        with rasterio.open(
            path := tmp_path / f"{count}.tif", "w", sparse_ok=True, **profile, **LAYOUTS["tiled"]
        ):
            pass
        for band, row, col in places[:count]:
            rows, cols = slice(16 * row, min(16 * row + 16, 60)), slice(16 * col, min(16 * col + 16, 50))
            with rasterio.open(path, "r+") as dataset:
                dataset.write(
                    STORED[band, rows, cols],
                    band + 1,
                    window=((rows.start, rows.stop), (cols.start, cols.stop)),
                )
            expected[band, rows, cols] = STORED[band, rows, cols]
        assert_array_equal(open_scene(path, chunks=25), expected)


@pytest.mark.parametrize("layout", ["tiled", "striped by pixel", "bsq", "bil"])
def test_a_read_that_would_map_too_much_is_done_in_parts(tmp_path, monkeypatch, layout):
    monkeypatch.setattr("hyperclass.geo.readers.mapped.MOST_MAPPED", 0)
    path = cases.write_raster(tmp_path / "a.img", STORED, **LAYOUTS[layout])
    assert_array_equal(
        preview(path, [5, 0, 1, 2], 20, (slice(3, 60), slice(9, 50))),
        STORED[[5, 0, 1, 2], 3:60:3, 9:50:3],
    )


def test_nan_and_infinity_are_missing(tmp_path):
    values = cases.cube()
    values[2, 0, :3] = np.nan, np.inf, -np.inf
    assert np.argwhere(
        open_scene(cases.write_raster(tmp_path / "a.tif", values)).isnull().values
    ).tolist() == [[2, 0, 0], [2, 0, 1], [2, 0, 2]]


def test_empty_bands_are_named_and_void_no_pixel(tmp_path):
    values = np.insert(STORED, [2, 2], -9999, axis=0)
    scene = open_scene(cases.write_raster(tmp_path / "a.tif", values, nodata=-9999))
    assert empty_bands(scene) == [2, 3]
    assert len(probe(scene)) == 64 * 64
    assert "band 3, band 4" in describe(scene)["Empty"]


def test_a_mask_band_and_nodata_both_count(tmp_path):
    path = cases.write_raster(tmp_path / "a.tif", STORED, nodata=STORED[0, 40, 40])
    with rasterio.open(path, "r+") as dataset:
        dataset.write_mask(cases.truth() != 1)
    assert_array_equal(open_scene(path).isnull(), (cases.truth() == 1) | (STORED[0, 40, 40] == STORED))


def test_alpha_is_a_mask_unless_it_is_near_infrared(tmp_path):
    values = (cases.cube()[:4].clip(0.01) * 500).astype("uint8")
    assert_array_equal(open_scene(cases.write_raster(tmp_path / "nir.tif", values)), values)
    values[3] = 255 * (cases.truth() != 1)
    scene = open_scene(cases.write_raster(tmp_path / "rgba.tif", values))
    assert_array_equal(scene, np.where(values[3], values[:3], np.nan))
    assert colour_bands(scene) == (0, 1, 2)


@pytest.mark.parametrize(
    ("factor", "unit"), [(1, "Nanometers"), (1e-3, "Micrometers"), (1, None), (1e-3, "Unknown")]
)
def test_envi_wavelengths_in_any_unit(tmp_path, recwarn, factor, unit):
    header = {"wavelength": np.multiply(cases.WAVELENGTHS, factor), "band_names": cases.NAMES}
    header |= {"wavelength_units": unit} if unit else {}
    scene = open_scene(products.envi(tmp_path / "a.dat", STORED, **header).with_suffix(".hdr"))
    assert scene.wavelength.values.tolist() == cases.WAVELENGTHS
    assert scene.band.values.tolist() == cases.NAMES
    assert sum(warning.category is InputWarning for warning in recwarn) == (unit in (None, "Unknown"))


def test_envi_scale_factor_bad_bands_and_byte_order(tmp_path):
    path = products.envi(
        tmp_path / "a", STORED, "bil", ">i2", reflectance_scale_factor=10000, bbl=[1, 0, 1, 1, 0, 1.0]
    )
    assert_allclose(open_scene(path), cases.cube()[[0, 2, 3, 5]], atol=1e-7)
    assert open_scene(path, bands="1-3,5").band.values.tolist() == [1, 3, 5]


def test_a_rotated_reference_pixel_has_its_stated_coordinates(tmp_path):
    info = ["UTM", 11.5, 21.5, 500_000, 5_800_000, 5, 5, 33, "North", "WGS-84", "rotation=30"]
    transform = Grid.of(open_scene(products.envi(tmp_path / "a", STORED, map_info=info))).transform
    assert transform @ (10.5, 20.5) == pytest.approx((500_000, 5_800_000), abs=1e-6)
    assert (transform.a, transform.d) == pytest.approx((5 * np.sqrt(3) / 2, 2.5))


def test_a_rotated_grid_keeps_all_six_terms(tmp_path):
    rotated = cases.TRANSFORM @ Affine.rotation(30)
    assert (
        open_scene(cases.write_raster(tmp_path / "a.tif", STORED, transform=rotated)).rio.transform()
        == rotated
    )


def test_a_vrt_keeps_wavelengths_and_has_no_data_between_tiles(tmp_path):
    places = {"a.tif": (0, 0, 32, 64), "b.tif": (32, 0, 32, 40)}
    tiles = {
        cases.write_raster(
            tmp_path / name, cases.cube()[:, row : row + h, :w], cases.NAMES, cases.WAVELENGTHS
        ): (row, col, h, w)
        for name, (row, col, h, w) in places.items()
    }
    scene = open_scene(path := products.vrt(tmp_path / "all.vrt", tiles, 6, 64, 64))
    expected = cases.cube()
    expected[:, 32:, 40:] = np.nan
    assert_array_equal(scene, expected)
    assert (scene.band.values.tolist(), scene.wavelength.values.tolist()) == (cases.NAMES, cases.WAVELENGTHS)
    assert str(tmp_path / "b.tif") in provenance_of(scene).files
    (tmp_path / "b.tif").unlink()
    with pytest.raises(InputError, match=r"missing: .*b\.tif"):
        open_scene(path)


@pytest.mark.parametrize(
    "profile", [*LAYOUTS.values(), *({"driver": name} for name in ("PNG", "JPEG", "EHdr"))]
)
def test_a_file_cut_short_is_an_error_and_never_zeros(tmp_path, profile):
    path = cases.write_raster(tmp_path / "cut.img", STORED[:3].astype("uint8"), **profile)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"cut\.img.*cut short"):
        open_scene(path).compute()


def test_a_corrupt_block_is_reported_with_its_place_and_spoils_no_other(tmp_path):
    path = cases.write_raster(tmp_path / "a.tif", STORED, **LAYOUTS["deflate"])
    with rasterio.open(path) as dataset, path.open("r+b") as file:
        file.seek(int(dataset.get_tag_item("BLOCK_OFFSET_2_3", "TIFF", 1)))
        file.write(bytes(50))
    with pytest.raises(InputError, match=r"a\.tif at rows 48 to 63, columns 32 to 47"):
        open_scene(path, chunks=16).compute()
    assert_array_equal(open_scene(path, aoi=(500_000, 5_799_040, 501_920, 5_800_000)), STORED[:, :32])
    assert_array_equal(read_pixels(path, [3], [60]), STORED[None, :, 3, 60])


def test_a_rewritten_file_is_noticed(tmp_path):
    scene = open_scene(path := cases.write_raster(tmp_path / "a.tif", STORED))
    scene.compute()
    cases.write_raster(path, STORED[:3])
    with pytest.raises(InputError, match="has changed since it was opened"):
        scene.compute()
    assert_array_equal(open_scene(path), STORED[:3])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tif", None, "does not exist"),
        ("*.tif", None, "matches no file"),
        ("a.tif", b"<html>", "Cannot open"),
        ("a.hdr", b"ENVI", "data file is not beside it"),
        ("a.zip", b"PK", "Cannot read the archive"),
        ("a.h5", b"\x89HDF\r\n\x1a\n", "cut short"),
        ("a.nc", b"CDF\x01\0\0", "cut short"),
        ("MTD_MSIL2A.xml", b"<a", "Cannot read"),
    ],
)
def test_what_is_no_scene_is_named(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as error:
        open_scene(tmp_path / name)
    assert name in str(error.value)


def test_too_many_bands_are_refused(tmp_path):
    with pytest.raises(InputError, match="5,000 bands, and the limit is 4,096"):
        open_scene(products.envi(tmp_path / "a", np.zeros((5000, 1, 1))))


@pytest.mark.parametrize(
    ("count", "width", "profile"),
    [
        (425, 9000, {}),
        (6, 90_000, {}),
        (
            425,
            4096,
            {"tiled": True, "blockxsize": 1024, "blockysize": 1024, "interleave": "band", "compress": "lzw"},
        ),
    ],
)
def test_chunks_are_bounded_in_any_layout(tmp_path, count, width, profile):
    shape = {"count": count, "width": width, "height": 4096, "transform": cases.TRANSFORM}
    rasterio.open(tmp_path / "a.tif", "w", dtype="float32", sparse_ok=True, **shape, **profile).close()
    assert 8e6 < 4 * np.prod(encoded(tmp_path / "a.tif").values.chunksize) < 160e6

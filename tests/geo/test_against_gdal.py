"""The quick readers give what GDAL gives, on generated files. Collars and odd types are understood."""

import zlib

import cases
import numpy as np
import pytest
import rasterio
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hyperclass as hc
from hyperclass.geo.rasters import open_raster
from hyperclass.geo.readers import compressed_tiff, predictors, unpacking
from hyperclass.scenes import pixels
from hyperclass.scenes.scene import provenance_of

ENVI_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13}


def assert_as_gdal(path):
    with rasterio.open(path) as file:
        expected = file.read(masked=True).astype("float32").filled(np.nan)
    assert_array_equal(hc.open_scene(path, chunks=(7, 19)), expected)


@given(
    dtype=st.sampled_from(list(ENVI_TYPES)),
    interleave=st.sampled_from(["bsq", "BIL", "bip", "bil ; by line", None]),
    order=st.sampled_from(["0", "1", "1 ; big-endian", "1.0", "0 ; little", None]),
    offset=st.sampled_from(["0", "0.0", "7", "16 ; bytes", None]),
    frames=st.sampled_from([None, None, "{0, 0}", "{4, 8}"]),
    ignored=st.sampled_from([None, "3", "3.000000e+000"]),
    line=st.sampled_from(["{} = {}\n", "{}={}\r\n", "{}   = {}\n; byte order = 9\n"]),
)
def test_envi(tmp_path_factory, dtype, interleave, order, offset, frames, ignored, line):
    keys = {"samples": 23, "lines": 11, "bands": 2, "data type": ENVI_TYPES[dtype], "interleave": interleave}
    keys |= {
        "byte order": order,
        "header offset": offset,
        "major frame offsets": frames,
        "data ignore value": ignored,
    }
    path = tmp_path_factory.mktemp("envi") / "a.img"
    path.with_suffix(".hdr").write_text(
        "ENVI\n" + "".join(line.format(*item) for item in keys.items() if item[1])
    )
    np.random.default_rng(0).integers(0, 60, 8000, "u1").tofile(path)  # small bytes make no NaN
    assert_as_gdal(path)


@given(
    kind=st.sampled_from(
        [
            ("u1", {}),
            ("i1", {}),
            ("i2", {}),
            ("u2", {"nbits": 12}),
            ("f4", {}),
            ("f4", {"nbits": 16}),
            ("f8", {}),
        ]
    ),
    layout=st.fixed_dictionaries(
        {
            "tiled": st.booleans(),
            "blockysize": st.sampled_from([16, 32]),
            "blockxsize": st.just(16),
            "interleave": st.sampled_from(["band", "pixel"]),
            "endianness": st.sampled_from(["little", "big"]),
            "bigtiff": st.sampled_from(["yes", "no"]),
            "nodata": st.sampled_from([None, 3]),
        }
    ),
)
def test_tiff(tmp_path_factory, kind, layout):
    values = np.random.default_rng(0).integers(1, 60, (2, 37, 41)).astype(kind[0])
    assert_as_gdal(cases.write_raster(tmp_path_factory.mktemp("tiff") / "a.tif", values, **layout, **kind[1]))


@pytest.fixture(scope="module")
def decoding():
    """Small files are decoded as large ones are: in many pieces."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compressed_tiff, "LEAST_BYTES", 0)
        patch.setattr(compressed_tiff, "LEAST_BLOCK_BYTES", 0)
        patch.setattr(unpacking, "PIECE", 3001)
        yield


def span(size):
    ends = st.lists(st.integers(0, size), min_size=2, max_size=2, unique=True).map(sorted)
    return st.builds(
        lambda ends, step: slice(*ends, step), ends | st.just([0, size]), st.sampled_from([1, 1, 3])
    )


@settings(max_examples=80)
@given(
    kind=st.sampled_from([("u1", 1), ("u1", 2), ("i2", 2), ("u2", 1), ("f4", 2), ("f4", 3), ("f8", 3)]),
    layout=st.fixed_dictionaries(
        {
            "compress": st.sampled_from(["deflate", "zstd", "lzw"]),
            "tiled": st.booleans(),
            "blockysize": st.sampled_from([16, 80]),
            "blockxsize": st.just(48),
            "interleave": st.sampled_from(["band", "pixel"]),
        }
    ),
    spread=st.sampled_from([1, 4, 10**5]),
    bands=st.sampled_from([[0], [5, 2, 3], [*range(18)], [*range(4), *range(5, 18)]]),
    window=st.tuples(span(70), span(61)) | st.just((slice(16, 32, 1), slice(0, 48, 1))),
)
def test_compressed_tiff(tmp_path_factory, decoding, kind, layout, spread, bands, window):
    values = np.random.default_rng(0).integers(-spread, spread - 1, (18, 70, 61)).astype(kind[0])
    values = values[: max(bands) + 1]
    path = cases.write_raster(tmp_path_factory.mktemp("tiff") / "a.tif", values, predictor=kind[1], **layout)
    # Past `read`, which would hide a failure by turning to GDAL.
    assert_array_equal(open_raster(path).reader._decoded(bands, *window), values[bands][:, *window])


@given(st.sampled_from([1, 2, 3, 15, 16, 17, 63, 64, 65]), st.integers(1, 20))
def test_differences_are_summed_within_their_rows(samples, width):
    differences = np.random.default_rng(0).integers(0, 2**16, (2, width, samples), "u2")
    out = np.zeros((66, width * samples), "u2")
    predictors.unpredict(differences.reshape(2, -1), 2, samples, out[:2])
    assert_array_equal(out[:2].reshape(differences.shape), differences.cumsum(axis=1, dtype="u2"))
    assert not out[2:].any()


@pytest.mark.parametrize("spread", [2, 256])
def test_a_block_is_whole_wherever_its_pieces_end(spread):
    values = np.random.default_rng(0).integers(0, spread, 17568, "u1").tobytes()
    for code, stored in ((8, zlib.compress(values)), (50000, unpacking.zstd.compress(values))):
        for piece in range(500, 2000, 7):
            pieces = unpacking.DECODERS[code](lambda at, count, stored=stored: stored[at : at + count], piece)
            assert b"".join(pieces) == values


@pytest.mark.parametrize(
    "odd", [{"endianness": "big"}, {"nbits": 12, "predictor": 1}, {"sparse_ok": True}, {"compress": "lzma"}]
)
def test_odd_compressed_tiffs(tmp_path, decoding, odd):
    values = np.random.default_rng(0).integers(1, 4000, (2, 37, 41), "u2")
    values[:, :16] = 0
    layout = {"compress": "deflate", "predictor": 2, "blockysize": 16} | odd
    assert_as_gdal(cases.write_raster(tmp_path / "a.tif", values, **layout))


@pytest.mark.parametrize(
    ("compress", "fault"), [("deflate", "cut"), ("zstd", "cut"), ("lzw", "cut"), ("deflate", "bit")]
)
def test_a_damaged_block_is_an_error_even_if_only_its_top_is_read(tmp_path, decoding, compress, fault):
    values = np.random.default_rng(0).integers(1, 4000, (1, 128, 128), "u2")
    path = cases.write_raster(tmp_path / "a.tif", values, compress=compress, blockysize=128)
    stored = bytearray(path.read_bytes())
    stored[-2] ^= 1  # in deflate's checksum
    path.write_bytes(stored[:-900] if fault == "cut" else stored)
    with pytest.raises(hc.InputError, match=r"a\.tif at rows 0 to 3"):
        open_raster(path).reader.read([0], slice(0, 4, 1), slice(0, 128, 1))


def test_a_probe_of_a_compressed_scene_finds_data_below_the_tops_of_its_tiles(
    tmp_path, decoding, monkeypatch
):
    monkeypatch.setattr(pixels, "SMALL_BYTES", 0)
    values = np.zeros((2, 128, 128), "u2")
    values[:, 100:120, 70:100] = 7
    layout = {"compress": "deflate", "tiled": True, "blockxsize": 64, "blockysize": 64, "nodata": 0}
    found = pixels.probe(cases.write_raster(tmp_path / "a.tif", values, **layout))
    assert len(found) > 100 and (found == 7).all()


def test_a_corrected_envi_header_counts_over_gdals_side_file(tmp_path):
    path = cases.write_raster(tmp_path / "a.img", cases.cube(), driver="ENVI", nodata=-1)
    with rasterio.open(path, "r+") as file:
        file.update_tags(
            ns="ENVI", wavelength="{1, 2, 3, 4, 5, 6}", wavelength_units="um", reflectance_scale_factor=10
        )
    header = path.with_suffix(".hdr")
    corrected = header.read_text().replace("{1, 2,", "{0.5, 2,").replace("factor = 10", "factor = 2")
    header.write_text(corrected.replace("value = -1", f"value = {cases.cube()[0, 0, 0]!s}"))
    scene = hc.open_scene(path)
    assert "{1, 2," in path.with_suffix(".img.aux.xml").read_text() and scene.wavelength[0] == 500
    assert_array_equal(scene, np.where(cases.cube() == cases.cube()[0, 0, 0], np.nan, cases.cube() / 2))


@pytest.mark.parametrize("fill", [np.finfo("float32").min, -3.40282e38])
def test_a_no_data_tag_of_six_digits(tmp_path, model, fill, capfd):
    values = cases.cube()
    values[:, :8] = fill
    path = cases.write_raster(tmp_path / "a.tif", values, cases.NAMES, nodata=-1.2345678901234567e38)
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].tags[42113].overwrite("-3.40282e+38")
    assert hc.open_scene(path)[0].isnull().sum() == hc.classify(path, model)["class"].isnull().sum() == 8 * 64


@pytest.mark.parametrize("lazy", [False, True])
def test_half_floats(scene_path, model, lazy):
    halves = (hc.open_scene(scene_path) if lazy else hc.open_scene(scene_path).compute()).astype("float16")
    assert hc.classify(halves, model).equals(hc.classify(halves.astype("float32"), model))


@pytest.mark.parametrize("form", ["one file", "band files", "with a layer"])
@pytest.mark.slow
def test_a_collar_of_zeros_is_no_data_but_one_zero_is_a_value(tmp_path, form):
    values = (cases.cube() * 1e4).clip(1).astype("uint16")
    values[:, :, :5], values[:5, 9, 9] = 0, 0
    parts = {"one file": [values], "band files": values[:, None], "with a layer": [values, cases.cube()[:1]]}[
        form
    ]
    scene = hc.open_scene([cases.write_raster(tmp_path / f"{n}.tif", part) for n, part in enumerate(parts)])
    model = hc.train(scene, cases.truth())
    for found in (scene[0], hc.classify(scene, model)["class"]):
        assert_array_equal(found.isnull(), np.indices((64, 64))[1] < 5)
    assert hc.open_scene(provenance_of(scene).paths, nodata=np.nan).notnull().all()


@pytest.mark.parametrize("fill", [0, 255])
def test_no_data_in_8_bit_colour_means_all_three_bands(tmp_path, fill):
    values = (cases.cube()[:3] * 900).clip(1, 254).astype("uint8")
    values[:, :, :5], values[0, 20:30] = fill, fill
    scene = hc.open_scene(cases.write_raster(tmp_path / "a.tif", values, nodata=fill))
    assert_array_equal(scene, np.where(np.indices((64, 64))[1] < 5, np.nan, values))
    four = cases.write_raster(tmp_path / "b.tif", values[[0, 1, 2, 2]], nodata=fill, photometric="minisblack")
    assert hc.open_scene(four)[0, 20:30].isnull().all()


def test_a_stated_scale_replaces_that_of_an_open_scene(tmp_path):
    stored = (cases.cube() * 1e4).astype("int16")
    scene = hc.open_scene(cases.write_raster(tmp_path / "a.tif", stored, scale=1e-4), bands="1-4")
    assert_array_equal(hc.open_scene(scene, scale=2), stored[:4] * 2)
    assert hc.open_scene(scene, nodata=stored[0, 0, 0])[0, 0, 0].isnull()
    assert provenance_of(hc.open_scene(scene, scale=2)).options == {"bands": "1-4", "scale": 2}


def test_a_raster_that_claims_too_many_pixels_is_refused_unless_a_part_is_taken(tmp_path):
    size = 'rasterXSize="2000000000" rasterYSize="2000000000"'
    (tmp_path / "a.vrt").write_text(
        f'<VRTDataset {size}><VRTRasterBand dataType="Byte" band="1"/></VRTDataset>'
    )
    with pytest.raises(hc.InputError, match=r"the limit is.*aoi"):
        hc.open_scene(tmp_path / "a.vrt")
    assert hc.open_scene(tmp_path / "a.vrt", aoi=(0, 0, 9, 9)).values.shape == (1, 9, 9)

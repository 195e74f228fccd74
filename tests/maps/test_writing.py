import json
import os
import threading
from collections import Counter

import cases
import dask
import dask.array as da
import numpy as np
import pytest
import rasterio
import tifffile
import xarray as xr
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hyperclass as hc
from hyperclass.core import progress
from hyperclass.core.results import LAYERS, MapInfo
from hyperclass.geo.grid import IDENTITY, Grid
from hyperclass.maps.map_reader import read_layers, scene_of


def read(path, **options):
    with rasterio.open(path, **options) as file:
        return file.read()


def stacked(result):
    return np.array([result[name].transpose("y", "x") for name in LAYERS], "float32")


def test_gdal_reads_an_ordinary_geotiff(made_up, tmp_path, caplog):
    result = made_up((300, 700))
    written = hc.write(result, tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        assert_array_equal(file.read(), stacked(result))
        assert (file.crs, file.transform, file.descriptions) == (cases.CRS, cases.TRANSFORM, LAYERS)
        assert (file.dtypes[0], file.compression.value) == ("float32", "DEFLATE")
        assert np.isnan(file.nodata)
    assert not caplog.records
    assert_array_equal(tifffile.imread(tmp_path / "map.tif"), stacked(result))
    assert [path.name for path in written.files][:3] == ["map.qlr", "map.tif", "map.qml"]
    assert sorted(written.files) == sorted(tmp_path.iterdir())


def test_counts(made_up, tmp_path):
    result = made_up((300, 700))
    written = hc.write(result.chunk(256), tmp_path / "map.tif")
    codes, confidence, credibility, rejected = stacked(result)
    assert written.pixels == np.isfinite(codes).sum()
    assert written.unknown == (credibility < 0.125).sum()
    assert written.ambiguous == ((credibility >= 0.125) & (confidence < 0.25)).sum()
    assert written.class_pixels == Counter(codes[rejected == 0].tolist())


@settings(max_examples=12)
@given(
    shape=st.tuples(st.integers(1, 600), st.integers(1, 600)), y=st.integers(60, 700), x=st.integers(60, 700)
)
def test_any_size_and_chunks(made_up, tmp_path_factory, shape, y, x):
    result, path = made_up(shape), tmp_path_factory.mktemp("any") / "map.tif"
    hc.write(result.chunk(y=y, x=x), path)
    assert_array_equal(read(path), stacked(result))


@pytest.mark.parametrize("shape", [(4101, 70), (1030, 2051)])
def test_overviews_hold_the_nearest_pixels(made_up, tmp_path, shape):
    result = made_up(shape)
    hc.write(result.chunk(512), tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        count = len(file.overviews(1))
    assert count >= 2
    for level in range(count):
        with rasterio.open(tmp_path / "map.tif", overview_level=level) as file:
            assert np.isnan(file.nodata)
        step = 4 * 2**level
        assert_array_equal(
            read(tmp_path / "map.tif", overview_level=level), stacked(result)[:, ::step, ::step]
        )


def test_thinned_layers_come_from_overviews_unless_altered(made_up, tmp_path):
    result = made_up((2100, 300))
    hc.write(result, tmp_path / "map.tif")
    altered = hc.open_map(tmp_path / "map.tif")
    altered["rejected"] = 1 - altered["rejected"]
    expected = stacked(result.assign(rejected=1 - result["rejected"]))
    for start, step in [(0, 1), (3, 8), (64, 4), (64, 32)]:
        span = slice(start, 2000, step)
        assert_array_equal(read_layers(altered, span, span), expected[:, span, span])
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("read at full size")):
        read_layers(hc.open_map(tmp_path / "map.tif"), span, span)


@pytest.mark.parametrize(
    "options", [{"scheduler": "sync"}, {"scheduler": "threads", "num_workers": 8}, {"scheduler": "processes"}]
)
def test_schedulers_agree(made_up, tmp_path, options):
    result = made_up((300, 300))
    with dask.config.set({"num_workers": 2} | options):
        hc.write(result.chunk(32), tmp_path / "map.tif")
    assert_array_equal(read(tmp_path / "map.tif"), stacked(result))


def test_chunks_are_computed_once_and_never_far_ahead(made_up, tmp_path):
    result, computed, ahead, threads = made_up((256 * 16, 8)), [], [], set()

    def watch(block):
        computed.append(1)
        return block

    def listen(step, done, total):
        ahead.append(len(computed) - done)
        threads.add(threading.current_thread())

    stack = da.from_array(stacked(result), (4, 256, 8)).map_blocks(watch, meta=np.empty((0, 0, 0), "float32"))
    lazy = result.copy(data=dict(zip(LAYERS, stack, strict=True)))
    with progress.listening(listen), dask.config.set(num_workers=2):
        hc.write(lazy, tmp_path / "map.tif", classes=True)
    assert len(computed) == 16
    assert len(ahead) == 17 and max(ahead) <= 6
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize(
    "alter",
    [
        lambda r: r.isel(y=slice(5, 30), x=slice(7, None, 2)),
        lambda r: r.isel(y=slice(None, None, -1)),
        lambda r: r.where(r["class"] != 2),
        lambda r: r.transpose("x", "y"),
        lambda r: r.assign(rejected=r["confidence"] < 0.9, confidence=r["confidence"].compute()),
    ],
)
def test_what_the_user_did_is_written(made_up, tmp_path, alter):
    result = alter(made_up().chunk(16))
    hc.write(result, tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        assert_array_equal(file.read(), stacked(result))
        assert file.xy(3, 2) == (result.x[2], result.y[3])


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (lambda r: r.drop_vars("rejected"), "lacks rejected"),
        (lambda r: r.expand_dims(time=2), "no other dimension"),
        (lambda r: r.isel(x=slice(0, 0)), "needs pixels"),
        (lambda r: r.drop_attrs(), "not a hyperclass result"),
    ],
)
def test_what_is_no_longer_a_map_is_refused(made_up, tmp_path, alter, message):
    with pytest.raises(hc.InputError, match=message):
        hc.write(alter(made_up()), tmp_path / "map.tif")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("transform", "crs"),
    [(cases.TRANSFORM, cases.CRS), (cases.TRANSFORM @ Affine.rotation(30), cases.CRS), (IDENTITY, None)],
)
def test_a_map_opens_as_the_result_it_was(made_up, tmp_path, transform, crs):
    result = made_up(legend={0: "forêt", 311: "地图 <&>"}, transform=transform, crs=crs)
    path = tmp_path / "Données été" / "地图.v1.tif"
    hc.write(result, path)
    opened = hc.open_map(path)
    assert opened["class"].chunks
    xr.testing.assert_equal(opened, result)
    assert_array_equal(opened["class"][30:3:-4, 5], result["class"][30:3:-4, 5])
    assert (Grid.of(opened), MapInfo.of(opened)) == (Grid.of(result), MapInfo.of(result))
    assert "forêt" in path.with_name("地图.v1.qml").read_text("utf-8")


@pytest.mark.parametrize(
    ("codes", "dtype"),
    [
        ((1, 255), "uint8"),
        ((0, 7), "uint8"),
        ((0, 255), "uint16"),
        ((1, 311), "uint16"),
        ((-1, 70_000), "int32"),
    ],
)
def test_class_raster(made_up, tmp_path, codes, dtype):
    result = made_up((40, 600), legend=dict(zip(codes, "ab", strict=True)))
    with rasterio.open(hc.write_classes(result, tmp_path / "classes.tif", colours={"b": "navy"})) as file:
        assert (file.count, file.dtypes[0]) == (1, dtype)
        values = file.read(1, masked=True).astype(float).filled(np.nan)
        assert_array_equal(values, result["class"].where(result["rejected"] == 0))
        if dtype != "int32":
            assert file.colormap(1)[codes[1]] == (0, 0, 128, 255)


def test_a_class_outside_the_legend_does_not_wrap_round(made_up, tmp_path):
    result = made_up()
    result["class"][:] = 257
    with pytest.warns(hc.InputWarning, match="not in the legend"):
        assert not read(hc.write_classes(result, tmp_path / "classes.tif")).any()


def test_p_values_go_beside_the_map_and_leave_with_it(made_up, tmp_path):
    result = made_up(legend={3: "forêt", 9: "water"})
    p_value = np.random.default_rng(0).random((2, 40, 50), "float32")
    with_p = result.assign(p_value=(("label", "y", "x"), p_value)).assign_coords(label=[3, 9])
    hc.write(with_p.chunk(label=1, y=17), tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.p-values.tif") as file:
        assert file.descriptions == ("forêt", "water")
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.tif"), with_p)
    hc.write(result, tmp_path / "map.tif")
    assert not (tmp_path / "map.p-values.tif").exists()


@pytest.mark.parametrize("shape", [(3, 9001), (9001, 4)])
def test_a_long_thin_map_has_long_thin_tiles(made_up, tmp_path, shape):
    hc.write(result := made_up(shape), tmp_path / "map.tif")
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.tif"), result)
    with rasterio.open(tmp_path / "map.tif") as file:
        assert file.block_shapes[0] == ((16, 4096) if shape[0] == 3 else (4096, 16))
    np.testing.assert_array_equal(read(tmp_path / "map.tif", overview_level=1)[0], result["class"][::8, ::8])
    thinned = read_layers(hc.open_map(tmp_path / "map.tif"), slice(None, None, 16), slice(None, None, 16))
    np.testing.assert_array_equal(thinned[0], result["class"][::16, ::16])

    finished = np.where(result["credibility"] < 0.125, 4, result["class"])
    np.testing.assert_array_equal(read(hc.export(result, tmp_path / "done.tif"))[0], np.nan_to_num(finished))


def test_cloud_optimised(made_up, tmp_path):
    result = made_up((600, 1100))
    hc.write(result, tmp_path / "map.tif", cog=True, classes=True)
    xr.testing.assert_equal(hc.open_map(tmp_path / "map.tif"), result)
    for name in ("map.tif", "map.classes.tif"):
        with rasterio.open(tmp_path / name) as file:
            assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert set(np.unique(np.nan_to_num(read(tmp_path / name, overview_level=0)[0]))) == {0, 1, 2, 3}


def test_side_files_of_an_earlier_map_do_not_linger(made_up, tmp_path):
    hc.write(made_up(seed=1), tmp_path / "map.tif", classes=True)
    for name in ("map.tif.aux.xml", "map.tif.ovr", "map.classes.tif.aux.xml", "map.p-values.tif"):
        (tmp_path / name).write_text("other")
    result = made_up(seed=2)
    written = hc.write(result, tmp_path / "map.tif")
    assert set(tmp_path.iterdir()) - set(written.files) == {tmp_path / "map.p-values.tif"}  # not ours
    assert_array_equal(
        read(tmp_path / "map.classes.tif")[0], result["class"].where(result["rejected"] == 0, 0)
    )


def test_paths_are_relative_and_follow_the_folder(made_up, tmp_path, monkeypatch):
    (job := tmp_path / "job").mkdir()
    scene = cases.write_raster(job / "scene.tif", cases.cube(), cases.NAMES)
    mask = cases.write_raster(job / "mask.tif", np.eye(64, dtype="uint8")[None])
    options = {"mask": str(mask)}
    result = made_up((64, 64), scene=[str(scene)], scene_options=options, model=str(job / "a.model"))
    for file in hc.write(result, job / "out" / "map.tif").files:
        assert os.fsencode(tmp_path.name) not in file.read_bytes()
    job.rename(tmp_path / "moved")
    monkeypatch.chdir(tmp_path)
    assert MapInfo.of(hc.open_map("moved/out/map.tif")).model == "moved/a.model"
    xr.testing.assert_equal(
        scene_of("moved/out/map.tif"), hc.open_scene("moved/scene.tif", mask="moved/mask.tif")
    )


@pytest.mark.parametrize(
    ("source", "stored"),
    [
        ("http://ann:SECRET@127.0.0.1:9/a.tif?sig=SECRET#SECRET", ["http://127.0.0.1:9/a.tif"]),
        ("/vsicurl/http://127.0.0.1:9/a.tif?sig=SECRET", ["/vsicurl/http://127.0.0.1:9/a.tif"]),
        ("/vsicurl?url=http%3A%2F%2F127.0.0.1%3A9%2Fa.tif%3Fsig%3DSECRET", []),
        ("/vsizip//home/SECRET/a.zip/a.tif", []),
        ('NETCDF:"/home/SECRET/a.nc":red', []),
    ],
)
def test_no_secret_reaches_a_map(made_up, tmp_path, contents, source, stored):
    hc.write(made_up(scene=[source]), tmp_path / "map.tif")
    assert b"SECRET" not in b"".join(contents().values())
    with rasterio.open(tmp_path / "map.tif") as file:
        assert json.loads(file.tags()["hyperclass"])["scene"] == stored


@pytest.mark.system
@pytest.mark.filterwarnings("ignore:.*not in the legend")
def test_a_huge_map_is_bigtiff(made_up, tmp_path):
    block = made_up((1000, 1000))
    values = da.full((20_000, 20_000), np.nan, dtype="float32", chunks=1024)
    values[19_000:, 19_000:] = block["confidence"].values
    coords = Grid(20_000, 20_000, cases.TRANSFORM).coords()
    hc.write(
        xr.Dataset(dict.fromkeys(LAYERS, (("y", "x"), values)), coords, block.attrs), tmp_path / "map.tif"
    )
    with (tmp_path / "map.tif").open("rb") as file:
        assert file.read(4) == b"II\x2b\x00"
    assert_array_equal(hc.open_map(tmp_path / "map.tif")["rejected"][19_000:, 19_000:], block["confidence"])

import pickle

import cases
import dask
import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr

import hyperclass as hc
from hyperclass.core.results import LAYERS, MapInfo
from hyperclass.geo.readers.base import FileReader


def test_classifying_computes_nothing(scene_path, model, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise AssertionError("computed early")

    for scene in (hc.open_scene(scene_path, chunks=16), rioxarray.open_rasterio(scene_path, chunks=16) + 0):
        with dask.config.set(scheduler=refuse):
            result = hc.classify(scene, model)
        assert list(result) == list(LAYERS)
        assert all(layer.dtype == "float32" and layer.chunks == ((16,) * 4,) * 2 for layer in result.values())
        assert (result.rio.crs, result.rio.transform()) == (cases.CRS, cases.TRANSFORM)

    def counting(reader, *window, read=FileReader.read):
        pixels.append((values := read(reader, *window))[0].size)
        return values

    # Files are also read without Dask. Only the few pixels that check the scene's scale may be.
    monkeypatch.setattr(FileReader, "read", counting)
    for profile in ({}, {"compress": "deflate", "tiled": True}):
        path, pixels = tmp_path / f"{len(profile)}.tif", []
        cases.write_raster(path, np.tile(cases.cube(), (1, 24, 24)), cases.NAMES, **profile)
        result = hc.classify(path, model)
        assert 0 < sum(pixels) < 10_000
        result["class"].compute()
        assert sum(pixels) > 1536**2


def test_the_layers_follow_from_the_p_values_and_thresholds(scene_path, model):
    result = hc.classify(
        scene_path, model, p_values=True, min_confidence={"2": 0.9995}, min_credibility=0.2
    ).compute()
    ordered = np.sort(result["p_value"].values, axis=0)
    np.testing.assert_array_equal(result["credibility"], ordered[-1])
    np.testing.assert_array_equal(result["confidence"], 1 - ordered[-2])
    np.testing.assert_array_equal(result["p_value"].sel(label=result["class"]), ordered[-1])
    needed = np.where(result["class"] == 2, 0.9995, model.thresholds.min_confidence)
    np.testing.assert_array_equal(result["rejected"], (ordered[-1] < 0.2) | (1 - ordered[-2] < needed))


def test_what_the_user_did_with_xarray_is_honoured(scene_path, model, result):
    scene = hc.open_scene(scene_path)
    window = {"y": slice(5, 40), "x": slice(10, 50, 2)}
    found = hc.classify(scene.where(cases.truth() != 2).isel(window), model)
    np.testing.assert_array_equal(found["class"], result["class"].where(cases.truth() != 2).isel(window))
    assert hc.classify(scene.to_dataset("band"), model)["credibility"].equals(result["credibility"])


@pytest.mark.slow
def test_a_hyperspectral_scene_with_other_centres_is_resampled(labels_path, scene_path):
    def hyperspectral(centres):
        scene = hc.open_scene(scene_path).load().swap_dims(band="wavelength").drop_vars("band")
        return scene.interp(wavelength=centres)

    noise = np.random.default_rng(0).normal(0, 0.003, (80, 64, 64))
    model = hc.train(hyperspectral(np.linspace(500, 2100, 80)) + noise, labels_path)
    found = hc.classify(hyperspectral(np.linspace(485, 2190, 121)), model)
    assert np.mean(found["class"].values == cases.truth()) > 0.99


@pytest.mark.slow
def test_a_target_sets_the_thresholds_and_a_saved_map_can_take_others(scene_path, labels_path, tmp_path):
    scene = hc.open_scene(scene_path) + np.random.default_rng(0).normal(0, 0.18, (6, 64, 64))
    model = hc.train(scene, labels_path)
    strict = hc.classify(scene, model, max_error=0.2).compute()
    wrong = strict["class"].values != cases.truth()
    assert wrong[strict["rejected"] == 0].mean() < 0.2 < wrong.mean()

    hc.write(hc.classify(scene, model), tmp_path / "unsaved.tif")
    with pytest.raises(hc.InputError, match="Give the model"):
        hc.rethreshold(tmp_path / "unsaved.tif", max_error=0.2)
    hc.write(hc.classify(scene, model.save(tmp_path / "m.model")), tmp_path / "map.tif")
    again = hc.rethreshold(tmp_path / "map.tif", max_error=0.2)
    np.testing.assert_array_equal(again["rejected"], strict["rejected"])
    assert MapInfo.of(again).thresholds == MapInfo.of(strict).thresholds

    hc.train(scene, labels_path, seed=1).save(tmp_path / "m.model")
    with pytest.raises(hc.InputError, match="not the model that made this map"):
        hc.rethreshold(tmp_path / "map.tif", max_error=0.2)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"min_confidence": 90}, "from 0 to 1"),
        ({"min_precision": {"lava": 0.9}}, "no class 'lava'"),
        ({"max_error": 0.001}, "the best that they can is 0.0[67]"),
        ({"max_error": {1: 0.001}}, "for 1"),
        ({"max_error": 0.2, "min_confidence": 0.5}, "one or the other"),
    ],
)
def test_thresholds_that_cannot_be_are_refused(scene_path, model, options, message):
    with pytest.raises(hc.InputError, match=message):
        hc.classify(scene_path, model, **options)


@pytest.mark.parametrize("context", [1, 7])
@pytest.mark.slow
def test_a_pixel_is_explained_as_it_was_mapped(scene_path, labels_path, context):
    model = hc.train(scene_path, labels_path, context=context)
    p_values = hc.classify(scene_path, model, p_values=True)["p_value"].values
    for row, col in [(0, 1), (30, 31), (63, 63)]:
        found = hc.explain(scene_path, model, row, col)
        assert list(found.p_values.values()) == p_values[:, row, col].tolist()
        np.testing.assert_array_equal(found.spectrum, cases.cube()[:, row, col])
        assert model.prototypes["label"][list(found.nearest.values())].values.tolist() == [1, 2, 3]


def test_a_result_goes_to_zarr(scene_path, model, result, tmp_path):
    hc.classify(hc.open_scene(scene_path, chunks=24), model).to_zarr(
        tmp_path / "map.zarr", consolidated=False
    )
    stored = xr.open_zarr(tmp_path / "map.zarr", consolidated=False, decode_coords="all")
    np.testing.assert_array_equal(stored[list(LAYERS)].to_dataarray(), result.to_dataarray())
    assert stored.rio.crs == cases.CRS


@pytest.mark.slow
def test_real_clouds_are_rejected_by_a_model_of_clear_ground(real):
    product = next((real / "products/sentinel2").glob("*T29UNU*"))
    with rasterio.open(next(product.rglob("*_SCL_60m.jp2"))) as file:
        classes = file.read(1)
    clear = np.isin(classes, (4, 6))
    rows, cols = np.indices(classes.shape)
    scene = hc.open_scene(product, keep_clouds=True).load()
    rejected = hc.classify(scene, hc.train(scene, classes * (clear & (rows % 40 < 3) & (cols % 40 < 3))))[
        "rejected"
    ].values
    assert np.nanmean(rejected[classes == 9]) > 0.99
    assert np.nanmean(rejected[clear]) < 0.35


@pytest.mark.parametrize(
    "alter",
    [
        lambda result: result.where(result["confidence"] > 0),
        lambda result: result.sel(x=slice(500_100, 501_800)).copy(deep=True),
        lambda result: result.rio.clip_box(500_100, 5_798_200, 501_800, 5_799_900),
        lambda result: pickle.loads(pickle.dumps(hc.rethreshold(result.chunk(9), min_confidence=0))),
    ],
)
@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
def test_an_altered_result_still_knows_its_unsaved_model(result, labels_path, alter):
    with pytest.raises(hc.InputError, match="Every reference pixel was used to train"):
        hc.assess(alter(result), labels_path)


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_a_result_goes_to_netcdf(result, tmp_path, engine):
    result.to_netcdf(tmp_path / "map.nc", engine=engine)
    assert MapInfo.of(hc.open_map(tmp_path / "map.nc")) == MapInfo.of(result)

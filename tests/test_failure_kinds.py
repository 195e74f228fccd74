"""The ways in which raster classifiers go wrong, end to end. Each changes one thing in the clean case."""

import os
import shutil
import subprocess
import sys
import warnings
from contextlib import nullcontext

import cases
import dask
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import CRS

import hyperclass as hc
from hyperclass.core.results import LAYERS, MapInfo

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_unexpected_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error", hc.InputWarning)
        yield


def mapped(scene, labels, **options):
    return hc.classify(scene, hc.train(scene, labels, **options)).compute()


def layers(result):
    return np.stack([result[name].values for name in LAYERS])


def assert_same(found, expected):
    np.testing.assert_array_equal(layers(found), layers(expected))


def assert_close(found, expected):
    """For changes that round the values: a p-value may move by a few of the 1,080 calibration scores."""
    found, expected = layers(found), layers(expected)
    np.testing.assert_array_equal(found[0], expected[0])
    np.testing.assert_allclose(found[1:3], expected[1:3], atol=0.005)
    assert np.mean(found[3] != expected[3]) < 0.001


def square(row, col, rows, cols):
    return shapely.box(*cases.TRANSFORM @ (col, row + rows), *cases.TRANSFORM @ (col + cols, row))


def plus(*features):
    extra = gpd.GeoDataFrame(features, columns=["class", "geometry"], crs=cases.CRS)
    return pd.concat([cases.polygons(), extra], ignore_index=True)


def scene_file(folder, values, **options):
    described = {"names": cases.NAMES, "wavelengths": cases.WAVELENGTHS} | options
    return cases.write_raster(folder / "scene.tif", values, **described)


def test_the_clean_case_is_mapped_right(result):
    assert np.mean(result["class"].values == cases.truth()) > 0.995
    assert result["rejected"].mean() < 0.1


def test_labels_in_another_crs(scene_path, result):
    assert_same(mapped(scene_path, cases.polygons().to_crs(4326)), result)


def test_one_crs_spelled_two_ways(scene_path, result):
    labels = cases.polygons().set_crs(CRS(cases.CRS).to_wkt("WKT1_ESRI"), allow_override=True)
    assert_same(mapped(scene_path, labels), result)


def test_no_crs_on_the_labels(scene_path, result, tmp_path):
    cases.polygons().to_file(tmp_path / "fields.shp")
    (tmp_path / "fields.prj").unlink()
    with pytest.raises(hc.InputError, match=r"fields\.shp.*no CRS"):
        hc.train(scene_path, tmp_path / "fields.shp")
    assert_same(mapped(scene_path, tmp_path / "fields.shp", crs=cases.CRS), result)


def test_text_class_names_in_any_order(scene_path, result, tmp_path):
    names = {1: "bare soil", 2: "forêt", 3: "water"}
    labels = cases.polygons()[::-1].assign(**{"class": lambda table: table["class"].map(names)})
    model = hc.load_model(hc.train(scene_path, labels).save(tmp_path / "m.model"))
    assert model.legend == MapInfo.of(hc.classify(scene_path, model)).legend == names
    assert_same(hc.classify(scene_path, model), result)


def test_class_codes_of_zero_and_above_255(scene_path, result):
    codes = np.array([0, 0, 255, 311])
    found = mapped(scene_path, cases.polygons().assign(**{"class": lambda table: codes[table["class"]]}))
    assert list(MapInfo.of(found).legend) == [0, 255, 311]
    assert_same(found, result.assign({"class": (("y", "x"), codes[result["class"].values.astype(int)])}))


def test_null_classes_and_a_wrong_column(scene_path, result):
    labels = plus((None, square(0, 0, 3, 3)), ("", square(0, 9, 3, 3)))
    with pytest.warns(hc.InputWarning, match="2 features"):
        assert_same(mapped(scene_path, labels), result)
    with pytest.raises(hc.InputError, match=r"klass.*class"):
        hc.train(scene_path, labels, field="klass")


def test_labels_outside_the_scene(scene_path):
    with pytest.warns(hc.InputWarning, match="outside the scene|edge of the scene"):
        found = mapped(scene_path, plus((1, square(400, 0, 5, 5)), (1, square(-3, -3, 7, 7))))
    assert_same(found, mapped(scene_path, plus((1, square(0, 0, 4, 4)))))
    with pytest.raises(hc.InputError, match="32633"):
        hc.train(scene_path, cases.polygons().assign(geometry=lambda table: table.translate(10_000)))


def test_a_polygon_smaller_than_a_pixel(scene_path, result):
    labels = plus((1, square(2.1, 2.1, 0.1, 0.1)))
    with pytest.warns(hc.InputWarning, match="min_cover"):
        assert_same(mapped(scene_path, labels), result)
    assert hc.train(scene_path, labels, min_cover=0).report.classes["pixels"].sum() == 30 * 36 + 1


def test_overlapping_and_repeated_polygons(scene_path, result):
    with pytest.warns(hc.InputWarning, match="4 pixels"):
        model = hc.train(scene_path, plus((1, square(1, 17, 2, 2))))
    assert model.report.classes["pixels"].sum() == 30 * 36 - 4
    assert_same(mapped(scene_path, plus(tuple(cases.polygons().iloc[0]))), result)


def test_multi_z_and_empty_geometry(scene_path, result):
    labels = cases.polygons()
    labels.geometry = [shapely.MultiPolygon([shape]) for shape in labels.force_3d(5).geometry]
    labels.loc[len(labels)] = 1, None
    with pytest.warns(hc.InputWarning, match="no geometry"):
        assert_same(mapped(scene_path, labels.set_crs(cases.CRS)), result)


def test_a_geopackage_with_several_layers(scene_path, result, tmp_path):
    cases.polygons()[:3].to_file(tmp_path / "all.gpkg", layer="roads")
    cases.polygons().to_file(tmp_path / "all.gpkg", layer="training")
    with pytest.raises(hc.InputError, match="roads, training"):
        hc.train(scene_path, tmp_path / "all.gpkg")
    assert_same(mapped(scene_path, tmp_path / "all.gpkg", layer="training"), result)


@pytest.mark.parametrize("pixels", [1, 2])
def test_a_class_with_hardly_any_samples(scene_path, pixels):
    with pytest.warns(hc.InputWarning) as caught:
        model = hc.train(scene_path, plus((4, square(0, 0, 1, pixels))))
    assert any(f"4 ({pixels})" in str(warning.message) for warning in caught)
    assert 4 in model.legend and np.isfinite(model.prototypes).all()


def test_one_class_only(scene_path):
    with pytest.warns(hc.InputWarning, match="only one class.*the right field"):
        model = hc.train(scene_path, cases.polygons()[:3].assign(**{"class": 1}))
    assert model.legend == {1: "1"}


def test_a_border_of_nodata(result, tmp_path):
    values = np.pad(cases.cube(), ((0, 0), (0, 0), (16, 0)), constant_values=-9999)
    shifted = cases.TRANSFORM @ Affine.translation(-16, 0)
    scene = hc.open_scene(scene_file(tmp_path, values, nodata=-9999, transform=shifted), chunks=16)
    with pytest.warns(hc.InputWarning, match="25 labelled pixels lie on no data"):
        found = mapped(scene, plus((1, square(2, -8, 5, 5))))
    assert np.isnan(layers(found)[:, :, :16]).all()
    assert_same(found.isel(x=slice(16, None)), result)


def test_gaps_in_some_bands_of_some_pixels(model, result, labels_path, tmp_path):
    values, expected = cases.cube(), layers(result)
    values[2, 0, :5] = np.nan, np.inf, -np.inf, np.nan, np.nan
    expected[:, 0, :5] = np.nan
    path = scene_file(tmp_path, values)
    np.testing.assert_array_equal(layers(hc.classify(path, model)), expected)
    np.testing.assert_array_equal(mapped(path, labels_path)["class"], expected[0])


def test_bands_that_are_empty_everywhere(scene_path, result, labels_path, tmp_path):
    values = np.concatenate([cases.cube(), np.full((2, 64, 64), np.nan, "float32")])
    path = scene_file(
        tmp_path, values, names=[*cases.NAMES, "wv1", "wv2"], wavelengths=[*cases.WAVELENGTHS, 1380, 1880]
    )
    with pytest.warns(hc.InputWarning, match="wv1.*wv2"):
        model = hc.load_model(hc.train(path, labels_path).save(tmp_path / "m.model"))
    assert len(model.dropped) == 2
    assert_same(hc.classify(path, model), result)
    assert_same(hc.classify(scene_path, model), result)


def test_a_band_is_missing(scene_path, model):
    with pytest.raises(hc.InputError, match=r"^6 bands .* 5\. Missing: swir2"):
        hc.classify(hc.open_scene(scene_path, bands="1-5"), model)


def test_bands_in_another_order(model, result, tmp_path):
    values = cases.cube()[::-1]
    assert_same(
        hc.classify(scene_file(tmp_path, values, names=cases.NAMES[::-1], wavelengths=()), model), result
    )
    assert_same(
        hc.classify(scene_file(tmp_path, values, names=(), wavelengths=cases.WAVELENGTHS[::-1]), model),
        result,
    )
    with pytest.warns(hc.InputWarning, match="file order"):
        assert_same(hc.classify(scene_file(tmp_path, cases.cube(), names=(), wavelengths=()), model), result)


def test_values_on_another_scale(scene_path, model, result, tmp_path):
    integers = np.round(cases.cube() * 10_000).astype("int16")
    assert_close(hc.classify(scene_file(tmp_path, integers, scale=1e-4), model), result)
    with pytest.raises(hc.InputError, match=r"average \d{3}.* 0\.0\d+ to 0\.2.*scale=0\.0001"):
        hc.classify(scene_file(tmp_path, integers), model)
    with pytest.raises(hc.InputError, match=r"scale=0\.0001"):  # in place of the file's, not on top of it
        hc.classify(scene_file(tmp_path, integers, scale=0.1), model)
    with pytest.raises(hc.InputError, match="another scale"):
        hc.write(hc.classify(hc.open_scene(scene_path) * 100, model), tmp_path / "map.tif")
    assert not (tmp_path / "map.tif").exists()


def test_one_strange_chunk_is_not_another_scale(scene_path, model):
    scene = hc.open_scene(scene_path, chunks=16)
    found = hc.classify(scene.where(scene.y < scene.y[15], scene * 1000), model).compute()
    assert found["rejected"][:16].all() and found["rejected"][16:].mean() < 0.1


@pytest.mark.parametrize("factor, units", [(1, "Nanometers"), (1e-3, "Micrometers"), (1e-3, None)])
def test_wavelength_units(model, result, tmp_path, factor, units):
    cases.write_raster(tmp_path / "scene.img", cases.cube()[::-1], driver="ENVI")
    with (tmp_path / "scene.hdr").open("a") as header:
        header.write(f"wavelength = {{{', '.join(str(w * factor) for w in cases.WAVELENGTHS[::-1])}}}\n")
        header.write(f"wavelength units = {units}\n" if units else "")
    with nullcontext() if units else pytest.warns(hc.InputWarning, match="micrometres"):
        assert_same(hc.classify(tmp_path / "scene.hdr", model), result)


def test_a_rotated_grid(result, tmp_path):
    turn = Affine.rotation(30, cases.TRANSFORM @ (0, 0))
    labels = cases.polygons().assign(geometry=lambda table: table.affine_transform(turn.to_shapely()))
    found = mapped(scene_file(tmp_path, cases.cube(), transform=turn @ cases.TRANSFORM), labels)
    assert_same(found, result)
    hc.write(found, tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        assert file.transform.almost_equals(turn @ cases.TRANSFORM)


@pytest.mark.parametrize("options", [{}, {"context": 15}, {"metric": "functional", "normalise": True}])
def test_any_chunks_and_threads_give_the_same_model_and_map(labels_path, tmp_path, options):
    values = cases.cube()
    values[1, 7:9, 5:40] = np.nan
    path = scene_file(tmp_path, values)
    model = hc.train(path, labels_path, **options)
    expected = hc.classify(path, model, p_values=True).compute(scheduler="synchronous")
    np.testing.assert_array_equal(np.isnan(expected["class"]), np.isnan(values[1]))
    altered = hc.open_scene(path, chunks=17) + 0
    assert hc.train(altered, labels_path, **options).id == model.id
    for scene in (*(hc.open_scene(path, chunks=size) for size in (7, 17, 32)), altered):
        with dask.config.set(num_workers=8):
            assert hc.classify(scene, model, p_values=True).equals(expected)
            assert_same(hc.classify(scene, model), expected)


def test_processes_and_numba_s_own_threading_layer(scene_path, model, result, tmp_path):
    script = f"""if __name__ == "__main__":
        import numpy, hyperclass as hc
        result = hc.classify(hc.open_scene({str(scene_path)!r}, chunks=16), "m.model").to_dataarray()
        ways = {{"threads": 4, "processes": 2}}
        numpy.save("maps", [result.compute(scheduler=way, num_workers=count) for way, count in ways.items()])
    """
    shutil.copy(hc.train(scene_path, cases.polygons()).save(tmp_path / "saved.model"), tmp_path / "m.model")
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "maps.npy"), [layers(result)] * 2)


def test_paths_that_are_not_ascii(scene_path, labels_path, result, tmp_path):
    folder = tmp_path / "Données été" / "地图"
    folder.mkdir(parents=True)
    scene, labels = (shutil.copy(path, folder) for path in (scene_path, labels_path))
    hc.write(hc.classify(scene, hc.train(scene, labels).save(folder / "modèle.model")), folder / "carte.tif")
    assert_same(hc.open_map(folder / "carte.tif"), result)


@pytest.mark.parametrize("kind", ["polygons", "points"])
def test_accuracy_is_not_inflated_by_a_pixel_split(kind):
    accuracies = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        fields = np.kron(np.arange(40).reshape(5, 8), np.ones((24, 24), int))
        scene = rng.normal(size=(100, 40))[:, fields] + rng.normal(0, 0.01, (100, *fields.shape))
        corners = [(24 * (i % 8) + 10, 24 * (i // 8) + 10) for i in range(40)]
        labels = gpd.GeoDataFrame({"class": rng.permutation(40) % 2})
        if kind == "polygons":
            labels = labels.set_geometry([shapely.box(x, y, x + 2, y + 2) for x, y in corners])
        else:
            labels = labels.loc[labels.index.repeat(3)]
            labels = labels.set_geometry(
                [shapely.Point(x + 2 * k + 0.5, y + 0.5) for x, y in corners for k in range(3)]
            )
        report = hc.train(scene, labels, seed=seed).report
        assert "in 40 groups, each group held out whole" in report.split
        accuracies.append(report.accuracy)
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.13)


def test_ten_calibration_points(scene_path, labels_path):
    points = gpd.GeoDataFrame(
        [
            (cases.truth()[row, 12], shapely.Point(cases.TRANSFORM @ (12.5, row + 0.5)))
            for row in range(3, 63, 6)
        ],
        columns=["class", "geometry"],
        crs=cases.CRS,
    )
    model = hc.train(scene_path, labels_path, calibration=points)
    scene = hc.open_scene(scene_path).load()
    scene[:, 0, 0] = [0.9, 0.1, 0.9, 0.1, 0.9, 0.1]
    result = hc.classify(scene, model).compute()
    assert 1 / 11 < MapInfo.of(result).thresholds.min_credibility < 0.2
    assert result["rejected"][0, 0] == 1 and result["rejected"].mean() < 0.35
    assert model.report.coverage["level"].max() == 0.9


def test_a_class_missing_from_calibration(scene_path):
    labels = cases.polygons()
    training, calibration = labels[::2], labels[1::2].query("`class` != 2")
    with pytest.warns(hc.InputWarning, match="class 2"):
        model = hc.train(scene_path, training, calibration=calibration)
    assert hc.classify(scene_path, model, p_values=True)["label"].values.tolist() == [1, 2, 3]
    with pytest.raises(hc.InputError, match=r"at least 9 .* class 2 has 0"):
        hc.train(scene_path, training, calibration=calibration, per_class=True)

import json
from dataclasses import replace

import cases
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import hyperclass as hc
from hyperclass.core import thinning
from hyperclass.model import training_inputs
from hyperclass.model.calibrating import calibrate, evidence_of
from hyperclass.model.scene_sample import SceneSample
from hyperclass.model.training_inputs import calibration_samples


def accuracy(scene, model):
    return np.mean(hc.classify(scene, model)["class"].values == cases.truth())


@pytest.mark.slow
def test_every_kind_of_label_gives_the_same_model(scene_path, model, tmp_path):
    array = np.zeros((64, 64), "uint8")
    ((_, rows, cols, _),) = model.locations
    array[rows, cols] = cases.truth()[rows, cols]
    points = gpd.points_from_xy(*cases.TRANSFORM @ (cols + 0.5, rows + 0.5), crs=cases.CRS)
    points = gpd.GeoDataFrame(
        {"class": array[rows, cols], "field": rows // 8 * 8 + cols // 8}, geometry=points
    )
    assert hc.train(scene_path, array).id == model.id
    assert hc.train(scene_path, cases.write_raster(tmp_path / "labels.tif", array[None])).id == model.id
    assert hc.train(scene_path, points, group="field").id == model.id
    assert hc.train(scene_path, array, seed=1).id != model.id


@pytest.mark.parametrize("metric", ["euclidean", "relevance", "functional", "matrix"])
@pytest.mark.slow
def test_prototypes_are_spectra_of_their_class(scene_path, labels_path, metric):
    model = hc.train(scene_path, labels_path, metric=metric)
    assert accuracy(scene_path, model) > 0.99
    np.testing.assert_allclose(
        model.prototypes.groupby("label").mean(), list(cases.SPECTRA.values()), atol=0.03
    )
    assert model.relevances["wavelength"].values.tolist() == cases.WAVELENGTHS
    assert float(model.relevances.sum()) == pytest.approx(1)


@pytest.mark.slow
def test_context_helps_where_pixels_are_noisy(scene_path, labels_path):
    scene = hc.open_scene(scene_path) + np.random.default_rng(0).normal(0, 0.15, (6, 64, 64))
    alone, around = (hc.train(scene, labels_path, context=size) for size in (1, 5))
    assert accuracy(scene, around) > accuracy(scene, alone) + 0.15
    assert "windows" in around.report.split


@pytest.mark.slow
def test_normalising_makes_a_model_blind_to_brightness(scene_path, labels_path, tmp_path):
    model = hc.load_model(hc.train(scene_path, labels_path, normalise=True).save(tmp_path / "m.model"))
    scene = hc.open_scene(scene_path)
    assert hc.classify(scene * 4096, model).equals(hc.classify(scene, model))
    assert accuracy(scene, model) > 0.9


@pytest.mark.slow
def test_several_scenes(scene_path, model, tmp_path):
    scene = hc.open_scene(scene_path)
    halves = [scene.isel(y=slice(32)), scene.isel(y=slice(32, None), band=slice(None, None, -1))]
    joined = hc.train(halves, cases.polygons())
    assert joined.report.classes[["pixels", "groups"]].equals(model.report.classes[["pixels", "groups"]])
    assert accuracy(scene, joined) > 0.99

    twice = hc.train([scene, scene + 0.001], cases.polygons()).report.classes
    assert (twice["pixels"].sum(), twice["groups"].sum()) == (2 * 30 * 36, 30)
    with pytest.raises(hc.InputError, match="another scale"):
        hc.train([scene, scene * 10_000], cases.polygons())


@pytest.mark.slow
def test_a_glob_of_dates_is_the_stack_that_it_is_everywhere_else(labels_path, tmp_path):
    paths = [
        cases.write_raster(tmp_path / f"2024-0{n}-01.tif", cases.cube() * n, cases.NAMES) for n in (1, 2)
    ]
    assert accuracy(tmp_path / "*.tif", hc.train(tmp_path / "*.tif", labels_path)) > 0.99
    pooled = hc.train(paths, labels_path)
    assert len(pooled.bands) == 6 and "pooled" in pooled.report.notes[0]


def test_text_classes_count_from_one_when_one_lies_on_no_data(scene_path):
    scene = hc.open_scene(scene_path).where(cases.truth() != 1)
    labels = cases.polygons().assign(**{"class": lambda table: np.array([*"-abc"])[table["class"]]})
    with pytest.warns(hc.InputWarning):
        assert hc.train(scene, labels, colours={"c": "navy"}).legend == {1: "b", 2: "c"}


def test_a_library_is_resampled_to_the_scene(scene_path):
    rng, centres = np.random.default_rng(0), np.arange(400, 2400, 10)
    codes = np.repeat([1, 2, 3], 20)
    spectra = [
        np.interp(centres, cases.WAVELENGTHS, cases.SPECTRA[code] + rng.normal(0, 0.02, 6)) for code in codes
    ]
    library = pd.DataFrame(spectra, columns=centres.astype(str)).assign(**{"class": codes})
    model = hc.train(scene_path, library)
    assert accuracy(scene_path, model) > 0.99
    assert any("library's own spectra" in note for note in model.report.notes)
    with pytest.raises(hc.InputError, match="no neighbours"):
        hc.train(scene_path, library, context=3)


def test_many_labels_are_thinned_by_group_and_it_is_said(scene_path, labels_path, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_TRAINED", 300)
    report = hc.train(scene_path, labels_path).report
    assert report.classes[["pixels", "groups"]].sum().tolist() == [300, 30]
    assert "subsample of 300" in report.notes[0]


@pytest.mark.slow
def test_per_class_calibration_covers_each_class(scene_path):
    scene = hc.open_scene(scene_path).load()
    scene += np.random.default_rng(0).normal(0, 0.1, scene.shape) * (cases.truth() == 2)
    covered = {}
    for per_class in (False, True):
        model = hc.train(scene, cases.polygons(), per_class=per_class)
        p_values = hc.classify(scene, model, p_values=True)["p_value"].sel(label=2).values
        covered[per_class] = np.mean(p_values[cases.truth() == 2] > 0.1)
    assert covered[False] < 0.8 and covered[True] == pytest.approx(0.9, abs=0.05)


def test_pixels_that_trained_never_calibrate(scene_path, labels_path):
    with (
        pytest.warns(hc.InputWarning, match="trained on"),
        pytest.raises(hc.InputError, match="No calibration"),
    ):
        hc.train(scene_path, labels_path, calibration=labels_path)


@pytest.mark.slow
def test_planted_mistakes_are_found(scene_path, model):
    labels = cases.polygons()
    labels.loc[[4, 17], "class"] = labels["class"][[4, 17]] % 3 + 1
    suspects = hc.train(scene_path, labels).report.suspects.head(2).sort_values("feature")
    assert suspects["feature"].tolist() == [4, 17]
    assert suspects["looks_like"].tolist() == [str(code) for code in cases.polygons()["class"][[4, 17]]]
    assert model.report.suspects.empty


@pytest.mark.slow
def test_the_report_as_text_html_and_data(scene_path):
    labels = cases.polygons().astype({"class": str}).replace({"1": "<b>", "2": "b", "3": "c"})
    labels.loc[30] = "lone", shapely.box(*cases.TRANSFORM @ (0, 4), *cases.TRANSFORM @ (4, 0))
    report = hc.train(scene_path, labels.set_crs(cases.CRS)).report
    confusion = report.confusion.to_numpy()
    assert report.accuracy == pytest.approx(confusion.trace() / confusion.sum(), abs=0.005)
    np.testing.assert_allclose(report.classes["recall"], confusion.diagonal() / confusion.sum(1), atol=0.06)
    np.testing.assert_allclose(
        report.classes["precision"], confusion.diagonal() / confusion.sum(0), atol=0.06
    )
    assert "lone (1)" in str(report) and "cut in two" in str(report)
    assert "&lt;b&gt;" in report._repr_html_() and "<td><b>" not in report._repr_html_()
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["accuracy"] == report.accuracy


@pytest.mark.parametrize(
    "options, message",
    [
        ({"metric": "cosine"}, "euclidean, relevance"),
        ({"context": 4}, "odd number"),
        ({"context": 999}, "to 101"),
    ],
)
def test_bad_settings_are_refused(scene_path, labels_path, options, message):
    with pytest.raises(hc.InputError, match=message):
        hc.train(scene_path, labels_path, **options)


@pytest.mark.parametrize("options", [{}, {"context": 3, "normalise": True}])
@pytest.mark.slow
def test_a_saved_model_can_be_calibrated_again(scene_path, tmp_path, options):
    training, others = cases.polygons()[:15], cases.polygons()[15:]
    model = hc.load_model(hc.train(scene_path, training, **options).save(tmp_path / "m.model"))
    scenes = [hc.open_scene(scene_path)]
    located = training_inputs.locate(scenes, training_inputs.open_labels(scenes, others, legend=model.legend))
    checks = calibration_samples(scenes, located, model.locations, model.legend, model.bands, 0)
    sample = SceneSample.of(
        scenes, model.bands, model.recogniser.transforms, len(model.legend), model.context
    )
    at_once = hc.train(scene_path, training, calibration=others, **options)
    model = replace(model, locations=at_once.locations)
    again = calibrate(model, evidence_of(model, scenes, checks), at_once.report.split, sample, "sample")
    assert again.id != model.id and str(again.report) == str(at_once.report)
    assert hc.classify(scene_path, again).equals(hc.classify(scene_path, at_once))


@pytest.mark.slow
def test_samples_keep_the_date_of_their_scene(labels_path, tmp_path):
    paths = [cases.write_raster(tmp_path / f"2024-0{n}-01.tif", cases.cube(), cases.NAMES) for n in (1, 2)]
    for scene, dates in (
        (paths, ["2024-01-01", "2024-02-01"]),
        (tmp_path / "*.tif", ["2024-01-01/2024-02-01"]),
    ):
        model = hc.load_model(hc.train(scene, labels_path).save(tmp_path / "m.model"))
        assert [location.date for location in model.locations] == dates

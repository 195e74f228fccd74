"""What is said of the whole map, against the truth of made-up scenes whose polygons flatter it."""

import json
from pathlib import Path

import cases
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import hyperclass as hc
from hyperclass.classifier.probabilities import fit_sharpness, probabilities
from hyperclass.core.outlook import MOST_DOUBTED, with_neighbours

STORED = Path(__file__).parents[1] / "stored/format-1"


@pytest.fixture(scope="module")
def town():
    """Small patches with blurred edges, labelled only where they are pure."""
    rng = np.random.default_rng(3)
    truth = ndimage.gaussian_filter(rng.normal(size=(3, 90, 90)), (0, 1.6, 1.6)).argmax(axis=0) + 1
    spectra = np.array(list(cases.SPECTRA.values()))[truth - 1].transpose(2, 0, 1)
    cube = ndimage.gaussian_filter(spectra, (0, 1.6, 1.6)) + rng.normal(0, 0.035, spectra.shape)
    labels = np.zeros_like(truth)
    for code in (1, 2, 3):
        for row, col in rng.permutation(np.argwhere(ndimage.binary_erosion(truth == code, np.ones((5, 5)))))[
            :14
        ]:
            labels[row - 1 : row + 2, col - 1 : col + 2] = code
    model = hc.train(cube := cube.astype("float32"), labels)
    return truth, model, hc.classify(cube, model, p_values=True, probabilities=True).compute()


def test_the_estimate_is_nearer_the_truth_than_the_polygons_are(town):
    truth, model, result = town
    right, expected = result["class"].values == truth, hc.expected_accuracy(result)
    assert model.report.accuracy > right.mean() + 0.1
    assert expected.low < right.mean() < expected.high and abs(expected.overall - right.mean()) < 0.07
    assert expected.kept == pytest.approx(right[result["rejected"] == 0].mean(), abs=0.07)
    assert expected.kept_share == pytest.approx(1 - result["rejected"].mean())
    assert "estimate" in str(expected) and expected.basis == model.basis == "scene"


def test_sets_targets_and_probabilities_hold_for_the_whole_map(town):
    truth, model, result = town
    assert np.mean(np.take_along_axis(result["p_value"].values, truth[None] - 1, 0) > 0.1) > 0.85
    kept = hc.rethreshold(result, max_error=0.2, model=model)["rejected"].values == 0
    assert kept.mean() > 0.3 and np.mean(result["class"].values[kept] != truth[kept]) < 0.2
    stated = result["probability"].values
    assert_allclose(stated.sum(axis=0), 1, 1e-5)
    assert_array_equal(stated.argmax(axis=0) + 1, result["class"])
    assert stated.max(axis=0).mean() == pytest.approx(np.mean(result["class"].values == truth), abs=0.08)


def test_areas_and_masks_split_the_estimate(result, tmp_path):
    hc.write(result, tmp_path / "map.tif")
    whole, rows = hc.expected_accuracy(tmp_path / "map.tif"), np.indices((64, 64))[0]
    assert whole == hc.expected_accuracy(result) and whole.overall > 0.95
    odd, even = (hc.expected_accuracy(result, mask=rows % 2 == side).overall for side in (0, 1))
    assert odd != even and (odd + even) / 2 == pytest.approx(whole.overall)
    box = (*cases.TRANSFORM @ (0, 20), *cases.TRANSFORM @ (30, 0))
    assert hc.expected_accuracy(result, aoi=box) == hc.expected_accuracy(
        result.isel(y=slice(20), x=slice(30))
    )
    with pytest.raises(hc.InputError, match="no pixel with data"):
        hc.expected_accuracy(result, mask=rows >= 0)


def test_a_calibration_sample_keeps_its_guarantee(scene_path):
    model = hc.train(scene_path, cases.polygons()[:15], calibration=cases.polygons()[15:])
    assert len(model.calibration.scores) == 15 * 36
    assert "separate calibration sample" in hc.expected_accuracy(hc.classify(scene_path, model)).promise


def test_probabilities_do_not_depend_on_chunks_and_are_written(scene_path, model, tmp_path):
    whole, parts = (
        hc.classify(hc.open_scene(scene_path, chunks=size), model, p_values=True, probabilities=True)
        for size in (64, (1, 23))
    )
    assert (
        len(hc.write(parts, tmp_path / "map.tif").files)
        == len(hc.write(parts[list(parts)[:4]], tmp_path / "b.tif").files) + 2
    )
    assert hc.open_map(tmp_path / "map.tif").equals(whole)
    hc.write(hc.classify(scene_path, model), tmp_path / "map.tif")
    assert not (tmp_path / "map.probabilities.tif").exists()


def test_the_first_format_is_told_to_train_again():
    scene, model = STORED / "scene.tif", STORED / "plain.model"
    assert json.loads(hc.classify(scene, model).attrs["hyperclass"])["format"] == 2
    for call in (
        lambda: hc.expected_accuracy(STORED / "plain.tif"),
        lambda: hc.expected_accuracy(hc.classify(scene, model)),
        lambda: hc.classify(scene, model, probabilities=True),
        lambda: hc.adapt(model, scene),
        lambda: hc.plot.reliability(model),
    ):
        with pytest.raises(hc.InputError, match=r"Train (it )?again"):
            call()


@given(st.integers(0, 999), st.floats(0, 1))
def test_neighbours_against_a_plain_loop(seed, weight):
    rng = np.random.default_rng(seed)
    right, codes = rng.uniform(0.3, 1, (4, 5)), rng.choice([1, 2, np.nan], (4, 5))
    found = with_neighbours(right, codes, weight, 2)
    for row, col in np.argwhere(~np.isnan(codes)):
        window = np.s_[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2]
        says = np.where(codes[window] == codes[row, col], right[window], 1 - right[window])
        mixed = (1 - weight) * right[row, col] + weight * says[~np.isnan(codes[window])].mean()
        assert found[row, col] == pytest.approx(max(mixed, 1 - MOST_DOUBTED * (1 - right[row, col])))


@pytest.mark.parametrize("sharpness", [0.7, 2, 4])
def test_a_sharpness_is_found_from_labels_drawn_with_it(sharpness):
    rng = np.random.default_rng(0)
    distances = rng.lognormal(size=(4, 5000))
    odds = distances**-sharpness
    assert_allclose(probabilities(distances, sharpness), odds / odds.sum(axis=0), 1e-5)
    labels = rng.multinomial(1, (odds / odds.sum(axis=0)).T).argmax(axis=1)
    assert fit_sharpness(distances, labels, np.ones(5000)) == pytest.approx(sharpness, rel=0.12)


@pytest.mark.slow
def test_the_estimators_probabilities_are_calibrated():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 6000)
    X = rng.normal(size=(6000, 3)) + 2 * np.eye(3)[y]
    for srng in (hc.SRNG(random_state=0), hc.ConformalSRNG(random_state=0)):
        stated = srng.fit(X[:600], y[:600]).predict_proba(X[600:])
        assert_array_equal(stated.argmax(axis=1), srng.predict(X[600:]))
        assert stated.max(axis=1).mean() == pytest.approx(srng.score(X[600:], y[600:]), abs=0.04)

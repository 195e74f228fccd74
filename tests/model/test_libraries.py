"""Maps from spectra of another instrument, from one spectrum of each class, and from one class."""

import json

import cases
import numpy as np
import pandas as pd
import pytest
import spectral
from matplotlib.figure import Figure
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import hyperclass as hc
from hyperclass.labels.repeats import repeats

pytestmark = pytest.mark.filterwarnings("ignore:The labels have only one class")

NM = np.linspace(450, 1400, 40)
TRUTH = cases.truth()


def bump(centre, width):
    return np.exp(-(((NM - centre) / width) ** 2))


MATERIALS = 0.3 + 0.1 * np.array([bump(650, 100), bump(1000, 100), -bump(1300, 80)])


def specimens(codes, rng):
    return MATERIALS[codes - 1] + rng.normal(0, 0.008, (len(codes), 3)) @ [bump(nm, 200) for nm in NM[::14]]


def table(spectra, codes):
    return pd.DataFrame(spectra, columns=NM.round(2).astype(str)).assign(**{"class": codes})


@pytest.fixture(scope="module")
def flown():
    """In sun and shade, with noise and a ripple that no laboratory has. Its first field is of no class."""
    rng = np.random.default_rng(0)
    pixels = specimens(TRUTH.ravel(), rng) + 0.02 * np.sin(NM / 9) + rng.normal(0, 0.004, (TRUTH.size, 40))
    cube = (pixels * rng.uniform(0.3, 1.2, (TRUTH.size, 1))).T.reshape(40, 64, 64)
    cube[:, :8, :8] = (0.01 + 0.1 * bump(500, 150))[:, None, None]
    return hc.open_scene(cube.astype("float32"), wavelengths=NM)


@pytest.fixture(scope="module")
def library():
    codes = np.repeat([1, 2, 3], 12)
    return table(specimens(codes, np.random.default_rng(1)), codes)


@pytest.fixture(scope="module")
def lone(flown):
    return hc.train(flown, table(MATERIALS, [1, 2, 3]))


@pytest.fixture(scope="module")
def one_class(scene_path):
    return hc.train(scene_path, cases.polygons().query("`class` == 2"))


def right(result):
    return np.mean(result["class"].values[8:] == TRUTH[8:])


def test_a_library_of_another_instrument_maps_sun_and_shade(flown, library):
    model = hc.train(flown, library)
    result = hc.classify(flown, model).compute()
    assert right(result) > 0.99 and model.basis == "library" and model.settings["normalise"]
    assert result["rejected"][:8, :8].all() and result["rejected"][8:].mean() < 0.05
    assert "not of this scene's instrument" in str(model.report)
    assert str(hc.expected_accuracy(result)).startswith("If the library has every common material")
    np.testing.assert_array_equal(hc.classify(flown / 2, model)["class"], result["class"])


def test_a_scene_that_resembles_no_spectrum_is_named(flown):
    with pytest.raises(hc.InputError, match="Hardly any pixel"):
        hc.train(flown, table(np.eye(40)[:3], [1, 2, 3]))


def test_one_spectrum_for_each_class_maps_as_the_angle_does(flown, lone):
    angles = spectral.spectral_angles(np.moveaxis(flown.values, 0, -1), MATERIALS)
    assert right(hc.classify(flown, lone)) >= np.mean(angles.argmin(axis=2)[8:] + 1 == TRUTH[8:]) > 0.95


def test_one_spectrum_for_each_class_promises_nothing(flown, lone, tmp_path):
    loaded = hc.load_model(lone.save(tmp_path / "lone.model"))
    assert loaded.basis == "spectra" and np.isnan(loaded.report.accuracy) and loaded.id == lone.id
    assert "no accuracy was measured" in str(loaded.report) and "nan" not in str(loaded.report) + repr(loaded)
    json.dumps(loaded.report.to_dict(), allow_nan=False)
    with pytest.raises(hc.InputError, match="cannot support"):
        hc.classify(flown, loaded, max_error=0.2)


def test_scans_of_one_specimen_do_not_vouch_for_each_other(flown):
    scans = np.repeat(MATERIALS, 6, axis=0) + np.random.default_rng(0).normal(0, 0.001, (18, 40))
    model = hc.train(flown, table(scans, np.repeat([1, 2, 3], 6)))
    assert model.basis == "spectra" and model.report.classes["groups"].tolist() == [1, 1, 1]


def test_one_pixel_for_each_class(flown):
    labels = np.zeros((64, 64), int)
    labels[12, [4, 12, 20]] = TRUTH[12, [4, 12, 20]]
    assert right(hc.classify(flown, hc.train(flown, labels))) > 0.95


def test_repeated_scans_are_found():
    rng, codes = np.random.default_rng(0), np.repeat([1, 2, 3], 5)
    distinct = MATERIALS[codes - 1] + rng.normal(0, 0.02, (15, 40))
    specimen = rng.permutation(np.repeat(np.arange(15), 4))
    scans = (distinct[specimen] + rng.normal(0, 0.002, (60, 40))) * rng.uniform(0.8, 1.2, (60, 1))
    assert adjusted_rand_score(specimen, repeats(scans, codes[specimen])) == 1
    assert len(set(repeats(distinct, codes))) == 15


def test_one_class_is_kept_and_the_rest_rejected(scene_path, one_class, tmp_path):
    result = hc.classify(scene_path, one_class.save(tmp_path / "one.model"), p_values=True).compute()
    kept, own = result["rejected"].values == 0, TRUTH == 2
    assert (result["class"] == 2).all() and kept[own].mean() > 0.85 and kept[~own].mean() < 0.01
    assert roc_auc_score(own.ravel(), result["credibility"].values.ravel()) > 0.999
    assert np.mean(result["credibility"].values[own] > 0.1) == pytest.approx(0.9, abs=0.07)
    assert one_class.report.accuracy == pytest.approx(kept[own].mean(), abs=0.1)
    assert set(one_class.prototypes["label"].values) == set(hc.explain(scene_path, one_class, 3, 3).nearest)
    chunked = hc.classify(hc.open_scene(scene_path, chunks=23), one_class)
    np.testing.assert_array_equal(chunked["credibility"], result["credibility"])


def test_one_class_promises_recall_alone(scene_path, one_class):
    result = hc.classify(scene_path, one_class, min_recall=0.6)
    assert 0.6 < np.mean(result["rejected"].values[TRUTH == 2] == 0) < 0.95
    for refused in ({"max_error": 0.1}, {"min_precision": 0.9}, {"probabilities": True}):
        with pytest.raises(hc.InputError, match=r"one class|has one"):
            hc.classify(scene_path, one_class, **refused)
    with pytest.raises(hc.InputError, match="cannot tell its own accuracy"):
        hc.expected_accuracy(result)


def test_one_spectrum_alone_is_found(flown):
    model = hc.train(flown, table(MATERIALS[:1] * 10_000, ["target"]))
    credibility = hc.classify(flown, model)["credibility"].values
    assert roc_auc_score(TRUTH[8:].ravel() == 1, credibility[8:].ravel()) > 0.99
    assert "no p-value" in str(model.report) and not model.report.measured


@pytest.mark.parametrize("name", ["lone", "one_class"])
def test_such_maps_are_written_and_reported(name, request, flown, scene_path, tmp_path):
    model = request.getfixturevalue(name)
    result = hc.classify(scene := flown if name == "lone" else scene_path, model)
    hc.write(result, tmp_path / "map.tif")
    page = hc.write_report(result, tmp_path / "report.html", scene=scene).read_text("utf-8")
    assert ("so this is rough" if name == "lone" else "is not known") in page and "came out right" not in page
    assert "nan%" not in page and model.report.notes[-1][:30] in page
    painted = hc.plot.classes(result).images[0].get_array()[..., 3] > 0
    assert (painted == ((result["rejected"] == 0) | (name == "lone"))).all()
    assert hc.plot.confusion(model, ax=Figure().subplots()).texts[0].get_text().startswith("Too few")


def test_training_on_the_bands_that_another_sensor_shares(flown, lone):
    other = flown.isel(band=[*range(2, 20), *range(24, 40)])
    with pytest.raises(hc.InputError, match="shared_with"):
        hc.classify(other, lone)
    model = hc.train(flown, table(MATERIALS, [1, 2, 3]), shared_with=other)
    np.testing.assert_array_equal(model.bands.wavelengths, other["wavelength"])
    np.testing.assert_array_equal(hc.classify(other, model)["class"], hc.classify(flown, model)["class"])
    with pytest.raises(hc.InputError, match="shares no band"):
        hc.train(flown, TRUTH, shared_with=np.ones((3, 4, 4)))


def test_one_class_is_assessed_against_all_others(scene_path, one_class):
    result = hc.classify(scene_path, one_class, min_credibility=0.5).compute()
    found, kept = hc.assess(result, TRUTH, include_training=True), result["rejected"].values == 0
    assert found.classes["name"].tolist() == ["not 2", "2"]
    assert found.overall_accuracy == pytest.approx(np.mean(kept == (TRUTH == 2)))
    assert found.classes["producers_accuracy"][2] == pytest.approx(kept[TRUTH == 2].mean())


def test_a_class_that_fills_a_third_of_the_scene_is_not_taken_for_background(flown):
    labels = (TRUTH == 1) * (np.random.default_rng(0).random(TRUTH.shape) < 0.03)
    labels[:8] = 0
    kept = hc.classify(flown, hc.train(flown, labels * 1))["rejected"].values[8:] == 0
    assert np.mean(kept == (TRUTH[8:] == 1)) > 0.95


def test_one_spectrum_is_calibrated_on_labels_in_the_scene(flown):
    points = (TRUTH == 2) * (np.random.default_rng(0).random(TRUTH.shape) < 0.1) * 2
    model = hc.train(flown, table(MATERIALS[1:2], [2]), calibration=points)
    credibility = hc.classify(flown, model)["credibility"].values
    assert np.mean(credibility[TRUTH == 2] > 0.1) == pytest.approx(0.9, abs=0.06)


def test_a_scene_in_other_units_is_doubted(flown):
    with pytest.warns(hc.InputWarning, match="not radiance"):
        hc.train(flown[:, 8:] * (1 + bump(650, 100))[:, None, None], table(MATERIALS, [1, 2, 3]))


def test_lone_spectra_rank_the_bands_in_which_they_differ(lone):
    assert (
        np.abs(lone.report.bands["wavelength"][:3].to_numpy()[:, None] - [650, 1000, 1300]).min(axis=1).max()
        < 50
    )

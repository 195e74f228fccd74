"""Last year's model on this year's scene."""

import warnings

import cases
import geopandas as gpd
import numpy as np
import pytest

import hyperclass as hc

GAINS, OFFSETS = np.array([[1.3, 1.2, 1.4, 0.6, 1.2, 1.3], [0.03, 0.02, 0.04, 0.06, 0.09, 0.08]])[
    ..., None, None
]


def written(path, values):
    return cases.write_raster(path, values.astype("float32"), cases.NAMES, cases.WAVELENGTHS)


@pytest.fixture
def later(tmp_path):
    return written(tmp_path / "later.tif", cases.cube() * GAINS + OFFSETS)


def right_and_kept(scene, model):
    result = hc.classify(scene, model)
    return ((result["class"] == cases.truth()) & (result["rejected"] == 0)).values


def test_another_day_is_noticed_and_corrected(model, later, tmp_path):
    with pytest.warns(hc.InputWarning, match="unlike.*`adapt`"):
        assert right_and_kept(later, model).mean() < 0.5
        expected = hc.expected_accuracy(hc.classify(later, model))
    assert expected.unlike and expected.low == 0 and "cannot be estimated" in str(expected)
    adapted = hc.adapt(model, later)
    loaded = hc.load_model(adapted.save(tmp_path / "later.model"))
    with warnings.catch_warnings(action="error", category=hc.InputWarning):
        assert right_and_kept(hc.open_scene(later).load(), loaded).mean() > 0.93
    assert loaded.id == adapted.id != model.id and loaded.basis == "adapted" and model.basis == "scene"
    assert hc.classify(later, loaded, max_error=0.15).equals(hc.classify(later, adapted, max_error=0.15))


def test_a_part_of_the_scene_needs_nothing(model, scene_path):
    water = hc.open_scene(
        cases.cube()[:, cases.truth() == 3][:, :1200].reshape(6, 30, 40), wavelengths=cases.WAVELENGTHS
    )
    with warnings.catch_warnings(action="error", category=hc.InputWarning):
        assert (hc.classify(water, hc.adapt(model, water))["class"] == 3).all()
        assert not hc.expected_accuracy(hc.classify(water, model)).unlike


@pytest.mark.parametrize(
    "options", [{"context": 3}, {"normalise": True}, {"metric": "relevance", "per_class": True}]
)
@pytest.mark.slow
def test_any_model_adapts_year_after_year(scene_path, labels_path, later, tmp_path, options):
    adapted = hc.adapt(hc.train(scene_path, labels_path, **options), later)
    last = written(tmp_path / "last.tif", cases.cube() * GAINS[::-1] + 0.01)
    assert right_and_kept(last, hc.adapt(adapted, last)).mean() > 0.88


def test_clouds_on_part_of_the_scene_stay_unknown(model, tmp_path):
    values = cases.cube() * GAINS + OFFSETS
    values[:, :16] = np.random.default_rng(0).normal(0.8, 0.03, (6, 16, 64))
    values[:, 0, :3] = -1e30, -9999, 65535  # undeclared fill
    adapted = hc.adapt(model, scene := written(tmp_path / "cloudy.tif", values))
    assert hc.classify(scene, adapted)["rejected"][:16].all()
    assert right_and_kept(scene, adapted)[16:].mean() > 0.9


@pytest.mark.parametrize("kind", ["overcast", "one other crop", "noise"])
def test_a_scene_that_no_light_explains_is_refused(model, tmp_path, kind):
    noise = np.random.default_rng(0).normal(size=(6, 64, 64))
    values = {"overcast": 0.7 + 0.1 * noise[:1] + 0.01 * noise, "one other crop": GAINS / 4 + 0.02 * noise}
    with pytest.raises(hc.InputError, match="stays unlike"):
        hc.adapt(model, written(tmp_path / "other.tif", values.get(kind, 0.15 + 0.1 * noise)))


def test_random_points_teach_the_shares_and_their_weights_count(tmp_path):
    rng = np.random.default_rng(0)
    truth = 1 + (rng.random((80, 80)) < 0.1)
    cube = 5 + rng.normal(size=(3, 80, 80)) + 0.9 * truth
    scene, labels = cases.write_raster(tmp_path / "a.tif", cube.astype("float32")), np.zeros_like(truth)
    for code in (1, 2):
        labels[*rng.permutation(np.argwhere(truth == code))[:150].T] = code
    model = hc.train(scene, labels, metric="euclidean")
    before = hc.classify(scene, model)
    points = hc.sample(before, size=80)
    cols, rows = np.array(~cases.TRANSFORM @ points.get_coordinates().values.T, int)
    points["class"] = truth[rows, cols]
    accuracies = []
    for given in (points, gpd.GeoDataFrame(points[["class", "geometry"]])):
        adapted = hc.adapt(model, scene, given)
        result = hc.classify(scene, adapted, p_values=True)
        accuracies.append(np.mean(result["class"].values == truth))
        if given is points:
            assert np.mean(np.take_along_axis(result["p_value"].values, truth[None] - 1, 0) > 0.1) > 0.83
            expected = hc.expected_accuracy(result)
            assert expected.low < accuracies[0] < expected.high and expected.basis == "points"
    assert accuracies[0] > np.mean(before["class"].values == truth) + 0.08 and accuracies[0] != accuracies[1]

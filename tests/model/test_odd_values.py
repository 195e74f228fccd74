"""One odd value, or a class without noise, must not spoil the map."""

from contextlib import nullcontext
from dataclasses import replace

import cases
import numpy as np
import pytest

import hyperclass as hc

CLEAN = np.array(list(cases.SPECTRA.values()), "float32")


@pytest.mark.parametrize("context", [1, 5])
@pytest.mark.parametrize(("value", "bands"), [(-9999, slice(None)), (1e9, 2), (-1e30, slice(None))])
@pytest.mark.slow
def test_a_wild_pixel_is_left_out_and_located(tmp_path, value, bands, context):
    values = cases.cube() * 10_000
    values[bands, 3, 19] = value
    path = cases.write_raster(tmp_path / "a.tif", values, cases.NAMES)
    with pytest.warns(hc.InputWarning, match=r"Left out 1 samples.*row 3 column 19"):
        model = hc.train(path, cases.polygons(), context=context)
    result = hc.classify(path, model.save(tmp_path / "m.model")).compute()
    assert np.mean(result["class"].values == cases.truth()) > 0.98 and result["rejected"][3, 19] != 0


@pytest.mark.slow
@pytest.mark.filterwarnings("error::hyperclass.InputWarning")
def test_a_rare_bright_class_is_not_wild(tmp_path):
    values, labels = cases.cube(), cases.truth()
    values[:, :2, :3] += 50
    labels[:2, :3] = 4
    assert hc.train(values, labels).report.classes["pixels"].sum() == 64 * 64


def test_classes_without_noise_are_kept_with_sets_of_one(tmp_path):
    path = cases.write_raster(tmp_path / "a.tif", CLEAN[cases.truth() - 1].transpose(2, 0, 1), cases.NAMES)
    result = hc.classify(path, hc.train(path, cases.polygons()), p_values=True).compute()
    assert (result["class"] == cases.truth()).all() and not result["rejected"].any()
    assert ((result["p_value"] > 0.1).sum("label") == 1).all()
    y = np.arange(300) % 3
    srng = hc.ConformalSRNG(random_state=0).fit(CLEAN[y], y).calibrate(CLEAN[y], y)
    np.testing.assert_array_equal(srng.predict_set(CLEAN), np.eye(3, dtype=bool))


def test_per_class_calibration_on_one_polygon_of_the_last_class(scene_path):
    others = cases.polygons()[15:]
    others = others[(others["class"] < 3) | ~others["class"].duplicated()]
    model = hc.train(scene_path, cases.polygons()[:15], calibration=others, per_class=True)
    assert model.report.classes["recall"].min() > 0.95


@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
def test_a_class_that_was_never_held_out_is_named(scene_path):
    others = cases.polygons()[15:].query("`class` < 3")
    assert (
        "No sample of 3 was held out"
        in hc.train(scene_path, cases.polygons()[:15], calibration=others).report.split
    )


@pytest.mark.parametrize(
    ("trained", "given", "refused"),
    [
        ("reflectance", "radiance", True),
        ("reflectance", "uW cm-2 sr-1 nm-1", True),
        ("reflectance", "TOA reflectance", True),
        ("dB", "linear", True),
        ("Surface Reflectance", "reflectance", False),
        ("reflectance", "unitless", False),
        ("", "radiance", False),
    ],
)
def test_units_must_agree(scene_path, model, trained, given, refused):
    model, scene = replace(model, units=trained), hc.open_scene(scene_path).assign_attrs(units=given)
    with pytest.raises(hc.InputError, match="state its `units`") if refused else nullcontext():
        assert hc.classify(scene, model)["class"].shape == (64, 64)
    if refused:
        with pytest.raises(hc.InputError, match="state its `units`"):
            hc.train([scene, scene.assign_attrs(units=trained)], cases.polygons())

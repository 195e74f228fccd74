"""Indices and formulas, against the same arithmetic by hand."""

import pickle
from types import SimpleNamespace

import cases
import numpy as np
import pytest
from numpy.testing import assert_allclose

import hyperclass as hc
from hyperclass.classifier.formulas import Formula
from hyperclass.core.bands import Band, Bands
from hyperclass.model.derived_features import INDICES, feature_names, series_of, transforms_for

CENTRES = {"B02": 492, "B03": 560, "B04": 665, "B05": 704, "B08": 833, "B11": 1614, "B12": 2202}
BANDS = Bands(Band(*band) for band in CENTRES.items())
PIXELS = np.random.default_rng(0).uniform(0.02, 0.4, (500, 7)).astype("float32")


def fitted(features, values=PIXELS, bands=BANDS, normalise=False):
    return transforms_for(
        feature_names(features), normalise, SimpleNamespace(values=values, bands=bands, unplaced=False)
    )


def test_every_index_of_a_leaf():
    leaf = np.array([[0.03, 0.08, 0.05, 0.12, 0.40, 0.20, 0.10]], "float32")
    known = {"ndvi": 7 / 9, "evi": 0.875 / 1.475, "evi2": 0.875 / 1.52, "savi": 0.525 / 0.95}
    known |= {"msavi": (1.8 - 0.44**0.5) / 2, "gndvi": 2 / 3, "ndre": 7 / 13, "ndwi": -2 / 3, "mndwi": -3 / 7}
    known |= {"ndsi": -3 / 7, "ndmi": 1 / 3, "ndbi": -1 / 3, "bsi": -9 / 34, "nbr": 0.6, "nbr2": 1 / 3}
    found = fitted(",".join(INDICES).upper()).of_samples(leaf)[0, 7:]
    assert dict(zip(INDICES, found, strict=True)) == pytest.approx(known, rel=1e-5)


def test_formulas_name_bands_in_any_way():
    transforms = pickle.loads(pickle.dumps(fitted("max(b8, 'B04', 0.3) - 1610nm, -Red^2 * 2 + log(0.56um)")))
    _, green, red, _, nir, swir, _ = PIXELS.T
    expected = [np.max([nir, red], 0).clip(0.3) - swir, -(red**2) * 2 + np.log(green)]
    assert_allclose(transforms.of_samples(PIXELS)[:, 7:].T, expected, atol=1e-6)
    numbered = fitted("b2 - band_1", bands=Bands(map(Band, range(1, 8))))
    assert_allclose(numbered.of_samples(PIXELS)[:, 7], green - PIXELS[:, 0])


def test_each_date_gets_a_feature_and_a_layer_serves_them_all():
    bands = Bands(
        [*(band.on(f"2024-0{month}-01") for month in (4, 5, 6) for band in BANDS[2:5:2]), Band("dem")]
    )
    transforms = fitted(["nir / red + dem", "2 * dem"], bands=bands, normalise=True)
    features = transforms.of_samples(PIXELS)
    assert_allclose(features[:, 7:10], PIXELS[:, 1:6:2] / PIXELS[:, 0:6:2] + PIXELS[:, 6:], rtol=1e-6)
    assert_allclose(features[:, [6, 10]], PIXELS[:, 6:] * [1, 2])
    assert_allclose(features[:, :6].mean(axis=1), 1, rtol=1e-5)
    assert series_of(bands, transforms).tolist() == [[0, 1, 7], [2, 3, 8], [4, 5, 9]]
    assert_allclose(transforms.credit(np.ones(11)), [4 / 3] * 6 + [3])


def test_a_division_by_0_neither_loses_the_pixel_nor_makes_it_wild():
    dark = np.zeros((3, 7), "float32")
    dark[1, [2, 4]], dark[2, 0] = (-0.01, 0.0100001), np.nan
    ndvi = fitted("ndvi").of_samples(dark)[:, 7]
    assert ndvi[0] == 0 and 1 < ndvi[1] < 3 and np.isnan(ndvi[2])


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getcwd()", "nir.real", "nir[0]", "nir if red else 1", "exp(nir)", "sqrt(nir, red)",
     "nir +", "1 + 2", "(" * 199 + "nir" + ")" * 190, "nir" + " + nir" * 100, "nir\0", "nir % 2"],
)  # fmt: skip
def test_only_arithmetic_is_read(text):
    with pytest.raises(hc.InputError, match="formula"):
        Formula(text)


@pytest.mark.parametrize(
    ("feature", "inputs", "message"),
    [
        ("nvdi", {}, "no feature called nvdi.*ndvi"),
        ("ndvi", {"bands": Bands(map(Band, "abcdefg"))}, "needs the band nir.*`wavelengths`"),
        ("evi", {"values": PIXELS * 1e4}, "reflectance from 0 to 1"),
        ("log(-nir)", {}, "no value"),
    ],
)
def test_a_feature_that_cannot_be_made_says_why(feature, inputs, message):
    with pytest.raises(hc.InputError, match=message):
        fitted(feature, **inputs)


def test_a_model_keeps_its_features_and_sees_what_only_they_show(labels_path, scene_path, tmp_path):
    rng, scene = np.random.default_rng(0), hc.open_scene(scene_path).compute()
    scene[:] = rng.uniform(0.1, 0.9, scene.shape)
    scene[3] = 0.05 * (cases.truth() + rng.uniform(0, 0.5, (64, 64))) / scene[2]
    trained = hc.train(scene, labels_path, features="nir * red", metric="relevance")
    model = hc.load_model(trained.save(tmp_path / "m.model"))
    result = hc.classify(scene[::-1].chunk(x=17, y=9), model)
    assert np.mean(result["class"].values == cases.truth()) > 0.98
    assert result.equals(hc.classify(scene, trained)) and model.settings["features"] == ["nir * red"]
    assert model.prototypes.shape[1] == len(model.relevances) == 6

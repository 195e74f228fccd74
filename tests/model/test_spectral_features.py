"""Smoothing, derivatives and continuum removal against SciPy and Spectral Python. Band ranking."""

from dataclasses import replace

import numpy as np
import pytest
import spectral
from matplotlib.figure import Figure
from scipy.signal import savgol_filter

import hyperclass as hc
from hyperclass.classifier.band_ranking import ranked
from hyperclass.classifier.srng import Settings, fit
from hyperclass.classifier.transforms import Transforms
from hyperclass.core.bands import Band, Bands
from hyperclass.model.spectral_features import spectral_step

NM = np.r_[400:700:10, 1000:1200:10].astype(float)  # two runs, of 30 and 20 bands
SPECTRA = np.random.default_rng(0).uniform(0.1, 0.6, (64, 50)).astype("float32")


def changed(feature, wavelengths=NM, spectra=SPECTRA):
    bands = Bands(map(Band, range(1, len(wavelengths) + 1), wavelengths, strict=True))
    return Transforms([spectral_step(feature, bands, len(bands))]).of_samples(spectra)


@pytest.mark.parametrize(
    ("feature", "window", "order"), [("smooth", 7, 0), ("Derivative(11)", 11, 1), ("derivative2 5", 5, 2)]
)
def test_savitzky_golay_stops_at_gaps(feature, window, order):
    runs = [savgol_filter(run.astype(float), window, 2, order, 10) for run in np.split(SPECTRA, [30], axis=1)]
    np.testing.assert_allclose(changed(feature), np.hstack(runs), atol=1e-6 / 10**order)


def test_a_derivative_follows_uneven_and_unordered_wavelengths():
    nm = np.random.default_rng(0).permutation(NM + np.random.default_rng(1).uniform(-2, 2, 50))
    slopes = changed("derivative", nm, np.float32([(nm / 1000) ** 2]))
    np.testing.assert_allclose(slopes[0], 2 * nm / 1000**2, rtol=1e-3)


def test_the_continuum_of_each_run_or_of_a_range():
    first, second = (
        spectral.remove_continuum(SPECTRA[:, run].astype(float), NM[run]) for run in np.s_[:30, 30:]
    )
    np.testing.assert_allclose(changed("continuum"), np.hstack([first, second]), atol=1e-6)
    for feature in ("continuum 900-1200nm", "continuum(1-1.2 µm)", "continuum:1000-1200"):
        np.testing.assert_allclose(changed(feature), np.hstack([SPECTRA[:, :30], second]), atol=1e-6)


def test_a_continuum_spans_a_bad_band():
    nm, spectra = np.delete(NM[:30], 12), SPECTRA[:, :29]
    expected = spectral.remove_continuum(spectra.astype(float), nm)
    np.testing.assert_allclose(changed("continuum", nm, spectra), expected, atol=1e-6)


def test_dark_and_missing_pixels():
    odd = np.float32([np.zeros(50), SPECTRA[0] - 0.55, np.r_[np.nan, SPECTRA[0, 1:]]])
    removed = changed("continuum", spectra=odd)
    assert (
        (removed[0] == 1).all()
        and 0 <= removed[1].min() <= removed[1].max() <= 1
        and np.isnan(removed[2]).all()
    )


@pytest.mark.parametrize(
    ("feature", "message"),
    [("smooth 8", "odd number"), ("continuum 5", "Cannot read"), ("derivative 800-900nm", "three bands")],
)
def test_features_that_cannot_be_made(feature, message):
    with pytest.raises(hc.InputError, match=message):
        changed(feature)


def test_they_are_stored_and_run_in_the_stream(tmp_path):
    rng, truth = (
        np.random.default_rng(0),
        np.kron(np.indices((6, 6)).sum(axis=0) % 2 + 1, np.ones((4, 4), int)),
    )
    absorbed = 1 - 0.2 * np.exp(-(((NM[:, None, None] - 450 - 60 * truth) / 25) ** 2))
    cube = np.float32(absorbed * rng.uniform(0.1, 0.6, truth.shape) * rng.normal(1, 0.01, absorbed.shape))
    scene = hc.open_scene(cube, wavelengths=NM)
    model = hc.train(scene, truth * (np.arange(24) < 12), features="smooth, continuum", metric="euclidean")
    loaded = hc.load_model(model.save(tmp_path / "a.model"))
    result = hc.classify(scene, model).compute()
    assert (result["class"] == truth).all()
    np.testing.assert_array_equal(
        hc.classify(hc.open_scene(scene, chunks=7), loaded).to_dataarray(), result.to_dataarray()
    )
    expected = changed("continuum", spectra=changed("smooth", spectra=cube[None, :, 5, 5]))[0]
    np.testing.assert_array_equal(hc.explain(scene, loaded, 5, 5).spectrum, expected)
    assert "continuum removed" in hc.plot.prototypes(loaded, ax=Figure().subplots()).get_ylabel()


def test_a_layer_leaves_the_wavelength_axis_as_it_is(model):
    *spectrum, _ = model.bands
    layered = replace(model, bands=Bands([*spectrum, Band("height")]))
    ax = hc.plot.prototypes(layered, ax=Figure().subplots())
    assert ax.lines[0].get_xdata()[:-1].tolist() == [band.wavelength for band in spectrum]
    assert ax.get_xlabel() == "Wavelength (nm). Not shown: height"
    assert hc.plot.relevances(layered, ax=Figure().subplots()).get_xticklabels()[-1].get_text() == "height"


def test_copies_of_a_band_do_not_crowd_out_another_that_matters():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    samples = rng.normal(size=(300, 40))
    samples[:, :20] = (6 * (labels == 0) + rng.normal(size=300))[:, None] + 0.05 * samples[:, :20]
    samples[:, 33] += 4 * (labels == 1)
    relevances = ranked(fit(samples, labels, Settings(steps=200), 0), samples, samples, labels).relevances
    copy, other = sorted(np.argsort(-relevances)[:2])
    assert copy < 20 and other == 33 and relevances.sum() == pytest.approx(1)

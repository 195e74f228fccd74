"""What is unknown: not a mixture or a varied class, but a pixel unlike its class in level or in shape."""

import cases
import numpy as np
import pytest

import hyperclass as hc
from hyperclass.classifier.strangeness import Gauge

SOIL, FOREST, WATER = np.array(list(cases.SPECTRA.values()))


def scene(deviations):
    """Four fields of each class in a row, each with its own noise."""
    rng, truth = np.random.default_rng(0), cases.truth()
    spectra = np.array([SOIL, FOREST, WATER])[truth - 1]
    noise = rng.normal(size=spectra.shape) * np.array(deviations)[truth - 1, None]
    return (spectra + noise).transpose(2, 0, 1).astype("float32")


def labels():
    return cases.truth() * np.tile(np.pad(np.ones((4, 4), int), 2), (8, 8))


def unknown(cube, model):
    return hc.classify(cube, model)["credibility"].values < model.thresholds.min_credibility


@pytest.mark.parametrize("context", [1, 3])
@pytest.mark.slow
def test_a_mixture_is_not_unknown_but_what_lies_beside_it_is(context):
    cube = scene([0.004] * 3)
    model, noise = (
        hc.train(cube, labels(), context=context),
        np.random.default_rng(1).normal(0, 0.004, (6, 8, 8)),
    )
    mixed = noise + (SOIL + FOREST)[:, None, None] / 2
    assert unknown(mixed, model).mean() < 0.1
    assert unknown(mixed + np.array([0.15, 0, 0, 0.1, 0, 0.1])[:, None, None], model).all()


def test_rejection_does_not_fall_on_the_class_that_varies_most():
    cube = scene([0.016, 0.004, 0.004])
    rejected = unknown(cube, hc.train(cube, labels()))
    assert rejected[cases.truth() == 1].mean() < 0.06


def test_the_gauge_against_geometry():
    rng = np.random.default_rng(0)
    centres = np.array([[10.0, 0, 8], [0, 10, 8], [-30, -30, 8]])
    known = rng.uniform(1, 12, (50, 3))
    pixels = np.repeat(known[:, 2:], 2, axis=1)  # whose brightness is the last coordinate
    gauge = Gauge.of([centre[None] for centre in centres], known, pixels, np.array([1, 1, 4]), cap=1e-6)
    points = np.array([[5, 5, 11], [13, 0, 8], [-30, -32, 8], [10, 0, 2]], "float32").T.copy()
    plain = ((points - centres[:, :, None]) ** 2).sum(axis=1).astype("float32")
    gauge.apply(distances := plain.copy(), points)
    off_the_line = 3**2 + (5**2 + 5**2 + 3**2) * ((11.4 / 8.4) ** 4 - 1)  # and bright. 0.4 is noise
    beyond_the_end, in_a_wide_class, dark = 3**2, 2**2 / 4, 6**2 * (8.4 / 2.4) ** 4
    assert distances.min(axis=0) == pytest.approx([off_the_line, beyond_the_end, in_a_wide_class, dark], 1e-3)
    assert distances / distances.min(axis=0) == pytest.approx(plain / plain.min(axis=0), 1e-5)


def test_a_lake_that_nobody_labelled_is_unknown(real):
    berlin = hc.open_scene(real / "berlin_hymap/HyMap02.bsq")
    model = hc.train(berlin, real / "berlin_hymap/drawn_1.tif")
    water = berlin.isel(band=abs(berlin.wavelength - 1650).argmin("band")) < berlin.mean() / 10
    assert water.sum() > 200 and unknown(berlin, model)[water].mean() > 0.85

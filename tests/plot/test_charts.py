import copy

import cases
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from sklearn.metrics import confusion_matrix

import hyperclass as hc
from hyperclass.core.bands import Band, Bands
from hyperclass.core.palette import class_colours
from hyperclass.plot.spectra import BandAxis

MODEL_CHARTS = ["tradeoff", "coverage", "confusion", "prototypes", "relevances"]


def pieces(bands):
    """The x of each unbroken piece of a line over these bands, and its axes."""
    ax, along = pyplot.subplots()[1], BandAxis(Bands(bands))
    x, y = along.line(ax, np.ones(len(bands))).get_data()
    along.label(ax, "Value")
    return [part[~np.isnan(part)].tolist() for part in np.split(x, np.flatnonzero(np.isnan(y)))[:-1]], ax


@pytest.mark.parametrize("name", MODEL_CHARTS)
def test_charts_take_a_path_and_the_users_axes(name, model, tmp_path):
    figure, ax = pyplot.subplots(figsize=(5, 4))
    assert getattr(hc.plot, name)(copy.copy(model).save(tmp_path / "a.model"), ax=ax) is ax
    assert ax.has_data() and figure.get_figwidth() == 5 and len(pyplot.get_fignums()) == 1


def test_the_plane_holds_every_pixel_and_the_thresholds(result):
    ax = hc.plot.plane(
        hc.rethreshold(result, min_confidence={1: 0.96, 2: 0.98, 3: 0.96}, min_credibility=0.25)
    )
    shares = ax.collections[0].get_array()
    assert shares.sum() == pytest.approx(1)
    assert shares[:15].sum() == pytest.approx(float((result["credibility"] < 0.25).mean()))
    floor, *walls = ax.lines
    assert [floor.get_ydata()[0], *(wall.get_xdata()[0] for wall in walls)] == [0.25, 0.96, 0.98]
    ax.figure.draw_without_rendering()
    assert ax.child_axes[0].get_tightbbox().x1 < ax.get_legend().get_window_extent().x0
    assert ax.get_legend().get_window_extent().x1 <= ax.figure.bbox.x1


def test_the_tradeoff_marks_what_the_defaults_keep(model):
    held = model.held_out
    kept = ~model.thresholds.rejected(held.mapped, held.confidence, held.credibility)
    curve, dot = hc.plot.tradeoff(model).lines
    np.testing.assert_allclose(dot.get_xydata(), [[kept.mean(), 1 - held.wrong[kept].mean()]], atol=1e-3)
    np.testing.assert_array_equal(curve.get_xydata(), model.report.tradeoff[["kept", "accuracy"]])


def test_coverage_is_observed_over_promised(model):
    line = hc.plot.coverage(model).lines[-1]
    np.testing.assert_array_equal(line.get_xydata(), model.report.coverage[["level", "observed"]])


def test_confusion_has_true_classes_in_rows(result):
    reference = cases.truth()
    reference[:20] = 1
    ax = hc.plot.confusion(hc.assess(cases.forgetting(result), reference))
    expected = confusion_matrix(reference.ravel(), result["class"].values.ravel(), normalize="true")
    np.testing.assert_allclose(ax.images[0].get_array(), expected, atol=1e-6)
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("True class", "Mapped class")


def test_prototypes_are_spectra_in_their_classes_colour(model):
    lines = hc.plot.prototypes(model, classes=["2"]).lines
    assert len(lines) == int((model.prototypes["label"] == 2).sum())
    for line in lines:
        assert to_hex(line.get_color()) == class_colours(model.legend)[2]
        np.testing.assert_allclose(line.get_xydata()[:6].T, [cases.WAVELENGTHS, cases.SPECTRA[2]], atol=0.08)


def test_relevances_stand_at_their_wavelengths(model):
    bars = [(bar.get_center()[0], bar.get_height()) for bar in hc.plot.relevances(model).patches]
    np.testing.assert_allclose(np.transpose(bars), [cases.WAVELENGTHS, model.relevances])


def test_a_pixel_is_drawn_with_its_own_class_first(scene_path, model):
    spectrum, best, *_ = hc.plot.pixel(scene_path, model, 3, 12).lines
    np.testing.assert_array_equal(spectrum.get_ydata()[:6], cases.cube()[:, 3, 12])
    assert to_hex(best.get_color()) == class_colours(model.legend)[cases.truth()[3, 12]]


def test_gaps_in_a_spectrum_stay_gaps():
    runs = [list(range(400, 700, 10)), [800], list(range(900, 1100, 10))]
    shuffled = np.random.default_rng(0).permutation(np.concatenate(runs)).tolist()
    found, ax = pieces([Band(number, centre) for number, centre in enumerate(shuffled)])
    assert found == runs
    assert ax.lines[0].get_xdata()[ax.lines[0].get_markevery()].tolist() == [800]


def test_bands_without_wavelengths_go_by_number_or_name():
    assert pieces([Band(number) for number in (1, 2, 3, 7, 8)])[0] == [[1, 2, 3], [7, 8]]
    found, ax = pieces([Band(name) for name in ("VV", "VH", "ndvi")])
    assert found == [[0, 1, 2]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["VV", "VH", "ndvi"]


def test_dates_lie_side_by_side():
    dates = ["2024-04-01", "2024-06-01"]
    found, ax = pieces(
        [Band(name, centre).on(date) for date in dates for name, centre in (("r", 650), ("n", 850))]
    )
    np.testing.assert_allclose(found, [[-0.4, 0.4], [0.6, 1.4]])
    assert [label.get_text() for label in ax.get_xticklabels()] == dates


def test_a_season_is_each_band_s_curve_over_time_without_its_layers():
    dates = ["2024-04-01", "2024-04-11", "2024-05-11"]
    lines, ax = pieces([*(Band(name).on(date) for date in dates for name in "rn"), Band("dem")])
    np.testing.assert_allclose(lines, [[-0.4, -0.2, 0.4], [0.6, 0.8, 1.4]])
    assert ax.get_xlabel() == "Each band from 2024-04-01 to 2024-05-11. Not shown: dem"
    _, ax = pieces([Band("ndvi").on(date) for date in dates])
    assert [label.get_text() for label in ax.get_xticklabels()] == dates

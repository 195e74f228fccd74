"""Learning from a scene's unlabelled pixels, checked against the truth that made the scene."""

import cases
import dask.array as da
import geopandas as gpd
import numpy as np
import pytest
import xarray as xr
from scipy import ndimage

import hyperclass as hc
from hyperclass.classifier import trials
from hyperclass.classifier.learner import class_shares
from hyperclass.classifier.metrics.matrix import Matrix
from hyperclass.classifier.patches import Patches
from hyperclass.model import scene_sample
from hyperclass.scenes import windows

SIDE = 128


def landscape(width=6, noise=0.09):
    """Patches of three classes, of which the first is the most common, with noise on each pixel."""
    rng = np.random.default_rng(0)
    relief = ndimage.gaussian_filter(rng.normal(size=(3, SIDE, SIDE)), (0, width, width))
    truth = (relief / relief.std() + np.array([1.3, 0, 0])[:, None, None]).argmax(axis=0) + 1
    spectra = np.array(list(cases.SPECTRA.values()))[truth - 1].transpose(2, 0, 1)
    return (spectra + rng.normal(0, noise, spectra.shape)).astype("float32"), truth


def squares(truth, codes=(1, 2, 3)):
    """Six squares of 3 x 3 pixels inside each class."""
    rng, labels = np.random.default_rng(0), np.zeros_like(truth)
    for code in codes:
        for row, col in rng.permutation(np.argwhere(ndimage.binary_erosion(truth == code, np.ones((3, 3)))))[
            :6
        ]:
            labels[row - 1 : row + 2, col - 1 : col + 2] = code
    return labels


def mapped(scene, labels, **options):
    return hc.classify(scene, hc.train(scene, labels, **options))["class"].values


@pytest.mark.slow
def test_the_scene_improves_on_the_labels_alone_and_steadies_the_map(monkeypatch):
    scene, truth = landscape(noise=0.13)
    taught = [mapped(scene, squares(truth), seed=seed) for seed in (0, 1)]
    monkeypatch.setattr(Matrix, "aided", False)
    alone = [mapped(scene, squares(truth), seed=seed) for seed in (0, 1)]
    assert np.mean(taught == truth) > np.mean(alone == truth) + 0.04
    assert np.mean(taught[0] != taught[1]) < min(0.04, np.mean(alone[0] != alone[1]))


def test_cloud_and_an_unlabelled_class_stay_unknown():
    scene, truth = landscape(noise=0.02)
    scene[:, :30] += 0.5
    truth[:30] = 4
    model = hc.train(scene, squares(truth, (1, 2)))
    unknown = hc.classify(scene, model)["credibility"].values < model.thresholds.min_credibility
    assert unknown[truth == 4].all() and unknown[truth == 3].mean() > 0.95
    assert unknown[truth < 3].mean() < 0.1


@pytest.mark.parametrize("context", [1, 3])
@pytest.mark.slow
def test_labels_that_mean_nothing_are_held_out_at_chance(context):
    """Each field has a spectrum of its own, so a teacher that knew a held-out field would give it away."""
    rng = np.random.default_rng(0)
    scene = np.kron(rng.normal(size=(6, 8, 8)), np.ones((8, 8))) + rng.normal(0, 0.1, (6, 64, 64))
    labels = np.kron(rng.permutation(64).reshape(8, 8) % 2 + 1, np.pad(np.ones((2, 2), int), 3))
    fields = gpd.GeoDataFrame(
        {"class": labels[labels > 0], "field": np.argwhere(labels) // 8 @ [8, 1]},
        geometry=gpd.points_from_xy(*(np.argwhere(labels) + 0.5).T[::-1]),
    )
    model = hc.train(scene, fields, group="field", context=context)
    assert np.mean(hc.classify(scene, model)["class"].values[labels > 0] == labels[labels > 0]) > 0.8
    assert model.report.accuracy < 0.65


@pytest.mark.slow
def test_context_smooths_wide_patches_and_spares_narrow_ones():
    gains = {}
    for width in (6, 0.9):
        scene, truth = landscape(width, noise=0.13)
        alone, around = (mapped(scene, squares(truth), context=size) for size in (1, 7))
        gains[width] = np.mean(around == truth) - np.mean(alone == truth)
    assert gains[6] > 0.05 and gains[0.9] > -0.015


@pytest.mark.slow
def test_a_bounded_sample_is_read_and_chunks_and_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(scene_sample, "MOST_PIXELS", 3 * 32**2)
    (scene, truth), read = landscape(), set()
    labels = squares(truth)

    def block(values, block_id=None):
        read.add(block_id[1:])
        return values

    def chunked(*size):
        lazy = da.from_array(scene, (6, *size)).map_blocks(block, meta=np.empty((0, 0, 0), "float32"))
        return xr.DataArray(lazy, dims=("band", "y", "x"))

    model = hc.train(chunked(16, 16), labels)
    assert 0 < len(read - set(map(tuple, np.argwhere(labels) // 16))) <= 3 * 4
    assert hc.train(chunked(50, 128), labels).id == model.id
    monkeypatch.setattr("hyperclass.core.threads.cpu_count", lambda: 1)
    assert hc.train(scene, labels).id == model.id


@pytest.mark.parametrize("shape, large", [((300, 200), 2**24), ((1, 60_000), 2**24), ((600, 700), 1000)])
def test_windows_are_parts_of_the_scene_from_all_over_it(shape, large, monkeypatch):
    monkeypatch.setattr(windows, "LARGE", large)
    numbers = np.arange(np.prod(shape), dtype="float32").reshape(1, *shape)
    found = windows.read_windows(hc.open_scene(numbers), 10_000, 32)
    for window in found:
        row, col = np.unravel_index(int(window.flat[0]), shape)
        np.testing.assert_array_equal(window, numbers[:, row:, col:][:, : window.shape[1], : window.shape[2]])
    seen = np.concatenate([window.ravel() for window in found])
    assert 5000 <= len(set(seen)) == len(seen) <= 10_000 and np.ptp(seen) > numbers.size / 2


def test_more_windows_are_read_where_most_have_no_data():
    scene = np.ones((1, 640, 640), "float32")
    scene[:, 128:] = np.nan
    found = windows.read_windows(hc.open_scene(scene), 10_000, 32)
    assert sum(np.isfinite(window).sum() for window in found) >= 5000 and len(found) <= 40


def test_patches_average_over_neighbours_with_data_only():
    image = np.random.default_rng(0).normal(size=(1, 9, 40)).astype("float32")
    image[:, 4, 5] = np.nan
    patches = Patches.of([image, np.full((1, 3, 3), 7, "float32")], 1000)
    means = patches.images(patches.window_means(patches.pixels.T, [3]))
    assert means[0][0, 4, 6] == pytest.approx(np.nanmean(image[0, 3:6, 5:8]), abs=1e-6)
    np.testing.assert_allclose(patches.blurred(patches.pixels.T, 3)[0, -9:], 7, rtol=1e-5)
    assert patches.coverage == 0.369


@pytest.mark.slow
def test_a_design_gives_the_class_shares_and_none_is_inferred():
    scene, truth = landscape(noise=0.16)
    rng = np.random.default_rng(0)
    rows, cols = np.vstack([rng.permutation(np.argwhere(truth == code))[:40] for code in (1, 2, 3)]).T
    points = gpd.GeoDataFrame(
        {"class": truth[rows, cols]}, geometry=gpd.points_from_xy(cols + 0.5, rows + 0.5)
    )

    def share_of_third(sizes, **columns):
        stated = points.assign(stratum=points["class"], stratum_px=np.repeat(sizes, 40), **columns)
        return np.mean(mapped(scene, stated, field="class") == 3)

    assert share_of_third([1, 1, 50]) == share_of_third([50, 50, 1])
    common, rare = (share_of_third(sizes, design="stratified") for sizes in ([1, 1, 50], [50, 50, 1]))
    assert common > 2 * rare > 0


def test_shares_are_smoothed_so_that_no_class_vanishes():
    shares = class_shares(np.array([0, 0, 1, 2]), np.array([5.0, 5.0, 5.0, 0.0]))
    np.testing.assert_allclose(shares, [3 / 6, 2 / 6, 1 / 6])
    assert class_shares(np.array([0, 1]), np.zeros(2)) is None


def test_a_layer_in_other_units_counts_beside_many_bands():
    """Roofs and roads are one material, mixed with grass in any share. Only height tells them apart."""
    rng, truth = np.random.default_rng(0), cases.truth()
    materials = np.cumsum(rng.normal(0, 0.02, (8, 100)), axis=1)
    spectra = rng.normal(0, 0.3, (64, 64, 8)) @ materials + materials[0] * 3 * (truth == 3)[..., None]
    height = np.where(truth == 1, 8, 0) + rng.normal(0, 2, truth.shape)
    scene = np.dstack([spectra + rng.normal(0, 0.002, spectra.shape), height]).transpose(2, 0, 1)
    labels = squares(truth)
    classes = hc.SRNG(prototypes_per_class=8, random_state=0).fit(scene[:, labels > 0].T, labels[labels > 0])
    assert classes.score(scene[:, truth < 3].T, truth[truth < 3]) > 0.93  # the best possible is 0.977
    assert classes.relevances_.sum() == pytest.approx(1)


def test_the_seed_papers_metrics_learn_from_the_labels_alone(monkeypatch, scene_path, labels_path):
    monkeypatch.delattr(trials.Trials, "teach")
    assert np.mean(mapped(scene_path, labels_path, metric="relevance") == cases.truth()) > 0.99

import subprocess
import sys
from dataclasses import replace

import numba
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st

from hyperclass.classifier.committee import Committee
from hyperclass.classifier.context import ContextClassifier, WindowMeans
from hyperclass.classifier.cost import DISTANCES, SLOPES, gradient
from hyperclass.classifier.metrics import METRICS
from hyperclass.classifier.nearest_classes import two_nearest
from hyperclass.classifier.projection import Projection
from hyperclass.classifier.prototypes import Classifier
from hyperclass.classifier.recogniser import Recogniser
from hyperclass.classifier.srng import Settings
from hyperclass.classifier.transforms import Normalise, Relight, Transforms
from hyperclass.core.coding import Coding
from hyperclass.core.spectrum import unbroken_runs

seeds = st.integers(0, 2**32 - 1)


def classifier(metric, prototypes, starts, **options):
    bands = np.shape(prototypes)[1]
    identity = Projection(np.zeros(bands), np.eye(bands))
    return Classifier(
        METRICS[metric], identity, np.float32(prototypes), np.array(starts), None, None, **options
    )


def gradient_of(metric, *arguments):
    metric = METRICS[metric]
    arguments = metric.mixes, *arguments
    compiled = gradient.compile((DISTANCES, SLOPES, *map(numba.typeof, arguments)))
    return compiled(metric.distances, metric.slopes, *arguments)


def test_functional_distance_worked_out_by_hand():
    # z = (2, -1, 3, 1). The sums A + B are 1 + 2/3, 1/6 + 1/8, 9/8 + 3/2 and 1/2 + 1/2.
    by_hand = (5 / 3) ** 2 + (7 / 24) ** 2 + (21 / 8) ** 2 + 1
    distances = classifier("functional", [[0, 0, 0, 0]], [0, 1]).sample_distances(np.float32([[2, -1, 3, 1]]))
    assert distances[0, 0] == pytest.approx(by_hand, rel=1e-6)
    assert reference.functional([2, -1, 3, 1]) == pytest.approx(by_hand)


@pytest.mark.parametrize("metric", ["euclidean", "functional"])
@given(seed=seeds, bands=st.integers(1, 70), count=st.integers(1, 40), rough=st.booleans())
def test_distances_match_the_reference(metric, seed, bands, count, rough):
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *rng.integers(1, 5, 4)])
    values = rng.normal(size=(count + starts[-1], bands))
    values = np.float32(values.round() if rough else values.cumsum(axis=1) + 300)  # with ties; far from 0
    points, prototypes = values[:count], values[count:]
    model = classifier(metric, prototypes, starts)
    expected = reference.class_distances(points, prototypes, model.owners, getattr(reference, metric))
    np.testing.assert_allclose(model.sample_distances(points), expected, rtol=1e-4, atol=1e-3)

    quick = classifier(metric, prototypes, starts, two_only=True).sample_distances(points)
    np.testing.assert_array_equal(np.sort(quick, 0)[:2], np.sort(model.sample_distances(points), 0)[:2])
    np.testing.assert_array_equal(quick.argmin(0), model.sample_distances(points).argmin(0))


@pytest.mark.parametrize("metric", ["euclidean", "functional"])
@given(seed=seeds, bands=st.integers(128, 170), noise=st.sampled_from([0, 1e-3, 0.1, 10]))
def test_ruling_prototypes_out_changes_no_distance(metric, seed, bands, noise):
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *rng.integers(8, 12, 8)])
    shapes = rng.normal(size=(3, bands)).cumsum(axis=1)
    values = rng.normal(size=(starts[-1] + 45, 3)) @ shapes + 300
    values = np.float32(values + noise * rng.normal(size=values.shape))
    values[9] = values[0]  # a tie, often between classes
    points, prototypes = np.vstack([values[starts[-1] :], values[:3]]), values[: starts[-1]]
    points[7, 5], points[8] = np.nan, 1e25
    model = classifier(metric, prototypes, starts)
    assert model.metric.gains_by_search(*prototypes.shape)

    found, usual = model.sample_distances(points), np.r_[:7, 9 : len(points)]
    expected = reference.class_distances(points[-4:-2], prototypes, model.owners, getattr(reference, metric))
    np.testing.assert_allclose(found[:, -4:-2], expected, rtol=1e-4)
    assert np.isnan(found[:, 7]).all() and np.isinf(found[:, 8]).all()
    # With a class for each prototype, none can be ruled out.
    each = classifier(metric, prototypes, range(starts[-1] + 1)).sample_distances(points)
    np.testing.assert_array_equal(found, np.minimum.reduceat(each, starts[:-1]))
    quick = model.for_two_nearest.sample_distances(points[::-1])[:, ::-1]
    np.testing.assert_array_equal(two_nearest(quick[:, usual])[:, :46], two_nearest(found[:, usual])[:, :46])
    assert np.isinf(quick[:, usual]).any() or noise == 10


@given(seed=seeds, classes=st.integers(2, 5), count=st.integers(1, 70))
def test_the_two_nearest_classes_are_the_first_when_sorted(seed, classes, count):
    distances = np.float32(np.random.default_rng(seed).integers(0, 4, (count, classes))).T
    near, first, second, rival = two_nearest(distances)[:, :count]
    np.testing.assert_array_equal([near, first, second], [distances.argmin(0), *np.sort(distances, 0)[:2]])
    assert (rival != near).all() and (distances[rival.astype(int), range(count)] == second).all()


@pytest.mark.parametrize("metric", ["euclidean", "functional"])
def test_a_missing_band_voids_the_pixel_even_if_it_has_no_weight(metric):
    weights = Projection(np.zeros(40), np.eye(40)[:3])
    model = Classifier(METRICS[metric], weights, np.float32(np.eye(3)), np.array([0, 2, 3]), None, None)
    pixels = np.ones((3, 40), np.float32)
    pixels[0, 39], pixels[1, 20] = np.nan, np.inf
    np.testing.assert_array_equal(np.isnan(model.sample_distances(pixels)), [[True, True, False]] * 2)


@pytest.mark.parametrize("dtype", ["int16", "float64"])
@given(seed=seeds, bands=st.integers(1, 50), rank=st.integers(1, 20), width=st.integers(2, 600))
def test_a_map_with_bands_of_no_weight_still_loses_pixels_that_lack_them(dtype, seed, bands, rank, width):
    rng = np.random.default_rng(seed)
    first, last = np.sort(rng.integers(0, bands + 1, (2, rank, 1)), axis=0)
    matrix = rng.normal(size=(rank, bands)) * ((np.arange(bands) >= first) & (np.arange(bands) < last))
    stored = rng.integers(0, 5 * bands, (bands, 2, width)).astype(dtype)
    coding = Coding(*np.float32([np.ones(bands), np.zeros(bands), np.zeros(bands)]))
    expected = np.where(stored.all(axis=0), np.einsum("rb,byx->ryx", matrix, stored), np.nan)
    np.testing.assert_allclose(Projection(np.zeros(bands), matrix).image(stored, coding), expected, atol=0.01)


@pytest.mark.parametrize("dtype", ["int16", "uint16", "float64"])
@given(seed=seeds, bands=st.integers(1, 40), width=st.integers(2, 300), interleaved=st.booleans())
def test_projection_is_the_same_from_stored_or_decoded_values(dtype, seed, bands, width, interleaved):
    rng = np.random.default_rng(seed)
    stored = rng.integers(-2000, 30000, (3, width, bands)).astype(dtype).transpose(2, 0, 1)
    stored = stored if interleaved else stored.copy()
    stored[rng.integers(bands), 1, 0] = 7
    coding = Coding(*np.float32([rng.uniform(1e-5, 1e-4, bands), rng.normal(size=bands), np.full(bands, 7)]))
    scale, offset, _ = (column[:, None, None] for column in coding)
    decoded = np.where(stored == 7, np.nan, stored.astype("float32") * scale + offset)
    projection = Projection(rng.normal(size=bands), rng.normal(size=(5, bands)))

    projected = projection.image(stored, coding)
    np.testing.assert_array_equal(projected, projection.image(decoded))
    np.testing.assert_array_equal(projected[:, :, 1:], projection.image(stored[:, :, 1:], coding))
    expected = np.einsum("rb,byx->ryx", projection.matrix, decoded - projection.centre[:, None, None])
    np.testing.assert_allclose(projected, expected, atol=1e-4)


@pytest.mark.parametrize("metric", ["euclidean", "relevance", "functional", "matrix"])
@pytest.mark.parametrize("gamma", [2.0, 0.01])
def test_gradient_matches_finite_differences(metric, gamma):
    rng = np.random.default_rng(1)
    matrix, starts, owners = metric == "matrix", np.array([0, 3, 4, 6]), np.array([0, 0, 0, 1, 2, 2])
    batch, labels = np.float32(rng.normal(size=(12, 7))), rng.integers(3, size=12)
    prototypes = np.float32(rng.normal(size=(6, 4 if matrix else 7)))
    omega = np.float32(rng.normal(size=(4 if matrix else 1, 7)) * 0.4 * (metric != "euclidean"))

    def cost(prototypes, omega):
        if matrix:
            return reference.cost(batch @ omega.T, labels, prototypes, owners, reference.euclidean, gamma, 3)
        distance = reference.functional if metric == "functional" else reference.euclidean
        return reference.cost(
            batch, labels, prototypes, owners, lambda u: distance(np.exp(omega[0]) * u), gamma, 3
        )

    def differences(function, values):
        steps = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
        return np.reshape([(function(values + h) - function(values - h)) / 2e-6 for h in steps], values.shape)

    found = gradient_of(metric, batch, labels, prototypes, omega, starts, gamma, 3.0)
    prototypes, omega = np.float64(prototypes), np.float64(omega)
    expected = (
        differences(lambda w: cost(w, omega), prototypes),
        differences(lambda o: cost(prototypes, o), omega),
    )
    for ours, theirs in zip(found, expected, strict=True):
        assert np.abs(theirs).max() > 1e-3
        np.testing.assert_allclose(ours, theirs, atol=2e-6)


def test_gradient_is_finite_on_prototypes_of_two_classes():
    zeros = np.zeros((2, 3), np.float32)
    found = gradient_of("relevance", zeros, np.arange(2), zeros, zeros[:1], np.arange(3), 1.0, 7.0)
    assert all(np.isfinite(part).all() for part in found)


@given(seed=seeds, height=st.integers(1, 12), width=st.integers(1, 40))
def test_window_means_skip_missing_pixels(seed, height, width):
    rng = np.random.default_rng(seed)
    image = np.float32(rng.normal(size=(2, height, width)))
    image[rng.random(image.shape) < 0.1] = np.nan
    means = WindowMeans(image.shape, [1, 3, 7])
    means.put(0, image)
    expected = np.concatenate([reference.window_means(image, side) for side in (1, 3, 7)])
    np.testing.assert_allclose(means.means(slice(0, height)), expected, atol=1e-5)


def test_context_matches_the_reference(monkeypatch):
    monkeypatch.setattr("hyperclass.classifier.context.PASS", 1)  # so that the image takes several passes
    rng = np.random.default_rng(0)
    image = np.float32(rng.normal(size=(2, 70, 9)))
    image[0, 30:33, 4] = np.nan
    pixel, around = (classifier("matrix", rng.normal(size=(3, bands)), range(4)) for bands in (2, 6))

    def distances(model, image):
        return ((image - model.prototypes[:, :, None, None]) ** 2).sum(axis=1)

    own = distances(pixel, image)
    votes = 1 / distances(around, np.concatenate([reference.window_means(image, side) for side in (1, 3, 7)]))
    mixed = own**0.25 / reference.window_means(votes / votes.sum(axis=0), 3)
    found = Recogniser(ContextClassifier(7, pixel, around), Transforms()).distances(image)
    np.testing.assert_allclose(found, mixed / mixed.min(axis=0) * own.min(axis=0), rtol=1e-4)


@pytest.mark.parametrize("context", [1, 7])
def test_relighting_in_the_projection_is_the_same_as_before_it(context):
    rng = np.random.default_rng(0)
    image, light = np.float32(rng.normal(size=(2, 9, 40))), Relight(np.array([0.5, 3]), np.array([2, -1.0]))
    pixel, around = (classifier("matrix", rng.normal(size=(3, bands)), range(4)) for bands in (2, 6))
    pixel = replace(pixel, projection=Projection(rng.normal(size=2), rng.normal(size=(2, 2))))
    trained = ContextClassifier(7, pixel, around) if context > 1 else pixel
    expected = Recogniser(trained, Transforms()).distances(light(image, None))
    np.testing.assert_allclose(
        Recogniser(trained, Transforms([light])).distances(image), expected, 1e-4, 1e-5
    )


def test_very_many_bands_are_learned_in_their_leading_axes():
    rng = np.random.default_rng(0)
    labels, waves = np.arange(300) % 3, np.sin(np.outer(np.arange(1, 9), np.linspace(0, 3, 900)))
    amounts = np.column_stack([0.3 * np.eye(3)[labels], rng.normal(size=(300, 5))])  # the classes are faint
    samples = np.float32(amounts @ waves + rng.normal(0, 0.5, (300, 900)))
    committee = Committee.of(samples[:150], labels[:150], Settings(), 0)
    assert np.mean(committee.probabilities(samples[150:]).argmax(axis=0) == labels[150:]) > 0.9


def test_normalising_removes_brightness():
    spectra = np.float32([[1, 2, 3], [10, 20, 30], [0, 0, 0]])
    np.testing.assert_allclose(
        Transforms([Normalise()]).of_samples(spectra), [[0.5, 1, 1.5]] * 2 + [[0, 0, 0]]
    )


def test_bands_are_sorted_and_a_gap_is_an_end():
    runs = unbroken_runs(np.array([410, 400, 420, 430, 900, 910.0]))
    assert METRICS["functional"].order(runs).tolist() == [1, 0, 2, 3, -1, 4, 5]
    assert reference.functional([2, 0, -1]) == reference.functional([2]) + reference.functional([-1])


@pytest.mark.parametrize("damage", ["emptied", "unwritable"])
def test_a_faulty_cache_costs_only_time(tmp_path, damage):
    (tmp_path / "own.py").write_text(
        "from hyperclass.core.kernels import kernel\nf = kernel(lambda x: x + 1)\n"
    )
    command = [sys.executable, "-c", "import own; print(own.f(1))"]
    subprocess.run(command, cwd=tmp_path, check=True)
    files = list(tmp_path.rglob("*.nb[ic]"))
    assert len(files) == 2
    for file in files:
        file.unlink()
        file.touch() if damage == "emptied" else file.mkdir()
    assert subprocess.check_output(command, cwd=tmp_path) == b"2\n"

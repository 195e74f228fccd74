"""Rasterising, against the exact geometry of GEOS."""

import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st

from hyperclass.geo import coverage
from hyperclass.geo.coverage import SLACK, polygon_runs, touch_runs
from hyperclass.geo.grid import Grid
from hyperclass.labels.label_sources import read_labels

HEIGHT, WIDTH = 7, 9
WHOLE = (slice(0, HEIGHT), slice(0, WIDTH))
ROWS, COLS = np.indices((HEIGHT, WIDTH))
PIXELS = shapely.box(COLS, ROWS, COLS + 1, ROWS + 1)

coordinates = st.integers(-2, 11).map(float) | st.integers(-2000, 11000).map(lambda n: n / 1000)
paths = st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=9, unique=True)
polygons = paths.map(lambda path: shapely.make_valid(shapely.Polygon(path), method="structure")).filter(
    lambda shape: shape.area > 0.01
)


def covers(runs, count, window=WHOLE):
    shape, row, col, cover = runs.pixels(window)
    image = np.zeros((count, HEIGHT, WIDTH))
    np.add.at(image, (shape, row, col), cover)
    return image


@given(st.lists(polygons, min_size=1, max_size=3), polygons)
def test_cover_is_the_area_of_intersection(shapes, hole):
    shapes = shapely.difference(shapes, hole)
    exact = shapely.area(shapely.intersection(shapes[:, None, None], PIXELS))
    found = covers(polygon_runs(shapes, HEIGHT, WIDTH), len(shapes))
    np.testing.assert_allclose(found[exact > 2 * SLACK], exact[exact > 2 * SLACK], atol=1e-9)
    np.testing.assert_allclose(found, exact, atol=2 * SLACK)


def test_batches_change_nothing(monkeypatch):
    shapes = shapely.buffer(shapely.points(np.linspace(0, 9, 20), 3.3), 2.2)
    at_once = covers(polygon_runs(shapes, HEIGHT, WIDTH), 20)
    monkeypatch.setattr(coverage, "_BATCH", 30)
    np.testing.assert_allclose(covers(polygon_runs(shapes, HEIGHT, WIDTH), 20), at_once, atol=1e-12)


@given(polygons, st.integers(0, HEIGHT), st.integers(0, WIDTH))
def test_windows_add_up_to_the_whole(shape, row, col):
    runs = polygon_runs(np.array([shape]), HEIGHT, WIDTH)
    rows, cols = (slice(0, row), slice(row, HEIGHT)), (slice(0, col), slice(col, WIDTH))
    assert (sum(covers(runs, 1, (down, across)) for down in rows for across in cols) == covers(runs, 1)).all()


@given(paths)
def test_a_line_labels_the_pixels_it_runs_through(path):
    line = shapely.LineString(path)
    found = covers(touch_runs(np.array([line]), HEIGHT, WIDTH), 1)[0] > 0
    assert found[shapely.intersects(line, shapely.buffer(PIXELS, -0.01))].all()
    assert shapely.dwithin(line, PIXELS[found], 1e-6).all()


@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
@given(st.lists(polygons, min_size=1, max_size=4), st.sampled_from([0.1, 0.5, 0.9]))
def test_a_class_labels_the_pixels_that_its_union_covers(shapes, min_cover):
    exact = shapely.area(shapely.intersection(shapely.union_all(shapes), PIXELS))
    assume((exact > min_cover + 0.01).any())
    table = gpd.GeoDataFrame({"class": [1] * len(shapes)}, geometry=shapes)
    assume(table.total_bounds[1::2].sum() >= 0)  # or y would be read as minus the row
    samples = read_labels(table, Grid(HEIGHT, WIDTH), min_cover=min_cover)
    found = np.zeros(exact.shape, bool)
    found[samples["row"], samples["col"]] = True
    clear = abs(exact - min_cover) > 0.01
    assert (found == (exact >= min_cover))[clear].all()

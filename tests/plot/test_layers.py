from dataclasses import replace

import cases
import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from affine import Affine
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from rasterio.crs import CRS

import hyperclass as hc
from hyperclass.core.palette import AMBIGUOUS, UNKNOWN, class_colours, to_rgb
from hyperclass.core.provenance import ATTRIBUTE
from hyperclass.core.results import LAYERS, MapInfo
from hyperclass.geo.grid import Grid

UTM = CRS.from_string(cases.CRS)
GRIDS = {
    "north up": Grid(64, 64, cases.TRANSFORM, UTM),
    "south up": Grid(64, 64, cases.TRANSFORM @ Affine.scale(1, -1), UTM),
    "rotated": Grid(64, 64, cases.TRANSFORM @ Affine.rotation(30), UTM),
    "geographic": Grid(64, 64, Affine(0.002, 0, 10, 0, -0.001, 60.032), CRS.from_epsg(4326)),
    "plain": Grid(64, 64),
}
AWKWARD = ["_hidden", r"$5 to $10 \frac{", "forêt & <b>", "two\nlines", "long " * 40]


def drawn(ax, x, y):
    """The colours on the rendered page at these data coordinates."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    across, up = ax.transData.transform(np.column_stack([np.ravel(x), np.ravel(y)])).astype(int).T
    return np.asarray(canvas.buffer_rgba())[::-1][up, across, :3].reshape(*np.shape(x), 3)


def drawn_on(ax, grid):
    rows, cols = np.indices(grid.shape) + 0.5
    return drawn(ax, *grid.transform @ (cols, rows))


def moved(result, grid, **facts):
    layers = {name: (("y", "x"), result[name].values[: grid.height, : grid.width]) for name in LAYERS}
    return xr.Dataset(layers, grid.coords(), {ATTRIBUTE: replace(MapInfo.of(result), **facts).to_json()})


def scene_on(grid):
    values = cases.cube()[:, : grid.height, : grid.width]
    return xr.DataArray(values, grid.coords() | {"band": cases.NAMES}, ("band", "y", "x"))


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_every_pixel_is_drawn_at_its_map_coordinates(result, model, grid):
    ax = hc.plot.classes(moved(result, grid))
    colours = class_colours(model.legend)
    expected = [[to_rgb(colours[code]) for code in row] for row in result["class"].values]
    np.testing.assert_array_equal(drawn_on(ax, grid)[1:-1, 1:-1], np.array(expected)[1:-1, 1:-1])
    assert ax.yaxis_inverted() == (grid.crs is None)


def test_a_degree_of_longitude_is_half_as_long_at_sixty_north(result):
    ax = hc.plot.confidence(moved(result, GRIDS["geographic"]))
    ax.figure.canvas.draw()
    assert ax.bbox.width == pytest.approx(ax.bbox.height, rel=0.001)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Longitude (°)", "Latitude (°)")


def test_rejections_are_told_apart_over_the_scene(scene_path, varied):
    level = float(varied["confidence"].median())
    strict = hc.rethreshold(varied, min_confidence=level, min_credibility=0.2)
    strict = strict.where(strict["x"] > strict["x"][5])
    grid = Grid.of(varied)
    expected = drawn_on(hc.plot.true_colour(scene_path), grid)
    expected[varied["confidence"].values < level] = to_rgb(AMBIGUOUS)
    expected[varied["credibility"].values < 0.2] = to_rgb(UNKNOWN)
    expected[:, :6] = 255
    np.testing.assert_array_equal(drawn_on(hc.plot.rejections(scene_path, strict), grid), expected)


@pytest.mark.parametrize("layer", ["confidence", "credibility"])
def test_higher_values_are_lighter(varied, layer):
    lightness = drawn_on(getattr(hc.plot, layer)(varied), Grid.of(varied)) @ [0.3, 0.6, 0.1]
    assert np.corrcoef(lightness.ravel(), varied[layer].values.ravel())[0, 1] > 0.95


def test_colours_come_from_the_right_bands(scene_path):
    for ax, bands in (
        (hc.plot.true_colour(scene_path), (2, 1, 0)),
        (hc.plot.false_colour(scene_path), (3, 2, 1)),
        (hc.plot.false_colour(scene_on(GRIDS["plain"])), (3, 2, 1)),
        (hc.plot.true_colour(scene_path, rgb="swir2,nir,red"), (5, 3, 2)),
    ):
        picture = ax.images[0].get_array()
        for channel, band in enumerate(bands):
            assert (
                np.diff(picture[..., channel].ravel()[cases.cube()[band].argsort(None)].astype(int)) >= 0
            ).all()
        assert ax.get_title().startswith("True" if bands == (2, 1, 0) else "False")


def test_clouds_leave_the_ground_as_it_was():
    clear = scene_on(GRIDS["plain"])
    before, after = (
        hc.plot.true_colour(scene).images[0].get_array()[:, :32].astype(int)
        for scene in (clear, clear.where(clear["x"] < 32, 0.9))
    )
    assert np.abs(before - after).mean() < 10


def test_a_part_of_a_result_lies_on_its_part_of_the_scene(scene_path, result):
    part = result.isel(y=slice(50, 8, -2), x=slice(5, 40, 2))
    picture = hc.plot.compare(scene_path, part).axes[0].images[0].get_array()
    red = cases.cube()[2, 50:8:-2, 5:40:2]
    assert (np.diff(picture[..., 0].ravel()[red.argsort(None)].astype(int)) >= 0).all()


def test_a_saved_map_draws_as_its_result_and_finds_its_scene(scene_path, result, tmp_path):
    hc.write(result, tmp_path / "map.tif")
    saved = hc.plot.compare(None, tmp_path / "map.tif", figure=Figure())
    assert pyplot.get_fignums() == []
    fresh = hc.plot.compare(hc.open_scene(scene_path), result)
    assert [ax.get_title() for ax in saved.axes] == [
        "True colour",
        "Class",
        "Rejected",
        "Confidence",
        "Credibility",
        "",
    ]
    for first, second in zip(saved.axes[:5], fresh.axes, strict=False):
        np.testing.assert_array_equal(first.images[0].get_array(), second.images[0].get_array())


@pytest.mark.parametrize(
    ("shape", "names"),
    [((64, 64), ["a", "b"]), ((8, 64), AWKWARD * 7), ((64, 8), [f"class {i}" for i in range(300)])],
)
def test_legends_are_whole_and_cover_nothing(result, shape, names):
    grid = Grid(*shape, cases.TRANSFORM, UTM)
    result = moved(result, grid, legend=dict(enumerate(names, 1)))
    for figure in (hc.plot.compare(scene_on(grid), result), hc.plot.classes(result).figure):
        figure.draw_without_rendering()
        box = figure.axes[-1].get_legend().get_window_extent()
        assert all(figure.bbox.contains(*corner) for corner in box.corners())
        pictures = [ax for ax in figure.axes if ax.images]
        assert not any(box.overlaps(ax.bbox) for parent in pictures for ax in (parent, *parent.child_axes))


def test_names_stay_text(result, tmp_path):
    ax = hc.plot.classes(moved(result, GRIDS["plain"], legend=dict(enumerate(AWKWARD, 1))))
    with pyplot.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(tmp_path / "map.svg")
    page = (tmp_path / "map.svg").read_text("utf-8")
    for name in ("_hidden", r"$5 to $10 \frac{", "forêt &amp; &lt;b&gt;", "two lines"):
        assert f">{name}<" in page


def test_a_large_lazy_result_is_computed_once_and_thinned(result):
    computed = []

    def block(block_id=None):
        computed.append(block_id)
        return np.full((4, 1000, 1000), 1 + block_id[2] % 3, np.float32)

    stack = da.map_blocks(block, chunks=((4,), (1000,), (1000,) * 7), meta=np.empty((0, 0, 0), np.float32))
    grid = Grid(1000, 7000)
    lazy = xr.Dataset(
        {name: (("y", "x"), stack[i]) for i, name in enumerate(LAYERS)}, grid.coords(), result.attrs
    )
    scene = xr.DataArray(da.zeros((3, *grid.shape)), grid.coords(), ("band", "y", "x"))
    with dask.config.set(scheduler="synchronous"):
        figure = hc.plot.compare(scene, lazy)
    assert len(computed) == 7
    np.testing.assert_array_equal(
        figure.axes[3].images[0].get_array()[0], 1 + np.arange(0, 7000, 8) // 1000 % 3
    )


def test_a_map_without_data_draws(scene_path, result):
    empty = result.where(result["class"] < 0).assign_attrs(result.attrs)
    assert not hc.plot.compare(scene_path, empty).axes[1].images[0].get_array().any()
    assert hc.plot.plane(empty).collections[0].get_array().count() == 0


def test_wrong_input_is_named(scene_path, result):
    scene = hc.open_scene(scene_path)
    with pytest.raises(hc.InputError, match="does not lie under"):
        hc.plot.compare(scene.isel(x=slice(10)), result)
    with pytest.raises(hc.InputError, match="whole result"):
        hc.plot.compare(result, scene)
    with pytest.raises(hc.InputError, match="lacks rejected"):
        hc.plot.classes(result.drop_vars("rejected"))
    with pytest.raises(hc.InputError, match="no band purple"):
        hc.plot.compare(scene, result, rgb="purple,green,blue")
    assert pyplot.get_fignums() == []

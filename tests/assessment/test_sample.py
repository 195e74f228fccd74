import sqlite3
from contextlib import closing

import cases
import geopandas as gpd
import numpy as np
import pytest
from affine import Affine
from rasterio.crs import CRS

import hyperclass as hc
from hyperclass.assessment import class_map
from hyperclass.geo.grid import Grid
from hyperclass.labels.label_sources import read_labels

NAMES = {1: "bare", 2: "forêt", 3: "water"}
GRID = Grid(64, 64, cases.TRANSFORM, CRS.from_string(cases.CRS))


def fill_in(path, values):
    """Edit the file in place, as QGIS does."""
    with closing(sqlite3.connect(path)) as database, database:
        for name in (
            "ST_IsEmpty",
            "ST_MinX",
            "ST_MaxX",
            "ST_MinY",
            "ST_MaxY",
        ):  # named by the index's triggers
            database.create_function(name, 1, lambda shape: None)
        rows = [(str(value), fid) for fid, value in enumerate(values, 1)]
        database.executemany(f'UPDATE "{path.stem}" SET class = ? WHERE fid = ?', rows)


@pytest.fixture
def flawed_map(make_map, flawed):
    return make_map(*flawed, legend=NAMES)


def test_a_sample_carries_its_design(tmp_path, flawed_map, flawed, place):
    classes, rejected = flawed
    points = hc.sample(flawed_map, path := tmp_path / "检查.gpkg")
    at = place(points)
    with pytest.raises(hc.InputError, match="Fill it in"):
        hc.assess(flawed_map, path)
    truth = cases.truth()[at][:300]
    fill_in(path, [NAMES[code] if index % 2 else code for index, code in enumerate(truth)])
    with pytest.warns(hc.InputWarning, match=f"skipped {len(points) - 300} features"):
        found = hc.assess(flawed_map, path)

    strata = np.where(rejected, 0, classes)
    sampled = strata[at][:300]
    weights = (np.bincount(strata.ravel()) / np.bincount(sampled))[sampled]
    assert found.sampling == "stratified"
    np.testing.assert_allclose(found.classes["area_ha"], np.bincount(truth, weights)[1:] * 0.09)
    assert found.overall_accuracy == pytest.approx(np.average(classes[at][:300] == truth, weights=weights))

    with pytest.warns(hc.InputWarning, match="with no class"):
        samples = read_labels(path, GRID)
    np.testing.assert_allclose(samples["weight"], (weights / weights.mean())[samples["feature"] - 1])
    assert samples.legend == NAMES and len(set(samples["group"])) == 300


@pytest.mark.parametrize("standard_error", [0.015, 0.03])
def test_size_follows_the_standard_error(flawed_map, place, standard_error):
    points = hc.sample(flawed_map, standard_error=standard_error)
    points["class"] = cases.truth()[place(points)]
    assert hc.assess(flawed_map, points).overall_accuracy_margin == pytest.approx(
        1.96 * standard_error, rel=0.2
    )
    assert points["stratum"].value_counts().min() >= 30 and not points.geometry.duplicated().any()


def test_the_draw_depends_on_the_seed_alone(flawed_map, monkeypatch):
    points = hc.sample(flawed_map, size=100)
    monkeypatch.setattr(class_map, "_SIDE", 16)
    assert len(points) == 100 and hc.sample(flawed_map.chunk(17), size=100).geometry.equals(points.geometry)
    assert len(set(hc.sample(flawed_map, size=100, seed=1).geometry) & set(points.geometry)) < 15


def test_chance_follows_area_on_a_grid_of_degrees(make_map):
    result = make_map(np.ones((360, 360), int), transform=Affine(0.25, 0, 0, 0, -0.25, 90), crs="EPSG:4326")
    assert (hc.sample(result, size=2000).geometry.y < 30).mean() == pytest.approx(0.5, abs=0.035)


def test_a_sample_serves_a_later_map_a_part_and_another_format(tmp_path, flawed_map, make_map, place):
    points = hc.sample(flawed_map, size=800)
    points["class"] = [NAMES[code] for code in cases.truth()[place(points)]]
    points.to_crs(4326).to_file(path := tmp_path / "checks.shp")
    perfect = make_map(cases.truth(), legend=NAMES)
    whole = hc.assess(perfect, path)
    assert whole.overall_accuracy == pytest.approx(1)
    np.testing.assert_allclose(whole.classes["area_ha"], hc.assess(flawed_map, path).classes["area_ha"])

    part = hc.assess(perfect, path, aoi=GRID.window(slice(0, 16), slice(0, 16)).bounds).classes
    assert part["area_ha"].sum() == pytest.approx(256 * 0.09)
    assert (abs(part["area_ha"] - np.array([64, 128, 64]) * 0.09) < part["area_ha_margin"]).all()


def test_a_sample_of_a_part_does_not_speak_for_the_whole(flawed_map, place):
    points = hc.sample(flawed_map, size=100, aoi=GRID.window(slice(0, 32), slice(0, 64)).bounds)
    points["class"] = cases.truth()[place(points)]
    with pytest.warns(hc.InputWarning, match="speaks for 184 of the 369 ha"):
        assert hc.assess(flawed_map, points).classes["area_ha"].sum() == pytest.approx(2048 * 0.09)


def test_points_added_by_hand_are_refused(flawed_map):
    points = hc.sample(flawed_map, size=20).assign(**{"class": 1})
    points.loc[3, ["design", "stratum", "stratum_ha"]] = None
    with pytest.raises(hc.InputError, match=r"\(id 3\) that were not drawn"):
        hc.assess(flawed_map, points)


def test_work_is_never_overwritten(tmp_path, flawed_map):
    hc.sample(flawed_map, path := tmp_path / "checks.gpkg")
    hc.sample(flawed_map, path, size=20)
    fill_in(path, ["water"])
    cases.polygons().to_file(tmp_path / "fields.gpkg")
    for taken in (path, tmp_path / "fields.gpkg"):
        with pytest.raises(hc.InputError, match="would be lost"):
            hc.sample(flawed_map, taken)
    assert gpd.read_file(path)["class"].count() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 5}, "4 strata, which need 8"),
        ({"size": 0}, "size is a number"),
        ({"standard_error": 2}, "such as 0.02"),
        ({"seed": -1}, "seed is"),
        ({"purpose": "fun"}, "purpose is"),
        ({"path": "points.shp"}, "End it in .gpkg"),
    ],
)
def test_bad_options(flawed_map, options, message):
    with pytest.raises(hc.InputError, match=message):
        hc.sample(flawed_map, **options)


def test_points_on_a_bare_raster_lie_where_qgis_draws_it(tmp_path, make_map):
    result = make_map(cases.truth(), transform=Affine.identity(), crs=None)
    points = hc.sample(result, path := tmp_path / "checks.gpkg", size=30)
    fill_in(path, cases.truth()[(-points.geometry.y).astype(int), points.geometry.x.astype(int)])
    found = hc.assess(result, path)
    assert (points.geometry.y < 0).all() and found.overall_accuracy == pytest.approx(1)
    np.testing.assert_allclose(found.classes["area_px"], np.bincount(cases.truth().ravel())[1:])


@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
@pytest.mark.slow
def test_suggestions_find_a_missing_class_and_train_as_they_are(tmp_path, place):
    cube, truth = cases.cube(), cases.truth()
    cube[:, :4, :4], truth[:4, :4] = cube[:, :4, :4] + 0.4, 4
    scene = cases.write_raster(tmp_path / "scene.tif", cube, cases.NAMES)
    polygons = cases.polygons().replace({"class": NAMES})
    result = hc.classify(scene, hc.train(scene, polygons))

    points = hc.sample(result, path := tmp_path / "next.gpkg", purpose="training", size=12)
    labelled = read_labels(polygons, GRID)
    assert not set(zip(*place(points), strict=True)) & set(zip(labelled["row"], labelled["col"], strict=True))
    found = truth[place(points)] == 4
    assert found[:6].any() and found.sum() <= 3 and points["reason"][found].str.startswith("unknown").all()

    fill_in(path, [(NAMES | {4: "cloud"})[code] for code in truth[place(points)]])
    assert list(hc.train(scene, [polygons, path]).legend.values()) == ["bare", "cloud", "forêt", "water"]
    joined = read_labels([polygons, path], GRID)
    assert (joined["calibrates"] == (joined["source"] == 0)).all()
    assert "picked for being uncertain" in str(hc.assess(result, path))
    with pytest.raises(hc.InputError, match="no random sample"):
        hc.assess(result, path, sampling="random")


@pytest.mark.parametrize("name", ["c2", "2024 checks-v1.2"])
def test_a_sample_saved_in_place_by_geopandas(tmp_path, flawed_map, place, name):
    points = hc.sample(flawed_map, path := tmp_path / f"{name}.gpkg", size=100)
    filled = {"class": [NAMES[code] for code in cases.truth()[place(points)]]}
    gpd.read_file(path).assign(**filled).to_file(path)
    found = hc.assess(flawed_map, path)
    assert found.sampling == "stratified"
    assert found.classes.equals(hc.assess(flawed_map, points.assign(**filled)).classes)


@pytest.mark.parametrize("name", ["gpkg_points", "(new)"])
def test_file_names_that_no_layer_may_have(tmp_path, flawed_map, name):
    for size in (20, 30):
        hc.sample(flawed_map, path := tmp_path / f"{name}.gpkg", size=size)
    assert len(gpd.read_file(path)) == 30


def test_a_class_that_the_drop_down_lacks_is_typed_beside_it(tmp_path, flawed_map):
    hc.sample(flawed_map, path := tmp_path / "checks.gpkg", size=40)
    assert len(gpd.list_layers(path)) == 1  # or GeoPandas would warn
    filled = {
        "class": ["water"] * 36 + ["", None] * 2,
        "new_class": ["cloud", " "] + [None] * 36 + ["cloud"] * 2,
    }
    gpd.read_file(path).assign(**filled).to_file(path)
    with pytest.warns(hc.InputWarning) as said:
        pixels = hc.assess(flawed_map, path).classes.set_index("name")["pixels"]
    assert (pixels["water"], pixels["cloud"]) == (35, 3)
    assert any("skipped 2 features" in str(warning.message) for warning in said)

import copy
import json

import cases
import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import pytest
import rioxarray
import shapely
from affine import Affine
from sklearn import metrics

import hyperclass as hc
from hyperclass.assessment import class_map
from hyperclass.assessment.estimates import Strata

PIXEL_HA = 0.09


def test_the_example_of_olofsson_2014(tmp_path, make_points):
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    pixels = np.array([200_000, 150_000, 3_200_000, 6_450_000])
    classes = np.repeat(np.arange(1, 5, dtype="uint8"), pixels).reshape(1, 2500, 4000)
    path = cases.write_raster(tmp_path / "change.tif", classes, compress="deflate", tiled=True)
    at = np.concatenate(
        [start + np.arange(n) for start, n in zip(pixels.cumsum() - pixels, counts.sum(1), strict=True)]
    )
    points = make_points(*np.divmod(at, 4000), np.repeat(np.tile([1, 2, 3, 4], 4), counts.ravel()))

    found = hc.assess(path, points, sampling="stratified")
    assert found.classes["area_ha"].round().tolist() == [21_158, 11_686, 285_770, 581_386]
    assert found.classes["area_ha_margin"].round().tolist() == [6_158, 3_756, 15_510, 16_282]
    assert found.overall_accuracy == pytest.approx(0.9465, abs=5e-5)
    users = np.diag(counts) / counts.sum(1)
    np.testing.assert_allclose(found.classes["users_accuracy"], users)
    margins = 1.96 * np.sqrt(users * (1 - users) / (counts.sum(1) - 1))
    np.testing.assert_allclose(found.classes["users_accuracy_margin"], margins)
    shares = counts / counts.sum(1, keepdims=True) * pixels[:, None] / pixels.sum()
    np.testing.assert_allclose(found.confusion_shares.T, shares)
    np.testing.assert_allclose(found.classes["producers_accuracy"], np.diag(shares) / shares.sum(0))
    assert (counts == found.confusion.T).all(axis=None)
    assert (found.confusion.index.name, found.confusion.columns.name) == ("reference", "mapped")
    assert "21,158 ± 6,158" in str(found)
    cells, weights = np.indices(counts.shape).reshape(2, -1)[::-1], shares.ravel()
    assert found.kappa == pytest.approx(metrics.cohen_kappa_score(*cells, sample_weight=weights))
    assert found.average_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(*cells, sample_weight=weights)
    )
    assert f"kappa: {found.kappa:.3f}" in str(found) and found.to_dict()["kappa"] == found.kappa


@pytest.mark.parametrize("chunks", [None, 17])
def test_accuracy_equals_scikit_learns(make_map, flawed, monkeypatch, chunks):
    monkeypatch.setattr(class_map, "_SIDE", 24)
    classes, rejected = flawed
    result = make_map(classes, rejected)
    found = hc.assess(result.chunk(chunks) if chunks else result, cases.truth())
    for suffix, among in (("", np.ones_like(rejected)), ("_kept", ~rejected)):
        true, mapped = cases.truth()[among], classes[among]
        columns = [name + suffix for name in ("users_accuracy", "producers_accuracy", "f1")]
        np.testing.assert_allclose(
            found.classes[columns].T, metrics.precision_recall_fscore_support(true, mapped, average=None)[:3]
        )
        assert (getattr(found, f"confusion{suffix}") == metrics.confusion_matrix(true, mapped)).all(axis=None)
    assert found.overall_accuracy == pytest.approx((classes == cases.truth()).mean())
    assert found.kept_accuracy == pytest.approx((classes == cases.truth())[~rejected].mean())
    assert found.kept_share == pytest.approx(1 - rejected.mean())
    assert "area_ha" not in found.classes and "not known to be a probability sample" in str(found)


def test_intervals_cover_the_truth_95_times_in_100(flawed):
    """Strata that differ from the classes, as the rejected pixels do."""
    classes, rejected = (layer.ravel() for layer in flawed)
    truth, stratum = cases.truth().ravel(), np.where(rejected, 0, classes)
    members = [np.flatnonzero(stratum == h) for h in range(4)]
    drawn, everywhere = np.array([90, 120, 80, 60]), np.ones(len(truth))
    strata = Strata(np.repeat(range(4), drawn), np.ones(drawn.sum()), np.bincount(stratum), drawn)
    ratios = [
        (truth == classes, everywhere),
        (truth == 2, everywhere),
        ((truth == 1) & (classes == 1), classes == 1),
        ((truth == 3) & (classes == 3), truth == 3),
    ]
    rng, covered = np.random.default_rng(0), np.zeros(len(ratios))
    for _ in range(1000):
        at = np.concatenate([rng.choice(own, count) for own, count in zip(members, drawn, strict=True)])
        for index, (part, whole) in enumerate(ratios):
            estimate, margin = strata.ratio(part[at], whole[at])
            covered[index] += abs(estimate - part.sum() / whole.sum()) <= margin
    np.testing.assert_allclose(covered / 1000, 0.95, atol=0.02)


@pytest.mark.system
@pytest.mark.filterwarnings("ignore")
def test_samples_of_a_real_map_give_intervals_that_cover(shipped):
    folder = shipped / "indian_pines"
    truth = hc.open_scene(folder / "labels.tif")[0].fillna(0).values.astype(int)
    scene = hc.open_scene(folder / "scene.tif", mask=truth == 0)
    model = hc.train(scene, truth * (np.random.default_rng(0).random(truth.shape) < 0.05))
    result = hc.classify(scene, model).compute()
    accuracy, areas = (result["class"].values == truth).sum() / (truth > 0).sum(), np.bincount(truth.ravel())
    large = np.flatnonzero(areas[1:] > 500) + 1
    hits = []
    for seed in range(500):
        points = hc.sample(result, seed=seed)
        points["class"] = truth[(-points.geometry.y).astype(int), points.geometry.x.astype(int)]
        found = hc.assess(result, points, include_training=True)
        classes = found.classes.loc[large]
        area_hits = abs(classes["area_px"] - areas[large]) <= classes["area_px_margin"]
        hits.append(
            [abs(found.overall_accuracy - accuracy) <= found.overall_accuracy_margin, area_hits.mean()]
        )
    print("Coverage of accuracy and of area:", np.mean(hits, axis=0))
    np.testing.assert_allclose(np.mean(hits, axis=0), 0.95, atol=0.035)


def test_rejected_pixels_are_a_stratum(make_map, make_points):
    classes, rejected = np.repeat([1, 2], 5) * np.ones((10, 1), int), np.zeros((10, 10), bool)
    rejected[8:] = True
    result = make_map(classes, rejected)
    points = make_points([0, 1, 0, 1, 8, 9, 8, 9], [0, 0, 9, 9, 0, 0, 9, 9], [1, 1, 2, 2, 2, 2, 2, 1])
    found = hc.assess(result, points, sampling="stratified")
    np.testing.assert_allclose(found.classes["area_ha"], np.array([40 + 5, 40 + 15]) * PIXEL_HA)
    assert (found.overall_accuracy, found.kept_accuracy) == pytest.approx((0.85, 1))

    with pytest.warns(hc.InputWarning) as caught:
        found = hc.assess(result, points[:4], sampling="stratified")
    said = " ".join(str(warning.message) for warning in caught)
    assert "No reference point lies in the rejected pixels" in said and "7.20 of the 9 ha" in said
    assert found.classes["area_ha"].sum() == pytest.approx(80 * PIXEL_HA)


def test_a_thin_random_sample_is_not_post_stratified(make_map, make_points):
    classes = np.ones((10, 10), int)
    classes[9, 9] = 2
    found = hc.assess(make_map(classes), make_points(range(5), range(5), [1, 1, 1, 1, 2]), sampling="random")
    assert found.classes.loc[2, "area_ha"] == pytest.approx(9 / 5)
    assert found.overall_accuracy_margin == pytest.approx(1.96 * np.sqrt(0.8 * 0.2 / 4))


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(0.5, 0, 10, 0, -0.5, 75)),
        ("EPSG:4326", Affine(0.01, 0, 179.8, 0, -0.01, -16)),
        ("EPSG:3857", Affine(5000, 0, 1e6, 0, -5000, 9e6)),
        ("EPSG:2264", Affine(100, 0, 2e6, 0, -100, 7e5)),
    ],
)
def test_hectares_are_true_in_degrees_mercator_and_feet(make_map, make_points, crs, transform):
    result = make_map(np.repeat([1, 2], 20)[:, None] * np.ones(40, int), transform=transform, crs=crs)
    points = make_points([0, 1, 38, 39], [0] * 4, [1, 1, 2, 2], transform, crs)
    halves = gpd.GeoSeries(shapely.box(0, [0, 20], 40, [20, 40]), crs=crs).segmentize(0.5)
    halves = halves.affine_transform(transform.to_shapely()).to_crs(4326)
    true = [abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(half)[0]) / 1e4 for half in halves]
    np.testing.assert_allclose(
        hc.assess(result, points, sampling="random").classes["area_ha"], true, rtol=5e-4
    )


def test_area_of_interest_and_what_was_never_mapped(make_map, flawed):
    classes = flawed[0].copy()
    classes[:4] = 0
    west, north = cases.TRANSFORM @ (0, 0)
    aoi = gpd.GeoSeries([shapely.box(west - 300, north - 600, west + 900, north)], crs=cases.CRS).to_crs(4326)
    found = hc.assess(make_map(classes), cases.truth(), aoi=aoi)
    assert found.overall_accuracy == pytest.approx((classes == cases.truth())[4:20, :30].mean())
    assert found.mapped_area == pytest.approx(16 * 30 * PIXEL_HA)
    assert found.unmapped_area == pytest.approx((4 * 30 + 20 * 10) * PIXEL_HA, rel=1e-3)
    with pytest.warns(hc.InputWarning, match="Left out 256 reference pixels where the map has no data"):
        hc.assess(make_map(classes), cases.truth())


def test_training_pixels_are_left_out(tmp_path, scene_path, labels_path, model):
    model = copy.copy(model)
    model.save(tmp_path / "crops.model")
    result = hc.classify(scene_path, model)
    hc.write(result, path := tmp_path / "map.tif")
    with pytest.warns(hc.InputWarning, match="Left 1,080 reference pixels out"):
        assert hc.assess(path, cases.truth()).confusion.values.sum() == 64 * 64 - 1080
    with pytest.warns(hc.InputWarning, match="Left 540 reference pixels out"):
        hc.assess(result.isel(y=slice(0, None, 2)), cases.truth()[::2], model=model)
    with pytest.raises(hc.InputError, match="Every reference pixel was used to train"):
        hc.assess(path, labels_path)
    assert hc.assess(path, labels_path, include_training=True).classes["pixels"].sum() == 1080
    (tmp_path / "crops.model").unlink()
    assert "was not checked" in hc.assess(path, labels_path).notes[0]


def test_another_tools_raster(tmp_path):
    path = cases.write_raster(tmp_path / "theirs.tif", (cases.truth()[None] - 1).astype("uint8"), nodata=255)
    names = {0: "soil", 1: "wood", 2: "sea"}
    polygons = cases.polygons().assign(**{"class": cases.polygons()["class"] - 1})
    assert hc.assess(path, polygons).overall_accuracy == 1
    with pytest.raises(
        hc.InputError, match=r"\(sea, soil, wood\) are none of those of theirs.tif \(0, 1, 2\)"
    ):
        hc.assess(path, polygons.replace({"class": names}))
    found = hc.assess(path, polygons.replace({"class": names}), legend=names)
    assert found.overall_accuracy == 1 and found.classes["name"].to_dict() == names


def test_classes_are_matched_by_name(make_map, make_points):
    result = make_map(np.array([[1, 2, 3]]), legend={1: "crop", 2: "forest", 3: "water"})
    with pytest.warns(hc.InputWarning, match="The map has no class bog"):
        found = hc.assess(result, make_points([0, 0], [0, 2], ["bog", "water"]))
    assert found.classes["name"].tolist() == ["crop", "forest", "water", "bog"]
    assert found.confusion.loc[3, 3] == found.confusion.loc[4, 1] == 1


def test_what_cannot_be_assessed(make_map, tmp_path):
    result = make_map(cases.truth())
    with pytest.raises(hc.InputError, match="of single pixels"):
        hc.assess(result, cases.polygons(), sampling="random")
    with pytest.raises(hc.InputError, match="not 'systematic'"):
        hc.assess(result, cases.polygons(), sampling="systematic")
    with pytest.raises(hc.InputError, match="no coordinates"):
        hc.assess(result, pd.DataFrame({"class": [1, 2], "b1": [0.1, 0.2], "b2": [0.3, 0.4]}))
    with pytest.raises(hc.InputError, match="no map at"):
        hc.assess(tmp_path / "lost.tif", cases.polygons())


def test_exports_keep_names_as_text(tmp_path, make_map, make_points):
    legend = {1: "=1+1", 2: "<b>forêt</b>", 3: "1-2"}
    rows, cols = np.divmod(np.arange(0, 4096, 37), 64)
    reference = tmp_path / "points.csv"
    points = make_points(rows, cols, [legend[code] for code in cases.truth()[rows, cols].clip(max=2)])
    points.to_csv(reference)
    found = hc.assess(make_map(cases.truth(), legend=legend), reference, crs=cases.CRS, sampling="random")

    sheet = pd.read_csv(found.save(tmp_path / "out.csv"), encoding="utf-8-sig")
    assert sheet["name"].tolist() == ["'=1+1", "<b>forêt</b>", "'1-2", "all classes"]
    assert sheet["area_ha"].iloc[-1] == pytest.approx(4096 * PIXEL_HA)
    assert sheet["overall_accuracy"].iloc[-1] == pytest.approx(found.overall_accuracy)
    data = json.loads(found.save(tmp_path / "out.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert data["classes"][2]["name"] == "1-2" and data["classes"][2]["producers_accuracy"] is None
    assert data["confusion"]["values"] == found.confusion.values.tolist()
    assert "<b>" not in found._repr_html_() and "&lt;b&gt;forêt" in found._repr_html_()
    with pytest.raises(hc.InputError, match="one of the inputs"):
        found.save(reference)


@pytest.mark.filterwarnings("ignore:The bands of the array")
@pytest.mark.slow
def test_a_crop_of_a_bare_array_is_not_taken_for_its_corner():
    values, truth = cases.cube(), cases.truth()
    model = hc.train(values, np.where(np.arange(64)[:, None] < 32, truth, 0))
    found = hc.assess(hc.classify(values[:, 32:], model), truth[32:])
    assert found.confusion.values.sum() == 32 * 64 and "could not be checked" in found.notes[0]
    with pytest.warns(hc.InputWarning, match="Left 1,024 reference pixels out"):
        hc.assess(hc.classify(hc.open_scene(values)[:, 16:], model), truth[16:])
    with pytest.raises(hc.InputError, match="include_training"):
        hc.assess(hc.classify(values, model), np.where(np.arange(64)[:, None] < 32, truth, 0))


def test_numbers_against_a_map_of_names(make_map, make_points):
    result = make_map(np.array([[1, 2, 3, 3]]), legend={1: "crop", 2: "forest", 3: "water"})
    points = make_points([0] * 4, range(4), [3, 1, 2, 2]).assign(name=["crop", "forest", "water", "water"])
    assert hc.assess(result, points, field="class").overall_accuracy == 1
    names = {1: "water", 2: "forest", 3: "crop"}
    assert hc.assess(result, np.array([[3, 2, 1, 3]]), reference_legend=names).overall_accuracy == 0.75
    extra = np.array([[1, 2, 3, 4]])
    for reference in (extra, extra % 3 + 1, make_points([0] * 4, range(4), extra[0])):
        with pytest.raises(hc.InputError, match=r"1 as 'crop'.* Give the names.*reference_legend"):
            hc.assess(result, reference)
    for legend in (None, {1: "water", 2: "crop", 3: "forest"}):  # the user's own numbers
        with pytest.warns(hc.InputWarning):
            found = hc.assess(make_map(np.array([[1, 2, 3, 3]]), legend=legend), extra)
        assert found.overall_accuracy == 0.75


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize(("name", "save"), [("map.zarr", "to_zarr"), ("map.nc", "to_netcdf")])
def test_a_result_that_xarray_saved(tmp_path, make_map, flawed, name, save):
    getattr(make_map(*flawed), save)(path := tmp_path / name)
    hc.write(path, tmp_path / "map.tif")
    for saved in (path, tmp_path / "map.tif"):
        assert hc.open_map(saved).rio.crs == cases.CRS
        assert hc.assess(saved, cases.truth()).overall_accuracy == (flawed[0] == cases.truth()).mean()
    with rioxarray.open_rasterio(saved) as bands, pytest.raises(hc.InputError, match="Give the map's path"):
        hc.assess(bands, cases.truth())

"""Change between two maps, against a pixel-by-pixel reference and on real years."""

import importlib
from pathlib import Path

import cases
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from affine import Affine

import hyperclass as hc
from hyperclass.core.results import MapInfo

PIXEL = 0.09  # hectares


@pytest.fixture
def with_p_values(made_up):
    def make(legend, seed, shape=(40, 50), **options):
        result = made_up(shape, legend, seed=seed, **options)
        p = np.random.default_rng(seed).random((len(legend), *shape), "float32") ** 4
        return result.assign(p_value=(("label", "y", "x"), p)).assign_coords(label=list(legend))

    return make


@pytest.fixture
def pair(with_p_values):
    return with_p_values({1: "=soil", 2: "forest", 5: "water"}, 1), with_p_values(
        {7: "forest", 2: "water", 1: "=soil"}, 2
    )


def by_hand(before, after, threshold):
    legends = [MapInfo.of(result).legend for result in (before, after)]
    layers = [{name: layer.values for name, layer in result.items()} for result in (before, after)]
    expected = np.full(before["class"].shape, np.nan)
    for at in np.ndindex(expected.shape):
        if all(layer["credibility"][at] >= 0.125 for layer in layers):
            sides = list(zip(legends, layers, strict=True))
            old, new = (legend[layer["class"][at]].lower() for legend, layer in sides)
            sets = [
                {
                    name.lower()
                    for name, p in zip(legend.values(), layer["p_value"], strict=True)
                    if p[at] > threshold
                }
                for legend, layer in sides
            ]
            if (old, new) != ("soil", "burnt"):
                expected[at] = old != new and not sets[0] & sets[1]
    return expected


@pytest.mark.parametrize(("level", "chunks"), [(0.9, {}), (0.75, 7)])
def test_ground_has_changed_if_no_class_fits_both(with_p_values, level, chunks):
    before = with_p_values({1: "soil", 2: "forest", 3: "water"}, 1)
    after = with_p_values({1: "Water", 3: "burnt", 9: "forest"}, 2)
    with pytest.warns(hc.InputWarning, match="Only one of the maps has soil, burnt"):
        found = hc.change(before.chunk(chunks), after.transpose("x", "label", "y"), level=level)
    assert list(found) == ["before", "after", "changed"] and found["changed"].chunks
    assert np.array_equal(found["changed"], by_hand(before, after, 1 - level), equal_nan=True)
    assert np.array_equal(found["before"], before["class"], equal_nan=True)
    assert np.array_equal(
        found["after"], after["class"].to_pandas().replace({1: 3, 3: 4, 9: 2}), equal_nan=True
    )


@pytest.mark.slow
def test_p_values_come_from_the_file_or_the_scene_and_model(tmp_path, scene_path, labels_path):
    later = cases.write_raster(tmp_path / "later.tif", cases.cube()[:, ::-1], cases.NAMES, cases.WAVELENGTHS)
    (model := hc.train(scene_path, labels_path)).save(tmp_path / "a.model")
    full = [hc.classify(scene, model, p_values=True) for scene in (scene_path, later)]
    expected = hc.change(*full).compute()
    moved = cases.truth() != cases.truth()[::-1]
    assert (expected["changed"] == 1).values[moved].mean() > 0.9
    assert (expected["changed"] == 1).values[~moved].mean() < 0.01
    hc.write(full[0], tmp_path / "a.tif")
    hc.write(hc.classify(later, model)[{"x": slice(5, None)}], tmp_path / "b.tif")
    xr.testing.assert_equal(
        hc.change(tmp_path / "a.tif", tmp_path / "b.tif"), expected[{"x": slice(5, None)}]
    )

    cases.write_raster(later, cases.cube(), cases.NAMES, cases.WAVELENGTHS)
    with pytest.raises(hc.InputError, match="later map's scene is no longer the one"):
        hc.change(tmp_path / "a.tif", tmp_path / "b.tif").compute()
    (tmp_path / "a.model").unlink()
    with pytest.raises(hc.InputError, match=r"later map has no p-values.*--p-values.*a\.model"):
        hc.change(tmp_path / "a.tif", tmp_path / "b.tif")


def test_maps_are_compared_where_they_overlap(pair):
    before, after = pair
    found = hc.change(before.isel(y=slice(3, 30)), after.isel(y=slice(9, None), x=slice(4, 44)))
    xr.testing.assert_equal(found, hc.change(*pair).isel(y=slice(9, 30), x=slice(4, 44)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": cases.TRANSFORM @ Affine.translation(0.5, 0)}, "do not coincide"),
        ({"transform": cases.TRANSFORM @ Affine.scale(2)}, "do not coincide"),
        ({"crs": "EPSG:32634"}, "do not coincide"),
        ({"transform": cases.TRANSFORM @ Affine.translation(50, 0)}, "do not overlap"),
        ({"legend": {1: "1", 2: "2"}}, "no class of the same name"),
    ],
)
def test_maps_that_cannot_be_compared_are_refused(pair, with_p_values, options, message):
    with pytest.raises(hc.InputError, match=message):
        hc.change(pair[0], with_p_values(**{"legend": MapInfo.of(pair[0]).legend, "seed": 2} | options))


def test_the_table_and_the_map_agree_with_the_layers(with_p_values, tmp_path):
    legend = {1: "=soil", 2: "forêt", 5: "water"}
    found = hc.change(*(with_p_values(legend, seed, (300, 270)).chunk(256) for seed in (1, 2))).compute()
    written = hc.write(found.chunk(256), tmp_path / "change.tif")
    pixels = found.to_dataframe().dropna(subset=["before", "after"])
    told = pixels.dropna()
    ends = told["after"].where(told["changed"] == 1, told["before"])
    expected = told.groupby([told["before"].map(legend), ends.map(legend)]).size().to_dict()
    expected["cannot tell", "cannot tell"] = len(pixels) - len(told)
    assert (written.table.set_index(["from", "to"])["hectares"] / PIXEL).to_dict() == pytest.approx(expected)
    assert (written.pixels, written.unknown) == (len(pixels), len(pixels) - len(told))

    sheet = pd.read_csv(tmp_path / "change.csv", encoding="utf-8-sig", index_col="code")
    assert sheet.loc[102, ["from", "to"]].tolist() == ["'=soil", "forêt"]
    with rasterio.open(tmp_path / "change.tif") as file:
        assert pd.Series(file.read(1).ravel()).value_counts().to_dict() == sheet["pixels"].to_dict()
    xr.testing.assert_equal(hc.open_map(tmp_path / "change.tif"), found)


def test_only_an_earlier_change_is_replaced(pair, tmp_path):
    paths = [
        hc.write(result, tmp_path / f"{name}.tif").files[1] for name, result in zip("ab", pair, strict=True)
    ]
    found = hc.change(*paths)
    for _ in range(2):
        hc.write(found, tmp_path / "change.tif")
    with pytest.raises(hc.InputError, match="one of the inputs"):
        hc.write(found, paths[1], overwrite=True)
    with (tmp_path / "change.csv").open("a") as file:
        file.write("my note\n")
    with pytest.raises(hc.InputError, match=r"change\.csv would be lost"):
        hc.write(found, tmp_path / "change.tif")
    with pytest.raises(hc.InputError, match="change between two maps"):
        hc.export(tmp_path / "change.tif", tmp_path / "a.gpkg")
    with pytest.raises(hc.InputError, match="not a hyperclass result"):
        hc.rethreshold(tmp_path / "change.tif", min_confidence=0)
    found.to_netcdf(tmp_path / "change.nc")
    assert hc.write(xr.load_dataset(tmp_path / "change.nc"), tmp_path / "again.tif").pixels == 40 * 50 - 5 * 6


@pytest.mark.parametrize("wording", ["{} to {}", "{} -> {}", "whether"])
@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
def test_a_sample_gives_the_changed_area_error_bars(pair, tmp_path, wording):
    found, legend = hc.change(*pair).compute(), MapInfo.of(pair[0]).legend
    hc.write(found, path := tmp_path / "change.tif")
    # The truth is the map's, but for more change in the east, some of it where the map cannot tell.
    truth = found["after"].where((found["changed"] == 1) | (found["x"] > found["x"][25]), found["before"])
    true_area = float(((truth != found["before"]) & truth.notnull()).sum()) * PIXEL

    points = hc.sample(path, size=600)
    at = {"x": xr.DataArray(points.geometry.x.values), "y": xr.DataArray(points.geometry.y.values)}
    ends = zip(*(map(legend.get, layer.sel(at).values) for layer in (found["before"], truth)), strict=True)
    points["class"] = [
        ("unchanged", "Changed")[old != new] if wording == "whether" else
        old if old == new and "to" in wording else wording.format(old, new)
        for old, new in ends
    ]  # fmt: skip
    judged = hc.assess(path, points)
    assert abs(judged.changed_area - true_area) < judged.changed_area_margin < 0.15 * true_area
    assert abs(float(found["changed"].sum()) * PIXEL - true_area) > 2 * judged.changed_area_margin
    rows = judged.classes[judged.classes["name"].str.contains("^changed| to ")]
    assert len(rows) == (1 if wording == "whether" else 6)
    assert rows["area_ha"].sum() == pytest.approx(judged.changed_area) and "Changed: " in str(judged)
    assert hc.assess(found, points).changed_area == judged.changed_area
    for name in ("a.csv", "a.json") * 2:
        judged.save(tmp_path / name)


@pytest.mark.system
@pytest.mark.filterwarnings("ignore::hyperclass.InputWarning")
def test_two_real_years(real, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    found = importlib.import_module("delivery").slovenia(real / "slovenia", 1, "random")
    assert found["false at 0.9"] < 0.05 < found["classes differ"] and found["found at 0.9"] > 0.5

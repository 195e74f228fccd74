import cases
import geopandas as gpd
import numpy as np
import pytest
import shapely

import hyperclass as hc
from hyperclass.assessment import class_map

NAMES = {1: "bare", 2: "forêt", 3: "water"}


def on_ground(shapes, **columns):
    shapes = gpd.GeoSeries(shapes, crs=cases.CRS).affine_transform(cases.TRANSFORM.to_shapely())
    return gpd.GeoDataFrame(columns, geometry=shapes)


def test_areas_are_those_of_an_exact_overlay(tmp_path, make_map, flawed, monkeypatch):
    monkeypatch.setattr(class_map, "_SIDE", 16)
    classes, rejected = flawed[0].copy(), flawed[1]
    classes[:, 60:] = 0
    shapes = shapely.buffer(shapely.points([12, 14, 40.3, 60], [12, 15, 33.2, 50]), [3.3, 9, 0.4, 8])
    parcels = on_ground(shapes, owner=list("abcd"), Area_ha=1.0, fid=7).to_crs(4326)
    hc.summarise_parcels(make_map(classes, rejected, NAMES), parcels, path := tmp_path / "parcels.gpkg")
    found = gpd.read_file(path)

    rows, cols = np.indices((64, 64))
    cover = shapely.area(
        shapely.intersection(shapes[:, None, None], shapely.box(cols, rows, cols + 1, rows + 1))
    )
    areas = np.array([cover[:, (classes == code) & ~rejected].sum(1) for code in NAMES]).T * 0.09
    mapped = cover[:, classes > 0].sum(1)
    np.testing.assert_allclose(found[["ha_bare", "ha_forêt", "ha_water"]], areas, atol=1e-3)
    np.testing.assert_allclose(found["area_ha"], shapely.area(shapes) * 0.09, atol=1e-3)
    np.testing.assert_allclose(found["unmapped_ha"], (shapely.area(shapes) - mapped) * 0.09, atol=1e-3)
    np.testing.assert_allclose(
        found["rejected_share"], cover[:, rejected & (classes > 0)].sum(1) / mapped, atol=1e-3
    )
    assert found["majority"].tolist() == [NAMES[index + 1] for index in areas.argmax(1)]
    assert found.crs == parcels.crs and found["owner"].tolist() == list("abcd")
    assert (found["Area_ha_input"] == 1).all() and (found["fid_input"] == 7).all()


def test_parcels_without_a_class(make_map):
    rejected = np.zeros((64, 64), bool)
    rejected[:8] = True
    parcels = on_ground(
        [shapely.box(0, 0, 4, 4), shapely.box(100, 0, 110, 10), None, shapely.box(0, 8, 4, 12)]
    )
    with pytest.warns(hc.InputWarning, match=r"2 parcels \(ids 1, 2\) lie off"):
        found = hc.summarise_parcels(make_map(cases.truth(), rejected, NAMES), parcels)
    assert found["majority"].isna().tolist() == [True, True, True, False]
    assert found["rejected_share"][0] == 1 and found["unmapped_ha"][1] == pytest.approx(9)


def test_inputs_and_other_layers_are_not_overwritten(tmp_path, make_map):
    cases.polygons().to_file(path := tmp_path / "fields.gpkg")
    result = make_map(cases.truth())
    with pytest.raises(hc.InputError, match="one of the inputs"):
        hc.summarise_parcels(result, path, path)
    with pytest.raises(hc.InputError, match="would be lost"):
        hc.summarise_parcels(result, cases.polygons(), path)
    with pytest.raises(hc.InputError, match="Give polygons"):
        hc.summarise_parcels(result, on_ground([shapely.Point(1, 1)]))

import json

import cases
import geopandas as gpd
import numpy as np
import pytest
import shapely
import xarray as xr
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.warp import transform_bounds

from hyperclass import InputError, InputWarning, open_scene
from hyperclass.geo.grid import Grid
from hyperclass.scenes.scene import provenance_of

TRIANGLE = shapely.Polygon([cases.TRANSFORM @ corner for corner in [(10.2, 5.2), (50.3, 9.1), (20.4, 40.7)]])
BOX = (500_300, 5_799_100, 501_200, 5_799_850)  # rows 5 to 30, columns 10 to 40


def inside(shape, scene):
    return shapely.contains_xy(shape, *np.meshgrid(scene.x, scene.y))


@pytest.mark.parametrize(
    ("bands", "expected"),
    [
        ([4, 1], [3, 0]),
        (np.array([2, 3]), [1, 2]),
        ("1-3, 6", [0, 1, 2, 5]),
        ("NIR,red", [3, 2]),
        ("400-900nm", [0, 1, 2, 3]),
        ("1.5-2.5 µm", [4, 5]),
        (slice(600, 900), [2, 3]),
        (["660nm", 1], [2, 0]),
    ],
)
def test_bands(scene_path, bands, expected):
    scene = open_scene(scene_path, bands=bands)
    assert_array_equal(scene, cases.cube()[expected])
    assert scene.band.values.tolist() == [cases.NAMES[index] for index in expected]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bands": "thermal"}, "no band thermal. It has blue"),
        ({"bands": 0}, "no band 0"),
        ({"bands": "400-900"}, "write 400-900nm"),
        ({"bands": "1000-1200nm"}, "no band 1000-1200nm"),
        ({"bands": []}, "No usable band"),
        ({"scale": [1, 2]}, "has 2 values, but the scene needs 1 or 6"),
        ({"scale": 0}, "would erase"),
        ({"offset": "low"}, "must be numbers"),
        ({"aoi": "1,2,3"}, "west, south, east, north"),
        ({"aoi": (0, 0, 5, 5)}, "covers no pixel.*500000"),
        ({"aoi": (0, 0, 5, 5, "EPSG:1")}, "'EPSG:1' is not a known CRS"),
        ({"aoi": "nowhere.gpkg"}, "does not exist"),
        ({"aoi": TRIANGLE.centroid}, "no polygons"),
        ({"aoi": gpd.GeoSeries([TRIANGLE])}, "has no CRS"),
        ({"mask": np.zeros((3, 3))}, "has the shape"),
        ({"dates": "June"}, "Write them as"),
        ({"chunks": 0}, "number of pixels"),
    ],
)
def test_bad_options(scene_path, options, message):
    with pytest.raises(InputError, match=message):
        open_scene(scene_path, **options)


def test_the_user_describes_a_bare_file(tmp_path):
    path = cases.write_raster(tmp_path / "a.tif", np.int16([[[0, 2000]], [[3000, 1500]]]))
    scene = open_scene(path, scale=1e-4, offset="-0.1,0", nodata=0, wavelengths="655,865")
    assert_allclose(scene, [[[np.nan, 0.1]], [[0.3, 0.15]]], rtol=1e-6)
    assert scene.wavelength.values.tolist() == [655, 865]


@pytest.mark.parametrize("box", [BOX, ", ".join(map(str, BOX)), (*BOX, cases.CRS)])
def test_a_box(scene_path, box):
    scene = open_scene(scene_path, aoi=box)
    assert_array_equal(scene, cases.cube()[:, 5:30, 10:40])
    assert Grid.of(scene).bounds == BOX


def test_a_box_in_degrees(scene_path):
    degrees = transform_bounds(cases.CRS, "EPSG:4326", *BOX)
    for box in (degrees, ",".join(map(str, degrees)) + ",EPSG:4326"):
        assert_array_equal(open_scene(scene_path, aoi=box), cases.cube()[:, 5:30, 10:40])


@pytest.mark.parametrize("name", ["area.gpkg", "area.shp", "area.kml", "area.parquet"])
def test_a_polygon_file_in_another_crs(scene_path, tmp_path, name):
    area = gpd.GeoDataFrame(geometry=[TRIANGLE], crs=cases.CRS).to_crs(4326)
    (area.to_parquet if name.endswith("parquet") else area.to_file)(tmp_path / name)
    scene = open_scene(scene_path, aoi=tmp_path / name, chunks=7)
    assert_array_equal(scene, np.where(inside(TRIANGLE, scene), cases.cube()[:, 5:41, 10:50], np.nan))


def test_an_area_drawn_in_qgis_on_a_scene_without_georeferencing():
    assert_array_equal(
        open_scene(cases.cube(), aoi=shapely.box(10, -30, 40, -5)), cases.cube()[:, 5:30, 10:40]
    )


def test_one_of_several_layers_must_be_chosen(scene_path, tmp_path):
    for layer, shape in {"roads": TRIANGLE, "area": shapely.box(*BOX)}.items():
        gpd.GeoSeries([shape], crs=cases.CRS).to_file(tmp_path / "a.gpkg", layer=layer)
    with pytest.raises(InputError, match=r"layername=NAME.*roads, area"):
        open_scene(scene_path, aoi=tmp_path / "a.gpkg")
    assert open_scene(scene_path, aoi=f"{tmp_path}/a.gpkg|layername=area").shape == (6, 25, 30)


@pytest.mark.parametrize("altered", [False, True])
def test_masks_of_every_kind(tmp_path, altered):
    stored = (cases.cube() * 1e4).astype("int16")
    whole = open_scene(cases.write_raster(tmp_path / "a.tif", stored))
    whole = whole + 0 if altered else whole
    fields = cases.truth() == 1
    coarse = fields[None, :40:8, ::8].astype("uint8")
    masks = [
        (TRIANGLE, inside(TRIANGLE, whole)),
        (fields, fields),
        (whole[0] > 900, stored[0] > 900),
        (cases.write_raster(tmp_path / "m.tif", coarse, transform=cases.TRANSFORM @ Affine.scale(8)), fields),
    ]
    for mask, hidden in masks:
        scene = open_scene(whole, mask=mask, aoi=BOX, chunks=11)
        assert_array_equal(scene, np.where(hidden, np.nan, stored)[:, 5:30, 10:40])


def test_a_mask_raster_in_another_crs(scene_path, tmp_path):
    next_zone = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +datum=WGS84"  # the same, but for its false easting
    transform = Affine.translation(-500_000, 0) @ cases.TRANSFORM
    hidden = cases.truth()[None, :30] == 2
    path = cases.write_raster(tmp_path / "m.tif", hidden.astype("uint8"), crs=next_zone, transform=transform)
    assert_array_equal(
        open_scene(scene_path, mask=path).isnull()[:1], np.pad(hidden, [(0, 0), (0, 34), (0, 0)])
    )


def test_the_origin_opens_the_scene_again(scene_path, labels_path):
    scene = open_scene(
        open_scene(scene_path, bands=[slice(400, 900), 6], scale=np.float32(2)), aoi=labels_path
    )
    found = provenance_of(scene)
    xr.testing.assert_identical(open_scene(found.paths, **json.loads(json.dumps(found.options))), scene)
    assert found.files == [str(scene_path), str(labels_path)]
    assert provenance_of(open_scene(scene_path, aoi=TRIANGLE)).paths == []


@pytest.mark.parametrize(
    ("bands", "expected"),
    [
        ((400, 700), ["B1", "B2", "B3"]),
        ((1, 3), ["B1", "B3"]),
        ([(400, 500), "B4", (2000, 2300)], ["B1", "B4", "B7"]),
        ("red,NIR,swir1,swir2,blue", ["B3", "B4", "B5", "B7", "B1"]),
    ],
)
def test_bands_by_pairs_of_wavelengths_and_common_names(shipped, bands, expected):
    files = shipped / "north_carolina/B*.tif"
    for scene in (open_scene(files, bands=bands), open_scene(open_scene(files), bands=bands)):
        found = provenance_of(scene)
        again = open_scene(found.paths, **json.loads(json.dumps(found.options)))
        assert scene.band.values.tolist() == again.band.values.tolist() == expected


@pytest.mark.parametrize("bands", [[400, 900], "coastal"])
def test_a_band_that_is_not_there_shows_how_to_write_wavelengths(shipped, bands):
    with pytest.raises(InputError, match="400-900nm"):
        open_scene(shipped / "north_carolina/B*.tif", bands=bands)


def test_a_one_band_file_beside_a_cube_is_no_band_of_it(tmp_path):
    cases.write_raster(tmp_path / "cube.tif", cases.cube())
    cases.write_raster(tmp_path / "test.tif", cases.truth()[None].astype("uint8"))
    with pytest.warns(InputWarning, match=r"left out .*test\.tif"):
        assert_array_equal(open_scene(tmp_path), cases.cube())

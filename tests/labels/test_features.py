"""Vector labels as people have them: each case changes one thing about the clean one."""

import warnings
import zipfile

import cases
import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from rasterio.features import rasterize

from hyperclass import InputError, InputWarning
from hyperclass.geo.grid import Grid
from hyperclass.geo.vectors import read_shapes
from hyperclass.labels.label_sources import read_labels

pytestmark = pytest.mark.filterwarnings("error::hyperclass.InputWarning")
NAMES = {1: "bare soil", 2: "forêt", 3: "water"}
DRIVERS = {"kml": "KML", "kmz": "LIBKML"}


def ground(shape):
    """From pixel coordinates to the clean scene's."""
    return shapely.affinity.affine_transform(shape, cases.TRANSFORM.to_shapely())


def features(*rows):
    shapes = [shape and ground(shape) for _, shape in rows]
    return gpd.GeoDataFrame({"class": [value for value, _ in rows]}, geometry=shapes, crs=cases.CRS)


def plus(*rows):
    return pd.concat([cases.polygons(), features(*rows)], ignore_index=True)


def test_clean_polygons_label_what_gdal_burns(clean, paint):
    polygons = cases.polygons()
    burnt = rasterize(
        zip(polygons.geometry, polygons["class"], strict=True), (64, 64), transform=cases.TRANSFORM
    )
    assert (paint(clean) == burnt).all()
    assert (np.diff(clean["row"] * 64 + clean["col"]) > 0).all()
    assert len(set(zip(clean["group"], clean["feature"], strict=True))) == len(set(clean["group"])) == 30
    assert (clean["weight"] == 1).all() and clean["calibrates"].all()


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "shp.zip", "geojson", "kml", "kmz", "fgb", "parquet"])
def test_formats_in_another_crs(tmp_path, grid, assert_same, suffix):
    path = tmp_path / "Données 地图" / f"fields.{suffix}"
    path.parent.mkdir()
    polygons = cases.polygons().replace({"class": NAMES}).to_crs(4326)
    polygons.to_parquet(path) if suffix == "parquet" else pyogrio.write_dataframe(
        polygons, path, driver=DRIVERS.get(suffix)
    )
    assert path.is_file()
    samples = read_labels(path, grid)
    assert_same(samples)
    assert samples.legend == NAMES


def test_placemarks_named_for_their_class(tmp_path, grid, assert_same):
    placemarks = cases.polygons().replace({"class": NAMES}).rename(columns={"class": "Name"})
    placemarks.to_file(tmp_path / "drawn.kml", driver="KML")
    assert_same(read_labels(tmp_path / "drawn.kml", grid))


def test_shapefile_in_a_zipped_folder(tmp_path, grid, assert_same):
    cases.polygons().to_file(tmp_path / "fields.shp")
    with zipfile.ZipFile(tmp_path / "sent.zip", "w") as archive:
        for file in tmp_path.glob("fields.*"):
            archive.write(file, f"work/{file.name}")
            archive.writestr(f"__MACOSX/work/._{file.name}", "")
    assert_same(read_labels(tmp_path / "sent.zip", grid))


@pytest.mark.slow
def test_one_crs_spelled_two_ways(grid, assert_same):
    esri = pyproj.CRS(cases.CRS).to_wkt("WKT1_ESRI")
    assert_same(read_labels(cases.polygons().set_crs(esri, allow_override=True), grid))


def test_missing_crs_must_be_stated(tmp_path, grid, assert_same):
    cases.polygons().to_file(tmp_path / "fields.shp")
    (tmp_path / "fields.prj").unlink()
    with pytest.raises(InputError, match=r"fields.shp has no CRS. Set crs.*EPSG:32633"):
        read_labels(tmp_path / "fields.shp", grid)
    with pytest.raises(InputError, match="not a known CRS"):
        read_labels(tmp_path / "fields.shp", grid, crs="UTM-ish")
    assert_same(read_labels(tmp_path / "fields.shp", grid, crs=cases.CRS))


def test_a_stated_crs_does_not_override_a_sound_one(grid, assert_same):
    with pytest.warns(InputWarning, match="is in EPSG:4326, so crs does not apply"):
        assert_same(read_labels(cases.polygons().to_crs(4326), grid, crs=32633))


def test_metres_said_to_be_degrees(grid, assert_same):
    mistaken = cases.polygons().set_crs(4326, allow_override=True)
    with pytest.raises(InputError, match="said to be in degrees"):
        read_labels(mistaken, grid)
    assert_same(read_labels(mistaken, grid, crs=32633))


def test_text_classes_are_coded_in_sorted_order(grid, assert_same):
    samples = read_labels(cases.polygons().replace({"class": NAMES}).sample(frac=1, random_state=0), grid)
    assert_same(samples)
    assert samples.legend == NAMES


def test_one_name_typed_several_ways(grid, assert_same):
    polygons = cases.polygons().replace({"class": NAMES})
    polygons.loc[polygons.index[polygons["class"] == "water"][:2], "class"] = [" water\xa0", "WATER"]
    with pytest.warns(InputWarning, match="'WATER' as 'water'"):
        samples = read_labels(polygons, grid)
    assert_same(samples)
    assert samples.legend == NAMES


@pytest.mark.parametrize("written", [[0, 255, 311], [0.0, 255.0, 311.0], ["0", " 255.0", "311"]])
def test_numbers_keep_their_codes(grid, clean, written):
    polygons = cases.polygons()
    samples = read_labels(polygons.assign(**{"class": np.array(written)[polygons["class"] - 1]}), grid)
    assert samples.legend == {0: "0", 255: "255", 311: "311"}
    assert (samples["code"] == np.array([0, 255, 311])[clean["code"] - 1]).all()


def test_given_legend_codes_the_classes(grid, clean):
    legend = {7: "water", 9: "forêt", 4: "snow"}
    samples = read_labels(cases.polygons().replace({"class": NAMES}), grid, legend=legend)
    assert samples.legend == legend | {10: "bare soil"}
    assert (samples["code"] == np.array([10, 9, 7])[clean["code"] - 1]).all()


def test_blank_classes_are_skipped(grid, assert_same):
    polygons = plus((None, shapely.box(0, 0, 4, 4)), ("", shapely.box(9, 0, 12, 4)))
    with pytest.warns(InputWarning, match=r"2 features \(ids 30, 31\) with no class") as caught:
        samples = read_labels(polygons, grid)
    assert_same(samples)
    assert samples.notes == [str(caught.pop(InputWarning).message)]
    assert list(samples.legend) == [1, 2, 3]


@pytest.mark.parametrize("field", [None, "landcover_2020", "LANDCOVER_2020"])
def test_field_is_found_among_ids_and_measurements(tmp_path, grid, assert_same, field):
    polygons = cases.polygons().rename(columns={"class": "LandCover_"})  # as a Shapefile cuts it
    others = {
        "id": range(30),
        "area": np.linspace(1, 2, 30),
        "by": "me",
        "name": [f"f{i}" for i in range(30)],
    }
    assert_same(read_labels(polygons.assign(**others), grid, field=field))


def test_remarks_are_not_taken_for_classes(grid, assert_same):
    polygons = cases.polygons().assign(note=["wet", "wet", "mown"] + [None] * 27)
    assert_same(read_labels(polygons.rename(columns={"class": "veg"}), grid))
    with pytest.raises(InputError, match="Fill it in"):
        read_labels(polygons.assign(**{"class": None}), grid)


def test_a_code_beside_its_name_is_one_choice(grid):
    polygons = cases.polygons().rename(columns={"class": "nr"})
    assert read_labels(polygons.assign(art=polygons["nr"].map(NAMES)), grid).legend == NAMES


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("clas", "no column 'clas'. Its columns are: class, crop, area"),
        (None, "Set field to one of: class, crop"),
        ("area", "holds fractions"),
    ],
)
def test_field_that_cannot_be_used(grid, field, message):
    polygons = cases.polygons().assign(crop=["a", "b"] * 15, area=np.linspace(1, 2, 30))
    with pytest.raises(InputError, match=message):
        read_labels(polygons, grid, field=field)


def test_colours_come_from_a_colour_column(grid):
    polygons = cases.polygons()
    polygons["Colour"] = polygons["class"].map({1: "#FF0000", 2: "0,128,0,255", 3: "navy"})
    assert read_labels(polygons, grid).colours == {1: "#ff0000", 2: "#008000", 3: "#000080"}


def test_labels_off_the_scene_are_clipped(grid, assert_same):
    with pytest.warns(InputWarning) as caught:
        samples = read_labels(plus((1, shapely.box(400, 0, 405, 5)), (1, shapely.box(-5, -5, 3, 3))), grid)
    assert_same(samples, read_labels(plus((1, shapely.box(0, 0, 3, 3))), grid))
    assert [str(warning.message) for warning in caught if warning.category is InputWarning] == [
        "the table: skipped 1 feature (id 30) outside the scene.",
        "the table: clipped 1 feature (id 31) at the edge of the scene.",
    ]


def test_no_label_on_the_scene(grid):
    polygons = cases.polygons()
    with pytest.raises(InputError, match=r"x 15\.14.* in EPSG:4326.*x 500000 to 501920.* in EPSG:32633"):
        read_labels(polygons.set_geometry(polygons.translate(10_000)).to_crs(4326), grid)


def test_polygon_smaller_than_a_pixel(grid, assert_same, paint):
    polygons = plus((2, shapely.box(2.1, 2.1, 2.2, 2.2)))
    with pytest.warns(InputWarning, match=r"1 feature \(id 30\).*min_cover"):
        assert_same(read_labels(polygons, grid))
    samples = read_labels(polygons.to_crs(4326), grid, min_cover=0)
    assert paint(samples)[2, 2] == 2 and len(samples) == 30 * 36 + 1


def test_cover_is_summed_over_a_class_but_no_ground_counts_twice(grid, paint):
    third, next_third = shapely.box(0, 0, 0.3, 1), shapely.box(0.3, 0, 0.6, 1)
    assert paint(read_labels(plus((1, third), (1, next_third)), grid))[0, 0] == 1
    with pytest.warns(InputWarning, match="min_cover"):
        assert paint(read_labels(plus((1, third), (1, third)), grid))[0, 0] == 0


def test_a_shared_edge_is_no_overlap(grid, paint):
    rows = [(1, shapely.box(0, 0, 2.7, 1)), (2, shapely.box(2.7, 0, 4.5, 1)), (3, shapely.box(4.5, 0, 6, 1))]
    assert paint(read_labels(features(*rows), grid, min_cover=0.1))[0, :6].tolist() == [1, 1, 1, 2, 0, 3]


@pytest.mark.parametrize("order", [1, -1])
def test_pixels_of_two_classes_are_left_out(grid, paint, order):
    overlapping = features((1, shapely.box(0, 0, 4, 4)), (2, shapely.box(2, 2, 6, 6)))
    with pytest.warns(InputWarning, match=r"Left out 4 pixels.*ids 0, 1"):
        samples = read_labels(overlapping[::order], grid)
    assert len(samples) == 24 and not paint(samples)[2:4, 2:4].any()


def test_a_polygon_listed_twice_counts_once(grid, assert_same):
    assert_same(read_labels(pd.concat([cases.polygons(), cases.polygons()[:1]]), grid))


def test_multi_and_z(grid, assert_same):
    polygons = cases.polygons()
    shapes = [shapely.MultiPolygon([shape]) for shape in polygons.force_3d(80)]
    assert_same(read_labels(polygons.set_geometry(shapes, crs=cases.CRS), grid))
    assert_same(read_labels(polygons.dissolve("class", as_index=False), grid))


def test_bow_tie_gives_both_lobes(grid, paint):
    samples = read_labels(features((1, shapely.Polygon([(0, 0), (10, 8), (10, 0), (0, 8)]))), grid)
    assert paint(samples)[4, [1, 8]].all() and not paint(samples)[0, 5] and len(set(samples["group"])) == 1


def test_features_without_geometry_are_skipped(grid, assert_same):
    with pytest.warns(InputWarning, match=r"2 features \(ids 30, 31\) with no geometry"):
        assert_same(read_labels(plus((1, None), (1, shapely.Polygon())), grid))


def test_points_and_lines(grid):
    mixed = features(
        (1, shapely.MultiPoint([(0.5, 0.5), (63.9, 63.9), (0.6, 0.6)])),
        (2, shapely.LineString([(3, 3), (6, 6), (8.5, 6.5)])),
    )
    samples = read_labels(mixed, grid)
    assert list(zip(samples["row"], samples["col"], samples["code"], strict=True)) == [
        (0, 0, 1), (3, 3, 2), (4, 4, 2), (5, 5, 2), (6, 6, 2), (6, 7, 2), (6, 8, 2), (63, 63, 1)
    ]  # fmt: skip


def test_layers(tmp_path, grid, assert_same):
    path = tmp_path / "project.gpkg"
    cases.polygons().to_file(path, layer="training")
    pyogrio.write_dataframe(pd.DataFrame({"style": ["x"]}), path, layer="layer_styles")
    assert_same(read_labels(path, grid))
    cases.polygons()[:2].to_file(path, layer="roads")
    with pytest.raises(InputError, match=r"2 layers. Set layer.* one of: training, roads\.$"):
        read_labels(path, grid)
    assert_same(read_labels(path, grid, layer="Training"))


def test_sources_are_joined_under_one_legend(tmp_path, grid, assert_same):
    polygons = cases.polygons().replace({"class": NAMES})
    water = polygons["class"] == "water"
    polygons[~water].to_crs(4326).to_file(tmp_path / "land.geojson")
    samples = read_labels([polygons[water], tmp_path / "land.geojson"], grid)
    assert_same(samples)
    assert (samples["source"] == (samples["code"] != 3)).all()


def test_numbers_are_not_joined_with_names(grid):
    polygons = cases.polygons()
    with pytest.raises(InputError, match="numbers its classes"):
        read_labels([polygons[:15], polygons[15:].replace({"class": NAMES})], grid)


def test_rotated_grid(grid, assert_same):
    turn = Affine.rotation(30, (500_000, 5_800_000))
    polygons = cases.polygons()
    turned = polygons.set_geometry(polygons.affine_transform(turn.to_shapely()))
    assert_same(read_labels(turned, Grid(64, 64, turn @ grid.transform, grid.crs)))


@pytest.mark.parametrize("sign", [1, -1])
def test_scene_without_georeferencing(assert_same, sign):
    polygons = cases.polygons()
    shapes = polygons.affine_transform((Affine.scale(1, sign) @ ~cases.TRANSFORM).to_shapely())
    drawn = polygons.set_geometry(shapes).set_crs(None, allow_override=True)
    assert_same(read_labels(drawn, Grid(64, 64)))
    with pytest.warns(InputWarning, match="taken as the scene's own"):
        assert_same(read_labels(drawn.set_crs(4326), Grid(64, 64)))
    with pytest.raises(InputError, match="the scene has no CRS"):
        read_labels(polygons.to_crs(4326), Grid(64, 64))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name", ["a.gpkg", "a.shp", "a.dbf", "a.shx", "a.geojson", "a.fgb", "a.kml", "a.shp.zip"]
)
def test_file_cut_short(tmp_path, grid, name):
    path = tmp_path / name.replace("dbf", "shp").replace("shx", "shp")
    cases.polygons().to_file(path, driver="KML" if name == "a.kml" else None)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match=f"Cannot read .*{path.name}"):
        read_labels(path, grid)


def test_missing_file_and_limits(tmp_path, grid):
    with pytest.raises(InputError, match=r"nowhere\.gpkg does not exist"):
        read_labels(tmp_path / "nowhere.gpkg", grid)
    with pytest.raises(InputError, match="more than 1000 classes"):
        read_labels(features(*((code, shapely.Point(1, 1)) for code in range(1001))), grid)
    with pytest.raises(InputError, match="codes go up to"):
        read_labels(features((2**24 + 1, shapely.Point(1, 1))), grid)
    with pytest.raises(InputError, match="min_cover is a share"):
        read_labels(cases.polygons(), grid, min_cover=50)


def test_read_shapes_keeps_every_feature(grid):
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    table, shapes = read_shapes(plus((1, bow_tie), (1, None)).to_crs(4326), grid)
    assert len(table) == 32 and shapely.is_valid(shapes[:31]).all() and shapes[31] is None
    np.testing.assert_allclose(shapely.area(shapes[:31]), [36] * 30 + [2], rtol=1e-4)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_shipped_fields_are_the_shipped_label_raster(shipped, paint):
    folder, grid = shipped / "indian_pines", Grid(145, 145)
    raster = read_labels(folder / "labels.tif", grid)
    fields = read_labels(folder / "fields.gpkg", grid, legend=raster.legend)
    with rasterio.open(folder / "labels.tif") as file:
        assert (paint(fields, grid.shape) == file.read(1)).all()
    assert len(fields) == 10249 and fields.legend[2] == "Corn-notill"


@pytest.mark.parametrize("name", ["fields.gpkg", "labels.tif"])
def test_part_of_a_scene_without_georeferencing(shipped, paint, name):
    path, grid, window = shipped / "indian_pines" / name, Grid(145, 145), (slice(20, 90), slice(5, 60))
    whole = read_labels(path, grid)
    with warnings.catch_warnings(action="ignore", category=InputWarning):
        part = read_labels(path, grid.window(*window), legend=whole.legend)
    assert (paint(part, (70, 55)) == paint(whole, grid.shape)[window]).all()


def test_a_long_edge_follows_its_own_crs(paint):
    """The parallel of 60 degrees is 800 m from the straight line between its points at 14 and 16.8 east."""
    grid = Grid(60, 10, Affine(100, 0, 500_000, 0, -100, 6_654_000), rasterio.CRS.from_epsg(32633))
    south = gpd.GeoDataFrame({"class": [1]}, geometry=[shapely.box(14, 59, 16.8, 60)], crs=4326)
    centres = grid.centres(*np.indices(grid.shape))
    expected = pyproj.Transformer.from_crs(32633, 4326).transform(*centres)[0] < 60
    with pytest.warns(InputWarning, match="clipped"):
        assert (paint(read_labels(south, grid), grid.shape) == expected).all() and 0 < expected.mean() < 1


@pytest.mark.parametrize("other", [{"surveyor": list("aab")}, {"Level_1": ["land", "land", "water"]}])
def test_a_column_that_repeats_is_not_simply_taken(grid, other):
    dissolved = cases.polygons().dissolve("class").reset_index(drop=True).assign(kind=list("xyz"), **other)
    with pytest.raises(InputError, match=f"Set field to one of: kind, {next(iter(other))}"):
        read_labels(dissolved, grid)
    assert read_labels(dissolved, grid, field="kind").fields == ["'kind' of the table"]


def test_a_shapefile_that_states_no_encoding(tmp_path, grid):
    cases.polygons().replace({"class": NAMES}).to_file(tmp_path / "a.shp", encoding="UTF-8")
    assert read_labels(tmp_path / "a.shp", grid).legend == NAMES
    (tmp_path / "a.cpg").unlink()
    with pytest.warns(InputWarning, match=r"does not state its encoding.*set encoding"):
        read_labels(tmp_path / "a.shp", grid)
    assert read_labels(tmp_path / "a.shp", grid, encoding="utf-8").legend == NAMES


def test_google_earth_s_folders_are_classes(tmp_path, grid, assert_same):
    folders = ""
    for code, group in cases.polygons().to_crs(4326).groupby("class"):
        rings = (" ".join(f"{x},{y}" for x, y in shape.exterior.coords) for shape in group.geometry)
        mark = "<Placemark><name>Untitled</name><Polygon><outerBoundaryIs><LinearRing><coordinates>{}"
        mark += "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
        folders += f"<Folder><name>{NAMES[code]}</name>{''.join(map(mark.format, rings))}</Folder>"
    text = f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>'
    (tmp_path / "a.kml").write_text(text, "utf-8")
    assert_same(samples := read_labels(tmp_path / "a.kml", grid))
    assert samples.legend == NAMES


def test_a_training_file_of_the_plugin_scp(tmp_path, grid, assert_same):
    cases.polygons().rename(columns={"class": "MC_ID"}).to_file(tmp_path / "training.gpkg")
    with zipfile.ZipFile(tmp_path / "training.scp", "w") as archive:
        archive.write(tmp_path / "training.gpkg", "training.gpkg")
    assert_same(read_labels(tmp_path / "training.scp", grid))
    (tmp_path / "regions.roi").write_bytes(bytes(99))
    with pytest.raises(InputError, match=r"no format that hyperclass reads\. Export"):
        read_labels(tmp_path / "regions.roi", grid)


def test_a_feature_with_a_part_in_use_is_not_called_skipped(grid):
    parts = shapely.MultiPolygon([shapely.box(0, 0, 3, 3), shapely.box(9.1, 0.1, 9.2, 0.2)])
    assert not read_labels(plus((1, parts)), grid).notes

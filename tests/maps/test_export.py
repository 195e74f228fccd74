"""Finished maps, against SciPy's labelling, GDAL's polygons and GEOS."""

import shutil
import zipfile

import cases
import geopandas as gpd
import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from rasterio import features
from scipy import ndimage

import hyperclass as hc
from hyperclass.geo.grid import IDENTITY, Grid
from hyperclass.geo.hectares import Hectares
from hyperclass.maps import finished_files, finishing
from hyperclass.maps.outlines import outlines
from hyperclass.maps.sieve import sieved

VECTORS = [".gpkg", ".shp", ".geojson", ".fgb", ".parquet"]
PIXEL = 0.09  # hectares


@pytest.fixture(autouse=True)
def thin_strips(monkeypatch):
    monkeypatch.setattr(finishing, "STRIP_PIXELS", 350)


def read(path):
    if path.suffix == ".tif":
        with rasterio.open(path) as file:
            return file.read(1, masked=True).astype(float).filled(np.nan)
    return gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path, layer=0)


def patches(classes):
    for code in np.unique(classes[classes > 0]):
        labels, count = ndimage.label(classes == code)
        yield from (labels == label for label in range(1, count + 1))


def speckle(seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([1, 3, 2, 1])
    return rng.choice(4, rng.integers(1, 24, 2), p=shares).astype("uint16")


def in_strips(classes, rows):
    return (classes[None, top : top + rows] for top in range(0, len(classes), rows))


def sieve(classes, least, rows=99):
    strips = sieved(in_strips(classes, rows), len(classes), Hectares(Grid(*classes.shape)), least)
    return np.concatenate(list(strips), axis=1)[0]


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 9))
def test_no_small_patch_is_left_and_no_large_one_changed(seed, least, rows):
    before = speckle(seed)
    after = sieve(before, least, rows)
    assert np.array_equal(after == 0, before == 0)
    for patch in patches(after):
        assert patch.sum() >= least or not after[ndimage.binary_dilation(patch) & ~patch].any()
    assert all((after == before)[patch].all() for patch in patches(before) if patch.sum() >= least)


def test_a_patch_joins_its_longest_border():
    classes = np.array([[1] * 7] * 3 + [[2, 2, 3, 3, 2, 1, 1], [2, 2, 2, 2, 2, 1, 1]], "uint16")
    assert np.array_equal(sieve(classes, 3), np.where(classes == 3, 2, classes))


def test_specks_within_fields_go_as_in_gdal():
    classes = cases.truth().astype("uint16")
    classes[2::8, 2::8], classes[4::8, 3::8], classes[5::8, 3::8] = 4, 5, 5
    assert np.array_equal(sieve(classes, 3, 5), features.sieve(classes, 3))


@given(st.integers(0, 10**6), st.integers(1, 9))
def test_outlines_are_gdal_s_and_valid(seed, rows):
    classes = speckle(seed)
    found = [
        (shapely.from_wkb(batch.wkb[start:stop].tobytes()), code, area)
        for batch in outlines(in_strips(classes, rows), Hectares(Grid(*classes.shape)), IDENTITY)
        for start, stop, code, area in zip(
            batch.offsets, batch.offsets[1:], batch.classes, batch.areas, strict=False
        )
    ]
    expected = [
        (shapely.geometry.shape(shape), code) for shape, code in features.shapes(classes, classes > 0)
    ]
    assert len(found) == len(expected)
    for shape, code, area in found:
        assert shape.is_valid and shape.area == area
        assert [own for other, own in expected if other.bounds == shape.bounds and other.equals(shape)] == [
            code
        ]
    assert not found or shapely.coverage_is_valid([shape for shape, *_ in found])


def test_a_patch_with_too_many_corners_is_cut(made_up, tmp_path, monkeypatch):
    monkeypatch.setattr(finished_files, "_MOST_CORNERS", 300)
    result = made_up((60, 50), {1: "forest"})  # with unknown specks
    table = read(hc.export(result, tmp_path / "a.gpkg"))
    assert table.is_valid.all()
    assert shapely.coverage_is_valid(table.geometry.values) and np.allclose(
        table["hectares"], table.area / 1e4
    )
    assert table["hectares"].sum() == pytest.approx(int(result["class"].count()) * PIXEL)
    assert shapely.get_num_coordinates(table.geometry.values).max() < 700
    sieved = read(hc.export(result, tmp_path / "a.gpkg", PIXEL))
    assert shapely.get_num_coordinates(sieved.geometry.values).max() < 700


@given(st.integers(0, 10**6), st.integers(6, 12), st.integers(2, 9))
def test_a_cut_leaves_no_piece_under_the_least_area(seed, rows, least):
    classes = sieve(1 + (np.random.default_rng(seed).random((90, 30)) < 0.33).astype("uint16"), least, rows)
    batches = outlines(in_strips(classes, rows), Hectares(Grid(*classes.shape)), IDENTITY, 40, least)
    found = [
        (shapely.from_wkb(batch.wkb[start:stop].tobytes()), code)
        for batch in batches
        for start, stop, code in zip(batch.offsets, batch.offsets[1:], batch.classes, strict=False)
    ]
    shapes = [shape for shape, _ in found]
    assert len(shapes) > len(list(features.shapes(classes)))
    assert shapely.is_valid(shapes).all() and shapely.coverage_is_valid(shapes)
    assert shapely.area(shapes).min() >= least and shapely.area(shapes).sum() == classes.size
    assert np.array_equal(features.rasterize(found, classes.shape), classes)


def test_only_no_data_is_empty(made_up, tmp_path):
    result = made_up((300, 50))
    expected = np.where(result["credibility"] < 0.125, 4, result["class"])
    assert np.array_equal(read(hc.export(result, tmp_path / "a.tif")), expected, equal_nan=True)
    assert 'value="4" label="unknown"' in (tmp_path / "a.qml").read_text()
    own = made_up(legend={0: "Unknown", 255: "sea"})
    assert set(read(hc.export(own, tmp_path / "b.gpkg"))["class"]) == {"Unknown", "sea"}


@pytest.mark.parametrize("suffix", VECTORS)
def test_polygons_are_the_raster_s_patches(made_up, tmp_path, suffix):
    turned = cases.TRANSFORM @ Affine.rotation(20)
    legend = {1: "Forêt & <scrub>", 2: "地图", 7: "water"}
    result = made_up((40, 150), legend, transform=turned)
    classes = read(hc.export(result, tmp_path / "a.tif", 0.5))
    table = read(hc.export(result.chunk(13), tmp_path / f"a{suffix}", 0.5))
    assert table.crs == ("EPSG:4326" if suffix == ".geojson" else cases.CRS)
    assert table.is_valid.all() and shapely.coverage_is_valid(table.geometry.values)
    table = table.to_crs(cases.CRS)
    assert len(table) == len(list(patches(classes))) and table["hectares"].min() == pytest.approx(6 * PIXEL)
    assert np.allclose(table["hectares"], table.area / 1e4, 1e-4)
    assert table["class"].tolist() == table["code"].map(legend | {8: "unknown"}).tolist()
    owner = features.rasterize(
        zip(table.geometry, table.index, strict=True), classes.shape, -1, transform=turned
    )
    assert np.array_equal(np.append(table["code"], np.nan)[owner], classes, equal_nan=True)
    for name in ("confidence", "rejected"):
        assert np.allclose(table[name], ndimage.mean(result[name].values, owner, table.index), atol=1e-4)


def test_hectares_are_true_on_a_grid_of_degrees(made_up, tmp_path):
    result = made_up((60, 20), transform=Affine(1, 0, 10, 0, -1, 75), crs="EPSG:4326")
    table = read(hc.export(result, tmp_path / "a.gpkg", 3e6))
    earth = pyproj.Geod(ellps="WGS84")
    true = [abs(earth.geometry_area_perimeter(shape)[0]) / 1e4 for shape in table.segmentize(0.1)]
    assert np.allclose(table["hectares"], true, 1e-3) and 3e6 <= table["hectares"].min() < 3.5e6


def test_a_map_without_a_crs_is_measured_in_pixels(made_up, tmp_path):
    with pytest.warns(hc.InputWarning, match="5 pixels"):
        table = read(hc.export(made_up(transform=IDENTITY, crs=None), tmp_path / "a.gpkg", 5))
    assert table["pixels"].min() == 5 and table.total_bounds.tolist() == [0, -40, 50, 0]


@pytest.mark.parametrize("suffix", VECTORS)
def test_a_map_without_data_has_no_polygons(made_up, tmp_path, suffix):
    result = made_up()
    assert read(hc.export(result.where(result["class"] > 9), tmp_path / f"a{suffix}", 1)).empty


def test_earlier_exports_are_replaced_but_not_edited_ones(made_up, tmp_path):
    paths = [tmp_path / f"a{suffix}" for suffix in (".tif", *VECTORS)]
    for area in (None, 1):
        for path in paths:
            hc.export(made_up(), path, area)
    for path in paths[1:]:
        edited = read(path).assign(checked=1)
        assert edited["hectares"].min() >= 1
        edited.to_parquet(path) if path.suffix == ".parquet" else edited.to_file(path)
        with pytest.raises(hc.InputError, match="would be lost"):
            hc.export(made_up(), path)
        assert "checked" in read(path)
        assert "checked" not in read(hc.export(made_up(), path, overwrite=True))


def test_the_map_itself_and_its_style_are_safe(made_up, tmp_path):
    hc.write(made_up(), path := tmp_path / "map.tif")
    for source in (path, hc.open_map(path)):
        with pytest.raises(hc.InputError, match="one of the inputs"):
            hc.export(source, path, overwrite=True)
    palette = [line for line in (tmp_path / "map.qml").read_text().splitlines() if "paletteEntry" in line]
    hc.export(path, tmp_path / "map.shp")
    assert [
        line for line in (tmp_path / "map.qml").read_text().splitlines() if "paletteEntry" in line
    ] == palette
    hc.sample(path, tmp_path / "points.gpkg", size=20)
    shutil.copy(tmp_path / "map.dbf", tmp_path / "mine.dbf")
    for name in ("points.gpkg", "mine.shp"):
        with pytest.raises(hc.InputError, match="would be lost"):
            hc.export(path, tmp_path / name)


@pytest.mark.parametrize("suffix", [".tif", *VECTORS])
def test_a_failure_part_way_leaves_the_earlier_export(made_up, tmp_path, contents, suffix):
    hc.export(result := made_up(), tmp_path / f"a{suffix}")
    before = contents()
    result["class"][-1], result["rejected"][-1] = 9, 0
    with pytest.raises(hc.InputError, match="holds 9, which its legend lacks"):
        hc.export(result.chunk(8), tmp_path / f"a{suffix}", 1)
    assert contents() == before and len(list(tmp_path.iterdir())) == len(before)


def test_an_archive_gains_the_finished_raster(result, tmp_path):
    with zipfile.ZipFile(hc.export(result, tmp_path / "a.zip", 1)) as archive:
        archive.extractall(tmp_path / "sent")
    expected = read(hc.export(result, tmp_path / "b.tif", 1))
    assert np.array_equal(read(tmp_path / "sent/a.finished.tif"), expected)
    assert hc.open_map(tmp_path / "sent/a.tif").equals(result)


@pytest.mark.parametrize(
    ("name", "area", "message"),
    [("a.kml", None, r"End it in .*\.gpkg"), *(("a.tif", area, "hectares") for area in (-1, np.nan, "1 ha"))],
)
def test_bad_requests_are_refused(made_up, tmp_path, name, area, message):
    with pytest.raises(hc.InputError, match=message):
        hc.export(made_up(), tmp_path / name, area)

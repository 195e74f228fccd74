"""Points and spectra in tables, as spreadsheets save them."""

import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pytest

from hyperclass import InputError, InputWarning
from hyperclass.labels.label_sources import read_labels

CLEAN = "x,y,class\n500015.5,5799985.5,forêt\n500315.5,5799385.5,water\n501015.5,5799085.5,water\n"
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Field visit, May\n\n" + CLEAN,
    "padded title": "Field visit,,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,\n\n"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "other headings": CLEAN.replace("x,y,class", "Easting (m),NORTHING (m),Class"),
    "quoted decimal commas": CLEAN.replace(",5", '","5')
    .replace("\n5", '\n"5')
    .replace(".5,", '.5",')
    .replace(".", ","),
    "total": CLEAN + "Total,,3\n",
    "repeated header": CLEAN + "x,y,class\n",
}


@pytest.fixture
def read(tmp_path, grid):
    def from_text(text, encoding="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "table.csv", grid, **options)

    return from_text


def assert_the_three_points(samples):
    assert (samples["row"].tolist(), samples["col"].tolist()) == ([0, 20, 30], [0, 10, 33])
    assert samples["code"].tolist() == [1, 2, 2] and samples.legend == {1: "forêt", 2: "water"}
    assert not [note for note in samples.notes if "no geometry" not in note]


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_points_however_they_were_saved(read, text):
    assert_the_three_points(read(text, crs=32633))


def test_degrees_workbooks_and_wkt(tmp_path, grid, read):
    points = gpd.GeoSeries.from_xy([500015, 500315, 501015], [5799985, 5799385, 5799085], crs=32633)
    degrees, classes = points.to_crs(4326), ["forêt", "water", "water"]
    table = pd.DataFrame({"Latitude": degrees.y, "Longitude": degrees.x, "kind": classes})
    pyogrio.write_dataframe(table, tmp_path / "visit.xlsx")
    assert_the_three_points(read_labels(table, grid))
    assert_the_three_points(read_labels(tmp_path / "visit.xlsx", grid))
    assert_the_three_points(read(table.to_csv()))
    assert_the_three_points(read(pd.DataFrame({"WKT": points.to_wkt(), "kind": classes}).to_csv(), crs=32633))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("500315.5", '"500,315.5"'), "row 3: '500,315.5' in the column 'x'"),
        ('x,y,class\n"500,015",5799985,a\n', "row 2: '500,015'"),
        (CLEAN.replace("water", "water, deep", 1), "row 3: there are more cells"),
        (CLEAN.replace("forêt", '"forêt'), "quotation marks"),
        (CLEAN.replace("y,", "X,"), "two columns called"),
        ("x,y,class\n", "no rows"),
        ("", "no rows"),
        ("plot,class\na,water\nb,forest\n", "neither coordinates"),
    ],
)
def test_tables_that_cannot_be_read_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, crs=32633)


def test_planar_points_need_a_crs(read):
    with pytest.raises(InputError, match="has no CRS"):
        read(CLEAN)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "forêt"), ("cp1252", "Gewässer"), ("cp1251", "Пашня"), ("gbk", "农田"), ("utf-16", "水")],
)
def test_text_as_spreadsheets_encode_it(read, recwarn, encoding, name):
    assert name in read(re.sub("forêt|water", name, CLEAN), encoding, crs=32633).legend.values()
    assert any("set encoding" in str(warning.message) for warning in recwarn) == (encoding != "utf-16")


def test_a_stated_encoding(tmp_path, grid):
    (tmp_path / "a.csv").write_bytes(CLEAN.replace("forêt", "łąka").encode("cp1250"))
    assert "łąka" in read_labels(tmp_path / "a.csv", grid, crs=32633, encoding="cp1250").legend.values()
    with pytest.raises(InputError, match="Set encoding"):
        read_labels(tmp_path / "a.csv", grid, crs=32633, encoding="utf-8")


@pytest.mark.parametrize("located", [True, False])
def test_earth_engine_samples(read, located):
    points = gpd.GeoSeries.from_xy([500015, 500315, 501015], [5799985, 5799385, 5799085], crs=32633).to_crs(
        4326
    )
    shapes = [f'{{"geodesic":false,"type":"Point","coordinates":[{p.x},{p.y}]}}' for p in points]
    table = {"system:index": ["1_0_0", "1_1_0", "2_0_0"], "B2": [5, 6, 7], "B3": [3, 4, 5], "B4": [1, 2, 4]}
    table |= {"SCL": 4, "landcover": ["forêt", "water", "water"]}
    table[".geo"] = shapes if located else '{"type":"MultiPoint","coordinates":[]}'
    samples = read(pd.DataFrame(table).to_csv(index=False))
    if located:
        assert_the_three_points(samples)
    else:
        assert samples.values.tolist() == [[5, 3, 1], [6, 4, 2], [7, 5, 4]] and not samples.grids


def test_envi_s_text_export_is_named(read):
    with pytest.raises(InputError, match=r"ENVI's text export.*Shapefile"):
        read("; ENVI Output of ROIs (4.8)\n; Number of ROIs: 1\n;  ID  X  Y\n 1 2 3\n")


def test_swapped_longitude_and_latitude_are_named(read):
    with pytest.raises(InputError, match="x and y swapped"):
        read("longitude,latitude,class\n52.34,15.01,a\n52.345,15.02,b\n")


def test_rows_without_coordinates_are_skipped(read):
    with pytest.warns(InputWarning, match=r"\(id 5\) with no geometry"):
        assert_the_three_points(read(CLEAN + ",NA,water\n", crs=32633))


@pytest.mark.parametrize(
    ("headings", "labels", "wavelengths"),
    [
        ("450;550,5;650", [1, 2, 3], [450, 550.5, 650]),
        ("0,45 µm;0,55 µm;0,65 µm", [1, 2, 3], [450, 550, 650]),
        ("4.5E+02;1.650;2 200", [1, 2, 3], [450, 1650, 2200]),
        ("BAND_1;BAND_2;BAND_4", [1, 2, 4], None),
        ("blue;green;red", ["blue", "green", "red"], None),
    ],
)
def test_table_of_spectra(read, headings, labels, wavelengths):
    spectra = read(f"id;class;{headings}\n1;soil;0,1;0,2;0,3\n2;leaf;0,1;0,4;0,2\n3;leaf;0,1;0,4;0,2\n")
    np.testing.assert_allclose(spectra.values, [[0.1, 0.2, 0.3], [0.1, 0.4, 0.2], [0.1, 0.4, 0.2]])
    assert [band.label for band in spectra.bands] == labels
    np.testing.assert_array_equal(spectra.bands.wavelengths, wavelengths)
    assert spectra["code"].tolist() == [2, 1, 1] and spectra["group"].tolist() == [0, 1, 1]


@pytest.mark.filterwarnings("ignore:Dropped")
def test_gaps_in_spectra(read):
    with pytest.warns(InputWarning, match=r"\(id 3\) with missing values"):
        spectra = read("class,b1,b2,b3\na,1,,3\na,,,4\nb,5,,6\n")
    assert spectra.values.tolist() == [[1, 3], [5, 6]] and [band.label for band in spectra.bands] == [
        "b1",
        "b3",
    ]


@pytest.mark.filterwarnings("ignore:Dropped")
def test_envi_library(tmp_path, grid):
    path = tmp_path / "field.sli"
    np.array([[100, 200, 300], [110, 210, 310], [500, 400, 300]], ">i2").tofile(path)
    path.with_suffix(".hdr").write_text(
        "ENVI\nsamples = 3\nlines = 3\nfile type = ENVI Spectral Library\ndata type = 2\nbyte order = 1\n"
        "reflectance scale factor = 1000\nbbl = {1, 0, 1}\nwavelength = {\n0.45, 0.55,\n0.65}\n"
        "spectra names = {soil 1, soil 2,\n water}\n"
    )
    with pytest.warns(InputWarning, match=r"Dropped 1 bands.*550 nm"):
        spectra = read_labels(path.with_suffix(".hdr"), grid)
    np.testing.assert_allclose(spectra.values, [[0.1, 0.3], [0.11, 0.31], [0.5, 0.3]])
    assert spectra.legend == {1: "soil", 2: "water"} and spectra.bands.wavelengths.tolist() == [450, 650]

    path.with_suffix(".csv").write_text("spectra names,kind\nwater,wet\nsoil 2,dry\nsoil 1,wet\n")
    assert read_labels(path, grid)["code"].tolist() == [2, 1, 2]
    with pytest.raises(InputError, match="cannot be joined"):
        read_labels([path, np.ones((64, 64))], grid)
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(InputError, match="cut short"):
        read_labels(path, grid)


def test_real_spectra(real, grid):
    library = read_labels(real / "berlin_enmap_sim/library_berlin.sli", grid, field="level_1")
    assert library.values.shape == (75, 177) and library.bands.wavelengths[[0, -1]].tolist() == [460, 2409]
    meat = read_labels(real / "tecator/tecator.csv", grid)
    assert meat.values.shape == (215, 100) and meat.values[0, 0] == pytest.approx(2.61776)
    assert np.bincount(meat["code"]).tolist() == [138, 77]


@pytest.mark.parametrize("name", ["Tuë Däbü-Tiçnälä", "殆储痹翻", "🌲 ±5 m²"])
def test_utf_8_is_never_taken_for_another_encoding(read, name):
    assert set(read(CLEAN.replace("water", name), crs=32633).legend.values()) == {name, "forêt"}

"""Libraries as EnMAP-Box and spectrometers' programs save them, alone and with other labels."""

import json
import pickle
import sqlite3

import cases
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import hyperclass as hc
from hyperclass.labels.label_sources import read_labels

PROFILE = {
    "x": [0.45, 0.55, 0.65],
    "y": [100, -2, 300.5],
    "xUnit": "μm",
    "yUnit": "-",
    "bbl": [True, None, 1],
}
# The same, as Qt 5 writes it with QJsonDocument.toBinaryData.
QT = bytes.fromhex(
    "71626a7301000000c80000000b000000b400000014030000030062626c00000018000000060000000c000000210000000000"
    "00002a0000001407000001007800300000000600000024000000cdccccccccccdc3f9a9999999999e13fcdcccccccccce43f"
    "820100008202000082030000930e0000050078556e69740002000000bc036d00941000000100790020000000060000001400"
    "00000000000000c872408a0c0000caffffff820100001b160000050079556e69740001002d000c0000003000000068000000"
    "7c000000a4000000"
)


def enmap_box(path, cells, kind="BLOB"):
    points = gpd.GeoSeries.from_xy([500_015] * len(cells), [5_799_985] * len(cells), crs=cases.CRS)
    gpd.GeoDataFrame({"class": ["soil"] * len(cells)}, geometry=points).to_file(path, layer="spectra")
    with sqlite3.connect(path) as file:
        for (trigger,) in file.execute("select name from sqlite_master where type = 'trigger'").fetchall():
            file.execute(f"drop trigger {trigger}")
        file.execute(f"alter table spectra add profiles {kind}")
        file.executemany(
            "update spectra set profiles = ? where fid = ?", [*zip(cells, range(1, 9), strict=False)]
        )
    file.close()
    return path


@pytest.mark.parametrize(
    "cell", [QT, pickle.dumps(PROFILE), json.dumps(PROFILE), json.dumps(PROFILE).encode()]
)
def test_enmap_box_libraries(cell, tmp_path, grid):
    path = enmap_box(tmp_path / "a.gpkg", [cell, None], "TEXT" if isinstance(cell, str) else "BLOB")
    with pytest.warns(hc.InputWarning, match=r"\(id 2\) with no readable spectrum"):
        library = read_labels(path, grid, training=True)
    assert library.values.tolist() == [[100, -2, 300.5]] and library.legend == {1: "soil"}
    assert library.bands.wavelengths.tolist() == [450, 550, 650]
    assert read_labels(path, grid).grids  # as a reference, it is points


def test_a_profile_runs_nothing(tmp_path, grid):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    path = enmap_box(tmp_path / "a.gpkg", [pickle.dumps(PROFILE), pickle.dumps(Trap()), QT[:60]])
    with pytest.warns(hc.InputWarning, match=r"ids 2, 3"):
        assert len(read_labels(path, grid, training=True)) == 1
    assert not (tmp_path / "sprung").exists()


def test_a_real_enmap_box_library_equals_its_envi_twin(real, grid):
    ours = read_labels(real / "libraries/library_berlin.gpkg", grid, field="level_3", training=True)
    twin = read_labels(real / "berlin_enmap_sim/library_berlin.sli", grid, field="level_3")
    assert ours.legend == twin.legend and ours.bands.wavelengths.tolist() == twin.bands.wavelengths.tolist()
    np.testing.assert_allclose(ours.values / ours.values.max(), twin.values / twin.values.max(), atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "Wavelength (nm),soil 1,soil 2,leaf\n450,0.1,0.2,0.3\n550,0.4,0.5,0.6\n",
        "wvl;soil;soil;leaf\n0,45;0,1;0,2;0,3\n0,55;0,4;0,5;0,6\n",
        "Band,Wavelength,FWHM,soil_a,soil_a.1,leaf\n1,450,9,0.1,0.2,0.3\n2,550,9,0.4,0.5,0.6\n",
    ],
)
def test_spectra_in_columns(text, tmp_path, grid):
    (tmp_path / "a.csv").write_text(text)
    library = read_labels(tmp_path / "a.csv", grid)
    np.testing.assert_allclose(library.values, [[0.1, 0.4], [0.2, 0.5], [0.3, 0.6]])
    assert library.bands.wavelengths.tolist() == [450, 550] and library["code"].tolist() == [2, 2, 1]


def test_libraries_of_two_instruments_meet_on_the_coarser_bands(grid):
    fine, coarse = np.arange(400.0, 900, 5), np.arange(502.0, 1000, 20)
    tables = [
        pd.DataFrame({name: nm / 1000}, pd.Index(nm, name="nm")) for name, nm in (("a", fine), ("b", coarse))
    ]
    both = read_labels(tables, grid)
    np.testing.assert_array_equal(both.bands.wavelengths, coarse[coarse < 895])
    np.testing.assert_allclose(both.values, [both.bands.wavelengths / 1000] * 2, atol=2e-3)


def test_a_library_adds_a_class_to_labels_on_the_scene(scene_path):
    percent = pd.DataFrame({"wavelength": cases.WAVELENGTHS, "water": np.multiply(cases.SPECTRA[3], 100)})
    fields = cases.polygons().query("`class` < 3").replace({"class": {1: "bare", 2: "forest"}})
    with pytest.raises(hc.InputError, match=r"library_scale=0\.01"):
        hc.train(scene_path, [fields, percent.assign(water=percent["water"] * 3)])
    model = hc.train(scene_path, [fields, percent], library_scale=0.01)
    assert model.legend == {1: "bare", 2: "forest", 3: "water"}
    assert np.mean(hc.classify(scene_path, model)["class"].values == cases.truth()) > 0.98
    assert "Only the library has water" in str(model.report) and np.isnan(model.report.classes["recall"][3])
    with pytest.raises(hc.InputError, match="the labels have none"):
        hc.train(scene_path, fields, library_scale=0.01)

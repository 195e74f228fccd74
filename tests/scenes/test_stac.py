"""STAC, built as Earth Search and Planetary Computer lay it out, from disk and from a local server."""

import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import cases
import numpy as np
import pystac
import pytest
from affine import Affine
from numpy.testing import assert_allclose, assert_array_equal

import hyperclass as hc
from hyperclass.maps.map_reader import scene_at_hand, scene_of

REFLECTANCE = cases.cube().clip(0.001)
CLOUD = np.arange(64)[:, None] < np.full(64, 8)
CLEAR = np.where(CLOUD, np.nan, REFLECTANCE)
EXTENSIONS = [f"https://stac-extensions.github.io/{name}/v1.1.0/schema.json" for name in ("eo", "raster")]


def item(folder, name="scene", day=1, cols=(0, 64), gain=1, added=1000, states=True, version=1, **properties):
    """Six bands in the order of their names, a coarser scene classification, and assets that are no bands."""
    (folder := folder / name).mkdir()
    corner = cases.TRANSFORM @ Affine.translation(cols[0], 0)
    found = pystac.Item(name, None, None, datetime(2024, 6, day, tzinfo=UTC), properties)
    found.stac_extensions = list(EXTENSIONS)

    def add(key, values, roles, transform=corner, **fields):
        path = cases.write_raster(folder / f"{key}.tif", values, transform=transform, tiled=True)
        found.add_asset(key, pystac.Asset(str(path), None, None, pystac.MediaType.COG, roles, fields))

    for key, centre, values in sorted(zip(cases.NAMES, cases.WAVELENGTHS, REFLECTANCE * gain, strict=True)):
        rule = {"scale": 1e-4, "offset": -0.1} if states else {}
        fields = {"eo:bands": [{"center_wavelength": centre / 1000}], "raster:bands": [{"nodata": 0} | rule]}
        if version == 1.1:
            own = {f"raster:{term}": value for term, value in rule.items()}
            fields = {"nodata": 0, "bands": [{"eo:center_wavelength": centre / 1000}], **own}
        stored = (values[None, :, slice(*cols)] * 1e4 + added).round().astype("uint16")
        add(key, stored, ["data", "reflectance"], **fields)
    classes = np.where(CLOUD, 9, 4)[None, ::2, cols[0] : cols[1] : 2].astype("uint8")
    add("scl", classes, ["data"], corner @ Affine.scale(2))
    add("cloud", classes, ["data", "cloud"], corner @ Affine.scale(2))  # a probability
    add("visual", classes.repeat(3, 0), ["visual"], **{"eo:bands": [{"common_name": "red"}] * 3})
    found.add_asset("thumbnail", pystac.Asset("gone.jpg", media_type="image/jpeg", roles=["thumbnail"]))
    found.set_self_href(str(folder / f"{name}.json"))
    found.make_asset_hrefs_relative().save_object(include_self_link=False)
    return found


def catalogue(folder, items):
    root, child = pystac.Catalog("root", "all"), pystac.Catalog("child", "some")
    root.set_self_href(str(folder / "catalog.json"))
    root.add_child(child)
    for own in items:
        href = own.get_self_href()
        child.add_item(own)
        own.set_self_href(href)
    root.save(pystac.CatalogType.SELF_CONTAINED)
    return root


@pytest.fixture
def served(tmp_path):
    script = Path(__file__).parents[1] / "range_server.py"
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, script, tmp_path], text=True, **quiet) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.terminate()


@pytest.mark.parametrize("version", [1, 1.1])
def test_an_item_is_scaled_and_masked(tmp_path, served, version):
    found = item(tmp_path, version=version)
    for source in (found, tmp_path / "scene/scene.json", f"{served}/scene/scene.json"):
        scene = hc.open_scene(source)
        assert_allclose(scene, CLEAR, atol=1e-6)
        assert (scene.band.values.tolist(), scene.wavelength.values.tolist()) == (
            cases.NAMES,
            cases.WAVELENGTHS,
        )
        assert scene.attrs["units"] == "reflectance"
    assert_allclose(hc.open_scene(found, keep_clouds=True, bands="red"), REFLECTANCE[2:3], atol=1e-6)


def test_items_are_tiles_and_dates(tmp_path, served):
    items = [item(tmp_path, "later", 11, gain=2), item(tmp_path, "west", cols=(0, 40))]
    items.append(item(tmp_path, "east", cols=(30, 64)))
    features = [own.full_copy().make_asset_hrefs_absolute().to_dict(False, False) for own in items]
    listing = json.dumps({"type": "FeatureCollection", "features": features})
    (tmp_path / "found.geojson").write_text(listing.replace(f"{tmp_path}/", "./"))
    sources = [items, pystac.ItemCollection(items), json.loads(listing), f"{served}/found.geojson"]
    for source in (*sources, catalogue(tmp_path, items), tmp_path / "catalog.json", f"{served}/catalog.json"):
        scene = hc.open_scene(source, chunks=25)
        assert_allclose(scene, np.vstack([CLEAR, 2 * CLEAR]), atol=1e-6)
        assert scene.band.values[[0, -1]].tolist() == ["2024-06-01 blue", "2024-06-11 swir2"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"added": 0, "earthsearch:boa_offset_applied": True},  # whose assets list the offset all the same
        {"states": False, "s2:processing_baseline": "05.10"},
        {"states": False, "added": 0, "s2:processing_baseline": "03.00"},
    ],
)
def test_sentinel_2_s_offset(tmp_path, options):
    scene = hc.open_scene(item(tmp_path, "S2B_33UUU_20240601_0_L2A", **options))
    assert_allclose(scene, CLEAR, atol=1e-6)
    assert scene.band.values.tolist() == ["B02", "B03", "B04", "B08", "B11", "B12"]


def test_an_offset_that_nothing_settles(tmp_path):
    with pytest.warns(hc.InputWarning, match="does not settle"):
        scene = hc.open_scene(item(tmp_path, states=False, platform="sentinel-2b"))
    assert_array_equal(scene, (CLEAR * 1e4 + 1000).round())


def test_one_asset_of_many_bands(tmp_path):
    found = pystac.Item("cube", None, None, datetime(2024, 6, 1, tzinfo=UTC), {})
    path = cases.write_raster(tmp_path / "a.tif", REFLECTANCE)
    fields = {"eo:bands": [{"name": name} for name in cases.NAMES]}
    found.add_asset("data", pystac.Asset(str(path), roles=["data"], extra_fields=fields))
    assert_array_equal(hc.open_scene(found, bands="swir1,blue"), REFLECTANCE[[4, 0]])


def test_a_map_of_an_item_finds_it_again_only_when_asked(tmp_path, model):
    item(tmp_path)
    hc.write(hc.classify(tmp_path / "scene/scene.json", model), tmp_path / "map.tif")
    saved = hc.open_map(tmp_path / "map.tif")
    assert (saved["class"].values == cases.truth())[~CLOUD].mean() > 0.95
    assert scene_at_hand(saved) is None and scene_of(saved).shape == CLEAR.shape


def test_faults_are_named(tmp_path, served):
    found = item(tmp_path)
    (tmp_path / "local.json").write_text(
        json.dumps(found.make_asset_hrefs_absolute().to_dict(False)).replace(
            f'"{tmp_path}', f'"file://{tmp_path}'
        )
    )
    (tmp_path / "cut.json").write_text('{"stac_version": "1.0.0", "type": "Fea')
    (tmp_path / "none.json").write_text(
        '{"stac_version": "1.0.0", "type": "FeatureCollection", "features": []}'
    )
    catalogue(tmp_path, [item(tmp_path, "gone")])
    (tmp_path / "gone/gone.json").unlink()
    (tmp_path / "scene/red.tif").unlink()
    faults = {
        "absent.json?sig=SECRET": "404",
        "local.json": "which is no URL",
        "cut.json": "not a valid STAC",
        "none.json": "lists no items",
        "catalog.json": r"gone\.json.*404",
        "scene/scene.json": r"red\.tif.*404",
    }
    for name, message in faults.items():
        with pytest.raises(hc.InputError, match=message) as caught:
            hc.open_scene(f"{served}/{name}")
        assert "SECRET" not in repr(caught.value)


def test_without_the_extra(tmp_path, monkeypatch):
    item(tmp_path)
    monkeypatch.setitem(sys.modules, "odc.stac", None)
    monkeypatch.delitem(sys.modules, "hyperclass.scenes.stac_assets", raising=False)
    with pytest.raises(hc.InputError, match=r"\.\[stac\]"):
        hc.open_scene(tmp_path / "scene/scene.json")

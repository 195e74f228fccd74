"""What real, headless QGIS draws."""

import json
import subprocess
import sys
from pathlib import Path

import cases
import numpy as np
import pytest
import rasterio.transform
import xarray as xr
from affine import Affine
from qgis_builds import BUILDS, command_in
from scipy.ndimage import binary_erosion

import hyperclass as hc
from hyperclass.core.palette import (
    AMBIGUOUS,
    CONFIDENCE_RAMP,
    CREDIBILITY_RAMP,
    UNKNOWN,
    class_colours,
    to_rgb,
)
from hyperclass.core.results import MapInfo
from hyperclass.geo.grid import IDENTITY

pytestmark = pytest.mark.system

SYSTEM_PYTHON = "/usr/bin/python3"
RENDERER = Path(__file__).with_name("render_in_qgis.py")
LEGEND = {0: "Forêt & scrub <5 m", 255: '地图 "$x"', 311: "bell\x07"}
COLOURS = {0: "#112233", 255: "#44aa66", 311: "#aa3311"}
BLANK = "#ffffff"
# Stripes from top to bottom: class, confidence, credibility, rejected.
STRIPES = [
    (0, 1, 1, 0),
    (255, 0.75, 0.125, 0),  # exactly at the threshold
    (311, 1, 0.5, 0),
    (255, 0.125, 0.125, 1),
    (311, 0.125, 0.125 - 1 / 4096, 1),
    (0, 1, 0, 1),
    (0, 1, 0, 0),  # kept by the user's own hand
    (np.nan,) * 4,
]
CLASSES = [COLOURS.get(stripe[0], BLANK) for stripe in STRIPES]
REJECTED = [BLANK, BLANK, BLANK, AMBIGUOUS, UNKNOWN, UNKNOWN, BLANK, BLANK]


@pytest.fixture(params=BUILDS)
def in_qgis(request):
    """Draws a file in one of two versions of QGIS, and says what is seen at some points."""
    python = command_in(request.param, "python")

    def draw(source, points):
        request = json.dumps({"source": str(source), "points": points, "png": f"{source}.png"})
        return json.loads(subprocess.check_output([*python, RENDERER, request]).splitlines()[-1])

    return draw


@pytest.fixture
def striped(made_up):
    def make(size=64, **options):
        result = made_up((size, size), LEGEND, colours=COLOURS, **options)
        for name, values in zip(result, np.array(STRIPES).T, strict=True):
            result[name][:] = values.repeat(size // 8)[:, None]
        return result

    return make


@pytest.fixture
def drawn(in_qgis):
    """The colours in the middle of each stripe."""

    def draw(source, size=64, transform=cases.TRANSFORM):
        rows = (np.arange(8) + 0.5) * size / 8
        return in_qgis(source, [rasterio.transform.xy(transform, row, size / 3) for row in rows])

    return draw


@pytest.mark.parametrize("cog", [False, True])
def test_a_dropped_map_shows_named_classes(striped, drawn, tmp_path, cog):
    hc.write(striped(), tmp_path / "map.v1.tif", classes=True, cog=cog)
    seen = drawn(tmp_path / "map.v1.tif")
    assert seen["colours"] == CLASSES
    assert seen["layers"]["map"]["legend"] == [LEGEND[0], LEGEND[255], "bell "]
    kept = [colour if mark == BLANK else BLANK for colour, mark in zip(CLASSES, REJECTED, strict=True)]
    assert drawn(tmp_path / "map.v1.classes.tif")["colours"] == kept


@pytest.mark.parametrize(
    ("size", "transform"),
    [(64, cases.TRANSFORM), (4096, cases.TRANSFORM), (64, Affine(26, 15, 5e5, 15, -26, 58e5))],
)
def test_the_stack_tells_ambiguous_from_unknown(striped, drawn, tmp_path, size, transform):
    hc.write(striped(size, transform=transform), tmp_path / "Données été" / "地图 & co.tif")
    seen = drawn(tmp_path / "Données été" / "地图 & co.qlr", size, transform)
    layers = {name: layer["colours"] for name, layer in seen["layers"].items()}
    assert (layers["Rejected"], layers["Classes"]) == (REJECTED, CLASSES)
    assert seen["colours"] == [*CLASSES[:3], *REJECTED[3:6], *CLASSES[6:]]
    assert layers["Confidence"][:2] == [CONFIDENCE_RAMP[4], CONFIDENCE_RAMP[2]]
    assert [layers["Credibility"][stripe] for stripe in (5, 2, 0)] == list(CREDIBILITY_RAMP[::2])


@pytest.mark.parametrize("suffix", [".tif", ".gpkg", ".shp", ".fgb"])
def test_a_finished_map_is_styled(striped, drawn, tmp_path, suffix):
    hc.write(striped(), tmp_path / "map.tif")
    path = hc.export(
        tmp_path / "map.tif", tmp_path / f"{'finished' if suffix == '.tif' else 'map'}{suffix}", 1
    )
    seen = drawn(path)
    assert seen["colours"] == [*CLASSES[:4], UNKNOWN, UNKNOWN, *CLASSES[6:]]
    assert seen["layers"]["map"]["legend"] == [LEGEND[0], LEGEND[255], "bell ", "unknown"]
    if suffix == ".shp":  # which shares the map's style
        assert drawn(tmp_path / "map.tif")["colours"] == CLASSES
    hc.export(tmp_path / "map.tif", path)  # a look in QGIS does not make it the user's


def test_change_stands_out(striped, drawn, tmp_path):
    before, after = striped(), striped()
    after["class"][:8] = 311
    labels = xr.DataArray(list(LEGEND), {"label": list(LEGEND)})
    maps = (result.assign(p_value=1.0 * (labels == result["class"])) for result in (before, after))
    hc.write(hc.change(*maps), tmp_path / "change.tif")
    seen = drawn(tmp_path / "change.tif")
    assert [seen["colours"][stripe] for stripe in (0, 1, 5, 7)] == [COLOURS[311], "#d0ead9", "#595959", BLANK]
    assert seen["layers"]["map"]["legend"][:3] == ["cannot tell", LEGEND[0], f"{LEGEND[0]} to bell "]


def test_a_map_without_georeferencing_is_the_right_way_up(striped, drawn, tmp_path):
    hc.write(striped(transform=IDENTITY, crs=None), tmp_path / "map.tif")
    seen = drawn(tmp_path / "map.qlr", transform=Affine.scale(1, -1))
    assert seen["colours"] == [*CLASSES[:3], *REJECTED[3:6], *CLASSES[6:]]


@pytest.mark.parametrize("kind", ["one file", "band files", "in memory"])
def test_true_colour_survives_moving_the_folder(striped, drawn, tmp_path, kind):
    (job := tmp_path / "job").mkdir()
    bright = np.array([2, 1, 0, 3, 2, 1, 0, 3]).repeat(8)  # the band that stands out in each stripe
    cube = (
        np.where(np.arange(4)[:, None, None] == bright[:, None], 3000, 500).repeat(64, axis=2).astype("int16")
    )
    cube[:, 56:] = -1
    names, profile = cases.NAMES[:4], {"scale": 1e-4, "nodata": -1}
    if kind == "band files":
        paths = [
            cases.write_raster(job / f"{name}.tif", band[None], [name], **profile)
            for name, band in zip(names, cube, strict=True)
        ]
    else:
        paths = [cases.write_raster(job / "scene.tif", cube, names, **profile)]
    result = striped(scene=list(map(str, paths))).isel(x=slice(10, 40))
    scene = hc.open_scene(paths).compute() * 2 if kind == "in memory" else None
    hc.write(result, job / "out" / "map.tif", scene=scene)
    assert (job / "out" / "map.rgb.tif").exists() == (kind == "in memory")
    job.rename(tmp_path / "moved")
    *colours, no_data = drawn(tmp_path / "moved/out/map.qlr")["layers"]["True colour"]["colours"]
    red, green, blue = np.eye(3, dtype=bool).tolist()
    lit = [[part > 127 for part in to_rgb(colour)] for colour in colours]
    assert (lit, no_data) == ([red, green, blue, [False] * 3, red, green, blue], BLANK)


def test_the_map_of_the_readme(in_qgis, shipped, tmp_path):
    scene, path = shipped / "north_carolina", tmp_path / "map.tif"
    command = ["map", scene / "B[1-5].tif", scene / "training.gpkg", "-o", path, "--no-report"]
    subprocess.run([sys.executable, "-m", "hyperclass", *command], check=True)
    result = hc.open_map(path).compute()
    info = MapInfo.of(result)
    expected = np.full(result["class"].shape, BLANK)
    for code, colour in class_colours(info.legend, info.colours).items():
        expected[result["class"] == code] = colour
    expected[result["rejected"] == 1] = AMBIGUOUS
    expected[(result["rejected"] == 1) & (result["credibility"] < info.thresholds.min_credibility)] = UNKNOWN
    # Amid pixels of their own colour, since QGIS resamples them to another CRS.
    places = np.concatenate(
        [np.argwhere(binary_erosion(expected == c, np.ones((3, 3))))[::7][:30] for c in np.unique(expected)]
    )
    wanted = expected[*places.T].tolist()
    assert {BLANK, UNKNOWN} < set(wanted) and len(set(wanted)) >= 6
    points = [[float(result.x[col]), float(result.y[row])] for row, col in places]
    seen = in_qgis(path.with_suffix(".qlr"), points)
    rejections = [colour if colour in (AMBIGUOUS, UNKNOWN) else BLANK for colour in wanted]
    assert seen["layers"]["Rejected"]["colours"] == rejections
    classes = seen["layers"]["Classes"]["colours"]
    assert [top if top != BLANK else below for top, below in zip(rejections, classes, strict=True)] == wanted


def test_gdal_finds_the_cog_valid(made_up, tmp_path):
    hc.write(made_up((1100, 1300)), tmp_path / "map.tif", cog=True)
    validator = [SYSTEM_PYTHON, "-m", "osgeo_utils.samples.validate_cloud_optimized_geotiff"]
    verdict = subprocess.check_output([*validator, "--full-check=yes", tmp_path / "map.tif"], text=True)
    assert "is a valid" in verdict and "warning" not in verdict

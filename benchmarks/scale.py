"""The command's time and peak memory as scenes grow, and how quickly it starts. Needs 5 GB of disk."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import geopandas as gpd
import large
import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil

import hyperclass as hc
from hyperclass.geo.grid import Grid

# A child's peak counts from its parent's size, so a small process starts the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*words, **variables):
    """Seconds, and megabytes at the peak."""
    words = [sys.executable, "-Sc", MEASURE, sys.executable, "-m", "hyperclass", *map(str, words)]
    start = time.perf_counter()
    kibibytes = int(subprocess.check_output(words, env=os.environ | variables))
    return time.perf_counter() - start, kibibytes * 1024 / 1e6


def labels_in_opposite_corners(scene, labels, path):
    grid, (rows, cols) = Grid.of(hc.open_scene(scene)), np.nonzero(labels)
    far = (
        np.arange(len(rows))
        % 2
        * (np.array(grid.shape) // labels.shape - 1)[:, None]
        * np.c_[list(labels.shape)]
    )
    points = gpd.points_from_xy(*grid.transform @ (cols + far[1] + 0.5, rows + far[0] + 0.5), crs=grid.crs)
    gpd.GeoDataFrame({"class": labels[rows, cols]}, geometry=points).to_file(path)
    return path


def growth(folder):
    rows = {}
    scene, model, out = folder / "scene.tif", folder / "a.model", folder / "map.tif"
    for bands, side in ((200, 1024), (200, 3240), (10, 4470), (10, 10980)):
        _, labels = large.write_scene(scene, bands, side)
        points = labels_in_opposite_corners(scene, labels, folder / "points.fgb")
        rows[f"{side} x {side} x {bands}, {scene.stat().st_size / 1e9:.1f} GB"] = [
            *command("train", scene, points, "-o", model),
            *command("classify", scene, model, "-o", out),
            *command("map", scene, points, "-o", out),
        ]
    return pd.DataFrame(
        rows, [f"{job} {unit}" for job in ("train", "classify", "map") for unit in ("s", "MB")]
    ).T


def starting(folder):
    data, out = large.DATA / "north_carolina", folder / "small.tif"
    mapping = "map", data / "B*.tif", data / "polygons.gpkg", "-o", out
    cache = {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first, second = (command(*mapping, **cache)[0] for _ in range(2))
    classifying = "classify", data / "B*.tif", out.with_suffix(".model"), "-o", out
    return {
        "--help": min(command("--help")[0] for _ in range(5)),
        "first-run compilation": first - second,
        "map North Carolina": second,
        "classify North Carolina": min(command(*classifying, **cache)[0] for _ in range(3)),
    }


def training(folder):
    _, labels = large.write_scene(folder / "scene.tif", 200, 1500)
    everywhere = hc.open_scene(large.DATA / "indian_pines/labels.tif").fillna(0).values[0].astype(int)
    everywhere = np.tile(everywhere, (11, 11))[:1500, :1500]
    pines = large.DATA / "indian_pines/scene.tif"
    return {
        f"train on {np.count_nonzero(labels):,} pixels": large.best_time(lambda: hc.train(pines, labels), 2),
        f"train on {np.count_nonzero(everywhere):,} pixels": large.best_time(
            lambda: hc.train(folder / "scene.tif", everywhere), 1
        ),
    }


def many_bands(folder):
    """Indian Pines's bands, each several times over with noise of its own."""
    rows = {}
    for bands in (400, 1600, 4096):
        _, labels = large.write_scene(folder / "scene.tif", bands, 145)
        rows[f"train on {bands:,} bands"] = command(
            "train", folder / "scene.tif", as_raster(labels, folder), "-o", folder / "a.model"
        )
    return rows


def many_classes():
    """Spectra around random mixtures of Indian Pines's, 50 to a class."""
    rng, spectra, rows = np.random.default_rng(0), large.source(200)[0].reshape(200, -1).T, {}
    for classes in (10, 100):
        y = np.repeat(np.arange(classes), 50)
        X = 0.8 * rng.choice(spectra, classes)[y] + 0.2 * rng.choice(spectra, len(y))
        rows[f"fit {classes} classes"] = large.best_time(
            partial(hc.ConformalSRNG(random_state=0).fit, X, y), 1
        )
    return rows


def as_raster(labels, folder):
    with rasterio.open(folder / "scene.tif") as scene:
        profile = scene.profile | {"count": 1, "nodata": 0}
    with rasterio.open(folder / "labels.tif", "w", **profile) as file:
        file.write(labels, 1)
    return folder / "labels.tif"


def odd_layouts(folder):
    scene, odd, model, out = (folder / name for name in ("scene.tif", "odd.tif", "a.model", "new.tif"))
    large.train_on_corner(scene, large.write_scene(scene, 6, 2000)[1]).save(model)
    rows = {"classify 2,000 x 2,000": command("classify", scene, model, "-o", out)}
    rows["the same with --cog"] = command("classify", scene, model, "-o", out, "--cog")
    with rasterio.open(scene) as square:
        thin = square.profile | {"height": 4, "width": 10**6, "tiled": False, "blockysize": 1}
        with rasterio.open(odd, "w", **thin) as file:
            file.write(square.read().reshape(6, 4, -1))
            file.descriptions = square.descriptions
    rows["classify 4 x 1,000,000"] = command("classify", odd, model, "-o", out)

    points = labels_in_opposite_corners(scene, large.write_scene(scene, 224, 1536)[1], folder / "points.fgb")
    tiles = {"tiled": True, "blockxsize": 512, "blockysize": 512, "interleave": "pixel"}
    rasterio.shutil.copy(scene, odd, compress="deflate", zlevel=1, predictor=2, **tiles)
    rows["map 1,536² x 224 in deflate tiles of 512, by pixel"] = command("map", odd, points, "-o", out)
    rows["classify the same"] = command("classify", odd, out.with_suffix(".model"), "-o", out)
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print(
            pd.Series(starting(Path(name)) | training(Path(name)) | many_classes()).round(2).to_string(),
            flush=True,
        )
        print(growth(Path(name)).round(1).to_string(), flush=True)
        corners = many_bands(Path(name)) | odd_layouts(Path(name))
        print(pd.DataFrame(corners, ["s", "MB"]).T.round(1).to_string())

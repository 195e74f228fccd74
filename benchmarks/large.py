"""Large scenes for the speed benchmarks: the shipped ones, repeated with fresh noise."""

import time
import warnings
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from rasterio.windows import Window

import hyperclass as hc
from hyperclass.geo.grid import Grid
from hyperclass.labels.label_sources import read_labels

DATA = Path(__file__).parents[1] / "data"
TILED = {"tiled": True, "interleave": "band"}

warnings.simplefilter("ignore", hc.InputWarning)


def source(bands):
    """Values and labels: North Carolina for 6 bands, else Indian Pines with a tenth of its labels."""
    if bands == 6:
        scene = hc.open_scene(DATA / "north_carolina/B*.tif")
        samples = read_labels(DATA / "north_carolina/polygons.gpkg", Grid.of(scene))
        labels = np.zeros(scene.shape[1:], int)
        labels[samples["row"], samples["col"]] = samples["code"]
        inner = np.s_[60:380, 70:420]  # where every band has data
        return scene.values[:, *inner].astype("int16"), labels[inner]
    values = hc.open_scene(DATA / "indian_pines/scene.tif").values.astype("int16")
    labels = hc.open_scene(DATA / "indian_pines/labels.tif").fillna(0).values[0].astype(int)
    return values[np.linspace(0, 199, bands).astype(int)], labels * (
        np.random.default_rng(0).random(labels.shape) < 0.1
    )


def write_scene(path, bands, side):
    """An int16 GeoTIFF, tiled and band-interleaved. Returns the values and labels that it repeats."""
    values, labels = source(bands)
    rng, noise = np.random.default_rng(0), 2 if bands == 6 else 8
    profile = {"crs": "EPSG:32633", "transform": Affine(10, 0, 5e5, 0, -10, 58e5), "dtype": "int16", **TILED}
    with rasterio.open(
        path, "w", "GTiff", side, side, bands, nodata=-9999, bigtiff="if_needed", **profile
    ) as file:
        file.descriptions = [f"b{band}" for band in range(bands)]
        for top in range(0, side, 256):
            rows, cols = np.arange(top, min(top + 256, side)), np.arange(side)
            strip = values.take(rows, 1, mode="wrap").take(cols % values.shape[2], 2)
            file.write(
                strip + rng.integers(-noise, noise + 1, strip.shape, "int16"),
                window=Window(0, top, side, len(rows)),
            )
    return values, labels


def train_on_corner(path, labels, **options):
    return hc.train(hc.open_scene(path)[:, : labels.shape[0], : labels.shape[1]], labels, **options)


def best_time(job, runs=5, removing=None):
    times = []
    for _ in range(runs):
        if removing:
            removing.unlink(missing_ok=True)
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)

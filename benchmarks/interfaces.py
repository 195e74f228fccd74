"""Every feature as a function and as a command, beside GDAL's bare read of the scene.

    python benchmarks/interfaces.py [small] [large] [thin] [--keep FOLDER]

Needs HYPERCLASS_TEST_DATA. The scenes are a Slovenian one, repeated with fresh noise, in GDAL's LZW strips.
"""

import argparse
import io
import os
import tempfile
from contextlib import chdir
from pathlib import Path

import geopandas as gpd
import large
import numpy as np
import pandas as pd
import rasterio
import shapely
from scale import command

import hyperclass as hc

SHAPES = {"small": (100, 100), "large": (3000, 4000), "thin": (12, 1_000_000)}
POINTS, PARCELS = 400, 2000


def make_inputs(shape):
    """The scene, points to train on and to check with, and square parcels, in the working directory."""
    data, rng = Path(os.environ["HYPERCLASS_TEST_DATA"], "slovenia"), np.random.default_rng(0)
    with rasterio.open(data / "scene_3.tif") as scene, rasterio.open(data / "truth.tif") as classes:
        values, truth = scene.read(), classes.read(1)
        crs, transform, names = scene.crs, scene.transform, scene.descriptions
    rows, cols = np.indices(shape, "int32", sparse=True)
    source = (rows + cols // truth.shape[1] * shape[0]) % len(truth), cols % truth.shape[1]
    profile = {"crs": crs, "transform": transform, "dtype": "uint16", "compress": "lzw"}
    with rasterio.open("scene.tif", "w", "GTiff", *shape[::-1], len(values), **profile) as file:
        file.write(np.array([band[source] + rng.integers(0, 16, shape, "uint16") for band in values]))
        file.descriptions = names
    truth = truth[source]
    for name in ("labels", "checks"):
        rows, cols = np.unravel_index(rng.choice(np.flatnonzero(truth), POINTS, False), shape)
        points = shapely.points(*transform @ (cols + 0.5, rows + 0.5))
        gpd.GeoDataFrame({"class": truth[rows, cols]}, geometry=points, crs=crs).to_file(f"{name}.gpkg")
    centres = shapely.points(*transform @ (rng.random((PARCELS, 2)) * shape[::-1]).T)
    gpd.GeoDataFrame(geometry=shapely.buffer(centres, 50, quad_segs=1), crs=crs).to_file("parcels.gpkg")


def mapped(path, **options):
    return hc.write(hc.classify("scene.tif", "map.model", **options), path)


def drawn():
    hc.plot.compare("scene.tif", "map.tif").savefig(io.BytesIO())


def estimated():
    X = hc.open_scene("scene.tif").values.reshape(13, -1).T
    y = hc.open_map("map.tif")["class"].values.ravel()
    some = np.random.default_rng(0).choice(len(y), POINTS, False)
    fitted = hc.ConformalSRNG(random_state=0)
    return {
        "estimator: fit": lambda: fitted.fit(X[some], y[some]),
        "estimator: predict": lambda: fitted.predict(X),
        "estimator: predict_set": lambda: fitted.predict_set(X),
    }


# In an order in which each finds its inputs.
FEATURES = {
    "info": (lambda: hc.open_scene("scene.tif"), "info scene.tif"),
    "train": (lambda: hc.train("scene.tif", "labels.gpkg"), "train scene.tif labels.gpkg -o map.model"),
    "classify": (lambda: mapped("map.tif"), "classify scene.tif map.model -o map.tif"),
    "classify, p-values": (
        lambda: mapped("p.tif", p_values=True),
        "classify scene.tif map.model -o p.tif --p-values",
    ),
    "map": (None, "map scene.tif labels.gpkg -o other.tif --seed 1"),
    "adapt": (lambda: hc.adapt("map.model", "scene.tif"), "adapt map.model scene.tif -o adapted.model"),
    "rethreshold": (
        lambda: hc.write(hc.rethreshold("map.tif", min_confidence=0.9), "strict.tif"),
        "rethreshold map.tif --min-confidence 0.9 -o strict.tif",
    ),
    "expected accuracy": (lambda: hc.expected_accuracy("map.tif"), "expected-accuracy map.tif"),
    "sample to check": (lambda: hc.sample("map.tif"), "sample map.tif -o drawn.gpkg"),
    "sample to label": (
        lambda: hc.sample("map.tif", purpose="training"),
        "sample map.tif --purpose training -o next.gpkg",
    ),
    "assess": (
        lambda: hc.assess("map.tif", "checks.gpkg", sampling="random"),
        "assess map.tif checks.gpkg --sampling random",
    ),
    "parcels": (
        lambda: hc.summarise_parcels("map.tif", "parcels.gpkg"),
        "parcels map.tif parcels.gpkg -o summary.gpkg",
    ),
    "export raster": (
        lambda: hc.export("map.tif", "done.tif", 0.5),
        "export map.tif --min-area 0.5 -o done.tif",
    ),
    "export polygons": (
        lambda: hc.export("map.tif", "done.gpkg", 0.5),
        "export map.tif --min-area 0.5 -o done.gpkg",
    ),
    "change": (
        lambda: hc.write(hc.change("p.tif", "other.tif"), "change.tif"),
        "change p.tif other.tif -o change.tif",
    ),
    "explain": (lambda: hc.explain("scene.tif", "map.model", 5, 5), None),
    "picture": (drawn, None),
    "report": (lambda: hc.write_report("map.tif", "report.html"), None),
    "explorer": (lambda: hc.explore("scene.tif", "map.tif"), None),
}


def bare_read():
    with rasterio.open("scene.tif", num_threads="all_cpus") as file:
        file.read()


def timed(runs):
    rows = {"bare read": {"function, s": large.best_time(bare_read, 2)}}
    for name, (function, words) in FEATURES.items():
        rows[name] = dict(zip(("command, s", "MB"), command(*words.split()), strict=True)) if words else {}
        if function:
            rows[name]["function, s"] = large.best_time(function, runs)
    rows |= {name: {"function, s": large.best_time(job, runs)} for name, job in estimated().items()}
    table = pd.DataFrame.from_dict(rows, orient="index").loc[list(rows)]
    return table.assign(**{"function, in reads": table["function, s"] / rows["bare read"]["function, s"]})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(SHAPES))
    parser.add_argument(
        "--keep", type=Path, help="a folder for the inputs and outputs, as plugin.py takes them"
    )
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in asked.scenes:
            (folder := (asked.keep or Path(scratch)) / name).mkdir(parents=True)
            with chdir(folder):
                make_inputs(SHAPES[name])
                runs = 2 if name == asked.scenes[0] else 1  # the first runs import and compile
                print(name, timed(runs).round(2).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()

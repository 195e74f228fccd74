"""`change` on two Slovenian years; and the time and peak memory of `export` and `change` on a whole tile.

Needs HYPERCLASS_TEST_DATA, and 8 GB of disk.
"""

import os
import tempfile
from pathlib import Path

import large
import numpy as np
import pandas as pd
import pyogrio
import rasterio
from scale import command

import hyperclass as hc

FOREST, GRASSLAND = 2, 3


def slovenia(data, draw, kind):
    """Each year has its own model. In the second, unlabelled forest and grassland pixels trade places."""
    labels, truth = (rasterio.open(data / f"{name}.tif").read(1) for name in (f"drawn_{draw}", "truth"))
    rng = np.random.default_rng(draw)
    if kind == "random":  # 200 pixels of each class, or half of a small one
        labels = np.zeros_like(truth)
        for code in np.unique(truth[truth > 0]):
            own = np.flatnonzero(truth == code)
            labels.flat[rng.choice(own, min(200, len(own) // 2), replace=False)] = code
    one, other = (
        rng.choice(np.flatnonzero((truth == code) & (labels == 0)), 200, replace=False)
        for code in (FOREST, GRASSLAND)
    )
    places = np.arange(truth.size)
    places[one], places[other] = other, one
    swapped = (places != np.arange(truth.size)).reshape(truth.shape)
    still = ~swapped & (labels == 0)

    before, after = (hc.open_scene(data / name).compute() for name in ("2016", "2017"))
    after = after.copy(data=after.values.reshape(-1, truth.size)[:, places].reshape(after.shape))
    maps = [hc.classify(scene, hc.train(scene, labels), p_values=True).compute() for scene in (before, after)]
    figures = {"classes differ": (maps[0]["class"] != maps[1]["class"]).values[still].mean()}
    for level in (0.9, 0.8):
        changed = hc.change(*maps, level=level)["changed"].values
        figures[f"false at {level}"] = (changed == 1)[still].mean()
        figures[f"found at {level}"] = (changed == 1)[swapped].mean()
    return figures | {"cannot tell": np.isnan(changed).mean()}


def whole_tile(folder, side=10980):
    """North Carolina, repeated with fresh noise and classified pixel by pixel, by two models."""
    scene, maps = folder / "scene.tif", [folder / "a.tif", folder / "b.tif"]
    _, labels = large.write_scene(scene, 6, side)
    for seed, path in enumerate(maps):
        model = large.train_on_corner(scene, labels, seed=seed)
        model.save(path.with_suffix(".model"))
        hc.write(hc.classify(scene, model, p_values=not seed), path)  # the second's are found anew
    yield "change", command("change", *maps, "-o", folder / "change.tif")
    for name, area in (("c.tif", 0.5), ("c.gpkg", 0.5), ("d.parquet", 0), ("d.gpkg", 0)):
        figures = command("export", maps[0], "-o", folder / name, "--min-area", area)
        count = pyogrio.read_info(folder / name, layer=0)["features"] if name.endswith("gpkg") else ""
        yield f"export {name} --min-area {area}", (*figures, count)


if __name__ == "__main__":
    data = Path(os.environ["HYPERCLASS_TEST_DATA"], "slovenia")
    for kind in ("random", "squares"):
        trials = pd.DataFrame(slovenia(data, draw, kind) for draw in (1, 2, 3))
        print(kind, (100 * trials.agg(["mean", "min", "max"])).round(1).to_string(), sep="\n", flush=True)
    with tempfile.TemporaryDirectory() as name:
        for job, (seconds, megabytes, *count) in whole_tile(Path(name)):
            print(f"{job}: {seconds:.0f} s, {megabytes:.0f} MB", *count, flush=True)

"""One year's model on another year, and how a long season streams. Give "accuracy" or "stream" for one."""

import os
import sys
import tempfile
from pathlib import Path

import large
import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil
import readers
import sets
from scale import command
from sklearn.ensemble import RandomForestClassifier

import hyperclass as hc


def another_year():
    """Slovenia, from 2017 to 2016. The forest gets the better of two seasons, on steps of 15 days."""
    folder = sets.DATA / "slovenia"
    truth, *drawn = (
        hc.open_scene(folder / f"{name}.tif").fillna(0).values[0].astype(int)
        for name in ("truth", "drawn_1", "drawn_2", "drawn_3")
    )
    years = [[folder / year, folder / "dem.tif"] for year in ("2017", "2016")]
    tables = [
        [hc.open_scene(year, season=season, step=15).values for year in years]
        for season in (("01-01", "12-31"), ("04-01", "09-30"))
    ]
    rows, cols = np.indices(truth.shape)
    halves = [rows < 50, cols < 50, (rows // 20 + cols // 20) % 2 == 0]

    def scores(labels):
        tested, model = (truth > 0) & (labels == 0), hc.train(years[0], labels)
        models = {"hyperclass": model, "adapted": hc.adapt(model, years[1])}
        found = {name: hc.classify(years[1], own)["class"].values[tested] for name, own in models.items()}
        for name, (one, other) in zip(
            ("forest, whole year", "forest, April to September"), tables, strict=True
        ):
            forest = RandomForestClassifier(200, random_state=0).fit(one[:, labels > 0].T, labels[labels > 0])
            found[name] = forest.predict(other[:, tested].T)
        return pd.DataFrame(found).eq(truth[tested], axis=0).mean() * 100

    kinds = {"small squares": drawn, "half the scene": [truth * half for half in halves]}
    return pd.DataFrame({kind: sum(map(scores, own)) / len(own) for kind, own in kinds.items()}).T


def write_season(folder, side, dates=36, **layout):
    """Every date has the same values, as links to one file, and clouds of its own over a third of it."""
    _, labels = large.write_scene(folder / "plain", 10, side)
    rasterio.shutil.copy(folder / "plain", folder / "values", driver="GTiff", **large.TILED | layout)
    with rasterio.open(folder / "values") as file:
        profile = file.profile | {"count": 1, "dtype": "uint8", "nodata": None}
    for seed, date in enumerate(pd.date_range("2024-01-05", periods=dates, freq="10D").date):
        os.link(folder / "values", folder / f"scene_{date}.tif")
        cloud = np.random.default_rng(seed).random((side // 64, side // 64)) < 1 / 3
        with rasterio.open(folder / f"cloud_{date}.tif", "w", **profile) as file:
            file.write(cloud.repeat(64, 0).repeat(64, 1).astype("uint8"), 1)
    return labels


def stream(folder, side=4096, **layout):
    """The model's steps lie between the stack's dates, as another year's do."""
    labels, files, saved = write_season(folder, side, **layout), str(folder / "*.tif"), folder / "a.model"
    corner = hc.open_scene(files, season=("2024-01-10", "2024-12-31"), step=10)[:, :512, :1024].compute()
    model = hc.train(corner[:, : labels.shape[0], : labels.shape[1]], labels)
    model.save(saved)
    whole = hc.open_scene(corner.astype("int16").drop_vars("date"))
    bare = hc.train(whole[:, : labels.shape[0], : labels.shape[1]], labels)
    in_memory = hc.classify(whole, bare)["rejected"].data.max()
    kernel = readers.best(in_memory.compute) * side**2 / corner[0].size
    read = readers.best(lambda: [readers.read_file(str(file)) for file in folder.glob("*.tif")])
    total = readers.best(lambda: hc.write(hc.classify(files, model), folder / "out/map.tif"))
    seconds, megabytes = command("classify", files, saved, "-o", folder / "out/map.tif")
    return {
        "read": read,
        "kernel": kernel,
        "total": total,
        "ratio": total / (read + kernel),
        "command": seconds,
        "MB": megabytes,
        "features": len(model.recogniser.classifier.projection.centre),
    }


DEFLATE = {"compress": "deflate", "predictor": 2}
LAYOUTS = {
    "uncompressed": {},
    "deflate": DEFLATE | {"blockxsize": 512, "blockysize": 512, "interleave": "pixel"},
    "large tiles": DEFLATE | {"blockxsize": 1024, "blockysize": 1024, "interleave": "band"},
}

if __name__ == "__main__":
    if "stream" not in sys.argv:
        print(another_year().round(1).to_string(), flush=True)
    for name, layout in LAYOUTS.items() if "accuracy" not in sys.argv else ():
        with tempfile.TemporaryDirectory() as folder:
            print(name, pd.Series(stream(Path(folder), **layout)).round(2).to_dict(), flush=True)

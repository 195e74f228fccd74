"""File to finished file, beside sklearn-raster at its best: python benchmarks/speed.py [WORD ...]

Words pick rows by name, such as "deflate" or "HTTP". "kernels" and "estimators" are rows too.
"""

import argparse
import os
import tempfile
import threading
import warnings
from functools import partial
from pathlib import Path

import dask
import deliveries
import large
import numpy as np
import pandas as pd
import rasterio
import rioxarray
import xarray as xr
from dask.system import CPU_COUNT
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn_raster import FeatureArrayEstimator
from threadpoolctl import threadpool_limits

import hyperclass as hc
from hyperclass.classifier.recogniser import Recogniser
from hyperclass.classifier.transforms import Transforms

HTTP = " over HTTP"
UNCOMPRESSED = "200 bands", "6 bands"
ROWS = [*deliveries.BUILDERS, f"Landsat{HTTP}", f"Sentinel-2{HTTP}"]


class ClassAndProbability(RegressorMixin, BaseEstimator):
    """Both bands from one pass over the pixels."""

    def __init__(self, classifier):
        self.classifier = classifier

    def fit(self, X, y):
        self.classifier_ = self.classifier.fit(X, y[:, 0])
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        probabilities = self.classifier_.predict_proba(X)
        return np.column_stack([self.classifier_.classes_[probabilities.argmax(1)], probabilities.max(1)])


def peer_scene(paths, side):
    """The bands on the finest grid. The peer is spared the cloud mask."""
    bands = []
    for path in paths:
        if "QA_PIXEL" not in path and "SCL" not in path:
            band = rioxarray.open_rasterio(path, chunks={"band": -1, "y": side, "x": side}, lock=False)
            if bands and band.shape != bands[0].shape:
                fine = band.data.map_blocks(doubled, chunks=(1, 2 * side, 2 * side), meta=band.data._meta)
                band = bands[0].copy(data=fine.rechunk(bands[0].chunks))
            bands.append(band)
    return xr.concat(bands, "band").chunk(band=-1) if len(bands) > 1 else bands[0]


def doubled(block):
    return block.repeat(2, 2).repeat(2, 1)


def peer(classifier, files, sources, labels, out, runs, new=False):
    """The best of three chunk sizes. Over HTTP, of the larger ones, and with threads to spare for waiting."""
    X = peer_scene([*map(str, files)], 512)[:, : len(labels), : labels.shape[1]].values[:, labels > 0].T
    y = np.column_stack([labels[labels > 0]] * 2)
    estimator = FeatureArrayEstimator(ClassAndProbability(classifier)).fit(X.astype("float32"), y)

    def job(side, threads):
        with dask.config.set(num_workers=threads):
            scene = peer_scene(sources(), side)
            mapped = estimator.predict(scene, nodata_output=np.nan, inner_thread_limit=None).astype("float32")
            mapped.rio.to_raster(out, lock=threading.Lock(), compress="deflate", zlevel=1, **large.TILED)

    remote = sources()[0].startswith("http")
    ways = [(1024, 16), (2048, 16)] if remote else [(side, CPU_COUNT) for side in (256, 512, 1024)]
    with threadpool_limits(1), rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        return min(large.best_time(partial(job, *way), runs, out if new else None) for way in ways)


def compare(root, urls, row, forest):
    files, out = deliveries.files(root, row.removesuffix(HTTP)), root / "map.tif"

    def sources():
        return urls(files) if row.endswith(HTTP) else [*map(str, files)]

    labels = large.source(200 if len(hc.open_scene(files)) == 200 else 6)[1]

    def ours(new=False, **options):
        model = large.train_on_corner(files, labels, **options)
        return large.best_time(lambda: hc.write(hc.classify(sources(), model), out), 7, out if new else None)

    theirs = partial(peer, files=files, sources=sources, labels=labels, out=root / "peer.tif")
    times = {"hyperclass": ours(), "sklearn-raster, LDA": theirs(LinearDiscriminantAnalysis(), runs=3)}
    if row in UNCOMPRESSED:
        times["hyperclass, context=15"] = ours(context=15)
        times["hyperclass, to a new file"] = ours(new=True)
        times["sklearn-raster, LDA, to a new file"] = theirs(LinearDiscriminantAnalysis(), runs=3, new=True)
    if row in UNCOMPRESSED and forest:
        times["sklearn-raster, forest"] = theirs(RandomForestClassifier(100, random_state=0), runs=1)
    return pd.DataFrame({"seconds": times, "times ours": pd.Series(times) / times["hyperclass"]})


def kernels():
    """Millions of pixels a second on one core, at 200 bands."""
    values, labels = large.source(200)
    X, y, pixels = values[:, labels > 0].T, labels[labels > 0], np.tile(values, (1, 2, 2))
    rows = {}
    for metric in ("matrix", "euclidean", "relevance", "functional"):
        every = hc.SRNG(metric, prototypes_per_class=8, random_state=0).fit(X, y).classifier_

        def rate(classifier):
            strips = Recogniser(classifier, Transforms()).distances_by_strip
            return pixels[0].size / 1e6 / large.best_time(lambda: list(strips(pixels, None)))

        rows[metric] = len(every.prototypes), rate(every.for_two_nearest), rate(every)
    return pd.DataFrame(rows, ["prototypes", "for a map", "for every class's p-value"]).T


def estimators():
    values, labels = large.source(6)
    X, y = values[:, labels > 0].T, labels[labels > 0]
    ours, lda = hc.ConformalSRNG(random_state=0).fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    for rows in (10, 10_000_000):
        many = np.resize(values.reshape(6, -1).T, (rows, 6)).astype("float32")
        jobs = {"predict": ours.predict, "p_values": ours.p_values, "LDA's predict_proba": lda.predict_proba}
        print(
            f"{rows:,} rows:",
            *(f"{name} {large.best_time(partial(job, many)):.4f} s;" for name, job in jobs.items()),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--no-forest", action="store_true", help="leave out the forest, which takes minutes")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the scenes for the next run")
    asked = parser.parse_args()

    def wanted(row):
        return any(word.lower() in row.lower() for word in asked.words)

    warnings.filterwarnings("ignore", "X has feature names")
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as scratch:
        (root := (asked.keep or Path(scratch)).absolute()).mkdir(exist_ok=True)
        with deliveries.served(Path(tempfile.mkdtemp(dir=scratch))) as urls:
            for row in filter(wanted, ROWS):
                print(row, compare(root, urls, row, not asked.no_forest).round(2), sep="\n", flush=True)
    if wanted("kernels"):
        print(kernels().round(2))
    if wanted("estimators"):
        estimators()


if __name__ == "__main__":
    main()

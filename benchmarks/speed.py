"""File to finished file, beside sklearn-raster at its best and beside merely reading the file."""

import tempfile
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import large
import numpy as np
import pandas as pd
import rasterio
import rioxarray
from dask.system import CPU_COUNT
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn_raster import FeatureArrayEstimator
from threadpoolctl import threadpool_limits

import hyperclass as hc
from hyperclass.classifier.recogniser import Recogniser
from hyperclass.classifier.transforms import Transforms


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


def peer(classifier, X, y, path, out, runs):
    estimator = FeatureArrayEstimator(ClassAndProbability(classifier)).fit(X, np.column_stack([y, y]))

    def job(side):
        scene = rioxarray.open_rasterio(path, chunks={"band": -1, "y": side, "x": side}, lock=False)
        mapped = estimator.predict(scene, nodata_output=np.nan, inner_thread_limit=None).astype("float32")
        mapped.rio.to_raster(out, lock=threading.Lock(), compress="deflate", zlevel=1, **large.TILED)

    with threadpool_limits(1):
        return min(large.best_time(partial(job, side), runs) for side in (256, 512, 1024))


def read(path):
    def part(windows):
        with rasterio.open(path) as file:
            for window in windows:
                file.read(window=window)

    with rasterio.open(path) as file:
        windows = [window for _, window in file.block_windows(1)]
    with rasterio.Env(GTIFF_DIRECT_IO=True), ThreadPoolExecutor(CPU_COUNT) as pool:
        list(pool.map(part, [windows[k::CPU_COUNT] for k in range(CPU_COUNT)]))


def compare(folder, bands, side):
    path, out = folder / f"scene-{bands}.tif", folder / "map.tif"
    values, labels = large.write_scene(path, bands, side)
    X, y = values[:, labels > 0].T.astype("float32"), labels[labels > 0]

    def ours(**options):
        model = large.train_on_corner(path, labels, **options)
        return large.best_time(lambda: hc.write(hc.classify(path, model), out), 7)

    times = {
        "read only": large.best_time(lambda: read(path)),
        "hyperclass": ours(),
        "hyperclass, context=15": ours(context=15),
        "sklearn-raster, LDA": peer(LinearDiscriminantAnalysis(), X, y, path, folder / "peer.tif", 3),
        "sklearn-raster, forest": peer(
            RandomForestClassifier(100, random_state=0), X, y, path, folder / "peer.tif", 1
        ),
    }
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

        rows[metric] = len(every.prototypes), rate(replace(every, two_only=True)), rate(every)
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


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "X has feature names")
    with tempfile.TemporaryDirectory() as folder:
        for bands, side in ((200, 1024), (6, 4096)):
            print(
                f"{side} x {side} x {bands}",
                compare(Path(folder), bands, side).round(2),
                sep="\n",
                flush=True,
            )
    print(kernels().round(2))
    estimators()

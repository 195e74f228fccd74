"""The labelled sets and splits that the accuracy benchmarks share. They need HYPERCLASS_TEST_DATA."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import rasterio.features
import shapely
import xarray as xr
from scipy import ndimage

import hyperclass as hc

DATA = Path(os.environ["HYPERCLASS_TEST_DATA"])
DRAWS = range(5)

warnings.simplefilter("ignore", hc.InputWarning)
warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)


@dataclass
class Split:
    """Label rasters for a scene, 0 where unlabelled."""

    scene: Path | xr.DataArray
    train: np.ndarray
    test: np.ndarray

    def tables(self):
        cube = hc.open_scene(self.scene).dropna("band", how="all").values
        valid = np.isfinite(cube).all(axis=0)
        train, test = (self.train > 0) & valid, (self.test > 0) & valid
        return cube[:, train].T, self.train[train], cube[:, test].T, self.test[test]

    def mapped(self, result):
        """The true and the mapped class of each test pixel with data."""
        classes = result["class"].values
        tested = (self.test > 0) & np.isfinite(classes)
        return self.test[tested], classes[tested]


def raster(name):
    with rasterio.open(DATA / name) as file:
        return file.read(1, masked=True).filled(0).astype("int32")


def split_by(folder, chosen):
    labels = raster(f"{folder}/labels.tif")
    return Split(DATA / folder / "cube.tif", labels * chosen, labels * ~chosen)


def at_random(folder, share, draw):
    """This share of each class, and at least one pixel."""
    labels, rng = raster(f"{folder}/labels.tif"), np.random.default_rng(draw)
    chosen = np.zeros(labels.shape, bool)
    for code in np.unique(labels[labels > 0]):
        pixels = np.flatnonzero(labels == code)
        chosen.flat[rng.choice(pixels, max(1, round(share * len(pixels))), replace=False)] = True
    return split_by(folder, chosen)


def pines_disjoint():
    train, test = (raster(f"indian_pines/disjoint_{part}.tif") for part in ("train", "test"))
    return Split(DATA / "indian_pines/cube.tif", train, test)


def potsdam():
    rows, cols = np.indices(raster("potsdam_enmap/labels.tif").shape)
    return split_by("potsdam_enmap", (rows // 32 + cols // 32) % 2 == 0)


def statlog():
    train, test = (pd.read_csv(DATA / f"statlog/{part}.csv").to_numpy() for part in ("train", "test"))
    return train[:, :-1], train[:, -1], test[:, :-1], test[:, -1]


def pines_polygons(draw):
    """Fields cut along a 12-pixel grid: a quarter of each class's pieces, and at least two, as polygons."""
    labels, rng = raster("indian_pines/labels.tif"), np.random.default_rng(draw)
    rows, cols = np.indices(labels.shape)
    chosen, polygons = np.zeros(labels.shape, bool), []
    for code in np.unique(labels[labels > 0]):
        fields = ndimage.label(labels == code)[0]
        pieces = np.where(fields, fields * 1000 + rows // 12 * 20 + cols // 12, 0)
        numbers = np.unique(pieces[pieces > 0])
        for number in rng.choice(numbers, min(len(numbers), max(2, round(len(numbers) / 4))), replace=False):
            piece = pieces == number
            chosen |= piece
            parts = rasterio.features.shapes(piece.astype("uint8"), piece)
            polygons.append((code, shapely.union_all([shapely.geometry.shape(part) for part, _ in parts])))
    return split_by("indian_pines", chosen), gpd.GeoDataFrame(polygons, columns=["class", "geometry"])


def whole_maps():
    """Each trial's draws: a few squares or polygons train, and every other pixel of known class tests."""

    def trial(folder, files, truth="truth", labels=("drawn_1", "drawn_2", "drawn_3"), **options):
        scene = hc.open_scene([DATA / folder / name for name in files], **options)
        scene = scene.dropna("band", how="all").load()
        truth, drawn = raster(f"{folder}/{truth}.tif"), (raster(f"{folder}/{name}.tif") for name in labels)
        return [Split(scene, train, truth * (train == 0)) for train in drawn]

    landsat = [f"lsat7_2000_{band}0.tif" for band in range(1, 6)]
    return {
        "North Carolina, real polygons": trial("nc_landsat7", landsat, labels=["landsat96_labelled_pixels"]),
        "North Carolina": trial("nc_landsat7", landsat),
        "Slovenia, one date": trial("slovenia", ["scene_4.tif"]),
        "Slovenia, five scenes": trial(
            "slovenia", [f"scene_{number}.tif" for number in range(1, 6)], dates=True
        ),
        "Berlin": trial("berlin_hymap", ["HyMap02.bsq"]),
        "Potsdam": trial("potsdam_enmap", ["cube.tif"], "labels"),
        "Indian Pines": trial("indian_pines", ["cube.tif"], "labels"),
    }

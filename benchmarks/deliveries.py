"""The scenes of the speed benchmark, as files like those that people are given."""

import itertools
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import large
import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine

LATENCY = 0.05  # seconds
LANDSAT = "LC08_L2SP_192023_20240615_20240620_02_T1"
SENTINEL = "T33UUU_20240615T101031"
SIDE = 4096  # of a product. Whole ones are larger, and would take the peer minutes


def cube(folder, bands=200, side=1024, **packing):
    plain = folder.parent / f"{bands}.tif"
    if not plain.exists():
        large.write_scene(plain, bands, side)
    if packing:
        rasterio.shutil.copy(plain, folder / "scene.tif", **large.TILED | packing)
    else:
        (folder / "scene.tif").hardlink_to(plain)


def band_file(path, plane, metres, block, scale=1):
    profile = {
        "crs": "EPSG:32633",
        "transform": Affine(metres, 0, 5e5, 0, -metres, 58e5),
        "dtype": plane.dtype,
    }
    packing = {"compress": "deflate", "predictor": 2, "blocksize": block, "overview_resampling": "nearest"}
    with rasterio.open(path, "w", "COG", *plane.shape, 1, nodata=0, **profile, **packing) as file:
        file.write(plane, 1)
        file.scales = [scale]


def planes(count, gain, offset):
    """North Carolina in 16 bits, with noise in the lowest, as a modern sensor has."""
    values, rng = large.source(6)[0], np.random.default_rng(0)
    for band in np.arange(count) % 6:
        plane = np.pad(values[band], [(0, SIDE - size) for size in values.shape[1:]], "wrap").astype("uint16")
        yield offset + gain * plane + rng.integers(0, gain, plane.shape, "uint16")


def clouds():
    """A twentieth of the scene, away from the labels in its corner."""
    return np.tile(np.hypot(*np.mgrid[-768:256, -768:256]) < 128, (SIDE // 1024,) * 2)


def landsat(folder):
    """Seven bands and QA_PIXEL in tiles of 256, as in Collection 2."""
    for number, plane in enumerate(planes(7, 64, 7000), 1):
        band_file(folder / f"{LANDSAT}_SR_B{number}.TIF", plane, 30, 256)
    band_file(folder / f"{LANDSAT}_QA_PIXEL.TIF", np.where(clouds(), 22280, 21824).astype("uint16"), 30, 256)


def sentinel2(folder):
    """Four bands at 10 m in tiles of 1,024, and six with the scene classes at 20 m in tiles of 512."""
    names = ["B02", "B03", "B04", "B08", "B05", "B06", "B07", "B8A", "B11", "B12", "SCL"]
    for name, plane in zip(names, [*planes(10, 16, 1), 4 + 5 * clouds().view("uint8")], strict=True):
        step = 1 if name in names[:4] else 2
        band_file(
            folder / f"{SENTINEL}_{name}.tif",
            plane[::step, ::step],
            10 * step,
            1024 // step,
            1 if name == "SCL" else 1e-4,
        )


BUILDERS = {
    "200 bands": cube,
    "6 bands": partial(cube, bands=6, side=4096),
    "deflate by band": partial(cube, compress="deflate", predictor=2),
    "deflate by pixel": partial(cube, compress="deflate", predictor=2, interleave="pixel"),
    "ZSTD": partial(cube, compress="zstd", predictor=2),
    "Landsat": landsat,
    "Sentinel-2": sentinel2,
}


def files(root, name):
    """They are made unless `root` has them from an earlier run."""
    folder = root / name.replace(" ", "-")
    if not folder.exists():
        (unfinished := folder.with_suffix(".partial")).mkdir(parents=True)
        BUILDERS[name](unfinished)
        unfinished.rename(folder)
    return sorted(folder.iterdir())


@contextmanager
def served(root):
    """A server in this empty folder, whose every answer is late. Yields a function from files to URLs."""

    def urls(files):
        """New ones each time, so that nothing comes from GDAL's cache."""
        (link := root / str(next(visits))).symlink_to(files[0].parent)
        return [f"http://127.0.0.1:{port}/{link.name}/{file.name}" for file in files]

    visits, script = itertools.count(), Path(__file__).parents[1] / "tests/range_server.py"
    command = [sys.executable, script, root, str(LATENCY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        port = server.stdout.readline().strip()
        (log := threading.Thread(target=server.stdout.read)).start()
        try:
            yield urls
        finally:
            server.terminate()
            log.join()

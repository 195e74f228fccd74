"""Time every layout and sensor on a full-size file: python benchmarks/readers.py [WORD ...]

Opening should take under a second, and file to file at most 1.5 times the sum of the bare read, the kernel
and the write. The bare read is plain rasterio, h5py or xarray on all cores. The kernel classifies the same
pixels in memory, and the write saves a result that is in memory. Words pick cases by name.
"""

import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import rasterio
import rioxarray
import xarray as xr
from dask.system import CPU_COUNT
from rasterio.windows import Window

import hyperclass as hc
from hyperclass.scenes.scene import encoded, provenance_of

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
import cases  # noqa: E402
from scenes import products  # noqa: E402

TILED = {"tiled": True, "interleave": "band"}
DEFLATE = TILED | {"compress": "deflate", "zlevel": 1, "num_threads": "all_cpus"}
JPEG2000 = {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100}
WIDE, DEEP = (6, 4096, 4096), (200, 1024, 1024)


def repeated(pattern, height, width):
    return np.pad(pattern, [(0, height - len(pattern)), (0, width - pattern.shape[1])], "wrap")


def cube(count, height, width):
    """Indian Pines, repeated with fresh noise."""
    pines, rng = hc.open_scene(ROOT / "data/indian_pines/scene.tif").values, np.random.default_rng(0)
    values = np.empty((count, height, width), "int16")
    for plane, band in zip(values, pines[np.linspace(0, 199, count).astype(int)], strict=True):
        plane[:] = repeated(band.astype("int16"), height, width) + rng.integers(0, 16, plane.shape, "int16")
    return values


def clouds(values):
    return repeated(np.hypot(*np.mgrid[-300:300, -300:300]) < 150, *values.shape[1:])


def spectrum(values):
    return np.linspace(400, 2500, len(values))


def raster(opener=Path, **profile):
    def build(folder, values):
        return opener(
            cases.write_raster(folder / "a.img", values, (), spectrum(values), 1e-4, nodata=-1, **profile)
        )

    return build


def band_files(folder, values):
    return [
        cases.write_raster(folder / f"B{n}.tif", plane[None], **TILED) for n, plane in enumerate(values, 1)
    ]


def mosaic(folder, values):
    side = values.shape[1] // 2
    tiles = {
        cases.write_raster(folder / f"{r}_{c}.tif", values[:, r : r + side, c : c + side], **TILED): (
            r,
            c,
            side,
            side,
        )
        for r in (0, side)
        for c in (0, side)
    }
    return products.vrt(folder / "a.vrt", tiles, *values.shape, "Int16")


def store(name):
    def build(folder, values):
        data = xr.Dataset({"reflectance": (("band", "y", "x"), values)})
        (data.to_zarr if name.endswith("zarr") else data.to_netcdf)(folder / name)
        return folder / name

    return build


def landsat(folder, values, day=15):
    name = products.LANDSAT_8.replace("0615", f"06{day:02}")
    return products.landsat(
        folder, values, np.where(np.roll(clouds(values), 70 * day), 22280, 21824), name, **DEFLATE
    )


CASES = {
    **{
        f"{name}, {shape[0]} bands": (shape, build)
        for shape in (DEEP, WIDE)
        for name, build in {
            "GeoTIFF tiled": raster(**TILED),
            "GeoTIFF tiled by pixel": raster(tiled=True),
            "GeoTIFF striped": raster(interleave="band"),
            "GeoTIFF striped by pixel": raster(),
            "GeoTIFF deflate": raster(**DEFLATE),
            "GeoTIFF deflate by pixel": raster(**DEFLATE | {"interleave": "pixel"}),
            **{f"ENVI {order}": raster(driver="ENVI", interleave=order) for order in ("bsq", "bil", "bip")},
            "VRT": mosaic,
            "netCDF": store("a.nc"),
            "Zarr": store("a.zarr"),
            "in memory": lambda folder, values: xr.DataArray(values, dims=("band", "y", "x")),
            "rioxarray": raster(rioxarray.open_rasterio, **TILED),
            "rioxarray chunked": raster(
                lambda path: rioxarray.open_rasterio(path, chunks="auto", lock=False), **TILED
            ),
            "rioxarray masked": raster(lambda path: rioxarray.open_rasterio(path, masked=True), **TILED),
            "altered": raster(lambda path: hc.open_scene(path).clip(0, 1), **TILED),
        }.items()
    },
    "band files": (WIDE, band_files),
    "JPEG 2000": (WIDE, raster(**JPEG2000)),
    "Landsat": ((7, 7800, 7700), landsat),
    "Landsat, 8 dates": (
        (7, 2048, 2048),
        lambda folder, v: [landsat(folder, v, day) for day in range(1, 25, 3)],
    ),
    "Sentinel-2": (
        (10, 10980, 10980),
        lambda folder, v: products.sentinel2(folder, v.view("uint16"), 4 + 5 * clouds(v).view("uint8")),
    ),
    "HLS": ((7, 3660, 3660), lambda folder, v: products.hls(folder, v, 2 * clouds(v), **DEFLATE)),
    "PlanetScope": ((8, 4096, 4096), lambda folder, v: products.planetscope(folder, v, clouds(v))),
    "EnMAP": (
        (224, 1212, 1128),
        lambda folder, v: products.enmap(folder, v, spectrum(v), clouds(v), interleave="band"),
    ),
    "DESIS": ((235, 1400, 1400), lambda folder, v: products.desis(folder, v, spectrum(v), clouds(v))),
    "PRISMA": ((234, 1200, 1200), lambda folder, v: products.prisma(folder, v, spectrum(v))),
    "EMIT": ((285, 1280, 1242), lambda folder, v: products.emit(folder, v, spectrum(v))),
    "NEON": (
        (426, 1000, 1000),
        lambda folder, v: products.neon(folder, v, spectrum(v), compression="gzip", compression_opts=1),
    ),
    "Tanager": ((426, 700, 800), lambda folder, v: products.tanager(folder, v, spectrum(v), clouds(v))),
    "AVIRIS-NG": (
        (425, 2000, 640),
        lambda folder, v: products.envi(
            folder / "ang20170714t213741_corr_v2p9_img", v, "bil", "<f4", wavelength=spectrum(v)
        ),
    ),
}


def read_file(path):
    def rows(top):
        with rasterio.open(path) as file:
            file.read(window=Window(0, top, file.width, step))

    def planes(data):
        if isinstance(data, h5py.Dataset) and data.ndim > 1:
            step = (data.chunks or [-(-len(data) // 16)])[0]
            list(pool.map(lambda start: data[start : start + step].shape, range(0, len(data), step)))

    with ThreadPoolExecutor(CPU_COUNT) as pool:
        if path.endswith(".zarr"):
            xr.open_zarr(path).reflectance.data.map_blocks(lambda block: block[:1, :1, :1]).compute()
        elif h5py.is_hdf5(path):
            with h5py.File(path) as file:
                names = []
                file.visit(names.append)
                for name in names:
                    planes(file[name])
        else:
            with rasterio.open(path) as file:
                height, block = file.height, file.block_shapes[0][0]
                step = max(1, 2**23 // (file.count * file.width * block)) * block
            list(pool.map(rows, range(0, height, step)))


def bare_reader(source):
    if isinstance(source, xr.DataArray):
        lazy = source.data if source.chunks else source.chunk(y=256).data
        return lazy.map_blocks(lambda block: block[:1, :1, :1].copy()).compute
    files = [
        file for file in provenance_of(source).files if Path(file).suffix.lower() not in (".hdr", ".xml")
    ]
    files = [file for file in files if Path(file).is_file() or file.endswith(".zarr")]
    files = [file for file in files if file.endswith(".vrt")] or files
    return lambda: [read_file(file) for file in files]


def best(work):
    """The least of three timings, or a single long one."""
    times = []
    while len(times) < 3 and sum(times) < 10:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(source, folder):
    scene = hc.open_scene(source)
    stored = encoded(scene)
    rule = stored.coding._asdict() | {"nodata": stored.coding.nodata[0]}
    pixels = xr.DataArray(stored.values.compute(), scene.coords, scene.dims, attrs=scene.attrs)
    in_memory = hc.open_scene(pixels.drop_vars("date", errors="ignore"), **rule)
    with rasterio.open(ROOT / "data/indian_pines/labels.tif") as file:
        truth = repeated(file.read(1), *scene.shape[1:])
    labels, middle = np.zeros_like(truth), (slice(435, 580, 3),) * 2
    labels[middle] = truth[middle]
    model = hc.train(scene, labels)
    bare_model = hc.train(in_memory, labels) if "date" in scene.coords else model
    result = hc.classify(scene, model).compute()

    parts = (
        best(bare_reader(source)),
        best(lambda: hc.classify(in_memory, bare_model)["rejected"].data.max().compute()),
        best(lambda: hc.write(result, folder / "map.tif", scene=scene)),
    )
    total = best(lambda: hc.write(hc.classify(source, model), folder / "map.tif"))
    return best(lambda: hc.open_scene(source)), *parts, total, total / sum(parts)


def main(words):
    warnings.simplefilter("ignore")
    print(
        f"{'seconds':36}"
        + "".join(f"{name:>8}" for name in ("open", "read", "kernel", "write", "total", "ratio"))
    )
    for name, (shape, build) in CASES.items():
        if not words or any(word.lower() in name.lower() for word in words):
            with tempfile.TemporaryDirectory() as folder:
                figures = measure(build(Path(folder), cube(*shape)), Path(folder))
            verdict = "  SLOW" if figures[0] > 1 or figures[-1] > 1.5 else ""
            print(f"{name:36}" + "".join(f"{figure:8.2f}" for figure in figures) + verdict, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

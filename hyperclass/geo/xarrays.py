"""Understand any xarray object, and the netCDF files and Zarr stores that xarray opens."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from ..core.bands import Band, Bands
from ..core.errors import InputError, listing, warn
from ..core.limits import check_band_count
from ..core.wavelengths import in_nanometres, labels
from . import paths
from .cube import Channel, Cube, Facts
from .grid import Grid
from .quality_layers import quality_named
from .rasters import open_raster
from .readers.arrays import ArrayReader, DaskReader, StoreReader
from .readers.base import Reader
from .readers.combined import Joined

STORES = (".nc", ".nc4", ".cdf", ".h5", ".hdf5", ".he5")
AXES = (("y", "x"), ("lat", "lon"), ("latitude", "longitude"), ("northing", "easting"), ("Y", "X"))


def is_store(path: str) -> bool:
    return paths.is_zarr(path) or (path.lower().endswith(STORES) and Path(path).is_file())


def open_store(path: str) -> Cube:
    cube = from_xarray(open_xarray(path, mask_and_scale=False), path)
    return cube.knowing(kind="Zarr" if paths.is_zarr(path) else "netCDF", files=(path,))


def open_xarray(path: str, **options: Any) -> xr.Dataset:
    options |= {"engine": "zarr", "consolidated": False} if paths.is_zarr(path) else {}
    try:
        return xr.open_dataset(path, decode_coords="all", cache=False, **options)
    except ImportError as error:
        raise InputError(f"Cannot open {paths.shown(path)}: {error}") from error
    except (OSError, ValueError, KeyError, IndexError, TypeError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"Cannot open {paths.shown(path)}: {cause}. {paths.REDOWNLOAD}") from error


def from_xarray(raster: xr.DataArray | xr.Dataset, path: str | None = None) -> Cube:
    """Whatever is not `y` or `x` becomes a band. `path` is given for a file that is ours alone to read."""
    name = paths.shown(path) if path else "the array"
    raster = _with_y_and_x(raster, name)
    layers: dict[Hashable, xr.DataArray] = (
        {None: raster} if isinstance(raster, xr.DataArray) else dict(raster.items())
    )
    layers = {key: layer for key, layer in layers.items() if {"y", "x"} <= set(layer.dims)}
    if not layers or any(layer.dtype.kind not in "biuf" for layer in layers.values()):
        raise InputError(f"{name} must hold real numbers over y and x. Select the variables that do.")
    grid = Grid.of(next(iter(layers.values())).assign_attrs(raster.attrs))
    check_band_count(sum(layer.size for layer in layers.values()) // (grid.height * grid.width), name)

    quality = {key for key in layers if quality_named(key)}
    several = len(set(layers) - quality) > 1
    parts, channels = [], list[Channel]()
    for key, layer in layers.items():
        dims = sorted(
            (dim for dim in layer.dims if dim not in ("y", "x")), key=lambda d: not _is_time(layer, d)
        )
        places = product(*(range(layer.sizes[dim]) for dim in dims[:-1]))
        own = [layer.variable.isel(dict(zip(dims, place, strict=False))) for place in places]
        prefix = str(key) if key is not None and (several or key in quality or not dims) else ""
        bands = _bands(layer, dims, prefix, name)
        for band, rule in zip(bands, _rules(layer, own[0], len(bands)), strict=True):
            channels.append(Channel(len(channels), band, *rule))
        parts += own

    units = next(iter(layers.values())).attrs.get("units", "")
    facts = Facts(name, "xarray", units if isinstance(units, str) and units != "1" else "")
    cube = Cube(_reader(parts, path), grid, tuple(channels), facts)
    written = [band.label for band in cube.bands]
    if len(set(written)) < len(written) or len({type(label) for label in written}) > 1:
        cube = cube.with_channels(
            label=[*map(str, written)] if len(set(written)) == len(written) else labels([None] * len(written))
        )
    if cube.bands.dates:
        cube = cube.in_date_order()
    return cube


def from_plane(array: Any, name: str) -> Cube:
    """One layer of labels or of a mask. An array whose axes are not named as a map's is (row, column)."""
    plane = array if isinstance(array, xr.DataArray) else xr.DataArray(array)
    plane = plane.squeeze() if plane.ndim > 2 else plane
    if plane.ndim != 2 or plane.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must hold numbers by row and column, but is {plane.dtype} of shape {np.shape(array)}."
        )
    if not any(set(plane.dims) == set(axes) for axes in AXES):
        plane = xr.DataArray(plane.data, dims=("y", "x"), attrs=plane.attrs)
    return from_xarray(plane)


def _with_y_and_x(raster: Any, name: str) -> Any:
    for y, x in AXES:
        if y in raster.dims and x in raster.dims:
            if y != "y":
                raster = raster.drop_vars(["y", "x"], errors="ignore").rename({y: "y", x: "x"})
            if isinstance(raster, xr.Dataset):  # a grid mapping that no variable points to
                raster = raster.set_coords([key for key in raster.data_vars if key == "spatial_ref"])
            if (
                y.startswith("lat")
                and "x" in raster.coords
                and np.abs(np.diff(raster["x"])).max(initial=0) > 180
            ):
                raster = raster.assign_coords(x=np.unwrap(raster["x"].astype(float), period=360))
            return raster.rio.write_crs(4326) if y.startswith("lat") and raster.rio.crs is None else raster
    raise InputError(
        f"{name} has the dimensions {listing(raster.dims) or 'of no raster'}, but a scene needs y and x. "
        "Rename them, or put a swath on a map grid first."
    )


def _is_time(layer: xr.DataArray, dim: Hashable) -> bool:
    return dim in ("time", "date") or layer[dim].dtype.kind == "M"


def _bands(layer: xr.DataArray, dims: list[Hashable], prefix: str, name: str) -> list[Band]:
    """`prefix` is the variable's name, where that is needed to tell bands apart."""
    dates: list[str] = []
    if dims and _is_time(layer, dims[0]):
        time, *dims = dims
        dates = date_labels(layer[time].values) if layer.sizes[time] > 1 else []
    if len(dims) > 1:
        bands = Bands(
            Band(" ".join(map(str, place))) for place in product(*(layer[dim].values for dim in dims))
        )
    elif dims or ("band" in layer.coords and not prefix):
        bands = _along(layer, dims[0] if dims else "band", name)
    else:
        bands = in_nanometres(Bands([Band(prefix or 1)]), *_spectrum(layer.attrs, layer.attrs), name)
    if prefix and dims:
        bands = Bands(replace(band, label=f"{prefix} {band.label}") for band in bands)
    return [band.on(date) for date in dates for band in bands] or list(bands)


def date_labels(times: np.ndarray) -> list[str]:
    """As short as tells them apart."""
    if times.dtype.kind != "M":
        return [str(time) for time in times]
    for unit in ("D", "m", "s"):
        if len(set(dates := np.datetime_as_string(times, unit).tolist())) == len(times):
            return dates
    raise InputError(f"Some dates occur twice among {listing(dates)}. Merge the scenes of one date first.")


def _along(layer: xr.DataArray, dim: Hashable, name: str) -> Bands:
    coords = {str(key).lower(): coord for key, coord in layer.coords.items() if coord.dims == layer[dim].dims}
    values = np.atleast_1d(layer[dim].values)
    if "date" in coords and dim == "band":  # a stack that open_scene made
        dated = zip(values.tolist(), np.atleast_1d(coords["date"]), strict=True)
        bands = Bands(Band(label, date=str(date) or None) for label, date in dated)
    elif dim in layer.coords and values.dtype.kind in "iu" and not str(dim).startswith("wavelength"):
        bands = Bands(_as_in_file(layer, values.tolist()) or map(Band, values.tolist()))
    else:
        bands = Bands(
            map(Band, labels([str(value) if values.dtype.kind in "UO" else None for value in values]))
        )
    if values.dtype.kind == "f" and not np.array_equal(values, np.arange(len(values)) + values[0]):
        coords.setdefault("wavelength", layer[dim])
    return in_nanometres(bands, *_spectrum(coords, layer.attrs), name)


def _spectrum(found: Any, attrs: dict) -> tuple[Any, Any, str | None]:
    """Centres, widths and unit, under the names that netCDF files and STAC use."""
    if "center_wavelength" in found:
        return found["center_wavelength"], found.get("full_width_half_max", ()), "um"
    centres, widths = found.get("wavelength", found.get("wavelengths", ())), found.get("fwhm", ())
    unit = getattr(centres, "attrs", {}).get("units") or attrs.get("wavelength_units")
    return centres, widths, unit


def _as_in_file(layer: xr.DataArray, numbers: list[int]) -> list[Band]:
    """rioxarray numbers the bands, lists their names in an attribute, and leaves wavelengths in the file."""
    source, names = layer.encoding.get("source", ""), layer.attrs.get("long_name")
    bands: list[Band] = []
    if "rasterio_dtype" in layer.encoding and Path(source).is_file():
        bands = list(open_raster(source).bands)
    elif isinstance(names, tuple | list):
        bands = [Band(label) for label in labels(names)]
    from_one_file = len(set(numbers).intersection(range(1, len(bands) + 1))) == len(numbers)
    return [bands[number - 1] for number in numbers] if from_one_file else []


def _rules(layer: xr.DataArray, part: xr.Variable, count: int) -> list[tuple[float, float, float]]:
    """The scale, offset and no-data that are still to be applied to each band."""
    attrs = layer.attrs
    fills = (attrs.get(key) for key in ("_FillValue", "missing_value", "nodata"))
    nodata = next((float(np.ravel(fill)[0]) for fill in fills if fill is not None), np.nan)
    scale, offset = float(attrs.get("scale_factor", 1)), float(attrs.get("add_offset", 0))
    rules = [(scale, offset, nodata)] * count
    if "scales" in attrs and "band" in layer.dims and layer["band"].dtype.kind == "i" and layer.ndim == 3:
        offsets = attrs.get("offsets", [offset] * len(attrs["scales"]))
        rules = [(attrs["scales"][n - 1], offsets[n - 1], nodata) for n in layer["band"].values]
    packed = any(rule[:2] != (1, 0) for rule in rules)
    if packed and layer.dtype.kind == "f" and "source" not in layer.encoding and _has_fractions(part):
        warn("The array has a scale_factor, but its values are not whole numbers, so it was taken as scaled.")
        return [(1, 0, nodata * scale + offset) for scale, offset, _ in rules]
    return rules


def _has_fractions(variable: xr.Variable) -> bool:
    """Attributes outlive arithmetic, so only the values can tell whether the user has scaled them."""
    for share in (0.5, 0.25, 0.75, 0):
        row = variable.isel(y=int(variable.sizes["y"] * share)).values
        if len(np.unique(row := row[np.isfinite(row)])) > 1:
            return bool((row % 1).any())
    return False


def _reader(parts: list[xr.Variable], path: str | None) -> Reader:
    if any(part.chunks for part in parts):
        arrays = [part.chunk().transpose(..., "y", "x").data for part in parts]
        return DaskReader(da.concatenate([array if array.ndim == 3 else array[None] for array in arrays]))
    readers = [
        StoreReader(path, part, partial(_part_of, number)) if path else ArrayReader(part)
        for number, part in enumerate(parts)
    ]
    return readers[0] if len(readers) == 1 else Joined(readers)


def _part_of(number: int, path: str) -> xr.Variable:
    """The variable that `_reader` gave this number, from a copy of its file."""
    reader = open_store(path).reader
    part = reader.parts[number] if isinstance(reader, Joined) else reader
    assert isinstance(part, StoreReader)
    return part.array.variable

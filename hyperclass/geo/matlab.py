"""MATLAB files of versions 4 to 7.3: a cube (row, column, band), or a plane of classes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.addresses import LAYER_MARK
from ..core.bands import Band
from ..core.errors import InputError, listing
from ..core.files import PathLike
from ..core.limits import check_band_count
from . import paths
from .cube import Channel, Cube, Facts
from .grid import Grid
from .readers import hdf5
from .readers.arrays import ArrayReader
from .readers.base import Reader

# The variables that give the rows and columns of an image that is stored as a list of pixels.
SIZES = (("nrow", "ncol"), ("lines", "cols"), ("lines", "samples"), ("rows", "cols"), ("h", "w"))
WAVELENGTHS = ("wavelength", "wavelengths", "wl")


def is_matlab(source: PathLike) -> bool:
    return os.fspath(source).partition(LAYER_MARK)[0].lower().endswith(".mat")


def open_matlab(source: PathLike, plane: bool = False) -> Cube:
    """The variable that `source` names, or else the only one that can be a cube, or a `plane`."""
    path, _, wanted = os.fspath(source).partition(LAYER_MARK)
    with _variables(path := str(Path(path).expanduser())) as variables:
        known = {name.lower().rpartition(".")[2]: value for name, value in variables.items()}
        sizes = [_size(known, *names) for names in SIZES]
        shapes = {name: _shape(value, next(filter(None, sizes), None)) for name, value in variables.items()}
        images = {name: shape for name, shape in shapes.items() if shape}
        name = _choice(path, images, wanted, plane)
        count, height, width = images[name]
        check_band_count(count, path)
        channels = tuple(Channel(index, Band(index + 1)) for index in range(count))
        others = tuple((other, "another variable") for other in images if other != name)
        facts = Facts(path, f"MATLAB, variable {name}", files=(path,), dropped=others)
        cube = Cube(_reader(variables[name], images[name]), Grid(height, width), channels, facts)
        centres = next((np.ravel(known[key]) for key in WAVELENGTHS if key in known), ())
        return cube if plane else cube.with_wavelengths(centres, unit=None)


def _choice(path: str, images: dict[str, tuple[int, int, int]], wanted: str, plane: bool) -> str:
    planes = [name for name, shape in images.items() if shape[0] == 1]
    fitting = planes if plane else [name for name in images if name not in planes] or planes
    if wanted in (planes if plane else images) or (not wanted and len(fitting) == 1):
        return wanted or fitting[0]
    if not (offered := list(images) if wanted and not plane else fitting):
        axes = "rows and columns" if plane else "rows, columns and bands"
        raise InputError(f"The MATLAB file {path} holds no array of {axes}. Save one with that shape.")
    problem = f"has no fitting variable {wanted}" if wanted else "has several variables that could be meant"
    choices = listing("{0} ({2} x {3} x {1})".format(name, *images[name]) for name in offered)
    form = f"{paths.name(path)}{LAYER_MARK}NAME"
    raise InputError(f'The MATLAB file {path} {problem}. Write "{form}", with one of: {choices}.')


@contextmanager
def _variables(path: str) -> Iterator[dict[str, Any]]:
    """The real arrays, with their axes in reverse, as HDF5 has them. A struct's field is `struct.field`."""
    import h5py
    import scipy.io

    if not Path(path).is_file():
        raise InputError(f"{paths.shown(path)} is not on this computer. Check the path, or download it.")
    if h5py.is_hdf5(path):
        with hdf5.opened(path) as file:
            yield dict(_arrays(file))
        return
    try:
        content = scipy.io.loadmat(path, simplify_cells=True)
    except Exception as error:  # SciPy raises all kinds for a broken file
        raise InputError(f"Cannot read the MATLAB file {path}: {error}. {paths.REDOWNLOAD}") from error
    yield {name: array.T for name, array in _arrays(content)}


def _arrays(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in group.items():
        if name.startswith(("__", "#")) or getattr(value, "attrs", {}).get("MATLAB_class") == b"char":
            continue
        if hasattr(value, "toarray"):  # sparse
            value = value.toarray()
        if hasattr(value, "items"):
            yield from _arrays(value, f"{prefix}{name}.")
        elif isinstance(value, int | float):
            yield prefix + name, np.array(value)
        elif hasattr(value, "dtype") and value.dtype.kind in "biuf":
            yield prefix + name, value


def _size(known: dict[str, Any], *names: str) -> tuple[int, ...]:
    values = [known[name] for name in names if name in known and known[name].size == 1]
    return tuple(int(np.ravel(value)[0]) for value in values) if len(values) == len(names) else ()


def _shape(array: Any, size: tuple[int, ...] | None) -> tuple[int, int, int] | None:
    """Bands, rows and columns; None for what is no image."""
    axes = [length for length in array.shape if length != 1]
    if not array.size or len(axes) > 3:
        return None
    if len(axes) == 3:
        return axes[0], axes[2], axes[1]
    if size and prod(size) in axes:
        return array.size // prod(size), size[0], size[1]
    return (1, axes[1], axes[0]) if len(axes) == 2 else None


def _reader(array: Any, shape: tuple[int, int, int]) -> Reader:
    count, height, width = shape
    if not isinstance(array, np.ndarray) and array.shape == (count, width, height):
        return hdf5.reader(array, "bxy")
    values = np.squeeze(array)
    values = values.T if values.shape == (height * width, count) else values  # each pixel was a column
    values = values.reshape(count, width, height).astype(values.dtype.newbyteorder("="), copy=False)
    return ArrayReader(xr.Variable(("band", "x", "y"), values))

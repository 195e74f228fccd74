"""The way in for every scene."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core.bands import Bands
from ..core.errors import InputError
from ..core.limits import check_band_count, check_pixel_count
from ..core.provenance import Provenance
from ..core.results import LAYERS
from ..geo import paths
from ..geo.cube import Cube
from ..geo.cube_reader import filling_of
from ..geo.grid import Grid
from ..geo.mosaic import mosaic
from ..geo.quality_layers import with_quality_bands
from ..geo.readers.arrays import DaskReader
from .band_dates import on_timeline, with_band_dates
from .band_selection import items, select, spelt_out
from .dask_arrays import Encoded, cube_behind, encode, to_scene
from .sources import open_all, resolve
from .stac import is_stac
from .stacks import by_date, dates_within, stack
from .steps import in_season, season_as_text
from .undated_layers import layers_among, with_layers

# These cannot be applied to an open scene.
READING_OPTIONS = {"nodata", "keep_clouds", "dates", "season", "step"}


def open_scene(
    source: Any,
    *,
    bands: Any = None,
    aoi: Any = None,
    mask: Any = None,
    keep_clouds: bool = False,
    scale: float | Sequence[float] | str | None = None,
    offset: float | Sequence[float] | str | None = None,
    nodata: float | None = None,
    wavelengths: Sequence[float] | str | None = None,
    units: str | None = None,
    dates: Sequence[Any] | str | bool | None = None,
    season: Sequence[Any] | str | None = None,
    step: int | None = None,
    chunks: int | tuple[int, int] | None = None,
) -> xr.DataArray:
    """Open a scene as a lazy float32 array (band, y, x) in physical units, NaN where there is no data.

    Parameters
    ----------
    source
        A raster's path or URL; a product's folder, archive or metadata file; a netCDF file or Zarr store;
        a list, glob or folder of band files, tiles or dates; a STAC item, item collection or catalogue;
        or any xarray object with `y` and `x`. A NumPy array is read as (band, y, x).
    bands
        Numbers (from 1), names and ranges, as a list or as text: `[1, 2, 3]`, `"1-5,7"`, `"B04,B08"`,
        `"red,nir"`, `"400-900nm"`, `slice(400, 900)` or `[(400, 450), (2000, 2020)]`, both in nm.
        By default, all but those that the product marks as bad.
    aoi
        The area of interest: a polygon file, GeoDataFrame or Shapely polygon, or a box
        `(west, south, east, north)` that may end with its CRS. Pixels outside it have no data.
    mask
        Pixels to leave out: those inside polygons, or where a raster or an array is true or non-zero.
    keep_clouds
        Ignore the product's own cloud mask.
    scale, offset
        Physical value = stored value * scale + offset. One for all bands or one for each, in place of
        what the file says.
    nodata
        The stored value that means no data, in place of what the file says.
    wavelengths
        The centre of each band, in nm.
    units
        What the physical values are, such as "reflectance", in place of what the file says.
    dates
        One date for each source, where neither metadata nor file names give them; or one for each band of
        files that hold a band on every date; or a text file of them. True stacks the sources as evenly
        spaced dates in the order given; False joins them as bands. Gaps are filled along time.
    season, step
        Put a stack on regular steps, so many days apart, from the season's first day to its last:
        `("2023-09-01", "2024-08-31")`, or `("09-01", "08-31")` for the one year that the stack covers.
    chunks
        Rows and columns of a chunk. By default they suit the file.

    Returns
    -------
    A DataArray (band, y, x) with its CRS and, where they are known, `wavelength` and `fwhm` in nm.

    Examples
    --------
    >>> hc.open_scene("data/north_carolina/B*.tif", bands="red,nir").shape
    (2, 443, 489)
    """
    given = {"bands": bands, "aoi": aoi, "mask": mask, "keep_clouds": keep_clouds or None, "scale": scale}
    given |= {"offset": offset, "nodata": nodata, "wavelengths": wavelengths, "units": units}
    given |= {"dates": _listed_dates(dates), "season": season, "step": step}
    options = {name: value for name, value in given.items() if value is not None}
    cube = _unaltered(source)
    if cube and not options and chunks is None:
        return source
    earlier = Provenance.of(source) if cube else Provenance()
    reading = READING_OPTIONS | ({"scale", "offset"} if cube and cube.observed else set())
    if cube and not options.keys() & reading:
        options = _with_bands_of(cube, options)
        cube, origin = select(_described(cube, options), options.get("bands")), earlier.narrowed(options)
    elif cube and earlier.narrowed(options).paths:
        return open_scene(earlier.paths, chunks=chunks or cube.chunks, **earlier.options | options)
    else:
        cube, origin = _opened(resolve(source), options)
    check_band_count(len(cube.channels), cube.facts.name)
    if mask is not None or aoi is not None:
        from .aoi import narrow  # Shapely is slow to import

        cube = narrow(cube, aoi, mask)
    check_pixel_count(cube.grid.shape, cube.facts.name)
    if chunks is not None:
        cube = replace(cube, chunks=_chunk_shape(chunks))
    files = dict.fromkeys([*origin.files, *map(paths.on_disk, cube.facts.files)])
    return to_scene(cube, replace(origin, files=list(files)))


def cube_of(scene: Any) -> Cube:
    """Whoever asks much about one scene passes its cube on, which need not be checked for changes again."""
    cube = scene if isinstance(scene, Cube) else _unaltered(scene) or cube_behind(open_scene(scene))
    assert cube is not None
    return cube


def encoded(
    scene: Any, indices: Sequence[int] | None = None, halo: int = 0, layers: int = len(LAYERS)
) -> Encoded:
    """The bands at `indices` as they are stored, which is quicker to classify than physical values.

    With a `halo`, each block reaches that many pixels further on every side, as far as the scene does.
    Blocks leave room for a result of this many `layers`.
    """
    cube = cube_of(scene)
    # Hiding a collar takes floats, so that is left to the few blocks that have one.
    return encode(replace(cube, collar=None), indices, halo, layers)._replace(collar=cube.collar)


def unfilled(scene: Any, indices: Sequence[int], layers: int) -> tuple[Encoded, Callable | None]:
    """As `encoded`, but a stack keeps its gaps and comes with what fills them.

    Filled, a whole block of many dates would be too large to hold.
    """
    cube = cube_of(scene)
    if not cube.is_stack or cube.collar is not None:
        return encoded(scene, indices, 0, layers), None
    return encode(cube.unfilled(indices), None, 0, layers), filling_of(cube, indices)


def name_of(scene: Any) -> str:
    """What to call the scene in a message."""
    return cube_of(scene).facts.name


def is_foreign(scene: Any) -> bool:
    """Whether reading the scene means running a Dask graph of the user's."""
    return isinstance(cube_of(scene).reader, DaskReader)


def provenance_of(scene: Any) -> Provenance:
    """Opening an altered scene anew leaves it the files that it came from, but no way to read them again."""
    return Provenance.of(open_scene(scene))


def date_of(scene: Any) -> str:
    """The scene's date, a stack's first and last as "2024-04-01/2024-09-30", or "" if it has none."""
    cube = cube_of(scene)
    return f"{dates[0]}/{dates[-1]}" if (dates := cube.bands.dates) else cube.facts.date


def file_bands(scene: Any, indices: Sequence[int]) -> list[tuple[str, int]]:
    """The file and band number in which GDAL finds each band's stored values, if all have a lasting one."""
    cube = cube_of(scene)
    files = [
        file for index in indices if (file := cube.channels[index].file) and not paths.is_unpacked(file[0])
    ]
    return files if len(files) == len(indices) and provenance_of(scene).paths and not cube.bands.dates else []


def _unaltered(scene: Any) -> Cube | None:
    cube = cube_behind(scene)
    if cube and Bands.of(scene) == cube.bands and Grid.of(scene) == cube.grid:
        return cube if scene.attrs.get("units", "") == cube.facts.units else None
    return None


def _opened(sources: list, options: dict[str, Any]) -> tuple[Cube, Provenance]:
    dates, opened = options.get("dates"), open_all(sources)
    if dates is not False:
        opened = [[*map(with_band_dates, source)] for source in opened]
    layers = layers_among([cube for source in opened for cube in source], dates)
    opened = [rest for source in opened if (rest := [cube for cube in source if cube not in layers])]
    if timed := on_timeline([cube for source in opened for cube in source], dates):
        opened, dates = [[timed]], None
    cubes = [[_masked(part, options) for cube in source for part in dates_within(cube)] for source in opened]
    tiled = by_date(cubes, dates)
    options = _with_bands_of(next(iter(tiled.values()))[0], options)

    def prepared(tile: Cube) -> Cube:
        tile = _with_clouds_if_asked(tile, options)  # again, for masks and collars of several files
        return select(_described(_with_zero_collar(tile, options), options), options.get("bands"))

    cube = with_layers(
        stack({date: mosaic([*map(prepared, tiles)]) for date, tiles in tiled.items()}), layers
    )
    if options.keys() & {"season", "step"}:
        cube = in_season(cube, options.get("season"), options.get("step"))
    arrays = [item for item in sources if not isinstance(item, str)]
    files = [paths.on_disk(item) for item in sources if isinstance(item, str)]
    files += [file for array in arrays if not is_stac(array) for file in Provenance.of(array).files]
    return cube, Provenance(files).opened_with([] if arrays else sources, _as_text(options))


def _with_bands_of(cube: Cube, options: dict[str, Any]) -> dict[str, Any]:
    return options | {"bands": spelt_out(options["bands"], cube.bands)} if "bands" in options else options


def _masked(cube: Cube, options: dict[str, Any]) -> Cube:
    if "nodata" in options:
        cube = cube.with_channels(nodata=_numbers(options, "nodata", 1)[0])
    cube, fill = _with_clouds_if_asked(with_quality_bands(cube), options), cube.channels[0].nodata
    if cube.reader.dtype == "uint8" and len(cube.channels) == 3 and fill in (0, 255) and not cube.bands.dates:
        # In 8-bit colour this means black or white. One band alone that has it is merely saturated.
        return replace(cube.with_channels(nodata=np.nan), collar=fill)
    return _with_zero_collar(cube, options)


def _with_clouds_if_asked(cube: Cube, options: dict[str, Any]) -> Cube:
    if "keep_clouds" not in options:
        return cube
    fill = tuple(replace(band, clouds=band.fill) for band in cube.quality if band.fill)
    masks = cube.masks + cube.if_clouds_kept
    return replace(cube, clouds=(), if_clouds_kept=(), masks=masks, quality=fill).knowing(masked_by=())


def _with_zero_collar(cube: Cube, options: dict[str, Any]) -> Cube:
    """Around a clipped image every band is 0, often without a tag to say so."""
    untagged = "nodata" not in options and all(np.isnan(channel.nodata) for channel in cube.channels)
    if untagged and cube.collar is None and len(cube.channels) >= 3 and not cube.bands.dates:
        return replace(cube, collar=0)
    return cube


def _described(cube: Cube, options: dict[str, Any]) -> Cube:
    count = len(cube.channels)
    for name in ("scale", "offset"):
        if name in options:
            values = _numbers(options, name, 1, count)
            if not np.isfinite(values).all() or (name == "scale" and not all(values)):
                raise InputError(f"A {name} of {options[name]} would erase the scene. Give another.")
            cube = cube.with_channels(**{name: values if len(values) > 1 else values[0]})
    if "wavelengths" in options:
        centres = _numbers(options, "wavelengths", count)
        cube = cube.with_wavelengths(centres, unit="nm" if max(centres) >= 100 else None)
    if options.keys() & {"scale", "offset"} and cube.facts.units.startswith("digital numbers"):
        cube = cube.knowing(units="")
    return cube.knowing(units=str(options["units"])) if "units" in options else cube


def _numbers(options: dict[str, Any], name: str, *counts: int) -> list[float]:
    try:
        values = [float(item) for item in items(options[name])]
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be numbers, but is {options[name]}.") from error
    if len(values) not in counts:
        needed = " or ".join(map(str, dict.fromkeys(counts)))
        raise InputError(f"`{name}` has {len(values)} values, but the scene needs {needed}.")
    return values


def _as_text(options: dict[str, Any]) -> dict[str, Any]:
    """Dates in the form that JSON can hold and `open_scene` takes too."""
    options = dict(options)
    if not isinstance(options.get("dates", True), bool):
        options["dates"] = [str(date) for date in items(options["dates"])]
    if "season" in options:
        options["season"] = season_as_text(options["season"])
    return options


def _listed_dates(dates: Any) -> Any:
    """Those in a text file, if that is what was given."""
    if isinstance(dates, str | os.PathLike) and os.path.isfile(dates):  # noqa: PTH113  (a list is too long a name)
        return re.findall(r"\d{4}[\d:T./-]{4,}", Path(dates).read_text(errors="replace"))
    return dates


def _chunk_shape(chunks: Any) -> tuple[int, int]:
    sizes: list = (
        [chunks.get("y"), chunks.get("x")] if isinstance(chunks, dict) else np.ravel(chunks).tolist()
    )
    if len(sizes) not in (1, 2) or not all(isinstance(size, int) and size > 0 for size in sizes):
        raise InputError(f"`chunks` is a number of pixels, or rows and columns, but is {chunks}.")
    return sizes[0], sizes[-1]

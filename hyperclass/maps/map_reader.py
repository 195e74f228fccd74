"""A written map as a lazy result."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import dask
import numpy as np
import rasterio
import xarray as xr

from ..core.addresses import is_url
from ..core.errors import InputError, listing
from ..core.files import PathLike
from ..core.limits import square_side
from ..core.provenance import ATTRIBUTE, Provenance
from ..core.results import LAYERS, MapInfo
from ..geo.datasets import grid_of
from ..geo.grid import Grid
from ..geo.xarrays import is_store, open_xarray
from ..scenes.scene import open_scene
from ..scenes.stac import is_stac
from .side_files import BY_CLASS, PART_TAG, Layout
from .stored_bands import CHUNK, StoredBand, opened_map, stored_info
from .transitions import CHANGE_LAYERS, CHANGE_TAG, as_change, is_change


def open_map(source: PathLike | xr.Dataset) -> xr.Dataset:
    """Open a map that `write` made, lazily, as the Dataset that `classify` gave. A Dataset passes through.

    It has `p_value` and `probability` if they were written beside the map. A result saved with `to_zarr` or
    `to_netcdf` opens too, and so does a written `change`, with its three layers.

    Returns a Dataset of four float32 layers (y, x).

    >>> _ = hc.write(result, "out/map.tif")
    >>> list(hc.open_map("out/map.tif"))
    ['class', 'confidence', 'credibility', 'rejected']
    """
    if isinstance(source, xr.Dataset):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A map is its path or what classify returned, not a {type(source).__name__}.")
    path = Path(source).expanduser().resolve()
    if (stored := _stored_result(path)) is not None:
        return stored
    if is_change_file(path):
        return _stored_change(path)
    with opened_map(path) as file:
        if not _is_map(file):
            raise InputError(
                f"{source} is not a hyperclass map. Give the four-band GeoTIFF that classifying wrote."
            )
        info, grid = stored_info(file), grid_of(file)
    beside = Layout(path).by_class
    labels = {
        name: part_tags(beside[name], part).get("labels", "").split() for name, part in BY_CLASS.items()
    }
    layers = {name: StoredBand(path, number, grid, info) for number, name in enumerate(LAYERS, 1)}
    side = square_side(len(LAYERS) + sum(map(len, labels.values())))
    result = xr.Dataset({name: (("y", "x"), band.lazy(side)) for name, band in layers.items()}, grid.coords())
    for name, codes in labels.items():
        if codes:
            values = StoredBand(beside[name], 0, grid, None, len(codes)).lazy(side)
            result = result.assign({name: (("label", "y", "x"), values)}).assign_coords(
                label=[*map(int, codes)]
            )
    readers: dict[str, object] = {result[name].data.name: band for name, band in layers.items()}
    return Provenance(readers=readers, map=path).attach(result, info.moved(path.parent, Path()).to_json())


def checked_result(source: PathLike | xr.Dataset) -> xr.Dataset:
    """The result, if what the user did with it has left it a map."""
    if isinstance(source, xr.DataArray):
        raise InputError("This is a scene or a single layer. Give the whole result, or a map's path.")
    if is_change(result := open_map(source)):
        raise InputError("This is a change between two maps, which cannot stand for one. Give a map.")
    MapInfo.of(result)
    if missing := [name for name in LAYERS if name not in result]:
        raise InputError(f"The result lacks {listing(missing)}. A map needs all of {listing(LAYERS)}.")
    for name in LAYERS:
        if set(result[name].dims) != {"y", "x"} or not result[name].size:
            raise InputError(
                f"The result's {name} has the shape {dict(result[name].sizes)}. A map needs pixels along y "
                "and x, and no other dimension."
            )
    return result


def as_scene(result: xr.Dataset) -> xr.DataArray:
    """The four layers as bands. Where they are still a saved map's own, they are read from its file."""
    source = Provenance.of(result)
    if all(getattr(result[name].data, "name", "") in source.readers for name in LAYERS):
        saved = open_scene(source.map)
        if Grid.of(saved) == Grid.of(result):
            return saved
    layers = result[list(LAYERS)].drop_attrs(deep=False).to_dataarray("band")
    return open_scene(layers.transpose("band", "y", "x"), nodata=np.nan)


def read_layers(result: xr.Dataset, rows: slice, cols: slice) -> np.ndarray:
    """The four layers (4, y, x) at these rows and columns, computed together.

    A layer that is still a saved map's own is read from an overview where the steps allow.
    """
    parts = []
    for layer in (result[name].transpose("y", "x").data for name in LAYERS):
        band = Provenance.of(result).readers.get(getattr(layer, "name", ""))
        thinned = band.from_overview(rows, cols) if isinstance(band, StoredBand) else None
        parts.append(layer[rows, cols] if thinned is None else thinned)
    return np.array(dask.compute(*parts), "float32")


def is_map(path: PathLike) -> bool:
    """Whether this is a four-band map that `write` made, or a result that xarray saved."""
    try:
        if (stored := _stored_result(Path(path).expanduser())) is not None:
            stored.close()
            return True
        with opened_map(Path(path).expanduser()) as file:
            return _is_map(file)
    except InputError:
        return False


def is_change_file(path: PathLike) -> bool:
    return bool(part_tags(Path(path).expanduser(), "change"))


def is_cog(path: Path) -> bool:
    with opened_map(path) as file:
        return file.tags(ns="IMAGE_STRUCTURE").get("LAYOUT") == "COG"


def part_tags(path: Path, part: str) -> dict[str, str]:
    """The tags of a raster beside a map; none unless it is there and `write` made it as this part."""
    try:
        with opened_map(path) as file:
            return file.tags() if file.tags().get(PART_TAG) == part else {}
    except InputError:
        return {}


def scene_of(result: PathLike | xr.Dataset, scene: Any = None) -> xr.DataArray:
    """Open `scene`, or without one the scene that the result was made from."""
    if scene is not None:
        return open_scene(scene)
    result = open_map(result)
    info = MapInfo.of(result)
    if not info.scene:
        raise InputError("This map does not record which files its scene came from. Give the scene as well.")
    if (scene := Provenance.of(result).scene) is not None:  # still open from classifying
        return scene
    if missing := [
        path for path in info.scene_paths if not (is_url(path) or Path(path.partition("|")[0]).exists())
    ]:
        raise InputError(f"This map's scene is no longer at {listing(missing)}. Give the scene as well.")
    return open_scene(info.scene, **info.scene_options)


def scene_at_hand(result: xr.Dataset) -> xr.DataArray | None:
    """The result's scene, if it is on disk. A map may be somebody else's, so no URL in it is followed."""
    paths, still_open = MapInfo.of(result).scene_paths, Provenance.of(result).scene is not None
    if not any(is_url(path) or (is_stac(path) and not still_open) for path in paths):  # STAC may hold URLs
        with suppress(InputError):
            return scene_of(result)
    return None


def _stored_result(path: Path) -> xr.Dataset | None:
    if not is_store(str(path)):
        return None
    dataset = open_xarray(str(path), chunks={} if path.is_dir() else CHUNK)
    if ATTRIBUTE not in dataset.attrs:
        dataset.close()
        return None
    result = Provenance(map=path).attach(dataset, dataset.attrs[ATTRIBUTE])
    result.set_close(dataset.close)
    return result


def _stored_change(path: Path) -> xr.Dataset:
    with opened_map(path) as file:
        grid, tag = grid_of(file), file.tags().get(CHANGE_TAG, "")
    bands = {name: StoredBand(path, number, grid, None) for number, name in enumerate(CHANGE_LAYERS, 2)}
    change = xr.Dataset({name: (("y", "x"), band.lazy(CHUNK)) for name, band in bands.items()}, grid.coords())
    return as_change(change, tag, Provenance(map=path))


def _is_map(file: rasterio.DatasetReader) -> bool:
    return file.count == len(LAYERS) and ATTRIBUTE in file.tags()

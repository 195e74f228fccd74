"""Where the ground has changed between two maps, and not merely its class."""

from dataclasses import dataclass
from functools import partial
from numbers import Real

import dask.array as da
import numpy as np
import xarray as xr

from ..conformal.calibration import in_set
from ..core.errors import InputError, listing, warn
from ..core.files import PathLike
from ..core.limits import square_side
from ..core.palette import class_colours
from ..core.provenance import Provenance
from ..core.results import MapInfo, Thresholds, inputs_of
from ..geo.grid import Grid
from ..labels.class_values import name_key
from ..model.classification import classify
from .map_reader import checked_result, scene_of
from .rethresholding import model_of
from .transitions import CHANGE_LAYERS, MOST_CLASSES, Transitions, as_change


def change(before: xr.Dataset | PathLike, after: xr.Dataset | PathLike, *, level: float = 0.9) -> xr.Dataset:
    """Compare two maps of one place. Ground has changed only if no class is plausible in both.

    Classes are matched by name. Each class's p-values come from the result, the file beside the map, or the
    map's scene and model. `write` saves a styled map and a from-to table; `sample` and `assess` take either.

    Parameters
    ----------
    before, after
        Results or maps' paths, whose pixels coincide. They are compared where they overlap.
    level
        A class is plausible if its p-value is over `1 - level`. A higher level calls less change.

    Returns
    -------
    A lazy Dataset of three float32 layers (y, x). `before` and `after` are the maps' classes, both in the
    codes of the first. `changed` is 1 where the evidence shows a change, 0 where it shows none, and NaN
    where either map has no data or unknown ground.

    Examples
    --------
    >>> int(hc.change(result, result)["changed"].sum())
    0
    """
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level is a share between 0 and 1, such as 0.9, not {level!r}.")
    results = [checked_result(source) for source in (before, after)]
    infos = [MapInfo.of(result) for result in results]
    transitions, recoding = _matched(*infos)
    grid = _common_ground(*map(Grid.of, results))
    shared = {old: new for old, new in recoding.items() if new in infos[0].legend}
    sides = [
        _Side({code: code for code in infos[0].legend}, list(shared.values()), infos[0].thresholds),
        _Side(recoding, list(shared), infos[1].thresholds),
    ]
    layers = [
        layer
        for result, side, name in zip(results, sides, ("earlier", "later"), strict=True)
        for layer in _evidence(_on(result, grid), side, name, level)
    ]
    layers = [
        layer.rechunk(layers[0].chunks if layer.ndim == 3 else layers[0].chunks[1:]) for layer in layers
    ]
    stack = da.map_blocks(
        partial(_compare, list(shared.values())),
        *layers,
        chunks=(3, *layers[0].chunks[1:]),
        meta=np.empty((0, 0, 0), np.float32),
    )
    found = xr.Dataset({name: (("y", "x"), stack[i]) for i, name in enumerate(CHANGE_LAYERS)}, grid.coords())
    maps = [str(path) for result in results if (path := Provenance.of(result).map)]
    files = [*maps, *(file for result in results for file in inputs_of(result))]
    return as_change(found, transitions.to_json(), Provenance(files))


def _matched(before: MapInfo, after: MapInfo) -> tuple[Transitions, dict[int, int]]:
    """One legend for both, and the code in it of each of the later map's."""
    legend, recoding = dict(before.legend), {}
    by_name = {name_key(name): code for code, name in legend.items()}
    for code, name in after.legend.items():
        recoding[code] = own = by_name.get(name_key(name), max(legend) + 1)
        legend.setdefault(own, name)
    lone = [name for code, name in legend.items() if (code in before.legend) != (code in recoding.values())]
    if len(lone) == len(legend):
        raise InputError(
            f"The maps have no class of the same name: one has {listing(before.legend.values())}, and the "
            f"other {listing(after.legend.values())}. Train both with the same names."
        )
    if len(legend) > MOST_CLASSES:
        raise InputError(f"The maps have {len(legend)} classes, and at most {MOST_CLASSES} can be compared.")
    if lone:
        warn(
            f"Only one of the maps has {listing(lone)}, so change to or from that may be one of legend alone."
        )
    chosen = {
        recoding[code]: colour
        for code, colour in after.colours.items()
        if recoding[code] not in before.legend
    }
    colours = class_colours(legend, chosen | class_colours(before.legend, before.colours))
    return Transitions(dict(sorted(legend.items())), colours), recoding


def _corner_in(grid: Grid, other: Grid) -> tuple[int, int] | None:
    """The row and column on `other` of a grid's first pixel, if their pixels coincide."""
    if grid.crs != other.crs or not grid.comparable(other):
        return None
    corners = np.array([(0, 0), (grid.width, 0), (0, grid.height)])
    shifts = np.array([~other.transform @ grid.transform @ tuple(corner) for corner in corners]) - corners
    col, row = shifts[0].round().astype(int).tolist()
    return (row, col) if np.abs(shifts - (col, row)).max() <= 0.01 else None


def _common_ground(before: Grid, after: Grid) -> Grid:
    if (corner := _corner_in(after, before)) is None:
        raise InputError(
            "The maps' pixels do not coincide: they differ in CRS, pixel size or alignment. Classify both "
            "scenes on one grid: `classify(later.rio.reproject_match(earlier), model, p_values=True)`."
        )
    rows, cols = (
        slice(max(start, 0), min(start + size, limit))
        for start, size, limit in zip(corner, after.shape, before.shape, strict=True)
    )
    if rows.start >= rows.stop or cols.start >= cols.stop:
        raise InputError("The maps do not overlap. Give two maps of the same place.")
    return before.window(rows, cols)


def _on(result: xr.Dataset, grid: Grid) -> xr.Dataset:
    own = Grid.of(result)
    row, col = (0, 0) if own == grid else _corner_in(grid, own) or (-1, -1)
    if min(row, col) < 0 or row + grid.height > own.height or col + grid.width > own.width:
        raise InputError("The map does not lie on its scene's pixels.")
    return result.isel(y=slice(row, row + grid.height), x=slice(col, col + grid.width))


@dataclass(frozen=True)
class _Side:
    recoding: dict[int, int]  # from a map's codes to the common ones
    shared: list[int]  # its own codes of the classes that both maps have
    thresholds: Thresholds

    def common(self, classes: np.ndarray) -> np.ndarray:
        own, common = np.array(sorted(self.recoding.items()), np.float32).T
        places = np.searchsorted(own, classes).clip(max=len(own) - 1)
        return np.where(own[places] == classes, common[places], np.float32(np.nan))


def _evidence(result: xr.Dataset, side: _Side, name: str, level: float) -> list[da.Array]:
    """Whether each shared class is plausible (class, y, x); the map's class; and whether that is unknown."""
    source = result
    if "p_value" not in result or not set(side.shared) <= set(np.atleast_1d(result["label"]).tolist()):
        try:
            source = _on(classify(scene_of(result), model_of(result), p_values=True), Grid.of(result))
        except InputError as error:
            raise InputError(
                f"The {name} map has no p-values, and they cannot be found from its scene and model. "
                f"Classify it again with p_values=True or --p-values. ({str(error).partition(' Give ')[0]})"
            ) from error
    p_values = source["p_value"].transpose("label", "y", "x")
    size = square_side(len(p_values) + 4)
    chunks = (-1, *(p_values.chunks[1:] if p_values.chunks else (size, size)))
    places = [source["label"].values.tolist().index(code) for code in side.shared]

    def plane(layer: xr.DataArray) -> da.Array:
        return da.asarray(layer.transpose("y", "x").data).rechunk(chunks[1:])

    credibility = plane(result["credibility"])
    if source is not result:
        credibility = da.map_blocks(
            partial(_alike, name), credibility, plane(source["credibility"]), dtype="f4"
        )
    values = da.asarray(p_values.data).rechunk(chunks)
    return [
        values.map_blocks(
            partial(_plausible, places, level), chunks=(len(places), *values.chunks[1:]), dtype=bool
        ),
        plane(result["class"]).map_blocks(side.common, dtype="f4"),
        credibility.map_blocks(side.thresholds.unknown, dtype=bool) & (plane(result["rejected"]) == 1),
    ]


def _plausible(places: list[int], level: float, p_values: np.ndarray) -> np.ndarray:
    return in_set(p_values, level)[places]


def _alike(name: str, stored: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """The stored credibility, if the scene still gives it."""
    differs = ~(np.abs(stored - fresh) < 0.01) & ~np.isnan(stored)
    if 10 * differs.sum() > np.count_nonzero(~np.isnan(stored)):
        raise InputError(f"The {name} map's scene is no longer the one that it shows. Classify that again.")
    return stored


def _compare(shared: list[int], *layers: np.ndarray) -> np.ndarray:
    sets_before, before, unknown_before, sets_after, after, unknown_after = layers
    changed = (before != after) & ~(sets_before & sets_after).any(axis=0)
    # Two classes that the other map never knew may be one under two names.
    comparable = np.isin(before, shared) | np.isin(after, shared)
    told = comparable & ~(unknown_before | unknown_after | np.isnan(before + after))
    return np.array([before, after, np.where(told, changed, np.float32(np.nan))], np.float32)

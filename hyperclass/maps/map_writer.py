"""A result as a GeoTIFF, with the files that go beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ..core.errors import warn
from ..core.files import PathLike, check_output, first_bytes, same_file, together
from ..core.palette import chosen_colours
from ..core.provenance import Provenance
from ..core.results import MapInfo, inputs_of
from ..core.seals import is_intact
from ..geo.grid import Grid
from . import styles
from .change_writer import write_change
from .map_rasters import by_class_header, class_header, map_header, write_rasters
from .map_reader import checked_result, is_cog, is_map, open_map, part_tags
from .ownership import check_layout, is_ours, is_readable, owns
from .side_files import Layout, caches_of, style_of
from .transitions import UNTOLD, is_change
from .true_colour import choose_true_colour


@dataclass(frozen=True)
class Written:
    files: list[Path]  # the QGIS layers, the map, then the rest
    pixels: int  # that have data
    ambiguous: int
    unknown: int
    class_pixels: dict[int, int]  # kept, by class code
    table: pd.DataFrame | None = field(default=None, compare=False)  # from and to, of a change


def write(
    result: PathLike | xr.Dataset,
    path: PathLike,
    *,
    scene: Any = None,
    rgb: Any = None,
    colours: Mapping[Any, str] | None = None,
    classes: bool = False,
    cog: bool = False,
    composite: bool = False,
    overwrite: bool = False,
) -> Written:
    """Write a result as one GeoTIFF of class, confidence, credibility and rejected, styled for QGIS.

    A lazy result is computed once, chunk by chunk, by whichever Dask scheduler is active. Beside `map.tif` go
    `map.qml`, `map.qlr` and any p-values or probabilities that the result has. They all take the place of
    earlier files together, once they are whole.

    A `change` is written as a map of transitions with its style, and a from-to table in `map.csv`.

    Parameters
    ----------
    scene
        The scene to show in true colour. By default, the one on disk that the result names.
    rgb
        Its red, green and blue bands by name, number or wavelength, if they cannot be told otherwise.
    colours
        CSS colours by class name or code.
    classes
        Also write `map.classes.tif`, as `write_classes` does.
    cog
        Make the rasters cloud-optimised.
    composite
        Copy true colour beside the map even if QGIS can read the scene, so the folder stands alone.
    overwrite
        Also replace files that hyperclass did not write, or that have been changed. Never an input.

    Returns
    -------
    The `files` written, and counts of pixels: `pixels` with data, `ambiguous`, `unknown`, and
    `class_pixels`, which are those kept, by class code. For a change, also the from-to `table`.

    Examples
    --------
    >>> hc.write(result, "out/map.tif").pixels
    135092
    """
    if not isinstance(result, xr.DataArray) and is_change(result := open_map(result)):
        files, table = write_change(open_map(result), path, colours, cog, overwrite)
        by_pair = table["pixels"].to_dict()
        return Written(files, sum(by_pair.values()), 0, by_pair.pop(UNTOLD, 0), by_pair, table)
    result, info = _prepared(result, colours, rgb)
    grid, layout = Grid.of(result), Layout.checked(path)
    shown = choose_true_colour(result, scene, rgb)
    inputs = [*inputs_of(result), *(shown.files if shown else [])]
    with together(layout.map) as batch:
        headers = {layout.map: map_header(grid, info.moved(Path(), layout.map.parent))}
        # What an earlier map of this name had with it, this one gets too.
        composite = composite or is_ours(layout.rgb)
        if classes := classes or (
            is_ours(layout.classes) and not any(same_file(layout.classes, i) for i in inputs)
        ):
            headers[layout.classes] = class_header(grid, info)
        for name, file in layout.by_class.items():
            if name in result:
                headers[file] = by_class_header(grid, info, name, result["label"].values)
        others = [layout.layers, layout.style, layout.rejections, *[layout.classes_style] * classes]
        others += [shown.target(layout, composite)] if shown else []
        check_layout(layout, [*list(headers)[1:], *others], inputs, overwrite)

        true_colour = shown.write(layout, composite) if shown else None
        counts = write_rasters(result, info, headers, cog)

        def write_layers(map_path: Path) -> None:
            styles.write_layers(Layout(map_path), info, grid, true_colour)

        write_layers(layout.map)
        styles.write_style(layout.style, info)
        if classes:
            styles.write_style(layout.classes_style, info)
        batch.if_renamed = write_layers
        files = [file for file in layout.paths if file in batch.staged and file != layout.model]
        batch.stale += _stale(layout, info, files, inputs)
    by_class = {code: counts[code] for code in info.legend}
    return Written(files, counts["pixels"], counts["ambiguous"], counts["unknown"], by_class)


def is_written(
    result: xr.Dataset,
    path: Path,
    *,
    rgb: Any = None,
    colours: Mapping[Any, str] | None = None,
    classes: bool = False,
    cog: bool = False,
    composite: bool = False,
    overwrite: bool = False,
) -> bool:
    """Whether `write` has already made this map of a scene on disk that has not changed since."""
    layout, (_, info) = Layout(path), _prepared(result, colours, rgb)
    needed = {layout.classes: classes, layout.rgb: composite}
    needed |= {file: name in result for name, file in layout.by_class.items()}
    files = [layout.layers, layout.style, *(file for file, wanted in needed.items() if wanted)]
    if not info.scene or not is_map(path) or not all(map(Path.exists, files)):
        return False
    rasters = [path, *(file for file, wanted in needed.items() if wanted)]
    if not all(is_intact(raster) or is_readable(raster) for raster in rasters):
        return False
    earlier = open_map(path)
    same = replace(MapInfo.of(earlier), model=None) == replace(info.moved(Path(), Path()), model=None)
    # The change time as well, since copying a file can keep its modification time.
    inputs = [Path(file).stat() for file in inputs_of(result) if Path(file).exists()]
    fresh = all(max(file.st_mtime, file.st_ctime) <= path.stat().st_mtime for file in inputs)
    return same and fresh and (not cog or is_cog(path))


def write_classes(
    result: PathLike | xr.Dataset,
    path: PathLike,
    *,
    colours: Mapping[Any, str] | None = None,
    cog: bool = False,
    overwrite: bool = False,
) -> Path:
    """Write one band of integer class codes, with a colour table and a QGIS style.

    Rejected pixels are no-data, so that other tools do not count them as a class. The options
    are those of `write`.

    Returns the raster's path.

    >>> hc.write_classes(result, "out/classes.tif").name
    'classes.tif'
    """
    result, info = _prepared(result, colours)
    inputs = inputs_of(result)
    if source := Provenance.of(result).map:
        inputs += [str(source), str(style_of(source))]
    path = check_output(path, inputs, is_ours, overwrite)
    check_output(style_of(path), inputs, is_ours, overwrite)
    with together(path) as batch:
        write_rasters(result, info, {path: class_header(Grid.of(result), info)}, cog)
        styles.write_style(style_of(path), info)
        batch.stale += caches_of(path)
    return path


def _prepared(
    source: PathLike | xr.Dataset, colours: Mapping[Any, str] | None, rgb: Any = None
) -> tuple[xr.Dataset, MapInfo]:
    result = checked_result(source)
    info = MapInfo.of(result)
    if rgb is not None:
        info = replace(info, rgb=rgb.split(",") if isinstance(rgb, str) else [str(band) for band in rgb])
    return result, replace(info, colours=info.colours | chosen_colours(info.legend, colours))


def _stale(layout: Layout, info: MapInfo, renewed: list[Path], inputs: list[str]) -> list[Path]:
    """What an earlier map of this name left that would not fit the new one."""
    earlier = [layout.rgb_link, layout.rgb, *layout.by_class.values()]
    if layout.map.exists():
        # A report may have been written for the new map before the map itself.
        ahead = layout.report.exists() and info.signature.encode() in first_bytes(layout.report)
        earlier += [layout.picture] + [layout.report] * (not ahead or owns(layout, layout.picture))
    unused = [path for path in earlier if path not in renewed and not any(same_file(path, i) for i in inputs)]
    stale = [path for path in unused if owns(layout, path)]
    for path in (layout.classes, *layout.by_class.values()):
        if path not in renewed + stale and part_tags(path, path.suffixes[-2][1:]):
            warn(f"{path} is in use or has been changed, so it stays as it was and does not show this map.")
    rasters = [path for path in stale + renewed if path.suffix.lower() in (".tif", ".tiff", ".vrt")]
    return stale + [cache for path in rasters for cache in caches_of(path)]

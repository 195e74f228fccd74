"""A map in a form to hand to somebody else."""

import tempfile
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import xarray as xr

from ..core.addresses import paths_among
from ..core.errors import InputError, listing, warn
from ..core.files import PathLike, check_output, replacing
from ..core.provenance import Provenance
from ..core.results import MapInfo, inputs_of
from ..maps.finished_files import SUFFIXES, write_finished
from ..maps.finishing import FinishedMap
from ..maps.map_reader import checked_result, scene_at_hand
from ..maps.map_writer import write
from ..maps.rethresholding import model_at_hand
from ..maps.side_files import Layout
from ..model.calibrated import Model
from ..scenes.scene import open_scene


def export(
    map: xr.Dataset | PathLike,
    path: PathLike,
    min_area: float | None = None,
    *,
    scene: Any = None,
    model: Model | PathLike | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a finished map for somebody else, as a raster, polygons or an archive, styled for QGIS.

    In a finished map, ambiguous pixels have their best class, unknown ground is a class called "unknown",
    and only no-data is empty. No export holds the model, which knows where the labels lay, or names a folder.

    Parameters
    ----------
    path
        `.tif` gives one band of classes. `.gpkg`, `.shp`, `.geojson`, `.fgb` and `.parquet` give a polygon
        for each patch, with `class`, `code`, `hectares`, mean `confidence` and the share `rejected`.
        `.zip` packs the four-band map with its class raster, true colour and report.
    min_area
        In hectares. Smaller patches join the class with which they share the longest border. An archive
        gets the finished raster as well, and its other files stay as they are.
    scene, model
        For an archive's true colour and report, if they are not where the map says.
    overwrite
        Also replace a file that is not an earlier export, or that has been changed.

    Returns
    -------
    The file's path.

    Examples
    --------
    >>> hc.export(result, "out/land-cover.gpkg", min_area=1).name
    'land-cover.gpkg'
    >>> hc.export(result, "out/to-send.zip").name
    'to-send.zip'
    """
    result = checked_result(map)
    if (suffix := Path(path).suffix.lower()) not in (*SUFFIXES, ".zip"):
        raise InputError(
            f"Cannot tell from its name what {path} is to be. End it in {listing(SUFFIXES)} or .zip."
        )
    finished = FinishedMap(result, min_area)
    inputs = [*inputs_of(result), *paths_among(map, scene, model, Provenance.of(result).map)]
    if suffix != ".zip":
        return write_finished(finished, path, inputs, overwrite)
    path = check_output(path, inputs, _is_our_archive, overwrite)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        layout = Layout(Path(folder, f"{path.stem}.tif"))
        _write_folder(result, layout, scene, model)
        if min_area is not None:
            write_finished(finished, layout.map.with_suffix(".finished.tif"))
        with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
            for file in sorted(Path(folder).iterdir()):
                archive.write(file, file.name)
            archive.comment = _listing_checksum(archive)
    return path


def _write_folder(result: xr.Dataset, layout: Layout, scene: Any, model: Model | PathLike | None) -> None:
    from .report_page import write_report  # Matplotlib is slow to import

    info = MapInfo.of(result)
    scene = scene_at_hand(result) if scene is None else open_scene(scene)
    bare = Provenance.of(result).attach(
        result, replace(info, scene=[], scene_options={}, model=None).to_json()
    )
    written = write(bare, layout.map, scene=scene, classes=True, composite=True)
    if layout.rgb.exists():
        shown = layout.rgb if scene is None else scene
        write_report(
            layout.map, layout.report, scene=shown, model=model_at_hand(result, model), written=written
        )
    else:
        warn("The map's scene was not found, so there is no true colour and no report. Give the scene.")


def _listing_checksum(archive: zipfile.ZipFile) -> bytes:
    members = repr([(member.filename, member.CRC) for member in archive.infolist()])
    return b"written by hyperclass, checksum %08x" % zlib.crc32(members.encode())


def _is_our_archive(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.comment == _listing_checksum(archive)
    return False

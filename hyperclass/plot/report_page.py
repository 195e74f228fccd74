"""One self-contained HTML page about a map, to hand to a colleague.

It names files without their folders, and says nothing of where the labels lay.
"""

import platform
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from pyproj.exceptions import ProjError

from .. import __version__
from ..assessment.expectation import ExpectedAccuracy, expected_if_known
from ..core.errors import listing
from ..core.files import PathLike, check_output, replacing
from ..core.provenance import PATH_OPTIONS, Provenance
from ..core.results import MapInfo, inputs_of
from ..geo.grid import Grid, transformer
from ..maps.map_rasters import write_rasters
from ..maps.map_reader import checked_result, scene_of
from ..maps.map_writer import Written
from ..maps.ownership import is_ours
from ..maps.rethresholding import model_at_hand
from ..model.calibrated import Model
from ..model.report_cautions import losses
from ..model.scene_match import bands_used
from ..scenes.description import describe, understood
from ..scenes.scene import date_of, provenance_of
from .comparison import compare
from .page import pictures, sections
from .page.checks import Checks
from .page.elements import bullets, definitions, joined, paragraphs, tag
from .page.opening import Opening

LIBRARIES = ("numpy", "numba", "scikit-learn", "xarray", "dask", "rasterio")
SCENE_FACTS = ("Sensor or format", "Dates", "Wavelengths", "Units", "Filled")
PLAIN_NAMES = ("map", "report")  # of a file, which say nothing in a title


def write_report(
    result: xr.Dataset | PathLike,
    path: PathLike,
    *,
    scene: Any = None,
    model: Model | PathLike | None = None,
    figure: Figure | None = None,
    written: Written | None = None,
    expected: ExpectedAccuracy | None = None,
    overwrite: bool = False,
) -> Path:
    """Write one HTML page on what a map shows, how good it is, its weak classes and what to do next.

    Parameters
    ----------
    scene, model
        By default those that the result names. If the model is gone, the page names no weak classes.
    figure, written, expected
        What `plot.compare`, `write` and `expected_accuracy` returned for this result. Each saves a pass.
    overwrite
        Also replace a file that is not an earlier report, or that has been changed.

    Returns
    -------
    The page's path.

    Examples
    --------
    >>> hc.write_report(result, "out/report.html").name
    'report.html'
    """
    result = checked_result(result)
    info, scene, found = MapInfo.of(result), scene_of(result, scene), model_at_hand(result, model)
    inputs = [Provenance.of(result).map, *inputs_of(result), *provenance_of(scene).files]
    inputs += [found.path, *found.inputs] if found else []
    path = check_output(path, filter(None, inputs), is_ours, overwrite)
    if written is None:
        counts = write_rasters(result, info, {}, cog=False)
        by_class = {code: counts[code] for code in info.legend}
        written = Written([], counts["pixels"], counts["ambiguous"], counts["unknown"], by_class)

    expected = expected or expected_if_known(result)
    checks = Checks.of(found, info.thresholds) if found else None
    title = _title(path, Grid.of(result), info, scene)
    notes = [note for note in found.report.notes if note not in losses([note])] if found else []
    versions = {"hyperclass": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta name="map" content="{info.signature}">',
        tag("title", title),
        f"<style>{Path(sections.__file__).with_name('page.css').read_text('utf-8')}</style></head><body>",
        tag("h1", title),
        Opening(info, written, expected, found, checks).html(),
        pictures.maps(figure or compare(scene, result, figure=Figure()), info),
        sections.shares(written, info),
        sections.held_out(checks) if checks else "",
        sections.bands(found.report.bands) if found else "",
        joined(tag("h2", "Notes from training"), bullets(notes)) if notes else "",
        tag("h2", "Terms"),
        definitions(sections.TERMS.items()),
        tag("h2", "How it was made"),
        paragraphs(expected and expected.promise.replace("Targets", "Thresholds")),
        definitions(_settings(info, scene, found).items()),
        paragraphs(", ".join(f"{name} {number}" for name, number in versions.items())),
        "</body></html>\n",
    ]
    with replacing(path, sealed=True) as partial:
        partial.write_text("\n".join(parts), "utf-8")
    return path


def _title(path: Path, grid: Grid, info: MapInfo, scene: xr.DataArray) -> str:
    """Such as "Land cover near 35.76° N, 78.69° W, 2000-05-24"."""
    subject = "Land cover" if len(info.legend) > 1 else f"Map of {listing(info.legend.values())}"
    place = _centre(grid) or (info.scene and f"in {listing(map(_name, info.scene), 1)}")
    title = ", ".join(filter(None, [f"{subject} {place or ''}".strip(), date_of(scene).replace("/", " to ")]))
    return title if path.stem.lower() in PLAIN_NAMES else f"{path.stem}: {title}"


def _centre(grid: Grid) -> str:
    """Nothing for a grid that has no place on Earth."""
    if grid.crs:
        with suppress(ProjError):
            to_degrees = transformer(grid.crs.to_wkt(), "EPSG:4326").transform
            east, north = to_degrees(*grid.transform @ (grid.width / 2, grid.height / 2))
            if np.isfinite(east + north):
                east = (east + 180) % 360 - 180
                return f"near {abs(north):.2f}° {'NS'[north < 0]}, {abs(east):.2f}° {'EW'[east < 0]}"
    return ""


def _settings(info: MapInfo, scene: xr.DataArray, model: Model | None) -> dict[str, object]:
    described, level = describe(scene), info.thresholds.min_confidence
    facts: dict[str, object] = {"Scene": listing(map(_name, info.scene)) or "not recorded"}
    facts |= {heading: described[heading] for heading in SCENE_FACTS if heading in described}
    facts |= (model.report.understood if model else {}) | understood(scene, bands_used(scene, model))
    for option, value in info.scene_options.items():
        facts[option] = _name(value) if option in PATH_OPTIONS and isinstance(value, str) else value
    if isinstance(level, dict):
        facts |= {f"min_confidence for {info.legend[code]}": f"{value:.4g}" for code, value in level.items()}
    else:
        facts["min_confidence"] = f"{level:.4g}"
    facts |= {"min_credibility": f"{info.thresholds.min_credibility:.4g}", "Model": info.model_id}
    settings = model.settings.items() if model else ()
    return facts | {
        name: (listing(value) or "none") if isinstance(value, list) else value for name, value in settings
    }


def _name(path: str) -> str:
    return PureWindowsPath(path).name  # which splits at either kind of slash

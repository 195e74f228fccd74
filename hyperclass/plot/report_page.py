"""One self-contained HTML page about a map, to hand to a colleague.

It names files without their folders, and says nothing of where the labels lay.
"""

import base64
import io
import platform
from collections.abc import Iterable, Mapping
from dataclasses import replace
from html import escape
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from .. import __version__
from ..assessment.expectation import ExpectedAccuracy, expected_if_known
from ..core.errors import listing
from ..core.files import PathLike, check_output, replacing
from ..core.palette import AMBIGUOUS, UNKNOWN, class_colours
from ..core.provenance import PATH_OPTIONS, Provenance
from ..core.results import MapInfo, inputs_of
from ..maps.map_rasters import write_rasters
from ..maps.map_reader import checked_result, scene_of
from ..maps.map_writer import Written
from ..maps.ownership import is_ours
from ..maps.rethresholding import model_at_hand
from ..model.calibrated import Model
from ..model.scene_match import bands_used
from ..scenes.description import describe, understood
from ..scenes.scene import provenance_of
from .comparison import compare
from .quality import coverage, tradeoff

LIBRARIES = ("numpy", "numba", "scikit-learn", "xarray", "dask", "rasterio")
SCENE_FACTS = ("Sensor or format", "Dates", "Wavelengths", "Units", "Filled")
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 75rem; margin: auto; padding: 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
p { max-width: 50rem }
img { max-width: 100% }
table { border-collapse: collapse; display: block; overflow-x: auto; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #e4e4e4; text-align: right }
.words th, .words td, .shares tr > :first-child { text-align: left }
i { display: inline-block; width: .9em; height: .9em; margin-right: .5em; print-color-adjust: exact }
"""


def write_report(
    result: xr.Dataset | PathLike,
    path: PathLike,
    *,
    scene: Any = None,
    model: Model | PathLike | None = None,
    figure: Figure | None = None,
    written: Written | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a map's comparison picture, classes, rejections, accuracy and settings as one HTML page.

    Parameters
    ----------
    scene, model
        By default those that the result names. If the model is gone, the page has no held-out accuracy.
    figure, written
        What `plot.compare` and `write` returned for this result. Each saves a pass over it.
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

    title = escape(f"Land-cover map: {path.stem}")
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta name="map" content="{info.signature}">',
        f"<title>{title}</title><style>{STYLE}</style></head><body><h1>{title}</h1>",
        _headline(written, info, expected_if_known(result)),
        _image(figure or compare(scene, result, figure=Figure()), "The scene beside the map's four bands"),
        *_shares(written, info),
        *(_accuracy(found) if found else []),
        "<h2>Settings</h2>",
        _facts(_settings(info, scene, found)),
        "<h2>Versions</h2>",
        _facts(
            {"hyperclass": __version__, "Python": platform.python_version()}
            | {name: version(name) for name in LIBRARIES}
        ),
        "</body></html>\n",
    ]
    with replacing(path, sealed=True) as partial:
        partial.write_text("\n".join(parts), "utf-8")
    return path


def _headline(written: Written, info: MapInfo, expected: ExpectedAccuracy | None) -> str:
    kept = sum(written.class_pixels.values()) / max(written.pixels, 1)
    text = f"Of {written.pixels:,} pixels with data, {kept:.1%} are kept, in {len(info.legend)} classes."
    return (
        f"<p><b>{escape(str(expected))}</b></p><p>{text} {expected.promise}</p>"
        if expected
        else f"<p>{text}</p>"
    )


def _shares(written: Written, info: MapInfo) -> list[str]:
    def row(colour: str, name: str, fact: object, pixels: int) -> list[str]:
        share = pixels / max(written.pixels, 1)
        return [
            f'<i style="background:{colour}"></i>{escape(name)}',
            str(fact),
            f"{pixels:,}",
            f"{share:.1%}",
        ]

    colours, thresholds = class_colours(info.legend, info.colours), info.thresholds
    kept = [row(colours[code], name, code, written.class_pixels[code]) for code, name in info.legend.items()]
    level = thresholds.min_confidence
    least = "its class's threshold" if isinstance(level, dict) else f"{level:.4g}"
    rejected = [
        row(AMBIGUOUS, "Ambiguous: two classes fit", f"confidence under {least}", written.ambiguous),
        row(
            UNKNOWN,
            "Unknown: no class fits",
            f"credibility under {thresholds.min_credibility:.4g}",
            written.unknown,
        ),
    ]
    return [
        "<h2>Classes</h2>",
        _table("shares", ["Class", "Code", "Pixels kept", "Share of the map"], kept),
        "<p>Counting pixels is no estimate of area: that takes a random sample of checked points.</p>",
        "<h2>Rejections</h2>",
        _table("shares", ["Reason", "Rule", "Pixels", "Share of the map"], rejected),
        "<p>A rejected pixel still holds its best class in the map's first band, but should not be used.</p>",
    ]


def _accuracy(model: Model) -> list[str]:
    figure = Figure((13, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    tradeoff(model, ax=left)
    coverage(model, ax=right)
    # The suspect labels are the analyst's own business, and point at single features.
    report = replace(model.report, suspects=model.report.suspects.head(0))
    return [
        "<h2>Held-out accuracy of the labels</h2>",
        "<p>These figures are of the labelled polygons, each hidden from training in turn. They are not "
        "the map's: pure ground is easier than edges and mixtures, and a rare class counts as much as "
        "it was labelled.</p>",
        _image(figure, "Accuracy against the share kept, and observed against promised coverage"),
        report._repr_html_(),
    ]


def _settings(info: MapInfo, scene: xr.DataArray, model: Model | None) -> dict[str, object]:
    described, level = describe(scene), info.thresholds.min_confidence
    facts: dict[str, object] = {"Scene": listing(map(_name, info.scene)) or "not recorded"}
    facts |= {heading: described[heading] for heading in SCENE_FACTS if heading in described}
    facts |= understood(scene, bands_used(scene, model))
    for option, value in info.scene_options.items():
        facts[option] = _name(value) if option in PATH_OPTIONS and isinstance(value, str) else value
    if isinstance(level, dict):
        facts |= {f"min_confidence for {info.legend[code]}": f"{value:.4g}" for code, value in level.items()}
    else:
        facts["min_confidence"] = f"{level:.4g}"
    facts |= {"min_credibility": f"{info.thresholds.min_credibility:.4g}", "Model": info.model_id}
    return facts | (model.settings if model else {})


def _name(path: str) -> str:
    return PureWindowsPath(path).name  # which splits at either kind of slash


def _facts(facts: Mapping[str, object]) -> str:
    return _table("words", [], ([escape(name), escape(str(value))] for name, value in facts.items()))


def _table(kind: str, headings: list[str], rows: Iterable[list[str]]) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    lines = [head, *("".join(f"<td>{cell}</td>" for cell in row) for row in rows)]
    return f'<table class="{kind}">{"".join(f"<tr>{line}</tr>" for line in lines if line)}</table>'


def _image(figure: Figure, description: str) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    encoded = base64.b64encode(picture.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'

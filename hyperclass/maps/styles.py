"""QGIS styles (.qml) and layer definitions (.qlr)."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from rasterio.crs import CRS

from ..core.palette import AMBIGUOUS, CONFIDENCE_RAMP, CREDIBILITY_RAMP, UNKNOWN, class_colours, to_rgb
from ..core.results import MapInfo
from ..geo.control import control_points
from ..geo.grid import Grid
from . import virtual_rasters
from .markup import element, save
from .side_files import Layout


class TrueColour(NamedTuple):
    title: str
    linked: bool  # to the scene's own files, or else copied
    crs: CRS | None
    limits: np.ndarray  # (3, 2): the values drawn darkest and brightest


class _Layer(NamedTuple):
    title: str
    path: Path
    crs: CRS | None
    renderer: Element
    visible: bool = True


def write_style(path: Path, info: MapInfo) -> None:
    """The default style of a raster whose first band holds class codes."""
    save(path, element("qgis", raster_style(info.legend, info.colours)))


def raster_style(legend: Mapping[int, str], colours: Mapping[int, str]) -> Element:
    return element("pipe", _classes(legend, colours))


def polygon_style(legend: Mapping[int, str], colours: Mapping[int, str]) -> Element:
    """Fills by the column `code`. Outlines would turn a map of small patches black."""
    categories, symbols = element("categories"), element("symbols")
    for number, (code, colour) in enumerate(class_colours(legend, colours).items()):
        categories.append(element("category", value=code, label=legend[code], symbol=number, render="true"))
        settings = {"color": "{},{},{},255".format(*to_rgb(colour)), "style": "solid", "outline_style": "no"}
        options = (
            element("Option", name=key, value=value, type="QString") for key, value in settings.items()
        )
        fill = element("layer", element("Option", *options, type="Map"), **{"class": "SimpleFill"})
        symbols.append(element("symbol", fill, name=number, type="fill"))
    return element("renderer-v2", categories, symbols, type="categorizedSymbol", attr="code")


def write_layers(layout: Layout, info: MapInfo, grid: Grid, true_colour: TrueColour | None) -> None:
    """The whole stack, top first."""
    save(layout.rejections, virtual_rasters.rejections(layout.map, grid, info.thresholds.min_credibility))
    crs = control_points(grid).get("crs", grid.crs)
    reasons = {1: ("Ambiguous: two classes fit", AMBIGUOUS), 2: ("Unknown: no class fits", UNKNOWN)}
    layers = [
        _Layer("Rejected", layout.rejections, crs, _paletted(reasons)),
        _Layer("Confidence", layout.map, crs, _ramp(2, CONFIDENCE_RAMP, 0.5), visible=False),
        _Layer("Credibility", layout.map, crs, _ramp(3, CREDIBILITY_RAMP, 0), visible=False),
        _Layer("Classes", layout.map, crs, _classes(info.legend, info.colours)),
    ]
    if true_colour:
        path = layout.rgb_link if true_colour.linked else layout.rgb
        layers.append(_Layer(true_colour.title, path, true_colour.crs or crs, _rgb(true_colour.limits)))
    save(layout.layers, _definition(layout.map.stem, layers))


def _definition(title: str, layers: Sequence[_Layer]) -> Element:
    tree, definitions = element("layer-tree-group", name=title, checked="Qt::Checked"), element("maplayers")
    for layer in layers:
        key = layer.title.lower().replace(" ", "_")
        wkt = layer.crs.to_wkt() if layer.crs else ""
        checked = "Qt::Checked" if layer.visible else "Qt::Unchecked"
        tree.append(
            element(
                "layer-tree-layer", id=key, name=layer.title, checked=checked, expanded=int(layer.visible)
            )
        )
        definitions.append(
            element(
                "maplayer",
                element("id", text=key),
                element("layername", text=layer.title),
                element("datasource", text=f"./{layer.path.name}"),
                element("provider", text="gdal"),
                # Given only an EPSG code, QGIS loads the layer but cannot reproject it.
                element("srs", element("spatialrefsys", element("wkt", text=wkt))),
                element("pipe", layer.renderer),
                type="raster",
            )
        )
    return element("qlr", element("layer-tree-group", tree), definitions)


def _classes(legend: Mapping[int, str], chosen: Mapping[int, str]) -> Element:
    colours = class_colours(legend, chosen)
    return _paletted({code: (name, colours[code]) for code, name in legend.items()})


def _paletted(entries: Mapping[int, tuple[str, str]]) -> Element:
    palette = (
        element("paletteEntry", value=value, label=label, color=colour)
        for value, (label, colour) in sorted(entries.items())
    )
    return element("rasterrenderer", element("colorPalette", *palette), type="paletted", band=1)


def _ramp(band: int, colours: Sequence[str], low: float) -> Element:
    stops = (
        element("item", value=value, label=f"{value:.2f}", color=colour)
        for value, colour in zip(np.linspace(low, 1, len(colours)), colours, strict=True)
    )
    return element(
        "rasterrenderer",
        element("rastershader", element("colorrampshader", *stops, colorRampType="INTERPOLATED")),
        type="singlebandpseudocolor",
        band=band,
        classificationMin=low,
        classificationMax=1,
    )


def _rgb(limits: Iterable[Sequence[float]]) -> Element:
    stretches = (
        element(
            f"{channel}ContrastEnhancement",
            element("minValue", text=low),
            element("maxValue", text=high),
            element("algorithm", text="StretchToMinimumMaximum"),
        )
        for channel, (low, high) in zip(("red", "green", "blue"), limits, strict=True)
    )
    return element("rasterrenderer", *stretches, type="multibandcolor", redBand=1, greenBand=2, blueBand=3)

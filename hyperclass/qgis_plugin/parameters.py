"""A command's arguments and options as Processing parameters, and their values as its words."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from qgis import core

from . import layer_files

Spec = dict[str, Any]  # of one parameter, as cli/tool_list.py describes it
LAYER_KINDS = ("rasters", "raster", "map", "features")
_LABELS = ("LABELS", "REFERENCE")
_SOURCES = core.QgsProcessing.SourceType
_NUMBERS = core.QgsProcessingParameterNumber.Type


def with_raster_labels(specs: list[Spec]) -> list[Spec]:
    """QGIS crashes if the layer whose columns it lists is a raster, so labels get a second parameter."""
    found = []
    for spec in specs:
        if spec["name"] in _LABELS:
            title = f"Or {spec['title'].lower()} as a raster or spectral library"
            found.append(spec | {"required": False, "title": f"{spec['title']} as polygons or points"})
            found.append(found[-1] | {"name": f"{spec['name']}_RASTER", "kind": "raster", "title": title})
        else:
            found.append(spec)
    return found


def definition(spec: Spec, specs: list[Spec]) -> core.QgsProcessingParameterDefinition:
    name, kind, many = spec["name"], spec["kind"], spec["many"]
    common = {"name": name, "description": _label(spec), "optional": not spec["required"]}
    if kind == "output":
        made = _destination(spec["choices"], common)
    elif kind == "rasters":
        made = core.QgsProcessingParameterMultipleLayers(layerType=_SOURCES.TypeRaster, **common)
    elif kind in ("map", "raster"):
        made = core.QgsProcessingParameterRasterLayer(**common)
    elif kind == "features" and many:
        made = core.QgsProcessingParameterMultipleLayers(layerType=_SOURCES.TypeVector, **common)
    elif kind == "features":
        shapes = _SOURCES.TypeVectorPolygon if name in ("AOI", "MASK", "PARCELS") else _SOURCES.TypeVector
        made = core.QgsProcessingParameterFeatureSource(types=[shapes], **common)
    elif kind == "column":
        labels = next(other["name"] for other in specs if other["name"] in _LABELS)
        made = core.QgsProcessingParameterField(parentLayerParameterName=labels, **common)
    elif kind == "model":
        made = core.QgsProcessingParameterFile(fileFilter="Models (*.model);;All files (*)", **common)
    elif kind == "file":
        made = core.QgsProcessingParameterFile(**common)
    elif kind == "crs":
        made = core.QgsProcessingParameterCrs(**common)
    elif kind == "flag":
        made = core.QgsProcessingParameterBoolean(name, _label(spec), defaultValue=False)
    elif kind in ("integer", "number"):
        number = _NUMBERS.Integer if kind == "integer" else _NUMBERS.Double
        made = core.QgsProcessingParameterNumber(type=number, defaultValue=spec["default"], **common)
    elif kind == "choice":
        made = core.QgsProcessingParameterEnum(options=spec["choices"], usesStaticStrings=True, **common)
    else:
        made = core.QgsProcessingParameterString(**common)
    made.setHelp(spec["help"])
    if spec["advanced"]:
        made.setFlags(made.flags() | core.QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return made


def _label(spec: Spec) -> str:
    """It begins with the option's name, which is what messages and the manual call it."""
    title, hint = spec["title"], spec["help"].rstrip(".")
    if spec["required"] or spec["kind"] in (*LAYER_KINDS, "output"):
        return title
    return hint if re.match(rf"{title}\b", hint) else f"{title}: {hint[0].lower()}{hint[1:]}"


def _destination(suffixes: list[str], common: dict[str, Any]) -> core.QgsProcessingDestinationParameter:
    if suffixes == ["tif"]:
        return core.QgsProcessingParameterRasterDestination(**common)
    if suffixes == ["gpkg"]:
        return core.QgsProcessingParameterVectorDestination(**common)
    formats = ";;".join(f"{suffix.upper()} files (*.{suffix})" for suffix in suffixes)
    return core.QgsProcessingParameterFileDestination(fileFilter=formats, **common)


def texts(
    spec: Spec,
    defined: core.QgsProcessingParameterDefinition,
    values: dict[str, Any],
    context: core.QgsProcessingContext,
    feedback: core.QgsProcessingFeedback,
) -> list[str]:
    """What the command is given for a parameter: nothing if it is not set."""
    kind, value, read = spec["kind"], values.get(spec["name"]), core.QgsProcessingParameters
    if kind == "output":
        return [path] if (path := read.parameterAsOutputLayer(defined, values, context)) else []
    given = list(_items(value, context))
    if kind in LAYER_KINDS:
        return [layer_files.path_of(item, spec, context, feedback) for item in given]
    if not given:
        return []
    value = given[0]
    if kind == "flag":
        return ["yes"] if read.parameterAsBoolean(defined, value, context) else []
    if kind == "integer":
        return [str(read.parameterAsInt(defined, value, context))]
    if kind == "crs":
        crs = read.parameterAsCrs(defined, value, context)
        return [crs.authid() if crs.authid().startswith("EPSG") else crs.toWkt()] if crs.isValid() else []
    if kind == "choice" and isinstance(value, int):  # as scripts give other tools' choices
        return [spec["choices"][value]]
    return [str(item) for item in given]


def _items(value: Any, context: core.QgsProcessingContext) -> Iterator[Any]:
    """A model may give lists within a list, and a dialog an expression."""
    if isinstance(value, core.QgsProperty):
        value = value.value(context.expressionContext())[0]
    if isinstance(value, list):
        for item in value:
            yield from _items(item, context)
    elif is_set(value):
        yield value


def is_set(value: object) -> bool:
    return not (value is None or value == core.NULL or (isinstance(value, (str, list)) and not value))

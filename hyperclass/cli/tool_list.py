"""The commands as the QGIS plugin's tools, so that a new option is a new parameter there too."""

import inspect
import re
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from typer.models import ArgumentInfo

from .app import app

# A tool's title and help, where the command's own would speak of things that a dialog lacks.
WORDS = {
    "map": (
        "Map a scene",
        "Learns the classes from your labels and maps the scene. Doubtful pixels are rejected, and the log "
        "says how accurate the map is likely to be.\n"
        "The scene is one raster, its band files, or its dates. The labels are polygons or points with a "
        "column of classes, unsaved edits included.\n"
        "The model and a report are saved beside the map.",
    ),
    "train": ("Train a model", "Learns the classes from labels on one scene or several, and saves a model."),
    "adapt": (
        "Adapt a model to another scene",
        "Fits a model to another day's scene. A few points, drawn at random on it and labelled, help.",
    ),
    "classify": ("Classify with a model", "Maps a scene with a saved model. For many, run it as a batch."),
    "rethreshold": (
        "Rethreshold a map",
        "Rejects more or fewer pixels, without the scene. Give thresholds or one target, from 0 to 1.\n"
        "All but the credibility can be set by class: water=0.95,forest=0.9.",
    ),
    "change": ("Change between two maps", "Maps where the evidence shows a change, with a from-to table."),
    "export": (
        "Export a finished map",
        "Gives ambiguous pixels their best class, and merges small patches. By the output's format, the "
        "result is a raster, polygons, or a ZIP with the map's styles and report.",
    ),
    "assess": (
        "Assess accuracy and area",
        "Compares a map with reference labels. Checked points from Sample also give areas with error bars.",
    ),
    "sample": (
        "Sample points to check or label",
        "Draws random points to validate the map, or the places most worth labelling next.\n"
        "Edit the layer, and pick each point's class from the list. Type any other class in new_class.",
    ),
    "parcels": ("Summarise by parcel", "Gives each polygon its majority class and the area of each class."),
    "info": ("Describe a scene, model or map", "Shows in the log what hyperclass understands of a file."),
}
SPELLINGS = {"AOI": "Area of interest", "CRS": "CRS", "RGB": "RGB", "COG": "COG", "P_VALUES": "P-values"}
# What a parameter's type does not tell: by its name, or else by its placeholder in --help.
KINDS = {
    "rasters": ("SCENE",),
    "map": ("MAP", "BEFORE", "AFTER"),
    "features": ("LABELS", "MORE_LABELS", "CALIBRATION", "REFERENCE", "PARCELS", "AOI", "MASK"),
    "column": ("FIELD", "GROUP"),
    "model": ("MODEL",),
    "crs": ("CRS",),
    "file": ("FILE",),
}
TYPES = {bool: "flag", int: "integer", float: "number"}
# The options that are not folded away under "Advanced parameters".
PLAIN = {"FIELD", "LABELS", "AOI", "PURPOSE", "SIZE", "LEVEL", "MIN_AREA"}
THRESHOLDS = {"MIN_CONFIDENCE", "MIN_CREDIBILITY", "MAX_ERROR", "MIN_PRECISION", "MIN_RECALL"}


def tools() -> Iterator[dict[str, Any]]:
    for command in app.registered_commands:
        assert command.name and command.callback
        if command.name != "qgis-plugin":
            defined = inspect.signature(command.callback).parameters.values()
            own = command.name.replace("-", " ").capitalize(), inspect.getdoc(command.callback)
            title, help = WORDS.get(command.name, own)
            yield {
                "command": command.name,
                "title": title,
                "help": help,
                "parameters": [_parameter(command.name, item) for item in defined if item.name != "as_json"],
            }


def _parameter(command: str, defined: inspect.Parameter) -> dict[str, Any]:
    held, info = get_args(defined.annotation)
    if isinstance(held, UnionType):
        (held,) = set(get_args(held)) - {NoneType}
    if isinstance(info, ArgumentInfo):
        option, negation, name = None, "", str(info.metavar)
    else:  # in an annotation, Typer keeps an option's first name as its default
        option = info.default if isinstance(info.default, str) else f"--{defined.name.replace('_', '-')}"
        option, _, negation = option.partition("/")
        name = option.removeprefix("--").replace("-", "_").upper()
    form, required = info.metavar or "", defined.default is defined.empty
    choices = form.split("|") if re.fullmatch(r"[a-z]+(\|[a-z]+)+", form) else []
    choices = ["yes", "no"] if negation else choices  # a tick box could not leave it to the library
    known = (kind for key in (name, form) for kind, keys in KINDS.items() if key in keys)
    kind = "choice" if choices else TYPES.get(held) or next(known, "text")
    many = get_origin(held) is list
    kind = "raster" if kind == "rasters" and not many else kind
    plain = not option or name in PLAIN | {"OUTPUT"} or (command == "rethreshold" and name in THRESHOLDS)
    return {
        "name": name,
        "title": _title(name, form),
        "option": option,
        "negation": negation,
        "kind": "output" if name == "OUTPUT" else kind,
        "help": info.help,
        "many": many,
        "required": required,
        "advanced": not plain,
        "default": None if required else defined.default,
        "choices": _suffixes(form, info.help) if name == "OUTPUT" else choices,
    }


def _title(name: str, form: str) -> str:
    if name == "OUTPUT":
        return f"Output {form.partition('.')[0].lower()}"
    return SPELLINGS.get(name, name.replace("_", " ").capitalize())


def _suffixes(form: str, help: str) -> list[str]:
    """The formats that an output's help names, the usual one first."""
    return ["model"] if form == "MODEL" else list(dict.fromkeys(re.findall(r"\.([a-z]+)", f"{form} {help}")))

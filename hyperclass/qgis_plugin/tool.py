"""One command as a Processing tool."""

from __future__ import annotations

from html import escape
from pathlib import Path
from typing import Any

from qgis import core
from qgis.PyQt.QtGui import QIcon

from .loading import load_when_done
from .parameters import LAYER_KINDS, definition, is_set, texts, with_raster_labels
from .runner import run

ICON = str(Path(__file__).with_name("icon.svg"))
# What the modeller can use besides OUTPUT: its kind, its label, and the commands whose result has it.
_OUTPUTS = {
    "MODEL": (core.QgsProcessingOutputFile, "Model", ["map"]),
    "REPORT": (core.QgsProcessingOutputHtml, "Report", ["map"]),
    "EXPECTED_ACCURACY": (
        core.QgsProcessingOutputNumber,
        "Expected accuracy",
        ["map", "classify", "rethreshold", "expected-accuracy"],
    ),
    "OVERALL_ACCURACY": (core.QgsProcessingOutputNumber, "Overall accuracy", ["assess"]),
}


class Tool(core.QgsProcessingAlgorithm):
    def __init__(self, tool: dict[str, Any]) -> None:
        super().__init__()
        self.tool, self.command, self.specs = tool, tool["command"], with_raster_labels(tool["parameters"])

    def createInstance(self) -> Tool:
        return Tool(self.tool)

    def name(self) -> str:
        return self.command.replace("-", "_")

    def displayName(self) -> str:
        return self.tool["title"]

    def shortHelpString(self) -> str:
        return escape(self.tool["help"], quote=False)

    def tags(self) -> list[str]:
        return ["hyperclass", "classification", "land cover", self.command]

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def initAlgorithm(self, configuration: object = None) -> None:
        for spec in self.specs:
            self.addParameter(definition(spec, self.specs))
        if self.command == "export":  # QGIS offers to open only an output that is always a raster, or never
            self.addParameter(core.QgsProcessingParameterBoolean("OPEN", "Open the result", True))
        for name, (kind, label, commands) in _OUTPUTS.items():
            if self.command in commands:
                self.addOutput(kind(name, label))

    def checkParameterValues(
        self, values: dict[str, Any], context: core.QgsProcessingContext
    ) -> tuple[bool, str]:
        """The command reads products, globs and spectral libraries, which QGIS would refuse as layers."""
        for spec in self.specs:
            defined, value = self.parameterDefinition(spec["name"]), values.get(spec["name"])
            is_ours = spec["kind"] in LAYER_KINDS and is_set(value)
            if not is_ours and not defined.checkValueIsAcceptable(value, context):
                return False, f"Incorrect parameter value for {spec['name']}"
        return True, ""

    def processAlgorithm(
        self, values: dict[str, Any], context: core.QgsProcessingContext, feedback: core.QgsProcessingFeedback
    ) -> dict[str, Any]:
        given = {
            spec["name"]: texts(spec, self.parameterDefinition(spec["name"]), values, context, feedback)
            for spec in self.specs
        }
        result = run([self.command, *self._words(given)], feedback)[0]
        path = next(iter(given.get("OUTPUT", [])), None)
        feedback.setProgress(100)
        if path and context.willLoadLayerOnCompletion(path):
            load_when_done(path, result, context.layersToLoadOnCompletion()[path], context)
        elif self._opens_export(values, context) and path and not path.lower().endswith(".zip"):
            details = core.QgsProcessingContext.LayerDetails("Finished map", context.project(), "OUTPUT")
            load_when_done(path, result, details, context)
        overall = (result.get("expected_accuracy") or {}).get("overall")
        found = result | {"output": path, "expected_accuracy": overall}
        return {output.name(): found.get(output.name().lower()) for output in self.outputDefinitions()}

    def _words(self, given: dict[str, list[str]]) -> list[str]:
        options, arguments = [], []
        for spec in self.tool["parameters"]:
            own, raster = given[spec["name"]], given.get(f"{spec['name']}_RASTER", [])
            if own and raster:
                raise core.QgsProcessingException(
                    f"Give {spec['title']} as a layer or as a raster, not both."
                )
            if spec["required"] and not own + raster:
                raise core.QgsProcessingException(f"{spec['title']} is empty. Choose a layer or a file.")
            for text in own + raster:
                if not spec["option"]:
                    arguments.append(text)
                elif spec["kind"] == "flag" or spec["negation"]:
                    options.append(spec["negation"] if text == "no" else spec["option"])
                else:
                    options.append(f"{spec['option']}={text}")
        return [*options, "--", *arguments]

    def _opens_export(self, values: dict[str, Any], context: core.QgsProcessingContext) -> bool:
        asked = self.command == "export" and self.parameterAsBoolean(values, "OPEN", context)
        return asked and context.project() is not None

"""Put a result in the project, styled."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from qgis import core

_OURS = "hyperclass/output"  # a property of the layers that show an output: its path
_waiting: set[_Arrangement] = set()  # QGIS does not keep their Python side alive


def load_when_done(
    path: str, result: dict[str, Any], details: Any, context: core.QgsProcessingContext
) -> None:
    """As a new layer. Given only the path, QGIS would show a layer that has the file's earlier content."""
    name = Path(path).stem
    is_raster = path.lower().endswith((".tif", ".tiff"))
    layer = core.QgsRasterLayer(path, name) if is_raster else core.QgsVectorLayer(path, name)
    if "parcels" in result:
        classes = [(entry["code"], entry["name"], {"color": entry["colour"]}) for entry in result["classes"]]
        _categorise(layer, "majority_code", [*classes, ("", "no class", {"style": "no"})])
    elif "points" in result:
        ring = {"color": "transparent", "size": "4", "outline_width": "0.6"}
        states = [
            (0, "to do", ring | {"outline_color": "yellow"}),
            (1, "done", ring | {"outline_color": "cyan"}),
        ]
        _categorise(layer, """if(length(concat("class", "new_class")) > 0, 1, 0)""", states)
    context.temporaryLayerStore().addMapLayer(layer)
    arrangement = _Arrangement(path, result.get("layers"))
    _waiting.add(arrangement)
    others = {key: value for key, value in context.layersToLoadOnCompletion().items() if key != path}
    context.setLayersToLoadOnCompletion({**others, layer.id(): details})
    context.layerToLoadOnCompletionDetails(layer.id()).setPostProcessor(arrangement)


def _categorise(layer: core.QgsVectorLayer, expression: str, entries: list[tuple[Any, str, dict]]) -> None:
    symbol = type(core.QgsSymbol.defaultSymbol(layer.geometryType()))
    categories = [
        core.QgsRendererCategory(value, symbol.createSimple(look), label) for value, label, look in entries
    ]
    layer.setRenderer(core.QgsCategorizedSymbolRenderer(expression, categories))


class _Arrangement(core.QgsProcessingLayerPostProcessorInterface):
    """Runs on the main thread, once the layer is in the project."""

    def __init__(self, path: str, stack: str | None) -> None:
        super().__init__()
        self.path, self.stack = str(Path(path).absolute()), stack

    def postProcessLayer(self, layer: core.QgsMapLayer, context: Any, feedback: Any) -> None:
        project = context.project() or core.QgsProject.instance()
        if (node := project.layerTreeRoot().findLayer(layer.id())) is not None:
            parent, shown = node.parent(), self._group(project) if self.stack else None
            # QGIS adds a layer beside the one that is active, which may be in another map's group.
            place = parent if parent.customProperty(_OURS) else node
            entry = node.clone() if shown is None else shown
            place.parent().insertChildNode(place.parent().children().index(place), entry)
            if shown is not None:
                _stand_in_for_classes(layer, shown, project)
            parent.removeChildNode(node)
            self._remove_earlier(project)
            for member in [entry] if shown is None else shown.findLayers():
                member.layer().setCustomProperty(_OURS, self.path)
        _waiting.discard(self)

    def _remove_earlier(self, project: core.QgsProject) -> None:
        """Their legend may not fit the file that has replaced theirs."""
        for layer in list(project.mapLayers().values()):
            if layer.customProperty(_OURS) == self.path and not layer.isEditable():
                node = project.layerTreeRoot().findLayer(layer.id())
                group = node.parent() if node is not None else None
                project.removeMapLayer(layer.id())
                if group is not None and group.customProperty(_OURS) and not group.children():
                    group.parent().removeChildNode(group)

    def _group(self, project: core.QgsProject) -> core.QgsLayerTreeGroup | None:
        """None if the map's layer file is gone."""
        loaded, folder = core.QgsLayerTreeGroup(), Path.cwd()
        core.QgsLayerDefinition.loadLayerDefinition(self.stack, project, loaded)
        os.chdir(folder)  # older QGIS moves to the file's
        return next((group.clone() for group in loaded.children()), None)


def _stand_in_for_classes(
    layer: core.QgsMapLayer, group: core.QgsLayerTreeGroup, project: core.QgsProject
) -> None:
    """The output's own layer must stay, as QGIS and scripts hold on to it. The group takes its name."""
    twin = next(child for child in group.findLayers() if child.name() == "Classes")
    group.setName(layer.name())
    group.setCustomProperty(_OURS, True)
    group.insertLayer(group.children().index(twin), layer)
    layer.setName(twin.name())
    project.removeMapLayer(twin.layerId())

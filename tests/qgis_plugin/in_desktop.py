"""Run by QGIS's desktop: acts as an analyst, for each line [action, arguments, keywords] of its input."""

import faulthandler
import json
import os
import shutil
import sys
import time
import traceback
from pathlib import Path

import processing
import pyplugin_installer
from processing.core.ProcessingConfig import ProcessingConfig
from processing.gui.BatchAlgorithmDialog import BatchAlgorithmDialog
from processing.tools import dataobjects
from qgis import core, gui
from qgis.PyQt import QtCore, QtWidgets

project, registry = core.QgsProject.instance(), core.QgsApplication.processingRegistry()
first = []


def install(path):
    pyplugin_installer.instance().installFromZipFile(path)


def tools():
    return {
        tool.name(): {parameter.name(): parameter.type() for parameter in tool.parameterDefinitions()}
        for tool in registry.providerById("hyperclass").algorithms()
    }


def new_project(*paths):
    for old in project.mapLayers().values():
        if old.isEditable():
            old.rollBack()
    project.clear()
    first[:] = [Path(path).stem for path in paths]
    for path in paths:
        name = Path(path).stem
        if path.endswith(".gpkg"):
            project.addMapLayer(core.QgsVectorLayer(f"{path}|layername={name}", name))  # as when dropped in
        else:
            project.addMapLayer(core.QgsRasterLayer(path, name))


def layer(name):
    return project.mapLayersByName(name)[0]


def shown(node=None):
    """The layer tree: a group's content, or a layer's legend."""

    def content(child):
        if core.QgsLayerTree.isGroup(child):
            return shown(child)
        if isinstance(child.layer(), core.QgsVectorLayer):
            return [item.label() for item in child.layer().renderer().legendSymbolItems()]
        return [label for label, _ in child.layer().legendSymbologyItems()]

    return [[child.name(), content(child)] for child in (node or project.layerTreeRoot()).children()]


def added():
    """The name and content of what has joined the project's first layers."""
    (entry,) = [entry for entry in shown() if entry[0] not in first]
    return entry


def change(name, code):
    """Edit a layer, and leave the edits unsaved."""
    exec(code, {"layer": layer(name), "core": core, "project": project})


def set_variables(**variables):
    """Returns what they were."""
    earlier = {name: os.environ.pop(name, None) for name in variables}
    os.environ.update({name: value for name, value in variables.items() if value is not None})
    return earlier


def choose_environment(folder):
    ProcessingConfig.setSettingValue("HYPERCLASS_ENVIRONMENT", folder)


def selections(names, values):
    return {name: core.QgsProcessingFeatureSourceDefinition(layer(values[name]).id(), True) for name in names}


def run(tool, selected=(), cancel_at=None, **values):
    """Fill in the tool's dialog, and press Run."""
    values |= selections(selected, values)
    dialog = processing.createAlgorithmDialog(f"hyperclass:{tool}", values)
    dialog.runButton().click()
    return finish(dialog, cancel_at)


def finish(dialog, cancel_at=None):
    log, bar, progress = (
        dialog.findChild(QtWidgets.QTextEdit, "txtLog"),
        dialog.findChild(QtWidgets.QProgressBar),
        set(),
    )
    while not dialog.runButton().isEnabled():
        QtCore.QCoreApplication.processEvents()
        time.sleep(0.01)
        progress.add(bar.value())
        if cancel_at and f"\n{cancel_at}" in log.toPlainText():
            dialog.cancelButton().click()
    results = {name: value for name, value in dialog.results().items() if isinstance(value, (str, float))}
    return {"results": results, "log": log.toPlainText(), "progress": sorted(progress)}


def script(tool, selected=(), **values):
    """As from the Python console. Returns the results, or the message of a failure."""
    try:
        results = processing.run(f"hyperclass:{tool}", values | selections(selected, values))
        return {name: value for name, value in results.items() if isinstance(value, (str, float))}
    except core.QgsProcessingException as error:
        return str(error)


def batch(tool, rows):
    dialog = BatchAlgorithmDialog(registry.createAlgorithmById(f"hyperclass:{tool}"))
    panel = dialog.mainWidget()
    names = [p.name() for p in dialog.algorithm().parameterDefinitions()]
    panel.addRow(len(rows) - panel.batchRowCount())
    for number, row in enumerate(rows):
        wrappers = {
            wrapper.parameterDefinition().name(): wrapper for wrapper in panel.wrappers[number] if wrapper
        }
        for name in names:
            if name == "OUTPUT":
                panel.tblParameters.cellWidget(number + 1, panel.parameter_to_column[name]).setValue(
                    row[name]
                )
            elif name in row:
                wrappers[name].setParameterValue(row[name], dataobjects.createContext())
    panel.checkLoadLayersOnCompletion.setChecked(True)
    dialog.runButton().click()
    return finish(dialog)


def run_model(path, steps, **values):
    """Chain tools, where ["step", "NAME"] is an earlier one's output. Save the model, and run that file."""
    model, source = (
        core.QgsProcessingModelAlgorithm("chain", "tests"),
        core.QgsProcessingModelChildParameterSource,
    )
    for name, (tool, inputs) in steps.items():
        step = core.QgsProcessingModelChildAlgorithm(tool)
        step.setChildId(name)
        for key, value in inputs.items():
            linked = isinstance(value, list) and value[0] in steps
            step.addParameterSources(
                key, [source.fromChildOutput(*value) if linked else source.fromStaticValue(value)]
            )
        model.addChildAlgorithm(step)
    output = core.QgsProcessingModelOutput("result", "result")
    output.setChildId(name)
    output.setChildOutputName("OUTPUT")
    model.childAlgorithm(name).setModelOutputs({"result": output})
    model.updateDestinationParameters()
    model.toFile(path)
    saved = core.QgsProcessingModelAlgorithm()
    saved.fromFile(path)
    saved.setProvider(registry.providerById("model"))
    dialog = processing.createAlgorithmDialog(saved, {})
    dialog.runButton().click()
    return finish(dialog)


def fill_in(name, classes):
    """Pick each point's class from the drop-down of its form, and save nothing. Returns what is offered."""
    points = layer(name)
    points.startEditing()
    for number, wanted in classes.items():
        form = gui.QgsAttributeForm(points, points.getFeature(int(number)))
        box = form.findChild(QtWidgets.QComboBox, "class")
        box.setCurrentIndex(box.findText(wanted))
        form.save()
    return [box.itemText(index) for index in range(box.count())]


def symbols(name):
    """The legend's entry for each feature."""
    renderer, context = layer(name).renderer().clone(), core.QgsRenderContext()
    labels = {item.ruleKey(): item.label() for item in renderer.legendSymbolItems()}
    renderer.startRender(context, layer(name).fields())
    found = []
    for feature in layer(name).getFeatures():
        context.expressionContext().setFeature(feature)
        found += [labels[key] for key in renderer.legendKeysForFeature(feature, context)]
    renderer.stopRender(context)
    return found


def serve():
    for line in os.fdopen(0):
        faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)  # as a message box would wait
        action, arguments, keywords = json.loads(line)
        try:
            answer = json.dumps({"answer": globals()[action](*arguments, **keywords)})
        except Exception:
            answer = json.dumps({"answer": None, "failure": traceback.format_exc()})
        os.write(1, f"\n{answer}\n".encode())
        faulthandler.cancel_dump_traceback_later()
    shutil.rmtree(core.QgsProcessingUtils.tempFolder())
    os._exit(0)


QtCore.QTimer.singleShot(0, serve)

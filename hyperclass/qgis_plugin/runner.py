"""Run the command, and pass on what it says."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingException, QgsProcessingFeedback, QgsSettings
from qgis.PyQt.QtCore import QCoreApplication, QProcess, QProcessEnvironment

from .environments import launch

SETTING = "HYPERCLASS_ENVIRONMENT"  # of Processing, and a variable that overrides it
_POLL_MS, _TIDYING_MS = 50, 15_000
_ELSEWHERE = (
    "Choose the environment that has hyperclass under Settings > Options > Processing > Providers > "
    "hyperclass, or run `hyperclass qgis-plugin` in it and install the plugin again."
)


def run(words: list[str], feedback: QgsProcessingFeedback) -> list[dict[str, Any]]:
    """Returns the command's results."""
    shown = (re.sub(r"(?<=://)[^/]*@|\?.*=.*", "", word) for word in words)  # without a URL's secrets
    feedback.pushConsoleInfo(shlex.join(["hyperclass", *shown]))
    process = _started([words[0], "--json", *words[1:]])
    results, errors, steps = [], [], set()
    try:
        for event in _events(process, feedback):
            if event["event"] == "progress":
                if event["step"] not in steps:
                    steps.add(event["step"])
                    feedback.setProgressText(event["step"])
                feedback.setProgress(100 * event["done"] / max(event["total"], 1))
            elif event["event"] == "warning":
                feedback.pushWarning(event["message"])
            elif event["event"] == "result":
                results.append(event)
                feedback.pushCommandInfo(_aligned(event["text"]))
            elif "message" in event:
                errors.append(event["message"])
    finally:
        process.terminate()  # if it still runs, it removes its unfinished files
        if not process.waitForFinished(_TIDYING_MS):
            process.kill()
            process.waitForFinished()
    if feedback.isCanceled():  # returning would have QGIS load, or a model use, an earlier file of this name
        raise QgsProcessingException("Cancelled. Unfinished files were not written.")
    said = bytes(process.readAllStandardError()).decode("utf-8", "replace").strip()
    if errors or process.exitCode() or not results:
        raise QgsProcessingException("\n".join(errors) or _failure(process, said))
    if said:
        feedback.pushConsoleInfo(said)
    return results


def _started(words: list[str]) -> QProcess:
    chosen = os.environ.get(SETTING) or QgsSettings().value(f"Processing/Configuration/{SETTING}", "", str)
    python, variables = launch(chosen, os.environ)
    process, environment = QProcess(), QProcessEnvironment()
    for name, value in variables.items():
        environment.insert(name, value)
    process.setProcessEnvironment(environment)
    process.setStandardInputFile(QProcess.nullDevice())
    process.start(str(python), ["-m", "hyperclass", *words])
    if not process.waitForStarted():
        raise QgsProcessingException(f"There is no Python to run at {python}. {_ELSEWHERE}")
    return process


def _events(process: QProcess, feedback: QgsProcessingFeedback) -> Iterator[dict[str, Any]]:
    while not feedback.isCanceled():
        if process.canReadLine():
            if (line := bytes(process.readLine())).startswith(b'{"event"'):  # a library may print too
                yield json.loads(line)
        elif process.state() == QProcess.ProcessState.NotRunning:
            return
        elif not process.waitForReadyRead(_POLL_MS):
            QCoreApplication.processEvents()  # a batch may run on the thread of its Cancel button


def _failure(process: QProcess, said: str) -> str:
    """Why the command ended without a message of its own."""
    if re.search(r"No module named|No such (option|command)", said):
        lacks = f"{process.program()} has no hyperclass, or another version than this plugin's."
        return f"{lacks} {_ELSEWHERE}\n{said.splitlines()[-1]}"
    if process.exitStatus() == QProcess.ExitStatus.CrashExit:
        return f"hyperclass was stopped from outside, as happens when memory runs out.\n{said}".strip()
    return said.rpartition("\nError: ")[2] or f"{process.program()} ended without a result. {_ELSEWHERE}"


def _aligned(text: str) -> str:
    """The log is HTML, in which a run of spaces is one."""
    return re.sub(r"(?m)^ +| {2,}", lambda spaces: "\N{NO-BREAK SPACE}" * len(spaces[0]), text)

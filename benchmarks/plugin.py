"""What the QGIS plugin adds to the README's job. Run it with the Python that has QGIS:

/usr/bin/python3 benchmarks/plugin.py hyperclass.zip
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from qgis import core

DATA, ROUNDS = Path(__file__).absolute().parents[1] / "data/north_carolina", 5


def main(folder: str) -> None:
    zipfile.ZipFile(sys.argv[1]).extractall(folder)
    sys.path += [folder, f"{core.QgsApplication.pkgDataPath()}/python/plugins"]
    import hyperclass_qgis.environments
    import processing

    plugin = hyperclass_qgis.classFactory(None)
    plugin.initProcessing()
    python, variables = hyperclass_qgis.environments.launch("", os.environ)
    data = shutil.copytree(DATA, Path(folder, "data"))  # QGIS leaves statistics beside what it opens
    bands, labels = sorted(map(str, data.glob("B[1-5].tif"))), str(data / "training.gpkg")
    output = f"{folder}/map.tif"
    bare = [python, "-m", "hyperclass", "map", *bands, labels, "-o", output]
    # A layer that is not a saved file has to be copied first, which is the plugin's slower way.
    unsaved = core.QgsVectorLayer(labels).materialize(core.QgsFeatureRequest())
    values = {"SCENE": [core.QgsRasterLayer(band) for band in bands], "LABELS": unsaved, "OUTPUT": output}
    jobs = {
        "command": lambda: subprocess.run(bare, env=variables, check=True, capture_output=True),
        "plugin": lambda: processing.runAndLoadResults("hyperclass:map", dict(values)),
    }
    seconds = {name: [] for name in (*jobs, "plugin, outside the command")}
    run = hyperclass_qgis.tool.run

    def timed_run(*arguments):
        start = time.perf_counter()
        results = run(*arguments)
        inside.append(time.perf_counter() - start)
        return results

    hyperclass_qgis.tool.run, inside = timed_run, []
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - start)
        seconds["plugin, outside the command"].append(seconds["plugin"][-1] - inside[-1])
    for name, times in seconds.items():
        print(f"{name}: median {statistics.median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")
    print("Opened:", [node.name() for node in core.QgsProject.instance().layerTreeRoot().findLayers()])
    core.QgsProject.instance().clear()


application = core.QgsApplication([], False)
application.initQgis()
with tempfile.TemporaryDirectory() as scratch:
    main(scratch)
application.exitQgis()

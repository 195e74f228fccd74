"""What the QGIS plugin adds to each command. Run it with the Python that has QGIS:

    /usr/bin/python3 benchmarks/plugin.py hyperclass.zip FOLDER/small FOLDER/large

The folders are those that `interfaces.py --keep FOLDER` leaves.
"""

import os
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from qgis import core


def tools():
    """Each with its inputs as layers. Labels are unsaved, so that they have to be copied first."""
    scene, mapped = [core.QgsRasterLayer(str(Path("scene.tif").absolute()))], "map.tif"
    labels, checks, parcels = (
        core.QgsVectorLayer(f"{name}.gpkg").materialize(core.QgsFeatureRequest())
        for name in ("labels", "checks", "parcels")
    )
    return {
        "info": ({"FILE": "scene.tif"}, None),
        "map": ({"SCENE": scene, "LABELS": labels}, "tif"),
        "train": ({"SCENE": scene, "LABELS": labels}, "model"),
        "adapt": ({"MODEL": "map.model", "SCENE": scene}, "model"),
        "classify": ({"SCENE": scene, "MODEL": "map.model"}, "tif"),
        "rethreshold": ({"MAP": mapped, "MIN_CONFIDENCE": "0.9"}, "tif"),
        "expected_accuracy": ({"MAP": mapped}, None),
        "sample": ({"MAP": mapped}, "gpkg"),
        "assess": ({"MAP": mapped, "REFERENCE": checks, "SAMPLING": "random"}, "csv"),
        "parcels": ({"MAP": mapped, "PARCELS": parcels}, "gpkg"),
        "export": ({"MAP": mapped, "MIN_AREA": 0.5}, "gpkg"),
        "change": ({"BEFORE": "p.tif", "AFTER": "other.tif"}, "tif"),
    }


def main(scratch):
    zipfile.ZipFile(sys.argv[1]).extractall(scratch)
    sys.path += [scratch, f"{core.QgsApplication.pkgDataPath()}/python/plugins"]
    import hyperclass_qgis
    import processing

    plugin = hyperclass_qgis.classFactory(None)
    plugin.initProcessing()
    run, inside = hyperclass_qgis.tool.run, []

    def timed_run(*arguments):
        start = time.perf_counter()
        results = run(*arguments)
        inside.append(time.perf_counter() - start)
        return results

    hyperclass_qgis.tool.run = timed_run
    for folder in [Path(name).absolute() for name in sys.argv[2:]]:
        os.chdir(folder)
        for name, (values, suffix) in tools().items():
            values |= {"OUTPUT": f"{scratch}/{folder.name}-{name}.{suffix}"} if suffix else {}
            start = time.perf_counter()
            processing.runAndLoadResults(f"hyperclass:{name}", values)
            added, layers = time.perf_counter() - start - inside[-1], core.QgsProject.instance().count()
            print(
                f"{folder.name} {name}: {inside[-1]:.2f} s, and {added:.2f} to copy and open {layers} layers"
            )
            core.QgsProject.instance().clear()


application = core.QgsApplication([], False)
application.initQgis()
with tempfile.TemporaryDirectory() as scratch:
    main(scratch)
application.exitQgis()

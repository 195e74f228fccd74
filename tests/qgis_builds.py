"""The two builds of QGIS that the tests run."""

import os
from pathlib import Path

import pytest

BUILDS = ["Debian", "conda-forge"]


def command_in(build, program, **variables):
    """The words that start `python`, `qgis` or `qgis_process`, headless and with these variables."""
    prefix = os.environ.get("HYPERCLASS_CONDA_QGIS", "")
    # Debian's script around qgis_process gives it an option that it refuses.
    debian = Path("/usr/bin", {"python": "python3", "qgis_process": "qgis_process.bin"}.get(program, program))
    installed = debian.exists() and Path("/usr/lib/python3/dist-packages/qgis").exists()
    if not os.environ.get("CI") and not (installed if build == "Debian" else prefix):
        pytest.skip(f"{build}'s QGIS is not installed")
    # rasterio points the first two at its own copies, which QGIS's libraries may not read.
    unset = [f"-u{name}" for name in os.environ if name.startswith(("PROJ_", "GDAL_", "PYTHONPATH"))]
    # Set last, since activating conda-forge's PROJ turns the network on.
    variables = {"QT_QPA_PLATFORM": "offscreen", "PROJ_NETWORK": "OFF"} | variables
    settings = [f"{name}={value}" for name, value in variables.items()]
    if build == "Debian":
        return ["env", *unset, "PATH=/usr/bin:/bin", *settings, debian]
    return ["env", *unset, "micromamba", "run", "-p", prefix, "env", *settings, program]

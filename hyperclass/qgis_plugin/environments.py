"""The Python that runs the command, and its variables, which are not those of QGIS."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

DESCRIPTION = "tools.json"  # written when the plugin is built: the tools, the Python and its variables

# QGIS's launchers set these for its own libraries. The settings for reaching a server are the user's.
_OF_QGIS = re.compile(
    r"(?!GDAL_HTTPS?_|CPL_(VSIL|AWS|GS|AZURE)_)(PYTHON|__PYVENV|VIRTUAL_ENV|_?CONDA_|LD_|DYLD_|QT_|QGIS_"
    r"|GDAL_|OGR_|CPL_|VSI_|PROJ_|GEOTIFF_|HDF5_PLUGIN|NETCDF_PLUGIN|MPLBACKEND|PATH$)"
)
# What an installation may need of those. None can hold a secret, as the plugin stores them.
_PLACES = (
    "PATH",
    "PYTHONPATH",
    "PYTHONUSERBASE",
    "LD_LIBRARY_PATH",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "PROJ_DATA",
    "PROJ_LIB",
)
_SWITCHES = ("PYTHONNOUSERSITE", "PROJ_NETWORK", "GDAL_CACHEMAX")


def description() -> dict[str, Any]:
    return json.loads(Path(__file__).with_name(DESCRIPTION).read_text("utf-8"))


def remembered(variables: Mapping[str, str]) -> dict[str, str]:
    """Of the terminal in which the plugin is built."""
    places = {name: variables[name].split(os.pathsep) for name in _PLACES if variables.get(name)}
    return {name: variables[name] for name in _SWITCHES if name in variables} | {
        name: os.pathsep.join(str(Path(folder).absolute()) for folder in folders if folder)
        for name, folders in places.items()
    }


def python_in(environment: str) -> Path:
    """Of a virtual or conda environment's folder. The path of a Python serves too."""
    folder = Path(environment).expanduser()
    pythons = (folder / name for name in ("bin/python", "Scripts/python.exe", "python.exe", "python"))
    return next(filter(Path.is_file, pythons), folder)


def launch(environment: str, inherited: Mapping[str, str]) -> tuple[Path, dict[str, str]]:
    """The Python and its variables: of the environment that is named, or else of the remembered one."""
    if environment:
        python = python_in(environment)
        own = {"PATH": os.pathsep.join([str(python.parent), str(python.parent / "Library/bin"), os.defpath])}
    else:
        python, own = Path(description()["python"]), description()["variables"]
    kept = {name: value for name, value in inherited.items() if not _OF_QGIS.match(name)}
    # A folder called hyperclass or numpy where QGIS was started must not be imported.
    return python, kept | own | {"PYTHONSAFEPATH": "1", "PYTHONIOENCODING": "utf-8"}

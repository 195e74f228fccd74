"""The command that packs the QGIS plugin."""

import json
import os
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from .. import __version__, qgis_plugin
from ..core.errors import InputError
from ..core.files import check_output, replacing
from ..qgis_plugin.environments import DESCRIPTION, remembered
from . import options
from .app import command
from .events import tell
from .tool_list import tools

FOLDER = "hyperclass_qgis"  # QGIS imports it by this name, which must not hide the library
METADATA = f"""[general]
name=hyperclass
version={__version__}
description=Land-cover maps that say, pixel by pixel, how far they can be trusted
about=Adds hyperclass to the Processing Toolbox. It runs in the Python environment that built this plugin.
author=The hyperclass authors
category=Raster
tags=classification,land cover,remote sensing,accuracy
icon=icon.svg
qgisMinimumVersion=3.22
qgisMaximumVersion=4.99
supportsQt6=True
hasProcessingProvider=yes
"""


@command("qgis-plugin")
def build_plugin(
    path: Annotated[Path, options.output("The plugin, for QGIS's Install from ZIP.", "FILE.zip")],
    overwrite: options.Overwrite = False,
) -> None:
    """Build a QGIS plugin that runs this installation."""
    if path.suffix.lower() != ".zip":
        raise InputError(
            f"QGIS installs a plugin from a ZIP, but {path} is not named as one. End it in .zip."
        )
    path = check_output(path, (), _is_plugin, overwrite)
    description = {"python": sys.executable, "variables": remembered(os.environ), "tools": list(tools())}
    source = Path(qgis_plugin.__file__).parent
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted([*source.glob("*.py"), *source.glob("*.svg")]):
            archive.writestr(f"{FOLDER}/{file.name}", file.read_bytes())
        archive.writestr(f"{FOLDER}/metadata.txt", METADATA)
        archive.writestr(f"{FOLDER}/{DESCRIPTION}", json.dumps(description, indent=1))
    tell(
        f"Written: {path}\nIn QGIS, choose Plugins > Manage and Install Plugins > Install from ZIP. "
        f"The tools are then in the Processing Toolbox, and run with {sys.executable}.",
        output=path,
    )


def _is_plugin(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f"{FOLDER}/{DESCRIPTION}" in archive.namelist()
    return False

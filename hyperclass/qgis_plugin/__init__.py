"""Processing tools that run the `hyperclass` command.

This runs in QGIS's own Python, which may be 3.9, and imports nothing else of the package.
"""


def classFactory(iface: object) -> object:
    from .provider import Plugin

    return Plugin()

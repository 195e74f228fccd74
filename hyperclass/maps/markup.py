"""XML for QGIS and GDAL."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, indent

from ..core.files import replacing


def element(tag: str, *children: Element, text: object = None, **attributes: object) -> Element:
    node = Element(tag, {name: _legal(value) for name, value in attributes.items()})
    node.text = None if text is None else _legal(text)
    node.extend(children)
    return node


def save(path: Path, root: Element) -> None:
    indent(root)
    with replacing(path, sealed=True) as partial:
        ElementTree(root).write(partial, encoding="utf-8")


def _legal(value: object) -> str:
    """XML has no way to write control characters, and QGIS drops a whole style that holds one."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", str(value))

"""Tables and vector files cannot end in a seal, so the style beside them keeps their checksums."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from ..core.seals import checksum, is_intact
from .markup import element

_TAG = "hyperclass-file"


def receipts(style: Path, written: Mapping[Path, Path]) -> list[Element]:
    """For a new style: those of the one it replaces, and of these files, each with its temporary name."""
    sums = _kept_in(style) | {path.suffix.lower(): checksum(now) for path, now in written.items()}
    return [element(_TAG, suffix=suffix, checksum=value) for suffix, value in sums.items()]


def has_receipt(style: Path, path: Path) -> bool:
    """Whether hyperclass wrote the file, and nobody has changed it."""
    kept = _kept_in(style).get(path.suffix.lower())
    return kept is not None and kept == checksum(path)


def _kept_in(style: Path) -> dict[str, str]:
    if not (style.is_file() and is_intact(style)):
        return {}
    return {item.attrib["suffix"]: item.attrib["checksum"] for item in parse(style).iter(_TAG)}

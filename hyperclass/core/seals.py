"""A checksum at the end of a file, which shows that hyperclass wrote it and nobody has changed it.

It is an XML comment, which readers of TIFF and PNG pass over too.
"""

from pathlib import Path
from typing import BinaryIO

from isal import isal_zlib

_MARK = b"\n<!-- written by hyperclass, checksum "
_SIZE = len(_MARK) + len(b"00000000 -->\n")
_PIECE = 2**20


def seal(path: Path) -> None:
    with path.open("r+b") as file:
        file.write(_seal_of(file, path.stat().st_size))


def is_intact(path: Path) -> bool | None:
    """Whether the file is as it was sealed. None if it has no seal."""
    with path.open("rb") as file:
        if _seal_of(file, max(path.stat().st_size - _SIZE, 0)) == file.read():
            return True
        file.seek(0)
        tail = b""
        while piece := file.read(_PIECE):
            if _MARK.strip() in (tail := tail[-_SIZE:] + piece):
                return False
    return None


def checksum(path: Path) -> str:
    """For a file that cannot end in a seal, to be kept in one that can."""
    with path.open("rb") as file:
        return f"{_crc(file, path.stat().st_size):08x}"


def _seal_of(file: BinaryIO, size: int) -> bytes:
    return _MARK + b"%08x -->\n" % _crc(file, size)


def _crc(file: BinaryIO, size: int) -> int:
    crc = 0
    for start in range(0, size, _PIECE):
        crc = isal_zlib.crc32(file.read(min(_PIECE, size - start)), crc)
    return crc

"""The model file: a ZIP of NumPy arrays, one of which is JSON. Loading it runs no code."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.files import first_bytes, replacing
from ..core.limits import MAX_MODEL_BYTES

FORMAT_VERSION = 2
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError)
_NO_TABLE: dict[str, list] = {
    "index": [],
    "columns": [],
    "data": [],
    "index_names": [None],
    "column_names": [None],
}

type Arrays = dict[str, np.ndarray]


def write_model_file(path: Path, facts: dict[str, Any], arrays: Arrays) -> Path:
    text = json.dumps({"format": FORMAT_VERSION} | facts, allow_nan=False)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, facts=np.frombuffer(text.encode(), np.uint8), **arrays)  # type: ignore[arg-type]
    return path.absolute()


@contextmanager
def reading_model_file(path: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Its facts and arrays in the current format. Whatever goes wrong with them in the block is damage."""
    if not path.is_file():
        raise InputError(f"There is no model at {path}. Check the name.")
    try:
        arrays = _read(path)
        facts = json.loads(arrays.pop("facts").tobytes())
        if facts["format"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has model format {facts['format']}, and this hyperclass reads up to format "
                f"{FORMAT_VERSION}. Upgrade hyperclass."
            )
        yield _from_format_1(facts, arrays) if facts["format"] == 1 else (facts, arrays)
    except InputError:
        raise
    except (*_DAMAGE, OSError, RuntimeError, MemoryError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a hyperclass model. Give the file that training saved."
        ) from error


def is_model_file(path: Path) -> bool:
    """By the first member of its archive, whatever its suffix."""
    return path.is_file() and b"facts.npy" in first_bytes(path, 64)


def fingerprint(facts: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps([facts[key] for key in ("legend", "colours", "bands")]).encode())
    for array in arrays.values():
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _read(path: Path) -> Arrays:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_MODEL_BYTES:
            raise InputError(
                f"{path} unpacks to {size:,} bytes, and a model has at most {MAX_MODEL_BYTES:,}."
            )
        if archive.testzip():
            raise zipfile.BadZipFile
    with np.load(path, allow_pickle=False) as file:
        return dict(file)


def _from_format_1(facts: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    settings = facts["settings"]
    metrics = {"pixel": settings["metric"]} | ({"around": "matrix"} if settings["context"] > 1 else {})
    changed = {
        "id": fingerprint(facts, arrays),  # which the model's maps name
        "bands": [
            dict(zip(("label", "wavelength", "fwhm", "date"), band, strict=True)) for band in facts["bands"]
        ],
        "transforms": [{"name": "normalise"}] if settings["normalise"] else [],
        "metrics": metrics,
        "report": facts["report"] | {"understood": {}, "reliability": _NO_TABLE},
        "survey": None,
        "context": settings["context"],
        "own_vote": 0,
        "per_class": settings["per_class"],
        "locations": [
            dict(zip(("height", "width", "transform", "crs"), grid, strict=True), date="")
            for grid in facts["grids"]
        ],
    }
    return facts | changed, {name.replace("_projection.", "."): array for name, array in arrays.items()}

"""A name for each scene's map."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from ..core.addresses import is_url, without_secrets
from ..core.errors import InputError
from ..core.results import MapInfo
from ..geo.quality_layers import quality_file
from .map_reader import open_map

type Source = str | Sequence[str]  # one path, or the band files of one scene


def map_paths(sources: Sequence[Source], output: str) -> list[Path]:
    """`output` is one map's file, or a folder in which maps are named after their scenes.

    Scenes of one name are told apart by their folders, also from those of an earlier run.
    """
    folder = Path(output).expanduser()
    if names_one_file(output):
        if len(sources) > 1:
            raise InputError(
                f"There are {len(sources)} scenes, but {output} is one file. Give a folder, or add --stack "
                "if they are dates of one place."
            )
        return [folder]
    choices = [_names(source) for source in sources]
    names = [next(choice) for choice in choices]
    while True:
        uses = Counter(name.casefold() for name in names)  # many file systems ignore case
        paths = [folder / f"{name}.tif" for name in names]
        clashing = [
            index
            for index, name in enumerate(names)
            if uses[name.casefold()] > 1 or _maps_another_scene(paths[index], sources[index])
        ]
        if not clashing:
            return paths
        for index in clashing:
            names[index] = next(choices[index], f"{names[index]}_{index + 1}")


def names_one_file(output: str) -> bool:
    path = Path(output).expanduser()
    return bool(path.suffix) and not path.is_dir() and not output.endswith(("/", os.sep))


def _names(source: Source) -> Iterator[str]:
    """Ever longer names: what the scene's files share, then with the folders above it."""
    files = [Path(without_secrets(file)).absolute() for file in _files(source)]
    files = [file for file in files if not quality_file(file.name)] or files
    words = zip(*(file.stem.split("_") for file in files), strict=False)
    shared = "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, words))
    parts = [re.sub(r'[<>:"|?*]', "", part) for part in (*files[0].parent.parts[1:], shared) if part]
    return ("_".join(parts[-length:]) for length in range(1, len(parts) + 1))


def _maps_another_scene(path: Path, source: Source) -> bool:
    try:
        info = MapInfo.of(open_map(path))
    except InputError:
        return False
    earlier = [file for file in info.scene if is_url(file) or Path(file).exists()]
    return bool(earlier) and not _identities(earlier) & _identities(_files(source))


def _identities(files: Sequence[str]) -> set[object]:
    return {without_secrets(file) if is_url(file) else Path(file).resolve() for file in files}


def _files(source: Source) -> Sequence[str]:
    return [source] if isinstance(source, str) else source

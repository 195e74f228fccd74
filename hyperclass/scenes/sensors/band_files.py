"""Products that come as a file for each layer."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from ...core.errors import InputError, listing, warn
from ...geo import paths
from ...geo.cube import Cube
from ...geo.regridding import join
from .product_cubes import leaving_out, matching


@dataclass(frozen=True)
class Layers:
    """The files of a product that has one for each layer, by the layer's name in capitals."""

    given: dict[str, str]
    beside: dict[str, str]
    whole: bool = False  # whether the user gave metadata that stands for them all

    @classmethod
    def named(cls, files: Sequence[str], pattern: str, metadata: str = "") -> Self:
        """`pattern` has the groups `id` and `layer`."""
        first = matching(pattern, files[0]) or matching(metadata, files[0])
        assert first

        def layers(candidates: Sequence[str]) -> dict[str, str]:
            names = ((matching(pattern, file), file) for file in candidates)
            own = first["id"].upper()
            return {name["layer"].upper(): file for name, file in names if name and name["id"].upper() == own}

        # Of a band and a cut-out of it under a longer name, the original comes last and counts.
        beside = sorted(paths.siblings(files[0]), key=len, reverse=True)
        whole = any(matching(metadata, file) for file in files)
        return cls(layers(files), layers(beside), whole)

    def get(self, layer: str) -> str | None:
        return self.given.get(layer) or self.beside.get(layer)

    def chosen(self, bands: Collection[str]) -> dict[str, str]:
        """Some of the product's bands in the order given, and all of them in their usual order."""
        files = self.beside | self.given if self.whole else self.given
        order = files if self._picked(bands) else bands
        return {name: files[name] for name in order if name in files and name in bands}

    def _picked(self, bands: Collection[str]) -> bool:
        return not self.whole and any(name in bands and name not in self.given for name in self.beside)

    def by_default(self, cube: Cube, usual: Collection[str], flaw: str) -> Cube:
        """Drop the other bands, unless the user picked them out of the product's files."""
        unusual = [band.label not in usual for band in cube.bands]
        return cube if self._picked(usual) or all(unusual) else cube.flagging(unusual, flaw)

    def accounted(self, cube: Cube) -> Cube:
        """With a record of the layers that are neither bands nor masks."""
        unused = {
            name: file for name, file in (self.beside | self.given).items() if file not in cube.facts.files
        }
        if listed := [name for name in unused if name in self.given]:
            warn(f"These layers of {cube.facts.name} are not used as bands: {listing(listed, 6)}.")
        return leaving_out(cube, sorted(unused), "not used as a band or a mask")


def joined_bands(cubes: Sequence[Cube], where: str) -> Cube:
    if not cubes:
        raise InputError(f"{paths.shown(where)} has no band files with it. Download the whole product.")
    return join(cubes).knowing(name=paths.shown(where))

"""A STAC item as a cube. odc-stac finds its rasters, and they are read like any others."""

import re
from dataclasses import replace
from typing import Any

import odc.stac
import pystac

from ..core.bands import Band
from ..core.errors import InputError, warn
from ..core.threads import in_threads
from ..core.units import UNKNOWN_OFFSET
from ..geo.cube import Channel, Cube
from ..geo.datasets import open_ahead
from ..geo.quality_layers import quality_named
from ..geo.rasters import open_raster
from ..geo.regridding import join
from .quality_files import masked_by
from .sensors.product_cubes import filled_with, leaving_out
from .sensors.sentinel2 import ALIASES, LAND
from .sensors.sentinel2_metadata import BANDS, SCALE, Metadata

_PICTURES = {"visual", "overview", "thumbnail"}
_THERMAL = 3000  # nm


def cubes_of(items: list[pystac.Item]) -> list[Cube]:
    return in_threads(_cube, items)


def _cube(item: pystac.Item) -> Cube:
    rasters, sentinel = _rasters(item), _is_sentinel_2(item)
    quality = {key: layer for key in rasters if (layer := quality_named(re.sub(r"_\d\dm$", "", key)))}
    measured = [key for key in rasters if key not in quality]
    measured = [key for key in measured if not _is_picture(item.assets[key], key)] or measured
    spectral = [
        key
        for key in measured
        if (sentinel and _sentinel_band(key))
        or any(band.keys() & {"center_wavelength", "common_name"} for band in _stated(item.assets[key]))
    ]
    labels: dict[str, str] = {}
    for key in sorted(spectral or measured, key=lambda key: key.endswith("jp2")):  # a band may come twice
        labels.setdefault((sentinel and _sentinel_band(key)) or key, key)
    if not labels:
        raise InputError(f"The STAC item {item.id} has no raster of measurements among its assets.")
    open_ahead(rasters[key] for key in (*labels.values(), *quality))
    cubes = [_bands(rasters[key], item.assets[key], label) for label, key in labels.items()]
    cube = join(_as_sentinel_2(item, cubes) if sentinel and set(labels) <= set(BANDS) else cubes)
    if len(set(names := [band.label for band in cube.bands])) < len(names):
        cube = cube.with_channels(
            label=[
                f"{key} {band.label}" for key, own in zip(labels, cubes, strict=True) for band in own.bands
            ]
        )
    if (wavelengths := cube.bands.wavelengths) is not None:  # the order of assets means nothing
        if len(cubes) > 1:
            cube = cube.pick(wavelengths.argsort(kind="stable").tolist())
        if wavelengths.min() < _THERMAL:
            cube = cube.flagging(cube.bands.column("wavelength") > _THERMAL, "thermal")

    # Beside a mask of its own kind, a product's "cloud" is a probability.
    masks = {layer.name.lower(): key for key, layer in reversed(quality.items()) if layer.clouds}
    masks = {name: key for name, key in masks.items() if not name.startswith("cl")} or masks
    for key in masks.values():
        cube = masked_by(
            cube, _bands(rasters[key], item.assets[key], quality[key].name, scaled=False).pick([0])
        )
    unused = [key for key in rasters if key not in (*labels.values(), *masks.values())]
    moment = item.datetime or item.common_metadata.start_datetime
    return leaving_out(cube, unused, "not used as a band or a mask").knowing(
        name=item.id, kind="STAC", date=moment.date().isoformat() if moment else ""
    )


def _rasters(item: pystac.Item) -> dict[str, str]:
    """The address of each asset that is a raster."""
    bare = item.clone()
    bare.stac_extensions = []  # with them, odc-stac insists on band names and grids, which are optional
    try:
        found = {key: source.uri for (key, _), source in odc.stac.parse_item(bare).bands.items()}
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError, pystac.STACError) as error:
        raise InputError(f"Cannot make out the assets of the STAC item {item.id}: {error}") from error
    return {key: found[key].removeprefix("file://") for key in item.assets if key in found}


def _is_picture(asset: pystac.Asset, key: str) -> bool:
    return bool(_PICTURES & {*(asset.roles or ()), key.removesuffix("-jp2")})


def _stated(asset: pystac.Asset) -> list[dict[str, Any]]:
    """What is said of each band, in STAC 1.0 or 1.1, without the extensions' prefixes."""
    fields = asset.extra_fields
    lists = [fields.get(name) or [] for name in ("eo:bands", "raster:bands", "bands")]
    return [
        {
            key.removeprefix("eo:").removeprefix("raster:"): value
            for holder in (fields, *(bands[index] for bands in lists if index < len(bands)))
            for key, value in holder.items()
            if value is not None
        }
        for index in range(max(1, *map(len, lists)))
    ]


def _bands(address: str, asset: pystac.Asset, label: str, scaled: bool = True) -> Cube:
    """What the item says comes before what the file says."""
    cube, stated = open_raster(address), _stated(asset)
    stated = stated if len(stated) == len(cube.channels) else [asset.extra_fields] * len(cube.channels)

    def described(channel: Channel, facts: dict[str, Any]) -> Channel:
        own = channel.band
        name = label if len(stated) == 1 else facts.get("name") or facts.get("common_name") or own.label
        centre, width = (facts.get(key) for key in ("center_wavelength", "full_width_half_max"))
        unit = 1000 if centre and centre < 100 else 1  # micrometres, though some write nanometres
        spectrum = (
            (round(centre * unit, 4), width and round(width * unit, 4))
            if centre
            else (own.wavelength, own.fwhm)
        )
        rule = {key: float(facts[key]) for key in ("scale", "offset") * scaled + ("nodata",) if key in facts}
        return replace(channel, band=Band(name, *spectrum), **rule)  # type: ignore[arg-type]

    try:
        cube = replace(cube, channels=tuple(map(described, cube.channels, stated, strict=True)))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The STAC asset {label} states a scale, no-data value or wavelength that is no number."
        ) from error
    physical = cube.channels[0].scale != 1 or cube.reader.dtype.kind == "f"
    return cube.knowing(units="reflectance") if physical and "reflectance" in (asset.roles or ()) else cube


def _is_sentinel_2(item: pystac.Item) -> bool:
    names = (item.id, *(item.properties.get(key) for key in ("platform", "constellation")))
    return any(re.match(r"S2[A-D]_|sentinel.?2", str(name), re.IGNORECASE) for name in names)


def _sentinel_band(key: str) -> str | None:
    name = re.sub(r"(_\d\dM)?(-JP2)?$", "", key.upper())
    return name if name in BANDS else ALIASES.get(name)


def _as_sentinel_2(item: pystac.Item, cubes: list[Cube]) -> list[Cube]:
    """Under the rules for its offset that hold for downloaded band files."""
    metadata = Metadata(item.id, "", item.to_dict(transform_hrefs=False), None)
    stored, scaled = [], []
    for cube in cubes:
        label, own = str(cube.bands[0].label), cube.channels[0]
        centre, width = BANDS[label]
        cube = cube.with_channels(wavelength=own.band.wavelength or centre, fwhm=own.band.fwhm or width)
        cube = cube.flagging([label not in LAND and len(cubes) > 3], "made to measure the atmosphere")
        if cube.reader.dtype.kind == "f":
            stored.append(cube)
            scaled.append(cube)
            continue
        cube = filled_with(cube, 0)
        stored.append(bare := cube.with_channels(scale=1, offset=0).knowing(units=UNKNOWN_OFFSET))
        ruled = metadata.scaled(bare, cube.facts.files[0]) if own.scale in (1, SCALE) else bare
        scaled.append(metadata.scaled(cube, "") if ruled is bare and own.scale != 1 else ruled)
    if any(cube.facts.units == UNKNOWN_OFFSET for cube in scaled) or metadata.is_belied(scaled):
        warn(
            f"The STAC item {item.id} does not settle whether 1000 was added to its values, so they stay as "
            "stored. State `scale` and `offset`."
        )
        return stored
    return scaled

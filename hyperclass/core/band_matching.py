"""Find one set of bands among another: a model's in a scene, or a scene's in a library."""

import re
from typing import NamedTuple

import numpy as np

from .bands import Bands
from .errors import InputError, listing, warn
from .periods import on_calendar
from .spectrum import is_spectrum, resampling_weights, unbroken_runs

BROAD = 40.0  # nm, the width assumed for a multispectral band that states none


class Match(NamedTuple):
    indices: list[int]  # of the offered bands
    weights: np.ndarray | None  # (wanted, indices), where bands must be resampled


class _Found(NamedTuple):
    sources: list[dict[int, float]]  # for each wanted band, the offered bands' weights; empty if missing
    doubt: str = ""


def match(wanted: Bands, offered: Bands, *, source: str = "the scene", quiet: bool = False) -> Match:
    """Find the wanted bands among those that `source` offers: by wavelength, else by name, else in order.

    Dates are paired in order. A missing band is an InputError. A match that could not be checked, or
    that is only approximate, gives a warning unless `quiet`.
    """
    found = _by_date(wanted, offered, source) if wanted.dates or offered.dates else _find(wanted, offered)
    if missing := [band for band, sources in zip(wanted, found.sources, strict=True) if not sources]:
        raise InputError(
            f"{len(wanted)} bands are needed and {source} has {len(offered)}. "
            f"Missing: {listing(missing, 5)}. It has {listing(offered, 5)}. "
            "Supply the missing bands (ask with `bands` for any that are dropped by default), "
            "or train on those that both have, with `shared_with`."
        )
    if found.doubt and not quiet:
        warn(f"The bands of {source} {found.doubt}")
    if all(len(sources) == 1 for sources in found.sources):
        indices = [index for sources in found.sources for index in sources]
        if len(set(indices)) == len(indices):
            return Match(indices, None)
    indices = sorted({index for sources in found.sources for index in sources})
    return Match(
        indices, np.array([[sources.get(index, 0.0) for index in indices] for sources in found.sources])
    )


def covered(wanted: Bands, offered: Bands) -> Bands:
    """Those of the wanted bands whose wavelengths the offered ones give."""
    known = wanted.where(band.wavelength for band in wanted)
    if not known or not any(band.wavelength for band in offered):
        return Bands()
    return known.where(_find(known, offered).sources)


def _by_date(wanted: Bands, offered: Bands, source: str) -> _Found:
    count, given = len(wanted.dates), len(offered.dates)
    if max(count, 1) != max(given, 1):
        advice = (
            "Map one date at a time, or give dates=False for files that the model knows as plain bands."
            if count < 2
            else "Give all the dates of the season together, and state them in `dates` if their names do not."
            if not on_calendar(offered.dates) or given < 2
            else "This model matches dates in order, so give as many, or train it again on dated scenes."
        )
        raise InputError(f"The number of dates must be {count or 1}, and {source} has {given or 1}. {advice}")
    pairs = zip(wanted.by_date()[: count or 1], offered.by_date(), strict=False)
    parts: list[tuple] = [(_find, ours, theirs) for ours, theirs in pairs]
    if count:
        layers = ([i for i, band in enumerate(bands) if not band.date] for bands in (wanted, offered))
        parts.append((_find_layers, *layers))
    return _in_parts(wanted, offered, parts)


def _in_parts(wanted: Bands, offered: Bands, parts: list[tuple]) -> _Found:
    """Each part is a way to find bands, the indices of those wanted, and of those to look among."""
    sources: list[dict[int, float]] = [{} for _ in wanted]
    doubt = ""
    for find, ours, theirs in parts:
        found = find(Bands(wanted[i].undated for i in ours), Bands(offered[i].undated for i in theirs))
        for index, shares in zip(ours, found.sources, strict=True):
            sources[index] = {theirs[part]: weight for part, weight in shares.items()}
        doubt = doubt or found.doubt
    return _Found(sources, doubt)


def _find_layers(wanted: Bands, offered: Bands) -> _Found:
    """By name, which may have gained or lost words; failing that, as many in order."""
    words = [[set(re.split(r"[\W_]+", str(band.key))) for band in bands] for bands in (wanted, offered)]
    shape = len(wanted), len(offered)
    alike = np.array([[ours <= theirs or theirs <= ours for theirs in words[1]] for ours in words[0]], bool)
    extra = np.array([[len(ours ^ theirs) for theirs in words[1]] for ours in words[0]])
    pairs = _pair(alike.reshape(shape), extra.reshape(shape), {})
    lost, spare = (
        [i for i in range(shape[0]) if i not in pairs],
        sorted({*range(shape[1])} - {*pairs.values()}),
    )
    guessed = dict(zip(lost, spare, strict=True)) if len(lost) == len(spare) else {}
    taken = listing(f"{offered[j]} for {wanted[i]}" for i, j in guessed.items())
    pairs |= guessed
    return _Found(
        [{pairs[i]: 1.0} if i in pairs else {} for i in range(len(wanted))],
        taken and f"have other names than the model's layers. Check that it is right to take {taken}.",
    )


def _find(wanted: Bands, offered: Bands) -> _Found:
    (ours, layers), (theirs, others) = (
        [[i for i, band in enumerate(bands) if bool(band.wavelength) == known] for known in (True, False)]
        for bands in (wanted, offered)
    )
    if ours and theirs:
        return _in_parts(wanted, offered, [(_by_wavelength, ours, theirs), (_find_layers, layers, others)])

    by_key = {band.key: index for index, band in enumerate(offered)}
    by_label = {band.label: index for index, band in enumerate(offered)}
    places = [by_label.get(band.label, by_key.get(band.key)) for band in wanted]
    sources = [{} if place is None else {place: 1.0} for place in places]
    if (
        wanted.named
        and any(sources)
        and not all(sources)
        and (found := _across_files(wanted, offered, places))
    ):
        return found
    if wanted.named and any(sources):
        # B4 is red on Landsat 8 and near infrared on Landsat 7.
        numbered = any(re.fullmatch(r"b\d+", str(band.key)) for band in wanted)
        one_sided = (wanted.wavelengths is None) != (offered.wavelengths is None)
        doubt = (
            "were matched by name. Without wavelengths it could not be checked that the sensor is the same."
        )
        return _Found(sources, doubt if numbered and one_sided else "")
    if len(wanted) == len(offered) and not all(sources):
        sources = [{index: 1.0} for index in range(len(wanted))]
    elif wanted.named and not offered.named and len(offered) < len(wanted):
        sources = [{index: 1.0} if index < len(offered) else {} for index in range(len(wanted))]
    doubt = (
        "were taken in file order, which could not be checked: there are no names or wavelengths to compare."
    )
    return _Found(sources, doubt if len(offered) > 1 else "")


def _across_files(wanted: Bands, offered: Bands, places: list[int | None]) -> _Found | None:
    """Beside a layer, a scene's bands are called after its file, as "may 1", and next year's file differs."""
    lost, spare = [i for i, at in enumerate(places) if at is None], sorted({*range(len(offered))} - {*places})
    ours, theirs = (
        [str(bands[i].label).partition(" ")[2].split()[-1:] for i in own]
        for bands, own in ((wanted, lost), (offered, spare))
    )
    if ours != theirs or not all(ours):
        return None
    pairs = dict(enumerate(places)) | dict(zip(lost, spare, strict=True))
    return _Found([{int(place or 0): 1.0} for place in pairs.values()])


def _by_wavelength(wanted: Bands, offered: Bands) -> _Found:
    centres, others = wanted.column("wavelength"), offered.column("wavelength")
    distance = np.abs(centres[:, None] - others)
    widths, other_widths = _widths(wanted)[:, None], _widths(offered)
    narrower, wider = np.minimum(widths, other_widths), np.maximum(widths, other_widths)
    same_label = np.array([band.key for band in wanted], object)[:, None] == [band.key for band in offered]
    spectrum = is_spectrum(others)

    same = distance <= np.maximum(0.6, narrower / 10)
    if spectrum:  # a broad band is more than the narrow one at its centre
        same &= ~(wanted.column("fwhm")[:, None] > 2 * other_widths) | (same_label & (distance == 0))
    elif wanted.named:  # twin satellites differ a little
        same |= same_label & (distance <= wider / 2)
    pairs = _pair(same, distance - 1e-6 * same_label, {})
    sources = [{pairs[i]: 1.0} if i in pairs else {} for i in range(len(wanted))]

    if spectrum:
        runs = unbroken_runs(others, offered.column("fwhm"))
        for i in set(range(len(wanted))) - set(pairs):
            width = wanted[i].fwhm or (widths[i, 0] if is_spectrum(centres) else 0)
            rows = (resampling_weights(centres[i], width, others, run) for run in runs)
            if (row := next((row for row in rows if row is not None), None)) is not None:
                sources[i] = {int(j): float(row[j]) for j in np.flatnonzero(row)}
        return _Found(sources)

    # Another sensor's band can stand in. Within one sensor, a neighbour cannot.
    if (
        wanted.named
        and pairs
        and all(same_label[i, j] for i, j in pairs.items())
        and _agree(same_label, same)
    ):
        return _Found(sources)
    near = _pair((distance <= wider / 2) & (wider <= 5 * narrower), distance, pairs)
    stand_ins = [f"{offered[near[i]]} for {wanted[i]}" for i in sorted(set(near) - set(pairs))]
    doubt = f"are another sensor's, and {len(stand_ins)} match only roughly: {listing(stand_ins, 4)}."
    return _Found(
        [{near[i]: 1.0} if i in near else {} for i in range(len(wanted))], doubt if stand_ins else ""
    )


def _agree(same_label: np.ndarray, same: np.ndarray) -> bool:
    """Whether every name that both sides use means the same band to both."""
    return bool(same[same_label].all())


def _widths(bands: Bands) -> np.ndarray:
    centres, fwhm = bands.column("wavelength"), bands.column("fwhm")
    spacing = np.median(np.diff(np.sort(centres))) if is_spectrum(centres) else BROAD
    return np.where(fwhm > 0, fwhm, spacing)


def _pair(allowed: np.ndarray, distance: np.ndarray, pairs: dict[int, int]) -> dict[int, int]:
    """Add the closest allowed pairs, using no band twice."""
    pairs, taken = dict(pairs), set(pairs.values())
    for i, j in np.argwhere(allowed)[np.argsort(distance[allowed], kind="stable")].tolist():
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs

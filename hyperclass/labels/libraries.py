"""Labelled spectra: tables with one in each row or column, and the libraries of ENVI and EnMAP-Box."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.band_matching import covered, match
from ..core.bands import Band, Bands
from ..core.coding import Coding
from ..core.errors import InputError, Notes, listing, warn
from ..core.limits import check_band_count
from ..core.wavelengths import in_nanometres, number_list
from ..geo import envi
from ..geo.quality_layers import quality_named
from ..geo.tables import bare_name, column_like, is_wavelength_heading, numbers, read_text_table
from .columns import class_column
from .features import counted, label_rows
from .legend import Legend
from .profiles import profile_of
from .repeats import repeats
from .samples import Samples

_NUMBER = r"\d+(?:[\s']\d{3})?(?:[.,]\d+)?(?:e[+-]?\d+)?"
_WAVELENGTH = re.compile(rf"(?:x|wl|nm)?[ _]?({_NUMBER})[ _]*(nm|[uµμ]m)?", re.IGNORECASE)
_POSITION = re.compile(r"band[ _]?(\d+)", re.IGNORECASE)
FILL = -1e30  # USGS marks a deleted value with -1.23e34


class Library(NamedTuple):
    name: str
    attributes: pd.DataFrame
    values: np.ndarray  # (spectra, bands)
    bands: Bands


def table_library(table: pd.DataFrame, name: str, field: str | None, group: str | None) -> Library:
    """Split a table into its attributes and its bands."""
    if library := _in_columns(table, name):
        return library
    spoken_for = [column_like(table, [column]) for column in (field, group) if column]
    numeric = [c for c in table.columns if c not in spoken_for and _is_band(c, table[c])]
    headings = [str(column) for column in numeric]
    # Bands are named to a pattern (B2, B8A; 450, 455) where other measurements are not.
    pattern = pd.Series([re.sub(rf"{_NUMBER}(a$)?", "#", h.lower()) for h in headings], dtype=str)
    if len(numeric) and (alike := pattern == pattern.mode()[0]).sum() > max(2, 0.75 * len(numeric)):
        numeric = [column for column, is_alike in zip(numeric, alike, strict=True) if is_alike]
    if len(numeric) < 2:
        raise InputError(
            f"{name} has neither coordinates (columns longitude and latitude, or x and y) nor a column "
            f"for each band. Its columns are: {listing(table.columns, 20)}."
        )
    return Library(name, table.drop(columns=numeric), numbers(table[numeric], name), _bands_headed(numeric))


def profile_libraries(table: pd.DataFrame, column: str, name: str) -> list[Library]:
    """One for each set of bands among the profiles in this column."""
    profiles = [profile_of(cell) or {} for cell in table[column]]
    sets: dict[tuple, list[int]] = {}
    for row, own in enumerate(profiles):
        sets.setdefault((len(own.get("y", ())), own.get("xUnit"), *own.get("x", ())), []).append(row)
    if empty := sets.pop((0, None), None):
        warn(f"{name}: skipped {counted(table.index[empty])} with no readable spectrum in '{column}'.")
    attributes, libraries = pd.DataFrame(table.drop(columns=[column, "geometry"], errors="ignore")), []
    for (width, unit, *centres), rows in sets.items():
        values = np.array([profiles[row]["y"] for row in rows])
        for own, row in zip(values, rows, strict=True):
            if len(good := profiles[row].get("bbl", ())) == width:
                own[np.equal(good, 0)] = np.nan
        libraries.append(Library(name, attributes.iloc[rows], values, _bands_at(centres, width, unit)))
    return libraries


def envi_library(path: str) -> Library:
    """Classes come from the table of the same name beside it, or else from the spectra's names."""
    try:
        header = envi.EnviHeader.read(envi.header_file(path) or f"{path}.hdr")
        reader = header.reader(path)
        _, count, width = reader.shape
        names = [name.strip() for name in header["spectra_names"].split(",")]
        table = pd.DataFrame({"class": _stems(names)}, range(count))
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"Cannot read the spectral library {path}: it is cut short, or its header is missing or "
            f"incomplete ({error}). Copy both files again."
        ) from error
    rule = 1 / header.number("reflectance_scale_factor", 1), 0, header.number("data_ignore_value")
    coding = Coding(*np.array(rule, np.float32)[:, None])
    values = coding.decode(reader.read([0], slice(0, count, 1), slice(0, width, 1)))[0]
    centres, widths, good = (number_list(header.get(key, "")) for key in ("wavelength", "fwhm", "bbl"))
    if len(good) == width:
        values[:, np.equal(good, 0)] = np.nan
    if (beside := Path(path).with_suffix(".csv")).exists():
        table = _attributes_of(names, beside)
    bands = in_nanometres(_numbered(width), centres, widths, header.get("wavelength_units"))
    return Library(Path(path).name, table.set_axis(table.index + 1), values, bands)


def label_spectra(
    libraries: list[Library], field: str | None, group: str | None, legend: Legend, notes: Notes, alone: bool
) -> Samples:
    """With the legend's provisional codes. Unless they are `alone`, they may lack the columns named."""
    libraries = _on_common_bands(libraries)
    first, _, _, bands = libraries[0]
    check_band_count(len(bands), first)
    tables, spectra = [], []
    for source, (name, table, values, _) in enumerate(libraries):
        named, grouped = (c if alone or (c and column_like(table, [c])) else None for c in (field, group))
        column = class_column(table, named, name, ignore=[group and column_like(table, [group])])
        rows = label_rows(table, name, column, grouped, legend, notes)
        tables.append(rows.assign(source=source))
        spectra.append(values[rows.index])
    rows, values = pd.concat(tables), np.concatenate(spectra).astype(np.float32)

    measured = np.isfinite(values).mean(axis=0) > 0.5
    if not measured.all():
        lacking = listing(bands.where(~measured))
        notes.warn(f"Dropped {(~measured).sum()} bands that are bad or that most spectra lack: {lacking}.")
    whole = np.isfinite(values[:, measured]).all(axis=1) & measured.any()
    if not whole.any():
        raise InputError(f"Every spectrum in {first} has missing values. Remove the bands that have gaps.")
    for source, ids in rows[~whole].groupby("source")["feature"]:
        notes.warn(f"{libraries[source].name}: skipped {counted(ids)} with missing values.")
    rows, values = rows[whole], values[whole][:, measured]

    stated = pd.factorize(rows["group"])[0]
    copies = np.unique(values, axis=0, return_inverse=True)[1]  # a repeated spectrum is no new evidence
    if bands.spectral and (stated < 0).any():
        copies = repeats(values, rows["code"].to_numpy())
    groups = pd.factorize(np.where(stated >= 0, -1 - stated, copies))[0]
    rows = rows.assign(group=groups, row=np.arange(len(rows)))
    rows = rows.assign(scene=0, col=0, date="", weight=1.0, calibrates=True, designed=False).reset_index(
        drop=True
    )
    return Samples(rows, [], {}, {}, notes, legend.fields, legend.worded, values, bands.where(measured))


def _on_common_bands(libraries: list[Library]) -> list[Library]:
    """All on those bands of the coarsest that the others cover, and without fill."""
    libraries = [one._replace(values=np.where(one.values > FILL, one.values, np.nan)) for one in libraries]
    if len({library.bands for library in libraries}) == 1:
        return libraries
    good = [np.isfinite(library.values).mean(axis=0) > 0.5 for library in libraries]
    offered = [library.bands.where(own) for library, own in zip(libraries, good, strict=True)]
    bands = min(offered, key=len)
    for library, own in zip(libraries, offered, strict=True):
        if own.wavelengths is None or not (bands := covered(bands, own)):
            raise InputError(
                f"{library.name} has other bands than the other spectra, and no wavelengths in common to "
                "resample them by. Give all the same bands."
            )
    resampled = []
    for library, chosen, own in zip(libraries, good, offered, strict=True):
        indices, weights = match(bands, own, source=library.name)
        values = library.values[:, chosen][:, indices]
        resampled.append(
            library._replace(values=values if weights is None else values @ weights.T, bands=bands)
        )
    return resampled


def _in_columns(table: pd.DataFrame, name: str) -> Library | None:
    """If one column has the wavelengths and each other a spectrum, whose heading is its class."""
    axis = next((column for column in table.columns[:2] if is_wavelength_heading(column)), None)
    if axis is None or not _is_band("", table[axis]):
        return None
    skipped = r"(band|channel|index|fwhm|unnamed)(?![a-z]).*"
    columns = [c for c in table.columns if c != axis and not re.fullmatch(skipped, str(c).lower())]
    centres = numbers(table[[axis]], name)[:, 0]
    if len(np.unique(centres)) < len(centres) / 2:
        raise InputError(
            f"{name} repeats its wavelengths. Give each spectrum a column of its own, beside one column of "
            "wavelengths."
        )
    known = np.isfinite(centres)
    attributes = pd.DataFrame({"class": _stems(map(str, columns))}, range(1, len(columns) + 1))
    bands = _bands_at(centres[known], known.sum(), None)
    return Library(name, attributes, numbers(table[columns], name)[known].T, bands) if columns else None


def _bands_at(centres: Any, count: int, unit: str | None) -> Bands:
    counting = len(centres) > 1 and centres[0] in (0, 1) and (np.diff(centres) == 1).all()
    return _numbered(count) if counting else in_nanometres(_numbered(count), centres, (), unit)


def _stems(names: Iterable[str]) -> list[str]:
    """Without any final number: "soil 2" is of the class soil."""
    return [re.sub(r"[\s_#.-]*\d+$", "", name) or name for name in names]


def _is_band(heading: object, column: pd.Series) -> bool:
    if re.fullmatch(r"f?id|index|class|label|code|group", bare_name(heading)) or re.search(
        r"[\W_](id|code)$", str(heading).lower()
    ):
        return False
    if quality_named(heading):
        return False
    cells = column.dropna().head(50).astype(str).str.normalize("NFKC")
    return bool(cells[cells != ""].str.match(r"[+\-\N{MINUS SIGN}]?[.,]?\d[\d.,eE+\-\s']*$").mean() > 0.5)


def _bands_headed(columns: list) -> Bands:
    headings = [str(column) for column in columns]
    if all(positions := [_POSITION.fullmatch(heading) for heading in headings]):
        return Bands(Band(int(match[1])) for match in positions if match)
    if all(matches := [_WAVELENGTH.fullmatch(heading) for heading in headings]):
        centres = np.array([float(re.sub(r"[\s']", "", m[1]).replace(",", ".")) for m in matches if m])
        if centres.max() >= 300:  # 1,650 is 1650 nm, whether its mark is one of thousands or of decimals
            centres = np.where(centres < 15, np.round(centres * 1000, 6), centres)
        return _bands_at(centres, len(centres), None)
    return Bands(map(Band, headings))


def _numbered(count: int) -> Bands:
    return Bands(map(Band, range(1, count + 1)))


def _attributes_of(names: list[str], path: Path) -> pd.DataFrame:
    """The table's rows in the order of the spectra."""
    table = read_text_table(path)
    key = column_like(table, ["spectra names", "name"])
    if key and table[key].is_unique and table[key].isin(names).any():
        return table.set_index(key).reindex(names).reset_index(drop=True)
    if len(table) != len(names):
        raise InputError(f"{path} has {len(table)} rows for {len(names)} spectra. Give it one for each.")
    return table.reset_index(drop=True)

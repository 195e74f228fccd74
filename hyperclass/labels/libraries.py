"""Labelled spectra: tables with a column for each band, and ENVI spectral libraries."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.bands import Band, Bands
from ..core.errors import InputError, listing
from ..core.limits import MAX_BANDS
from ..geo.tables import numbers, read_text_table
from .columns import class_column, column_like, plain
from .features import counted, label_rows
from .legend import Legend
from .samples import Notes, Spectra

_WAVELENGTH = re.compile(r"(?:x|wl|nm)?[ _]?(\d+(?:[.,]\d+)?(?:e\+?\d+)?)[ _]*(nm|[uµμ]m)?", re.IGNORECASE)
_POSITION = re.compile(r"band[ _]?(\d+)", re.IGNORECASE)
_ENVI_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4"}

Library = tuple[str, pd.DataFrame, np.ndarray, Bands]  # name, attributes, values and their bands


def table_library(table: pd.DataFrame, name: str, field: str | None, group: str | None) -> Library:
    """Split a table into its attributes and its bands."""
    spoken_for = [column_like(table, [column]) for column in (field, group) if column]
    numeric = [c for c in table.columns if c not in spoken_for and _is_band(c, table[c])]
    headings = [str(column) for column in numeric]
    # Bands are named to a pattern (B2, B8A; 450, 455) where other measurements are not.
    pattern = pd.Series([re.sub(r"\d+([.,]\d+)?(a$)?", "#", h.lower()) for h in headings], dtype=str)
    if len(numeric) and (alike := pattern == pattern.mode()[0]).sum() > max(2, 0.75 * len(numeric)):
        numeric = [column for column, is_alike in zip(numeric, alike, strict=True) if is_alike]
    if len(numeric) < 2:
        raise InputError(
            f"{name} has neither coordinates (columns longitude and latitude, or x and y) nor a column "
            f"for each band. Its columns are: {listing(table.columns, 20)}."
        )
    return name, table.drop(columns=numeric), numbers(table[numeric], name), _bands_headed(numeric)


def envi_library(path: Path) -> Library:
    """Classes come from the table of the same name beside it, or else from the spectra's names."""
    path = path.with_suffix(".sli") if path.suffix.lower() == ".hdr" and path.stem[-4:] != ".sli" else path
    path = path.with_suffix("") if path.suffix.lower() == ".hdr" else path
    beside = Path(f"{path}.hdr")
    try:
        text = (beside if beside.exists() else path.with_suffix(".hdr")).read_text("utf-8-sig")
        entries = re.findall(r"^\s*([^=\n]+?)\s*=\s*(?:\{([^}]*)\}|(.*))", text, re.MULTILINE)
        header = {key.lower(): (braced or bare).strip() for key, braced, bare in entries}
        shape = int(header["lines"]), int(header["samples"])
        dtype = "<>"[int(header.get("byte order", 0))] + _ENVI_TYPES[int(header["data type"])]
        values = np.fromfile(path, dtype, offset=int(header.get("header offset", 0))).astype(float)
        values = values[: shape[0] * shape[1]].reshape(shape)
        centres, widths, good = (
            np.array(header[key].split(","), float).reshape(shape[1]) if key in header else None
            for key in ("wavelength", "fwhm", "bbl")
        )
        values[values == float(header.get("data ignore value", "nan"))] = np.nan
        values /= float(header.get("reflectance scale factor", 1))
        names = [name.strip() for name in header["spectra names"].split(",")]
        table = pd.DataFrame({"class": [re.sub(r"[\s_#-]*\d+$", "", n) or n for n in names]}, range(shape[0]))
    except (OSError, KeyError, ValueError, IndexError) as error:
        raise InputError(
            f"Cannot read the spectral library {path}: it is cut short, or its header is missing or "
            f"incomplete ({error}). Copy both files again."
        ) from error
    if path.with_suffix(".csv").exists():
        table = _attributes_of(names, path.with_suffix(".csv"))
    if good is not None:
        values[:, good == 0] = np.nan
    table.index += 1
    return (
        path.name,
        table,
        values,
        _bands_at(centres, widths) if centres is not None else _numbered(shape[1]),
    )


def label_spectra(
    libraries: list[Library], field: str | None, group: str | None, legend: Legend, notes: Notes
) -> Spectra:
    first, _, _, bands = libraries[0]
    if len(bands) > MAX_BANDS:
        raise InputError(f"{first} has {len(bands)} bands; the limit is {MAX_BANDS}. Resample it first.")
    tables, spectra = [], []
    for name, table, values, own in libraries:
        if own != bands:
            raise InputError(f"{name} has other bands than {first}. Resample them to the same bands first.")
        column = class_column(table, field, name, ignore=[group and column_like(table, [group])])
        rows = label_rows(table, name, column, group, legend, notes)
        tables.append(rows.assign(source=name))
        spectra.append(values[rows.index])
    rows, values = pd.concat(tables), np.concatenate(spectra).astype(np.float32)

    measured = np.isfinite(values).mean(axis=0) > 0.5
    if not measured.all():
        lacking = listing(band for band, kept in zip(bands, measured, strict=True) if not kept)
        notes.warn(f"Dropped {(~measured).sum()} bands that are bad or that most spectra lack: {lacking}.")
    whole = np.isfinite(values[:, measured]).all(axis=1) & measured.any()
    if not whole.any():
        raise InputError(f"Every spectrum in {first} has missing values. Remove the bands that have gaps.")
    for name, ids in rows[~whole].groupby("source")["feature"]:
        notes.warn(f"{name}: skipped {counted(ids)} with missing values.")
    rows, values = rows[whole], values[whole][:, measured]

    final, names, colours = legend.settle(rows["code"].tolist())
    stated = pd.factorize(rows["group"])[0]
    copies = np.unique(values, axis=0, return_inverse=True)[1]  # a repeated spectrum is no new evidence
    return Spectra(
        values=values,
        bands=Bands(band for band, kept in zip(bands, measured, strict=True) if kept),
        codes=rows["code"].map(final).to_numpy(),
        groups=pd.factorize(np.where(stated >= 0, -1 - stated, copies))[0],
        features=rows["feature"].to_numpy(),
        legend=names,
        colours=colours,
        notes=list(notes),
        worded=legend.worded,
    )


def _is_band(heading: object, column: pd.Series) -> bool:
    if re.fullmatch(r"f?id|index|class|label|code|group", plain(heading)) or re.search(
        r"[\W_](id|code)$", str(heading).lower()
    ):
        return False
    cells = column.dropna().head(50).astype(str).str.normalize("NFKC")
    return bool(cells[cells != ""].str.match(r"[+\-\N{MINUS SIGN}]?[.,]?\d[\d.,eE+\-\s']*$").mean() > 0.5)


def _bands_headed(columns: list) -> Bands:
    headings = [str(column) for column in columns]
    if all(positions := [_POSITION.fullmatch(heading) for heading in headings]):
        return Bands(Band(int(match[1])) for match in positions if match)
    if all(matches := [_WAVELENGTH.fullmatch(heading) for heading in headings]):
        centres = np.array([float(match[1].replace(",", ".")) for match in matches if match])
        counting = centres[0] in (0, 1) and (np.diff(centres) == 1).all()
        return _numbered(len(centres)) if counting else _bands_at(centres, None)
    return Bands(map(Band, headings))


def _bands_at(centres: np.ndarray, widths: np.ndarray | None) -> Bands:
    unit = 1000 if centres.max() < 100 else 1  # micrometres
    fwhm = [None] * len(centres) if widths is None else (widths * unit).round(6).tolist()
    return Bands(map(Band, range(1, len(centres) + 1), (centres * unit).round(6).tolist(), fwhm))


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

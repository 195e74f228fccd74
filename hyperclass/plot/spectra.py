"""Values over wavelength. A model may be its path."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from ..core.bands import Bands
from ..core.errors import listing
from ..core.files import PathLike
from ..core.palette import CLASS_COLOURS, class_code, class_colours
from ..core.periods import days_of
from ..core.spectrum import MIN_BANDS, is_spectrum, unbroken_runs
from ..model.calibrated import Model, load_model
from ..model.explanation import Explanation, explain
from .legends import Entries, axes, class_entries, fonts, keyed, plain

RIVALS = 3  # classes whose nearest prototype is drawn beside a pixel
MOST_TICKS = 16


def prototypes(
    model: Model | PathLike, *, classes: Iterable[int | str] | str | int | None = None, ax: Axes | None = None
) -> Axes:
    """The prototypes as spectra, in their classes' colours. `classes` picks some, by name or code.

    Returns the axes.

    >>> ax = hc.plot.prototypes(model, classes="water")
    """
    model = load_model(model)
    wanted = [classes] if isinstance(classes, str | int) else model.legend if classes is None else classes
    codes = [class_code(model.legend, name) for name in wanted]
    colours, spectra = class_colours(model.legend, model.colours), model.prototypes
    drawn, along = axes(ax), BandAxis(model.bands)
    for code, spectrum in zip(spectra["label"].values.tolist(), spectra.values, strict=True):
        if code in codes:
            along.line(drawn, spectrum, color=colours[code], linewidth=0.9, alpha=0.85)
    along.label(drawn, _units(model))
    return keyed(drawn, class_entries(model.legend, model.colours, codes), widen=ax is None)


def relevances(model: Model | PathLike, *, ax: Axes | None = None) -> Axes:
    """How much each band matters. Returns the axes.

    >>> ax = hc.plot.relevances(model)
    """
    model = load_model(model)
    ax, along = axes(ax, (7, 3)), BandAxis(model.bands)
    ax.bar(
        along.places,
        model.relevances.values,
        along.bar_width,
        color=CLASS_COLOURS[0],
        linewidth=0,
        snap=False,
    )
    along.label(ax, "Relevance", layers=True)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax


def pixel(scene: Any, model: Model | PathLike, row: int, col: int, *, ax: Axes | None = None) -> Axes:
    """One pixel's spectrum against the nearest prototypes of the classes that fit it best.

    Returns the axes.

    >>> ax = hc.plot.pixel(scene, model, row=200, col=200)
    """
    model = load_model(model)
    explanation = explain(scene, model, row, col)
    drawn = axes(ax)
    return keyed(drawn, draw_explanation(drawn, model, explanation), widen=ax is None)


def draw_explanation(ax: Axes, model: Model, explanation: Explanation) -> Entries:
    along, colours = BandAxis(model.bands), class_colours(model.legend, model.colours)
    entries: Entries = [(along.line(ax, explanation.spectrum, color="black", zorder=3), "This pixel")]
    fits = {code: p for code, p in explanation.p_values.items() if np.isfinite(p)}
    for code in sorted(fits, key=lambda code: -fits[code])[:RIVALS]:
        line = along.line(ax, model.prototypes.values[explanation.nearest[code]], color=colours[code])
        entries.append((line, plain(model.legend[code], 26)))
    along.label(ax, _units(model))
    return entries


class BandAxis:
    """Where each band lies along x, and which runs of bands a line may join.

    The spectra of a few dates lie side by side, and so do the bands' curves over a season of many.
    """

    def __init__(self, bands: Bands) -> None:
        self._bands, self._series = bands, bands.series()
        self._over_time = (
            self._series.size == len(bands.measured()) and len(bands.dates) > self._series.shape[1]
        )
        self.places = np.empty(len(bands))
        self._runs: list[np.ndarray] = []
        # Layers such as height have no wavelength or date, and stand to the right.
        self._layers = sorted(set(range(len(bands))) - set(bands.measured()))
        groups = (
            self._series.T if self._over_time else bands.by_date()[: len(bands.dates)] or [bands.measured()]
        )
        for turn, members in enumerate(map(np.array, groups)):
            if self._over_time:
                places, runs = days_of(bands.dates), [np.arange(len(members))]
            else:
                places, runs = _arranged(Bands(bands[index].undated for index in members))
            if len(bands.dates) > 1:
                places = turn + 0.8 * (places - (places.max() + places.min()) / 2) / (np.ptp(places) or 1)
            self.places[members] = places
            self._runs += [members[run] for run in runs]
        if self._layers:
            spectrum = self.places[bands.measured()]
            step = (np.ptp(spectrum) or spectrum[0]) / MOST_TICKS
            self.places[self._layers] = spectrum.max() + step * np.arange(2, 2 + len(self._layers))

    @property
    def bar_width(self) -> float:
        steps = np.diff(np.unique(self.places))
        return 0.8 * float(np.quantile(steps, 0.2, method="lower")) if len(steps) else 0.8

    def line(self, ax: Axes, values: np.ndarray, **style: Any) -> Line2D:
        """Broad bands get a marker each, as does a band that stands alone between gaps."""
        order = np.concatenate([[*run, -1] for run in self._runs])
        x, y = (np.append(along, np.nan)[order] for along in (self.places, values))
        broad = max(map(len, self._runs)) < MIN_BANDS
        marked = broad | np.isin(order, [run[0] for run in self._runs if len(run) == 1])
        return ax.plot(x, y, marker="o" if marked.any() else "", markersize=2.5, markevery=marked, **style)[0]

    def label(self, ax: Axes, values: str, layers: bool = False) -> None:
        """Only with `layers` are those drawn too, which takes values of one unit."""
        ax.set_ylabel(plain(values, 40), fontfamily=fonts())
        title, ticks = self._scale(ax)
        names = [self._bands[index].label for index in self._layers]
        if names and layers:
            own = self.places[self._bands.measured()]
            ticks = ticks or {tick: f"{tick:g}" for tick in ax.get_xticks() if own.min() <= tick <= own.max()}
            ticks |= dict(zip(self.places[self._layers], names, strict=True))
            title += ", and other layers"
        elif names:
            title += f". Not shown: {plain(listing(names, 3), 50, 1)}"
        if ticks:
            labels = [plain(name, 20, 1) for name in ticks.values()]
            ax.set_xticks(
                [*ticks], labels, rotation=30, ha="right", rotation_mode="anchor", fontfamily=fonts()
            )
        ax.set_xlabel(title, fontfamily=fonts())

    def _scale(self, ax: Axes) -> tuple[str, dict[float, object]]:
        """The axis's title, and its ticks if they are names."""
        bands, dates = self._bands, self._bands.dates
        if self._over_time and self._series.shape[1] == 1:
            places = self.places[self._series[:, 0]]
            even = np.abs(places[:, None] - np.linspace(places[0], places[-1], MOST_TICKS // 2)).argmin(
                axis=0
            )
            return "Date", {places[at]: dates[at] for at in even}
        if self._over_time:
            names = [bands[index].undated.label for index in self._series[0]]
            return f"Each band from {dates[0]} to {dates[-1]}", _spaced(names)
        if len(dates) > 1:
            return "Date, and its bands in order", _spaced(dates)
        if bands[bands.measured()[0]].wavelength:
            return "Wavelength (nm)", {}
        ax.locator_params("x", integer=True)
        return "Band", {} if _numbered(bands) else _spaced([band.undated.label for band in bands])


def _arranged(bands: Bands) -> tuple[np.ndarray, list[np.ndarray]]:
    if (wavelengths := bands.wavelengths) is not None:
        if is_spectrum(wavelengths):
            return wavelengths, unbroken_runs(wavelengths, bands.column("fwhm"))
        return wavelengths, [wavelengths.argsort()]
    places = bands.column("label") if _numbered(bands) else np.arange(len(bands), dtype=float)
    order = places.argsort()
    return places, np.split(order, np.flatnonzero(np.diff(places[order]) > 1) + 1)


def _numbered(bands: Bands) -> bool:
    return not any(isinstance(band.undated.label, str) for band in bands)


def _spaced(names: Sequence[object]) -> dict[float, object]:
    return {place: names[place] for place in range(0, len(names), -(-len(names) // MOST_TICKS))}


def _units(model: Model) -> str:
    units = model.prototypes.attrs["units"]
    return f"Value ({units})" if units else "Value"

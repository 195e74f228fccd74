"""The explorer's Python half. It sends layers to the browser, which judges the pixels itself."""

from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets
import xarray as xr

from ...assessment.expectation import ExpectedAccuracy, expected_if_known
from ...conformal.thresholds import choose_thresholds
from ...core import palette
from ...core.errors import InputError
from ...core.files import PathLike
from ...core.results import LAYERS, STEPS, Thresholds
from ...maps.map_reader import checked_result
from ...maps.map_writer import Written, write
from ...maps.rethresholding import model_of, rethreshold
from ...model.calibrated import Model
from ...model.explanation import explain
from ..views import Backdrop, View, step_for, upright
from .reasons import evidence, gap

SIZE = 1024  # the most pixels along a side of what is sent
HELD_PIXELS = 2048**2  # a result this small is kept in memory, so that nothing is classified twice
REQUESTS = {"min_confidence", "min_credibility", "_window", "_clicked"}  # what the browser may set


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


class Explorer(anywidget.AnyWidget):
    """What `explore` returns. `min_confidence` and `min_credibility` are its sliders, and can be set.

    `kept` is the share of the map that they keep, and `expected_error` an estimate of the share of those
    that is wrong, or None if that cannot be told.
    """

    _esm = "".join(_asset(f"{name}.js") for name in ("canvases", "kernel", "verdicts", "widget"))
    _css = _asset("widget.css")

    # None while each class has the map's own threshold.
    min_confidence = traitlets.Float(None, min=0, max=1, allow_none=True).tag(sync=True)
    min_credibility = traitlets.Float(0, min=0, max=1).tag(sync=True)
    kept = traitlets.Float(0)
    expected_error = traitlets.Float(None, allow_none=True).tag(sync=True)

    _facts = traitlets.Dict().tag(sync=True)
    _overview = traitlets.Dict().tag(sync=True)
    _window: Any = traitlets.List()  # top, bottom, left and right of what is on screen
    _detail = traitlets.Dict().tag(sync=True)
    _clicked: Any = traitlets.List()  # row and column
    _evidence = traitlets.Dict().tag(sync=True)
    _written = traitlets.Dict().tag(sync=True)  # the last map's name and thresholds
    _trouble = traitlets.Unicode().tag(sync=True)
    _answered: Any = traitlets.List().tag(sync=True)  # the receipt of the last request

    def __init__(self, scene: Any, result: xr.Dataset | PathLike, model: Model | PathLike | None, rgb: Any):
        self._source, self._rgb = checked_result(result), rgb
        self._backdrop = Backdrop.beneath(self._source, scene, rgb)
        self._model: Model | None = None
        try:
            self._model = model_of(self._source, model)
        except InputError as error:
            if model is not None:
                raise
            self._no_model = str(error)
        # The map's own rejections are never read, so `write` may replace the file that is being explored.
        self._layers = self._source.assign(rejected=self._source["class"])
        if self._layers["class"].size <= HELD_PIXELS:
            self._layers = self._layers[list(LAYERS)].compute()
        self._whole = View.of(self._layers, size=SIZE)

        facts = _facts(self._whole, self._backdrop, expected_if_known(self._source))
        super().__init__(**facts["own"], _facts=facts, _overview=self._tile(self._whole, 0, 0))
        self._count()
        self.on_msg(self._answer)

    @property
    def thresholds(self) -> dict[str, Any]:
        """The sliders' values, as keywords for `classify` or `rethreshold`."""
        return dict(vars(self._thresholds))

    @property
    def result(self) -> xr.Dataset:
        """The result under the sliders' thresholds."""
        return rethreshold(self._source, **self.thresholds)

    def write(self, path: PathLike, **options: Any) -> Written:
        """Write the map under the sliders' thresholds. The options are those of `hyperclass.write`.

        Returns what `hyperclass.write` does.

        >>> hc.explore(scene, result).write("out/explored.tif").pixels
        135092
        """
        sliders = self.get_state(["min_confidence", "min_credibility"])
        written = write(self.result, path, **{"scene": self._backdrop.scene, "rgb": self._rgb} | options)
        self._written = {"name": Path(path).name, **sliders}
        return written

    def __repr__(self) -> str:
        return "<hyperclass Explorer: run this cell in Jupyter to use it>"

    @property
    def _thresholds(self) -> Thresholds:
        info = self._whole.info
        sliders = {"min_confidence": self.min_confidence, "min_credibility": self.min_credibility}
        return choose_thresholds(info.legend, info.thresholds, (), **sliders)

    def _answer(self, _: object, request: dict[str, Any], _buffers: object) -> None:
        """Errors are shown in the widget: Jupyter hides those that are raised while answering the browser."""
        with self.hold_sync():
            self._answered, self._trouble = request["receipt"], ""
            try:
                for name in REQUESTS & request["values"].keys():
                    setattr(self, name, request["values"][name])
            except (InputError, OSError) as error:
                self._trouble = str(error)

    @traitlets.observe("min_confidence", "min_credibility")
    def _count(self, _: object = None) -> None:
        thresholds, view = self._thresholds, self._whole
        mapped = np.isfinite(view.codes)
        kept = mapped & ~thresholds.rejected(view.codes, view.confidence, view.credibility)
        error = self._error(thresholds)
        self.kept = int(kept.sum()) / max(int(mapped.sum()), 1)
        self.expected_error = None if np.isnan(error) else error

    def _error(self, thresholds: Thresholds) -> float:
        if len((info := self._whole.info).legend) == 1 or (info.outlook and info.outlook.unlike):
            return np.nan
        if self._model:
            held = self._model.witnesses[0]
            kept = ~thresholds.rejected(held.mapped, held.confidence, held.credibility)
            return held.share(kept & held.wrong) / held.share(kept) if held.share(kept) else np.nan
        if isinstance(thresholds.min_confidence, dict):
            return np.nan
        return self._whole.info.curve.at(thresholds.min_confidence, thresholds.min_credibility)[1]

    @traitlets.observe("_window")
    def _fetch_detail(self, _: object) -> None:
        top, bottom, left, right = self._window
        step = step_for((bottom - top, right - left), SIZE)
        if step < self._whole.step:
            # Overviews start at multiples of their step, which may double as the window grows to meet one.
            top, left = top - top % (2 * step), left - left % (2 * step)
            view = View.of(self._layers, slice(top, bottom), slice(left, right), SIZE)
            self._detail = self._tile(view, top, left)

    @traitlets.observe("_clicked")
    def _explain(self, _: object) -> None:
        scene, pixel = self._backdrop.scene, [slice(at, at + 1) for at in self._clicked]
        view = View.of(self._layers, pixel[0], pixel[1])
        row, col = (int(at.item()) for at in self._backdrop.pixels_under(view.grid))
        found: dict[str, Any]
        if not view.class_numbers.item():
            found = {"gap": gap(scene, self._model, row, col)}
        elif self._model:
            found = evidence(self._model, explain(scene, self._model, row, col))
        else:
            found = {"note": self._no_model}
        self._evidence = found | {"place": self._clicked}

    def _tile(self, view: View, top: int, left: int) -> dict[str, Any]:
        def packed(values: np.ndarray) -> bytes:
            return np.nan_to_num(values).round().astype("<u2").tobytes()

        return {
            "place": [left, top, view.grid.width, view.grid.height],
            "step": view.step,
            "shape": list(view.codes.shape),
            "scene": self._backdrop.under(view.grid, view.step).tobytes(),
            "classes": packed(view.class_numbers),
            "confidence": packed(view.confidence * STEPS),
            "credibility": packed(view.credibility * STEPS),
        }


def _facts(view: View, backdrop: Backdrop, expected: ExpectedAccuracy | None) -> dict[str, Any]:
    info, sheet = view.info, upright(view.grid) @ view.grid.transform
    colours = palette.class_colours(info.legend, info.colours)
    levels = {code: float(info.thresholds.confidence_for(np.array(code))) for code in info.legend}
    unit = abs(sheet.determinant) ** 0.5
    own, of_labels = info.thresholds, len(info.legend) > 1 and (not expected or expected.basis == "labels")
    return {
        "title": backdrop.title,
        "headline": f"{expected.headline} {expected.caveat}" if expected else "",
        "error": "error on the labels, not the map" if of_labels else "expected error among those",
        "own": {
            "min_confidence": None if isinstance(own.min_confidence, dict) else own.min_confidence,
            "min_credibility": own.min_credibility,
        },
        "orientation": [term / unit for term in (sheet.a, sheet.d, sheet.b, sheet.e)],
        "classes": [
            {"code": code, "name": name, "colour": colours[code], "threshold": levels[code]}
            for code, name in info.legend.items()
        ],
        "ambiguous": palette.AMBIGUOUS,
        "unknown": palette.UNKNOWN,
        "ramps": {
            "confidence": {"colours": palette.CONFIDENCE_RAMP, "low": float(view.lowest_confidence)},
            "credibility": {"colours": palette.CREDIBILITY_RAMP, "low": 0},
        },
        "steps": STEPS,
    }

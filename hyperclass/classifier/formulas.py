"""Arithmetic on bands. A formula is parsed into a tree of a few known steps, and is never executed."""

import ast
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ..core.coding import Coding
from ..core.errors import InputError, listing
from .transforms import Transform, physical

MOST_CHARACTERS = 400
OPERATORS: dict[type, Callable] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power,
    ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs, "sqrt": np.sqrt, "log": np.log, "log10": np.log10, "min": np.minimum, "max": np.maximum,
}  # fmt: skip
# A quoted name stays as it is. A wavelength is no name to the parser, so it gets quotes.
_WAVELENGTH = re.compile(r"""("[^"]*"|'[^']*')|(?<![\w.])(\d+(?:\.\d+)? ?[nuµμ]m)\b""")

type Step = Callable[[Sequence[np.ndarray]], np.ndarray | np.float32]


class Formula:
    """Called with the values of its `names`, in that order."""

    def __init__(self, text: str) -> None:
        self.text, self.names = text, list[str]()
        if len(text) > MOST_CHARACTERS:
            raise InputError(f"A formula has at most {MOST_CHARACTERS} characters. Split this one up.")
        plain = " ".join(text.replace("^", "**").replace("\N{MINUS SIGN}", "-").split())
        try:
            tree = ast.parse(_WAVELENGTH.sub(lambda found: found[1] or f'"{found[2]}"', plain), mode="eval")
            self._step = self._step_for(tree.body)
        except SyntaxError, ValueError, OverflowError, RecursionError, MemoryError:
            raise InputError(
                f"Cannot read the formula {text!r}. It may hold bands, numbers, brackets, + - * / ^ and "
                f"{listing(FUNCTIONS)}, as in (nir - red) / (nir + red)."
            ) from None
        if not self.names:
            raise InputError(f"The formula {text!r} has no band in it. Write band 3 as b3.")

    def __call__(self, values: Sequence[np.ndarray]) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.asarray(self._step(values))

    def __reduce__(self) -> tuple:
        return Formula, (self.text,)

    def _step_for(self, node: ast.expr) -> Step:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                constant = np.float32(min(number, 3e38))
                return lambda values: constant
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                self.names += [name] * (name not in self.names)
                place = self.names.index(name)
                return lambda values: values[place]
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in OPERATORS:
                return self._applying(OPERATORS[type(sign)], [operand])
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in OPERATORS:
                return self._applying(OPERATORS[type(sign)], [left, right])
            case ast.Call(func=ast.Name(id=name), args=operands, keywords=[]) if name.lower() in FUNCTIONS:
                if min(len(operands), 2) == (function := FUNCTIONS[name.lower()]).nin:
                    return self._applying(function, operands)
        raise ValueError

    def _applying(self, function: Callable, operands: list[ast.expr]) -> Step:
        steps = [*map(self._step_for, operands)]
        if len(steps) == 1:
            return lambda values: function(steps[0](values))
        return lambda values: reduce(function, (step(values) for step in steps))


@dataclass(frozen=True, eq=False)
class Derive(Transform):
    """Adds a formula's value, once for each date."""

    name = "derive"
    text: np.ndarray  # the formula
    operands: np.ndarray  # (names, dates): the indices of the bands that it names
    limits: np.ndarray  # a ratio explodes where its divisor is near 0, as over dark water

    @cached_property
    def formula(self) -> Formula:
        return Formula(str(self.text))

    def __call__(self, values: np.ndarray, coding: Coding | None) -> np.ndarray:
        values = physical(values, coding)
        derived = np.nan_to_num(self.formula(list(values[self.operands])), copy=False).clip(*self.limits)
        return np.concatenate([values, derived + 0 * values[0]])  # which is NaN where any band is

    def features(self, given: int) -> int:
        known = self.operands.dtype.kind == "i" and np.isin(self.operands, np.arange(given)).all()
        if not known or len(self.operands) != len(self.formula.names) or self.limits.shape != (2,):
            raise ValueError("The formula is of other bands")
        return given + self.operands.shape[1]

    def credit(self, relevances: np.ndarray) -> np.ndarray:
        credited, derived = np.split(relevances.copy(), [-self.operands.shape[1]])
        for bands in self.operands:
            np.add.at(credited, bands, derived / len(self.operands))
        return credited

    def arrays(self) -> dict[str, np.ndarray]:
        return {"text": self.text, "operands": self.operands, "limits": self.limits}

"""Makes bins of a given width, on a ladder through an origin."""

from __future__ import annotations

import copy
import datetime
import math
import sys
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from truebin import _core
from truebin._arguments import shown
from truebin._arrays import objects, parameters, times
from truebin._arrays.number_type import FLOAT64, Array, NumberType
from truebin._bins import scale
from truebin._bins.even import plain
from truebin._bins.kind import Bins, Kind, Recipe, remembered
from truebin._bins.ladder import Ladder, Runs, bins_between

_DURATIONS = (datetime.timedelta, np.timedelta64)
_LARGEST = sys.float_info.max


@dataclass(frozen=True, eq=False, repr=False)
class Width(Recipe):
    """Half-open bins with edges at ``origin + k * width``, for every whole `k`.

    Parameters
    ----------
    width : number or timedelta
        Positive. A float means the decimal that was typed, and a Fraction exactly itself.
    origin : number or time, default 0
        Any one edge. For times, 0 is the start of 1970 in UTC.

    Examples
    --------
    >>> import truebin
    >>> counts, edges = truebin.histogram([0.1, 0.3, 0.3], truebin.Width(0.1))
    >>> counts.tolist(), edges.tolist()
    ([1, 0, 2], [0.1, 0.2, 0.3, 0.4])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.

    width: Any
    origin: Any = 0

    def __post_init__(self) -> None:
        for name in ("width", "origin"):
            if type(getattr(self, name)) not in (int, float):
                object.__setattr__(self, name, _scalar(getattr(self, name), name))
        size, place = _size_of(self.width), _size_of(self.origin)
        if not 0 < size <= _LARGEST:
            raise ValueError(f"width must be positive and finite, not {shown(self.width)}")
        if not -_LARGEST <= place <= _LARGEST:
            raise ValueError(f"origin must be finite, not {shown(self.origin)}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Width) and self._meaning() == other._meaning()

    def __hash__(self) -> int:
        return hash(self._meaning())

    def __repr__(self) -> str:
        return _spelled(self.width, self.origin)

    def _meaning(self) -> tuple[Any, ...]:
        return _meaning_of(self.width), _meaning_of(self.origin)

    def _as_kind(self, given: tuple[Any, ...], by_slice: bool, right: bool, absolute: bool) -> Kind:
        width, origin = _for_json(self.width), _for_json(self.origin)
        return WidthLadder(
            None, given, by_slice, right, "range", absolute, width=width, origin=origin
        )


class _Steps(NamedTuple):
    """Has edge k at (start + k * step) / denominator."""

    start: int
    step: int
    denominator: int

    def ratios(self, start: int, stop: int) -> tuple[Array, Array]:
        first, last = self.start + start * self.step, self.start + stop * self.step
        dtype = np.int64 if max(-first, last, self.denominator) < 2**53 else object
        numerators = first + np.arange(stop - start).astype(dtype) * self.step
        return numerators, np.array(self.denominator, dtype)

    @property
    def width(self) -> Fraction:
        return Fraction(self.step, self.denominator)

    @property
    def rounded_width(self) -> float:
        return float(self.width) if self.width < _LARGEST else _LARGEST

    def is_wider_than(self, spacings: Array, edges: Array) -> Array:
        rounded = self.rounded_width
        return spacings <= rounded if rounded < self.width else spacings < rounded

    def number_near(self, value: float) -> int:
        top, bottom = value.as_integer_ratio()
        return (top * self.denominator - self.start * bottom) // (self.step * bottom)


@dataclass(repr=False, eq=False)
class WidthLadder(Ladder):
    """Has its width and origin as numerator and denominator, once they are read."""

    name = "width"

    width: Any = 1
    origin: Any = 0

    def __repr__(self) -> str:
        return _spelled(_as_shown(*self.width), _as_shown(*self.origin))

    def stored(self) -> dict[str, Any]:
        return {"width": list(self.width), "origin": list(self.origin)}

    @staticmethod
    def recipe_of(stored: dict[str, Any]) -> Width:
        return Width(Fraction(*stored["width"]), Fraction(*stored["origin"]))

    def _read(self, data: NumberType) -> Self:
        if data.time is not None:
            step, start = _ticks_of_width(self.width, data), _ticks_of_origin(self.origin, data)
            return self.but(width=(step, 1), origin=(start, 1))
        width, origin = _ratio(self.width, data, "width"), _ratio(self.origin, data, "origin")
        return self.but(width=width, origin=origin)

    def _scale(self, part: int) -> _Steps:
        (step, below_step), (start, below_start) = self.width, self.origin
        common = math.lcm(below_step, below_start)
        return _Steps(start * common // below_start, step * common // below_step, common)

    def _runs_for(self, data: NumberType, bounds: Any, extents: list[tuple[Any, Any]]) -> Runs:
        runs = (self._run(0, data, bounds, extents[0] if extents else (1, 0)),)
        return self._completed(runs) if bounds[0] is None else runs

    def _completed(self, runs: Runs) -> Runs:
        if not (self.absolute and (run := runs[0])):
            return runs
        return ((min(run[0], self._scale(0).number_near(0)), run[1]),)

    def _starts(self) -> tuple[list[int], int]:
        first, last = self.runs[0] or (0, 1)
        return [0], last - first

    def _bins(self, data: NumberType) -> Bins:
        steps = self._scale(0)
        first = self.runs[0][0] if self.runs[0] else steps.number_near(0)
        return _table(self.count, steps, first, data.name, data.time, self.right)


@remembered
def _table(count: int, steps: _Steps, first: int, name: str, time: Any, right: bool) -> Bins:
    marks = scale.marks(steps, first, first + count, name)
    bins = bins_between(marks, NumberType(name, time), right)
    if time is None and scale.is_unrounded(steps, marks.nearest[[0, -1]], name).any():
        bins.exact_width = steps.rounded_width
    return bins


def _spelled(width: Any, origin: Any) -> str:
    is_usual = type(origin) is int and origin == 0
    return f"Width({width!r})" if is_usual else f"Width({width!r}, origin={origin!r})"


def _scalar(given: Any, argument: str) -> Any:
    """Gives Python's numbers for those of other libraries, and keeps times and quantities."""
    is_time = isinstance(given, _DURATIONS if argument == "width" else (str, *times.TYPES))
    if not parameters.shape_of(given) and not isinstance(given, bool | np.bool_):
        if is_time or objects.is_decimal(given) or parameters.unit_of(given) is not None:
            return copy.copy(given)  # A quantity can be changed in place.
        number = parameters.read(given, FLOAT64, argument)
        if number is not None:
            is_single = isinstance(number, np.float32) and np.isfinite(number)
            return float(_typed(float(number), True)) if is_single else plain(number)
    what = "timedelta" if argument == "width" else "time"
    raise TypeError(f"{argument} must be a number or a {what}, not {shown(given)}")


def _size_of(given: Any) -> Any:
    """Returns a number that is positive and finite where this is."""
    if type(given) in (int, float):
        return given
    if isinstance(given, (str, *times.TYPES)):
        time = times.as_numpy(given)
        return math.nan if np.isnat(time) else plain(time)
    return plain(parameters.read(given, FLOAT64._replace(unit=parameters.unit_of(given)), "width"))


def _meaning_of(given: Any) -> Any:
    """Tells 0.1 from the Fraction of that float, and one second from 1, which `==` does not."""
    if isinstance(given, float):
        return _typed(given)
    if isinstance(given, (str, *times.TYPES)):
        return "time", given
    unit = parameters.unit_of(given)
    return given if unit is None else (str(unit), _size_of(given))


def _for_json(given: Any) -> Any:
    return given.as_integer_ratio() if objects.is_decimal(given) else given


def _typed(number: float, is_single: bool = False) -> Fraction:
    mantissa, twos, fives = _core.as_typed(number, is_single)
    return mantissa * Fraction(2) ** twos * Fraction(5) ** fives


def _as_shown(numerator: int, denominator: int) -> Any:
    exact = Fraction(numerator, denominator)
    if denominator == 1:
        return numerator
    return float(exact) if _typed(float(exact)) == exact else exact


def _ratio(given: Any, data: NumberType, argument: str) -> tuple[int, int]:
    if isinstance(given, tuple):
        return given
    if (number := parameters.read(given, data, argument)) is None:
        raise TypeError(f"{argument} is {shown(given)}, but the values are numbers, not times")
    number = plain(number)
    return (_typed(number) if isinstance(number, float) else number).as_integer_ratio()


def _ticks_of_width(given: Any, data: NumberType) -> int:
    unit, multiple = np.datetime_data(data.dtype)
    if isinstance(given, _DURATIONS):
        own = np.datetime_data(times.as_numpy(given).dtype)[0]
        if (own in ("Y", "M")) != (unit in ("Y", "M")):
            raise ValueError(
                f"width is {shown(given)}, but months and years have no one length: use Calendar"
            )
    return _ticks(given, NumberType("time64", np.dtype(f"m8[{multiple}{unit}]")), "width")


def _ticks_of_origin(given: Any, data: NumberType) -> int:
    return 0 if isinstance(given, int | float) and given == 0 else _ticks(given, data, "origin")


def _ticks(given: Any, data: NumberType, argument: str) -> int:
    ticks = None if isinstance(given, tuple) else parameters.read(given, data, argument)
    if ticks is None:
        what = "a timedelta" if data.dtype.kind == "m" else "a date or time"
        raise TypeError(f"{argument} must be {what} for values that are times, not {shown(given)}")
    return int(plain(ticks))

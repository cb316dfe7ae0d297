"""Makes bins of a given width, on a ladder through an origin."""

from __future__ import annotations

import copy
import datetime
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from truebin import _core
from truebin._arguments import shown
from truebin._arrays import objects, parameters, quantities, times
from truebin._arrays.number_type import FLOAT64, Array, NumberType
from truebin._axes import scale
from truebin._axes.axis import Coordinate
from truebin._axes.bins import Bins
from truebin._axes.bounds import plain
from truebin._axes.ladder import Ends, Ladder, LadderAxis, Runs, half_open_thresholds
from truebin._axes.thresholds import Thresholds, cached

_DURATIONS = (datetime.timedelta, np.timedelta64)
_LARGEST = sys.float_info.max


@dataclass(frozen=True, eq=False, repr=False)
class Width(Ladder):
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
    kind = "width"

    width: Any
    origin: Any = 0

    def __post_init__(self) -> None:
        for name in ("width", "origin"):
            if type(getattr(self, name)) not in (int, float):
                object.__setattr__(self, name, _scalar(getattr(self, name), name))
        width, origin = _plain_number(self.width), _plain_number(self.origin)
        if not 0 < width <= _LARGEST:
            raise ValueError(f"width must be positive and finite, not {shown(self.width)}")
        if not -_LARGEST <= origin <= _LARGEST:
            raise ValueError(f"origin must be finite, not {shown(self.origin)}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Width) and self._meaning() == other._meaning()

    def __hash__(self) -> int:
        return hash(self._meaning())

    def __repr__(self) -> str:
        if type(self.origin) is int and self.origin == 0:
            return f"Width({self.width!r})"
        return f"Width({self.width!r}, origin={self.origin!r})"

    def _meaning(self) -> tuple[Any, ...]:
        return _meaning_of(self.width), _meaning_of(self.origin)

    def own_unit(self) -> Any:
        unit = parameters.unit_of(self.origin)
        return quantities.unit_of_values(parameters.unit_of(self.width)) if unit is None else unit

    def own_times(self) -> tuple[Any, ...]:
        return self.origin, self.width

    def arguments(self) -> dict[str, Any]:
        return {"width": _for_json(self.width), "origin": _for_json(self.origin)}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        numbers = stored["width"], stored["origin"]
        return cls(
            *(Fraction(*number) if isinstance(number, list) else number for number in numbers)
        )

    def without_bins(self, coordinate: Coordinate) -> LadderAxis:
        data = coordinate.type
        if data.time is not None:
            steps = _Steps(
                _ticks_of_origin(self.origin, data), _ticks_of_width(self.width, data), 1
            )
        else:
            steps = _Steps.of(_exact_width(self.width, data), _exact(self.origin, data, "origin"))
        return WidthAxis.without_bins(coordinate, steps)


class ExactWidth(Ladder):
    """This ladder is like `Width`, but takes exact fractions in the unit or ticks of the values."""

    def __init__(self, width: Fraction, origin: Fraction | int = 0) -> None:
        self.width = width
        self.origin = origin

    def without_bins(self, coordinate: Coordinate) -> LadderAxis:
        return WidthAxis.without_bins(coordinate, _Steps.of(self.width, Fraction(self.origin)))


class _Steps(NamedTuple):
    """Steps are the `Scale` of a `Width`. Edge k is at `(start + k * step) / denominator`."""

    start: int
    step: int
    denominator: int

    @staticmethod
    def of(width: Fraction, origin: Fraction) -> _Steps:
        common = math.lcm(width.denominator, origin.denominator)
        return _Steps(int(origin * common), int(width * common), common)

    def ratios(self, start: int, stop: int) -> tuple[Array, Array]:
        first, last = self.start + start * self.step, self.start + stop * self.step
        dtype = np.int64 if max(-first, last, self.denominator) < 2**53 else object
        numerators = first + np.arange(stop - start).astype(dtype) * self.step
        return numerators, np.array(self.denominator, dtype)

    @property
    def width(self) -> Fraction:
        return Fraction(self.step, self.denominator)

    @property
    def origin(self) -> Fraction:
        return Fraction(self.start, self.denominator)

    @property
    def rounded_width(self) -> float:
        return float(self.width) if self.width < _LARGEST else _LARGEST

    def is_wider_than(self, spacings: Array, edges: Array) -> Array:
        rounded = self.rounded_width
        # This equals `spacings < self.width`, without the cost of comparing with a Fraction.
        return spacings <= rounded if rounded < self.width else spacings < rounded

    def number_near(self, value: float) -> int:
        top, bottom = value.as_integer_ratio()
        return (top * self.denominator - self.start * bottom) // (self.step * bottom)


@dataclass(eq=False, repr=False, kw_only=True)
class WidthAxis(LadderAxis):
    """The axis of a `Width` has one run. Its steps are in the unit or the ticks of the values."""

    stored_as = "width"
    is_even = True

    steps: _Steps

    @staticmethod
    def without_bins(coordinate: Coordinate, steps: _Steps) -> WidthAxis:
        return WidthAxis(coordinate, 1, runs=(None,), in_use=(None,), steps=steps)

    def ladder(self) -> Width:
        if (time := self.coordinate.type.time) is not None and self.steps.denominator == 1:
            width = np.array(self.steps.step, np.int64).view(time.str.replace("M8", "m8"))[()]
            origin = self.steps.start and np.array(self.steps.start, np.int64).view(time)[()]
            return Width(width, origin)
        return Width(_as_shown(self.steps.width), _as_shown(self.steps.origin))

    def _stored_ladder(self) -> dict[str, Any]:
        numbers = {"width": self.steps.width, "origin": self.steps.origin}
        return {name: [*number.as_integer_ratio()] for name, number in numbers.items()}

    @staticmethod
    def _ladder_from(stored: Mapping[str, Any]) -> Ladder:
        checked = Width(Fraction(*stored["width"]), Fraction(*stored["origin"]))
        return ExactWidth(checked.width, checked.origin)

    def _scale(self, part: int) -> _Steps:
        return self.steps

    def _runs_for(self, data: NumberType, limits: Ends, parts: list[Ends]) -> Runs:
        runs = (self._run(0, data, limits, parts[0]),)
        return self._completed(runs) if limits[0] is None else runs

    def _completed(self, runs: Runs) -> Runs:
        """Extends the run down to zero, if the axis bins absolute values."""
        if not (self.coordinate.absolute and (run := runs[0])):
            return runs
        return ((min(run[0], self.steps.number_near(0)), run[1]),)

    def _layout(self, runs: Runs) -> tuple[list[int], int]:
        first, last = runs[0] or (0, 1)
        return [0], last - first

    @property
    def _first(self) -> int:
        """The number of the first edge. An axis without a run has one bin, at zero."""
        return self.runs[0][0] if self.runs[0] else self.steps.number_near(0)

    def for_times(self, time: np.dtype[Any]) -> Self | None:
        """Turns an axis for durations into one for times, if nothing has tied it to durations.

        A width is a duration in both cases, so only an origin, a range or a fill tells them apart.
        """
        held = self.coordinate.type.time
        if held is None or held.kind != "m":
            return None
        if self.steps.start or not self.grows or not self.zone_is_open:
            return None
        return self.with_type(time=np.dtype(held.str.replace("m8", "M8")))

    def refined(self, factor: int) -> Self:
        start, step, denominator = self.steps
        return self._with_refined_extremes(factor).but(
            steps=_Steps(start * factor, step * factor, denominator)
        )

    def _thresholds(self, data: NumberType) -> Thresholds:
        return _build(
            self.size, self.steps, self._first, data.name, data.time, self.coordinate.right
        )


@cached
def _build(size: int, steps: _Steps, first: int, name: str, time: Any, right: bool) -> Thresholds:
    rounded = scale.rounded_edges(steps, first, first + size, name)
    thresholds = half_open_thresholds(rounded, NumberType(name, time), right)
    if time is None and scale.is_unrounded(steps, rounded.nearest[[0, -1]], name).any():
        thresholds.exact_width = steps.rounded_width
    return thresholds


def _scalar(given: Any, argument: str) -> Any:
    """Checks a width or an origin, and converts other libraries' numbers to Python's.

    Times, quantities, Fractions and Decimals keep their types.
    """
    is_time = isinstance(given, _DURATIONS if argument == "width" else (str, *times.TYPES))
    if not parameters.shape_of(given) and not isinstance(given, bool | np.bool_):
        if is_time or objects.is_decimal(given) or parameters.unit_of(given) is not None:
            return copy.copy(given)  # A quantity can be changed in place.
        number = parameters.read(given, FLOAT64, argument)
        if number is not None:
            is_single = isinstance(number, np.float32) and np.isfinite(number)
            return float(_as_typed(float(number), True)) if is_single else plain(number)
    what = "timedelta" if argument == "width" else "time"
    raise TypeError(f"{argument} must be a number or a {what}, not {shown(given)}")


def _plain_number(given: Any) -> Any:
    """Returns a width or an origin as an int or a float. A time gives its ticks, and NaT NaN."""
    if type(given) in (int, float):
        return given
    if isinstance(given, (str, *times.TYPES)):
        time = times.as_numpy(given)
        return math.nan if np.isnat(time) else plain(time)
    return plain(parameters.read(given, FLOAT64._replace(unit=parameters.unit_of(given)), "width"))


def _meaning_of(given: Any) -> Any:
    """Returns the key by which a width or an origin is compared and hashed.

    Unlike `==`, it tells 0.1 from the Fraction of that float, and one second from the number 1.
    """
    if isinstance(given, float):
        return _as_typed(given)
    if isinstance(given, (str, *times.TYPES)):
        return "time", given
    unit = parameters.unit_of(given)
    return given if unit is None else (str(unit), _plain_number(given))


def _for_json(given: Any) -> Any:
    return given.as_integer_ratio() if objects.is_decimal(given) else given


@lru_cache(maxsize=256)
def _as_typed(number: float, is_single: bool = False) -> Fraction:
    """Returns the number that a float stands for: the short decimal that was typed, or else itself.

    With `is_single`, the float may be the float32 that is nearest to a short decimal.
    """
    mantissa, twos, fives = _core.as_typed(number, is_single)
    return mantissa * Fraction(2) ** twos * Fraction(5) ** fives


def _as_shown(exact: Fraction) -> Any:
    """Returns the simplest of an int, a float and a Fraction that stands for an exact number."""
    if exact.denominator == 1:
        return exact.numerator
    return float(exact) if _as_typed(float(exact)) == exact else exact


def _exact(given: Any, data: NumberType, argument: str) -> Fraction:
    """Reads a width or an origin as a Fraction in the unit of the values, which are no times."""
    if objects.is_decimal(given):
        return Fraction(given)
    if (number := parameters.read(given, data, argument)) is None:
        raise TypeError(f"{argument} is {shown(given)}, but the values are numbers, not times")
    number = plain(number)
    return _as_typed(number) if isinstance(number, float) else Fraction(number)


def _exact_width(given: Any, data: NumberType) -> Fraction:
    """Reads a width as `_exact` does, but converts a quantity as a difference of two values.

    That matters for units with an offset, such as degrees Celsius.
    """
    if (unit := parameters.unit_of(given)) is None:
        return _exact(given, data, "width")
    step = quantities.difference_in_unit(given, unit, data.unit, "width")
    if not 0 < (size := _plain_number(step)) <= _LARGEST:
        raise ValueError(f"width is {given}, which in the unit of the values is {size}")
    return _exact(size, data, "width")


def _ticks_of_width(given: Any, data: NumberType) -> int:
    unit, multiple = np.datetime_data(data.dtype)
    if isinstance(given, _DURATIONS):
        given_unit = np.datetime_data(times.as_numpy(given).dtype)[0]
        if (given_unit in ("Y", "M")) != (unit in ("Y", "M")):
            raise ValueError(
                f"width is {shown(given)}, but months and years have no one length: use Calendar"
            )
    return _ticks(given, NumberType("time64", np.dtype(f"m8[{multiple}{unit}]")), "width")


def _ticks_of_origin(given: Any, data: NumberType) -> int:
    return 0 if isinstance(given, int | float) and given == 0 else _ticks(given, data, "origin")


def _ticks(given: Any, data: NumberType, argument: str) -> int:
    """Reads a time or a duration as a number of the ticks of `data`."""
    ticks = parameters.read(given, data, argument)
    if ticks is None:
        what = "a timedelta" if data.dtype.kind == "m" else "a date or time"
        raise TypeError(f"{argument} must be {what} for values that are times, not {shown(given)}")
    return int(plain(ticks))

"""Makes logarithmic bins, which are mirrored for negative values and have a bin for zeros."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from truebin._arguments import positive_integer, shown
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.ticks import tick_of
from truebin._axes import scale
from truebin._axes.axis import Coordinate
from truebin._axes.ladder import Ends, Ladder, LadderAxis, Runs, TooManyBins, half_open_thresholds
from truebin._axes.probe import Extent, ExtentQuestion
from truebin._axes.scale import RoundedEdges
from truebin._axes.thresholds import Thresholds, cached
from truebin._core import MAX_BINS

_NEGATIVE, _ZERO, _POSITIVE = range(3)  # The index of each part of the values, and of its run.
_MOST_OCTAVES = 1076  # No float64 but zero is more factors of 2 away from 1.
# Irrational edges are computed in fixed point, with this integer for 1. That is fine enough to
# leave no doubt about how they round.
_ONE = 2**192


@dataclass(frozen=True, kw_only=True, repr=False)
class Log(Ladder):
    """Half-open bins with edges at ``10**(k / per_decade)`` or ``2**(k / per_octave)``.

    Without a range, negative values get the mirrored edges, and zeros one bin between the two
    sides. A range must be positive. For durations, the edges are multiples of a second.

    Parameters
    ----------
    per_decade, per_octave : int
        The bins for each factor of 10, or of 2. Give exactly one.

    Examples
    --------
    >>> import truebin
    >>> counts, edges = truebin.histogram([0, 0.01, 0.5, 1], truebin.Log(per_decade=1))
    >>> counts.tolist(), edges.tolist()
    ([1, 1, 1, 1], [0.0, 0.01, 0.1, 1.0, 10.0])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.
    kind = "log"

    per_decade: int | None = None
    per_octave: int | None = None

    def __post_init__(self) -> None:
        if (self.per_decade is None) == (self.per_octave is None):
            raise ValueError("Log takes exactly one of per_decade and per_octave")
        name = "per_octave" if self.per_decade is None else "per_decade"
        if (number := positive_integer(name, getattr(self, name))) > MAX_BINS:
            raise ValueError(f"{name} is {shown(number)}, but the limit is 2**28")
        if type(getattr(self, name)) is not int:
            object.__setattr__(self, name, number)

    def __repr__(self) -> str:
        name = "per_octave" if self.per_decade is None else "per_decade"
        return f"Log({name}={getattr(self, name)})"

    def arguments(self) -> dict[str, Any]:
        base, per = (2, self.per_octave) if self.per_decade is None else (10, self.per_decade)
        return {"base": base, "per": per}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Log:
        return cls(**{"per_decade" if stored["base"] == 10 else "per_octave": stored["per"]})

    def without_bins(self, coordinate: Coordinate) -> LadderAxis:
        return _without_bins(coordinate, **self.arguments())


class Decades(Ladder):
    """This ladder has bins of several decades each. The command draws very wide data with it."""

    def __init__(self, per_bin: int) -> None:
        self.per_bin = per_bin

    def without_bins(self, coordinate: Coordinate) -> LadderAxis:
        return _without_bins(coordinate, 10**self.per_bin, 1)


def _without_bins(coordinate: Coordinate, base: int, per: int) -> LadderAxis:
    """Returns an axis without runs. For durations, its ticks are nanoseconds or finer."""
    if (time := coordinate.type.time) is not None:
        if time.kind != "m" or np.datetime_data(time)[0] in ("M", "Y", "generic"):
            raise TypeError(
                f"Log cannot bin {time} data, only numbers and durations of a fixed length"
            )
        # In a coarser unit, neighbouring edges could round to the same tick.
        fine = coordinate.type._replace(name="time64", time=np.result_type(time, "m8[ns]"))
        coordinate = coordinate._replace(type=fine)
    return LogAxis(coordinate, 1, runs=(None,) * 3, in_use=(None,) * 3, base=base, per=per)


class _Powers(NamedTuple):
    """Powers are the `Scale` for one sign. Edge k is at `sign * unit * base**(sign * k / per)`."""

    base: int
    per: int  # The number of bins for each power of the base.
    sign: int
    unit: int  # For durations, the ticks in a second. For numbers it is 1.

    def ratios(self, start: int, stop: int) -> tuple[Array, Array]:
        numerators, denominators = np.empty((2, stop - start), object)
        for index in range(stop - start):
            power, rest = divmod(self.sign * (start + index), self.per)
            root = self.sign * self.unit * _root(self.base, self.per, rest)
            numerators[index] = root * _power(self.base, max(power, 0))
            denominators[index] = _ONE * _power(self.base, max(-power, 0))
        return numerators, denominators

    def is_wider_than(self, spacings: Array, edges: Array) -> Array:
        ratio = _root(self.base, self.per, 1)
        return np.asarray(spacings / abs(edges) < (ratio - _ONE) / ratio)

    def number_near(self, value: float) -> int:
        return self.sign * round(math.log(abs(value) / self.unit, self.base) * self.per)


@dataclass(eq=False, repr=False, kw_only=True)
class LogAxis(LadderAxis):
    """The axis of a `Log` has a run each for negative values, zeros and positive values."""

    stored_as = "log"
    question = ExtentQuestion(by_sign=True)

    base: int
    per: int

    def ladder(self) -> Log:
        return Log(**self._stored_ladder())

    def _stored_ladder(self) -> dict[str, Any]:
        return {"per_decade" if self.base == 10 else "per_octave": self.per}

    @staticmethod
    def _ladder_from(stored: Mapping[str, Any]) -> Log:
        return Log(**stored)

    def _can_have(self, runs: Runs) -> bool:
        furthest = max((abs(number) for run in runs for number in run or ()), default=0)
        is_near = furthest <= _MOST_OCTAVES * self.per
        return super()._can_have(runs) and is_near and runs[_ZERO] in (None, (0, 1))

    @property
    def zero_bin(self) -> int | None:
        return self._layout(self.runs)[0][_ZERO] if self.runs[_ZERO] else None

    @property
    def bins_per_power(self) -> int:
        return self.per

    def covering(self, data: NumberType) -> Self | None:
        if not self.grows:
            return self
        everything = _span_by_sign(data, self.coordinate.absolute)
        try:
            whole = self._with_extremes(math.inf, -math.inf).grown(data, everything).compact()
        except TooManyBins:
            return None
        return self.but(size=whole.size, runs=whole.runs)

    def _scale(self, part: int) -> _Powers:
        sign = part - _ZERO
        return _Powers(self.base, self.per, sign, _ticks_per_second(self.coordinate.type.time))

    def for_times(self, time: np.dtype[Any]) -> Self | None:
        if self.coordinate.type.time is not None or self.holds_values or not self.grows:
            return None
        timed = self.coordinate._replace(type=self.coordinate.type._replace(time=time))
        return self.but(coordinate=_without_bins(timed, self.base, self.per).coordinate)

    def _is_one_bin(self, part: int) -> bool:
        return part == _ZERO

    def _runs_for(self, data: NumberType, limits: Ends, parts: list[Ends]) -> Runs:
        if any(bound is not None and bound <= 0 for bound in limits):
            raise ValueError(f"range is {shown(limits)}, but with Log it must be positive")
        positive = self._run(_POSITIVE, data, limits, parts[_POSITIVE])
        if limits[0] is not None:
            return None, None, positive
        zero = (0, 1) if parts[_ZERO][0] <= parts[_ZERO][1] else None
        return self._run(_NEGATIVE, data, (None, None), parts[_NEGATIVE]), zero, positive

    def _layout(self, runs: Runs) -> tuple[list[int], int]:
        below, zeros, above = [run[1] - run[0] if run else 0 for run in runs]
        # Even without zeros, the two signs need a bin between them, since bins leave no gaps.
        middle = 1 if zeros or (below and above) else 0
        return [0, below, below + middle], max(below + middle + above, 1)

    def _thresholds(self, data: NumberType) -> Thresholds:
        unit = _ticks_per_second(self.coordinate.type.time)
        right = self.coordinate.right
        return _build(
            self.size, self.base, self.per, self.runs, (data.name, data.time), unit, right
        )


def _ticks_per_second(time: np.dtype[Any] | None) -> int:
    """Returns the number of ticks that the edge at 1 stands for, which for numbers is just 1."""
    return 1 if time is None else int(1 / tick_of(time))


def _span_by_sign(data: NumberType, absolute: bool) -> Extent:
    """Returns an extent by sign that encloses every finite number of this type."""
    least, most = 1.0, 1.0
    if data.is_float:
        limits = np.finfo(data.name if data.is_numpys_own else "float32")
        least, most = float(limits.smallest_subnormal), float(limits.max)
    elif data.name != "bool":
        most = 2.0 ** np.iinfo(data.name).bits
    is_signed = not (absolute or data.name.startswith(("uint", "bool")))
    lowest, highest = [-most if is_signed else math.inf, 0, least], [-least, 0, most]
    return Extent(np.array(lowest), np.array(highest))


@cached
def _build(
    size: int, base: int, per: int, runs: Runs, name_and_time: Any, unit: int, right: bool
) -> Thresholds:
    """Joins the edges of the runs. An axis without runs has the one bin that starts at 1."""
    data = NumberType(*name_and_time)
    negative, zeros, positive = runs if any(runs) else (None, None, (0, 1))

    def side(sign: int, first: int, last: int) -> RoundedEdges:
        return scale.rounded_edges(_Powers(base, per, sign, unit), first, last, data.name)

    def end_of_zeros(sign: int, opposite: int) -> RoundedEdges:
        """Returns the edge of the bin for zeros, on a side that has no run.

        The edge is 0 if the bin is closed on that side. Otherwise 0 would leave the zeros out, so
        it is the mirror image of the other sign's edge with the number `opposite`.
        """
        mirror = side(sign, -opposite, -opposite)
        is_closed = right == (sign > 0)
        return RoundedEdges(*map(np.zeros_like, mirror)) if is_closed else mirror

    parts = [side(sign, *run) for sign, run in ((-1, negative), (1, positive)) if run]
    if zeros and not negative:
        parts.insert(0, end_of_zeros(-1, positive[0] if positive else 0))
    if zeros and not positive:
        parts.append(end_of_zeros(1, negative[1] if negative else 0))
    return half_open_thresholds(RoundedEdges.joined(parts), data, right)


@lru_cache(maxsize=2048)
def _power(base: int, exponent: int) -> int:
    return base**exponent  # type: ignore[no-any-return]


@lru_cache(maxsize=4096)
def _root(base: int, per: int, rest: int) -> int:
    """Returns base**(rest / per) in units of 1 / _ONE."""
    if rest > 1:
        return _root(base, per, rest // 2) * _root(base, per, rest - rest // 2) // _ONE
    from decimal import Context

    context = Context(prec=70)
    return int(context.multiply(context.power(base, context.divide(rest, per)), _ONE))

"""Makes bins that follow a clock and a calendar."""

from __future__ import annotations

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Self

import numpy as np

from truebin._arguments import one_of, shown
from truebin._arrays import times, zones
from truebin._arrays.number_type import Array, NumberType
from truebin._axes import bounds
from truebin._axes.axis import Axis, Move, as_moves
from truebin._axes.bins import Bins, Request
from truebin._axes.ladder import half_open_thresholds, too_many_bins
from truebin._axes.probe import EXTENT, Probe
from truebin._axes.scale import Marks
from truebin._axes.thresholds import Thresholds, cached
from truebin._core import MAX_BINS

# Each as so many of one of NumPy's units.
_UNITS = {
    "hour": (1, "h"),
    "day": (1, "D"),
    "week": (7, "D"),
    "month": (1, "M"),
    "quarter": (3, "M"),
    "year": (1, "Y"),
}
_FIRST_MARK = {"D": 4, "Y": -1970}  # A Monday, and the year 0.
_DAY = 86_400
_MONTHLY = ("M", "Y")
# The lengths of NumPy's units. Those of months and years are averages.
SECONDS: dict[str, Fraction | int] = {
    **{
        unit: Fraction(1, 1000**n) for n, unit in enumerate(("ms", "us", "ns", "ps", "fs", "as"), 1)
    },
    "generic": 1,
    "s": 1,
    "m": 60,
    "h": 3600,
    "D": _DAY,
    "W": 7 * _DAY,
    "M": 2_629_746,
    "Y": 31_556_952,
}
_MOST_SECONDS = 2**56  # Two billion years, which leaves room for all that is added to them.


@dataclass(frozen=True, repr=False)
class Calendar(Bins):
    """Half-open bins of one hour, day, week, month, quarter or year each, by the local clock.

    Parameters
    ----------
    unit : {"hour", "day", "week", "month", "quarter", "year"}
        Weeks start on Monday.
    tz : str or tzinfo, optional
        The zone whose clock is followed, through daylight saving. By default that of the data.
        Returned edges are in UTC.

    Examples
    --------
    >>> import numpy as np, truebin
    >>> days = np.array(["2024-01-31", "2024-02-01", "2024-02-29"], "datetime64[D]")
    >>> counts, edges = truebin.histogram(days, truebin.Calendar("month"))
    >>> counts.tolist(), edges.astype(str).tolist()
    ([1, 2], ['2024-01-01', '2024-02-01', '2024-03-01'])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.
    kind = "calendar"
    is_mergeable = True

    unit: str
    tz: str | datetime.tzinfo | None = None

    def __post_init__(self) -> None:
        one_of("unit", self.unit, *_UNITS)
        _zone(self.tz)

    def __hash__(self) -> int:
        return hash(self.unit)  # dateutil's zones have no hash.

    def __repr__(self) -> str:
        return f"Calendar({self.unit!r}{'' if self.tz is None else f', tz={self.tz!r}'})"

    def arguments(self) -> dict[str, Any]:
        return {"unit": self.unit}  # A graph has no times, and refuses these bins in any zone.

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["unit"])

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        return Periods(_UNITS[self.unit], _zone(self.tz)).resolve(request, data, probe)


@dataclass(frozen=True, repr=False)
class Periods(Bins):
    """Periods have an edge wherever the local clock reaches a multiple of `step`."""

    step: tuple[int, str]
    zone: datetime.tzinfo | None = None

    def __repr__(self) -> str:
        names = {step: name for name, step in _UNITS.items()}
        return f"Calendar({names.get(self.step, self.step)!r})"

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        if data.time is None or data.time.kind != "M":
            raise TypeError(f"Calendar bins dates and times, but the values are {data.dtype}")
        if not divides(data.time, self.step):
            raise ValueError(f"bins={self!r} has edges that {data.time} data cannot hold")
        has_clock = tick_of(data.time) < _DAY
        periods = Periods(self.step, (self.zone or data.zone) if has_clock else None)
        lo, hi = bounds.read_plain(request, data._replace(zone=data.zone or periods.zone))
        extremes = probe(EXTENT).ends() if request.is_automatic else ()
        # The first and last tick that must lie between the edges, as if they closed on the left.
        stated = [tick for tick in (lo, None if hi is None else hi - 1) if tick is not None]
        held = [tick - request.right for tick in extremes] or stated
        first, last = (held[0], held[-1]) if held else (0, 0)
        first, last = first if lo is None else lo, last if hi is None else hi - 1
        if lo is None or (lo == hi and request.right):
            first = min(first, last)
        ticks = periods.edges_around(first, max(first, last), data.time)
        return CalendarAxis(request.coordinate(data), len(ticks) - 1, periods, ticks, not held)

    def edges_around(self, first: int, last: int, time: np.dtype[Any]) -> Array:
        """Returns the edges of the periods from one tick to another, as ticks."""
        size, unit = self.step
        seconds = [_seconds(first, time), _seconds(last, time)]
        ends = np.add(seconds, [-2 * _DAY, 2 * _DAY]).astype("M8[s]")
        origin = _FIRST_MARK.get(unit, 0)
        low, high = ((ends.astype(f"M8[{unit}]").view(np.int64) - origin) // size).tolist()
        if high - low > MAX_BINS:
            raise too_many_bins(high - low, self)
        marks = (origin + size * np.arange(low - 1, high + 3)).view(f"M8[{unit}]").astype("M8[s]")
        # An hour that the clocks repeat is a bin of its own.
        repeats = unit == "m" or self.step == (1, "h")
        moments = zones.moments_of(marks.view(np.int64), self.zone, repeats)
        start, stop = moments.searchsorted(seconds, "right")
        edges = times.in_unit(moments[start - 1 : stop + 1].view("M8[s]"), time)
        if edges is None:
            raise ValueError(f"the bins have edges that {time} data cannot hold; convert its unit")
        return edges.view(np.int64)


@dataclass(eq=False, repr=False)
class CalendarAxis(Axis):
    follows_clock = True

    periods: Periods = field(compare=False)
    ticks: Array  # The edges, in the unit of the values.
    is_empty: bool  # Whether neither a value nor a bound has placed its one bin.

    def _thresholds(self, data: NumberType) -> Thresholds:
        return _build(self.size, self.ticks.tobytes(), data.name, data.time, self.coordinate.right)

    def spelled(self) -> str:
        return f"bins={self.periods!r}"

    def _union(self, other: Self) -> Axis | None:
        if self.is_empty or other.is_empty:
            return other if self.is_empty else self
        first, last = min(self.ticks[0], other.ticks[0]), max(self.ticks[-1], other.ticks[-1])
        for axis in (self, other):
            if (axis.ticks[0], axis.ticks[-1]) == (first, last):
                return axis
        ticks = self.periods.edges_around(int(first), int(last) - 1, self.coordinate.type.dtype)
        return self.but(size=len(ticks) - 1, ticks=ticks)

    def moves_to(self, wider: Self) -> Array | None:
        if self == wider:
            return None
        to = int(wider.ticks.searchsorted(self.ticks[0]))
        return as_moves([] if self.is_empty else [Move(0, self.size, to)])


def tick_of(time: np.dtype[Any]) -> Fraction | int:
    """Returns the length of one tick of a time type, in seconds."""
    unit, multiple = np.datetime_data(time)
    return multiple * SECONDS[unit]


def divides(time: np.dtype[Any], step: tuple[int, str]) -> bool:
    """Tells whether a unit of time can hold the edges of such periods."""
    length = step[0] * SECONDS[step[1]]
    if np.datetime_data(time)[0] in _MONTHLY:
        return step[1] in _MONTHLY and length % tick_of(time) == 0
    return min(length, _DAY) % tick_of(time) == 0


def _seconds(ticks: int, time: np.dtype[Any]) -> int:
    """Rounds down. NumPy's own conversion wraps near the ends of its range."""
    found = math.floor(ticks * tick_of(time))
    if abs(found) > _MOST_SECONDS:
        raise ValueError("the values or bounds reach beyond a billion years, and so any calendar")
    if np.datetime_data(time)[0] in _MONTHLY:
        return int(np.array(ticks, time).astype("M8[s]").view(np.int64))
    return found


def _zone(tz: object) -> datetime.tzinfo | None:
    if tz is None or isinstance(tz, datetime.tzinfo):
        return tz
    if not isinstance(tz, str):
        raise TypeError(f"tz must be the name of a time zone or a tzinfo, not {shown(tz)}")
    try:
        if tz:
            return times.zone_named(tz)
    except (KeyError, ValueError, OSError):
        pass
    raise ValueError(f"tz is {shown(tz)}, which is no known time zone, such as 'Europe/Paris'")


@cached
def _build(size: int, edges: bytes, name: str, time: Any, right: bool) -> Thresholds:
    ticks = np.frombuffer(edges, np.int64)
    marks = Marks(ticks.astype(np.float64), ticks, ticks)
    return half_open_thresholds(marks, NumberType(name, time), right)

"""Makes bins that follow a clock and a calendar."""

from __future__ import annotations

import datetime
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from truebin._arguments import one_of, shown
from truebin._arrays import times, zones
from truebin._arrays.number_type import Array, NumberType
from truebin._bins.kind import Bins, Kind, Move, Recipe, Uncounted, remembered
from truebin._bins.ladder import bins_between, bounds_of, within_limit
from truebin._bins.scale import Marks
from truebin._statistics import Measure, Measured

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
class Calendar(Recipe):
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

    unit: str
    tz: str | datetime.tzinfo | None = None

    def __post_init__(self) -> None:
        one_of("unit", self.unit, *_UNITS)
        _zone(self.tz)

    def __hash__(self) -> int:
        return hash(self.unit)  # dateutil's zones have no hash.

    def __repr__(self) -> str:
        return f"Calendar({self.unit!r}{'' if self.tz is None else f', tz={self.tz!r}'})"

    def _as_kind(self, given: tuple[Any, ...], by_slice: bool, right: bool, absolute: bool) -> Kind:
        step, zone = _UNITS[self.unit], _zone(self.tz)
        return Periods(None, given, by_slice, right, "range", absolute, step=step, zone=zone)


@dataclass(repr=False)
class Periods(Uncounted):
    """Has an edge wherever the local clock reaches a multiple of `step`."""

    name = "calendar"
    nests = True

    step: tuple[int, str] = (1, "D")
    zone: datetime.tzinfo | None = None
    edges: Any = None  # In the data's unit, once it is resolved.
    is_empty: bool = False

    def __repr__(self) -> str:
        names = {step: name for name, step in _UNITS.items()}
        return f"Calendar({names.get(self.step, self.step)!r})"

    @property
    def measure(self) -> Measure | None:
        return super().measure if self.edges is None else None

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        if self.edges is not None:
            return self
        if data.time is None or data.time.kind != "M":
            raise TypeError(f"Calendar bins dates and times, but the values are {data.dtype}")
        if not divides(data.time, self.step):
            raise ValueError(f"bins={self!r} has edges that {data.time} data cannot hold")
        has_clock = tick_of(data.time) < _DAY
        zone = (self.zone or data.zone) if has_clock else None
        lo, hi = bounds_of(self, data._replace(zone=data.zone or zone))
        # The first and last tick that must lie between the edges, as if they closed on the left.
        stated = [tick for tick in (lo, None if hi is None else hi - 1) if tick is not None]
        held = [tick - self.right for tick in extremes_of(measured)] or stated
        first, last = (held[0], held[-1]) if held else (0, 0)
        first, last = first if lo is None else lo, last if hi is None else hi - 1
        if lo is None or (lo == hi and self.right):
            first = min(first, last)
        edges = self._edges_around(first, max(first, last), data.time, zone)
        return self.but(count=len(edges) - 1, given=(), edges=edges, is_empty=not held)

    def moves_to(self, wider: Periods) -> list[Move] | None:
        shift = wider.edges.searchsorted(self.edges[0])
        return [] if self.is_empty else [Move(0, self.count, partial(np.add, shift))]

    def _bins(self, data: NumberType) -> Bins:
        return _table(self.count, self.edges.tobytes(), data.name, data.time, self.right)

    def _edges_around(self, first: int, last: int, time: np.dtype[Any], zone: Any) -> Array:
        size, unit = self.step
        seconds = [_seconds(first, time), _seconds(last, time)]
        ends = np.add(seconds, [-2 * _DAY, 2 * _DAY]).astype("M8[s]")
        origin = _FIRST_MARK.get(unit, 0)
        low, high = ((ends.astype(f"M8[{unit}]").view(np.int64) - origin) // size).tolist()
        within_limit(high - low, self)
        marks = (origin + size * np.arange(low - 1, high + 3)).view(f"M8[{unit}]").astype("M8[s]")
        # An hour that the clocks repeat is a bin of its own.
        repeats = unit == "m" or self.step == (1, "h")
        moments = zones.moments_of(marks.view(np.int64), zone, repeats)
        start, stop = moments.searchsorted(seconds, "right")
        edges = times.in_unit(moments[start - 1 : stop + 1].view("M8[s]"), time)
        if edges is None:
            raise ValueError(f"the bins have edges that {time} data cannot hold; convert its unit")
        return edges


def tick_of(time: np.dtype[Any]) -> Fraction | int:
    """Returns its length in seconds."""
    unit, multiple = np.datetime_data(time)
    return multiple * SECONDS[unit]


def extremes_of(measured: Measured | None) -> list[Any]:
    """Returns the lowest and the highest value, if there are any."""
    if measured is None or measured.lowest > measured.highest:
        return []
    return [measured.lowest.item(), measured.highest.item()]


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


@remembered
def _table(count: int, edges: bytes, name: str, time: Any, right: bool) -> Bins:
    ticks = np.frombuffer(edges, np.int64)
    marks = Marks(ticks.astype(np.float64), ticks, ticks)
    return bins_between(marks, NumberType(name, time), right)

"""Bins that follow a clock and a calendar."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, replace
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
        is_date = np.datetime_data(data.time)[0] in "YMWD"  # Which no clock moves.
        zone = None if is_date else self.zone or data.zone
        lo, hi = bounds_of(self, data._replace(zone=data.zone or zone))
        lowest, highest = (one.item() for one in measured[:2]) if measured else (1, 0)
        # The first and last tick that must lie between the edges, as if they closed on the left.
        held = [lowest - self.right, highest - self.right] if lowest <= highest else None
        first = lo if lo is not None else held[0] if held else 0 if hi is None else hi - 1
        last = hi - 1 if hi is not None else held[1] if held else first
        if lo is None or (lo == hi and self.right):
            first = min(first, last)
        edges = self._edges_around(first, max(first, last), data.time, zone)
        is_empty = lo is hi is held is None
        return replace(self, count=len(edges) - 1, given=(), edges=edges, is_empty=is_empty)

    def moves_to(self, wider: Periods) -> list[Move] | None:
        shift = wider.edges.searchsorted(self.edges[0])
        return [] if self.is_empty else [Move(0, self.count, partial(np.add, shift))]

    def _bins(self, data: NumberType) -> Bins:
        return _table(self.count, self.edges.tobytes(), data.name, data.time, self.right)

    def _edges_around(self, first: int, last: int, time: np.dtype[Any], zone: Any) -> Array:
        size, unit = self.step
        ends = np.array(
            [_seconds(first, time) - 2 * _DAY, _seconds(last, time) + 2 * _DAY], "M8[s]"
        )
        origin = _FIRST_MARK.get(unit, 0)
        low, high = ((ends.astype(f"M8[{unit}]").view(np.int64) - origin) // size).tolist()
        within_limit(high - low, self)
        marks = (origin + size * np.arange(low - 1, high + 3)).view(f"M8[{unit}]").astype("M8[s]")
        # An hour that the clocks repeat is a bin of its own.
        repeats = unit == "m" or self.step == (1, "h")
        moments = zones.moments_of(marks.view(np.int64), zone, repeats)
        start, stop = moments.searchsorted([_seconds(first, time), _seconds(last, time)], "right")
        edges = times.in_unit(moments[start - 1 : stop + 1].view("M8[s]"), time)
        if edges is None:
            raise ValueError(f"the bins have edges that {time} data cannot hold; convert its unit")
        return edges


def divides(time: np.dtype[Any], step: tuple[int, str]) -> bool:
    """Tells whether a unit of time can hold the edges of such periods."""
    marks = (_FIRST_MARK.get(step[1], 0) + np.arange(2) * step[0]).view(f"M8[{step[1]}]")
    return np.datetime_data(time)[0] not in "YMWDhm" or times.in_unit(marks, time) is not None


def _seconds(ticks: int, time: np.dtype[Any]) -> int:
    """Rounds down. NumPy's own conversion wraps near the ends of its range."""
    unit, size = np.datetime_data(time)
    if unit in ("Y", "M"):
        is_near = abs(ticks * size) < 2**30
        found = int(np.array(ticks, time).astype("M8[s]").view(np.int64)) if is_near else 2**63
    elif unit in "WDhms" and len(unit) == 1:
        found = ticks * size * int(np.timedelta64(1, unit) // np.timedelta64(1, "s"))  # type: ignore[call-overload]
    else:
        found = ticks * size // 1000 ** (1 + ["ms", "us", "ns", "ps", "fs", "as"].index(unit))
    if abs(found) > _MOST_SECONDS:
        raise ValueError("the values or bounds reach beyond a billion years, and so any calendar")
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
    return bins_between(
        Marks(ticks.astype(np.float64), ticks, ticks), NumberType(name, time), right
    )

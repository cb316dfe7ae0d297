"""Makes bins that follow a clock and a calendar."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from truebin._arguments import one_of, positive_integer, shown
from truebin._arrays import times, zones
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.ticks import SECONDS, tick_of
from truebin._axes import bounds, document
from truebin._axes.axis import Axis, Move, as_moves
from truebin._axes.bins import Bins, Request
from truebin._axes.growing import GrowingAxis
from truebin._axes.ladder import half_open_thresholds
from truebin._axes.periods import DAY, MONTHLY, UNITS, Periods, divides, seconds_of, usual_origin
from truebin._axes.probe import EXTENT, Extent, ExtentQuestion, Probe, without_data
from truebin._axes.scale import Marks
from truebin._axes.thresholds import Thresholds, cached

_SECONDS, _DAYS = np.dtype("M8[s]"), np.dtype("M8[D]")
_LAST_DAY_OF_EVERY_MONTH = 28
_LONGEST_STEP = 2**48  # In seconds, which is nine million years.


@dataclass(frozen=True, repr=False)
class Calendar(Bins):
    """Half-open bins of so many minutes, hours, days, weeks, months, quarters or years each.

    Parameters
    ----------
    unit : {"minute", "hour", "day", "week", "month", "quarter", "year"}
    tz : str or tzinfo, optional
        The zone whose clock is followed, through daylight saving. By default that of the data.
        Returned edges are in UTC.
    step : int, default 1
        The number of units in a bin.
    origin : str, date or datetime, optional
        Any local time that lies on an edge. By default the start of 1970, and for weeks the Monday
        before. For months and longer units it must not lie after the 28th.

    Examples
    --------
    >>> import numpy as np, truebin
    >>> days = np.array(["2024-01-31", "2024-02-01", "2024-03-29"], "datetime64[D]")
    >>> seasons = truebin.Calendar("month", step=3, origin="2019-12-01")
    >>> counts, edges = truebin.histogram(days, seasons)
    >>> counts.tolist(), edges.astype(str).tolist()
    ([2, 1], ['2023-12-01', '2024-03-01', '2024-06-01'])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.
    kind = "calendar"
    is_mergeable = True

    unit: str
    tz: str | datetime.tzinfo | None = None
    step: int = field(default=1, kw_only=True)
    origin: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        one_of("unit", self.unit, *UNITS)
        self._periods()

    def __hash__(self) -> int:
        return hash(self.unit)  # dateutil's zones have no hash.

    def __repr__(self) -> str:
        given = {
            "tz": self.tz,
            "step": None if self.step == 1 else self.step,
            "origin": self.origin,
        }
        options = "".join(f", {name}={one!r}" for name, one in given.items() if one is not None)
        return f"Calendar({self.unit!r}{options})"

    def arguments(self) -> dict[str, Any]:
        return {"unit": self.unit}  # A graph has no times, and refuses these bins in any zone.

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["unit"])

    def zone_of_edges(self, data: NumberType) -> datetime.tzinfo | None:
        has_clock = data.time is not None and tick_of(data.time) < DAY
        return (_zone(self.tz) or data.zone) if has_clock else None

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        return OnPeriods(self._periods()).resolve(request, data, probe)

    def empty_axis(self, request: Request, data: NumberType) -> Axis:
        if request.absolute:
            raise TypeError("absolute=True cannot go with Calendar, since times have no sign")
        periods = self._periods()
        unit = _DAYS if periods.zone is None and _has_whole_days(periods) else _SECONDS
        # A bound may lie within a second, and then reaches to the edge beyond it.
        exact = NumberType("time64", np.result_type(_SECONDS, data.time or _SECONDS), periods.zone)
        resolved = OnPeriods(periods).resolve(request, exact, without_data)
        stated = None
        if request.given and periods.zone is None:
            lo, hi = bounds.read_plain(request, exact)
            stated = seconds_of(lo, exact.dtype), seconds_of(hi - 1, exact.dtype), data.zone is None
        return resolved.but(
            coordinate=request.coordinate(exact._replace(time=unit)),
            grows=not request.given,
            is_open=not request.given,
            has_own_zone=periods.zone is not None,
            zone_is_open=periods.zone is None,
            stated=stated,
        )

    def _periods(self) -> Periods:
        (size, unit), count = UNITS[self.unit], positive_integer("step", self.step)
        if count * size * SECONDS[unit] > _LONGEST_STEP:
            raise ValueError(f"step is {shown(count)}, which is longer than any calendar")
        origin = usual_origin(self.unit) if self.origin is None else _origin(self.origin, unit)
        return Periods((count * size, unit), _zone(self.tz), origin)


class OnPeriods(Bins):
    """These bins are some periods. Without a zone of their own, they take that of the values."""

    def __init__(self, periods: Periods) -> None:
        self.periods = periods

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> CalendarAxis:
        periods = self.periods
        if data.time is None or data.time.kind != "M":
            raise TypeError(f"Calendar bins dates and times, but the values are {data.dtype}")
        if not divides(data.time, periods.step):
            raise ValueError(f"bins={periods!r} has edges that {data.time} data cannot hold")
        has_clock = tick_of(data.time) < DAY
        periods = periods._replace(zone=(periods.zone or data.zone) if has_clock else None)
        lo, hi = bounds.read_plain(request, data._replace(zone=data.zone or periods.zone))
        extremes = probe(EXTENT).ends() if request.is_automatic else ()
        # The first and last tick that must lie between the edges, as if they closed on the left.
        stated = [tick for tick in (lo, None if hi is None else hi - 1) if tick is not None]
        held = [tick - request.right for tick in extremes] or stated
        first, last = (held[0], held[-1]) if held else (0, 0)
        first, last = first if lo is None else lo, last if hi is None else hi - 1
        if lo is None or (lo == hi and request.right):
            first = min(first, last)
        seconds = periods.edges_around(
            *(seconds_of(x, data.time) for x in (first, max(first, last)))
        )
        _in_ticks(seconds, data.time)  # Which raises if it cannot.
        in_use = (int(seconds[0]), int(seconds[-1])) if held else None
        return CalendarAxis(
            request.coordinate(data),
            len(seconds) - 1,
            periods=periods,
            seconds=seconds,
            in_use=in_use,
        )


@dataclass(eq=False, repr=False, kw_only=True)
class CalendarAxis(GrowingAxis):
    stored_as = "calendar"
    first_format = 3
    follows_clock = True

    periods: Periods = field(compare=False)
    seconds: Array  # The edges in UTC. While the axis grows, they have room to spare.
    # The first and last of those that values or bounds need. With none, it has one arbitrary bin.
    in_use: tuple[int, int] | None
    grows: bool = False  # Whether it belongs to a `Histogram` without a range.
    is_open: bool = True  # Whether it merges with an axis that has other ends.
    # While the zone is open: the first and last second of the range, and whether those are local.
    stated: tuple[int, int, bool] | None = field(default=None, compare=False)

    def _thresholds(self, data: NumberType) -> Thresholds:
        time = data.time or self.coordinate.type.dtype
        ticks = _in_ticks(self.seconds, time)
        return _build(
            self.size,
            ticks.tobytes(),
            data.name if data.time else "time64",
            time,
            self.coordinate.right,
        )

    def spelled(self) -> str:
        ends = (
            None
            if self.is_open
            else tuple(self.seconds[[0, -1]].view(_SECONDS).astype(str).tolist())
        )
        return f"bins={self.periods!r}, range={ends}"

    def in_zone_of(self, data: NumberType) -> Self:
        if tick_of(data.dtype) >= DAY and not (
            self.periods.zone is None and _has_whole_days(self.periods)
        ):
            raise ValueError(f"bins={self.periods!r} needs a clock, which {data.time} data lacks")
        if not self.zone_is_open:
            return super().in_zone_of(data)
        axis = (
            super().in_zone_of(data).but(periods=self.periods._replace(zone=data.zone), stated=None)
        )
        first, last, are_local = self.stated or (0, 0, False)
        if are_local:
            clock = np.array([first, last + 1], np.int64)
            first, last = zones.moments_of(clock, data.zone, False)[[0, -1]] - [0, 1]
        axis = axis._over(int(first), int(max(first, last)))
        return axis if self.stated else axis.but(in_use=None)

    def refined(self, factor: int) -> Self:
        return self._with_refined_extremes(factor)

    @property
    def growth(self) -> ExtentQuestion | None:
        return EXTENT._replace(by_slice=self.has_slices) if self.grows else None

    def grown(self, data: NumberType, answer: Extent) -> Self:
        exact = self.in_own_unit(data, answer).as_objects()
        axis = self._reaching(exact.lowest[()], exact.highest[()])
        lowest, highest = (
            np.min(exact.lowest, initial=np.inf),
            np.max(exact.highest, initial=-np.inf),
        )
        if lowest > highest:
            return axis
        time, right = self.coordinate.type.dtype, self.coordinate.right
        first, last = (seconds_of(tick - right, time) for tick in (lowest, highest))
        return axis._holding(first, last, with_room=True)

    def _holding(self, first: int, last: int, with_room: bool = False) -> Self:
        """Puts to use the periods from one second to another, as well as those in use already."""
        if self.in_use is not None:
            first, last = min(first, self.in_use[0]), max(last, self.in_use[1] - 1)
        axis, (lowest, highest) = self, self.seconds[[0, -1]].tolist()
        if first < lowest or last >= highest:
            more = (last - first) // 4 if with_room and self.in_use else 0
            low = first - more if first < lowest or not more else lowest
            axis = self._over(low, last + more if last >= highest or not more else highest - 1)
            if (
                more
                and times.in_unit(axis.seconds[[0, -1]].view(_SECONDS), self.coordinate.type.dtype)
                is None
            ):
                axis = self._over(first, last)
        start, stop = axis.seconds.searchsorted([first, last], "right")
        in_use = int(axis.seconds[start - 1]), int(axis.seconds[stop])
        return axis if in_use == axis.in_use else axis.with_same_thresholds(in_use=in_use)

    def _over(self, first: int, last: int) -> Self:
        return self._between(self.periods.edges_around(first, last))

    def _between(self, seconds: Array) -> Self:
        return self.but(
            size=len(seconds) - 1, seconds=seconds, in_use=(int(seconds[0]), int(seconds[-1]))
        )

    def compact(self) -> Self:
        if self.in_use is None:
            return self
        first, last = self.seconds.searchsorted(self.in_use)
        return self if last - first == self.size else self._between(self.seconds[first : last + 1])

    def shrunk(self, is_occupied: Array) -> Self:
        if not self.grows or not (occupied := np.flatnonzero(is_occupied)).size:
            return self
        return self.but(
            in_use=(int(self.seconds[occupied[0]]), int(self.seconds[occupied[-1] + 1]))
        )

    def _union(self, other: Self) -> Axis | None:
        own, theirs = self.periods, other.periods
        if own[::2] != theirs[::2] or not times.are_same_zone(own.zone, theirs.zone):
            return None
        if not (self.is_open and other.is_open):
            return super()._union(other)
        wider, rest = (
            (other, self)
            if self.in_use is None or (other.in_use and other.size >= self.size)
            else (self, other)
        )
        wider = wider._reaching(rest.lowest, rest.highest)
        return wider._holding(rest.in_use[0], rest.in_use[1] - 1) if rest.in_use else wider

    def moves_to(self, wider: Self) -> Array | None:
        if self.seconds is wider.seconds:
            return None
        if self.in_use is None or self.zone_is_open:  # It holds no values.
            return as_moves([])
        first, last = self.seconds.searchsorted(self.in_use).tolist()
        to = int(wider.seconds.searchsorted(self.in_use[0]))
        return None if (first, self.size) == (to, wider.size) else as_moves([Move(first, last, to)])

    def frozen(self) -> Self:
        return super().frozen().but(grows=False, is_open=False)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        (size, unit), _, origin = self.periods
        own = {"step": size, "unit": unit, "origin": origin, "has_own_zone": self.has_own_zone}
        own |= {"in_use": self.in_use is not None, "stated": self.stated}
        edges = _in_ticks(self.seconds, self.coordinate.type.dtype).tolist()
        return {"type": "variable", "edges": edges}, self._stored_extremes() | {self.stored_as: own}

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        own, data = document.field(extra, cls.stored_as, Mapping), plain.coordinate.type
        size, unit = document.field(own, "step", int), document.field(own, "unit", str)
        is_known = (
            unit in {one for _, one in UNITS.values()} and 0 < size * SECONDS[unit] <= _LONGEST_STEP
        )
        if not is_known or data.time is None or data.time.kind != "M":
            raise ValueError(f"its calendar is damaged: {shown(own)}")
        seconds = np.array(
            [seconds_of(tick, data.time) for tick in plain.listed.tolist()], np.int64
        )
        stated, grows = own.get("stated"), document.field(extra, "growing", bool)
        axis = cls(
            plain.coordinate,
            plain.size,
            periods=Periods((size, unit), data.zone, document.field(own, "origin", int)),
            seconds=seconds,
            in_use=(int(seconds[0]), int(seconds[-1]))
            if document.field(own, "in_use", bool)
            else None,
            grows=grows,
            is_open=grows,
            stated=stated and tuple(stated),
        )
        axis.has_own_zone = document.field(own, "has_own_zone", bool)
        return axis._with_stored_extremes(extra, shape) if grows else axis


def _has_whole_days(periods: Periods) -> bool:
    return divides(_DAYS, periods.step) and (periods.origin or 0) % DAY == 0


def _in_ticks(seconds: Array, time: np.dtype[Any]) -> Array:
    if (edges := times.in_unit(seconds.view(_SECONDS), time)) is None:
        raise ValueError(f"the bins have edges that {time} data cannot hold; convert its unit")
    return edges.view(np.int64)


def _origin(given: Any, unit: str) -> int:
    """Reads a local time as seconds from 1970."""
    if not isinstance(given, str | datetime.date | np.datetime64):
        raise TypeError(f"origin must be a date or a time, not {shown(given)}")
    has_offset = isinstance(given, str) and re.search(r"[T ].*[Z+-]", given.strip())
    if has_offset or getattr(given, "tzinfo", None) is not None:
        raise ValueError(f"origin is {shown(given)}, but must be a local time without a zone")
    moment = times.in_unit(np.asarray(times.as_numpy(given)), _SECONDS)
    if moment is None or np.isnat(moment):
        raise ValueError(f"origin is {shown(given)}, but must be a time in whole seconds")
    day = (moment.astype(_DAYS) - moment.astype("M8[M]").astype(_DAYS)).astype(int) + 1
    if unit in MONTHLY and day > _LAST_DAY_OF_EVERY_MONTH:
        raise ValueError(f"origin is {shown(given)}, but not every month has a day after the 28th")
    return int(moment.view(np.int64))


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

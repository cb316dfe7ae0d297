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
from truebin._axes.periods import (
    DAY,
    MONTHLY,
    MOST_SECONDS,
    UNITS,
    Periods,
    divides,
    seconds_of,
    usual_origin,
)
from truebin._axes.probe import EXTENT, Extent, ExtentQuestion, Probe, without_data
from truebin._axes.scale import RoundedEdges
from truebin._axes.thresholds import Thresholds, cached

_SECONDS = np.dtype("M8[s]")
_DAYS = np.dtype("M8[D]")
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
        self._periods()  # This checks the other arguments.

    def __hash__(self) -> int:
        return hash(self.unit)  # dateutil's zones have no hash.

    def __repr__(self) -> str:
        given = {
            "tz": self.tz,
            "step": None if self.step == 1 else self.step,
            "origin": self.origin,
        }
        options = "".join(
            f", {name}={value!r}" for name, value in given.items() if value is not None
        )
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
        # The bounds are read in their own unit, since a fraction of a second can add a period.
        exact = NumberType("time64", np.result_type(_SECONDS, data.time or _SECONDS), periods.zone)
        resolved = OnPeriods(periods).resolve(request, exact, without_data)
        stated = None
        if request.given and periods.zone is None:
            lo, hi = bounds.read_plain(request, exact)
            are_local = data.zone is None
            stated = seconds_of(lo, exact.dtype), seconds_of(hi - 1, exact.dtype), are_local
        return resolved.but(
            coordinate=request.coordinate(exact._replace(time=unit)),
            grows=not request.given,
            is_open=not request.given,
            has_own_zone=periods.zone is not None,
            zone_is_open=periods.zone is None,
            stated=stated,
        )

    def _periods(self) -> Periods:
        size, unit = UNITS[self.unit]
        count = positive_integer("step", self.step)
        if count * size * SECONDS[unit] > _LONGEST_STEP:
            raise ValueError(f"step is {shown(count)}, which is longer than any calendar")
        origin = usual_origin(self.unit) if self.origin is None else _origin(self.origin, unit)
        return Periods((count * size, unit), _zone(self.tz), origin)


class OnPeriods(Bins):
    """These bins follow given `Periods`, for `Calendar` and `Nice`.

    Periods that name no time zone take the zone of the values.
    """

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
        needed = _ticks_to_hold(lo, hi, extremes, request.right)
        first, last = needed or (0, 0)
        seconds = periods.edges_around(seconds_of(first, data.time), seconds_of(last, data.time))
        _in_ticks(seconds, data.time)  # This raises if the type of the values cannot hold an edge.
        in_use = _outer_edges(seconds) if needed else None
        return CalendarAxis(
            request.coordinate(data),
            len(seconds) - 1,
            periods=periods,
            seconds=seconds,
            in_use=in_use,
        )


@dataclass(eq=False, repr=False, kw_only=True)
class CalendarAxis(GrowingAxis):
    """A calendar axis has a bin for each of some consecutive periods, such as days or months."""

    stored_as = "calendar"
    first_format = 3
    follows_clock = True

    periods: Periods = field(compare=False)
    seconds: Array  # The edges, as seconds from 1970 in UTC. A growing axis has some to spare.
    # The first and the last edge that values or bounds need. It is None while there are neither,
    # and the axis then has one arbitrary bin.
    in_use: tuple[int, int] | None
    grows: bool = False  # Whether it belongs to a `Histogram` without a range.
    is_open: bool = True  # Whether it merges with an axis that has other ends.
    # The range, kept until the first fill fixes the zone and so the edges: its first and its last
    # second, and whether they are local times rather than UTC.
    stated: tuple[int, int, bool] | None = field(default=None, compare=False)

    def _thresholds(self, data: NumberType) -> Thresholds:
        time = data.time or self.coordinate.type.dtype
        name = data.name if data.time else "time64"
        ticks = _in_ticks(self.seconds, time)
        return _build(self.size, ticks.tobytes(), name, time, self.coordinate.right)

    def spelled(self) -> str:
        ends = None
        if not self.is_open:
            ends = tuple(self.seconds[[0, -1]].view(_SECONDS).astype(str).tolist())
        return f"bins={self.periods!r}, range={ends}"

    def in_zone_of(self, data: NumberType) -> Self:
        """Takes the time zone from the first fill, and computes the edges anew in that zone."""
        periods = self.periods
        if tick_of(data.dtype) >= DAY and not (periods.zone is None and _has_whole_days(periods)):
            raise ValueError(f"bins={periods!r} needs a clock, which {data.time} data lacks")
        axis = super().in_zone_of(data)
        if not self.zone_is_open:
            return axis
        axis = axis.but(periods=periods._replace(zone=data.zone), stated=None)
        first, last, are_local = self.stated or (0, 0, False)
        if are_local:
            moments = zones.moments_of(np.array([first, last + 1], np.int64), data.zone, False)
            first, last = moments[0], moments[-1] - 1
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
        lowest = np.min(exact.lowest, initial=np.inf)
        highest = np.max(exact.highest, initial=-np.inf)
        if lowest > highest:
            return axis
        time = self.coordinate.type.dtype
        # With bins closed on the right, a value counts like the tick before it.
        shift = 1 if self.coordinate.right else 0
        first, last = seconds_of(lowest - shift, time), seconds_of(highest - shift, time)
        return axis._holding(first, last, with_room=True)

    def _holding(self, first: int, last: int, with_room: bool = False) -> Self:
        """Returns the axis with the periods from second `first` to second `last` also in use.

        If the axis must grow for that, `with_room` adds spare bins for later fills.
        """
        if self.in_use is not None:
            first, last = min(first, self.in_use[0]), max(last, self.in_use[1] - 1)
        axis = self
        lowest, highest = _outer_edges(self.seconds)
        if first < lowest or last >= highest:
            spare = (last - first) // 4 if with_room and self.in_use else 0
            axis = self._over_with_room(first, last, spare) if spare else self._over(first, last)
        start, stop = axis.seconds.searchsorted([first, last], "right")
        in_use = int(axis.seconds[start - 1]), int(axis.seconds[stop])
        return axis if in_use == axis.in_use else axis.with_same_thresholds(in_use=in_use)

    def _over_with_room(self, first: int, last: int, spare: int) -> Self:
        """Grows the axis to hold two seconds, and by `spare` seconds more at each end that moves.

        The spare bins are given up if the time type of the axis cannot hold their edges.
        """
        lowest, highest = _outer_edges(self.seconds)
        low = first - spare if first < lowest else lowest
        high = last + spare if last >= highest else highest - 1
        axis = self._over(low, high)
        ends = times.in_unit(axis.seconds[[0, -1]].view(_SECONDS), self.coordinate.type.dtype)
        return self._over(first, last) if ends is None else axis

    def _over(self, first: int, last: int) -> Self:
        """Returns the axis with exactly the periods from second `first` to second `last`."""
        return self._between(self.periods.edges_around(first, last))

    def _between(self, seconds: Array) -> Self:
        """Returns the axis with these edges, all of them in use."""
        return self.but(size=len(seconds) - 1, seconds=seconds, in_use=_outer_edges(seconds))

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
        ours, theirs = self.periods, other.periods
        if ours.step != theirs.step or ours.origin != theirs.origin:
            return None
        if not times.are_same_zone(ours.zone, theirs.zone):
            return None
        if not (self.is_open and other.is_open):
            return super()._union(other)
        # The larger axis is extended, since it may hold the other's periods already.
        keeps_other = self.in_use is None or (other.in_use and other.size >= self.size)
        kept, added = (other, self) if keeps_other else (self, other)
        kept = kept._reaching(added.lowest, added.highest)
        return kept._holding(added.in_use[0], added.in_use[1] - 1) if added.in_use else kept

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
        size, unit = self.periods.step
        entry = {
            "step": size,
            "unit": unit,
            "origin": self.periods.origin,
            "has_own_zone": self.has_own_zone,
            "in_use": self.in_use is not None,
            "stated": self.stated,
        }
        edges = _in_ticks(self.seconds, self.coordinate.type.dtype).tolist()
        extra = self._stored_extremes() | {self.stored_as: entry}
        return {"type": "variable", "edges": edges}, extra

    @classmethod
    def from_stored(cls, plain: Any, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        entry = document.field(extra, cls.stored_as, Mapping)
        data = plain.coordinate.type
        size = document.field(entry, "step", int)
        unit = document.field(entry, "unit", str)
        known_units = {numpy_unit for _, numpy_unit in UNITS.values()}
        is_known = unit in known_units and 0 < size * SECONDS[unit] <= _LONGEST_STEP
        stated = entry.get("stated")
        is_intact = is_known and (stated is None or _is_stated_range(stated))
        if not is_intact or data.time is None or data.time.kind != "M":
            raise ValueError(f"its calendar is damaged: {shown(entry)}")
        ticks = plain.listed.tolist()
        seconds = np.array([seconds_of(tick, data.time) for tick in ticks], np.int64)
        grows = document.field(extra, "growing", bool)
        axis = cls(
            plain.coordinate,
            plain.size,
            periods=Periods((size, unit), data.zone, document.field(entry, "origin", int)),
            seconds=seconds,
            in_use=_outer_edges(seconds) if document.field(entry, "in_use", bool) else None,
            grows=grows,
            is_open=grows,
            stated=None if stated is None else tuple(stated),
        )
        axis.has_own_zone = document.field(entry, "has_own_zone", bool)
        return axis._with_stored_extremes(extra, shape) if grows else axis


def _ticks_to_hold(lo: Any, hi: Any, extremes: Any, right: bool) -> tuple[int, int] | None:
    """Returns the first and the last tick that the bins must hold, as if closed on the left.

    A bound of None is taken from the extremes. With neither bounds nor values the result is None.
    """
    if extremes:
        # With bins closed on the right, a value counts like the tick before it.
        shift = 1 if right else 0
        first, last = extremes[0] - shift, extremes[1] - shift
    elif lo is not None:
        first = last = lo
    elif hi is not None:
        first = last = hi - 1
    else:
        return None
    if lo is not None:
        first = lo
    if hi is not None:
        last = hi - 1
    # Where the two have crossed, there is a single bin, which lies at the given bound.
    if lo is None or (lo == hi and right):
        first = min(first, last)
    return first, max(first, last)


def _is_stated_range(stated: Any) -> bool:
    """Tells whether an entry of a file can be the field `stated` of a `CalendarAxis`."""
    if not isinstance(stated, list | tuple) or [*map(type, stated)] != [int, int, bool]:
        return False
    return bool(max(abs(stated[0]), abs(stated[1])) <= MOST_SECONDS)


def _outer_edges(seconds: Array) -> tuple[int, int]:
    return int(seconds[0]), int(seconds[-1])


def _has_whole_days(periods: Periods) -> bool:
    """Tells whether every edge lies at a local midnight."""
    return divides(_DAYS, periods.step) and (periods.origin or 0) % DAY == 0


def _in_ticks(seconds: Array, time: np.dtype[Any]) -> Array:
    """Converts edges from seconds to ticks of a time type, or raises if it cannot hold them."""
    if (edges := times.in_unit(seconds.view(_SECONDS), time)) is None:
        raise ValueError(f"the bins have edges that {time} data cannot hold; convert its unit")
    return edges.view(np.int64)


def _origin(given: Any, unit: str) -> int:
    """Checks the argument `origin`, a local time, and returns it as seconds from 1970."""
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
    rounded = RoundedEdges(ticks.astype(np.float64), ticks, ticks)
    return half_open_thresholds(rounded, NumberType(name, time), right)

"""Finds the moments at which a local clock and calendar reach the multiples of a step."""

from __future__ import annotations

import datetime
import math
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays import zones
from truebin._arrays.number_type import Array
from truebin._arrays.ticks import SECONDS, tick_of
from truebin._axes.ladder import too_many_bins
from truebin._core import MAX_BINS

# Each as so many of one of NumPy's units.
UNITS = {
    "minute": (1, "m"),
    "hour": (1, "h"),
    "day": (1, "D"),
    "week": (7, "D"),
    "month": (1, "M"),
    "quarter": (3, "M"),
    "year": (1, "Y"),
}
DAY, MONTHLY = 86_400, ("M", "Y")
_ROUND_ORIGINS = {"D": 4 * DAY, "Y": -62_167_219_200}  # A Monday, and the year 0.
_MOST_SECONDS = 2**56  # Two billion years, which leaves room for all that is added to them.


class Periods(NamedTuple):
    """Periods have an edge wherever the local clock reaches `origin` plus a multiple of `step`."""

    step: tuple[int, str]
    zone: datetime.tzinfo | None = None
    origin: int | None = None  # In seconds from 1970 by that clock. By default a round date.

    def __repr__(self) -> str:
        size, unit = self.step
        name = max(
            (x for x in UNITS if UNITS[x][1] == unit and size % UNITS[x][0] == 0),
            key=UNITS.__getitem__,
        )
        count = size // UNITS[name][0]
        zone = "" if self.zone is None else f", tz={str(self.zone)!r}"
        origin = (
            ""
            if self.origin in (None, usual_origin(name))
            else f", origin='{np.datetime64(self.origin, 's')}'"
        )
        return f"Calendar({name!r}{zone}{f', step={count}' * (count > 1)}{origin})"

    def edges_around(self, first: int, last: int) -> Array:
        """Returns the edges of the periods from one second to another, as seconds in UTC."""
        size, unit = self.step
        origin = _ROUND_ORIGINS.get(unit, 0) if self.origin is None else self.origin
        ends = np.array([origin, first - 2 * DAY, last + 2 * DAY], np.int64)
        if unit in MONTHLY:
            size, ends = size * (12 if unit == "Y" else 1), _in(ends, "s", "M")
        else:
            size *= int(SECONDS[unit])
        start, low, high = ends.tolist()
        low, high = (low - start) // size, (high - start) // size
        if high - low > MAX_BINS:
            raise too_many_bins(high - low, self)
        marks = start + size * np.arange(low - 1, high + 3, dtype=np.int64)
        if unit in MONTHLY:
            marks = _in(marks, "M", "s") + (origin - _in(ends[:1], "M", "s"))
        # An hour that the clocks repeat has bins of its own, unless the bins are longer.
        moments = zones.moments_of(marks, self.zone, unit not in MONTHLY and size <= 3600)
        start, stop = moments.searchsorted([first, last], "right")
        return moments[start - 1 : stop + 1]


def usual_origin(unit: str) -> int:
    """Returns the start of 1970, or for weeks the Monday before."""
    return -3 * DAY if unit == "week" else 0


def divides(time: np.dtype[Any], step: tuple[int, str]) -> bool:
    """Tells whether a unit of time can hold the edges of such periods."""
    length = step[0] * SECONDS[step[1]]
    if np.datetime_data(time)[0] in MONTHLY:
        return step[1] in MONTHLY and length % tick_of(time) == 0
    return (DAY if step[1] in MONTHLY else math.gcd(int(length), DAY)) % tick_of(time) == 0


def seconds_of(ticks: int, time: np.dtype[Any]) -> int:
    """Rounds down. NumPy's own conversion wraps near the ends of its range."""
    found = math.floor(ticks * tick_of(time))
    if abs(found) > _MOST_SECONDS:
        raise ValueError("the values or bounds reach beyond a billion years, and so any calendar")
    if np.datetime_data(time)[0] in MONTHLY:
        return int(np.array(ticks, time).astype("M8[s]").view(np.int64))
    return found


def _in(ticks: Array, unit: str, wanted: str) -> Array:
    return ticks.view(f"M8[{unit}]").astype(f"M8[{wanted}]").view(np.int64)

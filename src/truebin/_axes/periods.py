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

# The units of `Calendar`, each as a multiple of one of NumPy's units.
UNITS = {
    "minute": (1, "m"),
    "hour": (1, "h"),
    "day": (1, "D"),
    "week": (7, "D"),
    "month": (1, "M"),
    "quarter": (3, "M"),
    "year": (1, "Y"),
}
DAY = 86_400  # In seconds.
MONTHLY = ("M", "Y")  # NumPy's units that are counted in months, and so vary in length.
# The default origins, in seconds from 1970: a Monday for days, and the year 0 for years.
_ROUND_ORIGINS = {"D": 4 * DAY, "Y": -62_167_219_200}
MOST_SECONDS = 2**56  # Two billion years, which leaves room in int64 for steps and offsets.


class Periods(NamedTuple):
    """Periods have an edge wherever the local clock reaches `origin` plus a multiple of `step`."""

    step: tuple[int, str]  # A count of one of NumPy's units, such as (3, "M").
    zone: datetime.tzinfo | None = None
    origin: int | None = None  # In seconds from 1970 by that clock. By default a round date.

    def __repr__(self) -> str:
        """Spells the periods as a `Calendar`, in the longest unit that divides their step."""
        size, unit = self.step
        fitting = [name for name in UNITS if UNITS[name][1] == unit and size % UNITS[name][0] == 0]
        name = max(fitting, key=UNITS.__getitem__)
        arguments = [repr(name)]
        if self.zone is not None:
            arguments.append(f"tz={str(self.zone)!r}")
        if (count := size // UNITS[name][0]) > 1:
            arguments.append(f"step={count}")
        if self.origin not in (None, usual_origin(name)):
            arguments.append(f"origin='{np.datetime64(self.origin, 's')}'")
        return f"Calendar({', '.join(arguments)})"

    def edges_around(self, first: int, last: int) -> Array:
        """Returns the edges of the periods that hold the seconds from `first` to `last`.

        Both the arguments and the edges are seconds from 1970 in UTC.
        """
        size, unit = self.step
        origin = _ROUND_ORIGINS.get(unit, 0) if self.origin is None else self.origin
        # The edges are first listed by the local clock, with a margin for any offset from UTC.
        # They are counted in months for monthly units, and else in seconds.
        ends = np.array([origin, first - 2 * DAY, last + 2 * DAY], np.int64)
        if unit in MONTHLY:
            size *= 12 if unit == "Y" else 1
            ends = _converted(ends, "s", "M")
        else:
            size *= int(SECONDS[unit])
        start, low, high = ends.tolist()
        low, high = (low - start) // size, (high - start) // size
        if high - low > MAX_BINS:
            raise too_many_bins(high - low, self)
        local = start + size * np.arange(low - 1, high + 3, dtype=np.int64)
        if unit in MONTHLY:
            within_month = origin - _converted(ends[:1], "M", "s")
            local = _converted(local, "M", "s") + within_month

        # An hour that the clocks repeat has bins of its own, unless the bins are longer.
        with_repeats = unit not in MONTHLY and size <= 3600
        moments = zones.moments_of(local, self.zone, with_repeats)
        start, stop = moments.searchsorted([first, last], "right")
        return moments[start - 1 : stop + 1]


def usual_origin(unit: str) -> int:
    """Returns the default origin of a `Calendar`: the start of 1970, or the Monday before it."""
    return -3 * DAY if unit == "week" else 0


def divides(time: np.dtype[Any], step: tuple[int, str]) -> bool:
    """Tells whether the ticks of a time type can hold the edges of periods with this step."""
    size, unit = step
    length = size * SECONDS[unit]
    if np.datetime_data(time)[0] in MONTHLY:
        return unit in MONTHLY and length % tick_of(time) == 0
    spacing = DAY if unit in MONTHLY else math.gcd(int(length), DAY)
    return spacing % tick_of(time) == 0


def seconds_of(ticks: int, time: np.dtype[Any]) -> int:
    """Converts ticks of a time type to whole seconds, rounding down.

    NumPy's own conversion would wrap around near the ends of its range.
    """
    found = math.floor(ticks * tick_of(time))
    if abs(found) > MOST_SECONDS:
        raise ValueError("the values or bounds reach beyond a billion years, and so any calendar")
    if np.datetime_data(time)[0] in MONTHLY:
        return int(np.array(ticks, time).astype("M8[s]").view(np.int64))
    return found


def _converted(ticks: Array, unit: str, wanted: str) -> Array:
    """Converts times from the ticks of one of NumPy's units to those of another."""
    return ticks.view(f"M8[{unit}]").astype(f"M8[{wanted}]").view(np.int64)

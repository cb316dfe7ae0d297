"""Converts many local clock times to UTC at once, across changes of a time zone's offset.

All times are seconds since 1970. A "clock" time is local, and a "moment" is in UTC.
"""

from __future__ import annotations

import datetime
from bisect import bisect_left

import numpy as np

from truebin._arrays.number_type import Array

_DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_SECOND = datetime.timedelta(seconds=1)
# No zone changes its clocks near the ends of Python's calendar.
_EARLIEST, _LATEST = -719_158 * _DAY, 2_932_890 * _DAY


def moments_of(clock: Array, zone: datetime.tzinfo | None, with_repeats: bool) -> Array:
    """Returns the distinct moments, in order, at which a zone reaches the ascending `clock` times.

    A time that the clocks skip is reached at the moment of the jump. A time that they show twice
    gives both moments if `with_repeats` is set, and else only the first.
    """
    if zone is None:
        return clock

    def offset_at(moment: int) -> int:
        within = _EPOCH + min(max(moment, _EARLIEST), _LATEST) * _SECOND
        return within.astimezone(zone).utcoffset() // _SECOND  # type: ignore[operator]

    def clock_at(moment: int) -> int:
        return moment + offset_at(moment)

    def around_a_change(time: int) -> list[int]:
        early, late = sorted(time - offset_at(time + days * _DAY) for days in (-1, 1))
        if shown := [moment for moment in (early, late) if clock_at(moment) == time]:
            return shown if with_repeats else shown[:1]
        return [early + bisect_left(range(early, late), time, key=clock_at)]

    # The offset is looked up before and after each day. Only where the two differ are the day's
    # times converted one by one.
    days, day_of = np.unique(clock.clip(_EARLIEST, _LATEST) // _DAY, return_inverse=True)
    before = np.array([offset_at(_DAY * (day - 1)) for day in days.tolist()])
    after = np.array([offset_at(_DAY * (day + 2)) for day in days.tolist()])
    is_steady = (before == after)[day_of]
    others = [moment for time in clock[~is_steady].tolist() for moment in around_a_change(time)]
    moments = np.concatenate([(clock - before[day_of])[is_steady], np.array(others, np.int64)])
    moments.sort(kind="stable")
    return moments[np.diff(moments, prepend=moments[0] - 1) > 0]

"""Finds the moments at which a zone's clocks reach many times. All are seconds since 1970."""

from __future__ import annotations

import datetime
from bisect import bisect_left

import numpy as np

from truebin._arrays.number_type import Array

_DAY = 86_400
_EPOCH, _SECOND = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC), datetime.timedelta(seconds=1)
# No zone changes its clocks near the ends of Python's calendar.
_EARLIEST, _LATEST = -719_158 * _DAY, 2_932_890 * _DAY


def moments_of(clock: Array, zone: datetime.tzinfo | None, with_repeats: bool) -> Array:
    """Returns when the clocks reach ascending times. A skipped time is reached at the jump."""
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

    # Zones are asked once a day, and only the times near a change are looked at singly.
    days, day_of = np.unique(clock.clip(_EARLIEST, _LATEST) // _DAY, return_inverse=True)
    before, after = (
        np.array([offset_at(_DAY * one) for one in (days + more).tolist()]) for more in (-1, 2)
    )
    is_steady = (before == after)[day_of]
    others = [moment for time in clock[~is_steady].tolist() for moment in around_a_change(time)]
    moments = np.concatenate([(clock - before[day_of])[is_steady], np.array(others, np.int64)])
    moments.sort(kind="stable")
    return moments[np.diff(moments, prepend=moments[0] - 1) > 0]

"""Makes the axis of a `Histogram` that has no values yet, in the type that its arguments imply."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from truebin._arrays import intake, parameters, times
from truebin._arrays.number_type import FLOAT64, NumberType
from truebin._axes.axis import Axis
from truebin._axes.bins import Request

_DATE = re.compile(r"\s*\d{4}-\d\d")  # Matches text that starts like an ISO date.
_OFFSET = re.compile(r".+[T ].*[Z+-]")  # Matches an ISO time that has an offset from UTC.


def empty_axis(request: Request) -> Axis:
    """Returns an axis for times if the range or the bins mention any, and else for numbers."""
    bins = request.bins
    if found := [*_times_in(request.given), *_times_in(bins.own_times())]:
        return _empty_axis_of_times(request, found)
    units = (*map(parameters.unit_of, request.given), bins.own_unit())
    first_unit = next((unit for unit in units if unit is not None), None)
    return bins.empty_axis(request, FLOAT64._replace(unit=first_unit))


def _empty_axis_of_times(request: Request, found: list[tuple[np.dtype[Any], bool]]) -> Axis:
    """Makes the axis in the finest unit among the times that `_times_in` has found."""
    # For each date among the arguments, whether it names a zone. Without dates they are durations.
    dates = [has_zone for time, has_zone in found if time.kind == "M"]
    # The unit is a day at most, since months have no one length.
    finest = np.result_type(*(time.str.replace("m8", "M8") for time, _ in found), "M8[D]")
    time = finest if dates else np.dtype(finest.str.replace("M8", "m8"))
    is_aware = any(dates)
    if is_aware and not all(dates):
        raise ValueError("some of the times in bins and range have a time zone, and others none")
    zone = times.zone_named("UTC") if is_aware else None
    axis = request.bins.empty_axis(request, NumberType("time64", time, zone))
    if axis.follows_clock:
        return axis
    # Dates without a zone would mean different moments in each zone. So with such dates the axis
    # is fixed to have no zone, and otherwise it takes the zone of the first fill.
    return axis.with_type(zone=None).but(zone_is_open=is_aware or not dates)


def _times_in(given: Any) -> Iterator[tuple[np.dtype[Any], bool]]:
    """Yields the type of each time among some arguments, and whether it names its zone."""
    if isinstance(given, list | tuple):
        for item in given:
            if type(item) not in (int, float):
                yield from _times_in(item)
    elif isinstance(given, times.TYPES) or (isinstance(given, str) and _DATE.match(given)):
        yield times.as_numpy(given).dtype, _names_zone(given)
    elif str(getattr(given, "dtype", "")).startswith(("object", "str", "<U")):
        yield from _times_in(given.tolist())
    elif parameters.shape_of(given) and not isinstance(given, range):
        try:
            data = intake.read(given, "bins").type
        except TypeError:  # The bins read the argument again, and raise a better error.
            return
        if data.time is not None:
            yield data.time, data.zone is not None


def _names_zone(time: Any) -> bool:
    if isinstance(time, str):
        return _OFFSET.match(time.strip()) is not None
    return getattr(time, "tzinfo", None) is not None

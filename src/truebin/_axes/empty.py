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

_DATE, _OFFSET = re.compile(r"\s*\d{4}-\d\d"), re.compile(r".+[T ].*[Z+-]")


def empty_axis(request: Request) -> Axis:
    bins = request.bins
    found = [*_times_in(request.given), *_times_in(bins.own_times())]
    if not found:
        units = (*map(parameters.unit_of, request.given), bins.own_unit())
        return bins.empty_axis(
            request, FLOAT64._replace(unit=next((x for x in units if x is not None), None))
        )

    # Any date among the arguments makes them all about times. Months have no one length.
    dates = [is_aware for time, is_aware in found if time.kind == "M"]
    finest = np.result_type(*(time.str.replace("m8", "M8") for time, _ in found), "M8[D]")
    time = finest if dates else np.dtype(finest.str.replace("M8", "m8"))
    is_aware = bool(dates) and all(dates)
    if any(dates) and not is_aware:
        raise ValueError("some of the times in bins and range have a time zone, and others none")
    axis = bins.empty_axis(
        request, NumberType("time64", time, times.zone_named("UTC") if is_aware else None)
    )
    if axis.follows_clock:
        return axis
    # Bounds without a zone would mean other moments in any zone, so they take no times with one.
    return axis.with_type(zone=None).but(zone_is_open=is_aware or not dates)


def _times_in(given: Any) -> Iterator[tuple[np.dtype[Any], bool]]:
    """Yields the type of each time among some arguments, and whether it names its zone."""
    if isinstance(given, list | tuple):
        for one in given:
            if type(one) not in (int, float):
                yield from _times_in(one)
    elif isinstance(given, times.TYPES) or (isinstance(given, str) and _DATE.match(given)):
        is_aware = (
            _OFFSET.match(given) if isinstance(given, str) else getattr(given, "tzinfo", None)
        )
        yield times.as_numpy(given).dtype, is_aware is not None
    elif str(getattr(given, "dtype", "")).startswith(("object", "str", "<U")):
        yield from _times_in(given.tolist())
    elif parameters.shape_of(given) and not isinstance(given, range):
        try:
            data = intake.read(given, "bins").type
        except TypeError:  # The bins will name the cause.
            return
        if data.time is not None:
            yield data.time, data.zone is not None

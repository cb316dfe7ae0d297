"""Formats numbers, times and durations, with enough digits to tell them apart.

Times and durations are passed as *ticks*: the integers that a datetime64 or timedelta64 holds.
"""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import Any

import numpy as np

from truebin._cli.series import SharedType

SECOND = 10**18  # In attoseconds, which are NumPy's finest unit of time.

_DECIMAL_UNITS = ("as", "fs", "ps", "ns", "us", "ms", "s")
# The length of each unit, in attoseconds.
_LENGTHS: dict[str, int] = {unit: 1000**power for power, unit in enumerate(_DECIMAL_UNITS)}
_LENGTHS |= {"m": 60 * SECOND, "h": 3600 * SECOND, "D": 86_400 * SECOND}
_UNIT_NAMES = {"m": "min", "D": "d", "generic": ""}
# Values that are shown together get enough digits to resolve a thousandth of their span.
_RESOLUTION = 1000
_FLOAT_DIGITS = 17  # Enough to tell any two float64 values apart.


def value_labels(values: Sequence[Any], shared: SharedType, least_digits: int = 6) -> list[str]:
    """Formats numbers or ticks that are shown together, so that different values look different.

    `least_digits` is the fewest significant digits to which numbers and durations are rounded.
    """
    finite = sorted({value for value in values if math.isfinite(value)})
    if shared.time is not None and shared.time.kind == "M":
        labels = _date_labels(finite, shared)
    else:
        labels = _number_labels(finite, shared.time, least_digits)
    label_of = dict(zip(finite, labels, strict=True))
    return [label_of.get(value, str(value)) for value in values]


def column_labels(values: Sequence[Any], shared: SharedType) -> list[str]:
    """Formats a statistic's values, if possible with the same decimals so that they line up.

    None becomes an empty string.
    """
    # The last bits of a sum depend on its order, and are not worth telling apart.
    known = [
        float(f"{value:.12g}") if isinstance(value, float) else value
        for value in values
        if value is not None
    ]
    decimals = _common_decimals(known) if shared.time is None else None
    if decimals is None:
        labels = iter(value_labels(known, shared, 4))
    else:
        labels = (f"{value:z,.{decimals}f}" for value in known)
    return ["" if value is None else next(labels) for value in values]


def count_label(count: float) -> str:
    """Formats a count or a sum of weights, with commas between the thousands."""
    if isinstance(count, int):
        return f"{count:,}"
    return f"{count:,.0f}" if 1e5 <= abs(count) < 1e15 else f"{count:,.6g}"


def share_label(share: float, is_fine: bool = False) -> str:
    """Formats a fraction as a percentage, which is 0% or 100% only if that is exact.

    Shares from 10% to 99% are rounded to whole per cent, unless `is_fine` asks for a decimal.
    """
    if share in (0, 1) or (0.0995 <= share < 0.995 and not is_fine):
        return f"{share:.0%}"
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}"


def duration_label(
    ticks: int, time: np.dtype[Any], digits: int, rounding: str = ROUND_HALF_EVEN
) -> str:
    """Formats a duration in the unit that suits its length, as in 89ms, 2.96s or 1h.

    It is rounded to `digits` significant digits, but keeps all digits before the decimal point.
    """
    tick = attoseconds_of(time)
    if not tick:  # A unit such as months is not converted.
        stored_unit, multiple = np.datetime_data(time)
        return f"{ticks * multiple}{_UNIT_NAMES.get(stored_unit, stored_unit)}"
    if ticks == 0:
        return "0s"
    length = abs(ticks) * tick
    # A unit suits if the duration is a whole number of it, or at least one of it. For minutes,
    # hours and days it takes a hundred, so that 90 seconds do not become 1.5 minutes.
    suitable = (
        unit
        for unit, size in _LENGTHS.items()
        if length % size == 0 or length >= size * (1 if unit in _DECIMAL_UNITS else 100)
    )
    unit = max(suitable, key=_LENGTHS.__getitem__)
    whole_digits = len(str(length // _LENGTHS[unit]))
    context = Context(max(digits, whole_digits), rounding)
    number = context.divide(Decimal(ticks * tick), _LENGTHS[unit])
    return f"{number.normalize(context):f}{_UNIT_NAMES.get(unit, unit)}"


def time_formatter(
    ticks: Sequence[int], dtype: np.dtype[Any], slack: int = 0
) -> Callable[[int, bool], str]:
    """Returns a function that formats times or durations, all in one unit.

    The unit is the coarsest that shows all the `ticks` exactly, or is at most `slack` ticks long.
    The function takes a number of ticks, and whether to round it up rather than down.
    """
    tick = attoseconds_of(dtype)
    stored_unit, multiple = np.datetime_data(dtype)
    ticks_per_unit = {}
    for name, length in _LENGTHS.items():
        if not tick or length % tick:
            continue
        if name == "h" and dtype.kind != "m":  # "2013-06-01 10" does not read as a time.
            continue
        size = length // tick
        if size <= slack or all(time % size == 0 for time in ticks):
            ticks_per_unit[name] = size
    unit = max(ticks_per_unit, key=ticks_per_unit.__getitem__, default=stored_unit)

    def label(time: int, upward: bool) -> str:
        if ticks_per_unit:
            size = ticks_per_unit[unit]
            number = -(-time // size) if upward else time // size
        else:
            number = time * multiple
        if dtype.kind == "m":
            return f"{number}{_UNIT_NAMES.get(unit, unit)}"
        text = str(np.array(number, np.int64).view(f"M8[{unit}]")).replace("T", " ")
        return f"{text}:00" if unit == "h" else text

    return label


def in_zone(ticks: int, shared: SharedType) -> int:
    """Converts the ticks of a time in UTC to those of the local time in the shared zone.

    The ticks stay as they are if there is no zone, or if the time is beyond Python's datetime.
    """
    with suppress(OverflowError, OSError, ValueError):
        if shared.zone and shared.time is not None and (tick := attoseconds_of(shared.time)):
            since_1970 = datetime.timedelta(seconds=ticks * tick // SECOND)
            moment = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC) + since_1970
            offset = moment.astimezone(shared.zone).utcoffset()
            return ticks + int(offset.total_seconds() if offset else 0) * SECOND // tick
    return ticks


def attoseconds_of(dtype: np.dtype[Any]) -> int:
    """Returns the length of a dtype's tick in attoseconds, or 0 for weeks, months and years."""
    unit, multiple = np.datetime_data(dtype)
    return _LENGTHS.get(unit, 0) * multiple


def _common_decimals(numbers: Sequence[Any]) -> int | None:
    """Returns the fewest decimals that keep the numbers distinct and within 0.05% of their values.

    Returns None if that takes over six decimals, or if a number is too large for fixed notation.
    """
    finite = [number for number in numbers if math.isfinite(number)]
    if max(map(abs, finite), default=0) >= 1e15:
        return None
    for decimals in range(7):
        rounded = [round(number, decimals) for number in finite]
        are_close = all(abs(a - b) <= abs(a) / 2000 for a, b in zip(finite, rounded, strict=True))
        if are_close and len(set(rounded)) == len(set(finite)):
            return decimals
    return None


def _number_labels(
    ascending: list[Any], time: np.dtype[Any] | None, least_digits: int
) -> list[str]:
    """Formats distinct numbers or durations, adding digits until all the labels differ."""
    if len(ascending) > 1:
        largest = max(-ascending[0], ascending[-1])
        span = ascending[-1] - ascending[0]
        if span:
            digits_for_span = math.ceil(math.log10(max(largest / span * _RESOLUTION, 1)))
        else:  # A large integer and a float differ by less than the subtraction resolves.
            digits_for_span = _FLOAT_DIGITS
        least_digits = max(least_digits, digits_for_span)
    for digits in range(min(least_digits, _FLOAT_DIGITS), 40):
        if time is None:
            labels = [_number_label(number, digits) for number in ascending]
        else:
            labels = [duration_label(ticks, time, digits) for ticks in ascending]
        if len(set(labels)) == len(labels):
            break
    return labels


def _number_label(number: float, digits: int) -> str:
    if isinstance(number, int) or (abs(number) < 1e15 and number.is_integer()):
        return str(int(number))
    if 10**digits <= abs(number) < 1e15:
        return f"{number:.0f}"
    text = f"{number:.{digits}g}"
    return min(text, repr(number), key=len).replace("e+", "e")


def _date_labels(ascending: list[int], shared: SharedType) -> list[str]:
    """Formats distinct times, without the fractions of a second that tell none of them apart."""
    assert shared.time is not None
    local = [in_zone(ticks, shared) for ticks in ascending]
    tick = attoseconds_of(shared.time)
    ticks_per_second = SECOND // tick if tick else 0
    span = ascending[-1] - ascending[0] if ascending else 0
    for slack in (min(span // _RESOLUTION, ticks_per_second), 0):
        label = time_formatter(local, shared.time, slack)
        labels = [label(ticks, False) for ticks in local]
        if len(set(labels)) == len(labels):
            break
    return labels

"""Spells numbers, times and durations, with the digits that tell them apart."""

from __future__ import annotations

import datetime
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import ROUND_HALF_EVEN, Context, Decimal
from typing import Any

import numpy as np

from truebin._cli.series import SharedType

_PARTS = {unit: 1000**power for power, unit in enumerate(("as", "fs", "ps", "ns", "us", "ms", "s"))}
_LENGTHS = _PARTS | {"m": 60 * 10**18, "h": 3600 * 10**18, "D": 86_400 * 10**18}  # Attoseconds.
_UNIT_NAMES = {"m": "min", "D": "d", "generic": ""}
_RESOLUTION = 1000  # Values are spelled at least to this part of the span between them.


def value_labels(values: Sequence[Any], shared: SharedType, least_digits: int = 6) -> list[str]:
    """Spells some numbers or ticks that are shown together."""
    finite = sorted({one for one in values if math.isfinite(one)})
    if shared.time is not None and shared.time.kind == "M":
        labels = _date_labels(finite, shared)
    else:
        labels = _number_labels(finite, shared.time, least_digits)
    known = dict(zip(finite, labels, strict=True))
    return [known.get(one, str(one)) for one in values]


def column_labels(values: Sequence[Any], shared: SharedType) -> list[str]:
    """Spells a statistic's values, if possible with the same decimals so that they line up."""
    # The last bits of a sum depend on its order, and are not worth telling apart.
    known = [float(f"{x:.12g}") if isinstance(x, float) else x for x in values if x is not None]
    finite, labels = [one for one in known if math.isfinite(one)], value_labels(known, shared, 4)
    for decimals in range(
        7 if shared.time is None and max(map(abs, finite), default=0) < 1e15 else 0
    ):
        rounded = [round(one, decimals) for one in finite]
        are_close = all(abs(a - b) <= abs(a) / 2000 for a, b in zip(finite, rounded, strict=True))
        if are_close and len({*rounded}) == len({*finite}):
            labels = [f"{one:z,.{decimals}f}" for one in known]
            break
    rest = iter(labels)
    return ["" if one is None else next(rest) for one in values]


def count_label(count: float) -> str:
    if isinstance(count, int):
        return f"{count:,}"
    return f"{count:,.0f}" if 1e5 <= abs(count) < 1e15 else f"{count:,.6g}"


def share_label(share: float, is_fine: bool = False) -> str:
    """Says 0% and 100% only where that is exact. A fine label always has a decimal."""
    if share in (0, 1) or (0.0995 <= share < 0.995 and not is_fine):
        return f"{share:.0%}"
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def duration_label(
    ticks: int, time: np.dtype[Any], digits: int, rounding: str = ROUND_HALF_EVEN
) -> str:
    """Spells a duration in a unit of its own, such as 89ms, 2.96s or 1h."""
    own, multiple = np.datetime_data(time)
    if ticks == 0 and attoseconds_of(time):
        return "0s"
    if not (length := abs(ticks) * attoseconds_of(time)):
        return f"{ticks * multiple}{_UNIT_NAMES.get(own, own)}"
    # Minutes and longer units have no decimals, unless the next shorter would have many digits.
    is_whole = (unit for unit, size in _LENGTHS.items() if length % size == 0)
    suits = (
        unit for unit, size in _LENGTHS.items() if length >= size * (1 if unit in _PARTS else 100)
    )
    unit = max([*is_whole, *suits], key=_LENGTHS.__getitem__)
    whole_digits = len(str(length // _LENGTHS[unit]))
    context = Context(max(digits, whole_digits), rounding)
    number = context.divide(Decimal(ticks * attoseconds_of(time)), _LENGTHS[unit]).normalize(
        context
    )
    return f"{number:f}{_UNIT_NAMES.get(unit, unit)}"


def time_labels(
    ticks: Sequence[int], dtype: np.dtype[Any], slack: int = 0
) -> Callable[[int, bool], str]:
    """Spells a time, rounded up or down, in the coarsest unit that is exact or below `slack`."""
    tick, (own, multiple) = attoseconds_of(dtype), np.datetime_data(dtype)
    fitting = {
        name: length // tick
        for name, length in _LENGTHS.items()
        if tick and length % tick == 0 and (name != "h" or dtype.kind == "m")  # 10 is no time.
        if length // tick <= slack or not any(one % (length // tick) for one in ticks)
    }
    unit = max(fitting, key=fitting.__getitem__, default=own)

    def spelled(time: int, upward: bool) -> str:
        size = fitting.get(unit, 1)
        number = (-(-time // size) if upward else time // size) * (1 if fitting else multiple)
        if dtype.kind == "m":
            return f"{number}{_UNIT_NAMES.get(unit, unit)}"
        return str(np.array(number, np.int64).view(f"M8[{unit}]")).replace("T", " ") + ":00" * (
            unit == "h"
        )

    return spelled


def in_zone(ticks: int, shared: SharedType) -> int:
    """Moves a time to the clock that is shown."""
    with suppress(OverflowError, OSError, ValueError):
        if shared.zone and shared.time is not None and (tick := attoseconds_of(shared.time)):
            since_1970 = datetime.timedelta(seconds=ticks * tick // 10**18)
            moment = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC) + since_1970
            offset = moment.astimezone(shared.zone).utcoffset()
            return ticks + int(offset.total_seconds() if offset else 0) * 10**18 // tick
    return ticks


def attoseconds_of(dtype: np.dtype[Any]) -> int:
    """Returns the length of a tick, or 0 where it has no fixed one."""
    unit, multiple = np.datetime_data(dtype)
    return _LENGTHS.get(unit, 0) * multiple


def _number_labels(
    ascending: list[Any], time: np.dtype[Any] | None, least_digits: int
) -> list[str]:
    if len(ascending) > 1:
        largest, span = max(-ascending[0], ascending[-1]), ascending[-1] - ascending[0]
        least_digits = max(
            least_digits, math.ceil(math.log10(max(largest / span * _RESOLUTION, 1)))
        )
    for digits in range(min(least_digits, 17), 40):
        labels = [
            _number_label(one, digits) if time is None else duration_label(one, time, digits)
            for one in ascending
        ]
        if len({*labels}) == len(labels):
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
    """Leaves out only such fractions of a second as tell nothing apart."""
    assert shared.time is not None
    local, second = (
        [in_zone(one, shared) for one in ascending],
        10**18 // (attoseconds_of(shared.time) or 10**19),
    )
    span = ascending[-1] - ascending[0] if ascending else 0
    for slack in (min(span // _RESOLUTION, second), 0):
        label = time_labels(local, shared.time, slack)
        if len({*(labels := [label(one, False) for one in local])}) == len(labels):
            break
    return labels

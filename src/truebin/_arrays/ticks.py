"""Converts between NumPy's units of time exactly. A tick is one step of a time type's integers."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array

_DAY = 86_400  # In seconds.
_DAYS = np.dtype("M8[D]")
# The length of each unit in seconds. Months and years have their average lengths.
SECONDS: dict[str, Fraction | int] = {
    "ms": Fraction(1, 10**3),
    "us": Fraction(1, 10**6),
    "ns": Fraction(1, 10**9),
    "ps": Fraction(1, 10**12),
    "fs": Fraction(1, 10**15),
    "as": Fraction(1, 10**18),
    "generic": 1,
    "s": 1,
    "m": 60,
    "h": 3600,
    "D": _DAY,
    "W": 7 * _DAY,
    "M": 2_629_746,
    "Y": 31_556_952,
}


def tick_of(time: np.dtype[Any]) -> Fraction | int:
    """Returns the length of one tick of a time type, in seconds."""
    unit, multiple = np.datetime_data(time)
    return multiple * SECONDS[unit]


def ticks_in(coarse: np.dtype[Any], fine: np.dtype[Any]) -> int | None:
    """Returns how many `fine` ticks make one `coarse` tick, or None if that is no whole number."""
    if (np.datetime_data(coarse)[0] in ("M", "Y")) != (np.datetime_data(fine)[0] in ("M", "Y")):
        return None
    ratio = Fraction(tick_of(coarse)) / tick_of(fine)
    return ratio.numerator if ratio.denominator == 1 else None


def is_finer(fine: np.dtype[Any], coarse: np.dtype[Any]) -> bool:
    """Tells whether every time in the `coarse` unit falls exactly on a tick of the `fine` one."""
    return ticks_in(_DAYS if _counts_months(coarse) else coarse, fine) is not None


def in_finer(ticks: int, coarse: np.dtype[Any], fine: np.dtype[Any]) -> int:
    """Converts a time from `coarse` ticks to `fine` ticks, as a Python int that cannot overflow."""
    if _counts_months(coarse):
        ticks, coarse = int(np.array(ticks, coarse).astype(_DAYS).view(np.int64)), _DAYS
    return ticks * (ticks_in(coarse, fine) or 1)


def rounded_up(ticks: Array, fine: np.dtype[Any], coarse: np.dtype[Any]) -> Array:
    """Converts times from `fine` ticks to `coarse` ticks, rounding up. Both are Python ints."""
    if not _counts_months(coarse):
        return -(-ticks // (ticks_in(coarse, fine) or 1))
    day_before = (rounded_up(ticks, fine, _DAYS) - 1).astype(np.int64).view(_DAYS)
    return (day_before.astype(coarse).view(np.int64) + 1).astype(object)


def _counts_months(time: np.dtype[Any]) -> bool:
    """Tells whether a type holds dates in months or years, whose ticks differ in length."""
    return time.kind == "M" and np.datetime_data(time)[0] in ("M", "Y")

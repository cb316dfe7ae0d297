"""Knows the lengths of NumPy's units of time."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array

_DAY, _DAYS = 86_400, np.dtype("M8[D]")
# Those of months and years are averages.
SECONDS: dict[str, Fraction | int] = {
    **{
        unit: Fraction(1, 1000**n) for n, unit in enumerate(("ms", "us", "ns", "ps", "fs", "as"), 1)
    },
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
    """Returns how many ticks of one unit make a tick of another, if that is a whole number."""
    if (np.datetime_data(coarse)[0] in ("M", "Y")) != (np.datetime_data(fine)[0] in ("M", "Y")):
        return None
    ratio = Fraction(tick_of(coarse)) / tick_of(fine)
    return ratio.numerator if ratio.denominator == 1 else None


def is_finer(fine: np.dtype[Any], coarse: np.dtype[Any]) -> bool:
    """Tells whether every tick of one unit is a tick of a finer one too."""
    return ticks_in(_DAYS if _counts_months(coarse) else coarse, fine) is not None


def in_finer(ticks: int, coarse: np.dtype[Any], fine: np.dtype[Any]) -> int:
    if _counts_months(coarse):
        ticks, coarse = int(np.array(ticks, coarse).astype(_DAYS).view(np.int64)), _DAYS
    return ticks * (ticks_in(coarse, fine) or 1)


def rounded_up(ticks: Array, fine: np.dtype[Any], coarse: np.dtype[Any]) -> Array:
    """Converts Python's integers to the first ticks of a coarser unit that are not earlier."""
    if not _counts_months(coarse):
        return -(-ticks // (ticks_in(coarse, fine) or 1))
    day_before = (rounded_up(ticks, fine, _DAYS) - 1).astype(np.int64).view(_DAYS)
    return (day_before.astype(coarse).view(np.int64) + 1).astype(object)


def _counts_months(time: np.dtype[Any]) -> bool:
    return time.kind == "M" and np.datetime_data(time)[0] in ("M", "Y")

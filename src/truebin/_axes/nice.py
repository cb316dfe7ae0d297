"""Makes bins of a round width that is chosen from the data."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from truebin._arguments import bin_count
from truebin._arrays.number_type import NumberType
from truebin._arrays.ticks import SECONDS, tick_of
from truebin._axes import bounds
from truebin._axes.axis import Axis
from truebin._axes.bins import Bins, Request
from truebin._axes.calendar import OnPeriods
from truebin._axes.ladder import TooManyBins
from truebin._axes.periods import Periods, divides
from truebin._axes.probe import EXTENT, Probe, without_data
from truebin._axes.width import ExactWidth

_ROUND = (1, 2, 5)
_THOUSAND = tuple(digit * power for power in (1, 10, 100) for digit in _ROUND)
_SIXTY = (1, 2, 5, 10, 15, 30)
# The natural steps in each of NumPy's units. Longer steps are round numbers of days or years.
_CLOCK = {
    **dict.fromkeys(("as", "fs", "ps", "ns", "us", "ms"), _THOUSAND),
    "s": _SIXTY,
    "m": _SIXTY,
    "h": (1, 2, 3, 6, 12),
}
_CALENDAR = {"D": (1, 7), "M": (1, 3, 6)}
_MOST_TICKS = 2**63 - 1
_MOST_YEARS = 10**9


@dataclass(frozen=True)
class Nice(Bins):
    """The narrowest `Width` of 1, 2 or 5 times a power of ten that needs at most `max_bins` bins.

    It is at least 1 for integers. For times it is a natural step of the clock or the calendar.

    Parameters
    ----------
    max_bins : int, default 32

    Examples
    --------
    >>> import truebin
    >>> truebin.histogram([0.3, 4.1, 7.7], truebin.Nice(5)).edges
    array([0., 2., 4., 6., 8.])
    """

    __module__ = "truebin"  # Pickles must not depend on the private layout.
    kind = "nice"

    max_bins: int = 32

    def __post_init__(self) -> None:
        if (number := bin_count("max_bins", self.max_bins)) is not self.max_bins:
            object.__setattr__(self, "max_bins", number)

    def arguments(self) -> dict[str, Any]:
        return {"most": self.max_bins}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["most"])

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> Axis:
        """Tries ever wider bins, until there are few enough."""
        lo, hi = bounds.read_plain(request, data)
        extent = probe(EXTENT) if request.is_automatic else without_data(EXTENT)
        ends = [end for end in (lo, hi, *extent.ends()) if end is not None] or [0]
        if lo is None:
            lo = min(*ends, 0) if request.absolute else min(ends)
        hi = max(ends) if hi is None else hi
        # No width below `least` can do. It reckons with one bin more than is allowed, since edges
        # are rounded, and some days and months are longer than others.
        least = (Fraction(hi) - Fraction(lo)) / (self.max_bins + 1)
        if data.time is None:
            candidates = _for_numbers(least, max(abs(lo), abs(hi)), data.is_float)
        else:
            candidates = _for_times(least, data.time)
        for bins in candidates:
            with suppress(TooManyBins):
                if (axis := bins.resolve(request, data, lambda _: extent)).size <= self.max_bins:
                    return axis
        raise ValueError(
            f"max_bins is {self.max_bins}, but every round width has an edge within the values or "
            "the range, as at 0; allow 2 or more"
        )


def _for_numbers(least: Fraction, largest: float, is_float: bool) -> Iterator[Bins]:
    """Yields bins of ever greater round widths from `least` on, for magnitudes up to `largest`."""
    if is_float and not least:
        # Constant data gets a width of 1. If the value is below 1 or huge, the width is the power
        # of ten of its first digit instead.
        is_plain = largest == 0 or 1 <= largest < 2**52
        least = Fraction(10) ** (0 if is_plain else math.floor(math.log10(largest)))
    least = max(least, Fraction(math.ulp(largest) if is_float else 1))
    return map(ExactWidth, _round_numbers(least, 10 * max(least, Fraction(largest))))


def _for_times(least: Fraction, time: np.dtype[Any]) -> Iterator[Bins]:
    """Yields bins of ever longer natural steps of time, from a length of `least` ticks on."""
    tick_unit, multiple = np.datetime_data(time)
    is_date = time.kind == "M"
    tick = tick_of(time)
    # Ticks that do not fit the clock, such as 7 seconds, get round numbers of ticks instead.
    is_natural = divides(time, (1, "Y" if is_date else "D")) and tick_unit != "generic"
    if is_natural:
        steps = _steps_of_time(is_date)
    else:
        steps = [(int(size) * multiple, tick_unit) for size in _round_numbers(1, _MOST_TICKS)]
    for size, unit in steps:
        length = Fraction(size * SECONDS[unit]) / tick
        if not least <= length <= _MOST_TICKS:
            continue
        if is_natural and is_date and SECONDS[unit] >= 60:
            if divides(time, (size, unit)):
                yield OnPeriods(Periods((size, unit)))
        elif length.denominator == 1:
            yield ExactWidth(length)


def _round_numbers(least: Fraction | int, most: Fraction | int) -> Iterator[Fraction]:
    """Yields 1, 2 and 5 times each power of ten, in ascending order from `least` to `most`."""
    # The numbers of digits give a power of ten that is certainly not above `least`.
    first_power = len(str(least.numerator)) - len(str(least.denominator)) - 1
    for power in count(first_power):
        for digit in _ROUND:
            number = digit * Fraction(10) ** power
            if number > most:
                return
            if number >= least:
                yield number


@cache
def _steps_of_time(has_calendar: bool) -> list[tuple[int, str]]:
    """Lists the natural steps in ascending order, each as a count of one of NumPy's units."""
    units = _CLOCK | _CALENDAR if has_calendar else _CLOCK
    last, most = ("Y", _MOST_YEARS) if has_calendar else ("D", _MOST_TICKS)
    steps = [(size, unit) for unit, sizes in units.items() for size in sizes]
    return steps + [(int(size), last) for size in _round_numbers(1, most)]

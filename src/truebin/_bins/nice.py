"""Bins of a round width that is chosen from the data."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Any

import numpy as np

from truebin._arguments import bin_count
from truebin._arrays.number_type import NumberType
from truebin._bins.calendar import Periods, divides
from truebin._bins.kind import Kind, Recipe, Uncounted
from truebin._bins.ladder import TooManyBins, bounds_of
from truebin._bins.width import WidthLadder
from truebin._statistics import Measured

_ROUND = (1, 2, 5)
_THOUSAND = tuple(one * power for power in (1, 10, 100) for one in _ROUND)
_SIXTY = (1, 2, 5, 10, 15, 30)
# NumPy's units with their lengths in seconds, and the multiples of each that people count in.
_PARTS_OF_A_SECOND = {"as": 18, "fs": 15, "ps": 12, "ns": 9, "us": 6, "ms": 3}
_CLOCK: dict[str, tuple[Fraction | int, tuple[int, ...]]] = {
    **{unit: (Fraction(1, 10**power), _THOUSAND) for unit, power in _PARTS_OF_A_SECOND.items()},
    "s": (1, _SIXTY),
    "m": (60, _SIXTY),
    "h": (3600, (1, 2, 3, 6, 12)),
    "D": (86_400, (1, 7)),
    "W": (604_800, ()),
    "M": (2_629_746, (1, 3, 6)),
    "Y": (31_556_952, ()),
}


@dataclass(frozen=True)
class Nice(Recipe):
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

    max_bins: int = 32

    def __post_init__(self) -> None:
        if (number := bin_count("max_bins", self.max_bins)) is not self.max_bins:
            object.__setattr__(self, "max_bins", number)

    def _as_kind(self, given: tuple[Any, ...], by_slice: bool, right: bool, absolute: bool) -> Kind:
        return NiceChoice(None, given, by_slice, right, "range", absolute, most=self.max_bins)


@dataclass(repr=False)
class NiceChoice(Uncounted):
    """Resolves to the first of ever wider ladders that has few enough bins."""

    name = "nice"

    most: int = 32

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        lo, hi = bounds_of(self, data)
        lowest, highest = (one.item() for one in measured[:2]) if measured else (1, 0)
        held = (
            [0 if self.absolute and not self.given else lowest, highest]
            if lowest <= highest
            else []
        )
        ends = [one for one in (lo, hi) if one is not None] + held or [0]
        lo, hi = (min(ends) if lo is None else lo), (max(ends) if hi is None else hi)
        narrowest = (Fraction(hi) - Fraction(lo)) / self.most
        if data.time is None:
            ladders = self._of_numbers(narrowest, max(abs(lo), abs(hi)), data.is_float)
        else:
            ladders = self._of_times(narrowest, data.time)
        # Any of twelve steps is wide enough, but for an edge that all of them have.
        for _, ladder in zip(range(12), ladders, strict=False):
            try:
                if (found := ladder.resolved(data, measured)).count <= self.most:
                    return found
            except TooManyBins:
                continue
        raise ValueError(
            f"max_bins is {self.most}, but every round width has an edge within the values or the "
            "range, as at 0; allow 2 or more"
        )

    def _ladder(self, kind: Any, **own: Any) -> Any:
        return kind(None, self.given, False, self.right, self.argument, self.absolute, **own)

    def _of_numbers(self, narrowest: Fraction, largest: float, is_float: bool) -> Iterator[Kind]:
        if not is_float:
            narrowest = max(narrowest, Fraction(1))
        elif narrowest:
            narrowest = max(narrowest, Fraction(math.ulp(largest)))  # Or edges would coincide.
        else:  # Constant data gets a bin of 1, or of its first digit if 1 would not show that.
            is_plain = largest == 0 or 1 <= largest < 2**52
            narrowest = Fraction(10) ** (0 if is_plain else math.floor(math.log10(largest)))
        # A bound may lie a rounding away from the edge that it stands for.
        for width in _round_numbers(
            narrowest * Fraction(999_999, 10**6) if is_float else narrowest
        ):
            yield self._ladder(WidthLadder, width=width.as_integer_ratio())

    def _of_times(self, narrowest: Fraction, time: np.dtype[Any]) -> Iterator[Kind]:
        own, ticks = np.datetime_data(time)
        tick = ticks * _CLOCK.get(own, (1,))[0]
        if time.kind == "m" and own in ("M", "Y", "generic"):
            steps: Iterator[tuple[int, str]] = (
                (int(size), own) for size in _round_numbers(Fraction(1))
            )
        else:
            steps = _steps_of_time(time.kind == "M")
        for size, unit in steps:
            length = Fraction(size * _CLOCK.get(unit, (1,))[0]) / tick
            # Months and days are not all of one length.
            if length < 1 or length * Fraction(9, 8) < narrowest:
                continue
            if time.kind == "M" and _CLOCK[unit][0] >= 60:
                if divides(time, (size, unit)):
                    yield self._ladder(Periods, step=(size, unit))
            elif length.denominator == 1:
                yield self._ladder(
                    WidthLadder, width=np.array(int(length), time.str.replace("M8", "m8"))[()]
                )


def _round_numbers(least: Fraction) -> Iterator[Fraction]:
    exponent = len(str(least.numerator)) - len(str(least.denominator)) - 1
    numbers = (one * Fraction(10) ** power for power in count(exponent) for one in _ROUND)
    return (number for number in numbers if number >= least)


def _steps_of_time(has_calendar: bool) -> Iterator[tuple[int, str]]:
    last = "Y" if has_calendar else "D"
    for unit, (_, sizes) in _CLOCK.items():
        if unit == last:
            yield from ((int(size), unit) for size in _round_numbers(Fraction(1)))
        yield from ((size, unit) for size in sizes)

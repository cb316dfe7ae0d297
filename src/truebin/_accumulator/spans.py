"""Where an accumulator's bins lie: over a fixed range, or on a lattice that grows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.stretches import in_stretches
from truebin._core import Binning

# Magnitudes from here on count as below or above, which keeps every growing edge finite.
HUGE = 2.0**1020
HEADROOM = 16  # HUGE times this is the first product that overflows.
_FINEST_EXPONENT = -1074


@dataclass(frozen=True)
class FixedSpan:
    bins: int
    right: bool
    lo: float
    hi: float

    def binning(self, data: NumberType) -> Binning:
        return Binning.from_range(data.code, self.lo, self.hi, self.bins, self.right)

    def edges(self) -> Array:
        return self.binning(NumberType("float64")).edges()

    def bounds(self) -> tuple[float, float]:
        return self.lo, self.hi


@dataclass(frozen=True)
class GrowingSpan:
    """Bin i is cell `first_cell + i` of the lattice of multiples of `2**exponent`.

    Everything follows from the extremes, so it cannot depend on the order of the fills.
    """

    bins: int
    right: bool
    extremes: tuple[float, float] | None = None  # Exact: Python ints for integer data.

    @cached_property
    def exponent(self) -> int:
        assert self.extremes is not None
        lowest, highest = self.extremes
        exponent = _FINEST_EXPONENT
        if largest := max(abs(lowest), abs(highest)):
            exponent = max(exponent, _exponent_reaching(largest) - 52)
        if spread := highest - lowest:  # Rounded, but it only says where to start.
            exponent = max(exponent, _exponent_reaching(spread) - self.bins.bit_length() - 2)
        while self._cell(highest, exponent) - self._cell(lowest, exponent) >= self.bins:
            exponent += 1
        return exponent

    @property
    def first_cell(self) -> int:
        assert self.extremes is not None
        return self._cell(self.extremes[0], self.exponent)

    @property
    def bins_in_use(self) -> int:
        if self.extremes is None:
            return 0
        return self._cell(self.extremes[1], self.exponent) - self.first_cell + 1

    def joined(self, other: GrowingSpan) -> GrowingSpan:
        if self.extremes is None or other.extremes is None:
            return other if self.extremes is None else self
        both = (*self.extremes, *other.extremes)
        return GrowingSpan(self.bins, self.right, (min(both), max(both)))

    def places_in(self, coarser: GrowingSpan, bins: Array) -> Array:
        """The bin of `coarser` that each of these falls into."""
        shift = min(coarser.exponent - self.exponent, 63)
        cells: Array = (self.first_cell + bins) >> shift
        return cells - coarser.first_cell

    def binning(self, data: NumberType) -> Binning:
        edges = self.edges()
        if not data.is_float:
            return Binning.from_edges(data.code, edges, self.right)

        def thresholds(part: slice) -> Array:
            past: Array = np.nextafter(edges[part], np.inf) if self.right else edges[part]
            return past.clip(math.nextafter(-HUGE, 0), HUGE)

        within = in_stretches(len(edges), thresholds)
        return Binning.from_thresholds(data.code, within, self.bins, edges[0], edges[-1])

    def edges(self) -> Array:
        if self.extremes is None:
            return FixedSpan(self.bins, self.right, 0, 1).edges()
        lowest, highest = self.extremes
        # Equal values fill the first bin at any width, so a readable one is shown.
        exponent = self.exponent if lowest < highest else max(self.exponent, 0)
        first = self._cell(lowest, exponent)

        def edges(part: slice) -> Array:
            cells = np.arange(first + part.start, first + part.stop, dtype=np.int64)
            return np.ldexp(cells.astype(np.float64), exponent)

        with np.errstate(under="ignore"):
            return in_stretches(self.bins + 1, edges)

    def bounds(self) -> tuple[float, float]:
        """Whole bounds are ints, which no fixed span takes for a rounded decimal."""
        lo, hi = self.edges()[[0, -1]].tolist()
        return int(lo) if lo.is_integer() else lo, int(hi) if hi.is_integer() else hi

    def _cell(self, value: float, exponent: int) -> int:
        numerator, denominator = value.as_integer_ratio()
        numerator, denominator = numerator << max(-exponent, 0), denominator << max(exponent, 0)
        return (numerator - self.right) // denominator


def _exponent_reaching(positive: float) -> int:
    """The smallest e with 2**e >= positive."""
    numerator, denominator = positive.as_integer_ratio()
    return (numerator - 1).bit_length() - (denominator.bit_length() - 1)


Span = FixedSpan | GrowingSpan

"""Bins on a lattice of powers of two, which merge as the values spread."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from truebin._arrays.number_type import FLOAT64, Array, NumberType
from truebin._arrays.stretches import in_stretches
from truebin._bins.even import Even
from truebin._bins.kind import Bins, Extremal, Kind, Move, remembered
from truebin._core import Binning
from truebin._statistics import Measure, Measured

# Magnitudes from here on count as below or above, which keeps every growing edge finite.
HUGE = 2.0**1020
_BELOW_HUGE = Measure(headroom=16)  # HUGE times this is the first product that overflows.
_FINEST_EXPONENT = -1074


@dataclass
class Growing(Extremal):
    """Has cell `first_cell + i` of the lattice of multiples of `2**exponent` as its bin i.

    Everything follows from the extremes, so it cannot depend on the order of the fills.
    """

    name = "growing"

    @property
    def measure(self) -> Measure:
        return _BELOW_HUGE

    def resolved(self, data: NumberType, measured: Measured | None) -> Growing:
        assert measured is not None
        return self._holding(measured.lowest.item(), measured.highest.item())

    def accumulating(self, data: NumberType) -> Growing:
        return self

    def joined(self, other: Kind) -> Growing | None:
        if not isinstance(other, Growing) or self._asked != other._asked:
            return None
        if other.extremes is None:
            return self
        both = self._holding(*other.extremes)
        return other if both.extremes == other.extremes else both  # Which knows its exponent.

    def moves_to(self, joined: Growing) -> list[Move] | None:
        if self.extremes is None or self is joined:
            return None
        if (self.exponent, self.first_cell) == (joined.exponent, joined.first_cell):
            return None
        shift = min(joined.exponent - self.exponent, 63)
        first, later = self.first_cell, joined.first_cell
        return [Move(0, self.bins_in_use, lambda bins: ((first + bins) >> shift) - later)]

    def _bins(self, data: NumberType) -> Bins:
        lattice = None
        if self.extremes is not None:
            lowest, highest = self._span
            # Equal values fill the first bin at any width, so a readable one is shown.
            exponent = self.exponent if lowest < highest else max(self.exponent, 0)
            lattice = self._cell(lowest, exponent), exponent
        return _table(self.count, data.name, lattice, self.right, self.absolute)

    def _holding(self, lo: float, hi: float) -> Growing:
        if (extremes := self._extremes_with(lo, hi)) == self.extremes:
            return self
        return Growing(self.count, right=self.right, absolute=self.absolute, extremes=extremes)

    @property
    def _asked(self) -> tuple[int, bool, bool]:
        return self.count, self.right, self.absolute

    @property
    def _span(self) -> tuple[float, float]:
        assert self.extremes is not None
        return (0, self.extremes[1]) if self.absolute else self.extremes

    @cached_property
    def exponent(self) -> int:
        lowest, highest = self._span
        exponent = _FINEST_EXPONENT
        if largest := max(abs(lowest), abs(highest)):
            exponent = max(exponent, _exponent_reaching(largest) - 52)
        if spread := highest - lowest:  # Rounded, but it only says where to start.
            exponent = max(exponent, _exponent_reaching(spread) - self.count.bit_length() - 2)
        while self._cell(highest, exponent) - self._cell(lowest, exponent) >= self.count:
            exponent += 1
        return exponent

    @property
    def first_cell(self) -> int:
        return self._cell(self._span[0], self.exponent)

    @property
    def bins_in_use(self) -> int:
        if self.extremes is None:
            return 0
        return self._cell(self.extremes[1], self.exponent) - self.first_cell + 1

    def _cell(self, value: float, exponent: int) -> int:
        numerator, denominator = value.as_integer_ratio()
        numerator, denominator = numerator << max(-exponent, 0), denominator << max(exponent, 0)
        cell = (numerator - self.right) // denominator
        return max(cell, 0) if self.absolute else cell  # The first bin then holds 0 on either side.


def _exponent_reaching(positive: float) -> int:
    """Returns the smallest e with 2**e >= positive."""
    numerator, denominator = positive.as_integer_ratio()
    return (numerator - 1).bit_length() - (denominator.bit_length() - 1)


@remembered
def _table(
    count: int, name: str, lattice: tuple[int, int] | None, right: bool, absolute: bool
) -> Bins:
    """Takes the first cell and the exponent, or None before there are values."""
    data = NumberType(name)
    if lattice is None:
        edges = Even(count, (0, 1)).bins(FLOAT64).edges().values
    else:
        first, exponent = lattice

        def edges_in(part: slice) -> Array:
            cells = np.arange(first + part.start, first + part.stop, dtype=np.int64)
            return np.ldexp(cells.astype(np.float64), exponent)

        with np.errstate(under="ignore"):
            edges = in_stretches(count + 1, edges_in)
    if not data.is_float:
        return Bins(Binning.from_edges(data.code, edges, right), edges)

    def thresholds(part: slice) -> Array:
        past: Array = np.nextafter(edges[part], np.inf) if right else edges[part]
        return past.clip(math.nextafter(-HUGE, 0), HUGE)

    within = in_stretches(len(edges), thresholds)
    if absolute:
        within[0] = 0
    return Bins(Binning.from_thresholds(data.code, within, count, edges[0], edges[-1]), edges)

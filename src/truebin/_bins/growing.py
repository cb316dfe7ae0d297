"""Makes bins on a lattice of powers of two, which merge as the values spread."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from truebin import _core
from truebin._arrays.number_type import CODES, FLOAT64, Array, NumberType
from truebin._arrays.stretches import stretches
from truebin._bins.even import Even
from truebin._bins.kind import Bins, Extremal, Kind, Move, SliceMoves, remembered
from truebin._statistics import Measure, Measured

# Magnitudes from here on count as below or above, which keeps every growing edge finite.
HUGE = 2.0**1020
_BELOW_HUGE = Measure(headroom=16)  # HUGE times this is the first product that overflows.


class Lattice(NamedTuple):
    """Has the cell from `(first + i) * 2**exponent` as its bin i. With slices, all are arrays."""

    first: Any
    exponent: Any
    in_use: Any  # The bins up to that of the highest value.


@dataclass(eq=False)
class Growing(Extremal):
    """Takes all else from its extremes, so that it cannot depend on the order of the fills."""

    name = "growing"
    takes_slices = True

    @property
    def measure(self) -> Measure:
        return _BELOW_HUGE

    @cached_property
    def lattice(self) -> Lattice:
        asked = *(self.extremes or (1, 0)), self.count, self.right, self.absolute
        if not self.by_slice:
            return Lattice(*_core.lattice(*asked))
        return Lattice(*(x.astype(np.int64) for x in np.frompyfunc(_core.lattice, 5, 3)(*asked)))

    def resolved(self, data: NumberType, measured: Measured | None) -> Growing:
        assert measured is not None
        if self.by_slice:
            return self._holding(measured.as_objects()[:2])
        lo, hi = measured.lowest.item(), measured.highest.item()
        return self._holding((lo, hi)) if lo <= hi else self

    def accumulating(self, data: NumberType) -> Growing:
        return self

    def joined(self, other: Kind) -> Growing | None:
        if not isinstance(other, Growing) or self._asked != other._asked:
            return None
        if self is other or other._extremes_with(self.extremes) is other.extremes:
            return other  # Which may know its lattice already.
        return self._holding(other.extremes)

    def moves_to(self, wider: Growing) -> list[Move] | None:
        if self.extremes is None or self is wider or self.by_slice:
            return None
        own, other = self.lattice, wider.lattice
        if own[:2] == other[:2]:
            return None
        return [Move(0, own.in_use, lambda bins: _places(bins, own, other))]

    def slice_moves_to(self, wider: Growing) -> SliceMoves | None:
        if self is wider or not self.by_slice:
            return None
        own, other = (np.reshape(one.lattice, (3, -1, 1)) for one in (self, wider))
        moved = np.flatnonzero((own[:2] != other[:2]).any(0) & (own[2] > 0))

        def places_of(bins: Array, part: slice) -> Array:
            before, after = Lattice(*own[:, moved[part]]), Lattice(*other[:, moved[part]])
            return _places(np.minimum(bins, before.in_use - 1), before, after)

        return SliceMoves(moved, places_of) if moved.size else None

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool]:
        return *self._bounds, True

    def edges(self) -> Array:
        """Returns them for each slice, without building a table."""
        low, high = (one[..., np.newaxis] if self.by_slice else one for one in self._bounds)
        edges = np.empty((*getattr(low, "shape", ())[:-1], self.count + 1))
        with np.errstate(under="ignore"):
            width = (high - low) / self.count
            for part in stretches(self.count + 1):
                edges[..., part] = low + np.arange(part.start, part.stop, dtype=np.float64) * width
        if np.count_nonzero(is_empty := self.lattice.in_use == 0):
            edges[is_empty] = Even(self.count, (0, 1)).bins(FLOAT64).edges().values
        return edges

    def edges_type(self, data: NumberType) -> np.dtype[Any]:
        return FLOAT64.dtype

    def _bins(self, data: NumberType) -> Bins:
        return _table(self.count, data.name, *self._bounds, self.right)

    @cached_property
    def _bounds(self) -> tuple[Any, Any]:
        first, exponent, _ = self.lattice
        lowest, highest = self.extremes or (0, 0)
        # Equal values fill the first bin at any width, so a readable one is shown.
        coarser = (exponent < 0) * (highest == (0 if self.absolute else lowest)) * -exponent
        if not self.by_slice:  # NumPy takes many times as long over single numbers.
            first, exponent = float(first >> coarser), exponent + coarser
            return math.ldexp(first, exponent), math.ldexp(first + self.count, exponent)
        first, exponent = first >> np.minimum(coarser, 63), np.int32(exponent + coarser)
        with np.errstate(under="ignore"):
            return np.ldexp(first * 1.0, exponent), np.ldexp(first * 1.0 + self.count, exponent)

    def _holding(self, found: tuple[Any, Any] | None) -> Growing:
        if (extremes := self._extremes_with(found)) is self.extremes:
            return self
        return Growing(self.count, (), self.by_slice, self.right, "range", self.absolute, extremes)

    @property
    def _asked(self) -> tuple[int, bool, bool]:
        return self.count, self.right, self.absolute


def _places(bins: Array, own: Lattice, wider: Lattice) -> Array:
    return ((own.first + bins) >> np.minimum(wider.exponent - own.exponent, 63)) - wider.first  # type: ignore[no-any-return]


@remembered
def _table(count: int, name: str, low: float, high: float, right: bool) -> Bins:
    return Bins(_core.Binning.from_lattice(CODES[name], low, high, count, right))

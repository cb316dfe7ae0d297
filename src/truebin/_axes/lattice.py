"""Makes the axis of a `Histogram` with a count of bins and no range, whose bins merge as it grows.

Its edges lie on a lattice: the multiples of a power of two.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from truebin import _core
from truebin._arguments import shown
from truebin._arrays.number_type import CODES, FLOAT64, Array, NumberType
from truebin._arrays.stretches import stretches
from truebin._axes.axis import Axis, Coordinate, Move, as_moves
from truebin._axes.even import EvenAxis
from truebin._axes.growing import GrowingAxis
from truebin._axes.probe import Extent, ExtentQuestion
from truebin._axes.thresholds import Edges, Thresholds, cached

# Magnitudes from here on count as below or above, which keeps every edge finite.
_HUGE = 2.0**1020
_HEADROOM = 16  # _HUGE times this is the first product that overflows.
_GROWTH = [ExtentQuestion(by_slice, headroom=_HEADROOM) for by_slice in (False, True)]
_LONGEST_SHIFT = 62  # Any bin's number becomes 0 or -1 by it, as by every longer one.


class _Lattice(NamedTuple):
    """Bin i of a lattice starts at `(first + i) * 2**exponent`. With slices, all are arrays."""

    first: Any
    exponent: Any
    in_use: Any  # The number of bins up to that of the highest value.


@dataclass(eq=False, repr=False)
class LatticeAxis(GrowingAxis):
    """A lattice axis follows from its extremes alone, and so not from the order of the fills."""

    is_even = has_slice_bounds = chooses_width = True

    @property
    def by_slice(self) -> bool:  # type: ignore[override]
        return self.has_slices

    def spelled(self) -> str:
        return f"bins={self.size}, range=None"

    def _lattice(self) -> _Lattice:
        if "lattice" not in self._cache:
            _, right, absolute, _ = self.coordinate
            asked = self.lowest, self.highest, self.size, right, absolute
            if self.has_slices:
                found = [x.astype(np.int64) for x in np.frompyfunc(_core.lattice, 5, 3)(*asked)]
            self._cache["lattice"] = _Lattice(*found if self.has_slices else _core.lattice(*asked))
        return self._cache["lattice"]  # type: ignore[no-any-return]

    def _bounds(self) -> tuple[Any, Any]:
        first, exponent, in_use = self._lattice()
        # Equal values fill the first bin at any width, so a readable one is shown.
        are_equal = (self.highest == (0 if self.coordinate.absolute else self.lowest)) | (
            in_use == 0
        )
        coarser = (exponent < 0) * are_equal * -exponent
        if not self.has_slices:  # NumPy takes many times as long over single numbers.
            first, exponent = float(first >> coarser), exponent + coarser
            return math.ldexp(first, exponent), math.ldexp(first + self.size, exponent)
        first, exponent = first >> np.minimum(coarser, 63), np.int32(exponent + coarser)
        with np.errstate(under="ignore"):
            return np.ldexp(first * 1.0, exponent), np.ldexp(first * 1.0 + self.size, exponent)

    def _thresholds(self, data: NumberType) -> Thresholds:
        return _build(self.size, data.name, *self._bounds(), self.coordinate.right)

    def edges(self) -> Edges:
        """Computes the edges of each slice without building thresholds. An empty one has (0, 1)."""
        if (
            not self.has_slices
            and self.lowest <= self.highest
            and self.coordinate.type.time is None
        ):
            for built in self._cache.copy().values():  # A fill on another thread may add to it.
                if isinstance(built, Thresholds):  # Every type meets the same edges.
                    return built.edges()
        low, high = (one[..., np.newaxis] if self.has_slices else one for one in self._bounds())
        edges = np.empty((*getattr(low, "shape", ())[:-1], self.size + 1))
        with np.errstate(under="ignore"):
            width = (high - low) / self.size
            for part in stretches(self.size + 1):
                edges[..., part] = low + np.arange(part.start, part.stop, dtype=np.float64) * width
        if np.count_nonzero(is_empty := self._lattice().in_use == 0):
            edges[is_empty] = EvenAxis(Coordinate(FLOAT64), self.size, 0, 1).edges().values
        return Edges(edges)

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool]:
        return *self._bounds(), True

    def slice_thresholds(self, data: NumberType, shape: tuple[int, ...]) -> list[Thresholds]:
        """Builds the thresholds straight from the bounds, since a grid has thousands of slices."""
        key, (_, right, absolute, _) = (data.name, shape), self.coordinate
        if key not in self._cache:
            name = (data.magnitudes if absolute else data).name
            pairs = zip(*(np.ravel(one).tolist() for one in self._bounds()), strict=True)
            self._cache[key] = [_build(self.size, name, lo, hi, right) for lo, hi in pairs]
        return self._cache[key]  # type: ignore[no-any-return]

    @property
    def growth(self) -> ExtentQuestion:
        return _GROWTH[self.has_slices]

    def grown(self, data: NumberType, answer: Extent) -> Self:
        if not self.has_slices:
            return self._reaching(answer.lowest.item(), answer.highest.item())
        exact = answer.as_objects()
        return self._reaching(exact.lowest, exact.highest)

    def for_times(self, time: np.dtype[Any]) -> Self | None:
        is_free = self.coordinate.type.time is None and not self.holds_values
        return self.with_type(name="time64", time=time) if is_free else None

    def frozen(self) -> Self:
        return self  # Its extremes are what places its bins.

    def _union(self, other: Self) -> Axis | None:
        if self.size != other.size:
            return None
        if other._reaches(self.lowest, self.highest):
            return other  # It may have built its thresholds already.
        return self._reaching(other.lowest, other.highest)

    def moves_to(self, wider: Self) -> Array | None:
        if self is wider or self.extremes() is None:
            return None
        own, other = self._lattice(), wider._lattice()
        if not self.has_slices:
            return None if own[:2] == other[:2] else as_moves([_move(own, other, min)])
        is_moved = (own.in_use > 0) & (
            (own.first != other.first) | (own.exponent != other.exponent)
        )
        if not is_moved.any():
            return None
        move = _move(own, _Lattice(*np.where(is_moved, other, own)), np.minimum)
        return np.stack(np.broadcast_arrays(*move), -1).reshape(-1, 1, len(move))

    def locates_like(self, grown: Self) -> bool:
        return self is grown or np.array_equal(self._bounds(), grown._bounds())

    def _shown_bounds(self) -> tuple[float, float]:
        """Returns whole bounds as ints, which stand for no rounded decimal."""
        lo, hi = self.edges().values[[0, -1]].tolist()
        return int(lo) if lo.is_integer() else lo, int(hi) if hi.is_integer() else hi

    def rebinned(self, factor: int) -> Axis | None:
        if self.coordinate.type.time is not None:  # Its edges may lie between ticks.
            return None
        return EvenAxis(self.coordinate, self.size // factor, *self._shown_bounds())

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        # Where each slice has bins of its own, UHI's axis only numbers them.
        lo, hi = (0, self.size) if self.has_slices else self._shown_bounds()
        return EvenAxis(self.coordinate, self.size, lo, hi).stored()[0], self._stored_extremes()

    @classmethod
    def from_stored(cls, plain: EvenAxis, extra: Mapping[str, Any], shape: tuple[int, ...]) -> Axis:
        axis = cls(plain.coordinate, plain.size)._with_stored_extremes(extra, shape)
        are_small = np.all((axis.lowest > -_HUGE) & (axis.highest < _HUGE))
        if axis.size > 1 and are_small and (shape or axis._shown_bounds() == (plain.lo, plain.hi)):
            return axis
        raise ValueError(
            f"its axis, {plain.lo, plain.hi}, does not follow from its extremes, "
            f"{shown(axis.extremes())}"
        )

    def unreachable_bins(self) -> Array:
        return np.arange(self.size) >= np.expand_dims(self._lattice().in_use, -1)


def _move(own: _Lattice, wider: _Lattice, least: Any) -> Move:
    """Sends the bins in use to a lattice that is at least as coarse. `least` takes a minimum."""
    factor = 1 << least(wider.exponent - own.exponent, _LONGEST_SHIFT)
    first, phase = divmod(own.first, factor)
    return Move(0, own.in_use, first - wider.first, factor, phase)


@cached
def _build(size: int, name: str, low: float, high: float, right: bool) -> Thresholds:
    return Thresholds(_core.Binning.from_lattice(CODES[name], low, high, size, right))

"""Makes the axis of a `Histogram` with a count of bins and no range, whose bins merge as it grows.

The edges lie on a lattice: the multiples of a power of two. When new values need a wider range, the
axis takes a greater power. Each old bin then lies within one new bin, so the counts stay exact.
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
_GROWTH = ExtentQuestion(headroom=_HEADROOM)
_GROWTH_BY_SLICE = _GROWTH._replace(by_slice=True)
# A shift by this many bits turns the number of any bin into 0 or -1, as every longer shift would.
_LONGEST_SHIFT = 62


class _Lattice(NamedTuple):
    """Bin i of a lattice starts at `(first + i) * 2**exponent`. With slices, fields are arrays."""

    first: Any
    exponent: Any
    in_use: Any  # The number of bins up to and including the one that holds the highest value.


@dataclass(eq=False, repr=False)
class LatticeAxis(GrowingAxis):
    """A lattice axis computes its bins from the extremes of all its values so far.

    The order of the fills therefore does not matter.
    """

    is_even = has_slice_bounds = chooses_width = True

    @property
    def by_slice(self) -> bool:  # type: ignore[override]
        return self.has_slices

    def spelled(self) -> str:
        return f"bins={self.size}, range=None"

    def _lattice(self) -> _Lattice:
        if "lattice" not in self._cache:
            _, right, absolute, _ = self.coordinate
            arguments = self.lowest, self.highest, self.size, right, absolute
            if self.has_slices:
                columns = np.frompyfunc(_core.lattice, 5, 3)(*arguments)
                lattice = _Lattice(*[column.astype(np.int64) for column in columns])
            else:
                lattice = _Lattice(*_core.lattice(*arguments))
            self._cache["lattice"] = lattice
        return self._cache["lattice"]  # type: ignore[no-any-return]

    def _bounds(self) -> tuple[Any, Any]:
        """Returns the first and the last edge, as two floats or as arrays over the slices."""
        first, exponent, in_use = self._lattice()
        start = 0 if self.coordinate.absolute else self.lowest
        is_constant = (self.highest == start) | (in_use == 0)
        # Constant data fills the first bin at any width, so a width below 1 is raised to 1, which
        # is easier to read. The product serves for single numbers and for arrays alike.
        doublings = (exponent < 0) * is_constant * -exponent
        if not self.has_slices:  # For single numbers, NumPy is many times slower than `math`.
            first = float(first >> doublings)
            exponent += doublings
            return math.ldexp(first, exponent), math.ldexp(first + self.size, exponent)
        first = (first >> np.minimum(doublings, 63)) * 1.0
        exponent = np.int32(exponent + doublings)
        with np.errstate(under="ignore"):
            return np.ldexp(first, exponent), np.ldexp(first + self.size, exponent)

    def _thresholds(self, data: NumberType) -> Thresholds:
        return _build(self.size, data.name, *self._bounds(), self.coordinate.right)

    def edges(self) -> Edges:
        """Computes the edges without building thresholds. A slice with no values spans 0 to 1."""
        is_time = self.coordinate.type.time is not None
        if not self.has_slices and self.lowest <= self.highest and not is_time:
            for built in self._cache.copy().values():  # A fill on another thread may add to it.
                if isinstance(built, Thresholds):  # The edges are the same for every number type.
                    return built.edges()
        low, high = self._bounds()
        shape = getattr(low, "shape", ())
        if self.has_slices:
            low, high = low[..., np.newaxis], high[..., np.newaxis]
        edges = np.empty((*shape, self.size + 1))
        with np.errstate(under="ignore"):
            width = (high - low) / self.size
            for part in stretches(self.size + 1):
                edges[..., part] = low + np.arange(part.start, part.stop, dtype=np.float64) * width
        is_empty = self._lattice().in_use == 0
        if np.count_nonzero(is_empty):
            edges[is_empty] = EvenAxis(Coordinate(FLOAT64), self.size, 0, 1).edges().values
        return Edges(edges)

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool]:
        return *self._bounds(), True

    def slice_thresholds(self, data: NumberType, shape: tuple[int, ...]) -> list[Thresholds]:
        """Builds the thresholds without making an axis for each slice. There may be thousands."""
        key = data.name, shape
        if key not in self._cache:
            _, right, absolute, _ = self.coordinate
            name = (data.magnitudes if absolute else data).name
            pairs = zip(*(np.ravel(side).tolist() for side in self._bounds()), strict=True)
            self._cache[key] = [_build(self.size, name, lo, hi, right) for lo, hi in pairs]
        return self._cache[key]  # type: ignore[no-any-return]

    @property
    def growth(self) -> ExtentQuestion:
        return _GROWTH_BY_SLICE if self.has_slices else _GROWTH

    def grown(self, data: NumberType, answer: Extent) -> Self:
        if not self.has_slices:
            return self._reaching(answer.lowest.item(), answer.highest.item())
        exact = answer.as_objects()
        return self._reaching(exact.lowest, exact.highest)

    def for_times(self, time: np.dtype[Any]) -> Self | None:
        is_free = self.coordinate.type.time is None and not self.holds_values
        return self.with_type(name="time64", time=time) if is_free else None

    def frozen(self) -> Self:
        return self  # The extremes must stay, since the bins are computed from them.

    def _union(self, other: Self) -> Axis | None:
        if self.size != other.size:
            return None
        if other._reaches(self.lowest, self.highest):
            return other  # It may have built its thresholds already.
        return self._reaching(other.lowest, other.highest)

    def moves_to(self, wider: Self) -> Array | None:
        if self is wider or self.extremes() is None:
            return None
        old, new = self._lattice(), wider._lattice()
        if not self.has_slices:
            if old.first == new.first and old.exponent == new.exponent:
                return None
            return as_moves([_move(old, new, min)])
        differs = (old.first != new.first) | (old.exponent != new.exponent)
        is_moved = differs & (old.in_use > 0)
        if not is_moved.any():
            return None
        move = _move(old, _Lattice(*np.where(is_moved, new, old)), np.minimum)
        return np.stack(np.broadcast_arrays(*move), -1).reshape(-1, 1, len(move))

    def locates_like(self, grown: Self) -> bool:
        return self is grown or np.array_equal(self._bounds(), grown._bounds())

    def _shown_bounds(self) -> tuple[float, float]:
        """Returns the outer edges, as ints where they are whole.

        An even axis could take a float bound for a rounded decimal, but takes an int exactly.
        """
        lo, hi = self.edges().values[[0, -1]].tolist()
        return int(lo) if lo.is_integer() else lo, int(hi) if hi.is_integer() else hi

    def rebinned(self, factor: int) -> Axis | None:
        if self.coordinate.type.time is not None:  # Its edges may lie between ticks.
            return None
        return EvenAxis(self.coordinate, self.size // factor, *self._shown_bounds())

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        # UHI has no edges for each slice, so with slices its axis only numbers the bins.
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


def _move(old: _Lattice, new: _Lattice, minimum: Any) -> Move:
    """Returns the move of the bins in use into a lattice that is at least as coarse.

    `minimum` is `min` for single numbers, and `np.minimum` for arrays over the slices.
    """
    factor = 1 << minimum(new.exponent - old.exponent, _LONGEST_SHIFT)
    first, phase = divmod(old.first, factor)
    return Move(0, old.in_use, first - new.first, factor, phase)


@cached
def _build(size: int, name: str, low: float, high: float, right: bool) -> Thresholds:
    return Thresholds(_core.Binning.from_lattice(CODES[name], low, high, size, right))

"""Makes a number of equally wide bins over a range that is given or measured, by the exact rule."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from truebin._arrays.number_type import CODES, Array, NumberType
from truebin._axes import bounds
from truebin._axes.axis import Axis, Coordinate, Place
from truebin._axes.bins import Bins, Request
from truebin._axes.bounds import number_like, plain
from truebin._axes.probe import EXTENT, EXTENT_BY_SLICE, Extent, Probe
from truebin._axes.thresholds import Thresholds, cached
from truebin._core import Binning

_LAST_TICK = 2**63 - 1


class Even(Bins):
    """Even bins are equally wide, between two bounds. A bound of None is taken from the data."""

    kind = "even"
    takes_slices = True

    def __init__(self, count: int, may_be_empty: bool = True) -> None:
        self.count = count
        # Whether the two bounds may be equal. They are then moved apart, as for constant data.
        self.may_be_empty = may_be_empty

    def constant_size(self) -> int:
        return self.count

    def arguments(self) -> dict[str, Any]:
        return {"count": self.count, "may_be_empty": self.may_be_empty}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["count"], stored["may_be_empty"])

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> EvenAxis:
        lo, hi = bounds.read(request, data, self.may_be_empty)
        by_slice = request.by_slice
        if lo is None or hi is None:
            extent = probe(EXTENT_BY_SLICE if by_slice else EXTENT)
            # For absolute values, an automatic range reaches down to zero.
            if request.absolute and lo is None and hi is None:
                lo = 0
            elif request.absolute and lo is None:
                zeros = np.zeros_like(extent.lowest)
                extent = extent.merge(Extent(zeros, zeros))
            automatic = self._automatic(data, extent, by_slice)
            if lo is None and hi is None:
                lo, hi = automatic
            else:
                lo, hi = _with_missing_bound(lo, hi, automatic, extent, by_slice)
            if data.time is not None and not by_slice:
                lo, hi = (min(max(plain(end), -_LAST_TICK), _LAST_TICK) for end in (lo, hi))
        axis = self._axis(request.coordinate(data), lo, hi, by_slice)
        if data.mixed and not by_slice and lo == hi:
            # Each type would move equal bounds apart by an amount of its own.
            lo, hi = axis.edges().values[[0, -1]].tolist()
            return axis.but(lo=lo, hi=hi)
        return axis

    def _axis(self, coordinate: Coordinate, lo: Any, hi: Any, by_slice: bool) -> EvenAxis:
        """Makes the axis. The rules of NumPy and TensorFlow make axes of their own classes."""
        return EvenAxis(coordinate, self.count, lo, hi, by_slice)

    def _automatic(self, data: NumberType, extent: Extent, by_slice: bool) -> tuple[Any, ...]:
        """Returns the automatic bounds, which are 0 and 1 where there are no values."""
        if by_slice:
            is_empty = extent.lowest > extent.highest
            return np.where(is_empty, 0, extent.lowest), np.where(is_empty, 1, extent.highest)
        ends = extent.ends() or (0, 1)
        return bounds.enclosing(*ends) if data.mixed else ends

    def stand_in(self, request: Request, data: NumberType) -> Axis:
        # The bounds keep their types, since under NumPy's rule those decide the type of the edges.
        given = tuple(map(number_like, request.given, (0, 1), (data, data)))
        placeholder = replace(request, given=given, by_slice=False)
        return self.resolve(placeholder, data, lambda _: Extent(np.array(0), np.array(1))).but(
            size=1
        )

    def empty_axis(self, request: Request, data: NumberType) -> Axis:
        lo, hi = map(plain, bounds.read(request, data, may_be_equal=False))
        return EvenAxis(request.coordinate(data), self.count, lo, hi)


@dataclass(eq=False, repr=False)
class EvenAxis(Axis):
    """An even axis has equally wide bins from `lo` to `hi`.

    With `by_slice`, the two bounds are arrays that broadcast to the shape of the slices.
    """

    is_even = closes_both_ends = has_slice_bounds = True

    lo: Any
    hi: Any
    by_slice: bool = False

    def _thresholds(self, data: NumberType) -> Thresholds:
        lo, hi = plain(self.lo), plain(self.hi)
        return _build(self.size, data.name, data.time, lo, hi, self.coordinate.right)

    def spelled(self) -> str:
        return f"bins={self.size}, range={self.lo, self.hi}"

    def at(self, place: Place, shape: tuple[int, ...]) -> Self:
        if not self.by_slice:
            return self
        lo, hi = (np.broadcast_to(bound, shape)[place] for bound in (self.lo, self.hi))
        return self.but(lo=lo, hi=hi, by_slice=np.ndim(lo) > 0)

    def slice_bounds(self, shape: tuple[int, ...]) -> tuple[Array, Array, bool]:
        lo, hi = bounds.in_64_bits(self.lo, self.hi)
        return np.broadcast_to(lo, shape).copy("C"), np.broadcast_to(hi, shape).copy("C"), False

    def _of_no_slice(self) -> Axis:
        data = self.coordinate.type
        lo, hi = number_like(self.lo, 0, data), number_like(self.hi, 1, data)
        return self.but(lo=lo, hi=hi, by_slice=False)

    def rebinned(self, factor: int) -> Axis:
        return self.but(size=self.size // factor)

    def refined(self, factor: int) -> Self:
        return self.but(lo=self.lo * factor, hi=self.hi * factor)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"type": "regular", "lower": self.lo, "upper": self.hi, "bins": self.size}, {}


def _with_missing_bound(
    lo: Any, hi: Any, automatic: Any, extent: Extent, by_slice: bool
) -> tuple[Any, Any]:
    """Completes a range of which one bound is None, from the pair of `automatic` bounds.

    If no value lies beyond the given bound, the missing bound is put a little past it.
    """
    finds_upper = lo is not None
    given = lo if finds_upper else hi
    found = automatic[1 if finds_upper else 0]
    exact_given = bounds.as_objects(given)
    exact = extent.as_objects()
    has_values = exact.highest > exact_given if finds_upper else exact.lowest < exact_given
    # From 2**52 on, a gap of 1 is too small for float64, so the gap grows with the bound.
    gap = np.where(abs(exact_given) < 2**52, 1, abs(exact_given) // 1024)
    fallback = exact_given + (1 if finds_upper else -1) * gap
    if by_slice:
        given = exact_given
        found = np.where(has_values, found.astype(object), fallback)
    elif not has_values:
        found = plain(fallback)
    elif isinstance(found, int):
        lower, upper = bounds.enclosing(*sorted((exact_given.item(), found)))
        found = upper if finds_upper else lower
    return (given, found) if finds_upper else (found, given)


@cached
def _build(size: int, name: str, time: Any, lo: float, hi: float, right: bool) -> Thresholds:
    return Thresholds(Binning.from_range(CODES[name], lo, hi, size, right), time=time)

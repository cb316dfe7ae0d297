"""Defines the question for quantiles, and the simpler one by which any executor can answer it."""

from __future__ import annotations

import math
from collections.abc import Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from truebin import _core
from truebin._arrays.number_type import Array
from truebin._quantiles.shares import Shares
from truebin._storage.storage import COUNT

_Result = TypeVar("_Result")

FINITE = -math.inf, math.inf


class ChangedValuesError(RuntimeError):
    """This error says that two passes of one search have not met the same values."""


class QuantilesQuestion(NamedTuple):
    """This question asks for the `Neighbours` of some quantiles in each cell.

    A cell is all the selected values, or a slice of them, or those in one bin of some axes.
    """

    shares: Shares
    by_slice: bool = False
    axes: tuple[Any, ...] = ()  # Those of the first coordinates. Then the last array is ranked.
    bounds: tuple[Any, Any] | None = None  # Only finite values between these count, if given.
    counts: Array | None = None  # Of the values in each cell, if those are known. It saves a pass.


class Neighbours(NamedTuple):
    """Neighbours are the two values between which each quantile of each cell lies."""

    shares: Shares  # With the methods that were used.
    shape: tuple[int, ...]  # Of the cells: the slices, and then the bins.
    keys: Array  # A row for the lower and for the upper of each share in turn, over all cells.
    counts: Array  # The values of each cell, or its integer weight; 1 for some float weight.
    are_alike: bool = False  # Whether all cells are known to have one count, which is not zero.

    def only(self, index: int) -> Neighbours:
        """Narrows the answer to one of the shares."""
        return self._replace(
            shares=(self.shares[index],), keys=self.keys[2 * index : 2 * index + 2]
        )


class WindowSums(NamedTuple):
    sums: Array  # In the shape of the question's `starts`, and then one for each bucket.
    roundings: int = 0  # The most times that one of them has been rounded.
    is_inside: Array | None = None  # If the question `marks`: whether each value lies in a window.


class WindowsQuestion(NamedTuple):
    """This question asks for the weight in each bucket of a few windows of keys, in each cell."""

    by_slice: bool
    axes: tuple[Any, ...]
    limits: tuple[int, int]  # Keys outside these are left out.
    # The first key of each window, by slices, bins and windows. A cell's are ascending, and two are
    # the same or disjoint. A single number stands for one window in every cell.
    starts: Array
    bits: int  # A window has 2**bits buckets.
    shift: int  # A bucket has 2**shift keys.
    is_weighted: bool
    marks: bool = False  # Only strided arrays in host memory can have their values marked.

    @property
    def bins(self) -> int:
        return math.prod([axis.size for axis in self.axes])

    def at(self, place: tuple[Any, ...], shape: tuple[int, ...]) -> WindowsQuestion:
        """Narrows the question to the slices at `place`, among those of this shape."""
        if not (self.by_slice and place):
            return self
        axes = tuple([axis.at(place, shape) for axis in self.axes])
        return self._replace(
            axes=axes, starts=self.starts[place] if self.starts.ndim else self.starts
        )

    def merge(self, first: WindowSums, second: WindowSums) -> WindowSums:
        sums = _core.add(COUNT, first.sums, second.sums)
        return WindowSums(sums, max(first.roundings, second.roundings) + 1)


# A search asks about windows until it has its result. The windows of each question lie within those
# of the question before, so whoever answers may keep the values in them and forget all others.
Search: TypeAlias = Generator[WindowsQuestion, WindowSums, _Result]

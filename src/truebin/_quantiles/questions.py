"""Defines the two questions that a search for quantiles puts to an executor, and their answers.

`QuantilesQuestion` asks for the values beside some quantiles. Any executor can answer it through a
series of `WindowsQuestion`s, each of which needs only one pass that counts.
"""

from __future__ import annotations

import math
from collections.abc import Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from truebin import _core
from truebin._arrays.number_type import Array
from truebin._quantiles.shares import Shares
from truebin._storage.storage import COUNT

_Result = TypeVar("_Result")

FINITE = -math.inf, math.inf  # The `bounds` that leave out only the infinities.


class ChangedValuesError(RuntimeError):
    """Two passes of one search have seen different values."""


class QuantilesQuestion(NamedTuple):
    """A request for the `Neighbours` of some quantiles in each cell.

    A *cell* is a group of values with its own quantiles: all the selected values, or one slice of
    them, or the values whose points lie in one bin of `axes`.
    """

    shares: Shares
    by_slice: bool = False
    axes: tuple[Any, ...] = ()  # If any, they bin the first arrays, and the last is ranked.
    bounds: tuple[Any, Any] | None = None  # Only finite values between these count, if given.
    counts: Array | None = None  # The number of values in each cell, if known. It saves a pass.


class Neighbours(NamedTuple):
    """Neighbours are the two values between which each quantile of each cell lies."""

    shares: Shares  # With the methods that were used.
    shape: tuple[int, ...]  # Of the cells: the slices, and then the bins.
    # Two rows for each share, with its lower and its upper neighbour, and a column for each cell.
    keys: Array
    # Each cell's number of values, or its integer weight. Float weights give 1, or 0 if empty.
    counts: Array
    are_alike: bool = False  # Whether all cells are known to have the same count, which is not 0.

    def only(self, index: int) -> Neighbours:
        """Narrows the answer to one of the shares."""
        return self._replace(
            shares=(self.shares[index],), keys=self.keys[2 * index : 2 * index + 2]
        )


class WindowSums(NamedTuple):
    """The answer to a `WindowsQuestion`: the count or the weight in each bucket."""

    sums: Array  # By slices, bins and windows, as the question's `starts`, and then by buckets.
    roundings: int = 0  # How often a sum has been rounded at most, which bounds its error.
    is_inside: Array | None = None  # If the question `marks`: whether each value lies in a window.


class WindowsQuestion(NamedTuple):
    """A request for the count or the weight in each bucket of a few windows, in each cell.

    A *window* is a run of consecutive keys, and is divided into equally long *buckets*.
    """

    by_slice: bool
    axes: tuple[Any, ...]
    limits: tuple[int, int]  # Keys outside these are left out.
    # The first key of each window, by slices, bins and windows. A cell's windows ascend, and any
    # two are either equal or disjoint. A single number stands for one window in every cell.
    starts: Array
    bits: int  # A window has 2**bits buckets.
    shift: int  # A bucket has 2**shift keys.
    is_weighted: bool
    # Whether the answer is to have `is_inside`. Only strided arrays in host memory support that.
    marks: bool = False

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
        """Adds the answers for two parts of the data."""
        sums = _core.add(COUNT, first.sums, second.sums)
        return WindowSums(sums, max(first.roundings, second.roundings) + 1)


# A search is a generator that yields questions, is sent their answers, and returns its result. The
# windows of each question lie within those of the question before, so whoever answers may keep the
# values in them and forget all others.
Search: TypeAlias = Generator[WindowsQuestion, WindowSums, _Result]

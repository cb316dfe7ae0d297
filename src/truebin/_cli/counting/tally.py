"""Defines the jobs that need one pass: `Measure` finds extents, and `Tally` and `Sizes` count."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import itemgetter
from typing import Any

import numpy as np

from truebin import _driver
from truebin._accumulator.filling import Accumulator
from truebin._arguments import bin_count
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Arrays
from truebin._axes.axis import Axis, Coordinate
from truebin._axes.even import EvenAxis
from truebin._axes.probe import Extent, ExtentQuestion
from truebin._binned import Binned, cells_for
from truebin._cli.counting.points import Points
from truebin._cli.series import SharedType
from truebin._storage.statistics import fields_for

Selector = Callable[[Points], Strided]  # Picks the values or a --stat column from the points.

INT64 = NumberType("int64")


def numbered_axis(size: int) -> Axis:
    """Returns an axis with one bin for each integer in `range(size)`."""
    return EvenAxis(Coordinate(INT64), bin_count("groups times bins", size), 0, size)


def magnitudes(values: Strided) -> Strided:
    """Returns the absolute values. Integers become unsigned, so that none overflows."""
    numbers, is_null = values.as_numpy()
    if values.type.time is not None:
        return Strided.with_nulls(np.abs(numbers), values.type._replace(name="time64"), is_null)
    return Strided.with_nulls(np.asarray(np.abs(numbers)), values.type.magnitudes, is_null)


class Measure:
    """A job that finds the lowest and the highest finite value of a series.

    It keeps an extent for each compared file and each number type, since the type that they share
    is known only after the pass. With `by_sign`, it keeps one for each sign, as --log needs.
    """

    def __init__(
        self,
        pick: Selector,
        threads: int,
        *,
        by_sign: bool = False,
        absolute: bool = False,
        looks_for_infinities: bool = False,
    ) -> None:
        self._pick = pick
        self._threads = threads
        self._absolute = absolute
        self._question = ExtentQuestion(by_sign=by_sign)
        self._extents: dict[tuple[int, NumberType], Extent] = {}  # By file and type.
        self._looks_for_infinities = looks_for_infinities  # Only `bounds` needs to know of them.
        self._may_be_infinite = False

    def __call__(self, points: Points) -> None:
        values = self._pick(points)
        host = _driver.on_host(Arrays((values,)), self._absolute, self._threads)
        file = points.group if isinstance(points.group, int) else 0
        self.include(host.answer(0, self._question), values.type, file)
        if self._looks_for_infinities and values.type.is_float and not self._may_be_infinite:
            # Only float64 is searched. Narrower floats have so few bits that bounds save no pass.
            is_searched = values.type.name == "float64"
            self._may_be_infinite = not is_searched or bool(np.isinf(values.typed()).any())

    def include(self, extent: Extent, data: NumberType, file: int = 0) -> None:
        """Widens the extent that is known for one file's values of the type `data`."""
        extent = extent.as_objects()
        self._extents[file, data] = extent.merge(self._extents.get((file, data), extent))

    def extent(self, shared: SharedType, file: int | None = None) -> Extent:
        """Returns the extent of one file or of all, as numbers or ticks of the shared type."""
        total = self._question.empty_answer()
        shape = total.lowest.shape

        def converted(ends: Array, data: NumberType) -> Array:
            numbers = [_in_shared_type(end, data, shared) for end in ends.flat]
            return np.array(numbers, object).reshape(shape)

        for (measured_file, data), extent in self._extents.items():
            if file in (None, measured_file):
                ends = converted(extent.lowest, data), converted(extent.highest, data)
                total = total.merge(Extent(*ends))
        return total

    def extremes(self, shared: SharedType, file: int | None = None) -> tuple[Any, Any] | None:
        """Returns the lowest and the highest finite value, or None if there is no such value."""
        extent = self.extent(shared, file)
        low, high = min(extent.lowest.flat), max(extent.highest.flat)
        return (low, high) if low <= high else None

    def bounds(self, shared: SharedType) -> tuple[Any, Any] | None:
        """Returns two numbers that enclose all the values, or None if a value may be infinite."""
        return None if self._may_be_infinite else self.extremes(shared) or (0, 0)


def _in_shared_type(end: Any, data: NumberType, shared: SharedType) -> Any:
    """Converts one end of an extent from the type `data` to the shared type."""
    if data.time is not None and math.isfinite(end):
        return int(shared.in_unit(np.array(end, np.int64).view(data.time)).view(np.int64))
    # A column of floats in a text file may have been read as integers at first.
    return float(end) if shared.are_floats else end


class Tally:
    """A job that counts a data set on one axis, for each compared file or each group.

    Each compared file has an accumulator of its own. The groups of --by share one, so that a block
    is counted in a single call. Each group owns a run of its bins, with one bin for each cell of
    `axis`. `groups` is their number, or 0 without --by.
    """

    def __init__(
        self,
        axis: Axis,
        shared: SharedType,
        groups: int,
        threads: int,
        *,
        is_weighted: bool = True,
        squares: bool = False,
    ) -> None:
        self.axis = axis
        self._shared = shared
        self._groups = groups
        self._threads = threads
        self._is_weighted = is_weighted  # Whether it uses the points' weights, if they have any.
        self._squares = squares  # Whether it also sums the squares of the weights.
        self._cells = cells_for([axis.size], True)
        self._statistics: tuple[str, ...] = ()
        self._column: tuple[Selector, NumberType] | None = None
        self._accumulators: dict[int, Accumulator] = {}  # By file.
        self._more_missing: dict[int, int] = {}

    def with_statistics(self, names: Sequence[str], pick: Selector, data: NumberType) -> Tally:
        """Makes the tally also keep statistics of the series that `pick` takes from the points."""
        self._statistics = tuple(names)
        self._column = pick, data
        return self

    def __call__(self, points: Points) -> None:
        values = self._shared.binned(points.values)
        if isinstance(points.group, int):
            file = points.group
        else:
            file = 0
            bins = cells_of(values, self.axis) + points.group.astype(np.int64) * self._cells
            values = Strided(bins, INT64)
        arrays = (values,) if self._column is None else (values, self._column[0](points))
        self._accumulator(file).fill(Arrays(arrays, points.weights if self._is_weighted else None))
        self._more_missing[file] = self._more_missing.get(file, 0) + points.more_missing

    def finish(self, numbers: Sequence[int]) -> list[Binned]:
        """Returns the histograms of the files or the groups that have these numbers."""
        if not self._groups:
            histograms = [self._accumulator(file).snapshot() for file in numbers]
            for file, binned in zip(numbers, histograms, strict=True):
                binned.missing()[...] += self._more_missing.get(file, 0)
            return histograms
        whole = self._accumulator(0).snapshot()
        rows = whole.storage.mapped(lambda cells: whole.in_bins(cells).reshape(-1, self._cells))
        return [Binned((self.axis,), rows.mapped(itemgetter(group))) for group in numbers]

    def pooled(self, numbers: Sequence[int]) -> Binned:
        """Returns the sum of the histograms of the files or the groups that have these numbers."""
        return reduce(Binned.merge, self.finish(numbers))

    def _accumulator(self, file: int) -> Accumulator:
        if file not in self._accumulators:
            axis = numbered_axis(self._groups * self._cells) if self._groups else self.axis
            data = INT64 if self._column is None else self._column[1]
            self._accumulators[file] = Accumulator(
                Binned.empty((axis,), fields_for(self._statistics, data, "int64")),
                ("values",) if self._column is None else ("values", "--stat"),
                statistics=self._statistics,
                squares=self._squares,
                threads=self._threads,
            )
        return self._accumulators[file]


class Sizes:
    """A job that counts the values of each file or group, with the missing ones.

    It also notices negative weights.
    """

    def __init__(self) -> None:
        self._sizes = np.zeros(0, np.int64)
        self.has_negative_weights = False

    def __call__(self, points: Points) -> None:
        if isinstance(points.group, int):
            added = np.zeros(points.group + 1, np.int64)
            added[-1] = math.prod(points.values.shape) + points.more_missing
        else:
            added = np.bincount(points.group)
        if len(added) > len(self._sizes):
            self._sizes = np.pad(self._sizes, (0, len(added) - len(self._sizes)))
        self._sizes[: len(added)] += added
        if points.weights is not None and not self.has_negative_weights:
            self.has_negative_weights = bool((points.weights.as_numpy()[0] < 0).any())

    @property
    def total(self) -> int:
        return int(self._sizes.sum())

    def of(self, number: int) -> int:
        """Returns the size of the file or the group that has this number."""
        return int(self._sizes[number]) if number < len(self._sizes) else 0


def cells_of(values: Strided, axis: Axis) -> Array:
    """Returns the index of each value's cell: 0 if missing, 1 if below, then the bins and above."""
    host = _driver.on_host(Arrays((values,)), axis.coordinate.absolute)
    return host.cells(axis).astype(np.int64, copy=False)

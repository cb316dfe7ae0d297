"""Holds the jobs that need one pass: measuring a series, and counting it in some bins."""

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

Selector = Callable[[Points], Strided]  # Picks one of the series of some points.

INT64 = NumberType("int64")


def numbered_axis(size: int) -> Axis:
    """Returns an axis with a bin for each of the numbers from 0 up to `size`."""
    return EvenAxis(Coordinate(INT64), bin_count("groups times bins", size), 0, size)


def magnitudes(values: Strided) -> Strided:
    """Takes absolute values. That of the lowest integer is right once it is read as unsigned."""
    numbers, is_null = values.as_numpy()
    if values.type.time is not None:
        return Strided.with_nulls(np.abs(numbers), values.type._replace(name="time64"), is_null)
    return Strided.with_nulls(np.asarray(np.abs(numbers)), values.type.magnitudes, is_null)


class Measure:
    """A measure finds the extent of a series' finite values: in each type, and in each file."""

    def __init__(self, pick: Selector, by_sign: bool, absolute: bool, threads: int) -> None:
        self._pick, self._how = pick, (absolute, threads)
        self._question = ExtentQuestion(by_sign=by_sign)
        self._extents: dict[tuple[int, NumberType], Extent] = {}
        # Only float64 is searched. Narrower floats have so few bits that an extent saves no pass.
        self.may_be_infinite = False
        self.looks_for_infinities = False

    def __call__(self, points: Points) -> None:
        values = self._pick(points)
        found = _driver.on_host(Arrays((values,)), *self._how).answer(0, self._question)
        self.include(found, values.type, points.group if isinstance(points.group, int) else 0)
        if self.looks_for_infinities and values.type.is_float and not self.may_be_infinite:
            is_searched = values.type.name == "float64"
            self.may_be_infinite = not is_searched or bool(np.isinf(values.typed()).any())

    def include(self, extent: Extent, data: NumberType, file: int = 0) -> None:
        extent, key = extent.as_objects(), (file, data)
        self._extents[key] = extent.merge(self._extents.get(key, extent))

    def extent(self, shared: SharedType, file: int | None = None) -> Extent:
        """Returns Python's numbers or ticks of the shared type, for one file or for all."""

        def converted(end: Any, own: NumberType) -> Any:
            if own.time is not None and math.isfinite(end):
                return int(shared.in_unit(np.array(end, np.int64).view(own.time)).view(np.int64))
            return float(end) if shared.are_floats else end  # Text may have begun as integers.

        def all_converted(ends: Array, own: NumberType) -> Array:
            return np.array([converted(end, own) for end in ends.flat], object).reshape(shape)

        found = self._question.empty_answer()
        shape = found.lowest.shape
        for (own_file, own), extent in self._extents.items():
            if file in (None, own_file):
                ends = all_converted(extent.lowest, own), all_converted(extent.highest, own)
                found = found.merge(Extent(*ends))
        return found

    def extremes(self, shared: SharedType, file: int | None = None) -> tuple[Any, Any] | None:
        extent = self.extent(shared, file)
        low, high = min(extent.lowest.flat), max(extent.highest.flat)
        return (low, high) if low <= high else None

    def bounds(self, shared: SharedType) -> tuple[Any, Any] | None:
        """Returns two numbers that enclose all the values, unless one of those may be infinite."""
        return None if self.may_be_infinite else self.extremes(shared) or (0, 0)


class Tally:
    """A tally counts a data set on one axis, for each file that is compared or each group.

    Groups share one histogram, in which each has a run of bins: one for each cell of the axis.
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
        self.axis, self._shared, self._groups, self._threads = axis, shared, groups, threads
        self._is_weighted, self._squares = is_weighted, squares
        self._cells = cells_for([axis.size], True)
        self._statistics: tuple[str, ...] = ()
        self._column: tuple[Selector, NumberType] | None = None
        self._accumulators: dict[int, Accumulator] = {}
        self._more_missing: dict[int, int] = {}

    def with_statistics(self, names: Sequence[str], pick: Selector, data: NumberType) -> Tally:
        """Makes the tally also keep statistics of the series that `pick` takes from the points."""
        self._statistics, self._column = tuple(names), (pick, data)
        return self

    def __call__(self, points: Points) -> None:
        values, file = self._shared.binned(points.values), points.group
        if not isinstance(file, int):
            numbers = cells_of(values, self.axis) + file.astype(np.int64) * self._cells
            values, file = Strided(numbers, INT64), 0
        arrays = (values,) if self._column is None else (values, self._column[0](points))
        self._accumulator(file).fill(Arrays(arrays, points.weights if self._is_weighted else None))
        self._more_missing[file] = self._more_missing.get(file, 0) + points.more_missing

    def finish(self, numbers: Sequence[int]) -> list[Binned]:
        """Returns the histograms of the files or the groups that have these numbers."""
        if not self._groups:
            each = [self._accumulator(file).snapshot() for file in numbers]
            for file, binned in zip(numbers, each, strict=True):
                binned.missing()[...] += self._more_missing.get(file, 0)
            return each
        whole = self._accumulator(0).snapshot()
        rows = whole.storage.mapped(lambda cells: whole.in_bins(cells).reshape(-1, self._cells))
        return [Binned((self.axis,), rows.mapped(itemgetter(one))) for one in numbers]

    def pooled(self, numbers: Sequence[int]) -> Binned:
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
    """These are the numbers of values in each file or group, missing ones included."""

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
        return int(self._sizes[number]) if number < len(self._sizes) else 0


def cells_of(values: Strided, axis: Axis) -> Array:
    """Returns each value's place among the cells of an axis: missing, below, the bins, above."""
    host = _driver.on_host(Arrays((values,)), axis.coordinate.absolute)
    return host.cells(axis).astype(np.int64, copy=False)

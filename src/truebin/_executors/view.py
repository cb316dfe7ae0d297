"""Runs the steps on strided arrays in host memory, by calling the native core.

The core takes all the arrays of a call as one tuple, which is called a view.
"""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from itertools import starmap
from typing import Any, TypeAlias

import numpy as np

from truebin import _core
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Axis, Coordinate, require_within_limit
from truebin._axes.even import EvenAxis
from truebin._axes.probe import Extent, ExtentQuestion
from truebin._axes.thresholds import Edges
from truebin._binned import Assignment, Binned
from truebin._call import DROP, KEEP, Call
from truebin._executors.executor import Executor
from truebin._plan import Plan
from truebin._quantiles.keys import keys_of
from truebin._quantiles.questions import Neighbours, QuantilesQuestion, WindowsQuestion, WindowSums
from truebin._quantiles.ranks import table_for, table_for_one
from truebin._quantiles.values import table_with_places
from truebin._settings import thread_count
from truebin._storage.storage import COUNT, SCALED_SUM, SQUARES, SUM, Storage, are_huge

# A view has the items below, as native/bindings/view.hpp reads them. An operand is an array with
# the code of its type.
#   0  shape       to which all operands broadcast
#   1  order       of the dimensions, with the kept ones first; None leaves them as they are
#   2  kept        the number of kept dimensions
#   3  columns     an operand for each coordinate
#   4  masks       each is (operand, the flag that drops a point, whether it then counts as missing)
#   5  weights     an operand, or None
#   6  summarised  the operand whose statistics are wanted, or None
#   7  absolute    whether the magnitudes of the values are binned
View: TypeAlias = tuple[Any, ...]
# The extents that a count is to find in the same pass, each as (dimension, by_sign, headroom).
_Measured: TypeAlias = tuple[tuple[int, bool, float], ...]
# A histogram, with the minima and the maxima for each extent that was asked for.
_Counted: TypeAlias = tuple[Binned, list[tuple[Array, Array]]]

# Adding points one by one beats counting and merging for up to this many points, or for up to as
# many as the histogram has cells.
_POINTS_IN_PLACE = 2**13
_MOST_POINTS_IN_PLACE = 2**24  # Ctrl-C has to wait while they are added.


def view_of(call: Call, part: Any, unmasked: Container[int] = ()) -> View:
    """Makes the view of a selection whose columns are all strided.

    The nulls of each column become a mask, except in the columns whose indices are in `unmasked`.
    """
    masks = []
    for index, column in enumerate((*part.columns, part.weights, part.where)):
        if column is not None and column.nulls is not None and index not in unmasked:
            is_missing = call.outside == KEEP and index < len(part.columns)
            masks.append((column.nulls.operand, column.null_flag, is_missing))
    columns = tuple([column.operand for column in part.columns])
    weights = part.weights and part.weights.operand
    where = part.where and part.where.operand
    return view_of_operands(call, part.kept, part.shape, columns, weights, where, tuple(masks))


def view_of_operands(
    call: Call,
    kept: tuple[int, ...],
    shape: tuple[int, ...],
    columns: tuple[Any, ...],
    weights: Any,
    where: Any,
    masks: tuple[Any, ...] = (),
) -> View:
    """Makes a view from arrays that already have the form of the core's operands."""
    order = summarised = None
    if kept and kept[-1] >= len(kept):  # The kept dimensions are not the first ones yet.
        order = (*kept, *[dimension for dimension in range(len(shape)) if dimension not in kept])
    if where is not None:
        masks += ((where, False, False),)
    if call.statistics:
        columns, summarised = columns[:-1], columns[-1]
    return shape, order, len(kept), columns, masks, weights, summarised, call.absolute


class OnView(Executor):
    """The executor for one view, whose columns have the number types `types`.

    It has no `selection`, so that a repeated call on plain NumPy arrays need not build one. It
    answers only questions about extents and quantiles; `Host` answers the others.
    """

    def __init__(self, plan: Plan, view: View, types: Sequence[NumberType]) -> None:
        self.plan, self._view, self._types = plan, view, types

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._view[0]  # type: ignore[no-any-return]

    def answer(self, dimension: int, question: Any) -> Any:
        if type(question) is WindowsQuestion:
            return self._window_sums(dimension, question)
        by_slice, by_sign, headroom = question
        threads = thread_count(self.plan.call.threads)
        return Extent(*_core.extents(self._view, dimension, by_slice, by_sign, headroom, threads))

    def neighbours(self, dimension: int, question: QuantilesQuestion) -> Neighbours:
        """Lets the core select the values around each quantile. The view must have no weights."""
        shares = question.shares
        view, slices, binnings = self._ranked_view(dimension, question)
        lowest, highest = keys_of(self.plan.ranked_type(dimension).name).within(question.bounds)
        threads = thread_count(self.plan.call.threads)

        # The core needs a table of the ranks to select for each count of values that a cell may
        # have. Masks, NaN and bins decide those counts, so the first table is often a guess. If it
        # lacks a count that the core reports, the core runs once more with the right table.
        cells = math.prod(slices)
        length = math.prod(view[0]) // (cells or 1)
        if question.counts is not None:
            table = table_with_places(shares, question.counts)[0]
        elif binnings:  # No guess is likely, so the first run only counts.
            table = table_for(shares, np.zeros(0, np.int64))
        elif cells > 16 * length * len(shares):  # Many short slices repay a row for every count.
            table = table_for(shares, np.arange(length + 1, dtype=np.int64))
        else:  # Usually no value is dropped.
            table = table_for_one(shares, length)
        ranked = view, binnings, lowest, highest
        counts, keys, are_alike = _core.select(*ranked, table.counts, table.ranks, threads)
        if not are_alike and not table.has_rows_for(counts):
            table = table_with_places(shares, counts)[0]
            counts, keys, _ = _core.select(*ranked, table.counts, table.ranks, threads)
            if not table.has_rows_for(counts):
                raise RuntimeError("the values changed while their quantiles were being found")
        shape = (*slices, *[axis.size for axis in question.axes]) if binnings else slices
        return Neighbours(shares, shape, keys, counts, are_alike)

    def _window_sums(self, dimension: int, question: WindowsQuestion) -> WindowSums:
        view, slices, binnings = self._ranked_view(dimension, question)
        windows_per_cell = question.starts.shape[-1] if question.starts.ndim else 1
        shape = (*slices, question.bins, windows_per_cell)
        starts = np.broadcast_to(question.starts, shape).reshape(math.prod(shape[:-1]), shape[-1])
        starts = np.require(starts, None, ["C", "A"])
        windows = starts, question.bits, question.shift, question.marks
        lowest, highest = question.limits
        threads = thread_count(self.plan.call.threads)
        sums, is_inside = _core.count_windows(view, binnings, lowest, highest, *windows, threads)
        return WindowSums(sums.reshape(*shape, 2**question.bits), roundings=2, is_inside=is_inside)

    def _ranked_view(
        self, dimension: int, question: Any
    ) -> tuple[View, tuple[int, ...], tuple[_core.Binning, ...]]:
        """Returns the view, the shape of the slices and the binnings for a question about ranks.

        If the question has axes, the summarised values are ranked within their bins. Otherwise the
        column `dimension` is ranked, and the view holds no other coordinate.
        """
        shape, order, kept, columns, masks, weights, _, absolute = view = self._view
        if not question.by_slice:
            kept = 0
        slices = tuple([shape[index] for index in order[:kept]]) if order else shape[:kept]
        if question.axes:
            return view, slices, self._binnings(question.axes)
        view = shape, order, kept, (columns[dimension],), masks, weights, None, absolute
        return view, slices, ()

    def without_weights(self) -> OnView:
        """Returns the executor for the same points, each of which counts once."""
        return OnView(self.plan, (*self._view[:5], None, *self._view[6:]), self._types)

    def count(self, axes: tuple[Axis, ...]) -> Binned:
        return self._count_without_overflow(axes, ())[0]

    def count_and_measure(self, axes: tuple[Axis, ...]) -> tuple[Binned, dict[int, Extent]]:
        asked = {
            dimension: (dimension, question.by_sign, question.headroom)
            for dimension, axis in enumerate(axes)
            if isinstance(question := axis.growth, ExtentQuestion)
        }
        binned, extents = self._count_without_overflow(axes, tuple(asked.values()))
        return binned, dict(zip(asked, starmap(Extent, extents), strict=True))

    def _count_without_overflow(self, axes: tuple[Axis, ...], measured: _Measured) -> _Counted:
        """Counts, and counts again with a scaled sum if the plain sums are huge."""
        fields = self.plan.fields
        binned, _ = counted = self._count(axes, fields, measured)
        # With flow, the sum of the missing points is NaN, and nobody reads it.
        if SUM in fields and are_huge(
            binned.storage[SUM][..., 1:] if binned.has_flow else binned.storage[SUM]
        ):
            return self._count(axes, (*fields, SCALED_SUM), measured)
        return counted

    def _count(
        self, axes: tuple[Axis, ...], fields: Sequence[str], measured: _Measured
    ) -> _Counted:
        call, view = self.plan.call, self._view
        has_flow, threads = call.outside != DROP, thread_count(call.threads)
        if axes[0].by_slice:
            data = self._types[0]
            return _count_by_slice(view, axes[0], data, has_flow, fields, measured, threads)
        binnings = self._binnings(axes)
        cells, extents = _core.count(view, binnings, has_flow, fields, measured, threads)
        return Binned(axes, Storage.from_core(cells), has_flow), extents

    def can_add_in_place(self, binned: Binned) -> bool:
        return are_few(self._view[0], binned) and not self.plan.call.statistics

    def add_in_place(
        self, binned: Binned, limits: Sequence[Any] = (), assignments: Sequence[Assignment] = ()
    ) -> bool:
        view, axes, storage = self._view, binned.axes, binned.storage
        if view[0] and not are_few(view[0], binned):
            return False
        if by_slice := axes[0].by_slice:
            per_slice = axes[0].slice_thresholds(self._types[0], binned.shape)
            binnings = tuple([thresholds.binning for thresholds in per_slice])
        else:
            binnings = self._binnings(axes)
        counts, squares = storage[COUNT], storage.get(SQUARES)
        return _core.fill(view, binnings, by_slice, counts, squares, limits, assignments)

    def cells(self, axes: tuple[Axis, ...]) -> Array:
        """Returns the index of each point's cell, in a row of cells that includes flow cells.

        A point that is skipped gets the index after the last cell.
        """
        return _core.cells(self._view, self._binnings(axes))

    def count_by_cell(self, numbers: Array, size: int) -> Storage:
        """Counts and summarises the points in groups, where `numbers` gives each point's group.

        The numbers run from 0 to `size`, inclusive. The result has a bin for each.
        """
        shape, order, _, _, masks, weights, summarised, _ = self._view
        data = NumberType("int64")
        view = shape, order, 0, (Strided(numbers, data).operand,), masks, weights, summarised, False
        # The number `size` needs a bin of its own, since the last bin includes its upper edge.
        axis = EvenAxis(Coordinate(data), size + 1, 0, size + 1)
        return OnView(self.plan, view, (data,)).count((axis,)).storage

    def _binnings(self, axes: tuple[Axis, ...]) -> tuple[_core.Binning, ...]:
        if len(axes) == 1:
            return (axes[0].thresholds(self._types[0]).binning,)
        if None in self.plan.sizes:  # The plan has checked only the sizes that it knew.
            require_within_limit([axis.size for axis in axes])
        pairs = zip(axes, self._types)  # noqa: B905
        return tuple([axis.thresholds(data).binning for axis, data in pairs])


def are_few(shape: tuple[int, ...], binned: Binned) -> bool:
    """Tells whether adding points of this shape in place is quicker than counting and merging."""
    points = math.prod(shape)
    if points <= _POINTS_IN_PLACE:
        return True
    return points <= min(binned.storage[COUNT].size, _MOST_POINTS_IN_PLACE)


def slice_edges(axis: Axis, shape: tuple[int, ...]) -> Edges:
    """Returns the edges of an axis whose bins differ by slice, for slices of this shape."""
    data, _, absolute, _ = axis.coordinate
    data = data._replace(mixed=())
    if not axis.has_slice_bounds:
        per_slice = axis.slice_thresholds(data, shape)
        return Edges.stacked([thresholds.edges() for thresholds in per_slice], shape)
    # The core builds the edges of all slices while it counts, so it is given empty slices to count.
    nothing = Strided(np.empty((*shape, 0), data.dtype), data)
    view = nothing.shape, None, len(shape), (nothing.operand,), (), None, None, absolute
    edges = _count_by_slice(view, axis, data, False, (COUNT,), (), 1)[0].slice_edges
    assert edges is not None
    return edges


def _count_by_slice(
    view: View,
    axis: Axis,
    data: NumberType,
    has_flow: bool,
    fields: Sequence[str],
    measured: _Measured,
    threads: int,
) -> _Counted:
    """Counts with separate bins for each slice, which the core builds as it reaches the slice."""
    shape, order, kept = view[:3]
    kept_shape = tuple([shape[index] for index in order[:kept]]) if order else shape[:kept]
    bounds = axis.slice_bounds(kept_shape)
    (cells, extents), edges, are_single, exact_width = _core.count_by_slice(
        view, *bounds, axis.size, axis.coordinate.right, has_flow, fields, measured, threads
    )
    if data.name == "float32" and are_single.all():
        edges = edges.astype("f4")
    if data.time is not None:
        edges = edges.view(data.time)
    is_on_lattice = bounds[-1]
    shown = None if is_on_lattice else Edges(edges, exact_width)
    return Binned((axis,), Storage.from_core(cells), has_flow, shown), extents

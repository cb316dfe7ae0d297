"""Describes strided arrays to the core as a view, and runs the core's steps on one view."""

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

# The shape, the order of the dimensions, the number that are kept, the coordinates, the masks, the
# weights, the values of statistics, and whether to take magnitudes. See native/bindings/view.hpp.
View: TypeAlias = tuple[Any, ...]
# The extents that a count is to find as well, and a count with those. See `_core.count`.
_Measured: TypeAlias = tuple[tuple[int, bool, float], ...]
_Counted: TypeAlias = tuple[Binned, list[tuple[Array, Array]]]

# Adding points one by one beats counting and merging for this many, or one for each cell.
_POINTS_IN_PLACE = 2**13
_MOST_POINTS_IN_PLACE = 2**24  # Ctrl-C has to wait while they are added.


def view_of(call: Call, part: Any, unmasked: Container[int] = ()) -> View:
    """Describes a strided selection. The nulls of the `unmasked` columns drop nothing."""
    masks = []
    for index, column in enumerate((*part.columns, part.weights, part.where)):
        if column is not None and column.nulls is not None and index not in unmasked:
            is_missing = call.outside == KEEP and index < len(part.columns)
            masks.append((column.nulls.operand, column.null_flag, is_missing))
    columns = tuple([column.operand for column in part.columns])
    weights, where = part.weights and part.weights.operand, part.where and part.where.operand
    return assembled(call, part.kept, part.shape, columns, weights, where, tuple(masks))


def assembled(
    call: Call,
    kept: tuple[int, ...],
    shape: tuple[int, ...],
    columns: tuple[Any, ...],
    weights: Any,
    where: Any,
    masks: tuple[Any, ...] = (),
) -> View:
    """Makes a view of operands, with the kept dimensions first."""
    order = summarised = None
    if kept and kept[-1] >= len(kept):
        order = (*kept, *[one for one in range(len(shape)) if one not in kept])
    if where is not None:
        masks += ((where, False, False),)
    if call.statistics:
        columns, summarised = columns[:-1], columns[-1]
    return shape, order, len(kept), columns, masks, weights, summarised, call.absolute


class OnView(Executor):
    """This executor measures and counts one view, whose coordinates have the given types."""

    def __init__(self, plan: Plan, view: View, types: Sequence[NumberType]) -> None:
        self.plan, self._view, self._types = plan, view, types

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._view[0]  # type: ignore[no-any-return]

    def answer(self, dimension: int, question: Any) -> Any:
        if type(question) is WindowsQuestion:
            return self._window_sums(dimension, question)
        (by_slice, by_sign, headroom), threads = question, thread_count(self.plan.call.threads)
        return Extent(*_core.extents(self._view, dimension, by_slice, by_sign, headroom, threads))

    def neighbours(self, dimension: int, question: QuantilesQuestion) -> Neighbours:
        """Selects in the core. It takes no weights."""
        shares, (view, slices, binnings) = question.shares, self._ranked(dimension, question)
        lowest, highest = keys_of(self.plan.ranked_type(dimension).name).within(question.bounds)
        threads, cells = thread_count(self.plan.call.threads), math.prod(slices)

        # The ranks depend on the counts, which are guessed at first.
        length = math.prod(view[0]) // (cells or 1)
        if question.counts is not None:
            table = table_with_places(shares, question.counts)[0]
        elif binnings:
            table = table_for(shares, np.zeros(0, np.int64))
        elif cells > 16 * length * len(shares):
            table = table_for(shares, np.arange(length + 1, dtype=np.int64))
        else:
            table = table_for_one(shares, length)
        how = view, binnings, lowest, highest
        counts, keys, are_alike = _core.select(*how, table.counts, table.ranks, threads)
        if not are_alike and not table.has_rows_for(counts):
            table = table_with_places(shares, counts)[0]
            counts, keys, _ = _core.select(*how, table.counts, table.ranks, threads)
            if not table.has_rows_for(counts):
                raise RuntimeError("the values changed while their quantiles were being found")
        shape = (*slices, *[axis.size for axis in question.axes]) if binnings else slices
        return Neighbours(shares, shape, keys, counts, are_alike)

    def _window_sums(self, dimension: int, question: WindowsQuestion) -> WindowSums:
        view, slices, binnings = self._ranked(dimension, question)
        shape = (*slices, question.bins, *(question.starts.shape[-1:] or (1,)))
        starts = np.broadcast_to(question.starts, shape).reshape(math.prod(shape[:-1]), shape[-1])
        threads = thread_count(self.plan.call.threads)
        (lowest, highest), starts = question.limits, np.require(starts, None, ["C", "A"])
        windows = starts, question.bits, question.shift, question.marks
        sums, is_inside = _core.count_windows(view, binnings, lowest, highest, *windows, threads)
        return WindowSums(sums.reshape(*shape, 2**question.bits), 2, is_inside)

    def _ranked(
        self, dimension: int, question: Any
    ) -> tuple[View, tuple[int, ...], tuple[_core.Binning, ...]]:
        """Returns the view in which one array is ranked, the shape of its slices, and its bins."""
        shape, order, kept, columns, masks, weights, _, absolute = view = self._view
        kept *= question.by_slice
        slices = tuple([shape[one] for one in order[:kept]]) if order else shape[:kept]
        if question.axes:
            return view, slices, self._binnings(question.axes)
        return (
            (shape, order, kept, (columns[dimension],), masks, weights, None, absolute),
            slices,
            (),
        )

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
            each = axes[0].slice_thresholds(self._types[0], binned.shape)
            binnings = tuple([one.binning for one in each])
        else:
            binnings = self._binnings(axes)
        counts, squares = storage[COUNT], storage.get(SQUARES)
        return _core.fill(view, binnings, by_slice, counts, squares, limits, assignments)

    def cells(self, axes: tuple[Axis, ...]) -> Array:
        """Returns each point's place in a row of cells with flow, or one past them."""
        return _core.cells(self._view, self._binnings(axes))

    def count_by_cell(self, numbers: Array, size: int) -> Storage:
        """Summarises the points by numbers from 0 to `size`, which stand for their cells."""
        shape, order, _, _, masks, weights, summarised, _ = self._view
        data = NumberType("int64")
        view = shape, order, 0, (Strided(numbers, data).operand,), masks, weights, summarised, False
        # It is one cell longer, since its last edge would otherwise be closed.
        axis = EvenAxis(Coordinate(data), size + 1, 0, size + 1)
        return OnView(self.plan, view, (data,)).count((axis,)).storage

    def _binnings(self, axes: tuple[Axis, ...]) -> tuple[_core.Binning, ...]:
        if len(axes) == 1:
            return (axes[0].thresholds(self._types[0]).binning,)
        if None in self.plan.sizes:
            require_within_limit([axis.size for axis in axes])
        return tuple([axis.thresholds(x).binning for axis, x in zip(axes, self._types)])  # noqa: B905


def are_few(shape: tuple[int, ...], binned: Binned) -> bool:
    """Tells whether points of this shape are quicker added in place than counted and merged."""
    points = math.prod(shape)
    return points <= _POINTS_IN_PLACE or points <= min(
        binned.storage[COUNT].size, _MOST_POINTS_IN_PLACE
    )


def slice_edges(axis: Axis, shape: tuple[int, ...]) -> Edges:
    """Finds the edges of an axis that differs by slice, by counting no values."""
    data, _, absolute, _ = axis.coordinate
    data = data._replace(mixed=())
    if not axis.has_slice_bounds:
        return Edges.stacked([one.edges() for one in axis.slice_thresholds(data, shape)], shape)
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
    """Lets the core build each slice's thresholds as it reaches the slice."""
    shape, order, kept = view[:3]
    bounds = axis.slice_bounds(tuple([shape[one] for one in (order or range(kept))[:kept]]))
    (cells, extents), edges, are_single, exact_width = _core.count_by_slice(
        view, *bounds, axis.size, axis.coordinate.right, has_flow, fields, measured, threads
    )
    edges = edges.astype("f4") if data.name == "float32" and are_single.all() else edges
    edges = edges if data.time is None else edges.view(data.time)
    is_on_lattice = bounds[-1]
    shown = None if is_on_lattice else Edges(edges, exact_width)
    return Binned((axis,), Storage.from_core(cells), has_flow, shown), extents

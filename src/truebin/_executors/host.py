"""Runs the steps on any arrays in host memory, part by part where they are not strided."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from truebin import _core, _errors
from truebin._arrays.number_type import Array
from truebin._arrays.results import require_fit
from truebin._arrays.selection import Selection
from truebin._axes.axis import Axis, Coordinate
from truebin._axes.even import EvenAxis
from truebin._axes.probe import (
    EXTENT,
    Extent,
    ExtentQuestion,
    LabelsQuestion,
    Question,
    ValuesQuestion,
)
from truebin._axes.thresholds import Edges
from truebin._binned import Assignment, Binned
from truebin._call import CLAMP
from truebin._executors import merging, parts, ranking
from truebin._executors.executor import Executor
from truebin._executors.view import OnView, View, are_few, slice_edges, view_of
from truebin._plan import Plan
from truebin._quantiles.questions import Neighbours, QuantilesQuestion, WindowsQuestion, WindowSums
from truebin._settings import thread_count
from truebin._storage.storage import COUNT, Storage

_MOST_COUNTED_LABELS = 2**20  # Integers that lie further apart are sorted instead.
_FIRST_ROWS = 2**14  # A search for labels tries this many rows before it reads them all.
# Updating only the cells that are hit beats merging all cells, if a histogram has at least
# `_CELLS_FOR_A_POINT` cells for each point of the fill, and `_FEW_CELLS` more.
_CELLS_FOR_A_POINT = 4
_FEW_CELLS = 2**10


class Host(Executor):
    """The executor for any arrays in host memory.

    Strided arrays go to the core whole. Chunked arrays, data frames and sparse arrays are cut into
    strided parts, whose results are merged.
    """

    def __init__(self, plan: Plan, selection: Selection) -> None:
        self.plan, self.selection = plan, selection
        self._threads = thread_count(plan.call.threads)

    def answer(self, dimension: int, question: Question) -> Any:
        selection = self.selection
        if isinstance(question, WindowsQuestion):
            return self._window_sums(dimension, question)
        if selection.is_strided:
            return self._answer(selection, dimension, question)
        if not question.by_slice:
            selection = selection.with_operands(selection.operands, ())
        pieces = parts.of(selection, with_every_value=isinstance(question, ValuesQuestion))
        answers = ((place, self._answer(part, dimension, question)) for place, part in pieces)
        return merging.answers(answers, question, self.plan.types[dimension], selection.kept_shape)

    def neighbours(self, dimension: int, question: QuantilesQuestion) -> Neighbours:
        """Lets the core select from strided arrays without weights, and else counts repeatedly."""
        selection = self.selection
        if not selection.is_strided and ranking.is_worth_copying(selection, question):
            selection = ranking.in_type(_dense(selection), dimension, self.plan.types[dimension])
        if not selection.is_strided or any(axis.by_slice for axis in question.axes):
            return super().neighbours(dimension, question)
        if selection.weights is None:
            executor = self._on_view(selection, self._unmasked_for(question))
            return executor.neighbours(dimension, question)
        slabs = ranking.slabs(selection, question) if question.by_slice else [selection]
        found = [Executor.neighbours(Host(self.plan, slab), dimension, question) for slab in slabs]
        shape = (*selection.kept_shape, *[axis.size for axis in question.axes])
        return found[0] if len(found) == 1 else ranking.concatenated(found, shape)

    def _window_sums(self, dimension: int, question: WindowsQuestion) -> WindowSums:
        whole, data = self.selection, self.plan.types[dimension]
        if not question.by_slice:
            whole = whole.with_operands(whole.operands, ())

        def sums_of(place: Any, part: Selection) -> WindowSums:
            part = ranking.in_type(part, dimension, data)
            executor = self._on_view(part, self._unmasked_for(question))
            if whole.weights is not None and not question.is_weighted:
                executor = executor.without_weights()
            return executor.answer(dimension, question.at(place, whole.kept_shape))  # type: ignore[no-any-return]

        if any(axis.by_slice for axis in question.axes) and 0 not in whole.kept_shape:
            pieces = parts.each_slice(whole)
        elif whole.is_strided:
            return sums_of((), whole)
        else:
            pieces = parts.of(whole)
        sums = ((place, sums_of(place, part)) for place, part in pieces)
        return merging.answers(sums, question, data, whole.kept_shape)  # type: ignore[no-any-return]

    def _unmasked_for(self, question: Any) -> Container[int]:
        """Returns the indices of the columns whose nulls must not drop a point.

        The bins of `aggregate` depend only on its sample. So a question that serves to find the
        bins, and therefore has no axes yet, ignores the nulls of the summarised values.
        """
        is_for_bins = self.plan.call.statistics and not question.axes
        return (len(self.selection.columns) - 1,) if is_for_bins else ()

    def count(self, axes: tuple[Axis, ...]) -> Binned:
        selection = self.selection
        if selection.is_strided:
            return self._count(selection, axes)
        shape = selection.kept_shape
        counted = (
            (place, self._count(part, tuple([axis.at(place, shape) for axis in axes])))
            for place, part in parts.of(selection)
        )
        binned = merging.counts(counted, axes, shape, selection.count_type)
        if binned.slice_edges is not None and parts.mixes_types_in_a_slice(selection):
            binned.slice_edges = slice_edges(axes[0], shape)
        return binned

    def count_and_measure(self, axes: tuple[Axis, ...]) -> tuple[Binned, dict[int, Extent]] | None:
        selection = self.selection
        if not selection.is_strided:
            return None
        # A point without a value for the statistics is missing, and yet it extends the axes.
        if self.plan.call.statistics and selection.columns[-1].dense().nulls is not None:
            return None
        return self._on_view(selection).count_and_measure(axes)

    def locate(self, axis: Axis) -> Array:
        selection, index_type = self.selection, np.dtype(self.plan.result_types[0])
        if selection.is_strided:
            return self._locate(selection, axis, index_type)
        indices = np.empty(selection.shape, index_type)
        by_value = selection.with_operands(selection.operands, tuple(range(indices.ndim)))
        for place, part in parts.of(by_value, with_every_value=True):
            indices[place] = self._locate(part, axis, index_type)
        return indices

    def cells(self, axis: Axis) -> Array:
        """Returns the index of each value's cell, as `OnView.cells` does for strided values."""
        return self._on_view(self.selection).cells((axis,))

    def edges(self, axis: Axis) -> Array:
        shape = self.selection.kept_shape
        return (slice_edges(axis, shape) if axis.by_slice else axis.edges()).values

    def can_add_in_place(self, binned: Binned) -> bool:
        selection = self.selection
        has_one_type = selection.is_strided or not _has_mixed_types(selection)
        return has_one_type and are_few(selection.shape, binned) and not self.plan.call.statistics

    def add_in_place(
        self, binned: Binned, limits: Sequence[Any] = (), assignments: Sequence[Assignment] = ()
    ) -> bool:
        part = self.selection
        if not part.is_strided:
            if not self.can_add_in_place(binned):
                return False
            part = _dense(part)
        return self._on_view(part).add_in_place(binned, limits, assignments)

    def scattered(self, binned: Binned) -> tuple[Array, Storage] | None:
        selection, size = self.selection, binned.storage[COUNT].size
        if selection.kept or _has_mixed_types(selection):
            return None
        if _CELLS_FOR_A_POINT * math.prod(selection.shape) > size - _FEW_CELLS:
            return None
        executor = self._on_view(_dense(selection))
        cells = executor.cells(binned.axes)
        # Cell 0, for missing points, is always listed: a point whose value is missing goes there.
        distinct = np.union1d(cells[cells < size], [0])
        numbers = np.asarray(distinct.searchsorted(cells), np.int64)
        storage = executor.count_by_cell(numbers, len(distinct))
        # That storage starts with its own cells for missing points and for those below the bins.
        found = storage.mapped(lambda field: field[2 : 2 + len(distinct)].copy())
        for name in found.keys() - found.statistic_fields:
            found[name][0] += storage[name][0]
        return distinct, found

    def _on_view(self, part: Selection, unmasked: Container[int] = ()) -> OnView:
        types = [column.type for column in part.columns]
        return OnView(self.plan, view_of(self.plan.call, part, unmasked), types)

    def _answer(self, part: Selection, dimension: int, question: Question) -> Any:
        """Answers a question about labels, extents or values for one strided part."""
        if isinstance(question, LabelsQuestion):
            return self._labels(part, dimension)
        # The bins of `aggregate` do not depend on its values.
        call = self.plan.call
        unmasked = (len(part.columns) - 1,) if call.statistics else ()
        if isinstance(question, ExtentQuestion):
            return self._on_view(part, unmasked).answer(dimension, question)
        column = part.columns[dimension].dense()
        masks = view_of(call, part, unmasked)[4]
        if masks or call.absolute or column.type.time is not None:
            return (_finite_values(part, dimension, unmasked, call.absolute),)
        return (np.broadcast_to(column.typed(), part.shape),)

    def _labels(self, part: Selection, dimension: int) -> frozenset[Any]:
        """Finds the labels that occur in one column, whatever nulls the other columns have."""
        data = part.columns[dimension].type
        unmasked = {*range(len(part.columns))} - {dimension}
        if not (ends := self._on_view(part, unmasked).answer(dimension, EXTENT).ends()):
            return frozenset()
        lo, hi = ends
        if hi - lo >= _MOST_COUNTED_LABELS or max(-lo, hi) >= 2**52:
            return data.labels_of(np.unique(_finite_values(part, dimension, unmasked, False)))
        bin_per_integer = EvenAxis(Coordinate(data), hi - lo + 1, lo, hi + 1)
        binning = bin_per_integer.thresholds(data).binning
        # Often every integer of the range occurs in the first rows, and the rest need not be read.
        for rows in (*_first_rows(part), part):
            shape, order, _, values, masks, *_ = view_of(self.plan.call, rows, unmasked)
            view = shape, order, 0, (values[dimension],), masks, None, None, False
            counts = self._plain_counts(view, binning)
            if counts.all():
                break
        return data.labels_of(lo + np.flatnonzero(counts))

    def _count(self, part: Selection, axes: tuple[Axis, ...]) -> Binned:
        axis, shape = axes[0], part.kept_shape
        if not axis.by_slice or axis.has_slice_bounds:
            return self._on_view(part).count(axes)
        # The core cannot build these bins, so each slice is counted by itself. Only NumPy's rule
        # gets here, and no call combines that rule with flow cells or further fields.
        counts = np.empty((*shape, axis.size), part.count_type)
        per_slice = axis.slice_thresholds(part.columns[0].type, shape)
        for (index, one_slice), thresholds in zip(parts.each_slice(part), per_slice, strict=False):
            view = view_of(self.plan.call, one_slice)
            counts[index] = self._plain_counts(view, thresholds.binning)
        edges = Edges.stacked([thresholds.edges() for thresholds in per_slice], shape)
        return Binned(axes, Storage({COUNT: counts}), False, edges)

    def _plain_counts(self, view: View, binning: _core.Binning) -> Array:
        fields, _ = _core.count(view, (binning,), False, (COUNT,), (), self._threads)
        return fields[COUNT]

    def _locate(self, part: Selection, axis: Axis, dtype: np.dtype[Any]) -> Array:
        """Returns the bin indices of a strided part, in the memory order of its values.

        NumPy's own functions keep the memory order too.
        """
        call, column = self.plan.call, part.columns[0]
        values = column.array  # type: ignore[attr-defined]
        order = None
        if values.ndim > 1 and not values.flags.c_contiguous:
            order = tuple(sorted(range(values.ndim), key=lambda index: -abs(values.strides[index])))
        shape, _, *operands = view_of(call, Selection([column], None, part.where))
        view = shape, order, *operands
        binning = axis.thresholds(column.type).binning
        found, lowest, highest, any_missing = _core.indices(
            view, binning, call.outside == CLAMP, dtype.itemsize, self._threads
        )
        if call.refuses_nan and any_missing:
            raise _errors.nan_in_values(is_time=column.type.time is not None)
        require_fit(lowest, highest, dtype, "an index")
        found = found.view(dtype.newbyteorder("=")).astype(dtype, copy=False)
        return found if order is None else found.transpose(np.argsort(order))


def _dense(selection: Selection) -> Selection:
    """Returns a selection of strided arrays, for which the other kinds of column are copied."""
    return selection.with_operands(
        [column.dense() for column in selection.operands], selection.kept
    )


def _has_mixed_types(selection: Selection) -> bool:
    return any(column.type.mixed for column in selection.operands)


def _first_rows(part: Selection) -> list[Selection]:
    """Returns a list that holds the first rows of long 1-D columns, and else an empty list."""
    is_table = len(part.shape) == 1 and all(column.shape == part.shape for column in part.operands)
    if not is_table or part.shape[0] < 16 * _FIRST_ROWS:
        return []
    return [part.with_operands([column.rows(0, _FIRST_ROWS) for column in part.operands], ())]


def _finite_values(
    part: Selection, dimension: int, unmasked: Container[int], absolute: bool
) -> Any:
    """Copies the finite values of one column that no mask drops. Times become integer ticks."""
    column = part.columns[dimension]
    values = np.broadcast_to(column.as_numpy()[0], part.shape)
    keep = np.isfinite(values) & (part.where is None or part.where.as_numpy()[0])
    for index, operand in enumerate(part.operands):
        dense = operand.dense()
        if dense.nulls is not None and index not in unmasked:
            keep = keep & ~dense.is_null()
    dtype = np.int64 if values.dtype.kind in "mM" else values.dtype.newbyteorder("=")
    kept = values[keep].astype(dtype, copy=False)
    if not absolute:
        return kept
    # `abs` leaves the lowest signed integer as it is. Read as unsigned, its bits are its magnitude.
    return np.abs(kept).view(kept.dtype.str.replace("i", "u"))

"""Runs the steps on host memory, by handing views to the core."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from truebin import _core, _errors, _statistics, _summaries
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.results import converted, require_fit
from truebin._arrays.selection import Selection
from truebin._bins.even import Even
from truebin._bins.kind import Bins, Kind, stacked_edges
from truebin._executors import parts
from truebin._executors.executor import Executor, Reduced
from truebin._settings import thread_count
from truebin._spec import CLAMP, DROP, KEEP, Spec, require_within_limit
from truebin._statistics import BINS, FLOW_CELLS, MISSING, Edges, Measure, Measured

# Finding the cells that a few values touch takes as long as passing over this many, and so many
# more for each value.
_CELLS_PER_SEARCH, _CELLS_PER_VALUE = 2**14, 32
_MOST_COUNTED_LABELS = 2**20  # Integers that lie further apart are sorted instead.
_FIRST_ROWS = 2**14


class Host(Executor):
    def __init__(self, spec: Spec, selection: Selection) -> None:
        self._spec, self._selection = spec, selection
        self._threads = thread_count(spec.threads)
        self._is_whole = parts.is_whole(selection)
        self._held: list[Bins] = []  # Later parts and the edges then find large tables built.

    def measure(self, dimension: int, measure: Measure, by_slice: bool) -> Measured:
        selection = self._selection
        if self._is_whole:
            return self._measure(selection, dimension, measure, by_slice)
        if not by_slice:
            selection = selection.with_operands(selection.operands, ())
        each = (
            (place, self._measure(part, dimension, measure, by_slice))
            for place, part in parts.of(selection, with_every_value=measure.keeps_values)
        )
        return parts.joined_extents(
            each, selection.columns[dimension].type, selection.kept_shape, measure
        )

    def reduce(self, kinds: Sequence[Kind]) -> Reduced:
        if len(kinds) > 1:
            require_within_limit(kinds)
        if self._is_whole:
            return self._reduce(self._selection, kinds)
        shape = self._selection.kept_shape
        each = (
            (place, self._reduce(part, [kind.at(place, shape) for kind in kinds]))
            for place, part in parts.of(self._selection)
        )
        reduced = parts.joined_cells(each, shape, self._selection.sum_type)
        if kinds[0].by_slice and parts.mixes_types_in_a_slice(self._selection):
            return Reduced(reduced.cells, self._edges_of_slices(kinds[0]))
        return reduced

    def finish(
        self, kinds: Sequence[Kind], reduced: Reduced, dtypes: Sequence[str]
    ) -> tuple[Array, ...]:
        types = [column.type for column in self._selection.columns]
        return finished(self._spec, types, kinds, reduced, dtypes)

    def locate(self, kind: Kind, dtype: str) -> Array:
        selection, index_type = self._selection, np.dtype(dtype)
        if self._is_whole:
            return self._locate(selection, kind, index_type)
        indices = np.empty(selection.shape, index_type)
        by_value = selection.with_operands(selection.operands, tuple(range(indices.ndim)))
        for place, part in parts.of(by_value, with_every_value=True):
            indices[place] = self._locate(part, kind, index_type)
        return indices

    def edges(self, kind: Kind) -> Array:
        data = self._selection.columns[0].type
        return (self._edges_of_slices(kind) if kind.by_slice else kind.bins(data).edges()).values

    def _view(
        self, part: Selection, order: Sequence[int] | None = None, unmasked: Container[int] = ()
    ) -> tuple[Any, ...]:
        """Describes a part to the core: values, masks, weights, kept axes, sign, and summarised.

        A mask says which flag drops a value, and whether that then counts as missing. The nulls
        of the `unmasked` columns drop nothing.
        """
        spec, shape, kept = self._spec, part.shape, part.kept
        if order is None and kept and kept[-1] >= len(kept):
            order = (*kept, *part.reduced)
        operands, masks = list[Any](), []
        column: Any
        for column in (*part.columns, part.weights, part.where):
            if column is None:
                operands.append(None)
                continue
            if column.shape != shape:
                column = column.mapped(lambda array: np.broadcast_to(array, shape))
            if order is not None:
                column = column.mapped(lambda array: array.transpose(order))
            if column.nulls is not None and len(operands) not in unmasked:
                is_missing = spec.outside == KEEP and len(operands) < len(part.columns)
                masks.append((column.nulls.operand(), column.null_flag, is_missing))
            operands.append(column.operand())
        where, weights = operands.pop(), operands.pop()
        if where is not None:
            masks.append((where, False, False))
        summarised = operands.pop() if spec.statistics else None
        return tuple(operands), tuple(masks), weights, len(kept), spec.is_absolute, summarised

    def _measure(
        self, part: Selection, dimension: int, measure: Measure, by_slice: bool
    ) -> Measured:
        # The bins of `aggregate` do not depend on its values, nor labels on other coordinates.
        unmasked = {len(part.columns) - 1} if self._spec.statistics else set()
        if measure.finds_labels:
            unmasked = {*range(len(part.columns))} - {dimension}
        values, masks, _, kept, absolute, _ = self._view(part, None, unmasked)
        view = (values[dimension],), masks, None, kept if by_slice else 0, absolute
        extents = _core.extents(view, measure.headroom, measure.by_sign, self._threads)
        if measure.finds_labels:
            found = self._distinct(part, dimension, unmasked, extents[0].item(), extents[1].item())
            return Measured.of_nothing(())._replace(labels=found)
        if not measure.keeps_values:
            return Measured(*extents)
        column = part.columns[dimension].dense()
        if masks or absolute or column.type.time is not None:
            return Measured(*extents, (_finite_values(part, dimension, unmasked, absolute),))
        return Measured(*extents, (np.broadcast_to(column.typed(), part.shape),))

    def _distinct(
        self, part: Selection, dimension: int, unmasked: Container[int], lo: Any, hi: Any
    ) -> frozenset[Any]:
        """Returns the labels that occur, given the extremes of their integers."""
        data = part.columns[dimension].type
        if data.is_float or data.time is not None or lo > hi:
            return frozenset()
        if hi - lo >= _MOST_COUNTED_LABELS or max(-lo, hi) >= 2**52:
            return data.labels_of(np.unique(_finite_values(part, dimension, unmasked, False)))
        each_its_own = Even(hi - lo + 1, (lo, hi + 1)).bins(data).binning
        for some in (*_start_of(part), part):  # Mostly all occur early.
            values, masks, *_ = self._view(some, None, unmasked)
            view = (values[dimension],), masks, None, 0
            (counts,) = _core.count(view, (each_its_own,), False, 0, self._threads)
            if counts.all():
                break
        return data.labels_of(lo + np.flatnonzero(counts))

    def _reduce(self, part: Selection, kinds: Sequence[Kind]) -> Reduced:
        spec, view, edges = self._spec, self._view(part), None
        flow, threads = spec.outside != DROP, self._threads
        further = _summaries.SQUARES if spec.squares and self._selection.weights else 0
        if spec.statistics:
            further = _summaries.needed(spec.statistics, self._selection)
        kind, data = kinds[0], part.columns[0].type
        if not kind.by_slice:
            self._held = [k.bins(c.type) for k, c in zip(kinds, part.columns)]  # noqa: B905
            binnings = tuple([one.binning for one in self._held])
            if spec.may_list_cells and self._is_whole and _has_few_values(part, kind):
                return _reduce_few(view, binnings[0], further)
            cells = _core.count(view, binnings, flow, further, threads)
        elif (bounds := kind.slice_bounds(part.kept_shape)) is not None:
            found = _core.count_by_slice(
                view, *bounds, kind.count, kind.right, flow, further, threads
            )
            cells, values, are_single, exact_width = found
            values = values.astype("f4") if data.name == "float32" and are_single.all() else values
            values = values if data.time is None else values.view(data.time)
            edges = None if bounds[-1] else Edges(values, exact_width)
        else:
            each = kind.each(data, part.kept_shape)
            cells = (np.empty((*part.kept_shape, kind.count), part.sum_type),)
            for (index, one), bins in zip(parts.each_slice(part), each, strict=False):
                (cells[0][index],) = _core.count(self._view(one), (bins.binning,), flow, 0, threads)
            edges = stacked_edges(each, part.kept_shape)
        if spec.outside == CLAMP:
            if spec.refuses_nan and cells[0][..., MISSING].any():
                raise _errors.nan_in_values(is_time=data.time is not None)
            cells = (_statistics.clamped(cells[0])[..., BINS],)
        return Reduced(_summaries.as_records(cells, further) if spec.statistics else cells, edges)

    def _edges_of_slices(self, kind: Kind) -> Any:
        """Finds them for the common type of the values, by counting nothing."""
        shape, data = self._selection.kept_shape, self._selection.columns[0].type
        nothing = Strided(np.empty((*shape, 0), data.dtype), data._replace(mixed=()))
        selection = Selection([nothing], kept=tuple(range(len(shape))))
        return Host(replace(self._spec, statistics=()), selection).reduce([kind]).slice_edges

    def _locate(self, part: Selection, kind: Kind, dtype: np.dtype[Any]) -> Array:
        """Lays the indices out in memory like the values, as NumPy's own functions do."""
        column: Any = part.columns[0]
        order, values, size = None, column.array, dtype.itemsize
        if values.ndim > 1 and not values.flags.c_contiguous:
            order = sorted(range(values.ndim), key=lambda axis: -abs(values.strides[axis]))
        view = self._view(Selection([column], None, part.where), order)
        binning, clamps = kind.bins(column.type).binning, self._spec.outside == CLAMP
        found, lowest, highest, any_missing = _core.indices(
            view, binning, clamps, size, self._threads
        )
        if self._spec.refuses_nan and any_missing:
            raise _errors.nan_in_values(is_time=column.type.time is not None)
        require_fit(lowest, highest, dtype, "an index")
        found = found.view(dtype.newbyteorder("=")).astype(dtype, copy=False)
        return found if order is None else found.transpose(np.argsort(order))


def finished(
    spec: Spec,
    types: Sequence[NumberType],
    kinds: Sequence[Kind],
    reduced: Reduced,
    dtypes: Sequence[str],
) -> tuple[Array, ...]:
    """Finishes cells that are on the host, wherever they were counted."""
    cells, edges = reduced.cells, []
    if len(kinds) > 1:
        cells = tuple([x.reshape(*x.shape[:-1], *(kind.count for kind in kinds)) for x in cells])
    for index, kind in enumerate(kinds if spec.has_edges else ()):
        edges.append(reduced.slice_edges or kind.bins(types[index]).edges())
    found = [_summaries.finished(name, cells) for name in spec.statistics] or [cells[0]]
    if spec.density:
        found[0] = _statistics.densities(cells[0], [one.widths() for one in edges])
    if spec.dtype is not None:
        found[0] = converted(found[0], np.dtype(dtypes[0]))
    return *found, *[one.values for one in edges]


def _reduce_few(view: tuple[Any, ...], binning: _core.Binning, further: int) -> Reduced:
    """Counts in only the cells that values fall into, so that the others cost nothing."""
    slots = _core.slots(view, binning, 1)
    (places, ranks), count = np.unique(slots, return_inverse=True), max(slots.size, 1)
    numbered = Strided(np.asarray(ranks, np.int64).reshape(slots.shape), NumberType("int64"))
    each_its_own = Even(count, (0, count)).bins(numbered.type).binning
    skipping = tuple(mask for mask in view[1] if not mask[2])  # Those weights must not overflow.
    view = (numbered.operand(),), skipping, *view[2:4]
    counted = np.count_nonzero(places < binning.bins + FLOW_CELLS)
    cells = _core.count(view, (each_its_own,), False, further, 1)
    return Reduced(tuple(one[:counted] for one in cells), places=places[:counted])


def _has_few_values(part: Selection, kind: Kind) -> bool:
    cost = _CELLS_PER_SEARCH + _CELLS_PER_VALUE * math.prod(part.shape)
    return not part.kept and cost < kind.count


def _start_of(part: Selection) -> list[Selection]:
    """Returns the first rows of a long table, and nothing for any other selection."""
    is_table = len(part.shape) == 1 and all(one.shape == part.shape for one in part.operands)
    if not is_table or part.shape[0] < 16 * _FIRST_ROWS:
        return []
    return [part.with_operands([one.rows(0, _FIRST_ROWS) for one in part.operands], ())]


def _finite_values(
    part: Selection, dimension: int, unmasked: Container[int], absolute: bool
) -> Any:
    """Copies the finite values that no mask drops; ticks for times."""
    column = part.columns[dimension]
    values = np.broadcast_to(column.as_numpy()[0], part.shape)
    keep = np.isfinite(values) & (part.where is None or part.where.as_numpy()[0])
    for index, one in enumerate(operand.dense() for operand in part.operands):
        keep = keep if one.nulls is None or index in unmasked else keep & ~one.is_null()
    dtype = np.int64 if values.dtype.kind in "mM" else values.dtype.newbyteorder("=")
    kept = values[keep].astype(dtype, copy=False)
    if not absolute:
        return kept
    # The lowest integer is its own absolute value, which the unsigned type then reads rightly.
    return np.abs(kept).view(kept.dtype.str.replace("i", "u"))

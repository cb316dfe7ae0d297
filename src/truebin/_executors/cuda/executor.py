"""Turns each of the driver's steps into kernel launches. Only small results go to the host."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import numpy as np

from truebin import _errors
from truebin._arrays import points
from truebin._arrays.column import HOST, Foreign
from truebin._arrays.number_type import Array
from truebin._arrays.results import require_fit
from truebin._arrays.selection import Selection
from truebin._axes.axis import Axis, require_within_limit
from truebin._axes.probe import LabelsQuestion, Question, ValuesQuestion
from truebin._axes.thresholds import Edges
from truebin._binned import Binned
from truebin._call import CLAMP, KEEP
from truebin._executors.cuda import counting, device_arrays, measuring, windows
from truebin._executors.cuda.counting import Tally, Totals
from truebin._executors.cuda.delivery import deliver, means, require_device_type
from truebin._executors.cuda.fills import Fills
from truebin._executors.cuda.memory import DeviceArray
from truebin._executors.cuda.replay import Replays
from truebin._executors.cuda.table import Table, table_between, table_of
from truebin._executors.executor import Deferred, Executor
from truebin._plan import Plan
from truebin._quantiles.questions import WindowsQuestion, WindowSums
from truebin._storage.statistics import unmasked
from truebin._storage.storage import COUNT, INTEGER_SUM, SCALED_SUM, SQUARES, SUM, Storage

_MOST_DIMENSIONS = 32  # A kernel's arguments end at 4 KiB.
_STATISTICS = ("count", "sum", "mean")
# For each field: the operands whose product it sums, and whether it sums integers as floats.
_FIELDS = {
    COUNT: (("weights",), False),
    SQUARES: (("weights", "weights"), True),
    SUM: (("summarised", "weights"), True),
    INTEGER_SUM: (("summarised", "weights"), False),
}
_FAR_FROM_OVERFLOW = 2**62  # Counts up to this leave ample room for deferred fills.

replays = Replays(1024)


class _OnDevice(NamedTuple):
    """The result of `Cuda.count`: each field's totals on the device, and each axis's edges."""

    axes: tuple[Axis, ...]
    totals: dict[str, Totals]
    edges: list[Edges]


class Cuda(Executor):
    """The executor for CuPy arrays and CUDA tensors, whose results stay on their device."""

    def __init__(self, plan: Plan, selection: Selection) -> None:
        super().__init__(plan, selection)
        points.require_few(len(plan.requests), _MOST_DIMENSIONS)
        if plan.call.statistics and (time := plan.types[-1].time) is not None:
            raise TypeError(
                f"values holds {time} data, which a GPU lacks: copy the sample to the host"
            )
        for name in plan.call.statistics:
            if name not in _STATISTICS:
                raise TypeError(
                    f"statistic {name!r} has no kernel for data on a GPU, where it can be "
                    f"{', '.join(map(repr, _STATISTICS))}: copy the data to the host"
                )

    def __enter__(self) -> Self:
        first = next(column for column in self.selection.columns if isinstance(column, Foreign))
        with ExitStack() as stack:
            self.queue = stack.enter_context(device_arrays.queue_for(first.array))
            self._operands = device_arrays.operands_of(self.queue, self.plan.call, self.selection)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def perform(self, steps: Callable[[Executor], Any]) -> Any:
        """Replays the launches of an earlier call like this one, or runs and records the steps."""
        if (found := replays.run(self.plan, self.selection)) is not None:
            return found
        with self:
            found = steps(self)
        replays.record(self.plan, self.selection, self.queue, found)
        return found

    def answer(self, dimension: int, question: Question) -> Any:
        if isinstance(question, ValuesQuestion):
            raise TypeError(
                "bins cannot name this estimator for data on a GPU, which it would copy to the "
                "host: take 'auto' or 'fd' by truebin's own rule, or pass a number of bins"
            )
        if isinstance(question, WindowsQuestion) and question.axes:
            return self._window_sums_in_bins(question)
        operands = self._operands.dimension(dimension)
        columns = self.selection.columns
        # The nulls of some columns must not drop points here. The bins of `aggregate` do not depend
        # on its summarised values, and labels do not depend on any other column.
        first = 0 if isinstance(question, LabelsQuestion) else len(self._operands.columns)
        unmasked = {*range(first, len(columns))} - {dimension}
        if any(columns[index].place == HOST for index in unmasked):
            where = device_arrays.mask_of(self.queue, self.selection, unmasked)
            operands = operands._replace(where=where)
        if isinstance(question, LabelsQuestion):
            return measuring.labels(self.queue, operands.pooled())
        operands = operands if question.by_slice else operands.pooled()
        if isinstance(question, WindowsQuestion):
            weighted = operands._replace(weights=self._operands.weights)
            return windows.sums(self.queue, weighted, (), question)
        return measuring.extent(self.queue, operands, question)

    def _window_sums_in_bins(self, question: WindowsQuestion) -> WindowSums:
        operands = self._operands
        if question.axes[0].by_slice:
            raise TypeError("on a GPU, quantiles in bins cannot go with a range for each slice")
        assert operands.summarised is not None
        groups = [self._table(axis, index)[0] for index, axis in enumerate(question.axes)]
        ranked = operands._replace(columns=(*operands.columns, operands.summarised))
        return windows.sums(self.queue, ranked, groups, question)

    def quantiles(self, axes: tuple[Axis, ...], counted: Any = None) -> tuple[Any, ...]:
        results = []
        for found in super().quantiles(axes):
            array = np.asarray(unmasked(found, "an array on a GPU"))
            # PyTorch's types that NumPy lacks are uploaded by the framework.
            results.append(array if array.dtype.kind == "V" else self.queue.upload(array).owner)
        return tuple(results)

    def count(self, axes: tuple[Axis, ...]) -> _OnDevice:
        call, queue, operands = self.plan.call, self.queue, self._operands
        require_within_limit(axis.size for axis in axes)
        tables, edges = zip(*map(self._table, axes, range(len(axes))), strict=True)
        totals = {}
        for name, tally in self._tallies().items():
            zeros = counting.no_totals(queue, operands, tables, tally, call.outside)
            totals[name] = counting.count(queue, operands, tables, zeros, call.outside)
        if call.outside == CLAMP and call.refuses_nan and operands.columns[0].type.is_float:
            saw_nan = totals[COUNT].saw_unfit
            assert saw_nan is not None
            if queue.download(saw_nan).any():
                raise _errors.nan_in_values()
        return _OnDevice(axes, totals, list(edges))

    def fetch(self, counted: _OnDevice) -> Binned:
        call, edges = self.plan.call, counted.edges[0]
        storage = Storage(
            {name: self._downloaded(totals) for name, totals in counted.totals.items()}
        )
        slice_edges = edges if call.has_edges and edges.values.ndim > 1 else None
        return Binned(counted.axes, storage, call.outside == KEEP, slice_edges)

    def finish(self, axes: tuple[Axis, ...], counted: _OnDevice) -> tuple[Any, ...]:
        call = self.plan.call
        edges_of_axes = counted.edges if call.has_edges else []
        if call.statistics:
            results = self._statistics(counted)
        else:
            bin_widths = [edges.widths() for edges in edges_of_axes] if call.density else []
            dtype = np.dtype(self.plan.result_types[0])
            results = [deliver(self.queue, counted.totals[COUNT], dtype, bin_widths)]
        return *(result.owner for result in results), *map(self._uploaded_edges, edges_of_axes)

    def _statistics(self, counted: _OnDevice) -> list[DeviceArray]:
        cells = {name: deliver(self.queue, totals) for name, totals in counted.totals.items()}
        counts = cells[COUNT]
        sums: Any = cells.get(SUM) or cells.get(INTEGER_SUM)
        results = []
        for name in self.plan.call.statistics:
            if name == "mean":
                results.append(means(self.queue, sums, counts, cells.get(SCALED_SUM)))
            else:
                results.append(counts if name == "count" else sums)
        return results

    def locate(self, axis: Axis) -> Any:
        call = self.plan.call
        (dtype,) = self.plan.result_types
        (values,) = self._operands.columns
        require_device_type(index_type := np.dtype(dtype))
        table = self._table(axis, 0)[0]
        found, seen = counting.indices(self.queue, self._operands, table, dtype, call.outside)
        nan_is_error = values.type.is_float and (call.refuses_nan or index_type.kind == "u")
        if nan_is_error or axis.size - 1 > np.iinfo(index_type).max:
            any_missing, highest = self.queue.download(seen).tolist()
            if call.refuses_nan and any_missing:
                raise _errors.nan_in_values()
            require_fit(-any_missing, highest, index_type, "an index")
        return found.owner

    def edges(self, axis: Axis) -> Any:
        return self._uploaded_edges(self._table(axis, 0)[1])

    def repeats(self, deferred: Deferred) -> bool:
        assert isinstance(deferred, Fills)
        return deferred.replays.run(self.plan, self.selection) is not None

    def defer(self, binned: Binned, deferred: Deferred | None) -> Deferred | None:
        """Leaves the cells on the device, if adding them later is certain to succeed."""
        counts, weights = binned.storage[COUNT], self.selection.weights
        may_overflow = (weights is not None and not weights.type.is_float) or (
            counts.dtype.kind == "i" and counts.max(initial=0) > _FAR_FROM_OVERFLOW
        )
        if may_overflow or len(binned.axes) > 1:
            return None
        if (axis := binned.axes[0].covering(self.plan.types[0])) is None:
            return None
        fills = deferred if isinstance(deferred, Fills) else Fills()
        if not fills.add(self.queue, self._operands, axis, self._tallies()):
            return None
        fills.replays.record(self.plan, self.selection, self.queue, ())
        return fills

    def _downloaded(self, totals: Totals) -> Array:
        """Copies totals to the host, with the cells of each slice in one row."""
        cells = self.queue.download(deliver(self.queue, totals))
        kept = self._operands.kept_shape
        return cells.reshape(*kept, math.prod(cells.shape[len(kept) :]))

    def _tallies(self) -> dict[str, Tally]:
        """Returns what to sum for each field of the storage."""
        operands = self._operands
        tallies = {}
        for name in self.plan.fields:
            factors, in_floats = _FIELDS[name]
            tallies[name] = Tally.of(operands, *factors, in_floats=in_floats)
        # A sum of float64 can overflow although the mean is finite.
        arrays = filter(None, (operands.summarised, operands.weights))
        has_float64 = any(array.type.name == "float64" for array in arrays)
        if has_float64 and "mean" in self.plan.call.statistics:
            tallies[SCALED_SUM] = tallies[SUM]._replace(is_scaled=True)
        return tallies

    def _table(self, axis: Axis, dimension: int) -> tuple[Table, Edges]:
        """Returns the thresholds of one dimension, packed for the kernels, and its edges."""
        shape = self._operands.kept_shape if axis.by_slice else ()
        binned = self._operands.binned_type(dimension)
        if shape and axis.has_slice_bounds:
            return table_between(axis.slice_bounds(shape), axis, binned)
        per_slice = axis.slice_thresholds(self._operands.columns[dimension].type, shape)
        edges = Edges.stacked([thresholds.edges() for thresholds in per_slice], shape)
        return table_of(per_slice, binned), edges

    def _uploaded_edges(self, edges: Edges) -> Any:
        """Uploads edges, unless they are labels that only NumPy can hold, such as text."""
        values = edges.values
        return values if values.dtype.hasobject else self.queue.upload(values).owner

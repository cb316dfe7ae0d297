"""Turns each of the driver's steps into kernel launches. Only small results go to the host."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from truebin import _errors
from truebin._arrays import points
from truebin._arrays.column import Foreign
from truebin._arrays.number_type import Array
from truebin._arrays.results import require_fit
from truebin._arrays.selection import Selection
from truebin._bins.kind import Kind, stacked_edges
from truebin._executors.cuda import operations, residents
from truebin._executors.cuda.delivery import deliver, require_device_type
from truebin._executors.cuda.operations import Totals
from truebin._executors.cuda.table import Table, table_of
from truebin._executors.executor import Executor, Reduced
from truebin._settings import thread_count
from truebin._spec import CLAMP, Spec
from truebin._statistics import Edges, Measure, Measured

_MOST_DIMENSIONS = 32  # A kernel's arguments end at 4 KiB.


class _OnDevice(NamedTuple):
    """Holds what `reduce` yields: the totals of each statistic, and the edges of each dimension."""

    totals: list[Totals]
    edges: list[Edges]


class Cuda(Executor):
    def __init__(self, spec: Spec, selection: Selection) -> None:
        thread_count(None)  # Which raises if the environment is wrong.
        points.require_few(len(selection.columns), _MOST_DIMENSIONS)
        self._spec, self._selection = spec, selection

    def __enter__(self) -> None:
        first = self._selection.columns[0]
        assert isinstance(first, Foreign)
        with ExitStack() as stack:
            self._queue = stack.enter_context(residents.queue_for(first.array))
            self._operands = residents.operands_of(self._queue, self._selection)
            self._close = stack.pop_all().close

    def __exit__(self, *_: object) -> None:
        self._close()

    def measure(self, dimension: int, measure: Measure, by_slice: bool) -> Measured:
        if measure.keeps_values:
            raise TypeError(
                "bins cannot name an estimator for data on a GPU, which that would copy to the "
                "host: pass a number of bins, or the edges that histogram_bin_edges finds for a "
                "host sample"
            )
        operands = self._operands.dimension(dimension)
        operands = operands if by_slice else operands.pooled()
        return Measured(*operations.extents(self._queue, operands, headroom=measure.headroom))

    def reduce(self, kinds: Sequence[Kind]) -> _OnDevice:
        spec, queue, operands = self._spec, self._queue, self._operands
        tables, edges = zip(*map(self._table, kinds, range(len(kinds))), strict=True)
        statistics = [False, True] if spec.squares and operands.weights else [False]
        totals = [
            operations.count(queue, operands, tables, outside=spec.outside, squares=squares)
            for squares in statistics
        ]
        if spec.outside == CLAMP and spec.refuses_nan and operands.columns[0].type.is_float:
            assert totals[0].saw_missing is not None
            if queue.download(totals[0].saw_missing).any():
                raise _errors.nan_in_values()
        return _OnDevice(totals, list(edges))

    def finish(
        self, kinds: Sequence[Kind], reduced: _OnDevice, dtypes: Sequence[str]
    ) -> tuple[Any, ...]:
        queue, shown = self._queue, reduced.edges if self._spec.has_edges else []
        bin_widths = [one.widths() for one in shown] if self._spec.density else []
        counts = deliver(queue, reduced.totals[0], np.dtype(dtypes[0]), bin_widths)
        return counts.owner, *(queue.upload(one.values).owner for one in shown)

    def locate(self, kind: Kind, dtype: str) -> Any:
        index_type, (values,) = np.dtype(dtype), self._operands.columns
        require_device_type(index_type)
        found, seen = operations.indices(self._queue, values, self._table(kind, 0)[0], dtype)
        nan_is_error = values.type.is_float and (self._spec.refuses_nan or index_type.kind == "u")
        if nan_is_error or kind.count - 1 > np.iinfo(index_type).max:
            any_missing, highest = self._queue.download(seen).tolist()
            if self._spec.refuses_nan and any_missing:
                raise _errors.nan_in_values()
            require_fit(-any_missing, highest, index_type, "an index")
        return found.owner

    def edges(self, kind: Kind) -> Any:
        return self._queue.upload(self._table(kind, 0)[1].values).owner

    def fetch(self, results: Any) -> Any:
        if isinstance(results, _OnDevice):
            cells = tuple(self._downloaded(one) for one in results.totals)
            is_by_slice = results.edges[0].values.ndim > 1
            return Reduced(cells, results.edges[0] if is_by_slice else None)
        return tuple(map(self.fetch, results)) if type(results) is tuple else results

    def _downloaded(self, totals: Totals) -> Array:
        cells = self._queue.download(deliver(self._queue, totals))
        return cells.reshape(*self._operands.kept_shape, -1 if cells.size else cells.shape[-1])

    def _table(self, kind: Kind, dimension: int) -> tuple[Table, Edges]:
        data = self._operands.columns[dimension].type
        shape = self._operands.kept_shape if kind.by_slice else ()
        each = kind.each(data, shape)
        return table_of([one.binning for one in each], data), stacked_edges(each, shape)

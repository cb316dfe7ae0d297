"""Turns each of the driver's steps into kernel launches. Only small results go to the host."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from truebin import _errors, _summaries
from truebin._arrays import points
from truebin._arrays.column import HOST, Foreign
from truebin._arrays.number_type import Array
from truebin._arrays.results import require_fit
from truebin._arrays.selection import Selection
from truebin._bins.kind import Kind, stacked_edges
from truebin._executors.cuda import counting, measuring, residents
from truebin._executors.cuda.counting import Tally, Totals
from truebin._executors.cuda.delivery import deliver, means, require_device_type
from truebin._executors.cuda.fills import Fills
from truebin._executors.cuda.table import Table, table_between, table_of
from truebin._executors.executor import Deferred, Executor, Reduced
from truebin._settings import thread_count
from truebin._spec import CLAMP, Spec, require_within_limit
from truebin._statistics import Edges, Measure, Measured

_MOST_DIMENSIONS = 32  # A kernel's arguments end at 4 KiB.
_STATISTICS = ("count", "sum", "mean")


class _OnDevice(NamedTuple):
    """Holds what `reduce` yields: totals for each of the host's cells, and the edges."""

    totals: list[Totals]
    edges: list[Edges]


class Cuda(Executor):
    def __init__(self, spec: Spec, selection: Selection) -> None:
        thread_count(None)  # Which raises if the environment is wrong.
        points.require_few(len(spec.kinds), _MOST_DIMENSIONS)
        for name in spec.statistics:
            if name not in _STATISTICS:
                raise TypeError(
                    f"statistic {name!r} has no kernel for data on a GPU, where it can be "
                    f"{', '.join(map(repr, _STATISTICS))}: copy the data to the host"
                )
        self._spec, self._selection = spec, selection
        # A fill must learn at once whether integer weights overflow.
        self.can_defer = selection.weights is None or selection.weights.type.is_float

    def __enter__(self) -> None:
        first = self._selection.columns[0]
        assert isinstance(first, Foreign)
        with ExitStack() as stack:
            self.queue = stack.enter_context(residents.queue_for(first.array))
            self._operands = residents.operands_of(self.queue, self._spec, self._selection)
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
        operands, columns = self._operands.dimension(dimension), self._selection.columns
        # The bins of `aggregate` do not depend on its values, nor labels on other coordinates.
        first = 0 if measure.finds_labels else len(self._spec.kinds)
        unmasked = {*range(first, len(columns))} - {dimension}
        if any(columns[index].place == HOST for index in unmasked):
            where = residents.mask_of(self.queue, self._selection, unmasked)
            operands = operands._replace(where=where)
        return measuring.measured(self.queue, operands if by_slice else operands.pooled(), measure)

    def reduce(self, kinds: Sequence[Kind]) -> _OnDevice:
        spec, queue, operands = self._spec, self.queue, self._operands
        require_within_limit(kinds)
        tables, edges = zip(*map(self._table, kinds, range(len(kinds))), strict=True)
        totals = []
        for tally in self._tallies():
            zeros = counting.no_totals(queue, operands, tables, tally, spec.outside)
            totals.append(counting.count(queue, operands, tables, zeros, spec.outside))
        if spec.outside == CLAMP and spec.refuses_nan and operands.columns[0].type.is_float:
            assert totals[0].saw_unfit is not None
            if queue.download(totals[0].saw_unfit).any():
                raise _errors.nan_in_values()
        return _OnDevice(totals, list(edges))

    def finish(
        self, kinds: Sequence[Kind], reduced: _OnDevice, dtypes: Sequence[str]
    ) -> tuple[Any, ...]:
        queue, shown = self.queue, reduced.edges if self._spec.has_edges else []
        if self._spec.statistics:
            cells = [deliver(queue, one) for one in reduced.totals]
            found = [
                means(queue, cells[1], cells[0]) if name == "mean" else cells[name == "sum"]
                for name in self._spec.statistics
            ]
        else:
            bin_widths = [one.widths() for one in shown] if self._spec.density else []
            found = [deliver(queue, reduced.totals[0], np.dtype(dtypes[0]), bin_widths)]
        return *(one.owner for one in found), *map(self._shown, shown)

    def locate(self, kind: Kind, dtype: str) -> Any:
        index_type, (values,) = np.dtype(dtype), self._operands.columns
        require_device_type(index_type)
        table, outside = self._table(kind, 0)[0], self._spec.outside
        found, seen = counting.indices(self.queue, self._operands, table, dtype, outside)
        nan_is_error = values.type.is_float and (self._spec.refuses_nan or index_type.kind == "u")
        if nan_is_error or kind.count - 1 > np.iinfo(index_type).max:
            any_missing, highest = self.queue.download(seen).tolist()
            if self._spec.refuses_nan and any_missing:
                raise _errors.nan_in_values()
            require_fit(-any_missing, highest, index_type, "an index")
        return found.owner

    def edges(self, kind: Kind) -> Any:
        return self._shown(self._table(kind, 0)[1])

    def fetch(self, results: Any) -> Any:
        if isinstance(results, _OnDevice):
            cells = tuple(self._downloaded(one) for one in results.totals)
            edges = results.edges[0]
            is_shown = self._spec.has_edges and edges.values.ndim > 1
            return Reduced(cells, edges if is_shown else None)
        return tuple(map(self.fetch, results)) if type(results) is tuple else results

    def defer(
        self, kind: Kind, deferred: Deferred | None, given: tuple[Any, Any, Any]
    ) -> Deferred | None:
        fills = deferred if isinstance(deferred, Fills) else Fills()
        is_added = fills.add(self.queue, self._operands, kind, self._tallies(), given)
        return fills if is_added else None

    def _downloaded(self, totals: Totals) -> Array:
        cells = self.queue.download(deliver(self.queue, totals))
        kept = self._operands.kept_shape
        return cells.reshape(*kept, math.prod(cells.shape[len(kept) :]))

    def _tallies(self) -> list[Tally]:
        spec, operands = self._spec, self._operands
        tallies = [Tally.of(operands, "weights")]
        if spec.squares and operands.weights:
            tallies.append(Tally.of(operands, "weights", "weights", in_floats=True))
        if _summaries.needed(spec.statistics, self._selection):
            # Only a sum that is asked for is exact, since that can overflow.
            in_floats = "sum" not in spec.statistics
            tallies.append(Tally.of(operands, "summarised", "weights", in_floats=in_floats))
        return tallies

    def _table(self, kind: Kind, dimension: int) -> tuple[Table, Edges]:
        shape = self._operands.kept_shape if kind.by_slice else ()
        binned = self._operands.binned_type(dimension)
        if shape and (bounds := kind.slice_bounds(shape)) is not None:
            return table_between(bounds, kind, binned)
        each = kind.each(self._operands.columns[dimension].type, shape)
        return table_of(each, binned), stacked_edges(each, shape)

    def _shown(self, edges: Edges) -> Any:
        """Uploads edges, unless they are labels that only NumPy can hold, such as text."""
        values = edges.values
        return values if values.dtype.hasobject else self.queue.upload(values).owner

"""`histogramdd`, which also serves `histogram2d`."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

from truebin._arrays import intake, tables
from truebin._arrays.column import Column
from truebin._arrays.results import require_memory
from truebin._arrays.selection import select
from truebin._backends import cpu
from truebin._bins import dimensions
from truebin._bins.densities import densities, widths
from truebin._float_mode import with_subnormals
from truebin._ops.histogram import HostData
from truebin._requests import PointsRequest
from truebin._settings import thread_count

_Array = TypeVar("_Array")


# Pickles of results name this module, so these two classes stay here.
class HistogramDDResult(NamedTuple, Generic[_Array]):
    counts: _Array
    edges: list[_Array]


class Histogram2DResult(NamedTuple, Generic[_Array]):
    counts: _Array
    xedges: _Array
    yedges: _Array


@with_subnormals
def histogramdd(request: PointsRequest) -> HistogramDDResult[Any]:
    columns, threads = _columns_of(request), thread_count(request.threads)
    dimensions.require_one_shape(request, [column.shape for column in columns])
    asked = dimensions.asked_of_each(request, [column.type for column in columns])
    require_memory(dimensions.known_counts(asked, weighted=request.weights is not None))

    selection = select(columns, weights=request.weights, where=request.where)
    data = (HostData(selection.dimension(index), threads) for index in range(len(columns)))
    resolved = dimensions.resolve_each(data, asked)
    binnings = tuple(one.binning for one in resolved)
    totals = cpu.count(selection, binnings, threads).bins.reshape([one.bins for one in binnings])
    if request.density:
        totals = densities(totals, [widths(one.edges, one.exact_width) for one in resolved])
    return HistogramDDResult(totals, [one.edges for one in resolved])


def _columns_of(request: PointsRequest) -> list[Column]:
    table = tables.columns_of_table(request.sample)
    listed = dimensions.listed_coordinates(request) if table is None else dimensions.numbered(table)
    if listed is not None:
        return [intake.read(one, argument) for argument, one in listed.items()]
    whole = intake.read(request.sample, "sample")
    if len(whole.shape) < 2:
        return [whole]
    dimensions.columns_in(whole.shape)
    return whole.table_columns()

"""`histogramdd` on a GPU."""

from __future__ import annotations

from typing import Any

from truebin._backends.cuda import operations
from truebin._backends.cuda.delivery import deliver
from truebin._backends.cuda.memory import DeviceArray
from truebin._backends.cuda.queue import Queue
from truebin._bins import dimensions
from truebin._float_mode import with_subnormals
from truebin._frameworks.cuda import intake
from truebin._frameworks.cuda.bins import DeviceBins, DeviceData
from truebin._ops.multidimensional import HistogramDDResult
from truebin._requests import PointsRequest
from truebin._settings import thread_count

_MOST_DIMENSIONS = 32  # A kernel's arguments end at 4 KiB.


@with_subnormals
def histogramdd(request: PointsRequest) -> HistogramDDResult[Any]:
    thread_count(request.threads)
    with intake.queue_for(request.first) as queue:
        columns = _columns_of(queue, request)
        dimensions.require_one_shape(request, [column.shape for column in columns])
        dimensions.require_few(len(columns), _MOST_DIMENSIONS)
        bins, bounds = intake.on_host(queue, (request.bins, request.range))
        types = [column.type for column in columns]
        asked = dimensions.asked_of_each(request._replace(bins=bins, range=bounds), types)
        dimensions.known_counts(asked, weighted=request.weights is not None)

        selection = intake.select(queue, columns, weights=request.weights, where=request.where)
        data = (DeviceData(queue, selection.dimension(index)) for index in range(len(columns)))
        found = list(map(DeviceBins.of, dimensions.resolve_each(data, asked), types))
        edges = [queue.upload(one.edges).owner for one in found]
        totals = operations.count(queue, selection, [one.table for one in found])
        widths = [one.widths() for one in found] if request.density else []
        return HistogramDDResult(deliver(queue, totals, widths=widths).owner, edges)


def _columns_of(queue: Queue, request: PointsRequest) -> list[DeviceArray]:
    listed = dimensions.listed_coordinates(request)
    if listed is not None:
        return [intake.read(queue, one, argument) for argument, one in listed.items()]
    points = intake.read(queue, request.sample, "sample")
    if len(points.shape) < 2:
        return [points]
    return [points.column(index) for index in range(dimensions.columns_in(points.shape))]

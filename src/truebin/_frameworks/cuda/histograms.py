"""`histogram` and `histogram_bin_edges` on a GPU."""

from __future__ import annotations

from typing import Any

from truebin import _arguments, _errors
from truebin._arrays.results import Destination
from truebin._backends.cuda import operations
from truebin._backends.cuda.delivery import deliver
from truebin._backends.cuda.memory import DeviceArray
from truebin._backends.cuda.queue import Queue
from truebin._bins.resolve import Rule, count_asked_for, resolve
from truebin._bins.slices import resolve_for_slices
from truebin._float_mode import with_subnormals
from truebin._frameworks.cuda import intake
from truebin._frameworks.cuda.bins import DeviceBins, DeviceData
from truebin._ops.histogram import HistogramResult
from truebin._requests import HistogramRequest
from truebin._settings import thread_count


@with_subnormals
def histogram(request: HistogramRequest) -> HistogramResult[Any, Any]:
    thread_count(request.threads)
    with intake.queue_for(request.a) as queue:
        values = intake.read(queue, request.a, "a")
        selection = intake.select(
            queue, [values], weights=request.weights, where=request.where, axis=request.axis
        )
        target = None if request.out is None else _read_out(queue, request.out)
        destination = Destination.of(
            None if target is None else intake.stand_in(target),
            request.dtype,
            None if selection.weights is None else selection.weights.type,
            request.density,
        )
        bins, range = intake.on_host(queue, (request.bins_or_default(), request.range))
        count = count_asked_for(bins, weighted=request.weights is not None)
        if count is not None:
            destination.require_shape((*selection.kept_shape, count))

        data, rule = DeviceData(queue, selection), Rule.of(request.closed, request.rule)
        found = DeviceBins.of(resolve_for_slices(data, bins, range, rule), values.type)
        edges = queue.upload(found.edges)
        totals = operations.count(queue, selection, [found.table])
        widths = [found.widths()] if request.density else []
        counts = deliver(queue, totals, destination.dtype, target, widths)
        return HistogramResult(counts.owner, edges.owner)


@with_subnormals
def histogram_bin_edges(request: HistogramRequest) -> Any:
    with intake.queue_for(request.a) as queue:
        values = intake.read(queue, request.a, "a")
        data = DeviceData(queue, intake.select(queue, [values], weights=request.weights))
        bins, range = intake.on_host(queue, (request.bins, request.range))
        count_asked_for(bins, weighted=request.weights is not None)
        found = resolve(data, bins, range, Rule.of(request.closed, request.rule))
        return queue.upload(found.edges).owner


def _read_out(queue: Queue, out: object) -> DeviceArray:
    if not (queue.library.owns(out) and intake.is_on_gpu(out)):
        raise TypeError(
            f"out must be on the GPU, in the library of the values, not a {type(out).__name__}"
        )
    target = intake.read(queue, out, "out")
    if _arguments.repeats_elements(target.shape, target.strides):
        raise _errors.out_is_not_writable()
    return target

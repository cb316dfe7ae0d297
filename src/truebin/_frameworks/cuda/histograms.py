"""`histogram` and `histogram_bin_edges` on a GPU."""

from __future__ import annotations

from typing import Any

from truebin._arguments import shown
from truebin._arrays.results import Destination
from truebin._backends.cuda import operations
from truebin._backends.cuda.delivery import deliver
from truebin._backends.cuda.memory import DeviceArray
from truebin._backends.cuda.operations import Selection
from truebin._backends.cuda.queue import Queue
from truebin._bins import explicit, ranges
from truebin._bins.resolve import Rule, count_asked_for
from truebin._float_mode import with_subnormals
from truebin._frameworks.cuda import intake
from truebin._frameworks.cuda.bins import (
    DeviceBins,
    bins_by_slice,
    numpy_bins_by_slice,
    shared_bins,
)
from truebin._ops.histogram import DEFAULT_BINS, HistogramResult
from truebin._settings import thread_count


@with_subnormals
def histogram(
    a: object,
    bins: Any = None,
    range: Any = None,
    density: object = False,
    weights: object = None,
    *,
    axis: object = None,
    where: object = None,
    out: object = None,
    dtype: object = None,
    closed: object = "left",
    rule: object = "exact",
    threads: object = None,
) -> HistogramResult[Any, Any]:
    chosen_rule = Rule.of(closed, rule)
    thread_count(threads)
    with intake.queue_for(a, "a") as queue:
        values = intake.read(queue, a, "a")
        selection = intake.select(queue, [values], weights=weights, where=where, axis=axis)
        target = None if out is None else _read_out(queue, out)
        weighting = selection.weights
        destination = Destination.of(
            None if target is None else intake.stand_in(target, target.type.dtype),
            dtype,
            weighted=weighting is not None,
            fractional=bool(density) or (weighting is not None and weighting.type.is_float),
        )
        if bins is None:
            bins = DEFAULT_BINS if target is None else target.shape[-1]
        bins, range = intake.on_host(queue, bins), intake.on_host(queue, range)
        count = count_asked_for(bins, weighted=weighting is not None)
        if count is not None:
            destination.require_shape((*selection.kept_shape, count))

        found = _bins_for(queue, selection, bins, count, range, chosen_rule)
        edges = queue.upload(found.edges)
        totals = operations.count(queue, selection, [found.table])
        widths = [found.widths()] if density else []
        counts = deliver(queue, totals, destination.dtype, target, widths)
        return HistogramResult(counts.owner, edges.owner)


@with_subnormals
def histogram_bin_edges(
    a: object, bins: Any = 10, range: Any = None, weights: object = None, *, rule: object = "exact"
) -> Any:
    chosen_rule = Rule.of("left", rule)
    with intake.queue_for(a, "a") as queue:
        selection = intake.select(queue, [intake.read(queue, a, "a")], weights=weights)
        bins, range = intake.on_host(queue, bins), intake.on_host(queue, range)
        count_asked_for(bins, weighted=weights is not None)
        return queue.upload(shared_bins(queue, selection, bins, range, chosen_rule).edges).owner


def _read_out(queue: Queue, out: object) -> DeviceArray:
    if not (queue.library.owns(out) and intake.is_on_gpu(out)):
        raise TypeError(
            f"out must be on the GPU, in the library of the values, not a {type(out).__name__}"
        )
    target = intake.read(queue, out, "out")
    repeats = any(n > 1 and not step for n, step in zip(target.shape, target.strides, strict=True))
    if (repeats and target.size) or target.owner is not out or getattr(out, "requires_grad", False):
        raise ValueError("out must be a writable array with at least one axis")
    return target


def _bins_for(
    queue: Queue, selection: Selection, bins: Any, count: int | None, range: Any, rule: Rule
) -> DeviceBins:
    measured = isinstance(range, str)
    if measured and range != "slice":
        raise ValueError(f"range must be two numbers, 'slice' or None, not {shown(range)}")
    if measured and explicit.lists_edges(bins):
        raise ValueError("range='slice' cannot go with listed edges")
    if range is None or count is None or not selection.kept_shape or explicit.lists_edges(bins):
        return shared_bins(queue, selection, bins, None if measured else range, rule)

    data = selection.columns[0].type
    if measured:
        extents = operations.extents(queue, selection)
        if rule.like_numpy:
            return numpy_bins_by_slice(data, extents, None, count)
        return bins_by_slice(data, ranges.automatic_slice_ranges(*extents), count, right=rule.right)
    bounds = ranges.read_range(range, data, kept_shape=selection.kept_shape)
    if isinstance(bounds, ranges.Range):
        return shared_bins(queue, selection, bins, range, rule)
    if rule.like_numpy:
        return numpy_bins_by_slice(data, bounds, range, count)
    return bins_by_slice(data, bounds, count, right=rule.right)

"""`histogramdd` and `histogram2d` on a GPU."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from truebin import _arguments
from truebin._backends.cuda import operations
from truebin._backends.cuda.delivery import deliver
from truebin._backends.cuda.memory import DeviceArray
from truebin._backends.cuda.queue import Queue
from truebin._bins import explicit
from truebin._bins.resolve import Rule, count_asked_for
from truebin._float_mode import with_subnormals
from truebin._frameworks.cuda import intake
from truebin._frameworks.cuda.bins import shared_bins
from truebin._ops.multidimensional import Histogram2DResult, HistogramDDResult, for_each_dimension
from truebin._settings import thread_count

_MOST_DIMENSIONS = 32  # A kernel's arguments end at 4 KiB.


def histogram2d(
    x: object,
    y: object,
    bins: Any = 10,
    range: Any = None,
    density: object = False,
    weights: object = None,
    **options: Any,
) -> Histogram2DResult[Any]:
    with intake.queue_for(x, "x") as queue:
        columns = [intake.read(queue, x, "x"), intake.read(queue, y, "y")]
        bins = intake.on_host(queue, bins)
        if explicit.lists_edges(bins) and len(bins) != 2:
            bins = [bins, bins]
        counts, edges = _count(queue, columns, "x and y", bins, range, density, weights, **options)
        return Histogram2DResult(counts, *edges)


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Any = None,
    density: object = False,
    weights: object = None,
    **options: Any,
) -> HistogramDDResult[Any]:
    listed = isinstance(sample, list | tuple)
    with intake.queue_for(sample[0] if listed else sample, "sample") as queue:
        if listed:
            columns = [intake.read(queue, one, f"sample[{k}]") for k, one in enumerate(sample)]
        else:
            columns = _columns_of(intake.read(queue, sample, "sample"))
        argument, bins = "the coordinates in sample", intake.on_host(queue, bins)
        return _count(queue, columns, argument, bins, range, density, weights, **options)


def _columns_of(points: DeviceArray) -> list[DeviceArray]:
    if len(points.shape) < 2:
        return [points]
    if len(points.shape) > 2 or points.shape[1] == 0:
        raise ValueError(f"sample must have the shape (points, dimensions), not {points.shape}")
    return [points.column(index) for index in range(points.shape[1])]


@with_subnormals
def _count(
    queue: Queue,
    columns: list[DeviceArray],
    argument: str,
    bins: Any,
    range: Any,
    density: object,
    weights: object,
    *,
    where: object = None,
    closed: object = "left",
    rule: object = "exact",
    threads: object = None,
) -> HistogramDDResult[Any]:
    chosen_rule = Rule.of(closed, rule)
    thread_count(threads)
    if len({column.shape for column in columns}) != 1:
        shapes = [column.shape for column in columns]
        raise ValueError(f"{argument} must have the same length and shape, not {shapes}")
    if len(columns) > _MOST_DIMENSIONS:
        raise ValueError(f"sample has {len(columns)} dimensions; a GPU takes {_MOST_DIMENSIONS}")
    if chosen_rule.like_numpy:
        common = np.result_type(*(column.type.dtype for column in columns))
        chosen_rule = chosen_rule._replace(common_dtype=common)
    all_bins = for_each_dimension("bins", bins, len(columns))
    all_ranges = for_each_dimension("range", intake.on_host(queue, range), len(columns))
    asked = [
        count_asked_for(one, f"bins[{k}]", weighted=weights is not None) or 1
        for k, one in enumerate(all_bins)
    ]
    _arguments.bin_count("bins", math.prod(asked))

    selection = intake.select(queue, columns, weights=weights, where=where)
    dimensions = [
        shared_bins(queue, selection.dimension(k), *given, chosen_rule, f"bins[{k}]")
        for k, given in enumerate(zip(all_bins, all_ranges, strict=True))
    ]
    edges = [queue.upload(one.edges).owner for one in dimensions]
    totals = operations.count(queue, selection, [one.table for one in dimensions])
    widths = [one.widths() for one in dimensions] if density else []
    return HistogramDDResult(deliver(queue, totals, widths=widths).owner, edges)

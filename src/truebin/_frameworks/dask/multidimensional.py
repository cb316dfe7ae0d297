"""`histogramdd`."""
# mypy: allow-untyped-calls

from __future__ import annotations

import math
from functools import partial
from typing import Any

import dask.array as da

from truebin import _arguments
from truebin._arrays.number_type import Array
from truebin._arrays.results import natural_type
from truebin._bins import dimensions
from truebin._bins.densities import densities, widths
from truebin._float_mode import with_subnormals
from truebin._frameworks.dask import grid, operands, planning
from truebin._frameworks.dask.histograms import shared_edges
from truebin._frameworks.dask.plans import Dimension, SharedPlan
from truebin._frameworks.dask.source import Source
from truebin._ops.multidimensional import HistogramDDResult
from truebin._requests import PointsRequest


@with_subnormals
def histogramdd(request: PointsRequest) -> HistogramDDResult[Any]:
    source = Source.of(
        _coordinates_of(request),
        weights=request.weights,
        where=request.where,
        threads=request.threads,
    )
    arguments = dimensions.asked_of_each(request, source.types)
    asked = [Dimension(data, *one) for data, one in zip(source.types, arguments, strict=True)]
    # The limit comes first, since checking a dimension builds its table.
    sizes = [planning.bins_asked(one, weighted=request.weights is not None) for one in asked]
    _arguments.bin_count("bins", math.prod(int(n) for n in sizes if not math.isnan(n)))
    checked, forecasts = zip(*map(planning.checked, asked, sizes), strict=True)

    plan = planning.shared_plan(source, checked)
    counts = grid.result(
        "histogram",
        partial(_finished, request.density),
        source.summed(source.each_chunk("count", SharedPlan.totals, plan)),
        plan,
        chunks=tuple((forecast.bins,) for forecast in forecasts),
        dtype=natural_type(source.weight_type, request.density),
    )
    edges = [shared_edges(plan, forecast, index) for index, forecast in enumerate(forecasts)]
    return HistogramDDResult(counts, edges)


def _coordinates_of(request: PointsRequest) -> dict[str, Any]:
    sample = request.sample
    if operands.is_frame(sample, "DataFrame") and len(sample.columns) > 0:
        return dimensions.numbered(operands.columns_of_frame(sample))
    if (listed := dimensions.listed_coordinates(request)) is not None:
        return listed
    whole = operands.read({"sample": sample})["sample"].array
    if whole.ndim < 2:
        return {"sample": sample}
    dimensions.columns_in(whole.shape)
    return operands.columns_of(da.asarray(whole), "sample")


def _finished(density: bool, totals: Array, plan: SharedPlan) -> Array:
    if not density:
        return totals
    return densities(totals, [widths(*one.resolved()[1:]) for one in plan.dimensions])

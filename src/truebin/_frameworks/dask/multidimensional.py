"""`histogramdd` and `histogram2d`."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from truebin import _arguments
from truebin._arrays.number_type import Array
from truebin._bins.resolve import Rule
from truebin._float_mode import with_subnormals
from truebin._frameworks.dask import grid, operands, planning
from truebin._frameworks.dask.histograms import shared_edges
from truebin._frameworks.dask.plans import Dimension, SharedPlan
from truebin._frameworks.dask.reading import zeros
from truebin._frameworks.dask.source import Source
from truebin._ops.multidimensional import (
    Histogram2DResult,
    HistogramDDResult,
    common_dtype_of,
    densities_in_grid,
    for_each_dimension,
)


def histogram2d(
    x: object, y: object, bins: Any = 10, *arguments: Any, **options: Any
) -> Histogram2DResult[Any]:
    if planning.lists_edges(bins) and not _has_two_entries(bins):
        bins = [bins, bins]
    counts, edges = _count({"x": x, "y": y}, bins, *arguments, **options)
    return Histogram2DResult(counts, *edges)


def histogramdd(sample: object, *arguments: Any, **options: Any) -> HistogramDDResult[Any]:
    return _count(_coordinates_of(sample), *arguments, **options)


@with_subnormals
def _count(
    coordinates: dict[str, Any],
    bins: Any = 10,
    range: Any = None,
    density: object = False,
    weights: object = None,
    *,
    where: object = None,
    closed: object = "left",
    rule: object = "exact",
    threads: object = None,
) -> HistogramDDResult[Any]:
    chosen_rule = Rule.of(closed, rule)
    source = Source.of(coordinates, weights=weights, where=where, threads=threads)
    if chosen_rule.like_numpy:
        common = common_dtype_of([zeros((0,), one) for one in source.types])
        chosen_rule = chosen_rule._replace(common_dtype=common)
    all_bins = for_each_dimension("bins", bins, len(coordinates))
    all_ranges = for_each_dimension("range", range, len(coordinates))
    asked = [
        Dimension(*given, chosen_rule, f"bins[{index}]")
        for index, given in enumerate(zip(source.types, all_bins, all_ranges, strict=True))
    ]
    # The limit comes first, since checking a dimension builds its table.
    sizes = [planning.bins_asked(one, weighted=weights is not None) for one in asked]
    _arguments.bin_count("bins", math.prod(int(n) for n in sizes if not math.isnan(n)))
    dimensions, forecasts = zip(*map(planning.checked, asked, sizes), strict=True)

    plan = planning.shared_plan(source, dimensions)
    counts = grid.result(
        "histogram",
        partial(_finished, bool(density)),
        source.summed(source.each_chunk("count", SharedPlan.totals, plan)),
        plan,
        chunks=tuple((forecast.bins,) for forecast in forecasts),
        dtype=source.result_type(density=bool(density)),
    )
    edges = [shared_edges(plan, forecast, index) for index, forecast in enumerate(forecasts)]
    return HistogramDDResult(counts, edges)


def _has_two_entries(bins: Any) -> bool:
    if operands.is_frame(bins, "Series"):
        return False
    return bool((bins.shape[0] if isinstance(bins, da.Array) else len(bins)) == 2)


def _coordinates_of(sample: Any) -> dict[str, Any]:
    """As in NumPy, an array has a row for each point, and a list an entry for each dimension."""
    if operands.is_frame(sample, "DataFrame") and len(sample.columns) > 0:
        sample = [sample.iloc[:, index] for index in range(len(sample.columns))]
    if isinstance(sample, list | tuple):
        if isinstance(sample[0], da.Array) and sample[0].ndim == 0:
            return {"sample": sample}
        return {f"sample[{index}]": one for index, one in enumerate(sample)}

    whole = operands.read({"sample": sample})["sample"]
    shape = whole.array.shape
    if len(shape) < 2:
        return {"sample": sample}
    if len(shape) > 2 or not shape[1] > 0:
        raise ValueError(f"sample must have the shape (points, dimensions), not {shape}")
    return operands.columns_of(da.asarray(whole.array), "sample")


def _finished(density: bool, totals: Array, plan: SharedPlan) -> Array:
    if not density:
        return totals
    return np.asarray(densities_in_grid(totals, [one.resolved() for one in plan.dimensions]))

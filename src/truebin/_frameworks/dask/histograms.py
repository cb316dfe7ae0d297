"""`histogram` and `histogram_bin_edges`."""

# mypy: allow-untyped-calls
from __future__ import annotations

from functools import partial
from operator import attrgetter
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute

from truebin import _arguments, _errors
from truebin._arrays.number_type import Array
from truebin._arrays.results import Destination, converted, natural_type
from truebin._arrays.selection import Selection
from truebin._bins.densities import densities, widths
from truebin._bins.resolve import Rule
from truebin._float_mode import with_subnormals
from truebin._frameworks.dask import grid, planning
from truebin._frameworks.dask.grid import Grid
from truebin._frameworks.dask.planning import Forecast
from truebin._frameworks.dask.plans import Dimension, Plan, SharedPlan
from truebin._frameworks.dask.source import Source
from truebin._ops.histogram import HistogramResult
from truebin._requests import HistogramRequest


@with_subnormals
def histogram(request: HistogramRequest) -> HistogramResult[Any, Any]:
    source = _source_of(request)
    destination = Destination.of(request.out, request.dtype, source.weight_type, request.density)
    plan, forecast, by_slice = _plan(source, _dimension(source, request.bins_or_default(), request))

    totals = source.summed(source.each_chunk("count", _count, plan))
    natural = natural_type(source.weight_type, request.density)
    count_type = natural if destination.dtype is None else destination.dtype
    counts = grid.result(
        "histogram",
        partial(_finished, request.density, count_type),
        totals,
        plan,
        chunks=(*source.kept_chunks, (forecast.bins,)),
        dtype=count_type,
    )
    edges = (
        _slice_edges(source, totals, plan, forecast) if by_slice else shared_edges(plan, forecast)
    )
    if destination.out is None:
        return HistogramResult(counts, edges)

    # An array in memory cannot be filled later.
    if not np.isnan(counts.size):
        destination.require_shape(counts.shape)
    counted, known_edges = compute(counts, edges)
    destination.require_shape(counted.shape)
    return HistogramResult(destination.receive(counted), known_edges)


@with_subnormals
def histogram_bin_edges(request: HistogramRequest) -> da.Array:
    source = _source_of(request)
    asked = _dimension(source, request.bins, request)
    count = planning.bins_asked(asked, weighted=request.weights is not None)
    dimension, forecast = planning.checked(asked, count)
    return shared_edges(planning.shared_plan(source, [dimension]), forecast)


def shared_edges(plan: Grid, forecast: Forecast, dimension: int = 0) -> da.Array:
    edges_of = partial(_edges_of_dimension, dimension)
    return grid.result(
        "edges", edges_of, plan, chunks=((forecast.bins + 1,),), dtype=forecast.dtype
    )


def _source_of(request: HistogramRequest) -> Source:
    return Source.of(
        {"a": request.a},
        weights=request.weights,
        where=request.where,
        axis=request.axis,
        threads=request.threads,
    )


def _dimension(source: Source, bins: Any, request: HistogramRequest) -> Dimension:
    return Dimension(source.types[0], bins, request.range, Rule.of(request.closed, request.rule))


def _plan(source: Source, asked: Dimension) -> tuple[Grid, Forecast, bool]:
    """Also tells whether each slice has bins of its own."""
    count = planning.bins_asked(asked, weighted=source.selector.weights is not None)
    listed = planning.lists_edges(asked.bins)
    automatic = _arguments.measures_each_slice(asked.range, has_edges=listed)
    if automatic:
        asked = asked._replace(range=None)
    given = None if listed else planning.slice_ranges(source, asked.range)
    by_slice = given is not None or (automatic and bool(source.kept))
    if by_slice and isinstance(asked.bins, str):
        raise _errors.estimator_per_slice(asked.bins)
    dimension, forecast = planning.checked(asked, count, by_slice=by_slice)
    if given is not None:
        plan = planning.given_slice_plans(dimension, given)
    elif by_slice:
        plan = planning.automatic_slice_plans(source, dimension)
    else:
        plan = planning.shared_plan(source, [dimension])
    return plan, forecast, by_slice


def _slice_edges(source: Source, totals: Grid, plan: Grid, forecast: Forecast) -> da.Array:
    edges = grid.per_block("edges", partial(_edges_of_slices, forecast.dtype), totals, plan)
    dtype = grid.constant("dtype", forecast.dtype)
    if forecast.dtype.itemsize < 8:
        # One slice may need wider edges, and Dask would round them to the first chunk's type.
        own = grid.per_block("dtype", attrgetter("dtype"), edges)
        dtype = grid.merged("dtype", np.promote_types, own, own.axes)
    chunks = (*source.kept_chunks, (forecast.bins + 1,))
    return grid.result("edges", np.asarray, edges, dtype, chunks=chunks, dtype=forecast.dtype)


def _count(plan: Plan, selection: Selection, threads: int) -> Array:
    return plan.totals(selection, threads)


def _finished(density: bool, dtype: np.dtype[Any], totals: Array, plan: Plan) -> Array:
    if density:
        totals = densities(totals, [widths(*plan.edges(totals.shape[:-1]))])
    return converted(totals, dtype)


def _edges_of_dimension(index: int, plan: SharedPlan) -> Array:
    return plan.dimensions[index].resolved().edges


def _edges_of_slices(usual: np.dtype[Any], totals: Array, plan: Plan) -> Array:
    edges, _ = plan.edges(totals.shape[:-1])
    return edges if edges.size else edges.astype(usual)

"""`histogram` and `histogram_bin_edges`."""

# mypy: allow-untyped-calls
from __future__ import annotations

from functools import partial
from operator import attrgetter
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute

from truebin._arguments import shown
from truebin._arrays.number_type import Array
from truebin._arrays.results import Destination, converted
from truebin._arrays.selection import Selection
from truebin._bins.bins import widths
from truebin._bins.resolve import Rule
from truebin._float_mode import with_subnormals
from truebin._frameworks.dask import grid, planning
from truebin._frameworks.dask.grid import Grid
from truebin._frameworks.dask.planning import Forecast
from truebin._frameworks.dask.plans import Dimension, Plan, SharedPlan
from truebin._frameworks.dask.source import Source
from truebin._ops.histogram import DEFAULT_BINS, HistogramResult, densities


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
    chosen_rule, weighted = Rule.of(closed, rule), weights is not None
    source = Source.of({"a": a}, weights=weights, where=where, axis=axis, threads=threads)
    natural = source.result_type(density=bool(density))
    destination = Destination.of(out, dtype, weighted=weighted, fractional=natural.kind == "f")
    if bins is None:
        bins = DEFAULT_BINS if destination.out is None else destination.out.shape[-1]

    plan, forecast, by_slice = _plan(source, Dimension(source.types[0], bins, range, chosen_rule))
    totals = source.summed(source.each_chunk("count", _count, plan))
    count_type = natural if destination.dtype is None else destination.dtype
    counts = grid.result(
        "histogram",
        partial(_finished, bool(density), count_type),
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
def histogram_bin_edges(
    a: object, bins: Any = 10, range: Any = None, weights: object = None, *, rule: object = "exact"
) -> da.Array:
    chosen_rule, source = Rule.of("left", rule), Source.of({"a": a}, weights=weights)
    asked = Dimension(source.types[0], bins, range, chosen_rule)
    count = planning.bins_asked(asked, weighted=weights is not None)
    dimension, forecast = planning.checked(asked, count)
    return shared_edges(planning.shared_plan(source, [dimension]), forecast)


def shared_edges(plan: Grid, forecast: Forecast, dimension: int = 0) -> da.Array:
    edges_of = partial(_edges_of_dimension, dimension)
    return grid.result(
        "edges", edges_of, plan, chunks=((forecast.bins + 1,),), dtype=forecast.dtype
    )


def _plan(source: Source, asked: Dimension) -> tuple[Grid, Forecast, bool]:
    """Also tells whether each slice has bins of its own."""
    count = planning.bins_asked(asked, weighted=source.selector.weights is not None)
    listed, automatic = planning.lists_edges(asked.bins), isinstance(asked.range, str)
    if automatic:
        if asked.range != "slice":
            raise ValueError(
                f"range must be two numbers, 'slice' or None, not {shown(asked.range)}"
            )
        if listed:
            raise ValueError("range='slice' cannot go with listed edges")
        asked = asked._replace(range=None)
    given = None if listed else planning.slice_ranges(source, asked.range)
    by_slice = given is not None or (automatic and bool(source.kept))
    if by_slice and isinstance(asked.bins, str):
        raise ValueError(
            f"bins={asked.bins!r} gives one bin count, and cannot go with a range per slice"
        )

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
        totals = densities(totals, widths(*plan.edges(totals.shape[:-1])))
    return converted(totals, dtype)


def _edges_of_dimension(index: int, plan: SharedPlan) -> Array:
    return plan.dimensions[index].resolved().edges


def _edges_of_slices(usual: np.dtype[Any], totals: Array, plan: Plan) -> Array:
    edges, _ = plan.edges(totals.shape[:-1])
    return edges if edges.size else edges.astype(usual)

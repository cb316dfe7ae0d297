"""Defines `Plan`: a call that has been checked against the types and the place of its arrays.

Plans are cached, so a repeated call reuses the axes that need no data, and their thresholds.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arguments import kept_axes
from truebin._arrays import frames, named_dimensions
from truebin._arrays.column import GRAPH
from truebin._arrays.kept import in_order_of, kept_dimensions
from truebin._arrays.number_type import NumberType, Outline
from truebin._arrays.selection import Arrays, Selection, require_uncrossed, select
from truebin._axes.axis import Axis, require_within_limit
from truebin._axes.bins import Request
from truebin._axes.thresholds import MOST_BINS_CACHED
from truebin._call import COUNTS, INDICES, QUANTILES, WIDTHS, Call
from truebin._settings import thread_count
from truebin._storage import statistics
from truebin._storage.storage import SQUARES


@dataclass(slots=True, eq=False, repr=False)
class Plan:
    """A plan holds all that a call decides before it reads a value. It never changes."""

    call: Call
    types: tuple[NumberType, ...]  # Of the coordinates, and then of the values of statistics.
    kept: tuple[int, ...]  # The dimensions that tell slices apart.
    kept_shape: tuple[Any, ...]
    count_type: str  # "float64" for float weights, and else "int64".
    weights: NumberType | None
    requests: tuple[Request, ...]  # The call's requests, fitted to its arrays.
    axes: tuple[Axis | None, ...]  # None for an axis that the data or a lazy bound decides.
    sizes: tuple[Any, ...]  # The number of bins of each axis, or None if the data decides it.
    cells: int  # The least number of cells in the result.
    fields: tuple[str, ...]  # Of the storage.
    result_types: tuple[str, ...]  # Of the results that come before the edges.
    # Whether the executor `OnView` can do all the work: counts or unweighted quantiles of numbers,
    # in bins that all slices share, and whose number is constant or whose axes can be merged.
    needs_only_a_view: bool
    is_cached: bool  # Whether the call keeps this plan for later arrays of the same types.

    def ranked_type(self, dimension: int = -1) -> NumberType:
        """Returns the type in which one array's values are ordered to find their quantiles."""
        data = self.types[dimension]
        return data.magnitudes if self.call.absolute else data

    def outlines(self, selection: Selection) -> list[Outline]:
        """Predicts the results' shapes and types, and raises the errors that need no values."""
        call = self.call
        edges = []
        widths = []
        for request, data, size in zip(self.requests, self.types, self.sizes, strict=True):
            slices = self.kept_shape if request.by_slice else ()
            length = size if request.bins.has_labels else size + 1
            edges.append(Outline((*slices, length), request.edges_type(data).name))
            widths.append(Outline((*slices, size), "float64"))
        if call.result == COUNTS:
            first = Outline((*self.kept_shape, *self.sizes), *self.result_types)
        elif call.result == INDICES:
            first = Outline(selection.shape, *self.result_types)
            edges = edges[:1]
        else:
            return widths if call.result == WIDTHS else edges
        return [first, *edges] if call.has_edges else [first]


def prepare(call: Call, arrays: Arrays) -> tuple[Plan, Selection]:
    """Reads a call's arrays, and finds or makes the plan for them.

    Every error that follows from the arrays' shapes and types is raised here.
    """
    if "xarray" in sys.modules and named_dimensions.any_labelled(arrays):
        call, arrays = _lined_up_by_name(call, arrays)
    is_alone = len(arrays.coordinates) == 1 and arrays.weights is arrays.where is None
    if not is_alone or call.axis is not None:
        call, arrays = _lined_up_with_frames(call, arrays)
    selection = select(arrays, call.arguments, call.axis, call.labelled, call.null_labelled)
    if call.statistics:
        require_uncrossed(selection)
    weights = selection.weights
    key: Any = selection.place, selection.kept, selection.kept_shape, weights and weights.type
    for column in selection.columns:
        key += column.type  # A number type is a tuple, so this appends its fields.
    plans = call.plans
    try:
        plan = plans.get(key) if plans else None
    except TypeError:  # A time zone or a size in a graph may have no hash.
        plan = None
    if plan is None:
        plan = _planned(call, selection)
        if plan.is_cached:
            call.cache_plan(key, plan)
    return plan, selection


def _planned(call: Call, selection: Selection) -> Plan:
    """Makes a new plan."""
    thread_count(None)  # This raises if an environment variable is invalid.
    _check_types(call, selection)
    has_plain_types = all(column.type.is_plain for column in selection.operands)
    requests, axes, sizes = _fitted(call, selection)

    count_type = selection.count_type
    summarised = selection.columns[-1].type
    fields = statistics.fields_for(call.statistics, summarised, count_type)
    if call.squares and selection.weights is not None:
        fields += (SQUARES,)
    result_types = [
        statistics.result_type(name, summarised, fields, count_type) for name in call.statistics
    ]
    if not result_types:
        result_types = [call.dtype or ("float64" if call.density else count_type)]

    bins = math.prod([size or 1 for size in sizes])
    slices = math.prod([size for size in selection.kept_shape if type(size) is int])
    # A cached plan keeps its axes' thresholds alive, so they must not take much memory.
    is_small = all(
        not axis.by_slice and axis.size <= MOST_BINS_CACHED for axis in axes if axis is not None
    )
    can_be_cached = selection.place != GRAPH and has_plain_types and is_small
    return Plan(
        call=call,
        types=tuple([column.type for column in selection.columns]),
        kept=selection.kept,
        kept_shape=selection.kept_shape,
        count_type=count_type,
        weights=None if selection.weights is None else selection.weights.type,
        requests=tuple(requests),
        axes=tuple(axes),
        sizes=tuple(sizes),
        cells=bins * slices,
        fields=fields,
        result_types=tuple(result_types),
        needs_only_a_view=_needs_only_a_view(call, requests, selection),
        is_cached=call.plans is not None and can_be_cached,
    )


def _check_types(call: Call, selection: Selection) -> None:
    """Refuses `absolute` for dates, and an integer dtype for sums of float weights."""
    if call.absolute and (time := selection.columns[0].type.time) is not None and time.kind == "M":
        raise TypeError(f"absolute=True cannot go with {time} data, which has no sign")
    needs_floats = call.dtype and call.result == COUNTS and selection.count_type == "float64"
    if needs_floats and np.dtype(call.dtype).kind != "f":
        raise _errors.needs_floats(call.dtype_argument, call.dtype)


def _fitted(call: Call, selection: Selection) -> tuple[list[Request], list[Axis | None], list[Any]]:
    """Fits each request to its column. Returns the requests, and their axes and sizes if known.

    If a request's rule needs one type, a column of mixed types is converted in `selection`.
    """
    columns = selection.columns
    requests, axes, sizes = [], [], []
    for dimension, asked in enumerate(call.requests):
        if asked.bins.is_compatible_rule and columns[dimension].type.mixed:
            columns[dimension] = columns[dimension].in_one_type()
        request = asked.fitted(columns[dimension].type, selection)
        axis = request.resolve(columns[dimension].type) if request.is_known else None
        size = request.bins.constant_size() if axis is None else axis.size
        if size is None and selection.place == GRAPH:
            raise _errors.run_time_ladder()
        requests.append(request)
        axes.append(axis)
        sizes.append(size)
    require_within_limit(sizes)
    return requests, axes, sizes


def _needs_only_a_view(call: Call, requests: list[Request], selection: Selection) -> bool:
    has_weighted_quantiles = bool(call.shares) and selection.weights is not None
    if call.result not in (COUNTS, QUANTILES) or call.labelled or has_weighted_quantiles:
        return False
    return all(
        not request.by_slice and (request.bins.constant_size() or request.bins.is_mergeable)
        for request in requests
    )


def _lined_up_with_frames(call: Call, arrays: Arrays) -> tuple[Call, Arrays]:
    """Lines up the data frames and series among a call's arrays, and its bounds for each slice."""
    operands = (*arrays.coordinates, arrays.weights, arrays.where)
    are_plain = all(operand is None or type(operand) is np.ndarray for operand in operands)
    if are_plain or call.pairs_by_position:
        return call, arrays
    given = dict(zip((*call.arguments, "weights", "where"), operands, strict=True))
    *coordinates, weights, where = frames.lined_up(given).values()
    if call.axis is not None and any(asked.by_slice and asked.given for asked in call.requests):
        kept = kept_dimensions(coordinates, call.axis)
        if kept is not None and len(kept) == 1:
            requests = []
            for asked in call.requests:
                bounds = tuple([in_order_of(kept[0], bound) for bound in asked.given])
                requests.append(replace(asked, given=bounds))
            call = call.but(requests=tuple(requests))
    return call, replace(arrays, coordinates=tuple(coordinates), weights=weights, where=where)


def _lined_up_by_name(call: Call, arrays: Arrays) -> tuple[Call, Arrays]:
    """Replaces xarray's arrays by plain ones, whose dimensions are all in one order."""
    named = named_dimensions.dimensions_of(arrays.coordinates, (arrays.weights, arrays.where))
    if named is None:
        return call, arrays
    dims = named.names
    axis = None if call.axis is None else named.numbered(call.axis)
    kept = [] if axis is None else [dims[number] for number in kept_axes(axis, len(dims))]
    requests = []
    for request in call.requests:
        if request.by_slice:
            bare = [named.along(kept, bound, request.argument) for bound in request.given]
        else:
            bare = named_dimensions.bare(request.given)
        requests.append(replace(request, given=tuple(bare)))
    operands = (*arrays.coordinates, arrays.weights, arrays.where)
    pairs = zip(operands, (*call.arguments, "weights", "where"), strict=True)
    *coordinates, weights, where = (named.along(dims, operand, name) for operand, name in pairs)
    unlabelled = replace(arrays, coordinates=tuple(coordinates), weights=weights, where=where)
    return call.but(requests=tuple(requests), axis=axis), unlabelled

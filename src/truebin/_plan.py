"""Defines `Plan`: a call that is checked against the types of its arrays and the place they lie in.

A repeated call finds its plan made, with the axes that need no data and their thresholds.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arguments import kept_axes
from truebin._arrays import frames, labels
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
    count_type: str  # It is float64 for float weights, and else int64.
    weights: NumberType | None
    requests: tuple[Request, ...]  # Those of the call, fitted to its arrays.
    axes: tuple[Axis | None, ...]  # None for each that the data or a lazy bound decides.
    sizes: tuple[Any, ...]  # The number of bins of each axis, or None if the data decides it.
    cells: int  # The least number of cells in the result.
    fields: tuple[str, ...]  # Of the storage.
    result_types: tuple[str, ...]  # Of the results that come before the edges.
    # Whether it asks for no more than the extents and the counts of numbers, in shared bins.
    needs_only_a_view: bool
    is_cached: bool

    def ranked_type(self, dimension: int = -1) -> NumberType:
        """Returns the type in which the values of one array are put in order."""
        data = self.types[dimension]
        return data.magnitudes if self.call.absolute else data

    def outlines(self, selection: Selection) -> list[Outline]:
        """Foresees the shapes and types of the results, and raises what needs no values."""
        call, kept, edges, widths = self.call, self.kept_shape, [], []
        for request, data, size in zip(self.requests, self.types, self.sizes, strict=True):
            slices, length = kept if request.by_slice else (), size + (not request.bins.has_labels)
            edges.append(Outline((*slices, length), request.edges_type(data).name))
            widths.append(Outline((*slices, size), "float64"))
        if call.result not in (COUNTS, INDICES):
            return widths if call.result == WIDTHS else edges
        if call.result == COUNTS:
            shape = (*kept, *self.sizes)
        else:
            shape, edges = selection.shape, edges[:1]
        first = Outline(shape, *self.result_types)
        return [first, *edges] if call.has_edges else [first]


def prepare(call: Call, arrays: Arrays) -> tuple[Plan, Selection]:
    """Reads the arrays, and makes every check that their shapes and types decide."""
    if "xarray" in sys.modules and labels.any_labelled(arrays):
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
        key += column.type
    plans = call.plans
    try:
        plan = plans.get(key) if plans else None
    except TypeError:  # A time zone or a size in a graph may have no hash.
        plan = None
    if plan is None:
        plan = _planned(call, selection)
        if plan.is_cached:
            call.keep(key, plan)
    return plan, selection


def _planned(call: Call, selection: Selection) -> Plan:
    thread_count(None)  # Which raises if the environment is wrong.
    columns, count_type = selection.columns, selection.sum_type
    is_plain = selection.place != GRAPH and all(one.type.is_plain for one in selection.operands)
    if call.absolute and (time := columns[0].type.time) is not None and time.kind == "M":
        raise TypeError(f"absolute=True cannot go with {time} data, which has no sign")
    needs_floats = call.dtype and call.result == COUNTS and count_type == "float64"
    if needs_floats and np.dtype(call.dtype).kind != "f":
        raise _errors.needs_floats(call.dtype_argument, call.dtype)

    requests, axes, sizes = [], [], []
    for dimension, asked in enumerate(call.requests):
        if asked.bins.joins_types and columns[dimension].type.mixed:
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

    summarised = columns[-1].type
    fields = statistics.fields_for(call.statistics, summarised, count_type)
    fields += (SQUARES,) * (call.squares and selection.weights is not None)
    result_types = [
        statistics.result_type(name, summarised, fields, count_type) for name in call.statistics
    ]
    bins = math.prod([size or 1 for size in sizes])
    # An axis keeps its thresholds, which must not hold much memory for as long as the cache does.
    is_small = all(not x.by_slice and x.size <= MOST_BINS_CACHED for x in axes if x is not None)
    are_simple = all(
        not one.by_slice and (one.bins.constant_size() or one.bins.is_mergeable) for one in requests
    )
    needs_slabs = bool(call.shares) and selection.weights is not None
    return Plan(
        call,
        tuple([column.type for column in columns]),
        selection.kept,
        selection.kept_shape,
        count_type,
        None if selection.weights is None else selection.weights.type,
        tuple(requests),
        tuple(axes),
        tuple(sizes),
        bins * math.prod([size for size in selection.kept_shape if type(size) is int]),
        fields,
        tuple(result_types or [call.dtype or ("float64" if call.density else count_type)]),
        are_simple and call.result in (COUNTS, QUANTILES) and not (call.labelled or needs_slabs),
        call.plans is not None and is_plain and is_small,
    )


def _lined_up_with_frames(call: Call, arrays: Arrays) -> tuple[Call, Arrays]:
    """Matches the columns and rows of data frames in the arrays, and in bounds for each slice."""
    operands = (*arrays.coordinates, arrays.weights, arrays.where)
    if all(one is None or type(one) is np.ndarray for one in operands) or call.pairs_by_position:
        return call, arrays
    given = dict(zip((*call.arguments, "weights", "where"), operands, strict=True))
    *coordinates, weights, where = frames.lined_up(given).values()
    if call.axis is not None and any(one.by_slice and one.given for one in call.requests):
        kept = kept_dimensions(coordinates, call.axis)
        if kept is not None and len(kept) == 1:
            each = (tuple([in_order_of(kept[0], x) for x in one.given]) for one in call.requests)
            pairs = zip(call.requests, each, strict=True)
            call = call.but(requests=tuple([replace(one, given=own) for one, own in pairs]))
    return call, replace(arrays, coordinates=tuple(coordinates), weights=weights, where=where)


def _lined_up_by_name(call: Call, arrays: Arrays) -> tuple[Call, Arrays]:
    """Replaces xarray's arrays by plain ones, whose dimensions are all in one order."""
    if (named := labels.dimensions_of(arrays.coordinates, (arrays.weights, arrays.where))) is None:
        return call, arrays
    dims, requests = named.names, []
    axis = None if call.axis is None else named.numbered(call.axis)
    kept = [] if axis is None else [dims[one] for one in kept_axes(axis, len(dims))]
    for request in call.requests:
        given = (named.along(kept, one, request.argument) for one in request.given)
        bare = given if request.by_slice else labels.bare(request.given)
        requests.append(replace(request, given=tuple(bare)))
    operands = (*arrays.coordinates, arrays.weights, arrays.where)
    pairs = zip(operands, (*call.arguments, "weights", "where"), strict=True)
    *coordinates, weights, where = (named.along(dims, one, name) for one, name in pairs)
    unlabelled = replace(arrays, coordinates=tuple(coordinates), weights=weights, where=where)
    return call.but(requests=tuple(requests), axis=axis), unlabelled

"""`histogram` and `histogram_bin_edges`."""

from __future__ import annotations

import math
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from truebin._arguments import shown
from truebin._arrays import intake
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.results import Destination
from truebin._arrays.selection import Selection, select
from truebin._backends import cpu
from truebin._bins import explicit, ranges
from truebin._bins.bins import shown_edges, widths
from truebin._bins.resolve import Rule, count_asked_for, resolve
from truebin._float_mode import with_subnormals
from truebin._settings import thread_count

DEFAULT_BINS = 10


_Counts = TypeVar("_Counts")
_Edges = TypeVar("_Edges")


class HistogramResult(NamedTuple, Generic[_Counts, _Edges]):
    counts: _Counts
    edges: _Edges


class HostData(NamedTuple):
    """Answers the questions of `resolve` about a selection of one dimension."""

    selection: Selection
    threads: int

    @property
    def type(self) -> NumberType:
        return self.selection.types[0]

    def extent(self) -> tuple[Array, Array]:
        return cpu.extents(self.selection.pooled(), self.threads)

    def sample(self) -> Array:
        return self.selection.copied_values()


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
    chosen_rule, team = Rule.of(closed, rule), thread_count(threads)
    selection = select([intake.read(a, "a")], weights=weights, where=where, axis=axis)
    weight_type = selection.weight_type
    fractional = bool(density) or (weight_type is not None and weight_type.is_float)
    destination = Destination.of(out, dtype, weighted=weights is not None, fractional=fractional)
    if bins is None:
        bins = DEFAULT_BINS if destination.out is None else destination.out.shape[-1]
    count = count_asked_for(bins, weighted=weights is not None)
    if count is not None:
        destination.require_shape((*selection.kept_shape, count))

    exact_width: float | Array
    slice_ranges = _slice_ranges(selection, bins, range, team)
    if slice_ranges is None:
        shared = None if isinstance(range, str) else range
        binning, edges, exact_width = resolve(HostData(selection, team), bins, shared, chosen_rule)
        destination.require_shape((*selection.kept_shape, binning.bins))
        totals = cpu.count(selection, (binning,), team).bins
    elif count is None:
        raise ValueError(f"bins={bins!r} gives one bin count, and cannot go with a range per slice")
    elif chosen_rule.like_numpy:
        totals, edges = _like_numpy_by_slice(selection, count, range, slice_ranges, team)
        exact_width = math.nan
    else:
        found, edges, exact_width = cpu.count_by_slice(
            selection, slice_ranges, count, team, right=chosen_rule.right
        )
        totals, edges = found.bins, shown_edges(edges, selection.types[0])

    if density:
        totals = densities(totals, widths(edges, exact_width))
    return HistogramResult(destination.receive(totals), edges)


@with_subnormals
def histogram_bin_edges(
    a: object, bins: Any = 10, range: Any = None, weights: object = None, *, rule: object = "exact"
) -> Array:
    chosen_rule = Rule.of("left", rule)
    selection = select([intake.read(a, "a")], weights=weights)
    count_asked_for(bins, weighted=weights is not None)
    return resolve(HostData(selection, thread_count(None)), bins, range, chosen_rule).edges


def densities(totals: Array, bin_widths: Array) -> Array:
    """NaN for a slice with nothing in its range."""
    with np.errstate(all="ignore"):
        return totals / bin_widths / totals.sum(-1, np.float64, keepdims=True)  # type: ignore[no-any-return]


def _slice_ranges(
    selection: Selection, bins: object, range: object, threads: int
) -> ranges.SliceRanges | None:
    """None where all slices share their bins."""
    if isinstance(range, str):
        if range != "slice":
            raise ValueError(f"range must be two numbers, 'slice' or None, not {shown(range)}")
        if explicit.lists_edges(bins):
            raise ValueError("range='slice' cannot go with listed edges")
        if not selection.kept_shape:
            return None
        return ranges.automatic_slice_ranges(*cpu.extents(selection, threads))
    if range is None or not selection.kept_shape or explicit.lists_edges(bins):
        return None
    bounds = ranges.read_range(range, selection.types[0], kept_shape=selection.kept_shape)
    return bounds if isinstance(bounds, ranges.SliceRanges) else None


def _like_numpy_by_slice(
    selection: Selection, count: int, range: Any, checked: ranges.SliceRanges, threads: int
) -> tuple[Array, Array]:
    """NumPy itself is asked about each range, so this one path loops in Python."""
    shape = selection.kept_shape
    if checked.lo.size == 0:
        found, no_edges, _ = cpu.count_by_slice(selection, checked, count, threads)
        return found.bins, no_edges
    as_passed = [] if isinstance(range, str) else [np.broadcast_to(one, shape) for one in range]
    totals, edges = [], []
    for index in np.ndindex(shape):
        data = HostData(selection.one_slice(index), threads)
        bins = resolve(
            data, count, [one[index] for one in as_passed] or None, Rule(like_numpy=True)
        )
        totals.append(cpu.count(data.selection, (bins.binning,), threads).bins)
        edges.append(bins.edges)
    return np.reshape(totals, (*shape, count)), np.reshape(edges, (*shape, count + 1))

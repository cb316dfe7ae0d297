"""`histogram` and `histogram_bin_edges`."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from truebin import _core
from truebin._arrays import intake
from truebin._arrays.column import Column
from truebin._arrays.number_type import Array, Extents, NumberType
from truebin._arrays.results import Destination, require_memory
from truebin._arrays.selection import Selection, select
from truebin._backends import cpu
from truebin._bins.densities import densities, widths
from truebin._bins.resolve import Rule, count_asked_for, resolve
from truebin._bins.slices import RangePerSlice, resolve_for_slices
from truebin._float_mode import with_subnormals
from truebin._ops.slices import count_by_slice
from truebin._requests import HistogramRequest
from truebin._settings import thread_count

_Counts = TypeVar("_Counts")
_Edges = TypeVar("_Edges")


# Pickles of results name this module, so the class stays here.
class HistogramResult(NamedTuple, Generic[_Counts, _Edges]):
    counts: _Counts
    edges: _Edges


class HostData(NamedTuple):
    """Answers the questions of `resolve_for_slices` about a selection of one dimension."""

    selection: Selection
    threads: int

    @property
    def type(self) -> NumberType:
        return self.selection.types[0]

    @property
    def kept_shape(self) -> tuple[int, ...]:
        return self.selection.kept_shape

    def extent(self) -> Extents:
        return cpu.extents(self.selection.pooled(), self.threads)

    def slice_extents(self) -> Extents:
        return cpu.extents(self.selection, self.threads)

    def sample(self) -> Array:
        return self.selection.copied_values()


@with_subnormals
def histogram(request: HistogramRequest) -> HistogramResult[Any, Any]:
    column = intake.read(request.a, "a")
    return _in_one_native_call(column, request) or _in_steps(column, request)


def _in_one_native_call(
    column: Column, request: HistogramRequest
) -> HistogramResult[Any, Any] | None:
    """As a plain ndarray is served. Most tensors of a model are too small to hide the steps."""
    a, _, range, density, weights, axis, where, out, dtype, closed, rule, threads = request
    if (
        type(a) is not np.ndarray  # The public function has tried those, perhaps for a whole pass.
        and weights is axis is where is out is dtype is threads is None
        and not density
        and (closed, rule) == ("left", "exact")
        and (array := column.plain_array()) is not None
        and (found := _core.plain_histogram(array, request.bins_or_default(), range)) is not None
    ):
        return HistogramResult(*found)
    return None


def _in_steps(column: Column, request: HistogramRequest) -> HistogramResult[Any, Any]:
    rule, threads = Rule.of(request.closed, request.rule), thread_count(request.threads)
    selection = select([column], weights=request.weights, where=request.where, axis=request.axis)
    destination = Destination.of(request.out, request.dtype, selection.weight_type, request.density)
    bins = request.bins_or_default()
    count = count_asked_for(bins, weighted=request.weights is not None)
    if count is not None:
        destination.require_shape((*selection.kept_shape, count))
        require_memory((*selection.kept_shape, count))

    found = resolve_for_slices(HostData(selection, threads), bins, request.range, rule)
    if isinstance(found, RangePerSlice):
        totals, edges, exact_width = count_by_slice(selection, found, threads)
    else:
        binning, edges, exact_width = found
        destination.require_shape((*selection.kept_shape, binning.bins))
        totals = cpu.count(selection, (binning,), threads).bins
    if request.density:
        totals = densities(totals, [widths(edges, exact_width)])
    return HistogramResult(destination.receive(totals), edges)


@with_subnormals
def histogram_bin_edges(request: HistogramRequest) -> Array:
    selection = select([intake.read(request.a, "a")], weights=request.weights)
    count = count_asked_for(request.bins, weighted=request.weights is not None)
    require_memory((count or 1,))
    data, rule = HostData(selection, thread_count(None)), Rule.of(request.closed, request.rule)
    return resolve(data, request.bins, request.range, rule).edges

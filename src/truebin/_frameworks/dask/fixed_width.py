"""`histogram_fixed_width` and `histogram_fixed_width_bins`: the host's functions on each chunk."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import dask.array as da

from truebin import _arguments
from truebin._arrays.number_type import Array
from truebin._arrays.results import converted
from truebin._bins import ranges
from truebin._bins.fixed_width import shared_binning
from truebin._bins.tensorflow_rule import Function
from truebin._float_mode import with_subnormals
from truebin._frameworks.dask import grid, planning
from truebin._frameworks.dask.grid import Grid
from truebin._frameworks.dask.reading import Reader
from truebin._frameworks.dask.source import Source
from truebin._ops import host
from truebin._requests import FixedWidthRequest

_Operation = Callable[[FixedWidthRequest], Array]


@with_subnormals
def histogram_fixed_width(request: FixedWidthRequest) -> da.Array:
    request, source = _prepared(request)
    bounds = None
    if request.rule == "exact":
        bounds = planning.slice_ranges(
            source, request.value_range, "value_range", may_be_empty=False
        )
    if bounds is None:
        bounds = _shared_range("histogram_fixed_width", source, request)
    in_full = request._replace(dtype="int64")
    counts = _each_chunk("count", host.histogram_fixed_width, source, bounds, in_full)
    return grid.result(
        "histogram",
        partial(converted, dtype=request.dtype),
        source.summed(counts),
        chunks=(*source.kept_chunks, (request.nbins,)),
        dtype=request.dtype,
    )


@with_subnormals
def histogram_fixed_width_bins(request: FixedWidthRequest) -> da.Array:
    request, source = _prepared(request)
    bounds = _shared_range("histogram_fixed_width_bins", source, request)
    indices = _each_chunk("locate", host.histogram_fixed_width_bins, source, bounds, request).array
    return grid.as_array(indices.dask, indices.name, source.chunks, request.dtype)


def _prepared(request: FixedWidthRequest) -> tuple[FixedWidthRequest, Source]:
    """The request comes back with plain numbers, as tasks take them."""
    count = _arguments.bin_count("nbins", request.nbins)
    dtype = _arguments.integer_dtype(request.dtype)
    source = Source.of({"values": request.values}, axis=request.axis, threads=request.threads)
    axis, threads = source.selector.reduced, source.threads
    return request._replace(nbins=count, dtype=dtype, axis=axis, threads=threads), source


def _shared_range(function: Function, source: Source, request: FixedWidthRequest) -> Grid:
    """Raises now whatever does not depend on the data."""
    (data,), given = source.types, request.value_range
    if not grid.is_lazy(given):
        ranges.read_shared_range(given, data, "value_range", may_be_empty=False)
        if request.rule == "tensorflow":
            shared_binning(function, data, given, request.nbins, request.rule)
    return grid.constant("range", given)


def _each_chunk(
    label: str, operation: _Operation, source: Source, bounds: Grid, request: FixedWidthRequest
) -> Grid:
    (reader,) = source.selector.coordinates
    blank = request._replace(values=None, value_range=None, name=None)
    task = partial(_on_chunk, operation, reader, blank)
    return grid.over_chunks(label, task, source.axes, *source.grids, bounds)


def _on_chunk(
    operation: _Operation, reader: Reader, blank: FixedWidthRequest, block: object, bounds: object
) -> Array:
    return operation(blank._replace(values=reader.read(block), value_range=bounds))

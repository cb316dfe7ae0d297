"""`histogram_fixed_width` and `histogram_fixed_width_bins`: the host's functions on each chunk."""

from __future__ import annotations

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from truebin import _arguments
from truebin._arrays.number_type import Array
from truebin._arrays.results import converted
from truebin._bins import ranges
from truebin._bins.tensorflow_rule import Function
from truebin._float_mode import with_subnormals
from truebin._frameworks.dask import grid, planning
from truebin._frameworks.dask.grid import Grid
from truebin._frameworks.dask.reading import Reader
from truebin._frameworks.dask.source import Source
from truebin._ops import fixed_width as host


@with_subnormals
def histogram_fixed_width(
    values: object,
    value_range: object,
    nbins: object = 100,
    dtype: object = "int32",
    name: object = None,
    *,
    axis: object = None,
    nan: object = "raise",
    rule: object = "exact",
    threads: object = None,
) -> da.Array:
    count, count_type = _checked(nbins, dtype, nan, rule)
    source = Source.of({"values": values}, axis=axis, threads=threads)
    bounds = None
    if rule == "exact":
        bounds = planning.slice_ranges(source, value_range, "value_range", may_be_empty=False)
    if bounds is None:
        bounds = _shared_range("histogram_fixed_width", source, value_range, count, rule)
    options = {"nbins": count, "dtype": "int64", "nan": nan, "rule": rule}
    counts = _each_chunk(
        "histogram_fixed_width", source, bounds, axis=source.selector.reduced, **options
    )
    return grid.result(
        "histogram",
        partial(converted, dtype=count_type),
        source.summed(counts),
        chunks=(*source.kept_chunks, (count,)),
        dtype=count_type,
    )


@with_subnormals
def histogram_fixed_width_bins(
    values: object,
    value_range: object,
    nbins: object = 100,
    dtype: object = "int32",
    name: object = None,
    *,
    nan: object = "raise",
    rule: object = "exact",
    threads: object = None,
) -> da.Array:
    count, index_type = _checked(nbins, dtype, nan, rule)
    source = Source.of({"values": values}, threads=threads)
    bounds = _shared_range("histogram_fixed_width_bins", source, value_range, count, rule)
    options = {"nbins": count, "dtype": index_type, "nan": nan, "rule": rule}
    indices = _each_chunk("histogram_fixed_width_bins", source, bounds, **options).array
    return grid.as_array(indices.dask, indices.name, source.chunks, index_type)


def _checked(nbins: object, dtype: object, nan: object, rule: object) -> tuple[int, np.dtype[Any]]:
    host.refuses_nan(nan)
    _arguments.one_of("rule", rule, "exact", "tensorflow")
    return _arguments.bin_count("nbins", nbins), _arguments.integer_dtype(dtype)


def _shared_range(
    function: Function, source: Source, value_range: object, count: int, rule: object
) -> Grid:
    if not grid.is_lazy(value_range):
        (data,) = source.types
        bounds = ranges.read_shared_range(value_range, data, "value_range", may_be_empty=False)
        if rule != "exact":
            host.binning_of(function, data, bounds, count, rule)  # Raises where it has no answer.
    return grid.constant("range", value_range)


def _each_chunk(function: Function, source: Source, bounds: Grid, **options: object) -> Grid:
    (reader,) = source.selector.coordinates
    task = partial(_on_chunk, function, reader, threads=source.threads, **options)
    label = "count" if function == "histogram_fixed_width" else "locate"
    return grid.over_chunks(label, task, source.axes, *source.grids, bounds)


def _on_chunk(
    function: Function, reader: Reader, block: object, bounds: object, **options: object
) -> Array:
    return getattr(host, function)(reader.read(block), bounds, **options)  # type: ignore[no-any-return]

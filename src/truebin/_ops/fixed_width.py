"""`histogram_fixed_width` and `histogram_fixed_width_bins`."""

from __future__ import annotations

from truebin import _arguments, _errors
from truebin._arrays import intake, results
from truebin._arrays.number_type import Array
from truebin._arrays.selection import select
from truebin._backends import cpu
from truebin._bins.fixed_width import binning_for_counts, shared_binning
from truebin._bins.slices import RangePerSlice
from truebin._float_mode import with_subnormals
from truebin._requests import FixedWidthRequest
from truebin._settings import thread_count


@with_subnormals
def histogram_fixed_width(request: FixedWidthRequest) -> Array:
    count, threads = _arguments.bin_count("nbins", request.nbins), thread_count(request.threads)
    count_type = _arguments.integer_dtype(request.dtype)
    column = intake.read(request.values, "values")
    selection = select([column], axis=request.axis, nulls_as_missing=False)
    bins = binning_for_counts(
        column.type, request.value_range, count, request.rule, selection.kept_shape
    )
    if isinstance(bins, RangePerSlice):
        totals, _, _ = cpu.count_by_slice(selection, bins.bounds, count, threads, flow=True)
    else:
        totals = cpu.count(selection, (bins,), threads, flow=True)
    assert totals.flow is not None
    if request.nan == "raise" and totals.flow[..., cpu.MISSING].any():
        raise _errors.nan_in_values(is_time=column.type.time is not None)
    totals.clamp()
    return results.converted(totals.bins, count_type)


@with_subnormals
def histogram_fixed_width_bins(request: FixedWidthRequest) -> Array:
    count, threads = _arguments.bin_count("nbins", request.nbins), thread_count(request.threads)
    index_type = _arguments.integer_dtype(request.dtype)
    column = intake.read(request.values, "values")
    binning = shared_binning(
        "histogram_fixed_width_bins", column.type, request.value_range, count, request.rule
    )
    selection = select([column], nulls_as_missing=False)
    found = cpu.indices(selection, binning, index_type.itemsize, threads)
    if request.nan == "raise" and found.any_missing:
        raise _errors.nan_in_values(is_time=column.type.time is not None)
    results.require_fit(found.lowest, found.highest, index_type, "an index")
    return found.values.view(index_type.newbyteorder("=")).astype(index_type, copy=False)

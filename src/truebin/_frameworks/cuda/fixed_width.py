"""`histogram_fixed_width` and `histogram_fixed_width_bins` on a GPU."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin import _arguments, _errors
from truebin._arrays import results
from truebin._backends.cuda import operations
from truebin._backends.cuda.delivery import deliver, require_device_type
from truebin._backends.cuda.table import table_of
from truebin._bins.fixed_width import binning_for_counts, shared_binning
from truebin._bins.slices import RangePerSlice
from truebin._float_mode import with_subnormals
from truebin._frameworks.cuda import intake
from truebin._frameworks.cuda.bins import DeviceBins
from truebin._requests import FixedWidthRequest
from truebin._settings import thread_count


@with_subnormals
def histogram_fixed_width(request: FixedWidthRequest) -> Any:
    count_type = _arguments.integer_dtype(request.dtype)
    thread_count(request.threads)
    with intake.queue_for(request.values) as queue:
        nbins, value_range = intake.on_host(queue, (request.nbins, request.value_range))
        count = _arguments.bin_count("nbins", nbins)
        array = intake.read(queue, request.values, "values")
        selection = intake.select(queue, [array], axis=request.axis)
        data = array.type
        bins = binning_for_counts(data, value_range, count, request.rule, selection.kept_shape)
        if isinstance(bins, RangePerSlice):
            table = DeviceBins.of(bins, data).table
        else:
            table = table_of([bins], data)
        totals = operations.count(queue, selection, [table], outside="clamp")
        assert totals.saw_missing is not None
        if request.nan == "raise" and data.is_float and queue.download(totals.saw_missing).any():
            raise _errors.nan_in_values()
        return deliver(queue, totals, count_type).owner


@with_subnormals
def histogram_fixed_width_bins(request: FixedWidthRequest) -> Any:
    index_type, refuse_nan = _arguments.integer_dtype(request.dtype), request.nan == "raise"
    require_device_type(index_type)
    thread_count(request.threads)
    with intake.queue_for(request.values) as queue:
        nbins, value_range = intake.on_host(queue, (request.nbins, request.value_range))
        count = _arguments.bin_count("nbins", nbins)
        array = intake.read(queue, request.values, "values")
        data = array.type
        binning = shared_binning(
            "histogram_fixed_width_bins", data, value_range, count, request.rule
        )
        found, seen = operations.indices(queue, array, table_of([binning], data), index_type.name)
        nan_is_error = data.is_float and (refuse_nan or index_type.kind == "u")
        if nan_is_error or count - 1 > np.iinfo(index_type).max:
            any_missing, highest = queue.download(seen).tolist()
            if refuse_nan and any_missing:
                raise _errors.nan_in_values()
            results.require_fit(-any_missing, highest, index_type, "an index")
        return found.owner

"""`histogram_fixed_width` and `histogram_fixed_width_bins` on a GPU."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin import _arguments
from truebin._arrays import results
from truebin._backends.cuda import operations
from truebin._backends.cuda.delivery import deliver, require_device_type
from truebin._backends.cuda.table import table_of
from truebin._bins import ranges
from truebin._float_mode import with_subnormals
from truebin._frameworks.cuda import intake
from truebin._frameworks.cuda.bins import bins_by_slice
from truebin._ops.fixed_width import binning_of, nan_error, refuses_nan
from truebin._settings import thread_count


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
) -> Any:
    count_type, refuse_nan = _arguments.integer_dtype(dtype), refuses_nan(nan)
    thread_count(threads)
    with intake.queue_for(values, "values") as queue:
        count = _arguments.bin_count("nbins", intake.on_host(queue, nbins))
        array = intake.read(queue, values, "values")
        selection = intake.select(queue, [array], axis=axis)
        bounds = ranges.read_range(
            intake.on_host(queue, value_range),
            array.type,
            "value_range",
            may_be_empty=False,
            kept_shape=selection.kept_shape if rule == "exact" else (),
        )
        if isinstance(bounds, ranges.SliceRanges):
            table = bins_by_slice(array.type, bounds, count).table
        else:
            binning = binning_of("histogram_fixed_width", array.type, bounds, count, rule)
            table = table_of([binning], array.type)

        totals = operations.count(queue, selection, [table], outside="clamp")
        assert totals.saw_missing is not None
        if refuse_nan and array.type.is_float and queue.download(totals.saw_missing).any():
            raise nan_error(array.type)
        return deliver(queue, totals, count_type).owner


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
) -> Any:
    index_type, refuse_nan = _arguments.integer_dtype(dtype), refuses_nan(nan)
    require_device_type(index_type)
    thread_count(threads)
    with intake.queue_for(values, "values") as queue:
        count = _arguments.bin_count("nbins", intake.on_host(queue, nbins))
        array = intake.read(queue, values, "values")
        data, given = array.type, intake.on_host(queue, value_range)
        bounds = ranges.read_shared_range(given, data, "value_range", may_be_empty=False)
        binning = binning_of("histogram_fixed_width_bins", data, bounds, count, rule)

        found, seen = operations.indices(queue, array, table_of([binning], data), index_type.name)
        nan_is_error = data.is_float and (refuse_nan or index_type.kind == "u")
        if nan_is_error or count - 1 > np.iinfo(index_type).max:
            any_missing, highest = queue.download(seen).tolist()
            if refuse_nan and any_missing:
                raise nan_error(data)
            results.require_fit(-any_missing, highest, index_type, "an index")
        return found.owner

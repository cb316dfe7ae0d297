"""`histogram_fixed_width` and `histogram_fixed_width_bins`."""

from __future__ import annotations

from truebin import _arguments
from truebin._arrays import intake, results
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import select
from truebin._backends import cpu
from truebin._bins import ranges, tensorflow_rule
from truebin._core import Binning
from truebin._float_mode import with_subnormals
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
) -> Array:
    count, team = _arguments.bin_count("nbins", nbins), thread_count(threads)
    count_type, refuse_nan = _arguments.integer_dtype(dtype), refuses_nan(nan)
    column = intake.read(values, "values")
    selection = select([column], axis=axis, nulls_as_missing=False)
    kept_shape = selection.kept_shape if rule == "exact" else ()
    bounds = ranges.read_range(
        value_range, column.type, "value_range", may_be_empty=False, kept_shape=kept_shape
    )
    if isinstance(bounds, ranges.SliceRanges):
        totals, _, _ = cpu.count_by_slice(selection, bounds, count, team, flow=True)
    else:
        binning = binning_of("histogram_fixed_width", column.type, bounds, count, rule)
        totals = cpu.count(selection, (binning,), team, flow=True)

    counts, flow = totals.bins, totals.flow
    assert flow is not None
    if refuse_nan and flow[..., cpu.MISSING].any():
        raise nan_error(column.type)
    counts[..., 0] += flow[..., cpu.BELOW]
    counts[..., -1] += flow[..., cpu.ABOVE]
    return results.converted(counts, count_type)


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
) -> Array:
    count, team = _arguments.bin_count("nbins", nbins), thread_count(threads)
    index_type, refuse_nan = _arguments.integer_dtype(dtype), refuses_nan(nan)
    column = intake.read(values, "values")
    bounds = ranges.read_shared_range(value_range, column.type, "value_range", may_be_empty=False)
    binning = binning_of("histogram_fixed_width_bins", column.type, bounds, count, rule)

    found = cpu.indices(
        select([column], nulls_as_missing=False), binning, index_type.itemsize, team
    )
    if refuse_nan and found.any_missing:
        raise nan_error(column.type)
    results.require_fit(found.lowest, found.highest, index_type, "an index")
    return found.values.view(index_type.newbyteorder("=")).astype(index_type, copy=False)


def binning_of(
    function: tensorflow_rule.Function,
    data: NumberType,
    bounds: ranges.Range,
    count: int,
    rule: object,
) -> Binning:
    if _arguments.one_of("rule", rule, "exact", "tensorflow") == "tensorflow":
        return tensorflow_rule.binning_of(function, data, bounds, count)
    return Binning.from_range(data.code, *bounds, count, False)


def refuses_nan(nan: object) -> bool:
    return _arguments.one_of("nan", nan, "raise", "omit") == "raise"


def nan_error(data: NumberType) -> ValueError:
    what = "NaN" if data.time is None else "NaT"
    return ValueError(f"values holds {what}, which has no bin; pass nan='omit' to leave it out")

"""From `value_range`, `nbins` and `rule` to the bins of the two `fixed_width` functions."""

from __future__ import annotations

from typing import Any

from truebin._arrays.number_type import NumberType
from truebin._bins import ranges, tensorflow_rule
from truebin._bins.resolve import Rule
from truebin._bins.slices import RangePerSlice
from truebin._core import Binning


def shared_binning(
    function: tensorflow_rule.Function, data: NumberType, value_range: Any, count: int, rule: str
) -> Binning:
    bounds = ranges.read_shared_range(value_range, data, "value_range", may_be_empty=False)
    if rule == "tensorflow":
        return tensorflow_rule.binning_of(function, data, bounds, count)
    return Binning.from_range(data.code, *bounds, count, False)


def binning_for_counts(
    data: NumberType, value_range: Any, count: int, rule: str, kept_shape: tuple[int, ...]
) -> Binning | RangePerSlice:
    """TensorFlow has one range for all values, and so has its rule."""
    if kept_shape and rule == "exact":
        bounds = ranges.read_range(
            value_range, data, "value_range", may_be_empty=False, kept_shape=kept_shape
        )
        if isinstance(bounds, ranges.SliceRanges):
            return RangePerSlice(data, count, Rule(), bounds)
    return shared_binning("histogram_fixed_width", data, value_range, count, rule)

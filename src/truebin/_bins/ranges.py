"""Reads a range: two numbers for all slices, or two arrays with a number for each."""

from __future__ import annotations

import math
import numbers
import sys
from typing import Any, NamedTuple

import numpy as np

from truebin._arguments import shown
from truebin._arrays import tensors
from truebin._arrays.number_type import Array, NumberType
from truebin._bins import times


class Range(NamedTuple):
    """Python floats and ints, kept apart because only a float can stand for a decimal."""

    lo: float
    hi: float


class SliceRanges(NamedTuple):
    """Contiguous float64, int64 or uint64 arrays in the shape of the kept axes."""

    lo: Array
    hi: Array


def read_range(
    given: Any,
    data: NumberType,
    argument: str = "range",
    *,
    may_be_empty: bool = True,
    kept_shape: tuple[int, ...] = (),
) -> Range | SliceRanges:
    def refuse(why: str) -> ValueError:
        return ValueError(f"{argument} is {shown(given)}, but {why}")

    try:
        lo, hi = _pair(given, data, argument)
    except TypeError:
        raise refuse("must be a vector of two numbers") from None
    bounds: Range | SliceRanges
    if isinstance(lo, np.ndarray) or isinstance(hi, np.ndarray):
        if not kept_shape:
            raise refuse("must be a vector of two numbers when no axis is kept")
        try:
            bounds = SliceRanges(_for_each_slice(lo, kept_shape), _for_each_slice(hi, kept_shape))
        except ValueError:
            raise refuse(f"its bounds must broadcast to the kept axes, {kept_shape}") from None
        finite = bool(np.isfinite(bounds.lo).all() and np.isfinite(bounds.hi).all())
        ordered = bool(np.all(bounds.lo <= bounds.hi if may_be_empty else bounds.lo < bounds.hi))
    else:
        bounds = Range(lo, hi)
        finite = abs(lo) <= sys.float_info.max and abs(hi) <= sys.float_info.max
        ordered = lo <= hi if may_be_empty else lo < hi
    if not finite:
        raise refuse("its bounds must be finite")
    if not ordered:
        raise refuse("its max must be larger than its min")
    return bounds


def read_shared_range(
    given: object, data: NumberType, argument: str = "range", *, may_be_empty: bool = True
) -> Range:
    bounds = read_range(given, data, argument, may_be_empty=may_be_empty)
    assert isinstance(bounds, Range)
    return bounds


def automatic_range(lowest: Array, highest: Array) -> Range:
    """From a measured minimum and maximum; (0, 1) where there was nothing to measure."""
    lo, hi = lowest.item(), highest.item()
    return Range(lo, hi) if lo <= hi else Range(0, 1)


def automatic_slice_ranges(lowest: Array, highest: Array) -> SliceRanges:
    empty = lowest > highest
    return SliceRanges(np.where(empty, 0, lowest), np.where(empty, 1, highest))


def _pair(given: Any, data: NumberType, argument: str) -> tuple[Any, Any]:
    # Sequences are taken apart first: as one array, a large int beside a float would be rounded.
    pair = given if isinstance(given, tuple | list) else _as_array(given)
    if len(pair) != 2:
        raise TypeError
    if data.time is None:
        return _number(pair[0]), _number(pair[1])
    lo, hi = (times.ticks(bound, data.time, argument) for bound in pair)
    return lo if lo.ndim else lo.item(), hi if hi.ndim else hi.item()


def _as_array(given: Any) -> Array:
    """NumPy takes no tensor of PyTorch's that is bfloat16 or tracks gradients."""
    return np.asarray(given.tolist() if tensors.is_torch(given) else given)


def _number(bound: Any) -> float | Array:
    if type(bound) in (int, float):
        return bound  # type: ignore[no-any-return]
    array = _as_array(bound)
    if array.dtype.kind == "O" and isinstance(bound, numbers.Number):
        return _fraction_or_decimal(bound)
    if array.dtype.kind in "biu":
        array = array.astype(np.uint64 if array.dtype.kind == "u" else np.int64)
    elif "float" in array.dtype.name:
        array = array.astype(np.float64)
    else:
        raise TypeError
    return array if array.ndim else array.item()


def _fraction_or_decimal(bound: Any) -> float:
    try:
        return int(bound) if bound == int(bound) else float(bound)
    except (OverflowError, ValueError):
        return math.nan


def _for_each_slice(bound: float | Array, kept_shape: tuple[int, ...]) -> Array:
    array = np.asarray(bound)
    if array.dtype.kind == "O":
        array = array.astype(np.float64)
    return np.broadcast_to(array, kept_shape).copy(order="C")

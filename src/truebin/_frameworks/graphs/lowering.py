"""Carries out a call with a framework's own operations, wherever its tensors are."""

from __future__ import annotations

import math

import numpy as np

from truebin import _errors
from truebin._arrays.number_type import NumberType
from truebin._frameworks.graphs import keys, locate, results
from truebin._frameworks.graphs.call import COUNTS, EDGES, INDICES, SLOTS, Call, Operands, Tensor
from truebin._frameworks.graphs.locate import as_tensor
from truebin._frameworks.graphs.ops import Ops


def lower(ops: Ops, call: Call, operands: Operands) -> list[Tensor]:
    if not ops.can_raise:
        results.require_room(ops, call, operands)
    data = NumberType(ops.spec(operands.values).dtype)
    space = keys.KeySpace.of(data)
    found = keys.keyed(ops, operands.values, space)
    table = locate.table_for(ops, call, operands, space, found)
    if call.function == EDGES:
        return [_for_each_slice(ops, call, found.keys, one) for one in (table.edges, table.widths)]

    bins = locate.places(ops, call, space, found, table) - 1
    counted = found.is_number
    if call.clamps:
        bins = ops.clip(bins, 0, call.bins - 1)
        if call.nan == "raise" and counted is not None:
            ops.require(counted, _errors.nan_in_values())
    else:
        inside = (bins >= 0) & (bins < call.bins)
        counted = inside if counted is None else counted & inside
        if operands.where is not None:
            counted = counted & as_tensor(ops, operands.where)

    if counted is not None:
        bins = ops.where(counted, bins, -1 if call.function == INDICES else call.bins)
    if call.function == INDICES:
        return [_narrowed(ops, bins, call.dtype, "an index")]
    slots = bins
    if call.axis is not None:
        numbers = locate.slice_numbers(ops, call.axis, call.kept(ops.sizes(bins)))
        slots = numbers * (call.bins + 1) + ops.cast(bins, "int64")
    if call.function == SLOTS:
        return [ops.cast(slots, call.dtype)]

    totals = _totals(ops, call, slots, operands.weights)
    if call.density:
        totals = densities(ops, ops.cast(totals, ops.widest_float), as_tensor(ops, table.widths))
    counts = _narrowed(ops, totals, call.dtype, "a count")
    if call.function == COUNTS:
        return [counts]
    return [counts, _for_each_slice(ops, call, found.keys, table.edges)]


def sums(ops: Ops, call: Call, slots: Tensor, weights: Tensor) -> Tensor:
    """The weights in each bin of each slice, in their own type."""
    shape = (*call.kept(() if call.axis is None else ops.sizes(slots)), call.bins + 1)
    flat = ops.tally(slots, weights, math.prod(shape))
    return ops.reshape(flat, shape)[..., :-1]


def densities(ops: Ops, totals: Tensor, widths: Tensor) -> Tensor:
    return totals / ops.broadcast(widths, ops.sizes(totals)) / ops.sum_last(totals)


def _for_each_slice(ops: Ops, call: Call, values: Tensor, rows: Tensor) -> Tensor:
    """A vector that all slices share stays a vector."""
    rows = as_tensor(ops, rows)
    if len(rows.shape) == 1:
        return rows
    return ops.broadcast(rows, [*call.kept(ops.sizes(values)), rows.shape[-1]])


def _totals(ops: Ops, call: Call, slots: Tensor, weights: Tensor | None) -> Tensor:
    if weights is None:
        return sums(ops, call, slots, ops.constant(np.ones((), np.int64)))
    weights = as_tensor(ops, weights)
    type_name = ops.spec(weights).dtype
    if "float" in type_name:
        return sums(ops, call, slots, ops.cast(weights, ops.widest_float))
    if not type_name.endswith("64"):
        return sums(ops, call, slots, ops.cast(weights, "int64"))

    # The halves of 64-bit weights cannot overflow, and show whether their whole does.
    whole = ops.bitcast(weights, "int64")
    upper = whole // 2**32 if type_name == "int64" else (whole // 2**32) & (2**32 - 1)
    low = sums(ops, call, slots, whole & (2**32 - 1))
    high = sums(ops, call, slots, upper) + low // 2**32
    fits = (high >= -(2**31)) & (high < 2**31)
    ops.require(fits, _errors.weights_overflow())
    return ops.where(fits, high * 2**32 + (low & (2**32 - 1)), -(2**63))


def _narrowed(ops: Ops, wide: Tensor, dtype: str, what: str) -> Tensor:
    """Where the graph cannot raise, what does not fit becomes the lowest number of the type."""
    source = np.dtype(ops.spec(wide).dtype)
    narrow = ops.cast(wide, dtype)
    if source == dtype or (source.kind == "i" and np.can_cast(source, dtype) and "int" in dtype):
        return narrow
    error = OverflowError(f"{what} does not fit dtype {dtype}")
    if source.kind == "f":
        was_finite = abs(wide) < math.inf
        ops.require((abs(narrow) < math.inf) | ~was_finite, error)
    elif "float" in dtype:
        ops.require(ops.cast(narrow, source.name) == wide, error)
    else:
        own, other = np.iinfo(source), np.iinfo(dtype)
        lowest, highest = max(own.min, other.min), min(own.max, other.max)
        fits = (wide >= lowest) & (wide <= highest)
        ops.require(fits, error)
        return ops.cast(ops.where(fits, wide, lowest), dtype)
    return narrow

"""Sums weights into bins with a framework's own operations, and takes gradients back from them."""

from __future__ import annotations

import math

import numpy as np

from truebin import _errors
from truebin._executors.lowered.locate import slice_numbers
from truebin._executors.lowered.ops import Ops, Tensor


def slots(ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int) -> Tensor:
    """Returns each value's place in flattened sums with a spare bin, `count`, in each slice."""
    if not kept:
        return bins
    sizes = ops.sizes(bins)
    numbers = slice_numbers(ops, len(sizes), kept, [sizes[axis] for axis in kept])
    return numbers * (count + 1) + ops.cast(bins, ops.available("int64"))


def in_own_type(
    ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int, weights: Tensor
) -> Tensor:
    """Sums the weights in each bin of each slice."""
    shape = (*(ops.sizes(bins)[axis] for axis in kept), count + 1)
    flat = ops.tally(slots(ops, bins, kept, count), weights, math.prod(shape))
    return ops.reshape(flat, shape)[..., :-1]


def exact(
    ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int, weights: Tensor | None
) -> Tensor:
    """Sums them as the core does: integers without wrapping, and floats in float64."""

    def summed(each: Tensor) -> Tensor:
        return in_own_type(ops, bins, kept, count, each)

    if weights is None:
        return summed(ops.constant(np.ones((), np.int64)))
    type_name = ops.outline(weights).dtype
    if "float" in type_name:
        return summed(ops.cast(weights, ops.available("float64")))
    if not type_name.endswith("64"):
        return summed(ops.cast(weights, "int64"))

    # The halves of 64-bit weights cannot overflow, and show whether their whole does.
    whole = ops.bitcast(weights, "int64")
    upper = whole // 2**32 if type_name == "int64" else (whole // 2**32) & (2**32 - 1)
    low = summed(whole & (2**32 - 1))
    high = summed(upper) + low // 2**32
    fits = (high >= -(2**31)) & (high < 2**31)
    ops.require(fits, _errors.weights_overflow())
    return ops.where(fits, high * 2**32 + (low & (2**32 - 1)), -(2**63))


def densities(ops: Ops, sums: Tensor, widths: Tensor) -> Tensor:
    return sums / ops.broadcast(widths, ops.sizes(sums)) / ops.sum_last(sums)

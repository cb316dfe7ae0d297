"""Sums weights into bins with a framework's own operations, and takes gradients back from them."""

from __future__ import annotations

import math
from collections.abc import Sequence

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
    return with_spare(ops, bins, kept, count, weights)[..., :-1]


def with_spare(
    ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int, weights: Tensor | None
) -> Tensor:
    """Sums the weights or counts the values, also in each slice's spare bin."""
    shape = (*(ops.sizes(bins)[axis] for axis in kept), count + 1)
    each, length = slots(ops, bins, kept, count), math.prod(shape)
    flat = ops.count(each, length) if weights is None else ops.tally(each, weights, length)
    return ops.reshape(flat, shape) if kept else flat


def exact(ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int, weights: Tensor) -> Tensor:
    """Sums weights as the core does: integers without wrapping, and floats in float64."""

    def summed(each: Tensor) -> Tensor:
        return in_own_type(ops, bins, kept, count, each)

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


def as_grid(ops: Ops, sums: Tensor, counts: Sequence[int]) -> Tensor:
    """Gives each dimension an axis, in place of the last."""
    return sums if len(counts) == 1 else ops.reshape(sums, [*ops.sizes(sums)[:-1], *counts])


def as_rows(ops: Ops, grid: Tensor, dimensions: int) -> Tensor:
    """Undoes `as_grid`."""
    sizes = ops.sizes(grid)
    return ops.reshape(grid, [*sizes[:-dimensions], math.prod(sizes[-dimensions:])])


def densities(ops: Ops, grid: Tensor, widths: Sequence[Tensor]) -> Tensor:
    """Divides by the widths along each of the last axes, and by the total."""
    result = grid
    for index, along in enumerate(widths):
        upright = ops.reshape(along, [*ops.sizes(along), *[1] * (len(widths) - 1 - index)])
        result = result / ops.broadcast(upright, ops.sizes(grid))
    return result / ops.sum_last(grid, len(widths))

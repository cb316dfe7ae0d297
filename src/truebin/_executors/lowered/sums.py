"""Sums weights into bins with a framework's own operations, and makes densities of the sums.

In this module `bins` holds each value's index among the flattened bins, and `count` is the number
of bins. The index `count` stands for a spare bin, which takes the values that are not counted.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from truebin import _errors
from truebin._executors.lowered.locate import slice_numbers
from truebin._executors.lowered.ops import Ops, Tensor


def flat_indices(ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int) -> Tensor:
    """Returns each value's index in the flattened sums of all slices, each with its spare bin."""
    if not kept:
        return bins
    sizes = ops.sizes(bins)
    numbers = slice_numbers(ops, len(sizes), kept, [sizes[axis] for axis in kept])
    return numbers * (count + 1) + ops.cast(bins, ops.available("int64"))


def in_own_type(
    ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int, weights: Tensor
) -> Tensor:
    """Sums the weights in each bin of each slice, in the type of the weights."""
    return with_spare(ops, bins, kept, count, weights)[..., :-1]


def with_spare(
    ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int, weights: Tensor | None
) -> Tensor:
    """Sums the weights in each bin of each slice, the spare bin included. None counts values."""
    shape = (*(ops.sizes(bins)[axis] for axis in kept), count + 1)
    indices = flat_indices(ops, bins, kept, count)
    length = math.prod(shape)
    flat = ops.count(indices, length) if weights is None else ops.tally(indices, weights, length)
    return ops.reshape(flat, shape) if kept else flat


def exact(ops: Ops, bins: Tensor, kept: tuple[int, ...], count: int, weights: Tensor) -> Tensor:
    """Sums weights as the core does: integers without wrapping, and floats in float64."""

    def summed(terms: Tensor) -> Tensor:
        return in_own_type(ops, bins, kept, count, terms)

    type_name = ops.outline(weights).dtype
    if "float" in type_name:
        return summed(ops.cast(weights, ops.available("float64")))
    if not type_name.endswith("64"):
        return summed(ops.cast(weights, "int64"))

    # The upper and the lower 32 bits of the weights are summed separately. Those two sums show
    # whether the whole sum overflows int64. If nothing can raise, it becomes the lowest int64.
    whole = ops.bitcast(weights, "int64")
    upper = whole // 2**32 if type_name == "int64" else (whole // 2**32) & (2**32 - 1)
    low = summed(whole & (2**32 - 1))
    high = summed(upper) + low // 2**32
    fits = (high >= -(2**31)) & (high < 2**31)
    ops.require(fits, _errors.weights_overflow())
    return ops.where(fits, high * 2**32 + (low & (2**32 - 1)), -(2**63))


def as_grid(ops: Ops, sums: Tensor, counts: Sequence[int]) -> Tensor:
    """Splits the last axis, of flattened bins, into an axis for each dimension's bins."""
    return sums if len(counts) == 1 else ops.reshape(sums, [*ops.sizes(sums)[:-1], *counts])


def as_rows(ops: Ops, grid: Tensor, dimensions: int) -> Tensor:
    """Undoes `as_grid`."""
    sizes = ops.sizes(grid)
    return ops.reshape(grid, [*sizes[:-dimensions], math.prod(sizes[-dimensions:])])


def densities(ops: Ops, grid: Tensor, widths: Sequence[Tensor]) -> Tensor:
    """Divides sums by the widths of their bins along each dimension, and by the slice's total."""
    result = grid
    for index, along in enumerate(widths):
        upright = ops.reshape(along, [*ops.sizes(along), *[1] * (len(widths) - 1 - index)])
        result = result / ops.broadcast(upright, ops.sizes(grid))
    return result / ops.sum_last(grid, len(widths))

"""Turns values into integers that sort as they do.

TensorFlow and XLA take subnormal numbers for zero when they compare floats, and XLA may skip a
rounding to 16 bits. Neither can happen to the bits themselves.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._executors.lowered.ops import Ops, Tensor

_TOP_BIT = np.uint64(2**63)


class KeySpace(NamedTuple):
    """A float's key is its distance from zero, counted in values of `floats`."""

    data: NumberType
    dtype: str
    floats: np.dtype[Any] | None = None

    @classmethod
    def of(cls, data: NumberType) -> KeySpace:
        dtype = "int64" if data.name.endswith("64") or data.name == "uint32" else "int32"
        if not data.is_float:
            return cls(data, dtype)
        is_own = data.name in ("float16", "float64")
        return cls(data, dtype, np.dtype(data.name if is_own else "float32"))

    @property
    def highest(self) -> int:
        return int(np.iinfo(self.dtype).max)

    @property
    def infinity(self) -> int:
        assert self.floats is not None
        return int(_bits_of(np.array(np.inf, self.floats)))

    @property
    def smallest_normal(self) -> int:
        assert self.floats is not None
        return int(_bits_of(np.array(np.finfo(self.floats).smallest_normal)))

    def of_thresholds(self, thresholds: Array) -> Array:
        """Returns the lowest key that reaches each, without those that no key reaches."""
        if self.floats is not None:
            with np.errstate(over="ignore", under="ignore"):
                near = thresholds.astype(self.floats)
            distance = _bits_of(np.abs(near)).astype(self.dtype)
            return np.where(near < 0, -distance, distance) + (near < thresholds)
        if thresholds.dtype.kind == "f":  # The core keeps small integers as floats.
            shift = np.iinfo(np.int64).min if self.data.name == "uint64" else 0
            thresholds = thresholds.astype(np.int64) + np.int64(shift)
        reachable = thresholds[thresholds <= self.highest]
        return np.maximum(reachable, -self.highest - 1).astype(self.dtype)

    def numbers(self, keys: Array) -> Array:
        """Converts keys to float64, int64 or uint64. Those past infinity give infinity."""
        if self.floats is None:
            wide = keys.astype(np.int64)
            return (
                np.asarray(wide.view(np.uint64) ^ _TOP_BIT) if self.data.name == "uint64" else wide
            )
        distance = np.abs(np.clip(keys, -self.infinity, self.infinity))
        size = distance.astype(f"i{self.floats.itemsize}").view(self.floats).astype(np.float64)
        return np.asarray(np.where(keys < 0, -size, size))


class Keyed(NamedTuple):
    keys: Tensor
    # The keys' values, and exactly so for floats other than float16. For that, XLA may hand over
    # the value from before it was rounded.
    roughly: Tensor
    is_number: Tensor | None = None  # False for NaN; None where there can be none.


def keyed(ops: Ops, values: Tensor, space: KeySpace, absolute: bool) -> Keyed:
    """With `absolute`, the space is that of the magnitudes."""
    name = space.data.name
    if absolute and ops.outline(values).dtype.startswith("int"):
        wide = ops.cast(values, space.dtype)
        # Where the lowest int64 wraps to itself, its bits are those of its magnitude.
        sizes = ops.where(wide < 0, -wide, wide)
        if name != "uint64":
            return Keyed(sizes, sizes)
        return Keyed(sizes ^ (-space.highest - 1), abs(ops.cast(wide, ops.available("float64"))))
    if name == "uint64":
        return Keyed(ops.bitcast(values, "int64") ^ (-space.highest - 1), values)
    if space.floats is None:
        keys = ops.cast(values, space.dtype)
        return Keyed(keys, keys)

    if name.startswith("float8"):
        bits = ops.float32_bits(values)
    elif name.endswith("16"):
        bits = ops.cast(ops.bitcast(values, "int16"), "int32")
        bits = bits * 2**16 if name == "bfloat16" else bits
    else:
        bits = ops.bitcast(values, space.dtype)
    distance = bits & (2 ** (8 * space.floats.itemsize - 1) - 1)
    keys = distance if absolute else distance * ops.sign(bits)
    if name == "float16":
        roughly = abs(values) if absolute else values
    else:
        roughly = ops.bitcast(distance if absolute else bits, space.floats.name)
    return Keyed(keys, roughly, distance <= space.infinity)


def lifted(ops: Ops, floats: Tensor, space: KeySpace) -> Tensor:
    """Makes the subnormal numbers below zero normal, so that no flushing takes them for zero."""
    # As signed integers they follow -0.0, the lowest, which the subtraction wraps out of the way.
    floor = space.smallest_normal - space.highest - 2
    raised = ops.clip(ops.bitcast(floats, space.dtype) - 1, floor, space.highest) + 1
    return ops.bitcast(raised, ops.outline(floats).dtype)


def _bits_of(floats: Array) -> Array:
    return floats.view(f"i{floats.itemsize}")

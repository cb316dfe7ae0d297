"""Turns values into keys: integers that sort in the same order as the values.

Comparing floats would not be exact. TensorFlow and XLA take subnormal numbers for zero in a
comparison, and XLA may skip a rounding to 16 bits. Neither can happen to the bits themselves.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._executors.lowered.ops import Ops, Tensor

_TOP_BIT = np.uint64(2**63)


class KeySpace(NamedTuple):
    """The mapping from the values of one number type to their keys.

    An integer is its own key, except that a uint64 is lowered by 2**63 to fit int64. A float's key
    is its signed distance from zero, counted in representable values of the type `floats`. So both
    zeros have the key 0, and the keys of NaN lie beyond those of the infinities.
    """

    data: NumberType
    dtype: str  # Of the keys.
    floats: np.dtype[Any] | None = None  # Narrow floats but float16 are widened to float32.

    @classmethod
    def of(cls, data: NumberType) -> KeySpace:
        dtype = "int64" if data.name.endswith("64") or data.name == "uint32" else "int32"
        if not data.is_float:
            return cls(data, dtype)
        floats = data.name if data.name in ("float16", "float64") else "float32"
        return cls(data, dtype, np.dtype(floats))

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
        """Returns the lowest key that reaches each of the core's thresholds.

        Thresholds that no key reaches are left out.
        """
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
        """Converts keys to float64, int64 or uint64 values. A key past infinity is infinity."""
        if self.floats is None:
            wide = keys.astype(np.int64)
            if self.data.name == "uint64":
                return np.asarray(wide.view(np.uint64) ^ _TOP_BIT)
            return wide
        distance = np.abs(np.clip(keys, -self.infinity, self.infinity))
        magnitude = distance.astype(f"i{self.floats.itemsize}").view(self.floats).astype(np.float64)
        return np.asarray(np.where(keys < 0, -magnitude, magnitude))


class Keyed(NamedTuple):
    """The keys of a tensor's values, with the values in a form that arithmetic can use."""

    keys: Tensor
    # The numbers that the keys stand for. Floats are exact, except for float16, where XLA may hand
    # over the value from before it was rounded to 16 bits.
    roughly: Tensor
    is_number: Tensor | None = None  # False for NaN; None where there can be none.


def keyed(ops: Ops, values: Tensor, space: KeySpace, absolute: bool) -> Keyed:
    """Computes the keys of a tensor's values.

    With `absolute` the keys are those of the magnitudes, and `space` must be for their type.
    """
    if space.floats is None:
        return _keyed_integers(ops, values, space, absolute)
    name = space.data.name
    if name.startswith("float8"):
        bits = ops.float32_bits(values)
    elif name.endswith("16"):
        bits = ops.cast(ops.bitcast(values, "int16"), "int32")
        if name == "bfloat16":  # Its bits are the upper half of a float32's.
            bits = bits * 2**16
    else:
        bits = ops.bitcast(values, space.dtype)
    distance = bits & (2 ** (8 * space.floats.itemsize - 1) - 1)
    keys = distance if absolute else distance * ops.sign(bits)
    if name == "float16":
        roughly = abs(values) if absolute else values
    else:
        roughly = ops.bitcast(distance if absolute else bits, space.floats.name)
    return Keyed(keys, roughly, distance <= space.infinity)


def _keyed_integers(ops: Ops, values: Tensor, space: KeySpace, absolute: bool) -> Keyed:
    is_uint64 = space.data.name == "uint64"
    top_bit = -space.highest - 1
    if absolute and ops.outline(values).dtype.startswith("int"):
        wide = ops.cast(values, space.dtype)
        # Negating the lowest int64 leaves it as it is, and its bits are those of its magnitude.
        magnitudes = ops.where(wide < 0, -wide, wide)
        if not is_uint64:
            return Keyed(magnitudes, magnitudes)
        return Keyed(magnitudes ^ top_bit, abs(ops.cast(wide, ops.available("float64"))))
    if is_uint64:
        return Keyed(ops.bitcast(values, "int64") ^ top_bit, values)
    keys = ops.cast(values, space.dtype)
    return Keyed(keys, keys)


def lifted(ops: Ops, floats: Tensor, space: KeySpace) -> Tensor:
    """Replaces each negative subnormal float by the negative normal number nearest to zero.

    A framework that flushes subnormal numbers would otherwise take them for zero, and count them
    above a threshold at zero.
    """
    # Read as signed integers, -0.0 is the lowest number and the negative subnormals come next.
    # Subtracting 1 wraps -0.0 to the highest integer, where the clip leaves it alone.
    floor = space.smallest_normal - space.highest - 2
    raised = ops.clip(ops.bitcast(floats, space.dtype) - 1, floor, space.highest) + 1
    return ops.bitcast(raised, ops.outline(floats).dtype)


def _bits_of(floats: Array) -> Array:
    return floats.view(f"i{floats.itemsize}")

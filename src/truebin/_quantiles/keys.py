"""Defines `Keys`: signed integers in the order of one type's values, as the core makes them."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array


class Span(NamedTuple):
    """A span is the 2**bits keys from the first one on."""

    first: int
    bits: int


class Keys(NamedTuple):
    carrier: np.dtype[Any]  # The type of 32 or 64 bits whose keys these are.
    first: int  # All keys lie within 2**bits from this one.
    bits: int
    limits: tuple[int, int]  # The lowest and highest key of a value that is not NaN or NaT.

    def values(self, keys: Array) -> Array:
        """Converts keys to the numbers that they stand for."""
        signed = np.dtype(f"i{self.carrier.itemsize}")
        bits, ends = keys.astype(signed), np.iinfo(signed)
        if self.carrier.kind == "f":
            floats = np.where(bits < 0, bits ^ signed.type(ends.max), bits).view(self.carrier)
            floats += 0  # Of the two zeros, the positive one.
            return floats
        if self.carrier.kind == "u":
            bits ^= signed.type(ends.min)
        return bits.view(self.carrier)

    def within(self, bounds: tuple[Any, Any] | None) -> tuple[int, int]:
        """Returns the limits for the finite values between two bounds. None lets infinities in."""
        if bounds is None:
            return self.limits
        lowest, highest = self.limits
        if self.carrier.kind == "f":
            lo, hi = self._float_key(bounds[0], 1), self._float_key(bounds[1], -1)
            return max(lo, lowest + 1), min(hi, highest - 1)
        offset = self.first if self.carrier.kind == "u" else 0
        lo, hi = (
            math.ceil(max(bounds[0], -(2**65))) + offset,
            math.floor(min(bounds[1], 2**65)) + offset,
        )
        lo, hi = max(lo, lowest), min(hi, highest)
        return (lo, hi) if lo <= hi else (highest, lowest)

    def span(self, bounds: tuple[Any, Any] | None) -> Span:
        """Returns a short span that holds the keys of all values `within` the bounds."""
        if bounds is None:
            return Span(self.first, self.bits)
        lowest, highest = self.within(bounds)
        return Span(lowest, max(highest - lowest, 1).bit_length())

    def _float_key(self, bound: Any, inward: int) -> int:
        """Finds the outermost key whose value does not lie beyond a bound."""
        with np.errstate(over="ignore", under="ignore"):
            near = np.array(float(bound)).astype(self.carrier)
        if float(near) == bound == 0:
            return -1 if inward > 0 else 0
        bits = int(near.view(f"i{self.carrier.itemsize}"))
        key = bits if bits >= 0 else self.first - 1 - bits
        is_beyond = float(near) < bound if inward > 0 else float(near) > bound
        return key + inward if is_beyond else key


@cache
def keys_of(type_name: str) -> Keys:
    if "float" in type_name:
        carrier = np.dtype(np.float64 if type_name == "float64" else np.float32)
        bits, infinity = (
            8 * carrier.itemsize,
            int(np.array(np.inf, carrier).view(f"i{carrier.itemsize}")),
        )
        return Keys(carrier, -(2 ** (bits - 1)), bits, (-infinity - 1, infinity))
    own = np.iinfo(type_name.replace("time", "int").replace("bool", "uint8"))
    first = own.min if own.bits < 32 else -(2 ** (own.bits - 1))
    carrier = np.dtype(np.int32) if own.bits < 32 else own.dtype
    return Keys(
        carrier, first, own.bits, (first + (type_name == "time64"), first + 2**own.bits - 1)
    )

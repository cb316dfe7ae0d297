"""Maps values to *keys*: signed integers that sort as the values do, as the core makes them.

A search for a rank can then treat all number types alike, and settle a key a few bits at a time.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array


class Span(NamedTuple):
    """A span is the `2**bits` consecutive keys that start at `first`."""

    first: int
    bits: int


class Keys(NamedTuple):
    """Describes the keys of one number type."""

    carrier: np.dtype[Any]  # The type of 32 or 64 bits to which the values are widened first.
    first: int  # All keys lie among the 2**bits that start here.
    bits: int
    limits: tuple[int, int]  # The lowest and highest key of a value that is not NaN or NaT.

    def values(self, keys: Array) -> Array:
        """Converts keys to the numbers that they stand for."""
        signed = np.dtype(f"i{self.carrier.itemsize}")
        bits = keys.astype(signed)
        ends = np.iinfo(signed)
        if self.carrier.kind == "f":
            floats = np.where(bits < 0, bits ^ signed.type(ends.max), bits).view(self.carrier)
            floats += 0  # Turns -0.0 into 0.0.
            return floats
        if self.carrier.kind == "u":
            bits ^= signed.type(ends.min)
        return bits.view(self.carrier)

    def within(self, bounds: tuple[Any, Any] | None) -> tuple[int, int]:
        """Returns the lowest and highest key of the finite values between two bounds.

        Without bounds, the infinities are included. If no value fits, the lowest is above the
        highest.
        """
        if bounds is None:
            return self.limits
        lowest, highest = self.limits
        if self.carrier.kind == "f":
            lo, hi = self._float_key(bounds[0], inward=1), self._float_key(bounds[1], inward=-1)
            return max(lo, lowest + 1), min(hi, highest - 1)
        offset = self.first if self.carrier.kind == "u" else 0
        # The limit of 2**65 makes an infinite bound finite.
        lo = max(math.ceil(max(bounds[0], -(2**65))) + offset, lowest)
        hi = min(math.floor(min(bounds[1], 2**65)) + offset, highest)
        return (lo, hi) if lo <= hi else (highest, lowest)

    def span(self, bounds: tuple[Any, Any] | None) -> Span:
        """Returns a short span that holds the keys of all values `within` the bounds."""
        if bounds is None:
            return Span(self.first, self.bits)
        lowest, highest = self.within(bounds)
        return Span(lowest, max(highest - lowest, 1).bit_length())

    def _float_key(self, bound: Any, inward: int) -> int:
        """Returns the outermost key whose value does not lie beyond a bound.

        `inward` is 1 for a lower bound, and -1 for an upper bound.
        """
        with np.errstate(over="ignore", under="ignore"):
            near = np.array(float(bound)).astype(self.carrier)
        if float(near) == bound == 0:
            return -1 if inward > 0 else 0  # Includes both zeros: the key of -0.0 is -1.
        bits = int(near.view(f"i{self.carrier.itemsize}"))
        key = bits if bits >= 0 else self.first - 1 - bits
        is_beyond = float(near) < bound if inward > 0 else float(near) > bound
        return key + inward if is_beyond else key


@cache
def keys_of(type_name: str) -> Keys:
    """Describes the keys of the number type with this name."""
    if "float" in type_name:
        carrier = np.dtype(np.float64 if type_name == "float64" else np.float32)
        bits = 8 * carrier.itemsize
        infinity = int(np.array(np.inf, carrier).view(f"i{carrier.itemsize}"))
        return Keys(carrier, -(2 ** (bits - 1)), bits, (-infinity - 1, infinity))
    info = np.iinfo(type_name.replace("time", "int").replace("bool", "uint8"))
    first = info.min if info.bits < 32 else -(2 ** (info.bits - 1))
    carrier = np.dtype(np.int32) if info.bits < 32 else info.dtype
    lowest = first + 1 if type_name == "time64" else first  # The lowest int64 is NaT.
    return Keys(carrier, first, info.bits, (lowest, first + 2**info.bits - 1))

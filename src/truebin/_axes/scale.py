"""Works out how the values of each number type meet an endless row of true edges.

Each edge is rounded by itself, so a value's bin never depends on what else is in the data. It is
rounded to float32 for float32 data, and else to float64, unless that type's numbers lie as far
apart there as the edges do. Integers meet the true edges from 2**53 on.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from truebin._arrays.number_type import Array, NumberType

_BLOCK, _MOST_IN_BLOCKS, _STRETCH = 256, 2**14, 2**16
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class Scale(Hashable, Protocol):
    """A scale is an endless row of true edges, which ascend with their numbers."""

    def ratios(self, start: int, stop: int) -> tuple[Array, Array]:
        """Returns numerators and denominators: int64 below 2**53, or else Python's integers."""

    def is_wider_than(self, spacings: Array, edges: Array) -> Array:
        """Tells for each edge whether the bins on both its sides are wider than its spacing."""

    def number_near(self, value: float) -> int:
        """Returns the number of an edge within a few of the value."""


class Marks(NamedTuple):
    """Marks are edges as one type meets them. `floor` and `ceiling` are float64 or integers."""

    nearest: Array
    floor: Array
    ceiling: Array

    @staticmethod
    def joined(parts: Sequence[Marks]) -> Marks:
        return (
            parts[0] if len(parts) == 1 else Marks(*map(np.concatenate, zip(*parts, strict=True)))
        )

    def between(self, start: int, stop: int) -> Marks:
        return Marks(*(one[start:stop] for one in self))

    def thresholds(self, right: bool) -> Array:
        """Returns the lowest value past each edge."""
        if not right:
            return self.ceiling
        with np.errstate(all="ignore"):
            return (
                np.nextafter(self.floor, np.inf) if self.floor.dtype.kind == "f" else self.floor + 1
            )


def marks(scale: Scale, first: int, last: int, name: str) -> Marks:
    name = _meeting_type(name)
    if last - first > _MOST_IN_BLOCKS:
        starts = range(first, last + 1, _STRETCH)
        return Marks.joined(
            [_marks(scale, at, min(at + _STRETCH, last + 1), name) for at in starts]
        )
    blocks = [_block(scale, index, name) for index in range(first // _BLOCK, last // _BLOCK + 1)]
    return Marks.joined(blocks).between(first % _BLOCK, first % _BLOCK + last - first + 1)


def bin_of(scale: Scale, value: float, name: str, right: bool) -> int:
    """Returns the number of the lower edge of the bin in which a value of that type falls."""
    name = _meeting_type(name)
    if name == "int64" and value % 1:  # The extreme of columns of several types.
        name = "float64"
    block = scale.number_near(value) // _BLOCK
    while not (reached := bisect_right(_thresholds(scale, block, name, right), value)):
        block -= 1
    while reached == _BLOCK and (
        more := bisect_right(_thresholds(scale, block + 1, name, right), value)
    ):
        block, reached = block + 1, more
    return block * _BLOCK + reached - 1


def edges_around(
    scale: Scale, lowest: float, highest: float, data: NumberType, right: bool
) -> tuple[int, int]:
    """Returns the numbers of the outer edges of the bins that hold values with these extremes."""
    if not data.mixed:
        return bin_of(scale, lowest, data.name, right), bin_of(scale, highest, data.name, right) + 1
    each = [edges_around(scale, lowest, highest, one, right) for one in data.mixed]
    return min(first for first, _ in each), max(last for _, last in each)


def edge_at_or_below(scale: Scale, bound: float, data: NumberType) -> int:
    return bin_of(scale, bound, _type_of_bound(bound, data), False)


def edge_at_or_above(scale: Scale, bound: float, data: NumberType) -> int:
    return bin_of(scale, bound, _type_of_bound(bound, data), True) + 1


def is_unrounded(scale: Scale, nearest: Array, name: str) -> Array:
    """Tells which edges a type meets as they truly are. Takes the float64 nearest to each."""
    with np.errstate(all="ignore"):
        is_too_fine = ~scale.is_wider_than(_spacings(nearest), nearest)
    return is_too_fine if "float" in name else is_too_fine | (abs(nearest) >= 2**53)


def _type_of_bound(bound: float, data: NumberType) -> str:
    """Returns the type in which a bound meets the edges: the data's if that can hold it."""
    is_single = abs(bound) <= _LARGEST_SINGLE and float(np.float32(bound)) == bound
    if is_single and data.name == "float32":
        return "float32"
    is_whole = float(bound) != bound or (not data.is_float and abs(bound) <= 2**64)
    return "int64" if is_whole else "float64"


def _meeting_type(name: str) -> str:
    return name if name == "float32" else "float64" if "float" in name else "int64"


# Scales are tuples, so those of two classes can be equal.
@lru_cache(maxsize=256, typed=True)
def _block(scale: Scale, index: int, name: str) -> Marks:
    return _marks(scale, index * _BLOCK, (index + 1) * _BLOCK, name)


@lru_cache(maxsize=256, typed=True)
def _thresholds(scale: Scale, index: int, name: str, right: bool) -> list[Any]:
    return _block(scale, index, name).thresholds(right).tolist()  # type: ignore[no-any-return]


def _marks(scale: Scale, start: int, stop: int, name: str) -> Marks:
    numerators, denominators = np.broadcast_arrays(*scale.ratios(start, stop))

    def toward_truth(chosen: Array) -> Array:
        """Returns the next float64 on the true edge's side of those, or the same if exact."""
        ratios = numerators[chosen].tolist(), denominators[chosen].tolist()
        return np.array(list(map(_next_toward, nearest[chosen].tolist(), *ratios)))

    with np.errstate(all="ignore"):
        nearest = _quotients(numerators, denominators)
        is_exact = is_unrounded(scale, nearest, name)
        if name == "int64":
            rounded = np.where(is_exact, 0, nearest)
            floor, ceiling = np.floor(rounded).astype(np.int64), np.ceil(rounded).astype(np.int64)
            if is_exact.any():
                floor = np.where(is_exact, numerators // denominators, floor)
                ceiling = np.where(is_exact, -(-numerators // denominators), ceiling)
            return Marks(nearest, floor, ceiling)

        other = nearest.copy()
        other[is_exact] = toward_truth(is_exact)
        if name == "float32":
            single = nearest.astype(np.float32)
            # Rounding twice goes wrong only from a point halfway between two float32.
            mirrored = 2 * nearest - single
            is_halfway = (mirrored != single) & (mirrored.astype(np.float32) == mirrored)
            single[is_halfway] = toward_truth(is_halfway)
            is_single = scale.is_wider_than(_spacings(single), nearest)
            nearest, other = np.where(is_single, single, (nearest, other))
    return Marks(nearest + 0, np.minimum(nearest, other), np.maximum(nearest, other))


def _spacings(floats: Array) -> Array:
    """Returns NumPy's as float64, but a finite one for the largest float too."""
    sizes, largest = abs(floats), np.finfo(floats.dtype).max
    inner = np.where(sizes == largest, np.nextafter(sizes, 0), sizes)
    return np.asarray(np.spacing(inner), np.float64)


def _quotients(numerators: Array, denominators: Array) -> Array:
    """Divides with one rounding, which both NumPy's small integers and Python's do."""
    try:
        return np.asarray(numerators / denominators, np.float64)
    except OverflowError:
        return np.array(list(map(_quotient, numerators, denominators)))


def _quotient(numerator: int, denominator: int) -> float:
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def _next_toward(nearest: float, numerator: int, denominator: int) -> float:
    if math.isinf(nearest):
        return math.nextafter(nearest, 0)
    top, bottom = nearest.as_integer_ratio()
    excess = numerator * bottom - top * denominator
    return math.nextafter(nearest, math.inf if excess > 0 else -math.inf) if excess else nearest

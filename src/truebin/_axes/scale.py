"""Rounds the edges of a ladder for each number type, and finds the bin of a single value.

A `Scale` gives the true edges of a ladder, as fractions. Each edge is rounded by itself, so a
value's bin never depends on what else is in the data:

- An edge is rounded to float32 for float32 data, and to float64 for all other data.
- It is not rounded to a type whose numbers lie at least as far apart there as the edges do. float32
  data then uses the float64 edge, and if float64 is too coarse as well, values are compared with
  the true edge.
- From 2**53 on, integers are always compared with the true edges.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from truebin._arrays.number_type import Array, NumberType

_BLOCK = 256  # Edges are rounded and cached in blocks of this many.
_MOST_IN_BLOCKS = 2**14  # The edges of more bins than this are not cached.
_STRETCH = 2**16  # They are then rounded this many at a time.
_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class Scale(Hashable, Protocol):
    """A scale is an endless row of true edges, numbered by the integers in ascending order."""

    def ratios(self, start: int, stop: int) -> tuple[Array, Array]:
        """Returns the numerators and denominators of the edges numbered `range(start, stop)`.

        The arrays are int64 only if all their numbers are exact in float64, and else hold Python's
        integers.
        """

    def is_wider_than(self, spacings: Array, edges: Array) -> Array:
        """Tells for each edge whether the bins on both its sides are wider than its spacing.

        The spacing of an edge is the distance between neighbouring floats there.
        """

    def number_near(self, value: float) -> int:
        """Returns the number of an edge that is at most a few edges away from the value."""


class RoundedEdges(NamedTuple):
    """Rounded edges are some edges of a scale, as values of one number type are compared with them.

    `floor` and `ceiling` are float64 for float data, and integers for all other data. They differ
    only where the edge lies between two such numbers.
    """

    nearest: Array  # The edges to show, as float64.
    floor: Array  # The highest number that is not above each edge.
    ceiling: Array  # The lowest number that is not below each edge.

    @staticmethod
    def joined(parts: Sequence[RoundedEdges]) -> RoundedEdges:
        if len(parts) == 1:
            return parts[0]
        return RoundedEdges(*map(np.concatenate, zip(*parts, strict=True)))

    def between(self, start: int, stop: int) -> RoundedEdges:
        return RoundedEdges(*(column[start:stop] for column in self))

    def thresholds(self, right: bool) -> Array:
        """Returns the lowest value past each edge, for bins closed on the right or left."""
        if not right:
            return self.ceiling
        with np.errstate(all="ignore"):
            if self.floor.dtype.kind == "f":
                return np.nextafter(self.floor, np.inf)
            return self.floor + 1


def rounded_edges(scale: Scale, first: int, last: int, name: str) -> RoundedEdges:
    """Returns the edges numbered `first` to `last` inclusive, for the number type `name`."""
    name = _comparison_type(name)
    stop = last + 1
    if last - first > _MOST_IN_BLOCKS:
        starts = range(first, stop, _STRETCH)
        return RoundedEdges.joined(
            [_round_edges(scale, start, min(start + _STRETCH, stop), name) for start in starts]
        )
    blocks = [_block(scale, index, name) for index in range(first // _BLOCK, last // _BLOCK + 1)]
    offset = first % _BLOCK
    return RoundedEdges.joined(blocks).between(offset, offset + stop - first)


def bin_of(scale: Scale, value: float, name: str, right: bool) -> int:
    """Returns the number of the lower edge of the bin that holds a value of the type `name`."""
    name = _comparison_type(name)
    if name == "int64" and value % 1:  # With columns of several types, an extreme may be a float.
        name = "float64"
    # The guess may be off, so step down or up to the last block with a threshold that is reached.
    block = scale.number_near(value) // _BLOCK
    while not (reached := bisect_right(_block_thresholds(scale, block, name, right), value)):
        block -= 1
    while reached == _BLOCK and (
        more := bisect_right(_block_thresholds(scale, block + 1, name, right), value)
    ):
        block += 1
        reached = more
    return block * _BLOCK + reached - 1


def edges_around(
    scale: Scale, lowest: float, highest: float, data: NumberType, right: bool
) -> tuple[int, int]:
    """Returns the numbers of the outer edges of the bins that hold values with these extremes."""
    if not data.mixed:
        return bin_of(scale, lowest, data.name, right), bin_of(scale, highest, data.name, right) + 1
    each = [edges_around(scale, lowest, highest, part_type, right) for part_type in data.mixed]
    return min(first for first, _ in each), max(last for _, last in each)


def edge_at_or_below(scale: Scale, bound: float, data: NumberType) -> int:
    """Returns the number of the highest edge that is not above a bound."""
    return bin_of(scale, bound, _type_of_bound(bound, data), False)


def edge_at_or_above(scale: Scale, bound: float, data: NumberType) -> int:
    """Returns the number of the lowest edge that is not below a bound."""
    return bin_of(scale, bound, _type_of_bound(bound, data), True) + 1


def is_unrounded(scale: Scale, nearest: Array, name: str) -> Array:
    """Flags the edges that are not rounded for the type `name`, given their nearest float64."""
    with np.errstate(all="ignore"):
        is_too_fine = ~scale.is_wider_than(_spacings(nearest), nearest)
    return is_too_fine if "float" in name else is_too_fine | (abs(nearest) >= 2**53)


def _type_of_bound(bound: float, data: NumberType) -> str:
    """Returns the type in which a bound is compared with edges: the data's, if it can hold it."""
    is_single = abs(bound) <= _LARGEST_SINGLE and float(np.float32(bound)) == bound
    if is_single and data.name == "float32":
        return "float32"
    is_whole = float(bound) != bound or (not data.is_float and abs(bound) <= 2**64)
    return "int64" if is_whole else "float64"


def _comparison_type(name: str) -> str:
    """Returns the one of float32, float64 and int64 whose edges values of this type use."""
    if name == "float32":
        return name
    return "float64" if "float" in name else "int64"


# The caches are typed because scales are tuples, and so two of different classes can be equal.
@lru_cache(maxsize=256, typed=True)
def _block(scale: Scale, index: int, name: str) -> RoundedEdges:
    return _round_edges(scale, index * _BLOCK, (index + 1) * _BLOCK, name)


@lru_cache(maxsize=256, typed=True)
def _block_thresholds(scale: Scale, index: int, name: str, right: bool) -> list[Any]:
    return _block(scale, index, name).thresholds(right).tolist()  # type: ignore[no-any-return]


def _round_edges(scale: Scale, start: int, stop: int, name: str) -> RoundedEdges:
    """Rounds the edges numbered `range(start, stop)` by the rules at the top of this module."""
    numerators, denominators = np.broadcast_arrays(*scale.ratios(start, stop))

    def toward_true_edge(chosen: Array) -> Array:
        """Moves the `chosen` ones of `nearest` by one float64 toward their true edges."""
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
            return RoundedEdges(nearest, floor, ceiling)

        # An unrounded edge lies between `nearest` and `other`. For a rounded edge they are equal.
        other = nearest.copy()
        other[is_exact] = toward_true_edge(is_exact)
        if name == "float32":
            single = nearest.astype(np.float32)
            # Rounding to float64 and then to float32 errs only if the float64 lies halfway between
            # two float32. The side on which the true edge lies then breaks the tie.
            mirrored = 2 * nearest - single
            is_halfway = (mirrored != single) & (mirrored.astype(np.float32) == mirrored)
            single[is_halfway] = toward_true_edge(is_halfway)
            is_single = scale.is_wider_than(_spacings(single), nearest)
            nearest, other = np.where(is_single, single, (nearest, other))
    # Adding 0 turns -0.0 into 0.0.
    return RoundedEdges(nearest + 0, np.minimum(nearest, other), np.maximum(nearest, other))


def _spacings(floats: Array) -> Array:
    """Returns `np.spacing` of the magnitudes as float64, and finite even for the largest float."""
    sizes = abs(floats)
    largest = np.finfo(floats.dtype).max
    inner = np.where(sizes == largest, np.nextafter(sizes, 0), sizes)
    return np.asarray(np.spacing(inner), np.float64)


def _quotients(numerators: Array, denominators: Array) -> Array:
    """Returns the float64 nearest to each fraction.

    Division rounds only once, both for int64 below 2**53 and for Python's integers of any size.
    """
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
    """Returns the next float64 toward a fraction, or `nearest` if it equals the fraction."""
    if math.isinf(nearest):
        return math.nextafter(nearest, 0)
    top, bottom = nearest.as_integer_ratio()
    excess = numerator * bottom - top * denominator
    return math.nextafter(nearest, math.inf if excess > 0 else -math.inf) if excess else nearest

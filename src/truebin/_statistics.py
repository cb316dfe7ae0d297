"""Defines what a pass over the values yields, how two of those merge, and how they finish.

*Cells* are one array for each statistic: the counts or sums of weights, and then perhaps the sums
of their squares or what `_summaries` needs. With *flow*, the last axis is in the core's order:
missing, below, bins, above.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin import _core
from truebin._arrays.number_type import Array
from truebin._arrays.results import converted
from truebin._arrays.stretches import copied, stretches

Cells: TypeAlias = tuple[Array, ...]

FLOW_CELLS = 3
MISSING, BELOW, BINS, ABOVE = 0, 1, slice(2, -1), -1
WITH_FLOW = slice(BELOW, None)

# The core's cells of several numbers.
EXTREMES = np.dtype([("low", "f8"), ("high", "f8")])
SPREAD = np.dtype([(name, "f8") for name in ("weight", "centre", "first", "second", "to_pass")])


class Measure(NamedTuple):
    """Asks for the extent of the finite, selected values."""

    headroom: float = 1  # Floats count only if they are finite once multiplied by this.
    keeps_values: bool = False
    by_sign: bool = False  # Adds a last axis: the negative values, the zeros, the positive values.
    finds_labels: bool = False  # The distinct values, or what they are codes of.

    @property
    def shape(self) -> tuple[int, ...]:
        return (3,) if self.by_sign else ()


EXTENT = Measure()


class Measured(NamedTuple):
    """Holds minima and maxima, which are crossed where there was nothing to measure.

    They have 64 bits, or are Python's numbers where the values have several types.
    """

    lowest: Array
    highest: Array
    values: tuple[Array, ...] = ()  # In parts, perhaps with some not finite; ticks for times.
    labels: frozenset[Any] = frozenset()

    @classmethod
    def of_nothing(cls, shape: tuple[int, ...], dtype: Any = object) -> Measured:
        limits = np.iinfo(dtype) if np.dtype(dtype).kind in "iu" else None
        ends = (math.inf, -math.inf) if limits is None else (limits.max, limits.min)
        return cls(np.full(shape, ends[0], dtype), np.full(shape, ends[1], dtype))

    def as_objects(self) -> Measured:
        """Converts to Python's numbers, which compare exactly whatever their types were."""
        empty = self.lowest > self.highest
        lowest = np.where(empty, math.inf, self.lowest.astype(object))
        highest = np.where(empty, -math.inf, self.highest.astype(object))
        return self._replace(lowest=lowest, highest=highest)

    def joined(self, other: Measured) -> Measured:
        lowest = np.asarray(np.minimum(self.lowest, other.lowest), self.lowest.dtype)
        highest = np.asarray(np.maximum(self.highest, other.highest), self.lowest.dtype)
        return Measured(lowest, highest, self.values + other.values, self.labels | other.labels)


added = _core.add  # Integers raise an OverflowError, and do not wrap.


def empty_cells(shape: tuple[int, ...], dtype: Any) -> Array:
    cells = np.zeros(shape, dtype)
    if cells.dtype == EXTREMES:
        cells[...] = (math.inf, -math.inf)
    return cells


def merged(first: Cells, second: Cells) -> Cells:
    """Joins the cells of two parts of the data, and writes to neither."""
    if len(first) != len(second):  # Where all weights were 1, so were their squares.
        first, second = with_squares(first), with_squares(second)
    return tuple(map(added, first, second))


def with_squares(cells: Cells) -> Cells:
    return cells if len(cells) > 1 else (cells[0], copied(cells[0], np.float64))


def clamped(sums: Array) -> Array:
    """Moves what lies outside the range into the outer bins, in place."""
    for outside, outer in ((BELOW, BINS.start), (ABOVE, BINS.stop - 1)):
        sums[..., outer] = added(sums[..., outer], sums[..., outside])
        sums[..., outside] = 0
    return sums


def run_sums(sums: Array, starts: Array) -> Array:
    """Adds up the runs of neighbours that begin at `starts`, along the last axis."""
    with np.errstate(over="ignore", invalid="ignore"):
        if sums.dtype.kind == "f" or np.abs(sums.astype(np.float64)).sum() < 2.0**62:
            return np.add.reduceat(sums, starts, -1)
    return converted(np.add.reduceat(sums.astype(object), starts, -1), sums.dtype)


class Edges(NamedTuple):
    """Holds those of one dimension. Where slices have their own, the kept axes come first."""

    values: Array
    exact_width: Any  # NaN, unless values meet edges that `values` can only round.

    def widths(self) -> Array:
        """Returns those of the bins as float64; in ticks for times."""
        edges = self.values.view(np.int64) if self.values.dtype.kind in "mM" else self.values
        # Differences of ascending integers are right modulo 2**64, whatever their signs.
        wide = np.uint64 if edges.dtype.kind in "biu" else np.float64
        exact = np.asarray(self.exact_width)[..., np.newaxis]
        lower, upper = edges[..., :-1], edges[..., 1:]
        result = np.empty(lower.shape)
        with np.errstate(over="ignore", invalid="ignore"):
            for part in stretches(edges.shape[-1] - 1):
                differences = upper[..., part].astype(wide) - lower[..., part].astype(wide)
                result[..., part] = np.where(np.isnan(exact), differences, exact)
        return result


class Labels(Edges):
    """Stands in place of the edges, with one value for each bin."""

    def widths(self) -> Array:
        return np.ones(self.values.shape)


def densities(sums: Array, bin_widths: Sequence[Array]) -> Array:
    """Divides by the widths along each of the last axes, and by the total, which may be zero."""
    *outer, last = bin_widths
    result = np.empty_like(sums, np.float64)
    with np.errstate(all="ignore"):
        whole = np.add.reduce(sums, tuple(range(-len(bin_widths), 0)), np.float64, keepdims=True)
        for part in stretches(sums.shape[-1]):
            share = result[..., part]
            share[...] = sums[..., part]
            for index, along in enumerate(outer):
                share /= along.reshape(-1, *[1] * (len(outer) - index))
            share /= last[..., part]
            share /= whole
    return result

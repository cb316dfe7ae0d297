"""Defines `Storage`: an array of cells for each named field, such as the counts."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from truebin import _core, _errors
from truebin._arrays.number_type import Array
from truebin._arrays.stretches import copied

# The names of the fields, which the core uses too. All after SQUARES are about a further array,
# whose values are summarised in each bin.
COUNT = "count"  # The number of points, or the sum of their weights. Every storage has it.
SQUARES = "squares"  # The sum of the squared weights. It is absent while all weights are 1.
SUM = "sum"  # The weighted sum of the values, in float64.
INTEGER_SUM = "integer_sum"  # The same sum exactly, in int64.
SCALED_SUM = "scaled_sum"  # The same sum times 2**SCALE. It is absent unless SUM could overflow.
MOMENTS = "moments"  # Weighted sums of the distances from a centre, and of their squares.
EXTREMES = "extremes"  # The lowest and the highest value, in float64.
# The extremes of 64-bit integers, each as the nearest float64 and the remainder.
EXACT_EXTREMES = "exact_extremes"

SCALE = -1088  # The binary exponent of the factor in SCALED_SUM.

# The members of MOMENTS. "first" and "second" are the two sums. The core moves the centre to the
# mean whenever the magnitude of the weight passes "weight_to_pass", which keeps the sums accurate.
_MOMENTS = ("weight", "centre", "first", "second", "weight_to_pass")
_TYPES: dict[str, np.dtype[Any]] = {
    COUNT: np.dtype(np.int64),  # Or float64, once a weight was a float.
    SQUARES: np.dtype(np.float64),
    SUM: np.dtype(np.float64),
    INTEGER_SUM: np.dtype(np.int64),
    SCALED_SUM: np.dtype(np.float64),
    MOMENTS: np.dtype([(name, np.float64) for name in _MOMENTS]),
    EXTREMES: np.dtype([("low", np.float64), ("high", np.float64)]),
    EXACT_EXTREMES: np.dtype(
        [(name, np.float64) for name in ("low", "low_rest", "high", "high_rest")]
    ),
}


class Storage(dict[str, Array]):
    """A storage maps the name of each field to its cells. All those arrays have one shape."""

    __slots__ = ()

    @staticmethod
    def empty(shape: tuple[int, ...], *names: str) -> Storage:
        """Returns cells that no point has fallen into."""
        return Storage({name: _empty_cells(name, shape, _TYPES[name]) for name in names})

    @staticmethod
    def from_core(fields: dict[str, Array]) -> Storage:
        """Wraps the core's results, and views their runs of float64 as structured records."""
        storage = Storage(fields)
        if len(storage) > 1:
            for name in storage.keys() & (MOMENTS, EXTREMES, EXACT_EXTREMES):
                storage[name] = storage[name].view(_TYPES[name])
        return storage

    def emptied(self, shape: tuple[int, ...]) -> Storage:
        """Returns empty cells of another shape, with the same fields and types."""
        return Storage(
            {name: _empty_cells(name, shape, cells.dtype) for name, cells in self.items()}
        )

    def mapped(self, change: Callable[[Array], Array]) -> Storage:
        """Applies a function that rearranges cells, such as by indexing, to every field."""
        return Storage({name: change(cells) for name, cells in self.items()})

    def promoted(self, has_squares: bool, has_float_counts: bool) -> Storage:
        """Returns the storage with squared weights and with float counts, each if asked for.

        A field that needs no change keeps its array.
        """
        counts = self[COUNT]
        changes = {}
        if has_squares and SQUARES not in self:  # Where all weights were 1, so were their squares.
            changes[SQUARES] = copied(counts, np.float64)
        if has_float_counts and counts.dtype.kind != "f":
            changes[COUNT] = copied(counts, np.float64)
        return Storage(self | changes) if changes else self

    def promoted_like(self, other: Storage) -> Storage:
        """Returns the storage with the fields and types that a merge with another one needs."""
        storage = self.promoted(SQUARES in other, other[COUNT].dtype.kind == "f")
        # A storage that has had no fill yet lacks the fields of the statistics.
        if len(other) > 1 and not self.statistic_fields and other.statistic_fields:
            storage = Storage(storage | Storage.empty(self[COUNT].shape, *other.statistic_fields))
        if SUM in other and INTEGER_SUM in storage:
            storage = Storage(storage)
            storage[SUM] = copied(storage.pop(INTEGER_SUM), np.float64)
        if SCALED_SUM in other and SCALED_SUM not in storage:
            with np.errstate(under="ignore"):
                storage = Storage(storage | {SCALED_SUM: np.ldexp(storage[SUM], SCALE)})
        if EXACT_EXTREMES in other and EXTREMES in storage:
            storage = Storage(storage | Storage.empty(self[COUNT].shape, EXACT_EXTREMES))
            storage[EXACT_EXTREMES][["low", "high"]] = storage.pop(EXTREMES)
        return storage

    @property
    def statistic_fields(self) -> list[str]:
        """The names of the fields that summarise a further array, rather than the weights."""
        return [name for name in self if name not in (COUNT, SQUARES)]

    def scaled(self, factor: int | float) -> Storage:
        """Returns the storage as if every weight had been multiplied by a factor.

        With an integer factor, integer cells stay exact, or an OverflowError is raised.
        """
        scaled = Storage(self.promoted(True, isinstance(factor, float)))
        if isinstance(factor, float) and INTEGER_SUM in scaled:
            scaled[SUM] = scaled.pop(INTEGER_SUM).astype(np.float64)
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            if SUM in scaled and SCALED_SUM not in scaled and are_huge(scaled[SUM] * factor):
                scaled[SCALED_SUM] = np.ldexp(scaled[SUM], SCALE)
            for name, cells in scaled.items():
                if cells.dtype.kind == "i" and _product_overflows(cells, factor):
                    raise _errors.weights_overflow()
                # Records are only copied here: extremes stay, and moments are scaled below.
                scaled[name] = cells.copy() if cells.dtype.names else cells * factor
            scaled[SQUARES] *= factor  # Squares take the factor twice.
            if MOMENTS in scaled:
                for name in ("weight", "first", "second"):
                    scaled[MOMENTS][name] *= factor
                scaled[MOMENTS]["weight_to_pass"] *= abs(factor)
        return scaled if factor else scaled.emptied(self[COUNT].shape)

    def merge(self, other: Storage) -> Storage:
        """Adds two storages cell by cell into a new one. An integer overflow raises an error."""
        first, second = self.promoted_like(other), other.promoted_like(self)
        if first.keys() != second.keys():
            raise ValueError(f"cells with {sorted(self)} and with {sorted(other)} cannot be added")
        return Storage({name: _core.add(name, first[name], second[name]) for name in first})


def are_huge(sums: Array) -> bool:
    """Tells whether any sum has overflowed, or is so large that merging it with others might."""
    # One dot product is faster than a test of each sum. It overflows from about 1e154 on.
    return not math.isfinite(np.vdot(sums, sums))


def _product_overflows(cells: Array, factor: int | float) -> bool:
    """Tells whether int64 cannot hold the factor, or its product with some cell."""
    largest = max(-int(cells.min(initial=0)), int(cells.max(initial=0)), 1)
    return largest * abs(factor) >= 2**63


def _empty_cells(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    cells = np.zeros(shape, dtype)
    if name in (EXTREMES, EXACT_EXTREMES):
        cells["low"], cells["high"] = math.inf, -math.inf
    return cells

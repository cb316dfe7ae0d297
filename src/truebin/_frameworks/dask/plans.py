"""What a worker needs to build the same table as every other: the arguments, and the extent.

Plans travel in place of tables, which are quick to build and belong to one kind of processor.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._arrays.number_type import Array, Extents, NumberType
from truebin._arrays.selection import Selection, select
from truebin._backends import cpu
from truebin._bins import ranges
from truebin._bins.bins import Bins
from truebin._bins.resolve import Rule, resolve
from truebin._bins.slices import RangePerSlice
from truebin._frameworks.dask.reading import zeros
from truebin._ops.slices import count_by_slice

Shape: TypeAlias = tuple[int, ...]


class Dimension(NamedTuple):
    """Answers the questions of `resolve` from what a first pass has found."""

    type: NumberType
    bins: Any
    range: Any
    rule: Rule
    argument: str = "bins"
    measured: Extents | None = None
    samples: tuple[Array, ...] = ()

    def extent(self) -> Extents:
        assert self.measured is not None
        return self.measured

    def sample(self) -> Array:
        return np.concatenate(self.samples)

    def resolved(self) -> Bins:
        return resolve(self, self.bins, self.range, self.rule, self.argument)


class SharedPlan(NamedTuple):
    """The same bins for all slices."""

    dimensions: tuple[Dimension, ...]

    def totals(self, selection: Selection, threads: int) -> Array:
        binnings = tuple(dimension.resolved().binning for dimension in self.dimensions)
        totals = cpu.count(selection, binnings, threads).bins
        return totals.reshape(*selection.kept_shape, *(binning.bins for binning in binnings))

    def edges(self, kept_shape: Shape) -> tuple[Array, float | Array]:
        """With the exact width."""
        (dimension,) = self.dimensions
        return dimension.resolved()[1:]


class SlicePlan(NamedTuple):
    """A range for each slice of one block: `dimension` holds arrays as its range or its extent."""

    dimension: Dimension

    def totals(self, selection: Selection, threads: int) -> Array:
        return count_by_slice(selection, self._ranges(selection.kept_shape), threads)[0]

    def edges(self, kept_shape: Shape) -> tuple[Array, float | Array]:
        """With the exact widths."""
        nothing = select([zeros((*kept_shape, 0), self.dimension.type)], axis=-1)
        return count_by_slice(nothing, self._ranges(kept_shape), threads=1)[1:]

    def _ranges(self, kept_shape: Shape) -> RangePerSlice:
        one = self.dimension
        if one.range is None:
            return RangePerSlice.measured(one.type, one.bins, one.rule, one.extent())
        bounds = ranges.read_range(one.range, one.type, kept_shape=kept_shape)
        assert isinstance(bounds, ranges.SliceRanges)
        return RangePerSlice(one.type, one.bins, one.rule, bounds, as_passed=one.range)


Plan: TypeAlias = SharedPlan | SlicePlan

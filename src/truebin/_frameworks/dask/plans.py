"""What a worker needs to build the same table as every other: the arguments, and the extent.

Plans travel in place of tables, which are quick to build and belong to one kind of processor.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection, select
from truebin._backends import cpu
from truebin._bins import ranges
from truebin._bins.bins import Bins, shown_edges
from truebin._bins.resolve import Rule, resolve
from truebin._frameworks.dask.reading import zeros

Extent: TypeAlias = tuple[Array, Array]
Shape: TypeAlias = tuple[int, ...]


class Dimension(NamedTuple):
    """Answers the questions of `resolve` from what a first pass has found."""

    type: NumberType
    bins: Any
    range: Any
    rule: Rule
    argument: str = "bins"
    measured: Extent | None = None
    samples: tuple[Array, ...] = ()

    def extent(self) -> Extent:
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
        shape = selection.kept_shape
        if not self._loops(shape):
            return self._count_exactly(selection, threads)[0].bins
        totals = [
            cpu.count(selection.one_slice(index), (bins.binning,), threads).bins
            for index, bins in self._each_slice(shape)
        ]
        return np.reshape(totals, (*shape, -1))

    def edges(self, kept_shape: Shape) -> tuple[Array, float | Array]:
        """With the exact widths."""
        if self._loops(kept_shape):
            each = [bins.edges for _, bins in self._each_slice(kept_shape)]
            return np.reshape(each, (*kept_shape, -1)), math.nan
        nothing = select([zeros((*kept_shape, 0), self.dimension.type)], axis=-1)
        _, edges, exact_widths = self._count_exactly(nothing, threads=1)
        return shown_edges(edges, self.dimension.type), exact_widths

    def _loops(self, shape: Shape) -> bool:
        """NumPy itself is asked about each range."""
        return self.dimension.rule.like_numpy and 0 not in shape

    def _count_exactly(self, selection: Selection, threads: int) -> tuple[cpu.Totals, Array, Array]:
        one = self.dimension
        bounds: ranges.Range | ranges.SliceRanges
        if one.range is None:
            bounds = ranges.automatic_slice_ranges(*map(np.copy, one.extent()))
        else:
            bounds = ranges.read_range(one.range, one.type, kept_shape=selection.kept_shape)
        assert isinstance(bounds, ranges.SliceRanges)
        return cpu.count_by_slice(selection, bounds, one.bins, threads, right=one.rule.right)

    def _each_slice(self, shape: Shape) -> Iterator[tuple[Shape, Bins]]:
        whole = self.dimension
        lows, highs = (np.broadcast_to(bound, shape) for bound in whole.range or whole.extent())
        for index in np.ndindex(shape):
            pair = lows[index], highs[index]
            one = whole._replace(range=pair) if whole.range else whole._replace(measured=pair)
            yield index, one.resolved()


Plan: TypeAlias = SharedPlan | SlicePlan

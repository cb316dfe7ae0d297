"""Bins with a range of their own for each slice: `range="slice"`, or bounds that are arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from truebin import _arguments, _errors
from truebin._arrays.number_type import Extents, NumberType
from truebin._bins import explicit, ranges
from truebin._bins.bins import Bins
from truebin._bins.resolve import Data, Measured, Rule, resolve


class SlicedData(Data, Protocol):
    @property
    def kept_shape(self) -> tuple[int, ...]: ...

    def slice_extents(self) -> Extents:
        """What `extent` is for all values together."""


class RangePerSlice(NamedTuple):
    type: NumberType
    bins: int
    rule: Rule
    bounds: ranges.SliceRanges
    # NumPy's edges depend on the types of the bounds, so its rule needs them as they came.
    as_passed: Any = None
    extents: Extents | None = None

    @classmethod
    def measured(cls, data: NumberType, bins: int, rule: Rule, extents: Extents) -> RangePerSlice:
        return cls(data, bins, rule, ranges.automatic_slice_ranges(*extents), extents=extents)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.bounds.lo.shape)

    def each(self) -> Iterator[Bins]:
        """In the order of `np.ndindex(shape)`. On the CPU, only NumPy's rule needs this."""
        if not self.rule.like_numpy:
            for lo, hi in zip(*(bound.ravel().tolist() for bound in self.bounds), strict=True):
                yield Bins.even(self.type, lo, hi, self.bins, right=self.rule.right)
            return
        lows, highs = (np.broadcast_to(one, self.shape) for one in self.extents or self.as_passed)
        for index in np.ndindex(self.shape):
            pair = lows[index], highs[index]
            given = None if self.extents else pair
            yield resolve(Measured(self.type, *pair), self.bins, given, self.rule)


def resolve_for_slices(data: SlicedData, bins: Any, range: Any, rule: Rule) -> Bins | RangePerSlice:
    """As `resolve`, where the slices may have bins of their own."""
    listed = explicit.lists_edges(bins)
    automatic = _arguments.measures_each_slice(range, has_edges=listed)
    if listed or range is None or not data.kept_shape:
        return resolve(data, bins, None if automatic else range, rule)
    if automatic:
        return RangePerSlice.measured(data.type, _count(bins), rule, data.slice_extents())
    bounds = ranges.read_range(range, data.type, kept_shape=data.kept_shape)
    if isinstance(bounds, ranges.Range):
        return resolve(data, bins, range, rule)
    return RangePerSlice(data.type, _count(bins), rule, bounds, as_passed=range)


def _count(bins: Any) -> int:
    if isinstance(bins, str):
        raise _errors.estimator_per_slice(bins)
    return _arguments.bin_count("bins", bins)

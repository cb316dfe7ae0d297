"""From the arguments `bins`, `range`, `closed` and `rule` to the bins of one dimension."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

import numpy as np

from truebin import _arguments
from truebin._arrays.number_type import Array, Extents, NumberType
from truebin._bins import estimators, explicit, numpy_rule, ranges
from truebin._bins.bins import Bins


class Data(Protocol):
    """What may have to be asked of the values. A backend answers only when it is asked."""

    @property
    def type(self) -> NumberType: ...

    def extent(self) -> Extents:
        """Of the finite, selected values."""

    def sample(self) -> Array:
        """A copy of those values, for an estimator."""


class Measured(NamedTuple):
    """Data of which only the minimum and maximum are at hand, as from a device."""

    type: NumberType
    lowest: Array
    highest: Array

    def extent(self) -> Extents:
        return self.lowest, self.highest

    def sample(self) -> Array:
        raise AssertionError("an estimator needs the values themselves")


class Rule(NamedTuple):
    right: bool = False
    like_numpy: bool = False
    # Set for `histogramdd` under NumPy's rule: the type to which NumPy converts all dimensions.
    common_dtype: np.dtype[Any] | None = None

    @classmethod
    def of(cls, closed: str, rule: str) -> Rule:
        return cls(closed == "right", rule == "numpy")


def count_asked_for(bins: Any, argument: str = "bins", *, weighted: bool) -> int | None:
    """The number of bins, where it is known before any work; None for an estimator."""
    if isinstance(bins, str):
        estimators.require_usable(bins, weighted=weighted)
        return None
    if explicit.lists_edges(bins):
        return _arguments.bin_count(argument, max(len(bins) - 1, 1))
    return _arguments.bin_count(argument, bins)


def resolve(data: Data, bins: Any, range: Any, rule: Rule, argument: str = "bins") -> Bins:
    """`bins` has been through `count_asked_for`. As in NumPy, listed edges leave `range` unused."""
    if explicit.lists_edges(bins):
        edges = explicit.read_edges(bins, data.type, argument)
        if rule.like_numpy:
            return numpy_rule.bins_between(edges, data.type, rule.common_dtype)
        return explicit.bins_between(edges, data.type, right=rule.right)

    given = None if range is None else ranges.read_shared_range(range, data.type)
    if isinstance(bins, str):
        sample = data.sample()
        bins = estimators.estimate(bins, sample, given, like_numpy=rule.like_numpy)
    count = _arguments.bin_count(argument, bins)
    if not rule.like_numpy:
        bounds = ranges.automatic_range(*data.extent()) if given is None else given
        return Bins.even(data.type, *bounds, count, right=rule.right)

    if data.type.time is not None:
        raise ValueError(f"rule='numpy' bins {data.type.time} data only between listed edges")
    if range is None:
        range = numpy_rule.measured_bounds(*data.extent(), data.type, rule.common_dtype)
    if rule.common_dtype is None:
        return numpy_rule.even_bins(data.type, range, count)
    return numpy_rule.searched_even_bins(data.type, range, count, rule.common_dtype)

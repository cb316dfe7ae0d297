"""Defines `Thresholds`, which the kernels compare values with, and the `Edges` that users see."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.stretches import stretches
from truebin._core import Binning

_Build = TypeVar("_Build", bound=Callable[..., "Thresholds"])

_FEW_BINS = 2**10  # Thresholds of up to this many bins are small enough to keep many of.
MOST_BINS_CACHED = 2**14  # Thresholds of more bins are kept only while they are in use.


class Edges:
    """Edges hold the edges of one axis, or its labels, as a result shows them.

    If each slice has edges of its own, the slices make up the leading dimensions of `values`.
    """

    __slots__ = ("are_labels", "exact_width", "values")

    def __init__(
        self, values: Array, exact_width: Any = math.nan, are_labels: bool = False
    ) -> None:
        self.values = values
        self.are_labels = are_labels
        # The width of every bin, where `values` are too coarse to give it. Otherwise it is NaN.
        self.exact_width = exact_width

    @staticmethod
    def stacked(each: Sequence[Edges], shape: tuple[int, ...]) -> Edges:
        """Stacks the edges of each slice into one array, for slices of this shape.

        If the shape has no elements, `each` holds one placeholder, which gives only the type.
        """
        if not shape:
            return each[0]
        count = math.prod(shape)
        values = np.array([edges.values for edges in each])[:count]
        exact_widths = np.array([edges.exact_width for edges in each])[:count]
        return Edges(values.reshape(*shape, values.shape[1]), exact_widths.reshape(shape))

    def widths(self) -> Array:
        """Returns the widths of the bins as float64. For times they are in ticks."""
        if self.are_labels:
            return np.ones(self.values.shape)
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


class Thresholds:
    """Thresholds hold the lowest value past each edge of an axis, for one number type.

    The number of thresholds that a value reaches is its slot: 0 below the first bin, 1 in the first
    bin, and so on. Where bins have labels, `routes` maps slots to bins instead.
    """

    def __init__(
        self,
        binning: Binning,
        edges: Array | None = None,
        *,
        time: np.dtype[Any] | None = None,
        routes: Array | None = None,
    ) -> None:
        self.binning = binning  # The core's table, with the kernel that is proven right for it.
        self._edges = edges  # It is None if the core has computed the edges, and holds them.
        self._time = time
        self.routes = routes  # Where bins have labels: the bin of each slot, or -1.
        self.exact_width = binning.exact_width if edges is None else math.nan

    def edges(self) -> Edges:
        """Returns the edges as they are rounded for this number type, in a new array."""
        if self._edges is not None:
            return Edges(self._edges.copy(), self.exact_width, self.routes is not None)
        values = self.binning.edges()
        return Edges(values if self._time is None else values.view(self._time), self.exact_width)


def lowest_past_edges(thresholds: Thresholds, data: NumberType) -> Array:
    """Returns the thresholds as plain numbers. Those that no value reaches may be left off the end.

    They are float64 for floats, and Python's integers for integers and times.
    """
    lowest = thresholds.binning.thresholds()
    if data.is_float:
        return lowest.astype(np.float64)
    if lowest.dtype.kind == "f":  # The core compares small integers as floats.
        whole = np.ceil(lowest.astype(np.float64).clip(-(2.0**65), 2.0**65))
        return np.array([*map(int, whole.tolist())], object)
    return np.asarray(lowest.astype(object) + (2**63 if data.name == "uint64" else 0))


def with_lowest(lowest: Array, data: NumberType, edges: Array) -> Thresholds:
    """Undoes `lowest_past_edges`: builds `Thresholds` from plain numbers, and the edges to show."""
    ends = edges[[0, -1]]
    first, last = (ends.view(np.int64) if ends.dtype.kind in "mM" else ends).astype(float).tolist()
    table = np.ascontiguousarray(lowest) if data.is_float else integer_thresholds(lowest, data.name)
    return Thresholds(Binning.from_thresholds(data.code, table, len(edges) - 1, first, last), edges)


def integer_thresholds(lowest: Array, type_name: str) -> Array:
    """Converts ascending thresholds, as int64 or as Python's integers, to the core's table.

    The core compares all integers as int64, and subtracts 2**63 from uint64 values to do so.
    Thresholds above the range of int64 are dropped, since no value reaches them.
    """
    if type_name == "uint64":
        lowest = np.maximum(lowest, 0) + -(2**63)
    return np.maximum(lowest[lowest <= 2**63 - 1], -(2**63)).astype(np.int64)


def cached(build: _Build) -> _Build:
    """Decorates a function that builds thresholds, and whose first argument is the number of bins.

    Recent results of up to `MOST_BINS_CACHED` bins are kept. A larger result is shared only for as
    long as something else refers to it. Equal arguments of different types are different keys,
    because a float bound can stand for a decimal, and an int cannot.
    """
    in_use: WeakValueDictionary[Any, Thresholds] = WeakValueDictionary()

    def shared(*key: Any) -> Thresholds:
        typed = (*key, *map(type, key))
        return in_use.get(typed) or in_use.setdefault(typed, build(*key))

    tiny = lru_cache(maxsize=512, typed=True)(shared)  # Enough for each tensor of a model.
    small = lru_cache(maxsize=128, typed=True)(shared)

    @wraps(build)
    def find(*key: Any) -> Thresholds:
        size = key[0]
        if size <= _FEW_BINS:
            return tiny(*key)
        return small(*key) if size <= MOST_BINS_CACHED else shared(*key)

    return find  # type: ignore[return-value]

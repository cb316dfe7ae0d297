"""Defines `Thresholds`, the form in which the kernels meet an axis, and the `Edges` to show."""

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

_FEW_BINS = 2**10
MOST_BINS_CACHED = 2**14


class Edges:
    """These are the edges of one axis, or its labels. Edges for each slice have those first."""

    __slots__ = ("are_labels", "exact_width", "values")

    def __init__(
        self, values: Array, exact_width: Any = math.nan, are_labels: bool = False
    ) -> None:
        self.values, self.are_labels = values, are_labels
        self.exact_width = exact_width  # NaN, unless `values` can only round the true edges.

    @staticmethod
    def stacked(each: Sequence[Edges], shape: tuple[int, ...]) -> Edges:
        """Joins the edges of slices of this shape. With no slices, `each` shows only the type."""
        if not shape:
            return each[0]
        own = slice(math.prod(shape))
        values = np.array([one.values for one in each])[own]
        exact_widths = np.array([one.exact_width for one in each])[own]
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
    """Thresholds hold the lowest value past each edge of an axis, for one number type."""

    def __init__(
        self,
        binning: Binning,
        edges: Array | None = None,
        *,
        time: np.dtype[Any] | None = None,
        routes: Array | None = None,
    ) -> None:
        self.binning = binning  # The core's table, with the kernel that is proven right for it.
        self._edges = edges  # None where the core's rule has computed them.
        self._time = time
        self.routes = routes  # Where bins have labels: the bin of each slot, or -1.
        self.exact_width = binning.exact_width if edges is None else math.nan

    def edges(self) -> Edges:
        """Returns the edges as values of this type meet them, in a new array."""
        if self._edges is not None:
            return Edges(self._edges.copy(), self.exact_width, self.routes is not None)
        values = self.binning.edges()
        return Edges(values if self._time is None else values.view(self._time), self.exact_width)


def lowest_past_edges(thresholds: Thresholds, data: NumberType) -> Array:
    """Returns the lowest value past each edge that some value reaches.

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
    """Undoes `lowest_past_edges`, for bins that show these edges."""
    ends = edges[[0, -1]]
    first, last = (ends.view(np.int64) if ends.dtype.kind in "mM" else ends).astype(float).tolist()
    table = np.ascontiguousarray(lowest) if data.is_float else integer_thresholds(lowest, data.name)
    return Thresholds(Binning.from_thresholds(data.code, table, len(edges) - 1, first, last), edges)


def integer_thresholds(lowest: Array, type_name: str) -> Array:
    """Converts ascending integers, as int64 or as Python's, to the core's form for a type."""
    if type_name == "uint64":
        lowest = np.maximum(lowest, 0) + -(2**63)
    return np.maximum(lowest[lowest <= 2**63 - 1], -(2**63)).astype(np.int64)


def cached(build: _Build) -> _Build:
    """Keeps the latest small thresholds that a function builds, and all others while in use.

    The function's first argument is the number of bins. The types of its arguments count, since
    only a float can stand for a decimal.
    """
    in_use: WeakValueDictionary[Any, Thresholds] = WeakValueDictionary()

    def shared(*key: Any) -> Thresholds:
        typed = (*key, *map(type, key))
        return in_use.get(typed) or in_use.setdefault(typed, build(*key))

    tiny = lru_cache(maxsize=512, typed=True)(shared)  # Enough for each tensor of a model.
    small = lru_cache(maxsize=128, typed=True)(shared)

    @wraps(build)
    def find(*key: Any) -> Thresholds:
        return (tiny if key[0] <= _FEW_BINS else small if key[0] <= MOST_BINS_CACHED else shared)(
            *key
        )

    return find  # type: ignore[return-value]

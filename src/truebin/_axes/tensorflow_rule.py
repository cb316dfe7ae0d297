"""Follows the eager CPU arithmetic of TensorFlow's two functions, for rule="tensorflow".

TensorFlow is not needed. Its kernels take subnormal numbers for zero, and so does this.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Coordinate
from truebin._axes.bins import Bins
from truebin._axes.bisection import binning_like
from truebin._axes.bounds import plain
from truebin._axes.even import Even, EvenAxis
from truebin._axes.thresholds import Thresholds, cached

_ACCEPTED_TYPES = {
    "histogram_fixed_width": ("float32", "float64", "int32", "int64"),
    "histogram_fixed_width_bins": ("float16", "bfloat16", "float32", "float64"),
}


class TensorFlowEven(Even):
    """These bins follow one of TensorFlow's two functions, which disagree with each other."""

    kind = "tensorflow even"
    takes_slices = False  # TensorFlow has one range for all values.
    joins_types = True

    def __init__(self, count: int, function: str) -> None:
        self.count, self.may_be_empty, self.function = count, False, function

    def arguments(self) -> dict[str, Any]:
        return {"count": self.count, "function": self.function}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["count"], stored["function"])

    def _axis(self, coordinate: Coordinate, lo: Any, hi: Any, by_slice: bool) -> EvenAxis:
        return TensorFlowAxis(coordinate, self.count, lo, hi, function=self.function)


@dataclass(eq=False, repr=False, kw_only=True)
class TensorFlowAxis(EvenAxis):
    function: str

    def _thresholds(self, data: NumberType) -> Thresholds:
        bounds = plain(self.lo), plain(self.hi)
        try:
            return _build(self.size, self.function, NumberType(data.name), *bounds)
        except ValueError as error:
            raise ValueError(
                f"rule='tensorflow' has no answer for {data.name} values, value_range={bounds} "
                f"and nbins={self.size}: TensorFlow's {self.function} {error}"
            ) from None


@cached
def _build(count: int, function: str, data: NumberType, *bounds: float) -> Thresholds:
    if data.name not in _ACCEPTED_TYPES[function]:
        raise ValueError(f"takes only {', '.join(_ACCEPTED_TYPES[function])}")
    with np.errstate(all="ignore"):
        lo, hi = (_as_stored(bound, data.dtype) for bound in bounds)
        if not (np.isfinite(lo) and np.isfinite(hi) and lo < hi):
            raise ValueError("needs bounds that are finite and apart in the values' type")
        arithmetic = _counting if function == "histogram_fixed_width" else _indexing
        index_of = arithmetic(lo, hi, count)
        edges = np.linspace(float(lo[0]), float(hi[0]), count + 1)
    binning = binning_like(lambda x: index_of(_flushed(x)).astype(np.intp) + 1, data, edges)
    return Thresholds(binning, edges)


def _as_stored(bound: float, dtype: np.dtype[Any]) -> Array:
    """Returns an array of one element, so that no NumPy version promotes its type."""
    if dtype.kind != "i":
        return _flushed(np.array([float(bound)]).astype(dtype))
    if bound != int(bound) or not np.iinfo(dtype).min <= bound <= np.iinfo(dtype).max:
        raise ValueError("needs bounds of the values' type")
    return np.array([int(bound)], dtype)


def _flushed(values: Array) -> Array:
    """Spares float16, which is computed in float32 and has no subnormals there."""
    if values.dtype.kind == "i" or values.dtype == np.float16:
        return values
    smallest = np.finfo(np.float64 if values.itemsize == 8 else np.float32).smallest_normal
    return np.where(np.abs(values) < smallest, np.zeros_like(values), values)


def _counting(lo: Array, hi: Array, count: int) -> Callable[[Array], Array]:
    first, last = lo.astype(np.float64), hi.astype(np.float64)
    step = _flushed(_flushed(last / count) - _flushed(first / count))
    if count > 1 and step[0] == 0:
        raise ValueError("divides by a step of zero")

    def index_of(values: Array) -> Array:
        if count == 1:
            return np.zeros(values.shape)
        offset = _flushed(np.clip(values, lo, hi).astype(np.float64) - first)
        return np.minimum(offset / step, count - 1)

    return index_of


def _indexing(lo: Array, hi: Array, count: int) -> Callable[[Array], Array]:
    span = _flushed(hi - lo)
    scale = np.array([count]).astype(np.float32 if lo.itemsize < 8 else np.float64).astype(lo.dtype)
    highest = scale - np.ones_like(scale)
    if not (0 < float(span[0]) < np.inf and float(highest[0]) < count):
        raise ValueError("can return an index that is no bin")

    def index_of(values: Array) -> Array:
        scaled = _flushed(_flushed(values - lo) / span)
        return np.clip(np.floor(scale * scaled).astype(np.float64), 0, float(highest[0]))  # type: ignore[no-any-return]

    return index_of

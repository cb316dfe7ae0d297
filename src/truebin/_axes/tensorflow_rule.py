"""Makes bins for rule="tensorflow", by repeating the arithmetic of TensorFlow's eager CPU kernels.

TensorFlow itself is not needed. Its kernels flush subnormal numbers to zero, and so does this
module.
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
    is_compatible_rule = True

    def __init__(self, count: int, function: str) -> None:
        super().__init__(count, may_be_empty=False)
        self.function = function

    def arguments(self) -> dict[str, Any]:
        return {"count": self.count, "function": self.function}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["count"], stored["function"])

    def _axis(self, coordinate: Coordinate, lo: Any, hi: Any, by_slice: bool) -> EvenAxis:
        return TensorFlowAxis(coordinate, self.count, lo, hi, function=self.function)


@dataclass(eq=False, repr=False, kw_only=True)
class TensorFlowAxis(EvenAxis):
    """This axis has the thresholds at which TensorFlow's `function` passes to the next bin."""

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
    """Builds the thresholds. The message of a ValueError continues the caller's sentence."""
    if data.name not in _ACCEPTED_TYPES[function]:
        raise ValueError(f"takes only {', '.join(_ACCEPTED_TYPES[function])}")
    with np.errstate(all="ignore"):
        lo, hi = (_as_stored(bound, data.dtype) for bound in bounds)
        if not (np.isfinite(lo) and np.isfinite(hi) and lo < hi):
            raise ValueError("needs bounds that are finite and apart in the values' type")
        arithmetic = (
            _like_fixed_width if function == "histogram_fixed_width" else _like_fixed_width_bins
        )
        index_of = arithmetic(lo, hi, count)
        edges = np.linspace(float(lo[0]), float(hi[0]), count + 1)
    binning = binning_like(lambda x: index_of(_flushed(x)).astype(np.intp) + 1, data, edges)
    return Thresholds(binning, edges)


def _as_stored(bound: float, dtype: np.dtype[Any]) -> Array:
    """Converts a bound to the type of the values, as TensorFlow would hold it.

    The result is an array of one element, since NumPy 1 would promote the type of a scalar.
    """
    if dtype.kind != "i":
        return _flushed(np.array([float(bound)]).astype(dtype))
    if bound != int(bound) or not np.iinfo(dtype).min <= bound <= np.iinfo(dtype).max:
        raise ValueError("needs bounds of the values' type")
    return np.array([int(bound)], dtype)


def _flushed(values: Array) -> Array:
    """Replaces subnormal numbers with zero.

    float16 is left alone: it is computed in float32, in which none of its numbers is subnormal.
    """
    if values.dtype.kind == "i" or values.dtype == np.float16:
        return values
    smallest = np.finfo(np.float64 if values.itemsize == 8 else np.float32).smallest_normal
    return np.where(np.abs(values) < smallest, np.zeros_like(values), values)


def _like_fixed_width(lo: Array, hi: Array, count: int) -> Callable[[Array], Array]:
    """Returns a function that gives each value's bin as `histogram_fixed_width` finds it."""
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


def _like_fixed_width_bins(lo: Array, hi: Array, count: int) -> Callable[[Array], Array]:
    """Returns a function that gives each value's bin as `histogram_fixed_width_bins` finds it."""
    span = _flushed(hi - lo)
    scale = np.array([count]).astype(np.float32 if lo.itemsize < 8 else np.float64).astype(lo.dtype)
    highest = scale - np.ones_like(scale)
    if not (0 < float(span[0]) < np.inf and float(highest[0]) < count):
        raise ValueError("can return an index that is no bin")

    def index_of(values: Array) -> Array:
        scaled = _flushed(_flushed(values - lo) / span)
        return np.clip(np.floor(scale * scaled).astype(np.float64), 0, float(highest[0]))  # type: ignore[no-any-return]

    return index_of

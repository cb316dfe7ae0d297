"""Makes bins for rule="numpy", by asking the installed NumPy at which value each bin begins."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection
from truebin._axes import numpy_bin_edges, numpy_histogram, numpy_histogramdd
from truebin._axes.axis import Coordinate
from truebin._axes.bins import Bins, Request
from truebin._axes.bisection import binning_like
from truebin._axes.even import Even, EvenAxis
from truebin._axes.listed import Listed, ListedAxis, require_ascending
from truebin._axes.probe import Extent, Probe
from truebin._axes.thresholds import Thresholds, cached


class _ByNumPy(Bins):
    """These bins follow `np.histogram`, or `np.histogramdd` if `of_points` is true.

    `np.histogramdd` converts all dimensions to one `common_type`, and finds each value's bin by
    searching the edges.
    """

    is_compatible_rule = True

    def __init__(self, count: Any, of_points: bool, common_type: str | None = None) -> None:
        self.count = count
        self.of_points = of_points
        self.common_type = common_type

    def arguments(self) -> dict[str, Any]:
        return {"count": self.count, "of_points": self.of_points}

    @classmethod
    def from_arguments(cls, stored: Mapping[str, Any]) -> Bins:
        return cls(stored["count"], stored["of_points"])

    def fitted(self, request: Request, data: NumberType, selection: Selection) -> Bins:
        if not self.of_points:
            return self
        try:
            common = np.result_type(*(column.type.dtype for column in selection.columns))
        except TypeError as error:
            raise ValueError(f"rule='numpy' has no answer where NumPy fails: {error}") from None
        return type(self)(self.count, True, common.name)


class NumPyEven(_ByNumPy, Even):
    """These bins are equally wide, with the edges and the rounding that NumPy has."""

    kind = "numpy even"
    may_be_empty = True

    def resolve(self, request: Request, data: NumberType, probe: Probe) -> EvenAxis:
        if data.time is not None:
            raise ValueError(f"rule='numpy' bins {data.time} data only between listed edges")
        return super().resolve(request, data, probe)

    def _axis(self, coordinate: Coordinate, lo: Any, hi: Any, by_slice: bool) -> EvenAxis:
        return NumPyEvenAxis(coordinate, self.count, lo, hi, by_slice, self.common_type)

    def _automatic(self, data: NumberType, extent: Extent, by_slice: bool) -> tuple[Any, ...]:
        """Returns the bounds as scalars of the type in which NumPy would have found them."""
        dtype = self.common_type or _dtype_of(data)
        bounds = np.empty((2, *extent.lowest.shape), object)
        for index in np.ndindex(extent.lowest.shape):
            lo, hi = extent.lowest[index], extent.highest[index]
            pair = (0, 1) if lo > hi else (lo.astype(dtype), hi.astype(dtype))
            bounds[0, *index], bounds[1, *index] = pair
        return tuple(bounds)


@dataclass(eq=False, repr=False)
class NumPyEvenAxis(EvenAxis):
    """This axis keeps the types of its bounds, since NumPy derives the edges' type from them."""

    has_slice_bounds = False

    common_type: str | None = None

    def _thresholds(self, data: NumberType) -> Thresholds:
        bounds: Any = [
            end[()] if isinstance(end, np.ndarray) else end for end in (self.lo, self.hi)
        ]
        if self.common_type is None:
            return _even_bins(self.size, NumberType(data.name), *bounds)
        with _reporting_failures(data, tuple(bounds)):
            nothing = np.empty((0, 1), self.common_type)
            _, (edges,) = numpy_histogramdd(nothing, [self.size], [bounds])
        return _bins_between(edges, data, self.common_type)


class NumPyListed(_ByNumPy, Listed):
    """These bins lie between listed edges, which are compared with values as NumPy does it."""

    kind = "numpy listed"

    def _axis(self, coordinate: Coordinate, size: int, edges: Array, argument: str) -> ListedAxis:
        return NumPyListedAxis(coordinate, size, edges, argument, self.common_type)


@dataclass(eq=False, repr=False)
class NumPyListedAxis(ListedAxis):
    common_type: str | None = None

    def _thresholds(self, data: NumberType) -> Thresholds:
        edges = self.listed
        require_ascending(edges, self.argument)
        comparable = edges.astype(np.float64) if edges.dtype.hasobject else edges.copy()
        return _bins_between(comparable, data, self.common_type)


@cached
def _even_bins(count: int, data: NumberType, lo: Any, hi: Any) -> Thresholds:
    """Builds the thresholds at which `np.histogram` passes from one even bin to the next."""
    lo, hi = _as_c_int(lo), _as_c_int(hi)

    def slots_of(values: Array) -> Array:
        # NumPy returns only counts. Its binning is monotone, so the sorted values fill the bins in
        # turn, and the counts tell which value went where.
        order = np.argsort(values, kind="stable")
        counts, _ = numpy_histogram(_as_c_int(values), count, (lo, hi))
        below = np.count_nonzero(values < (lo - 0.5 if lo == hi else lo))
        slots = np.empty(len(values), np.intp)
        sizes = np.concatenate([[below], counts, [len(values) - below - counts.sum()]])
        slots[order] = np.repeat(np.arange(count + 2), sizes)
        return slots

    with _reporting_failures(data, (lo, hi)):
        edges = numpy_bin_edges(np.empty(0, _dtype_of(data)), count, (lo, hi))
        if not np.isfinite(edges).all():
            raise ValueError("its edges overflow")
        return Thresholds(binning_like(slots_of, data, edges), edges)


def _bins_between(edges: Array, data: NumberType, dtype: str | None) -> Thresholds:
    """Builds thresholds that follow NumPy's search of the edges, in `dtype` if one is given."""
    numbers = edges.view(np.int64) if data.time is not None else edges

    def slots_of(values: Array) -> Array:
        if dtype is not None and data.time is None:
            values = values.astype(dtype)
        return np.searchsorted(numbers, values, "right") - (values == numbers[-1:])  # type: ignore[no-any-return]

    with _reporting_failures(data, (edges[0], edges[-1])):
        return Thresholds(binning_like(slots_of, data, numbers), edges)


def _as_c_int(numbers: Any) -> Any:
    """Casts int32 to C's `int`. On Windows it may be `long`, whose differences NumPy lets wrap."""
    return numbers.astype(np.intc) if getattr(numbers, "dtype", None) == "int32" else numbers


def _dtype_of(data: NumberType) -> np.dtype[Any]:
    """Returns the dtype in which NumPy bins such values. It converts bools to uint8."""
    return np.dtype(np.uint8) if data.name == "bool" else data.dtype


@contextmanager
def _reporting_failures(data: NumberType, bounds: object) -> Iterator[None]:
    """Turns NumPy's errors into a ValueError that names the rule, the type and the range."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise ValueError(
            f"rule='numpy' has no answer for {data.dtype} data in the range {shown(bounds)}, "
            f"where NumPy fails: {error}"
        ) from None

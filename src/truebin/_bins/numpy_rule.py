"""Asks the installed NumPy where its bins begin, for rule="numpy"."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection
from truebin._bins import numpy_bin_edges, numpy_histogram, numpy_histogramdd
from truebin._bins.even import Even
from truebin._bins.kind import Bins, Kind, remembered
from truebin._bins.listed import Listed, require_ascending
from truebin._bins.thresholds import binning_like
from truebin._statistics import Measured


@dataclass
class _NumPys(Kind):
    joins_types = True

    of_points: bool = False  # `np.histogramdd` searches its edges, in one type for all dimensions:
    common_type: str | None = None

    def fitted(self, selection: Selection) -> Self:
        fitted = super().fitted(selection)
        if not self.of_points:
            return fitted
        try:
            common = np.result_type(*(column.type.dtype for column in selection.columns))
        except TypeError as error:
            raise ValueError(f"rule='numpy' has no answer where NumPy fails: {error}") from None
        return fitted.but(common_type=common.name)


@dataclass
class NumPyEven(_NumPys, Even):
    """Keeps the bounds in the types that they came in, which decide the type of NumPy's edges."""

    name = "numpy even"

    def resolved(self, data: NumberType, measured: Measured | None) -> Kind:
        if data.time is not None:
            raise ValueError(f"rule='numpy' bins {data.time} data only between listed edges")
        return super().resolved(data, measured)

    def _bins(self, data: NumberType) -> Bins:
        bounds: Any = [one[()] if isinstance(one, np.ndarray) else one for one in self.given]
        if self.common_type is None:
            return _even_bins(self.count, NumberType(data.name), *bounds)
        with _refusals(data, tuple(bounds)):
            nothing = np.empty((0, 1), self.common_type)
            _, (edges,) = numpy_histogramdd(nothing, [self.count], [bounds])
        return _bins_between(edges, data, self.common_type)

    def slice_bounds(self, shape: tuple[int, ...]) -> None:
        return None

    def _automatic(self, data: NumberType, measured: Measured) -> tuple[Any, ...]:
        """Gives scalars of the type in which NumPy would have found them."""
        dtype = self.common_type or _dtype_of(data)
        bounds = np.empty((2, *measured.lowest.shape), object)
        for index in np.ndindex(measured.lowest.shape):
            lo, hi = measured.lowest[index], measured.highest[index]
            pair = (0, 1) if lo > hi else (lo.astype(dtype), hi.astype(dtype))
            bounds[0, *index], bounds[1, *index] = pair
        return tuple(bounds)


@dataclass
class NumPyListed(_NumPys, Listed):
    name = "numpy listed"

    def _bins(self, data: NumberType) -> Bins:
        (edges,) = self.given
        require_ascending(edges, self.argument)
        numpys = edges.astype(np.float64) if edges.dtype.hasobject else edges.copy()
        return _bins_between(numpys, data, self.common_type)


@remembered
def _even_bins(count: int, data: NumberType, lo: Any, hi: Any) -> Bins:
    def place(values: Array) -> Array:
        # NumPy only counts, but a monotone binning fills its bins with the values in order.
        order = np.argsort(values, kind="stable")
        counts, _ = numpy_histogram(values, count, (lo, hi))
        below = np.count_nonzero(values < (lo - 0.5 if lo == hi else lo))
        places = np.empty(len(values), np.intp)
        sizes = np.concatenate([[below], counts, [len(values) - below - counts.sum()]])
        places[order] = np.repeat(np.arange(count + 2), sizes)
        return places

    with _refusals(data, (lo, hi)):
        edges = numpy_bin_edges(np.empty(0, _dtype_of(data)), count, (lo, hi))
        if not np.isfinite(edges).all():
            raise ValueError("its edges overflow")
        return Bins(binning_like(place, data, edges), edges)


def _bins_between(edges: Array, data: NumberType, dtype: str | None) -> Bins:
    """Searches the edges as NumPy does, in the common type of the edges and the data."""
    numbers = edges.view(np.int64) if data.time is not None else edges

    def place(values: Array) -> Array:
        if dtype is not None and data.time is None:
            values = values.astype(dtype)
        return np.searchsorted(numbers, values, "right") - (values == numbers[-1:])  # type: ignore[no-any-return]

    with _refusals(data, (edges[0], edges[-1])):
        return Bins(binning_like(place, data, numbers), edges)


def _dtype_of(data: NumberType) -> np.dtype[Any]:
    return np.dtype(np.uint8) if data.name == "bool" else data.dtype


@contextmanager
def _refusals(data: NumberType, bounds: object) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        raise ValueError(
            f"rule='numpy' has no answer for {data.dtype} data in the range {shown(bounds)}, "
            f"where NumPy fails: {error}"
        ) from None

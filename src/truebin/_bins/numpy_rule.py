"""rule="numpy": the installed NumPy is asked where its bins begin."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

# Bound now, since a program may replace NumPy's functions with truebin's.
from numpy import histogram as numpy_histogram
from numpy import histogram_bin_edges as numpy_bin_edges
from numpy import histogramdd as numpy_histogramdd

from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
from truebin._bins.bins import Bins
from truebin._bins.thresholds import MOST_REMEMBERED_BINS, binning_like


def measured_bounds(
    lowest: Array, highest: Array, data: NumberType, dtype: np.dtype[Any] | None
) -> tuple[Any, Any]:
    """As scalars of the type in which NumPy would have found them, which decides its edges'."""
    if lowest > highest:
        return 0, 1
    dtype = _dtype_of(data) if dtype is None else dtype
    return lowest.astype(dtype)[()], highest.astype(dtype)[()]


def even_bins(data: NumberType, bounds: tuple[Any, Any], count: int) -> Bins:
    """Those of `np.histogram`."""
    scalars: list[Any] = [b if type(b) in (int, float) else np.asarray(b)[()] for b in bounds]
    lo, hi = scalars
    find = _remembered_even_bins if count <= MOST_REMEMBERED_BINS else _even_bins
    bins = find(data, lo, hi, count)
    return bins._replace(edges=bins.edges.copy())


def _even_bins(data: NumberType, lo: Any, hi: Any, count: int) -> Bins:
    def place(values: Array) -> Array:
        """NumPy only counts, but a monotone binning fills its bins with the values in order."""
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


_remembered_even_bins = lru_cache(maxsize=32, typed=True)(_even_bins)


def searched_even_bins(
    data: NumberType, bounds: tuple[Any, Any], count: int, dtype: np.dtype[Any]
) -> Bins:
    """Those of `np.histogramdd`, which first converts all dimensions to one `dtype`."""
    with _refusals(data, bounds):
        _, (edges,) = numpy_histogramdd(np.empty((0, 1), dtype), [count], [bounds])
    return bins_between(edges, data, dtype)


def bins_between(edges: Array, data: NumberType, dtype: np.dtype[Any] | None = None) -> Bins:
    """NumPy searches given edges in the common type of the edges and the data."""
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

"""Estimates quantiles and the cumulative distribution from the counts of a histogram.

Each bin's values are taken to be spread evenly over it. The histograms here have a single axis,
whose *cells* are numbered from 0 for the flow cell below the bins, so that bin `i` is cell `i + 1`.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from truebin._accumulator.readings import bounds_of, edges_of, edges_of_axis, for_each_slice
from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.thresholds import lowest_past_edges
from truebin._binned import Binned

# Ranks shrink by this factor, so that rounding cannot push one past the end of a bin. In floats,
# 0.07 * 100 is slightly above 7.
_ROUNDING = 1 - 2.0**-51
_DOMINANT = 10  # How many times the weight of its neighbours a bin needs for `_dominates`.


class Estimates(NamedTuple):
    """The estimated quantiles, and the reasons to warn about them."""

    values: Array  # Of float64, or of Python's numbers if float64 would round an integer.
    is_outside: bool  # Whether any quantile lies outside a fixed range.
    is_unresolved: bool  # Whether any is NaN because its bin holds most of the values.


def quantiles(binned: Binned, q: object, always_interpolates: bool = False) -> Estimates:
    """Estimates the quantiles `q` of each slice, as `Histogram.quantile` describes.

    With `always_interpolates`, a bin that holds most of the values gives an estimate and not NaN.
    """
    shares = _shares(q)
    (axis,) = binned.axes
    sums = masses(binned.counts(flow=True), "quantiles")
    cumulative = np.cumsum(sums, -1)
    total = cumulative[..., -1:]
    ranks = shares.ravel() * total
    # Even the rank 0 must lie in an occupied cell.
    cells = _first_reaching(cumulative, np.maximum(ranks * _ROUNDING, math.ulp(0)))

    # A flow cell is a bin that reaches to infinity.
    padding = [(0, 0)] * len(binned.shape) + [(1, 1)]
    edges = np.pad(edges_of(binned), padding, constant_values=(-np.inf, np.inf))
    lower, upper = _at(edges, cells), _at(edges, cells + 1)
    is_low = (lower == -np.inf) | (cells == 0)
    is_high = (upper == np.inf) | (cells > axis.size)
    is_outside = is_low | is_high

    # Interpolate in the part of each cell that lies between the known extremes.
    lowest, highest = (bound[..., np.newaxis] for bound in bounds_of(binned))
    lower, upper = (
        np.fmin(np.fmax(edge, lowest.astype(float)), highest.astype(float))
        for edge in (lower, upper)
    )
    with np.errstate(invalid="ignore", divide="ignore", under="ignore"):
        fraction = (1 - (_at(cumulative, cells) - ranks) / _at(sums, cells)).clip(0, 1)
        found = np.clip(lower * (1 - fraction) + upper * fraction, lower, upper)
    if (zero_bin := axis.zero_bin) is not None:
        found[cells == zero_bin + 1] = 0
    found = np.select([is_low & is_high, is_low, is_high], [np.nan, -np.inf, np.inf], found)

    is_unresolved = np.zeros(cells.shape, np.bool_)
    if axis.chooses_width and not always_interpolates:
        # The quantiles 0 and 1 are the extremes, which are exact however wide the bins are.
        is_extreme = (shares.ravel() % 1 == 0) & binned.provenance.has_extremes
        is_unresolved = _dominates(sums, cells) & ~is_extreme & ~(lowest == highest) & ~is_outside
        found[is_unresolved] = np.nan

    # A cell that can hold only one integer gives the exact answer, which needs no warning.
    is_estimate = np.broadcast_to(total > 0, cells.shape).copy()
    if (sole := _sole_integers(binned, cells, lowest, highest)) is not None:
        integers, is_sole = sole
        is_sole = is_sole & is_estimate
        fits_float = (integers[is_sole].astype(float) == integers[is_sole]).all()
        found = np.where(is_sole, integers, found).astype(float if fits_float else object)
        is_estimate &= ~is_sole
    return Estimates(
        np.where(total > 0, found, np.nan).reshape(binned.shape + shares.shape),
        axis.growth is None and bool((is_outside & is_estimate).any()),
        bool((is_unresolved & is_estimate).any()),
    )


def _shares(q: object) -> Array:
    """Checks the argument `q`, and returns it as float64."""
    shares = np.asarray(q)
    if shares.dtype.kind not in "iuf":
        raise TypeError(f"q must be a number or an array of them, not {shown(q)}")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"q must be between 0 and 1, not {shown(q)}")
    # A float32 or float16 stands for the shortest decimal that rounds to it.
    return (shares.astype(str) if shares.itemsize < 8 else shares).astype(np.float64)


def _sole_integers(
    binned: Binned, cells: Array, lowest: Array, highest: Array
) -> tuple[Array, Array] | None:
    """Returns the lowest integer that each cell can hold, and whether it is a bin with no other.

    Returns None unless all fills were integers. `lowest` and `highest` bound each slice's values,
    and are NaN if they are unknown.
    """
    (axis,) = binned.axes
    type_limits = binned.provenance.integers
    if type_limits is None or type_limits[0] > type_limits[1] or not cells.size:
        return None
    if type_limits[1] >= 2**63 and type_limits[0] < 0:  # No one type holds them all.
        return None
    data = NumberType("uint64" if type_limits[1] >= 2**63 else "int64")
    slices = binned.shape if axis.by_slice else ()
    rows = cells.reshape(math.prod(slices), -1)
    ends = []  # For each row: the first integer of each cell, and that of the next cell.
    for row, thresholds in zip(rows, axis.slice_thresholds(data, slices), strict=True):
        starts = np.append(lowest_past_edges(thresholds, data), math.inf)
        ends.append(starts[np.stack([row - 1, row]).clip(0, len(starts) - 1)])
    first, stop = np.stack(ends, 1).reshape(2, *cells.shape)
    is_known = lowest == lowest  # False for NaN. `np.isnan` takes no Python numbers in an array.
    first = np.maximum(first, np.where(is_known, lowest, type_limits[0]))
    last = np.minimum(stop - 1, np.where(is_known, highest, type_limits[1]))
    return first, (first == last) & (cells > 0) & (cells <= axis.size)


def shares_below(binned: Binned, points: Array) -> Array:
    """Returns the share of each slice's weight below each point, as `Histogram.cdf` describes."""
    (axis,) = binned.axes
    right = axis.coordinate.right
    edges = for_each_slice(edges_of_axis(axis), binned)
    sums = masses(binned.counts(flow=True), "shares")
    cumulative = np.cumsum(sums, -1)
    x = np.broadcast_to(points.ravel(), (*binned.shape, points.size))
    is_missing = x != x
    if x.dtype.kind in "mM":  # As Python's integers, ticks of one unit subtract without overflow.
        unit = np.result_type(edges, x)
        edges, x = (times.astype(unit).view(np.int64).astype(object) for times in (edges, x))

    # A point on an edge gets the cell that ends there, or with `right` the one that starts there.
    padded = np.concatenate([edges, np.full((*binned.shape, 1), math.inf)], -1)
    cells = _first_reaching(padded, x, is_strict=right)
    lower, upper = (_at(edges, index.clip(0, axis.size)) for index in (cells - 1, cells))
    if axis.closes_both_ends and not right:  # The last edge includes its own values.
        cells = np.where(x == edges[..., -1:], axis.size, cells)

    fraction = _fraction_of_cell(binned, sums, cells, x, lower, upper)
    in_cell = _at(sums, cells)
    with np.errstate(invalid="ignore"):
        before_cell = np.where(cells > 0, _at(cumulative, cells - 1), 0)
        found = (before_cell + np.where(in_cell > 0, in_cell * fraction, 0)) / cumulative[..., -1:]
    return np.where(is_missing, np.nan, found).reshape(binned.shape + points.shape)


def _fraction_of_cell(
    binned: Binned, sums: Array, cells: Array, x: Array, lower: Array, upper: Array
) -> Array:
    """Returns the fraction of its cell's weight that lies below each `x`, or NaN if unknown.

    `lower` and `upper` are the edges of those cells.
    """
    (axis,) = binned.axes
    right = axis.coordinate.right
    is_bin = (cells > 0) & (cells <= axis.size)
    with np.errstate(all="ignore"):
        if x.dtype.kind == "f":  # Halved, since the differences could overflow.
            offset, width = x / 2 - lower / 2, upper / 2 - lower / 2
        else:
            offset, width = x - lower, upper - lower
        fraction = np.asarray(offset, float) / np.asarray(width, float)
    is_unknown = ~is_bin | (abs(lower) == math.inf) | (abs(upper) == math.inf)
    if axis.chooses_width:
        is_unknown |= _dominates(sums, cells)
    fraction = np.where(is_unknown, np.nan, fraction)

    # Where all of a bin's values are known to be equal, the fraction is 0 or 1.
    if axis.zero_bin is not None:
        fraction = np.where(cells == axis.zero_bin + 1, x >= 0 if right else x > 0, fraction)
    if axis.coordinate.type.time is None:
        lowest, highest = (bound[..., np.newaxis].astype(float) for bound in bounds_of(binned))
        is_past = x >= lowest if right else x > lowest
        fraction = np.where((lowest == highest) & is_bin, is_past, fraction)

    # On an edge the fraction is exact.
    if right:
        return np.where((x == lower) & (cells > 0), 0, fraction)
    return np.where((x == upper) & (cells <= axis.size), 1, fraction)


def _dominates(sums: Array, cells: Array) -> Array:
    """Tells which cells hold over half of the weight, and far more than their two neighbours.

    An outlier has then made the bins too wide to say where in such a cell the values lie.
    """
    last = sums.shape[-1] - 1
    in_bins = sums.copy()
    in_bins[..., [0, last]] = 0
    left, middle, right = (_at(in_bins, (cells + step).clip(0, last)) for step in (-1, 0, 1))
    holds_most = middle > sums.sum(-1, keepdims=True) / 2
    return holds_most & (middle / _DOMINANT > left + right)  # type: ignore[no-any-return]


def masses(sums: Array, purpose: str) -> Array:
    """Converts the sums of the cells to float64, and refuses negative, infinite and NaN ones."""
    if not ((sums >= 0) & (sums < np.inf)).all():
        raise ValueError(f"{purpose} need weights whose sum in each bin is finite and not negative")
    return sums.astype(np.float64)


def _first_reaching(ascending: Array, wanted: Array, is_strict: bool = False) -> Array:
    """Does what `np.searchsorted` does, for all rows at once.

    Returns the index of the first entry that is at least `wanted`, or with `is_strict` above it. If
    there is none, it returns the last index.
    """
    last = ascending.shape[-1] - 1
    found = np.zeros(wanted.shape, np.intp)
    for power in reversed(range(last.bit_length())):
        further = np.minimum(found + (1 << power), last)
        before = _at(ascending, further - 1)
        found = np.where(before <= wanted if is_strict else before < wanted, further, found)
    return found


def _at(rows: Array, indices: Array) -> Array:
    """Takes from each row the entries at that row's own indices."""
    return np.take_along_axis(rows, indices, -1)

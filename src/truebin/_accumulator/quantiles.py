"""Estimates quantiles, as if each bin's values were spread evenly over it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from truebin._accumulator.readings import bounds_of, edges_of, edges_of_axis, for_each_slice
from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.thresholds import lowest_past_edges
from truebin._binned import Binned

_ROUNDING = 1 - 2.0**-51  # A rank this close to a bin's end is that end, as 0.07 * 100 means 7.
_DOMINANT = 10  # A bin with so many times the weight of its neighbours does not resolve its values.


class Estimates(NamedTuple):
    values: Array  # Of float64, or of Python's numbers where that would round an integer.
    is_outside: bool  # Whether one lies outside a fixed range.
    is_unresolved: bool


def quantiles(binned: Binned, q: object, always_interpolates: bool = False) -> Estimates:
    """Returns the quantiles of each slice, or what cannot be mistaken for one."""
    shares, (axis,) = _shares(q), binned.axes
    sums = masses(binned.counts(flow=True), "quantiles")
    reached = np.cumsum(sums, -1)
    total = reached[..., -1:]
    ranks = shares.ravel() * total
    cells = _first_reaching(reached, np.maximum(ranks * _ROUNDING, math.ulp(0)))

    # A flow cell is a bin that reaches to infinity.
    padding = [(0, 0)] * len(binned.shape) + [(1, 1)]
    edges = np.pad(edges_of(binned), padding, constant_values=(-np.inf, np.inf))
    lower, upper = (np.take_along_axis(edges, cells + step, -1) for step in (0, 1))
    is_low, is_high = (lower == -np.inf) | (cells == 0), (upper == np.inf) | (cells > axis.size)
    lowest, highest = (one[..., np.newaxis] for one in bounds_of(binned))
    lower, upper = (
        np.fmin(np.fmax(x, lowest.astype(float)), highest.astype(float)) for x in (lower, upper)
    )
    own = np.take_along_axis(sums, cells, -1)
    with np.errstate(invalid="ignore", divide="ignore", under="ignore"):
        part = (1 - (np.take_along_axis(reached, cells, -1) - ranks) / own).clip(0, 1)
        found = np.clip(lower * (1 - part) + upper * part, lower, upper)
    if (zeros := axis.zero_bin) is not None:
        found[cells == zeros + 1] = 0
    is_outside = is_low | is_high
    found = np.select([is_low & is_high, is_low, is_high], [np.nan, -np.inf, np.inf], found)

    is_unresolved = np.zeros(cells.shape, np.bool_)
    if axis.chooses_width and not always_interpolates:
        is_extreme = (shares.ravel() % 1 == 0) & binned.provenance.has_extremes
        is_unresolved = _dominates(sums, cells) & ~is_extreme & ~(lowest == highest) & ~is_outside
        found[is_unresolved] = np.nan

    is_open = np.broadcast_to(total > 0, cells.shape).copy()  # Whether an answer is still in doubt.
    if (sole := _sole_integers(binned, cells, lowest, highest)) is not None:
        integers, is_sole = sole[0], sole[1] & is_open
        are_exact = (integers[is_sole].astype(float) == integers[is_sole]).all()
        found = np.where(is_sole, integers, found).astype(float if are_exact else object)
        is_open &= ~is_sole
    return Estimates(
        np.where(total > 0, found, np.nan).reshape(binned.shape + shares.shape),
        axis.growth is None and bool((is_outside & is_open).any()),
        bool((is_unresolved & is_open).any()),
    )


def _shares(q: object) -> Array:
    shares = np.asarray(q)
    if shares.dtype.kind not in "iuf":
        raise TypeError(f"q must be a number or an array of them, not {shown(q)}")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"q must be between 0 and 1, not {shown(q)}")
    # A narrow float means its shortest decimal.
    return (shares.astype(str) if shares.itemsize < 8 else shares).astype(np.float64)


def _sole_integers(
    binned: Binned, cells: Array, lowest: Array, highest: Array
) -> tuple[Array, Array] | None:
    """Returns the first integer that each cell can hold, and whether it is a bin with no other.

    That needs all fills to have been integers. `lowest` and `highest` are NaN if they are unknown.
    """
    span, (axis,) = binned.provenance.integers, binned.axes
    if span is None or span[0] > span[1] or not cells.size:
        return None
    if span[1] >= 2**63 and span[0] < 0:  # No one type holds them all.
        return None
    data = NumberType("uint64" if span[1] >= 2**63 else "int64")
    slices = binned.shape if axis.by_slice else ()
    rows, ends = cells.reshape(math.prod(slices), -1), []
    for own, thresholds in zip(rows, axis.slice_thresholds(data, slices), strict=True):
        starts = np.append(lowest_past_edges(thresholds, data), math.inf)
        ends.append(starts[np.stack([own - 1, own]).clip(0, len(starts) - 1)])
    first, stop = np.stack(ends, 1).reshape(2, *cells.shape)
    is_known = lowest == lowest
    first = np.maximum(first, np.where(is_known, lowest, span[0]))
    last = np.minimum(stop - 1, np.where(is_known, highest, span[1]))
    return first, (first == last) & (cells > 0) & (cells <= axis.size)


def shares_below(binned: Binned, points: Array) -> Array:
    """Returns the share of each slice's weight below some points, or up to a closed edge."""
    (axis,), edges = binned.axes, for_each_slice(edges_of_axis(binned.axes[0]), binned)
    right, size = axis.coordinate.right, axis.size
    sums = masses(binned.counts(flow=True), "shares")
    reached, x = np.cumsum(sums, -1), np.broadcast_to(points.ravel(), (*binned.shape, points.size))
    is_missing = x != x
    if x.dtype.kind in "mM":
        edges, x = (
            one.astype(np.result_type(edges, x)).view(np.int64).astype(object) for one in (edges, x)
        )
    # Cell 0 lies below the first edge. A point on an edge belongs to the cell that ends there.
    padded = np.concatenate([edges, np.full((*binned.shape, 1), math.inf)], -1)
    cells = _first_reaching(padded, x, is_strict=right)
    lower, upper = (np.take_along_axis(edges, (cells + step).clip(0, size), -1) for step in (-1, 0))
    if axis.closes_both_ends and not right:  # The last edge includes its own values.
        cells = np.where(x == edges[..., -1:], size, cells)
    own = np.take_along_axis(sums, cells, -1)
    with np.errstate(all="ignore"):
        part = np.asarray(x / 2 - lower / 2 if x.dtype.kind == "f" else x - lower, float)
        part /= np.asarray(upper / 2 - lower / 2 if x.dtype.kind == "f" else upper - lower, float)
    is_unknown = (cells == 0) | (cells > size) | (abs(lower) == math.inf) | (abs(upper) == math.inf)
    if axis.chooses_width:
        is_unknown |= _dominates(sums, cells)
    part = np.where(is_unknown, np.nan, part)
    if axis.zero_bin is not None:
        part = np.where(cells == axis.zero_bin + 1, x >= 0 if right else x > 0, part)
    lowest, highest = (one[..., np.newaxis] for one in bounds_of(binned))
    if axis.coordinate.type.time is None:
        lowest, highest = lowest.astype(float), highest.astype(float)
        are_equal = (lowest == highest) & (cells > 0) & (cells <= size)
        part = np.where(are_equal, x >= lowest if right else x > lowest, part)
    part = np.where(
        (x == lower) & right & (cells > 0),
        0,
        np.where((x == upper) & (cells <= size) & (not right), 1, part),
    )
    with np.errstate(invalid="ignore"):
        earlier = np.where(cells > 0, np.take_along_axis(reached, cells - 1, -1), 0)
        found = (earlier + np.where(own > 0, own * part, 0)) / reached[..., -1:]
    return np.where(is_missing, np.nan, found).reshape(binned.shape + points.shape)


def _dominates(sums: Array, cells: Array) -> Array:
    """Tells which cells hold so much more than their neighbours that they resolve nothing."""
    in_bins, last = sums.copy(), sums.shape[-1] - 1
    in_bins[..., [0, last]] = 0
    own, *beside = (np.take_along_axis(in_bins, (cells + x).clip(0, last), -1) for x in (0, -1, 1))
    return (own > sums.sum(-1, keepdims=True) / 2) & (own / _DOMINANT > sum(beside))  # type: ignore[no-any-return]


def masses(sums: Array, who: str) -> Array:
    """Converts counts to float64, and refuses any that no distribution has."""
    if not ((sums >= 0) & (sums < np.inf)).all():
        raise ValueError(f"{who} need weights whose sum in each bin is finite and not negative")
    return sums.astype(np.float64)


def _first_reaching(ascending: Array, wanted: Array, is_strict: bool = False) -> Array:
    """Bisects all rows at once, and gives the last place where none is high enough."""
    last = ascending.shape[-1] - 1
    found = np.zeros(wanted.shape, np.intp)
    for power in reversed(range(last.bit_length())):
        further = np.minimum(found + (1 << power), last)
        before = np.take_along_axis(ascending, further - 1, -1)
        found = np.where(before <= wanted if is_strict else before < wanted, further, found)
    return found

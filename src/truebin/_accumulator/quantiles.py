"""Estimates quantiles, as if each bin's values were spread evenly over it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from truebin._accumulator.readings import edges_of, extremes_of
from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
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
    lowest, highest = (one[..., np.newaxis] for one in extremes_of(binned))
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
        in_bins = np.pad(sums[..., 1:-1], padding)
        beside = sum(
            np.take_along_axis(in_bins, (cells + x).clip(0, axis.size + 1), -1) for x in (-1, 1)
        )
        is_extreme = (shares.ravel() % 1 == 0) | (lowest == highest)
        is_unresolved = (own > total / 2) & (own / _DOMINANT > beside) & ~is_extreme & ~is_outside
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
    offset = 2**63 if span[1] >= 2**63 else 0  # The core's integer thresholds for uint64 lack this.
    if offset and span[0] < 0:
        return None
    data, slices = (
        NumberType("uint64" if offset else "int64"),
        binned.shape if axis.by_slice else (),
    )
    rows, ends = cells.reshape(math.prod(slices), -1), []
    for own, thresholds in zip(rows, axis.slice_thresholds(data, slices), strict=True):
        starts = thresholds.binning.thresholds()
        places = np.stack([own - 1, own])
        found = np.append(starts, 0)[places.clip(0, len(starts))]
        found = _ceiling(found) if starts.dtype.kind == "f" else found.astype(object) + offset
        ends.append(np.where(places < len(starts), found, math.inf))
    first, stop = np.stack(ends, 1).reshape(2, *cells.shape)
    is_known = lowest == lowest
    first = np.maximum(first, np.where(is_known, lowest, span[0]))
    last = np.minimum(stop - 1, np.where(is_known, highest, span[1]))
    return first, (first == last) & (cells > 0) & (cells <= axis.size)


def _ceiling(numbers: Array) -> Array:
    return np.frompyfunc(math.ceil, 1, 1)(numbers.clip(-(2.0**65), 2.0**65))  # type: ignore[no-any-return]


def masses(sums: Array, who: str) -> Array:
    """Converts counts to float64, and refuses any that no distribution has."""
    if not ((sums >= 0) & (sums < np.inf)).all():
        raise ValueError(f"{who} need weights whose sum in each bin is finite and not negative")
    return sums.astype(np.float64)


def _first_reaching(ascending: Array, wanted: Array) -> Array:
    """Bisects all rows at once, and gives the last place where none is high enough."""
    last = ascending.shape[-1] - 1
    found = np.zeros(wanted.shape, np.intp)
    for power in reversed(range(last.bit_length())):
        further = np.minimum(found + (1 << power), last)
        found = np.where(np.take_along_axis(ascending, further - 1, -1) < wanted, further, found)
    return found

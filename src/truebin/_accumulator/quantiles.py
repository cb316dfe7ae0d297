"""Estimates quantiles, as if each bin's values were spread evenly over it."""

from __future__ import annotations

import math

import numpy as np

from truebin._accumulator.readings import edges_of, extremes_of
from truebin._arguments import shown
from truebin._arrays.number_type import Array
from truebin._binned import Binned


def quantiles(binned: Binned, q: object) -> tuple[Array, bool]:
    """Returns the quantiles of each slice, and whether one lies outside a fixed range."""
    shares = np.asarray(q)
    if shares.dtype.kind not in "iuf":
        raise TypeError(f"q must be a number or an array of them, not {shown(q)}")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"q must be between 0 and 1, not {shown(q)}")
    sums = masses(binned.counts(flow=True), "quantiles")
    reached = np.cumsum(sums, -1)
    ranks, is_empty = shares.ravel() * reached[..., -1:], reached[..., -1:] == 0
    cells = _first_reaching(reached, np.maximum(ranks, math.ulp(0)))

    # What lies outside gets a bin of no width at either end.
    (axis,) = binned.axes
    edges, count = edges_of(binned), axis.size
    lower, upper = (np.take_along_axis(edges, (cells + x).clip(0, count), -1) for x in (-1, 0))
    is_outside = (cells == 0) | (cells > count) | np.isinf(lower) | np.isinf(upper)
    lowest, highest = (one.astype(np.float64)[..., np.newaxis] for one in extremes_of(binned))
    lower, upper = (np.fmin(np.fmax(one, lowest), highest) for one in (lower, upper))
    lower, upper = np.where(np.isinf(lower), upper, lower), np.where(np.isinf(upper), lower, upper)
    with np.errstate(invalid="ignore", divide="ignore", under="ignore"):
        beyond = np.take_along_axis(reached, cells, -1) - ranks
        part = (1 - beyond / np.take_along_axis(sums, cells, -1)).clip(0, 1)
        found = np.clip(lower * (1 - part) + upper * part, lower, upper)
    if (zeros := axis.zero_bin) is not None:
        found[cells == zeros + 1] = 0
    warns = axis.growth is None and bool((is_outside & ~is_empty).any())
    return np.where(is_empty, np.nan, found).reshape(binned.shape + shares.shape), warns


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

"""Quantiles of a histogram, as if each bin's values were spread evenly over it."""

from __future__ import annotations

import numpy as np

from truebin._accumulator.state import State
from truebin._arguments import shown
from truebin._arrays.number_type import Array
from truebin._bins.kind import Extremal
from truebin._statistics import WITH_FLOW


def quantiles(state: State, q: object) -> tuple[Array, bool]:
    """Also tells whether one of them lies outside a fixed range."""
    shares = np.asarray(q)
    if shares.dtype.kind not in "iuf":
        raise TypeError(f"q must be a number or an array of them, not {shown(q)}")
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"q must be between 0 and 1, not {shown(q)}")
    sums = state.sums[WITH_FLOW].astype(np.float64)
    if not ((sums >= 0) & (sums < np.inf)).all():
        raise ValueError("quantiles need weights whose sum in each bin is finite and not negative")
    occupied = np.flatnonzero(sums)
    if occupied.size == 0:
        return np.full(shares.shape, np.nan), False

    # What lies outside gets a bin of no width at either end.
    kind, edges = state.kind, np.pad(state.edges(), 1, mode="edge")
    if isinstance(kind, Extremal) and kind.extremes is not None:
        edges = edges.clip(float(kind.extremes[0]), float(kind.extremes[1]))
    reached = np.cumsum(sums[occupied])
    ranks = shares * reached[-1]
    found = np.searchsorted(reached, ranks)
    cell = occupied[found]
    part = (1 - (reached[found] - ranks) / sums[cell]).clip(0, 1)
    lower, upper = edges[cell], edges[cell + 1]
    is_outside = (cell == 0) | (cell == kind.count + 1) | np.isinf(lower) | np.isinf(upper)
    lower, upper = np.where(np.isinf(lower), upper, lower), np.where(np.isinf(upper), lower, upper)
    with np.errstate(invalid="ignore"):
        estimates = np.clip(lower * (1 - part) + upper * part, lower, upper)
    if (zeros := getattr(kind, "zero_bin", None)) is not None:
        estimates = np.where(cell == zeros + 1, 0.0, estimates)
    return np.asarray(estimates), kind.measure is None and bool(is_outside.any())

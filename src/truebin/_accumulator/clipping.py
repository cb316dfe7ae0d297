"""Finds where a symmetric quantiser should clip, from a histogram of magnitudes.

Two searches try each possible threshold: one for the least divergence, and one for the least
squared error. Both score a candidate from prefix sums, so that its cost grows with the number of
the quantiser's levels and not with the number of bins.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from truebin._accumulator.quantiles import masses, quantiles
from truebin._accumulator.readings import edges_of, extremes_of
from truebin._arguments import flag, integer, one_of, shown
from truebin._arrays.number_type import Array
from truebin._binned import ABOVE, Binned

_MOST_BITS = 32
_TERMS_AT_ONCE = 2**14  # The size of a batch's arrays, which should fit the cache.
_TIE = 2.0**-40  # Divergences this close differ only by the rounding of their sums.


def thresholds(
    binned: Binned, method: object, bits: object, unsigned: object, percentile: Any
) -> tuple[Array, bool]:
    """Returns each slice's threshold, and whether any of them lies outside a fixed range.

    The arguments are those of `Histogram.clip_threshold`, not yet checked.
    """
    name = one_of("method", method, "entropy", "mse", "percentile")
    sign_bits = 1 - flag("unsigned", unsigned)
    width = integer("bits", bits)
    if not sign_bits < width <= _MOST_BITS:
        raise ValueError(f"bits must be from {sign_bits + 1} to {_MOST_BITS}, not {shown(bits)}")
    if not binned.axes[0].coordinate.absolute:
        raise ValueError("clip_threshold needs a histogram of magnitudes, with absolute=True")
    if name != "percentile":
        return _searched(binned, name, 2 ** (width - sign_bits)), False

    if (width, sign_bits) != (8, 1):
        raise ValueError("bits and unsigned have no effect with method='percentile'")
    if np.ndim(percentile) or np.asarray(percentile).dtype.kind not in "iuf":
        raise TypeError(f"percentile must be a number, not {shown(percentile)}")
    if not 0 <= percentile <= 100:
        raise ValueError(f"percentile must be between 0 and 100, not {shown(percentile)}")
    estimates = quantiles(binned, percentile / 100, always_interpolates=True)
    return estimates.values, estimates.is_outside


def _searched(binned: Binned, method: str, levels: int) -> Array:
    """Returns each slice's threshold by the search of this name, but never above its maximum."""
    axis = binned.axes[0]
    edges = edges_of(binned)
    if not axis.is_even or edges[..., 0].any():
        raise ValueError(
            f"method={method!r} needs even bins from 0, but the histogram has {axis.described()}"
        )
    if binned.counts(flow=True)[..., ABOVE].any():
        raise ValueError(
            f"method={method!r} must see every value, but some lie above the histogram's range: "
            "leave the range out, and infinities with where="
        )
    counts = masses(binned.counts(), "thresholds")
    found = np.full(binned.shape, np.nan)
    for index in np.ndindex(binned.shape):
        if (occupied := np.flatnonzero(counts[index])).size:
            in_use = counts[index][: occupied[-1] + 1]
            # The position is in bins from 0: a whole number for an edge, or a half for a centre.
            position = len(in_use) if len(in_use) <= levels else _SEARCHES[method](in_use, levels)
            below, above = edges[index][[math.floor(position), math.ceil(position)]]
            found[index] = below + (above - below) / 2
    highest = extremes_of(binned)[1].astype(np.float64)
    return np.where(highest < found, highest, found)


def _by_entropy(counts: Array, levels: int) -> float:
    """Returns the index of the edge with the least Kullback-Leibler divergence of P from Q.

    P is the counts below the edge, with all higher counts added to its last bin. Q divides the bins
    below the edge into `levels` groups, and spreads each group's count evenly over its occupied
    bins. Of edges that tie, the last wins. The function overwrites `counts[0]`.
    """
    counts[0] = counts[1]  # As NVIDIA's ModelOpt does.
    count_before = _sums_before(counts)
    occupied_before = _sums_before(counts > 0)
    p_log_p_before = _sums_before(_times_log(counts, counts))
    count_from = _sums_from(counts)
    total = count_before[-1]
    # An edge after an empty bin is no candidate: P has the clipped counts in that bin and Q has
    # nothing, so the divergence is infinite.
    candidates = levels + np.flatnonzero(counts[levels - 1 :])
    batches = []
    for end in _in_batches(candidates, levels):
        group_edges = (end[:, np.newaxis] * np.arange(levels + 1) + (levels - 1)) // levels
        group_counts = np.diff(count_before.take(group_edges))
        q = group_counts / np.maximum(np.diff(occupied_before.take(group_edges)), 1)
        group_counts[:, -1] += count_from[end]
        p_log_p = p_log_p_before[end - 1] + _times_log(count_from[end - 1], count_from[end - 1])
        p_log_q = _times_log(group_counts, q).sum(1)
        # The last term normalises Q, which lacks the clipped counts.
        batches.append((p_log_p - p_log_q) / total + np.log(count_before[end] / total))
    divergences = np.concatenate(batches)
    return int(candidates[divergences <= divergences.min() + _TIE][-1])


def _by_squared_error(counts: Array, levels: int) -> float:
    """Returns the bin centre, in bins from 0, at which clipping gives the least squared error.

    Each bin's values are taken to lie at its centre, and are rounded to one of `levels` levels that
    are evenly spaced from 0 to the threshold.
    """
    steps = levels - 1
    mass = _sums_from(counts)
    moment = _sums_from(counts * (np.arange(len(counts)) + 0.5))
    odd = 2 * np.arange(steps, dtype=np.int64) + 1
    errors = []
    for last in _in_batches(np.arange(levels, len(counts), dtype=np.int64), levels):
        # From each of these bins on, the centres are rounded one level higher.
        starts = ((2 * last[:, np.newaxis] + 1) * odd + (2 * steps - 1)) // (4 * steps)
        step = (last + 0.5) / steps
        # The sum of the squared centres is left out, as it is the same for every candidate.
        errors.append(step * (step * (mass.take(starts) @ odd) - 2 * moment.take(starts).sum(1)))
    return levels + int(np.concatenate(errors).argmin()) + 0.5


_SEARCHES: dict[str, Callable[[Array, int], float]] = {
    "entropy": _by_entropy,
    "mse": _by_squared_error,
}


def _sums_before(terms: Array) -> Array:
    """Returns `terms[:i].sum()` for each `i` from 0 to `len(terms)`."""
    return np.concatenate([[0.0], np.cumsum(terms)])


def _sums_from(terms: Array) -> Array:
    """Returns `terms[i:].sum()` for each `i` from 0 to `len(terms)`."""
    return _sums_before(terms[::-1])[::-1].copy()


def _times_log(factors: Array, numbers: Array) -> Array:
    """Returns `factors * log(numbers)`, where zero times the logarithm of zero is zero."""
    return factors * np.log(np.maximum(numbers, np.finfo(np.float64).tiny))


def _in_batches(candidates: Array, levels: int) -> Iterator[Array]:
    size = max(_TERMS_AT_ONCE // levels, 1)
    return (candidates[start : start + size] for start in range(0, len(candidates), size))

"""Finds where a symmetric quantiser should clip, from a histogram of magnitudes.

Both searches score each candidate from prefix sums, in one step for each level of the quantiser.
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
_TERMS_AT_ONCE = 2**14  # So that they stay in the cache.
_TIE = 2.0**-40  # Divergences this close differ only by the rounding of their sums.


def thresholds(
    binned: Binned, method: object, bits: object, unsigned: object, percentile: Any
) -> tuple[Array, bool]:
    """Returns the threshold of each slice, and whether one lies outside a fixed range."""
    name = one_of("method", method, "entropy", "mse", "percentile")
    sign_bits = 1 - flag("unsigned", unsigned)
    if not sign_bits < (width := integer("bits", bits)) <= _MOST_BITS:
        raise ValueError(f"bits must be from {sign_bits + 1} to {_MOST_BITS}, not {shown(bits)}")
    axis, levels = binned.axes[0], 2 ** (width - sign_bits)
    if not axis.coordinate.absolute:
        raise ValueError("clip_threshold needs a histogram of magnitudes, with absolute=True")
    if name == "percentile":
        if (width, sign_bits) != (8, 1):
            raise ValueError("bits and unsigned have no effect with method='percentile'")
        if np.ndim(percentile) or np.asarray(percentile).dtype.kind not in "iuf":
            raise TypeError(f"percentile must be a number, not {shown(percentile)}")
        if not 0 <= percentile <= 100:
            raise ValueError(f"percentile must be between 0 and 100, not {shown(percentile)}")
        return quantiles(binned, percentile / 100, always_interpolates=True)[:2]

    edges = edges_of(binned)
    if not axis.is_even or edges[..., 0].any():
        raise ValueError(
            f"method={name!r} needs even bins from 0, but the histogram has {axis.described()}"
        )
    if binned.counts(flow=True)[..., ABOVE].any():
        raise ValueError(
            f"method={name!r} must see every value, but some lie above the histogram's range: "
            "leave the range out, and infinities with where="
        )
    counts, found = masses(binned.counts(), "thresholds"), np.full(binned.shape, np.nan)
    for index in np.ndindex(binned.shape):
        if (occupied := np.flatnonzero(counts[index])).size:
            own = counts[index][: occupied[-1] + 1]
            place = len(own) if len(own) <= levels else _SEARCHES[name](own, levels)
            below, above = edges[index][[math.floor(place), math.ceil(place)]]
            found[index] = below + (above - below) / 2
    highest = extremes_of(binned)[1].astype(np.float64)
    return np.where(highest < found, highest, found), False


def _by_entropy(counts: Array, levels: int) -> float:
    """Returns the number of the edge that loses the least information."""
    counts[0] = counts[1]
    mass, occupied, own = map(_before, (counts, counts > 0, _times_log(counts, counts)))
    later = _from(counts)
    # Where the last bin is empty, Q lacks what P has there, and the divergence is infinite.
    ends = levels + np.flatnonzero(counts[levels - 1 :])
    divergences = []
    for end in _in_parts(ends, levels):
        starts = (end[:, np.newaxis] * np.arange(levels + 1) + (levels - 1)) // levels
        totals = np.diff(mass.take(starts))
        spread = totals / np.maximum(np.diff(occupied.take(starts)), 1)
        totals[:, -1] += later[end]
        of_p = own[end - 1] + _times_log(later[end - 1], later[end - 1])
        of_q = _times_log(totals, spread).sum(1)
        divergences.append((of_p - of_q) / mass[-1] + np.log(mass[end] / mass[-1]))
    each = np.concatenate(divergences)
    return int(ends[each <= each.min() + _TIE][-1])


def _by_squared_error(counts: Array, levels: int) -> float:
    """Returns the centre of the best bin, in bins from 0."""
    steps = levels - 1
    mass, moment = _from(counts), _from(counts * (np.arange(len(counts)) + 0.5))
    odd = 2 * np.arange(steps, dtype=np.int64) + 1
    errors = []
    for last in _in_parts(np.arange(levels, len(counts), dtype=np.int64), levels):
        # From each of these bins on, the centres are rounded one level higher.
        starts = ((2 * last[:, np.newaxis] + 1) * odd + (2 * steps - 1)) // (4 * steps)
        step = (last + 0.5) / steps
        # The sum of the squared centres is left out, as it is the same for all.
        errors.append(step * (step * (mass.take(starts) @ odd) - 2 * moment.take(starts).sum(1)))
    return levels + int(np.concatenate(errors).argmin()) + 0.5


_SEARCHES: dict[str, Callable[[Array, int], float]] = {
    "entropy": _by_entropy,
    "mse": _by_squared_error,
}


def _before(terms: Array) -> Array:
    return np.concatenate([[0.0], np.cumsum(terms)])


def _from(terms: Array) -> Array:
    return _before(terms[::-1])[::-1].copy()


def _times_log(factors: Array, numbers: Array) -> Array:
    """Returns `factors * log(numbers)`, where zero times the logarithm of zero is zero."""
    return factors * np.log(np.maximum(numbers, np.finfo(np.float64).tiny))


def _in_parts(candidates: Array, levels: int) -> Iterator[Array]:
    size = max(_TERMS_AT_ONCE // levels, 1)
    return (candidates[start : start + size] for start in range(0, len(candidates), size))

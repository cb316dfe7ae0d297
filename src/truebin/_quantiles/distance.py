"""Finds the Kolmogorov-Smirnov distance between samples, by repeated counts.

The distance is the widest gap between the samples' cumulative distributions. Counts in buckets give
the gap at the end of each bucket exactly, and an upper bound on the gap inside it. Only the buckets
that could hide a wider gap are counted again, more finely.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._quantiles.keys import keys_of
from truebin._quantiles.narrowing import MOST_BITS
from truebin._quantiles.questions import Search, WindowsQuestion

TOLERANCE = 0.0015  # With the rounding of a printed percentage, this stays within 0.002.

# Small floats use the keys of float32, whose lowest bits then tell no two values apart.
_UNUSED_BITS = {"bfloat16": 16, "float16": 13}
_UNUSED_BITS_OF_FLOAT8 = 20


class Gaps(NamedTuple):
    """The widest gap between any two samples' cumulative distributions, for each bin."""

    at_end: Array  # The exact gap at the bin's upper edge.
    most_inside: Array  # An upper bound on the gap anywhere in the bin.


def gaps_in(shares: Array, before: Array | float = 0) -> Gaps:
    """Returns the gaps for `shares`, which has a row of consecutive bins for each sample.

    An entry is the fraction of its sample in that bin. `before` is the fraction below the first
    bin.
    """
    ends = before + shares.cumsum(-1)
    return Gaps(np.ptp(ends, axis=0), ends.max(0) - (ends - shares).min(0))


def search(
    data: NumberType,
    samples: int,
    bounds: tuple[Any, Any] | None,
    is_weighted: bool,
    most_buckets: int,
) -> Search[float | None]:
    """Finds the largest distance between any two samples, to within `TOLERANCE`.

    Returns None unless two samples have values. In the questions, each sample is one slice. If
    `bounds` are given, they must enclose all the values.
    """
    keys = keys_of(data.name)
    unused_bits = (
        _UNUSED_BITS_OF_FLOAT8 if "float8" in data.name else _UNUSED_BITS.get(data.name, 0)
    )
    first, shift = keys.span(bounds)
    starts = np.array([first], np.int64)  # The first key of each window.
    before = np.zeros(())  # Each sample's share below each window.
    totals = None
    widest = 0.0
    while len(starts):
        affordable = int(math.log2(max(most_buckets / (samples * len(starts)), 2)))
        bits = max(min(shift - unused_bits, affordable, MOST_BITS), 1)
        shift -= bits
        rows = np.broadcast_to(starts, (samples, 1, len(starts)))
        answer = yield WindowsQuestion(
            True, (), keys.within(bounds), rows, bits, shift, is_weighted
        )
        sums = answer.sums[:, 0].astype(np.float64)
        if totals is None:
            totals = sums.sum((1, 2))
            if np.count_nonzero(totals) < 2:
                return None
        shares = sums[totals > 0] / totals[totals > 0, np.newaxis, np.newaxis]
        gaps = gaps_in(shares, before)
        steps = np.arange(2**bits + 1, dtype=np.uint64) << np.uint64(shift)
        edges = (starts.view(np.uint64)[:, np.newaxis] + steps).view(np.int64)
        # The two zeros of floats are one value, although an edge may lie between their keys.
        is_edge = (edges[:, 1:] != 0) | (not data.is_float)
        widest = max(widest, gaps.at_end.max(initial=0, where=is_edge))
        needs_closer_look = (
            (gaps.most_inside > widest + TOLERANCE) & shares.any(0) & (shift > unused_bits)
        )
        starts = edges[:, :-1][needs_closer_look]
        before = (before + shares.cumsum(-1) - shares)[:, needs_closer_look, np.newaxis]
    return min(float(widest), 1)


def between_labels(counts: Array) -> float | None:
    """Finds the largest share that one sample would have to relabel to become like another.

    `counts` has a row for each sample. Labels have no order, and so no cumulative shares.
    """
    totals = counts.sum(1, np.float64, keepdims=True)
    shares = (counts / np.where(totals > 0, totals, 1))[totals[:, 0] > 0]
    if len(shares) < 2:
        return None
    return min(max(float(np.abs(shares - sample).sum(1).max()) for sample in shares) / 2, 1)

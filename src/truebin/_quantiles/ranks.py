"""Says exactly between which two ranks each quantile lies, for any number of values."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._quantiles.shares import CONTINUOUS, Share, Shares


class RankTable(NamedTuple):
    """A table has a row for each of some counts. Ranks start at zero."""

    counts: Array  # Ascending.
    ranks: Array  # The lower and the upper neighbour of each share in turn.
    # How far each share lies from its lower neighbour to its upper, exactly and as float64.
    # These have a row for each share, and a column for each count.
    numerators: Array
    denominators: Array
    fractions: Array

    def has_rows_for(self, counts: Array) -> bool:
        return bool(np.isin(counts, np.append(self.counts, 0)).all())


@lru_cache(maxsize=256)
def table_for_one(shares: Shares, count: int) -> RankTable:
    return table_for(shares, np.array([count], np.int64))


def table_for(shares: Shares, counts: Array) -> RankTable:
    largest = max([one.denominator for one in shares], default=1) * (int(counts.max(initial=0)) + 2)
    sizes = np.maximum(counts, 1).astype(np.int64 if 24 * largest < 2**53 else object)
    ranks = np.empty((len(counts), len(shares), 2), np.int64)
    numerators = np.empty((len(shares), len(counts)), sizes.dtype)
    denominators = np.empty((len(shares), 1), sizes.dtype)
    for index, share in enumerate(shares):
        *pair, numerators[index], denominators[index] = _neighbours(share, sizes)
        for side, own in enumerate(pair):
            ranks[:, index, side] = np.minimum(np.maximum(own, 0), sizes - 1)
    fractions = (numerators / denominators).astype(np.float64)
    return RankTable(
        counts, ranks.reshape(len(counts), 2 * len(shares)), numerators, denominators, fractions
    )


def _neighbours(share: Share, counts: Array) -> tuple[Array, Array, Any, int]:
    """Returns both ranks, which may lie outside the values, and the fraction between them."""
    numerator, denominator, method, _ = share
    if method in CONTINUOUS:
        alpha, beta = CONTINUOUS[method]
        position = (24 * counts + 24 - alpha - beta) * numerator + (alpha - 24) * denominator
        lower, rest = position // (24 * denominator), position % (24 * denominator)
        return lower, lower + (rest > 0), rest, 24 * denominator

    # NumPy's older methods round the position of "linear", and the others count the values.
    is_linear = method in ("lower", "higher", "nearest", "midpoint")
    position = (counts - is_linear) * numerator
    floor, rest = position // denominator, position % denominator
    ceiling = floor + (rest > 0)
    nearest = floor + (2 * rest + floor % 2 > denominator)  # A half goes to the even one.
    lower, upper = {
        "lower": (floor, floor),
        "higher": (ceiling, ceiling),
        "nearest": (nearest, nearest),
        "midpoint": (floor, ceiling),
        "inverted_cdf": (ceiling - 1, ceiling - 1),
        "averaged_inverted_cdf": (ceiling - 1, floor),
        "closest_observation": (nearest - 1, nearest - 1),
    }[method]
    return lower, upper, 1, 2

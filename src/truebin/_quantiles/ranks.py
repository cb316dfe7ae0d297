"""Computes exactly between which two ranks each quantile lies, for any number of values."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._quantiles.shares import CONTINUOUS, Share, Shares


class RankTable(NamedTuple):
    """A rank table says where some quantiles lie, for each of several numbers of values.

    Ranks start at zero. A quantile's *neighbours* are the two values between which it lies.
    """

    counts: Array  # The numbers of values, in ascending order.
    ranks: Array  # A row for each count: the lower and the upper rank of each share in turn.
    # How far each share lies from its lower neighbour to its upper, exactly and as float64.
    # These have a row for each share, and a column for each count.
    numerators: Array
    denominators: Array
    fractions: Array

    def has_rows_for(self, counts: Array) -> bool:
        """Tells whether the table covers all these counts. A count of 0 needs no row."""
        return bool(np.isin(counts, np.append(self.counts, 0)).all())


@lru_cache(maxsize=256)
def table_for_one(shares: Shares, count: int) -> RankTable:
    """Returns the cached table for a single number of values."""
    return table_for(shares, np.array([count], np.int64))


def table_for(shares: Shares, counts: Array) -> RankTable:
    # Use Python's integers where the products below could be too large for float64 to hold exactly.
    largest = max([share.denominator for share in shares], default=1) * (
        int(counts.max(initial=0)) + 2
    )
    sizes = np.maximum(counts, 1).astype(np.int64 if 24 * largest < 2**53 else object)
    ranks = np.empty((len(counts), len(shares), 2), np.int64)
    numerators = np.empty((len(shares), len(counts)), sizes.dtype)
    denominators = np.empty((len(shares), 1), sizes.dtype)
    for index, share in enumerate(shares):
        *pair, numerators[index], denominators[index] = _neighbours(share, sizes)
        for side, rank in enumerate(pair):
            ranks[:, index, side] = np.minimum(np.maximum(rank, 0), sizes - 1)
    fractions = (numerators / denominators).astype(np.float64)
    return RankTable(
        counts, ranks.reshape(len(counts), 2 * len(shares)), numerators, denominators, fractions
    )


def _neighbours(share: Share, counts: Array) -> tuple[Array, Array, Any, int]:
    """Returns the lower rank, the upper rank, and the quantile's place between them.

    The place is a fraction, as its numerator and denominator. The ranks are not yet clipped to
    those that exist.
    """
    numerator, denominator, method, _ = share
    if method in CONTINUOUS:
        alpha, beta = CONTINUOUS[method]
        position = (24 * counts + 24 - alpha - beta) * numerator + (alpha - 24) * denominator
        lower, rest = position // (24 * denominator), position % (24 * denominator)
        return lower, lower + (rest > 0), rest, 24 * denominator

    # Four methods round the position of "linear", `q * (n - 1)`. The others start from `q * n`.
    is_linear = method in ("lower", "higher", "nearest", "midpoint")
    position = (counts - 1 if is_linear else counts) * numerator
    floor, rest = position // denominator, position % denominator
    ceiling = floor + (rest > 0)
    nearest = floor + (2 * rest + floor % 2 > denominator)  # A tie goes to the even rank.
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

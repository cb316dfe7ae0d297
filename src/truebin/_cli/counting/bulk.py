"""Finds the bulk of a data set: all its values but a few that lie far from the rest.

Bars that reach out to such far values would squeeze the bulk into one bar.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli.counting.passes import Work
from truebin._cli.counting.ranks import Ranking
from truebin._quantiles.keys import keys_of
from truebin._quantiles.shares import Share

_MOST_IN_ONE_BAR = 0.9  # A larger share of the values in one bar starts the search for far ones.
_MIDDLE = Share(1, 10, "higher"), Share(9, 10, "lower")  # The ends of the middle 80%.
_ENDS = Share(0, 1, "lower"), Share(1, 1, "lower")  # The minimum and the maximum.
_REACH = 3  # A value is far if it lies so many times the middle's width outside the middle.


def ends_of_bulk(counts: Array, extremes: tuple[Any, Any], ranking: Ranking) -> Work[Any]:
    """Finds the lowest and the highest value that is not far, or None if the bars can stay.

    `counts` are the counts in the default bars, which cover the data's `extremes`.
    """
    low, high = extremes
    has_finest_bars = low == high or (not ranking.data.is_float and high - low < len(counts))
    crowd = _MOST_IN_ONE_BAR * counts.sum()
    is_isolated = _has_isolated_pair(counts, crowd)
    if has_finest_bars or not (is_isolated or counts.max() > crowd):
        return None
    first, last = yield from _values_at(ranking._replace(bounds=extremes), _MIDDLE)
    if first == last and not is_isolated:  # One repeated value fills the bar, and none is far.
        return None
    bar_width = (high / 2 - low / 2) / len(counts) * 2  # The halves cannot overflow.
    reach = _REACH * (last - first) or bar_width
    near = max(first - reach, low), min(last + reach, high)
    ends = yield from _values_at(ranking._replace(bounds=near), _ENDS)
    return None if ends == extremes else ends


def _has_isolated_pair(counts: Array, crowd: float) -> bool:
    """Tells whether two neighbouring bars hold over `crowd` values, between empty bars.

    A round edge, such as zero, may cut the bulk into two such bars.
    """
    padded = np.pad(counts, (1, 2))
    in_pair = padded[1:-2] + padded[2:-1]
    beside_pair = padded[:-3] + padded[3:]
    return bool(((in_pair > crowd) & (beside_pair == 0)).any())


def _values_at(ranking: Ranking, shares: tuple[Share, Share]) -> Work[tuple[Any, ...]]:
    """Finds the values at two quantiles, whose methods pick a value without interpolating."""
    neighbours = yield from ranking.quantiles(shares)
    return tuple(sorted(keys_of(ranking.data.name).values(neighbours.keys[::2, 0]).tolist()))

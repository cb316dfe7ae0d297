"""Finds the bulk of a data set, where a few far values would squeeze it into one bar."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli.counting.passes import Work
from truebin._cli.counting.ranks import Ranking
from truebin._quantiles.keys import keys_of
from truebin._quantiles.shares import Share

_MOST = 0.9  # Of the values, in one bar.
_MIDDLE = Share(1, 10, "higher"), Share(9, 10, "lower")
_ENDS = Share(0, 1, "lower"), Share(1, 1, "lower")
_REACH = 3  # A value is far if it lies so many times the middle's width outside the middle.


def ends_of_bulk(counts: Array, extremes: tuple[Any, Any], ranking: Ranking) -> Work[Any]:
    """Returns the extremes of all but the far values, or None if the bars resolve the data.

    `counts` are those in bars that reach from one of the `extremes` to the other.
    """
    low, high = extremes
    has_finest_bars = low == high or (not ranking.data.is_float and high - low < len(counts))
    padded, most = np.pad(counts, (1, 2)), _MOST * counts.sum()
    # A round edge, such as zero, may cut the bulk into two bars with nothing around them.
    is_apart = ((padded[1:-2] + padded[2:-1] > most) & (padded[:-3] + padded[3:] == 0)).any()
    if has_finest_bars or not (is_apart or counts.max() > most):
        return None
    first, last = yield from _picked(ranking._replace(bounds=extremes), _MIDDLE)
    if first == last and not is_apart:  # It is one value that fills the bar, and none is far.
        return None
    reach = _REACH * (last - first) or (high / 2 - low / 2) / len(counts) * 2
    near = max(first - reach, low), min(last + reach, high)
    ends = yield from _picked(ranking._replace(bounds=near), _ENDS)
    return None if ends == extremes else ends


def _picked(ranking: Ranking, shares: tuple[Share, Share]) -> Work[tuple[Any, ...]]:
    found = yield from ranking.quantiles(shares)
    return tuple(sorted(keys_of(ranking.data.name).values(found.keys[::2, 0]).tolist()))

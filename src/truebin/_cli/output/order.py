"""Chooses the order in which a picture shows series and labels."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from truebin._arrays.number_type import Array
from truebin._cli.options import Options
from truebin._cli.result import Result

_MOST_LABELS = 20


def by_series(results: Sequence[Result]) -> list[list[Result]]:
    """Gathers the groups of each series, which share their bins."""
    return [list(groups) for _, groups in groupby(results, attrgetter("name"))]


def by_statistic(groups: Sequence[Result]) -> list[Sequence[Result]]:
    """Returns the groups of a series once for each of its statistics, or just once."""
    return list(zip(*(one.for_each_statistic() for one in groups), strict=True))


def by_distance(series: Sequence[Sequence[Result]]) -> list[Sequence[Result]]:
    """Puts those first whose files differ most, and those last that have no distance."""

    def distance(files: Sequence[Result]) -> float:
        apart = files[0].apart
        return -1 if apart is None or apart.share is None else apart.share

    return sorted(series, key=distance, reverse=True)


def most_frequent(groups: Sequence[Result], options: Options) -> Array:
    """Returns the bins of the labels that are shown, the same for all groups."""
    most = options.bins if isinstance(options.bins, int) else _MOST_LABELS
    return np.argsort(-sum(np.abs(one.counts) for one in groups), kind="stable")[:most]


def shown_bins(groups: Sequence[Result], options: Options) -> Array:
    first = groups[0]
    return most_frequent(groups, options) if first.has_labels else np.arange(first.axis.size)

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
    """Splits the results into a list for each series, of its groups or compared files."""
    return [list(groups) for _, groups in groupby(results, attrgetter("name"))]


def by_statistic(groups: Sequence[Result]) -> list[Sequence[Result]]:
    """Returns a copy of a series' groups for each statistic, or one copy if there is none."""
    return list(zip(*(group.for_each_statistic() for group in groups), strict=True))


def by_distance(series: Sequence[Sequence[Result]]) -> list[Sequence[Result]]:
    """Sorts series by the distance between their files: largest first, and unknown last."""

    def distance(files: Sequence[Result]) -> float:
        apart = files[0].apart
        return -1 if apart is None or apart.share is None else apart.share

    return sorted(series, key=distance, reverse=True)


def most_frequent(groups: Sequence[Result], options: Options) -> Array:
    """Returns the indices of the labels to show, by their frequency over all the groups."""
    most = options.bins if isinstance(options.bins, int) else _MOST_LABELS
    return np.argsort(-sum(np.abs(group.counts) for group in groups), kind="stable")[:most]


def shown_bins(groups: Sequence[Result], options: Options) -> Array:
    """Returns the indices of the bins to show: all of them, or the most frequent labels."""
    first = groups[0]
    return most_frequent(groups, options) if first.has_labels else np.arange(first.axis.size)

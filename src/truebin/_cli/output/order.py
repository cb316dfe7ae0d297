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


def by_distance(series: Sequence[Sequence[Result]]) -> list[Sequence[Result]]:
    """Puts those first whose files differ most, and those last that only one file has."""
    return sorted(series, key=lambda files: (len(files) > 1, distance(files)), reverse=True)


def distance(files: Sequence[Result]) -> float:
    """Returns the widest gap between the files' cumulative shares, as Kolmogorov and Smirnov do.

    Labels have no order, so for them it is the share that would have to change its label.
    """
    counts = np.abs(np.array([one.fine for one in files], np.float64))
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1e-300)
    if files[0].has_labels:
        return min(float(np.ptp(shares, axis=0).sum()) / 2, 1)
    return min(float(np.ptp(shares.cumsum(1), axis=0).max()), 1)


def most_frequent(groups: Sequence[Result], options: Options) -> Array:
    """Returns the bins of the labels that are shown, the same for all groups."""
    most = options.bins if isinstance(options.bins, int) else _MOST_LABELS
    return np.argsort(-sum(np.abs(one.counts) for one in groups), kind="stable")[:most]

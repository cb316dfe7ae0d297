"""Puts a histogram in the forms that loggers take."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin._accumulator.state import State
from truebin._arrays.number_type import Array
from truebin._statistics import BINS


def trimmed(state: State) -> tuple[Array, Array]:
    """Returns the counts and the edges, without the bins at either end that no slice occupies."""
    counts = state.sums[..., BINS]
    anywhere: Any = counts.any(tuple(range(counts.ndim - 1))) if state.shape else counts
    (occupied,) = anywhere.nonzero()
    first, stop = (occupied[0], occupied[-1] + 1) if occupied.size else (0, 0)
    return counts[..., first:stop], state.edges()[..., first : stop + 1]


def for_tensorboard(state: State) -> dict[str, Any]:
    """Takes a state without slices. TensorBoard reads `min` and `max` as the outer edges."""
    counts, edges = trimmed(state)
    if (extremes := getattr(state.kind, "extremes", None)) is None:
        # Its dashboard spreads each count over its bin, which an infinite one would make NaN.
        finite = edges[np.isfinite(edges)]
        extremes = finite[[0, -1]] if finite.size else (0, 0)
    lowest, highest = map(float, extremes)
    edges = np.minimum(np.maximum(edges, lowest), highest)
    limits = [*edges[1:-1].tolist(), highest][: len(counts)]
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        halves = edges / 2
        centres = halves[:-1] + halves[1:]
        moments = counts * centres
        estimates = {"sum": float(moments.sum()), "sum_squares": float(moments @ centres)}
    buckets = {"bucket_limits": limits, "bucket_counts": counts.tolist()}
    return {
        "min": lowest,
        "max": highest,
        "num": sum(buckets["bucket_counts"]),
        **estimates,
        **buckets,
    }

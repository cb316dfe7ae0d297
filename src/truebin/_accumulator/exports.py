"""Puts a histogram in the forms that loggers take."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin._accumulator.readings import edges_of
from truebin._arrays.number_type import Array
from truebin._binned import Binned


def trimmed(binned: Binned) -> tuple[Array, Array]:
    """Returns the counts and the edges, without the bins at either end that no slice occupies."""
    counts = binned.counts()
    anywhere: Any = counts.any(tuple(range(counts.ndim - 1))) if binned.shape else counts
    (occupied,) = anywhere.nonzero()
    first, stop = (occupied[0], occupied[-1] + 1) if occupied.size else (0, 0)
    return counts[..., first:stop], edges_of(binned)[..., first : stop + 1]


def for_tensorboard(binned: Binned) -> dict[str, Any]:
    """Summarises a single histogram. TensorBoard reads `min` and `max` as the outer edges."""
    counts, edges = trimmed(binned)
    extremes: Any = binned.axes[0].extremes()
    if extremes is None:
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

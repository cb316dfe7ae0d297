"""Puts a histogram in the forms that loggers take."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from truebin._accumulator.readings import edges_of
from truebin._arrays.number_type import Array
from truebin._binned import ABOVE, BELOW, Binned


def trimmed(binned: Binned, reaches_flow: bool = False) -> tuple[Array, Array]:
    """Returns the counts and the edges, without the bins at either end that no slice occupies.

    If it `reaches_flow`, the empty bins before an occupied flow cell stay.
    """
    counts = binned.counts(reaches_flow)
    anywhere: Any = counts.any(tuple(range(counts.ndim - 1))) if binned.shape else counts
    (occupied,) = anywhere.nonzero()
    first, stop = (occupied[0], occupied[-1] + 1) if occupied.size else (0, 0)
    if reaches_flow and occupied.size:
        size = binned.axes[0].size
        first, stop = min(max(first - 1, 0), size - 1), max(min(stop - 1, size), 1)
    return binned.counts()[..., first:stop], edges_of(binned)[..., first : stop + 1]


def for_tensorboard(binned: Binned) -> dict[str, Any]:
    """Summarises a single histogram. TensorBoard reads `min` and `max` as the outer edges.

    What lies outside the bins gets a bucket just beyond them.
    """
    extremes: Any = binned.axes[0].extremes()
    counts, edges = trimmed(binned, reaches_flow=extremes is None)
    if extremes is None:
        # Its dashboard spreads each count over its bin, which an infinite one would make NaN.
        finite = edges[np.isfinite(edges)]
        extremes = finite[[0, -1]] if finite.size else (0, 0)
    lowest, highest = map(float, extremes)
    edges = np.minimum(np.maximum(edges, lowest), highest)
    edges[0], edges[-1] = lowest, highest
    cells = binned.counts(flow=True)
    if cells[BELOW] or cells[ABOVE]:
        width = max(highest / 2 - lowest / 2, 0) / max(len(counts), 1) * 2 or max(abs(highest), 1)
        if cells[BELOW]:
            counts, edges = np.append(cells[BELOW], counts), np.append(lowest - width, edges)
        if cells[ABOVE]:
            counts, edges = np.append(counts, cells[ABOVE]), np.append(edges, highest + width)
        edges = edges.clip(-sys.float_info.max, sys.float_info.max)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        halves = edges / 2
        centres = halves[:-1] + halves[1:]
        moments = counts * centres
        estimates = {"sum": float(moments.sum()), "sum_squares": float(moments @ centres)}
    buckets = {"bucket_limits": edges[1:].tolist(), "bucket_counts": counts.tolist()}
    return {
        "min": edges[0].item(),
        "max": edges[-1].item(),
        "num": sum(buckets["bucket_counts"]),
        **estimates,
        **buckets,
    }

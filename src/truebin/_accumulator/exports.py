"""Puts a histogram in the forms that loggers take."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from truebin._accumulator.readings import edges_of, edges_of_axis, for_each_slice
from truebin._arrays.number_type import Array
from truebin._binned import ABOVE, BELOW, Binned


def trimmed(
    binned: Binned, reaches_flow: bool = False, edges: Array | None = None
) -> tuple[Array, Array]:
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
    edges = edges_of(binned) if edges is None else edges
    return binned.counts()[..., first:stop], edges[..., first : stop + 1]


def as_numpy(binned: Binned, most_bins: int | None) -> tuple[Array, ...]:
    """Returns the counts and each axis's edges, with neighbours joined until few are left."""
    counts, every = binned.counts(), [edges_of_axis(axis) for axis in binned.axes]
    if len(every) == 1 and not binned.axes[0].has_labels:
        counts, every[0] = trimmed(binned, edges=for_each_slice(every[0], binned))
    for index, axis in enumerate(binned.axes):
        along = len(binned.shape) + index
        if most_bins is not None and (size := counts.shape[along]) > most_bins:
            if axis.has_labels:
                raise ValueError(f"max_bins is {most_bins}, but {size} labels cannot be joined")
            starts = np.arange(0, size, -(-size // most_bins))
            counts, every[index] = (
                np.add.reduceat(counts, starts, along),
                every[index][..., [*starts, size]],
            )
    return counts, *every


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

"""Converts a histogram to NumPy's counts and edges, and to the form that TensorBoard logs."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from truebin._accumulator.readings import edges_of, edges_of_axis, for_each_slice
from truebin._arrays.number_type import Array
from truebin._binned import ABOVE, BELOW, Binned


def _trimmed(
    binned: Binned, extends_to_flow: bool = False, edges: Array | None = None
) -> tuple[Array, Array]:
    """Returns the counts and the edges, without the bins at either end that no slice occupies.

    With `extends_to_flow`, the empty bins between the data and an occupied flow cell are kept.
    """
    counts = binned.counts(extends_to_flow)
    in_any_slice: Any = counts.any(tuple(range(counts.ndim - 1))) if binned.shape else counts
    (occupied,) = in_any_slice.nonzero()
    first, stop = (occupied[0], occupied[-1] + 1) if occupied.size else (0, 0)
    if extends_to_flow and occupied.size:
        size = binned.axes[0].size  # Convert the indices of cells to those of bins.
        first, stop = min(max(first - 1, 0), size - 1), max(min(stop - 1, size), 1)
    edges = edges_of(binned) if edges is None else edges
    return binned.counts()[..., first:stop], edges[..., first : stop + 1]


def as_numpy(binned: Binned, max_bins: int | None) -> tuple[Array, ...]:
    """Returns the counts and each axis's edges, with bins merged until `max_bins` suffice."""
    counts = binned.counts()
    edges = [edges_of_axis(axis) for axis in binned.axes]
    if len(edges) == 1 and not binned.axes[0].has_labels:
        counts, edges[0] = _trimmed(binned, edges=for_each_slice(edges[0], binned))
    for index, axis in enumerate(binned.axes):
        along = len(binned.shape) + index
        if max_bins is not None and (size := counts.shape[along]) > max_bins:
            if axis.has_labels:
                raise ValueError(f"max_bins is {max_bins}, but {size} labels cannot be joined")
            starts = np.arange(0, size, -(-size // max_bins))
            counts = np.add.reduceat(counts, starts, along)
            edges[index] = edges[index][..., [*starts, size]]
    return counts, *edges


def for_tensorboard(binned: Binned) -> dict[str, Any]:
    """Returns the arguments of `add_histogram_raw`, for one axis of numbers without slices."""
    counts, edges = _tensorboard_buckets(binned)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        halves = edges / 2
        centres = halves[:-1] + halves[1:]
        moments = counts * centres
        total, total_of_squares = float(moments.sum()), float(moments @ centres)
    bucket_counts = counts.tolist()
    return {
        "min": edges[0].item(),  # TensorBoard reads `min` and `max` as the outer edges.
        "max": edges[-1].item(),
        "num": sum(bucket_counts),
        "sum": total,
        "sum_squares": total_of_squares,
        "bucket_limits": edges[1:].tolist(),
        "bucket_counts": bucket_counts,
    }


def _tensorboard_buckets(binned: Binned) -> tuple[Array, Array]:
    """Returns counts and finite edges, with one more bucket for each occupied flow cell."""
    extremes: Any = binned.axes[0].extremes()
    counts, edges = _trimmed(binned, extends_to_flow=extremes is None)
    if extremes is None:
        # TensorBoard spreads each count over its bin, which gives NaN for an infinite bin.
        finite = edges[np.isfinite(edges)]
        extremes = finite[[0, -1]] if finite.size else (0, 0)
    lowest, highest = map(float, extremes)
    edges = np.minimum(np.maximum(edges, lowest), highest)
    edges[0], edges[-1] = lowest, highest
    cells = binned.counts(flow=True)
    if cells[BELOW] or cells[ABOVE]:
        # The bounds are halved first, since their difference could overflow.
        mean_width = max(highest / 2 - lowest / 2, 0) / max(len(counts), 1) * 2
        width = mean_width or max(abs(highest), 1)
        if cells[BELOW]:
            counts, edges = np.append(cells[BELOW], counts), np.append(lowest - width, edges)
        if cells[ABOVE]:
            counts, edges = np.append(counts, cells[ABOVE]), np.append(edges, highest + width)
        edges = edges.clip(-sys.float_info.max, sys.float_info.max)
    return counts, edges

"""Reads edges, extremes and statistics from a histogram, in the types that its user sees."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from truebin._arguments import one_of, shown
from truebin._arrays import parameters
from truebin._arrays.number_type import FLOAT64, Array
from truebin._axes.axis import Axis
from truebin._binned import BINS, Binned
from truebin._storage.statistics import ALL, STATISTICS, applying_to, fields_for
from truebin._storage.storage import COUNT, Storage


def dimension_named(binned: Binned, name: Any) -> int:
    """Returns the index of the axis with this name, or raises a ValueError."""
    names = [axis.coordinate.name for axis in binned.axes]
    if name is None or name not in names:
        known = "the axis has no name" if names == [None] else f"the axes are {shown(names)}"
        raise ValueError(f"there is no axis {shown(name)}: {known}")
    return names.index(name)


def with_flow(binned: Binned, cells: Array) -> Array:
    """Returns a grid as users see it with `flow=True`: axes of labels lose their flow cells."""
    index: Any = (..., *[BINS if axis.has_labels else slice(None) for axis in binned.axes])
    return cells[index]  # type: ignore[no-any-return]


def edges_of_axis(axis: Axis) -> Array:
    """Returns the labels of an axis, or its edges as float64 or as times."""
    edges = axis.compact().edges().values
    time = axis.coordinate.type.time
    if axis.has_labels or edges.dtype.kind in "mM":
        return edges
    if time is None:
        return edges.astype(np.float64, copy=False)
    if edges.dtype.kind == "f":  # Round to whole ticks, on the side where no value changes bins.
        edges = np.floor(edges) if axis.coordinate.right else np.ceil(edges)
    return edges.astype(np.int64).view(time)


def for_each_slice(edges: Array, binned: Binned) -> Array:
    """Repeats edges that all slices share, so that each slice has its own row."""
    return edges if edges.ndim > len(binned.shape) else np.tile(edges, (*binned.shape, 1))


def edges_of(binned: Binned) -> Array:
    """Returns each slice's edges along the last axis as float64. Times become their ticks."""
    edges = edges_of_axis(binned.axes[-1])
    if edges.dtype.kind != "f":
        edges = edges.astype(np.int64).astype(float)
    return for_each_slice(edges, binned)


def on_scale(given: Any, axis: Axis, argument: str) -> Array:
    """Converts a user's numbers, quantities or times to values that compare with the edges."""
    data = axis.coordinate.type
    fine = data
    if data.time is not None:  # A given time may lie between the ticks of the axis.
        fine = data._replace(time=np.result_type(data.time, f"{data.time.kind}8[us]"))
    if (found := parameters.read(given, fine, argument)) is None:
        kind = "numbers" if data.time is None else f"times like {data.time}"
        raise TypeError(f"{argument} is {shown(given)}, but the axis is of {kind}")
    return np.asarray(found)


def bounds_of(binned: Binned) -> tuple[Array, Array]:
    """Returns a lower and an upper bound on each slice's values in the bins of the last axis.

    The arrays hold Python's numbers, so that large integers are exact, and NaN where no bound is
    known. Unlike `extremes_of`, the bounds need not be values that were counted.
    """
    known = binned.axes[-1].extremes() or (math.inf, -math.inf)
    lowest, highest = (np.full(binned.shape, bound, object) for bound in known)
    is_empty = lowest > highest
    return np.where(is_empty, math.nan, lowest), np.where(is_empty, math.nan, highest)


def extremes_of(binned: Binned) -> tuple[Array, Array]:
    """Returns each slice's lowest and highest value as Python's numbers, or NaN if not known."""
    if binned.provenance.has_extremes:
        return bounds_of(binned)
    return (np.full(binned.shape, math.nan, object),) * 2


def as_values(numbers: Array, axis: Axis) -> Array:
    """Converts ticks to the nearest times, with NaT for any that is not finite.

    For an axis of numbers, the array is returned as it is.
    """
    if (time := axis.coordinate.type.time) is None:
        return numbers
    ticks = [
        min(round(tick), 2**63 - 1) if math.isfinite(tick) else -(2**63) for tick in numbers.flat
    ]
    return np.array(ticks, np.int64).reshape(numbers.shape).view(time)


def statistics_of(binned: Binned) -> list[str]:
    """Returns the names of the statistics that a histogram holds."""
    provenance = binned.provenance
    return [] if provenance.of is None else applying_to(provenance.of_type or FLOAT64)


def statistic_of(binned: Binned, name: str) -> Array:
    """Returns one statistic of the column `of`, for each bin."""
    if binned.provenance.of is None:
        raise ValueError("statistic needs a Histogram that was made with of=")
    one_of("the statistic of this column", name, *statistics_of(binned))
    storage = binned.storage
    data = binned.provenance.of_type or FLOAT64
    if not storage.statistic_fields:  # Only the first fill adds these fields.
        empty = Storage.empty(storage[COUNT].shape, *fields_for(ALL, data, "float64"))
        storage = Storage(empty | storage)
    return STATISTICS[name].finish(storage.mapped(binned.in_bins), data)

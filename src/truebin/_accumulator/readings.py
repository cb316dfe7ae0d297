"""Reads edges, extremes and statistics off a histogram, in the types that its user knows."""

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
    names = [axis.coordinate.name for axis in binned.axes]
    if name is None or name not in names:
        known = "the axis has no name" if names == [None] else f"the axes are {shown(names)}"
        raise ValueError(f"there is no axis {shown(name)}: {known}")
    return names.index(name)


def with_flow(binned: Binned, cells: Array) -> Array:
    """Leaves out of a grid with flow cells those of the axes of labels, which have none to show."""
    index: Any = (..., *[BINS if axis.has_labels else slice(None) for axis in binned.axes])
    return cells[index]  # type: ignore[no-any-return]


def edges_of_axis(axis: Axis) -> Array:
    """Returns the labels of an axis, or its edges as float64 or as times."""
    edges, time = axis.compact().edges().values, axis.coordinate.type.time
    if axis.has_labels or edges.dtype.kind in "mM":
        return edges
    if time is None:
        return edges.astype(np.float64, copy=False)
    if edges.dtype.kind == "f":  # On the side that moves no value.
        edges = np.floor(edges) if axis.coordinate.right else np.ceil(edges)
    return edges.astype(np.int64).view(time)


def for_each_slice(edges: Array, binned: Binned) -> Array:
    return edges if edges.ndim > len(binned.shape) else np.tile(edges, (*binned.shape, 1))


def edges_of(binned: Binned) -> Array:
    """Returns each slice's edges along the last axis as float64, which for times are ticks."""
    edges = edges_of_axis(binned.axes[-1])
    return for_each_slice(
        edges if edges.dtype.kind == "f" else edges.astype(np.int64).astype(float), binned
    )


def on_scale(given: Any, axis: Axis, argument: str) -> Array:
    """Reads numbers, quantities or times as values along an axis."""
    data = axis.coordinate.type
    # Times need not lie on a tick of the axis.
    fine = (
        data
        if data.time is None
        else data._replace(time=np.result_type(data.time, f"{data.time.kind}8[us]"))
    )
    if (found := parameters.read(given, fine, argument)) is None:
        kind = "numbers" if data.time is None else f"times like {data.time}"
        raise TypeError(f"{argument} is {shown(given)}, but the axis is of {kind}")
    return np.asarray(found)


def bounds_of(binned: Binned) -> tuple[Array, Array]:
    """Returns Python's numbers that enclose each slice's values in the last axis's bins, or NaN."""
    known = binned.axes[-1].extremes() or (math.inf, -math.inf)
    lowest, highest = (np.full(binned.shape, one, object) for one in known)
    is_empty = lowest > highest
    return np.where(is_empty, math.nan, lowest), np.where(is_empty, math.nan, highest)


def extremes_of(binned: Binned) -> tuple[Array, Array]:
    """Returns each slice's lowest and highest value as Python's numbers, or NaN if not known."""
    if binned.provenance.has_extremes:
        return bounds_of(binned)
    return (np.full(binned.shape, math.nan, object),) * 2


def as_values(numbers: Array, axis: Axis) -> Array:
    """Converts ticks to the nearest times of an axis, with NaT for what is not finite."""
    if (time := axis.coordinate.type.time) is None:
        return numbers
    ticks = [min(round(x), 2**63 - 1) if math.isfinite(x) else -(2**63) for x in numbers.flat]
    return np.array(ticks, np.int64).reshape(numbers.shape).view(time)


def statistics_of(binned: Binned) -> list[str]:
    """Returns the names of the statistics that a histogram holds."""
    own = binned.provenance
    return [] if own.of is None else applying_to(own.of_type or FLOAT64)


def statistic_of(binned: Binned, name: str) -> Array:
    if binned.provenance.of is None:
        raise ValueError("statistic needs a Histogram that was made with of=")
    one_of("the statistic of this column", name, *statistics_of(binned))
    storage, data = binned.storage, binned.provenance.of_type or FLOAT64
    if not storage.statistic_fields:  # It has had no fill yet.
        storage = Storage(
            Storage.empty(storage[COUNT].shape, *fields_for(ALL, data, "float64")) | storage
        )
    return STATISTICS[name].finish(storage.mapped(binned.in_bins), data)

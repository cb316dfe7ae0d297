"""From `bins`, `range` and `rule` to tables for the device, by the host's own rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._backends.cuda import operations
from truebin._backends.cuda.operations import Selection
from truebin._backends.cuda.queue import Queue
from truebin._backends.cuda.table import Table, table_of
from truebin._bins import ranges
from truebin._bins.bins import Bins, widths
from truebin._bins.resolve import Measured, Rule, resolve


class DeviceBins(NamedTuple):
    """Of one dimension. With a range for each slice, `edges` has the kept axes too."""

    table: Table
    edges: Array
    exact_width: float | Array

    def widths(self) -> Array:
        return widths(self.edges, self.exact_width)


class _DeviceData(NamedTuple):
    """Answers the questions of `resolve`."""

    queue: Queue
    selection: Selection

    @property
    def type(self) -> NumberType:
        return self.selection.columns[0].type

    def extent(self) -> tuple[Array, Array]:
        return operations.extents(self.queue, self.selection.pooled())

    def sample(self) -> Array:
        raise TypeError(
            "bins cannot name an estimator for data on a GPU, which that would copy to the host: "
            "pass a number of bins, or the edges that histogram_bin_edges finds for a host sample"
        )


def shared_bins(
    queue: Queue, selection: Selection, bins: Any, range: Any, rule: Rule, argument: str = "bins"
) -> DeviceBins:
    data = _DeviceData(queue, selection)
    binning, edges, exact_width = resolve(data, bins, range, rule, argument)
    return DeviceBins(table_of([binning], data.type), edges, exact_width)


def bins_by_slice(
    data: NumberType, bounds: ranges.SliceRanges, count: int, *, right: bool = False
) -> DeviceBins:
    pairs = zip(bounds.lo.ravel().tolist(), bounds.hi.ravel().tolist(), strict=True)
    each = [Bins.even(data, lo, hi, count, right=right) for lo, hi in pairs]
    return _joined(each, data, bounds.lo.shape, count)


def numpy_bins_by_slice(
    data: NumberType, extents: tuple[Array, Array], range: Any, count: int
) -> DeviceBins:
    """NumPy's edges depend on the types of the bounds, so it gets them as passed or measured."""
    lowest, highest = extents
    as_passed = [] if range is None else [np.broadcast_to(one, lowest.shape) for one in range]
    each = [
        resolve(
            Measured(data, lowest[*index, ...], highest[*index, ...]),
            count,
            [one[index] for one in as_passed] or None,
            Rule(like_numpy=True),
        )
        for index in np.ndindex(lowest.shape)
    ]
    return _joined(each, data, lowest.shape, count)


def _joined(
    each: Sequence[Bins], data: NumberType, shape: tuple[int, ...], count: int
) -> DeviceBins:
    # Without slices nothing is counted, but the result still has a type and a shape.
    some = each or [Bins.even(data, 0, 1, count, right=False)]
    edges = np.array([one.edges for one in some])[: len(each)].reshape(*shape, count + 1)
    exact_widths = np.array([one.exact_width for one in each]).reshape(shape)
    return DeviceBins(table_of([one.binning for one in some], data), edges, exact_widths)

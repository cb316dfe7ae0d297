"""Between the host's rules and the device: their questions about the data, and their tables."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, Extents, NumberType
from truebin._backends.cuda import operations
from truebin._backends.cuda.operations import Selection
from truebin._backends.cuda.queue import Queue
from truebin._backends.cuda.table import Table, table_of
from truebin._bins.bins import Bins
from truebin._bins.densities import widths
from truebin._bins.slices import RangePerSlice


class DeviceData(NamedTuple):
    """Answers the questions of `resolve_for_slices` about a selection of one dimension."""

    queue: Queue
    selection: Selection

    @property
    def type(self) -> NumberType:
        return self.selection.columns[0].type

    @property
    def kept_shape(self) -> tuple[int, ...]:
        return self.selection.kept_shape

    def extent(self) -> Extents:
        return operations.extents(self.queue, self.selection.pooled())

    def slice_extents(self) -> Extents:
        return operations.extents(self.queue, self.selection)

    def sample(self) -> Array:
        raise TypeError(
            "bins cannot name an estimator for data on a GPU, which that would copy to the host: "
            "pass a number of bins, or the edges that histogram_bin_edges finds for a host sample"
        )


class DeviceBins(NamedTuple):
    """Of one dimension. With a range for each slice, `edges` has the kept axes too."""

    table: Table
    edges: Array
    exact_width: float | Array

    @classmethod
    def of(cls, bins: Bins | RangePerSlice, data: NumberType) -> DeviceBins:
        if isinstance(bins, Bins):
            return cls(table_of([bins.binning], data), bins.edges, bins.exact_width)
        each = list(bins.each())
        # Without slices nothing is counted, but the result still has a type and a shape.
        some = each or [Bins.even(data, 0, 1, bins.bins, right=False)]
        edges = np.array([one.edges for one in some])[: len(each)]
        return cls(
            table_of([one.binning for one in some], data),
            edges.reshape(*bins.shape, bins.bins + 1),
            np.reshape([one.exact_width for one in each], bins.shape),
        )

    def widths(self) -> Array:
        return widths(self.edges, self.exact_width)

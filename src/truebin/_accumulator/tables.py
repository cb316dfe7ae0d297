"""Converts a histogram to a table with a row for each bin, or to xarray's labelled array."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from truebin._accumulator.readings import edges_of_axis, statistic_of, statistics_of
from truebin._arrays import columns_out
from truebin._arrays.columns_out import NamedColumn
from truebin._arrays.kept import Dimension, as_index
from truebin._binned import Binned


def table_of(binned: Binned, library: str) -> Any:
    """Returns the data frame that `Histogram.to_pandas` describes, of "pandas" or "polars"."""
    counts = binned.counts()
    columns = []
    for column, along in _coordinates(binned):
        index = tuple(slice(None) if dim in along else None for dim in range(counts.ndim))
        repeated = np.broadcast_to(column.values[index], counts.shape)
        columns.append(column._replace(values=repeated.flatten()))
    columns.append(NamedColumn("count", counts.flatten()))
    if binned.is_weighted:
        columns.append(NamedColumn("variance", binned.variances().flatten()))
    data = binned.provenance.of_type
    for name in statistics_of(binned)[1:]:  # The first is the count.
        values = statistic_of(binned, name)
        zone = data.zone if data is not None and values.dtype.kind == "M" else None
        columns.append(NamedColumn(name, values.flatten(), zone))
    return columns_out.as_table(columns, library)


def labelled_array_of(binned: Binned) -> Any:
    """Returns the counts as a DataArray, with the labels and the edges as its coordinates."""
    import xarray

    coordinates = list(_coordinates(binned))
    columns_out.require_distinct([column.name for column, _ in coordinates])
    dims = [*_names_of_kept(binned), *(axis.coordinate.name or "value" for axis in binned.axes)]
    # Edges that differ by slice have several dimensions, so no dimension may share their name.
    if binned.axes[0].by_slice:
        dims[-1] += "_bin"
    coords = {}
    for column, along in coordinates:
        values = column.values if len(along) > 1 else columns_out.in_pandas(column)
        coords[column.name] = [dims[dim] for dim in along], values
    return xarray.DataArray(binned.counts(), coords, dims, "count")


def _names_of_kept(binned: Binned) -> list[str]:
    kept = binned.provenance.kept or [Dimension()] * len(binned.shape)
    return [dimension.name or f"slice_{index}" for index, dimension in enumerate(kept)]


def _coordinates(binned: Binned) -> Iterator[tuple[NamedColumn, list[int]]]:
    """Yields each column of labels or edges, and the dimensions of the counts that it spans."""
    kept_ndim = len(binned.shape)
    kept = binned.provenance.kept or [Dimension()] * kept_ndim
    for index, (name, dimension) in enumerate(zip(_names_of_kept(binned), kept, strict=True)):
        yield NamedColumn(name, *as_index(dimension, binned.shape[index])), [index]
    for index, axis in enumerate(binned.axes, kept_ndim):
        name = axis.coordinate.name or "value"
        edges = edges_of_axis(axis)
        if axis.has_labels:
            yield NamedColumn(name, edges), [index]
        else:
            zone = axis.coordinate.type.zone
            along = [*range(kept_ndim), index] if axis.by_slice else [index]
            yield NamedColumn(name, edges[..., :-1], zone), along
            yield NamedColumn(f"{name}_end", edges[..., 1:], zone), along

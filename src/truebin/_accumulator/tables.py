"""Lays a histogram out as a table with a row for each cell, or as a labelled array."""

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
    counts = binned.counts()
    columns = [
        column._replace(values=np.broadcast_to(column.values[index], counts.shape).flatten())
        for index, column, _ in _coordinates(binned)
    ]
    columns.append(NamedColumn("count", counts.flatten()))
    if binned.is_weighted:
        columns.append(NamedColumn("variance", binned.variances().flatten()))
    for name in statistics_of(binned)[1:]:
        values, data = statistic_of(binned, name), binned.provenance.of_type
        zone = data.zone if data is not None and values.dtype.kind == "M" else None
        columns.append(NamedColumn(name, values.flatten(), zone))
    return columns_out.as_table(columns, library)


def labelled_array_of(binned: Binned) -> Any:
    import xarray

    every = [*_coordinates(binned)]
    columns_out.require_distinct([column.name for _, column, _ in every])
    dims = [*_names_of_kept(binned), *(axis.coordinate.name or "value" for axis in binned.axes)]
    if binned.axes[0].by_slice:  # Its edges lie along the kept dimensions too, and so are no index.
        dims[-1] += "_bin"
    coords = {
        column.name: (
            [dims[one] for one in along],
            column.values if len(along) > 1 else columns_out.in_pandas(column),
        )
        for _, column, along in every
    }
    return xarray.DataArray(binned.counts(), coords, dims, "count")


def _names_of_kept(binned: Binned) -> list[str]:
    kept = binned.provenance.kept or [Dimension()] * len(binned.shape)
    return [one.name or f"slice_{index}" for index, one in enumerate(kept)]


def _coordinates(binned: Binned) -> Iterator[tuple[Any, NamedColumn, list[int]]]:
    """Yields the index that spreads a coordinate over the cells, its column and dimensions."""
    count = len(binned.shape)

    def spread(column: NamedColumn, *along: int) -> tuple[Any, NamedColumn, list[int]]:
        index = [slice(None) if one in along else None for one in range(count + len(binned.axes))]
        return tuple(index), column, [*along]

    kept = binned.provenance.kept or [Dimension()] * count
    for index, (name, one) in enumerate(zip(_names_of_kept(binned), kept, strict=True)):
        yield spread(NamedColumn(name, *as_index(one, binned.shape[index])), index)
    for index, axis in enumerate(binned.axes, count):
        name, zone, edges = (
            axis.coordinate.name or "value",
            axis.coordinate.type.zone,
            edges_of_axis(axis),
        )
        along = (*range(count), index) if axis.by_slice else (index,)
        if axis.has_labels:
            yield spread(NamedColumn(name, edges), index)
        else:
            yield spread(NamedColumn(name, edges[..., :-1], zone), *along)
            yield spread(NamedColumn(f"{name}_end", edges[..., 1:], zone), *along)

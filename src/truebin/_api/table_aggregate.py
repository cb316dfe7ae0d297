"""Carries out `aggregate` for a table and a dict of bins, where the result is a table too."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from truebin import _errors, _parsing
from truebin._api.histogram import histogram_bin_indices
from truebin._arguments import shown
from truebin._arrays import columns_out, frames, intake
from truebin._arrays.columns_out import NamedColumn
from truebin._arrays.libraries import is_instance, is_lazy
from truebin._arrays.number_type import Array
from truebin._axes.bins import Bins
from truebin._axes.categories import Categories

_MOST_CELLS = 2**62  # Cells are numbered in int64. Only the occupied ones take memory.

_AxisArguments: TypeAlias = Mapping[str, tuple[Any, Any, Any]]  # The bins, range and closed side.


def aggregate_table(
    aggregate: Callable[..., Any],
    table: Any,
    values: Any,
    statistic: Any,
    bins: Any,
    range: Any,
    weights: Any,
    where: Any,
    closed: Any,
    threads: int | None,
) -> Any:
    """Returns a table with the statistics of the column `values` in each occupied cell.

    Each row gets the number of its cell in the grid of all axes. The public `aggregate` then groups
    the rows by those numbers, as categories, so that empty cells cost nothing.
    """
    if not isinstance(values, str):
        raise TypeError(
            f"values must be the name of a column, since bins is a dict, not {shown(values)}"
        )
    statistics = list(statistic) if isinstance(statistic, list | tuple) else [statistic]
    axes = _parsing.by_name(bins, range, closed)
    columns = {name: frames.column_of(table, name, "sample") for name in (*axes, values)}
    if isinstance(weights, str):
        weights = frames.column_of(table, weights, "sample")
    if isinstance(where, str):
        where = frames.column_of(table, where, "sample")
    frames.lined_up({"sample": columns[values], "weights": weights, "where": where})

    indices, edges = _bin_indices(axes, columns, where, threads)
    sizes = {
        name: len(edges[name]) if _has_labels(axis_bins) else len(edges[name]) - 1
        for name, (axis_bins, _, _) in axes.items()
    }
    cell_of_row, is_counted = _cell_numbers(indices, sizes)
    results, cells = aggregate(
        cell_of_row,
        _not_of_xarray(columns[values]),
        ["count", *statistics],
        Categories(),
        weights=weights,
        where=is_counted,
        threads=threads,
    )
    if is_lazy(cells):
        results, cells = sys.modules["dask"].compute(results, cells)
    occupied = np.flatnonzero(results["count"])
    bin_of_cell = _unravelled(cells[occupied], sizes)

    output = []
    for name, (axis_bins, _, _) in axes.items():
        output += _columns_of_axis(name, axis_bins, edges[name], bin_of_cell[name], columns[name])
    for name in statistics:
        found = results[name][occupied]
        zone = intake.read(columns[values], values).type.zone if found.dtype.kind == "M" else None
        output.append(NamedColumn(name, found, zone))
    return _table_like(table, output)


def _bin_indices(
    axes: _AxisArguments, columns: Mapping[str, Any], where: Any, threads: int | None
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Returns each row's bin along each axis, and the edges or labels of each axis."""
    indices, edges = {}, {}
    # Labels come first, since a row whose label is null takes no part in any automatic range.
    for name in sorted(axes, key=lambda name: not _has_labels(axes[name][0])):
        bins, range, closed = axes[name]
        with _errors.naming_axis(name):
            column = _not_of_xarray(columns[name])
            indices[name], axis_edges = histogram_bin_indices(
                column, bins, range, where=where, dtype=np.int64, closed=closed, threads=threads
            )
        edges[name] = np.asarray(axis_edges)
        if _has_labels(bins) and len(axes) > 1:
            where = indices[name] >= 0
    return indices, edges


def _cell_numbers(indices: Mapping[str, Any], sizes: Mapping[str, int]) -> tuple[Any, Any]:
    """Returns the number of each row's cell in C order, and whether the row lies in any cell."""
    if math.prod(sizes.values()) > _MOST_CELLS:
        raise ValueError(
            f"the axes have {list(sizes.values())} bins, whose product is beyond the limit of 2**62"
        )
    cells: Any = 0
    is_counted: Any = True
    for name, size in sizes.items():
        cells = cells * size + indices[name]
        is_counted = is_counted & (indices[name] >= 0)
    return cells, is_counted


def _unravelled(cells: Array, sizes: Mapping[str, int]) -> dict[str, Array]:
    """Undoes `_cell_numbers`: returns each cell's bin along each axis."""
    indices = {}
    for name in reversed(list(sizes)):
        cells, indices[name] = divmod(cells, max(sizes[name], 1))
    return indices


def _columns_of_axis(
    name: str, bins: Any, edges: Array, indices: Array, source: Any
) -> list[NamedColumn]:
    """Returns the labels, or the lower and upper edges, of the bins with these indices.

    Labels keep the type of the `source` column, and times get its zone or the zone of the bins.
    """
    if _has_labels(bins):
        return [NamedColumn(name, edges[indices], dtype=_type_of(source))]
    data = intake.read(source, name).type
    zone = bins.zone_of_edges(data) if isinstance(bins, Bins) else data.zone
    return [
        NamedColumn(name, edges[indices], zone),
        NamedColumn(f"{name}_end", edges[indices + 1], zone),
    ]


def _has_labels(bins: Any) -> bool:
    return isinstance(bins, Bins) and bins.has_labels


def _type_of(column: Any) -> Any:
    is_arrow = is_instance(column, "pyarrow", "Array", "ChunkedArray")
    return column.type if is_arrow else getattr(column, "dtype", None)


def _not_of_xarray(column: Any) -> Any:
    """Refuses the variables of a Dataset, which would be paired by position and not by name."""
    if is_instance(column, "xarray", "DataArray"):
        raise TypeError("sample must be a table: call to_dataframe(), or fill a Histogram with of=")
    return column


def _table_like(table: Any, columns: list[NamedColumn]) -> Any:
    """Makes a table of the same library as `table`. For Dask it has a single partition."""
    library = type(table).__module__.partition(".")[0]
    if library != "dask":
        return columns_out.as_table(columns, library)
    return sys.modules["dask.dataframe"].from_pandas(columns_out.as_table(columns, "pandas"), 1)

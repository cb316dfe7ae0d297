"""Computes the statistics of a table's column in the bins of other columns, as a table."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from truebin import _errors, _parsing
from truebin._api.histogram import histogram_bin_indices
from truebin._arguments import shown
from truebin._arrays import columns_out, frames, intake
from truebin._arrays.columns_out import NamedColumn
from truebin._arrays.libraries import is_instance, is_lazy
from truebin._axes.bins import Bins
from truebin._axes.categories import Categories

_MOST_CELLS = 2**62  # Each has a number, of which only the occupied ones take memory.


def aggregate_table(
    aggregate: Callable[..., Any],
    table: Any,
    values: Any,
    statistic: Any,
    bins: Any,
    range: Any,
    options: Mapping[str, Any],
) -> Any:
    """Numbers each row's cell, and lets `aggregate` of arrays treat those numbers as categories."""
    if options["axis"] is not None:
        raise ValueError("axis cannot go with a dict as bins, whose result has a row for each cell")
    if not isinstance(values, str):
        raise TypeError(
            f"values must be the name of a column, since bins is a dict, not {shown(values)}"
        )
    names = list(statistic) if isinstance(statistic, list | tuple) else [statistic]
    axes = _parsing.by_name(bins, range, options["closed"])
    columns = {name: frames.column_of(table, name, "sample") for name in (*axes, values)}
    weights, where = (
        frames.column_of(table, one, "sample") if isinstance(one, str) else one
        for one in (options["weights"], options["where"])
    )
    frames.lined_up({"sample": columns[values], "weights": weights, "where": where})

    # Labels come first, since a row whose label is null takes no part in any automatic range.
    indices, edges = {}, {}
    for name in sorted(axes, key=lambda name: not _has_labels(axes[name][0])):
        own_bins, own_range, closed = axes[name]
        with _errors.naming_axis(name):
            how = {"where": where, "closed": closed, "threads": options["threads"]}
            found = histogram_bin_indices(
                _bare(columns[name]), own_bins, own_range, dtype=np.int64, **how
            )
        indices[name], edges[name] = found[0], np.asarray(found[1])
        if _has_labels(own_bins) and len(axes) > 1:
            where = indices[name] >= 0
    sizes = [len(edges[name]) - (not _has_labels(axes[name][0])) for name in axes]
    if math.prod(sizes) > _MOST_CELLS:
        raise ValueError(f"the axes have {sizes} bins, whose product is beyond the limit of 2**62")
    cells: Any = 0
    is_counted: Any = True
    for name, size in zip(axes, sizes, strict=True):
        cells, is_counted = cells * size + indices[name], is_counted & (indices[name] >= 0)

    how = {"weights": weights, "where": is_counted, "threads": options["threads"]}
    results, numbers = aggregate(
        cells, _bare(columns[values]), ["count", *names], Categories(), **how
    )
    if is_lazy(numbers):
        results, numbers = sys.modules["dask"].compute(results, numbers)
    occupied = np.flatnonzero(results["count"])
    rest, places = numbers[occupied], {}
    for name, size in zip([*axes][::-1], sizes[::-1], strict=True):
        rest, places[name] = divmod(rest, max(size, 1))

    listed = []
    for name, (own_bins, _, _) in axes.items():
        own, place, column = edges[name], places[name], columns[name]
        if _has_labels(own_bins):
            listed.append(NamedColumn(name, own[place], dtype=_type_of(column)))
        else:
            data = intake.read(column, name).type
            zone = own_bins.zone_of_edges(data) if isinstance(own_bins, Bins) else data.zone
            listed += [
                NamedColumn(name, own[place], zone),
                NamedColumn(f"{name}_end", own[place + 1], zone),
            ]
    for name in names:
        found = results[name][occupied]
        zone = intake.read(columns[values], values).type.zone if found.dtype.kind == "M" else None
        listed.append(NamedColumn(name, found, zone))
    return _like(table, listed)


def _has_labels(bins: Any) -> bool:
    return isinstance(bins, Bins) and bins.has_labels


def _type_of(column: Any) -> Any:
    is_arrows = is_instance(column, "pyarrow", "Array", "ChunkedArray")
    return column.type if is_arrows else getattr(column, "dtype", None)


def _bare(column: Any) -> Any:
    """Refuses the variables of a Dataset, which would be paired by position and not by name."""
    if is_instance(column, "xarray", "DataArray"):
        raise TypeError("sample must be a table: call to_dataframe(), or fill a Histogram with of=")
    return column


def _like(table: Any, columns: list[NamedColumn]) -> Any:
    library = type(table).__module__.partition(".")[0]
    if library != "dask":
        return columns_out.as_table(columns, library)
    return sys.modules["dask.dataframe"].from_pandas(columns_out.as_table(columns, "pandas"), 1)

"""Looks up the columns of tables, and lines up the frames and series that meet in one call.

Columns are matched by name. Rows are always paired by position, so pandas indexes that show the
rows to be in different orders are refused.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from truebin._arguments import shown
from truebin._arrays.libraries import is_instance


class MissingColumnError(KeyError, ValueError):
    """A table lacks a column. This is a KeyError, as in pandas, and a ValueError too."""

    __str__ = ValueError.__str__


def column_names(given: Any) -> list[Any] | None:
    """Returns the names of the columns of a data frame or a table, and None for anything else."""
    if is_instance(given, "pyarrow", "Table", "RecordBatch"):
        return list(given.column_names)
    modules = "pandas", "polars", "dask.dataframe"
    is_frame = any(is_instance(given, module, "DataFrame") for module in modules)
    return list(given.columns) if is_frame else None


def column_of(table: Any, name: str, argument: str) -> Any:
    """Takes a column out of a dict, a table, an xarray Dataset or a structured array."""
    names = _keys_of(table)
    if not names and not isinstance(table, Mapping):
        raise TypeError(
            f"{argument} must be a dict or a table with the column {name!r}, not of type "
            f"{type(table).__name__}"
        )
    if name not in names:
        raise MissingColumnError(f"{argument} has no column {name!r}, only {shown(list(names))}")
    column = table[name]
    if column_names(column) is not None and not isinstance(table, Mapping):
        raise ValueError(f"{argument} has several columns called {name!r}")
    return column


def _keys_of(table: Any) -> Any:
    """Returns the names by which `table[name]` gives a column. What is no table has none."""
    if is_instance(table, "xarray", "Dataset"):
        return [*table.variables, *table.dims]
    if (names := column_names(table)) is not None:
        return names
    if isinstance(table, Mapping):
        return list(table)
    dtype = getattr(table, "dtype", None)
    return getattr(dtype, "names", None) or getattr(table, "fields", None) or ()


def lined_up(given: Mapping[str, Any]) -> dict[str, Any]:
    """Rearranges the arrays of a call, by argument name, so that they can be paired by position.

    The first data frame among them leads, and the other arrays are fitted to it.
    """
    leader = next((name for name, array in given.items() if column_names(array) is not None), None)
    arranged = dict(given)
    for name, array in given.items():
        if leader is not None and array is not None and name != leader:
            arranged[name] = _beside_frame(array, name, given[leader], leader)
    # Beside a frame, every Series that stands for rows has become a frame by now.
    indexes = [
        (name, array.index)
        for name, array in arranged.items()
        if is_instance(array, "pandas", "Series" if leader is None else "DataFrame")
    ]
    for position, (name, index) in enumerate(indexes):
        for earlier_name, earlier_index in indexes[:position]:
            if _is_reordering(index, earlier_index):
                raise _rows_differ(name, earlier_name, "the same index in another order")
    return arranged


def require_same_rows_in_partitions(given: Mapping[str, Any]) -> None:
    """Refuses Dask partitions whose indexes differ, since a row may be in another partition.

    An index that has been reset says nothing about the rows, and is let through unless the other
    index is a reordering of it.
    """
    indexes = [
        (name, partition.index)
        for name, partition in given.items()
        if is_instance(partition, "pandas", "Series", "DataFrame")
    ]
    for name, index in indexes[1:]:
        first_name, first_index = indexes[0]
        if len(index) == len(first_index) and not index.equals(first_index):
            is_reset = _is_reset(index) or _is_reset(first_index)
            if not is_reset or _is_reordering(index, first_index):
                raise _rows_differ(name, first_name, "different indexes in one partition")


def _is_reset(index: Any) -> bool:
    return is_instance(index, "pandas", "RangeIndex") and index.start == 0


def _beside_frame(given: Any, argument: str, frame: Any, leader: str) -> Any:
    """Fits an array to the `frame` of the argument called `leader`, ready to broadcast against it.

    Another frame gets the same order of columns. A Series that is indexed by the names of the
    columns has a value for each column. Any other series has a value for each row.
    """
    names = column_names(frame) or []
    if (given_names := column_names(given)) is not None:
        return _with_columns_in_order(given, given_names, argument, names, leader)
    if not _is_indexed_by(names, given):
        return _as_one_column(given, argument, frame)
    is_pandas = is_instance(frame, "pandas", "DataFrame")
    if len(names) > 1 and is_pandas and _is_indexed_by(frame.index, given):
        raise ValueError(
            f"{argument} is a Series whose index names both the rows and the columns of "
            f"{leader}: pass {argument}.to_frame() to pair it by row"
        )
    return given.loc[names]


def _with_columns_in_order(
    frame: Any, names: list[Any], argument: str, wanted: list[Any], leader: str
) -> Any:
    """Reorders a frame's columns from `names` to `wanted`, if any name is at another position."""
    if names == wanted or len(names) != len(wanted) or not _has_moved_names(names, wanted):
        return frame
    if set(names) != set(wanted) or len(set(names)) < len(names):
        raise ValueError(
            f"{argument} has the columns {shown(names)}, but {leader} has {shown(wanted)}: some "
            "of the same names stand in other places"
        )
    if is_instance(frame, "pyarrow", "Table", "RecordBatch"):
        return frame.select(wanted)
    return frame[wanted]


def _as_one_column(given: Any, argument: str, frame: Any) -> Any:
    """Turns a series with a value for each row of `frame` into a frame of one column.

    In that shape it broadcasts across the frame's columns. Anything else is returned as it is.
    """
    if is_instance(given, "dask.dataframe", "Series"):
        return given.to_frame()
    is_series = is_instance(given, "pandas", "Series") or is_instance(given, "polars", "Series")
    if not is_series and not is_instance(given, "pyarrow", "Array", "ChunkedArray"):
        return given
    if is_instance(frame, "dask.dataframe", "DataFrame") or len(given) != len(frame):
        return given
    return given.to_frame() if is_series else sys.modules["pyarrow"].table({argument: given})


def _has_moved_names(names: list[Any], wanted: list[Any]) -> bool:
    """Tells whether some name is in both lists, but at different positions."""
    known = set(wanted)
    return any(name in known and name != other for name, other in zip(names, wanted, strict=True))


def _is_indexed_by(labels: Any, given: Any) -> bool:
    """Tells whether `given` is a pandas Series whose index holds each of `labels` exactly once."""
    if not is_instance(given, "pandas", "Series") or len(given) != len(labels):
        return False
    return bool(given.index.is_unique) and set(given.index) == set(labels)


def _is_reordering(index: Any, other: Any) -> bool:
    """Tells whether two pandas indexes hold the same labels in different orders."""
    if index is other or len(index) != len(other) or index.equals(other):
        return False
    index, other = index.to_flat_index(), other.to_flat_index()
    return bool(index.isin(other).all() and other.isin(index).all())


def _rows_differ(argument: str, other: str, how: str) -> ValueError:
    return ValueError(
        f"{argument} and {other} have {how}, but rows are paired by position: align them first, "
        "or drop the index if their order is right"
    )

"""Lines up data frames and their columns by names and indexes, where they meet in one call."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from truebin._arguments import shown
from truebin._arrays.libraries import is_instance


class MissingColumnError(KeyError, ValueError):
    """This error can be caught as pandas's is, or as any other about a wrong argument."""

    __str__ = ValueError.__str__


def column_names(given: Any) -> list[Any] | None:
    """Returns the names of the columns of a data frame or a table, and None for anything else."""
    if is_instance(given, "pyarrow", "Table", "RecordBatch"):
        return list(given.column_names)
    is_frame = any(
        is_instance(given, x, "DataFrame") for x in ("pandas", "polars", "dask.dataframe")
    )
    return list(given.columns) if is_frame else None


def column_of(table: Any, name: str, argument: str) -> Any:
    """Takes a column out of a dict, a table, an xarray Dataset or a structured array."""
    names = column_names(table)
    if is_instance(table, "xarray", "Dataset"):
        names = [*table.variables, *table.dims]
    elif names is None:
        fields = getattr(getattr(table, "dtype", None), "names", None) or getattr(
            table, "fields", None
        )
        names = list(table) if isinstance(table, Mapping) else fields
    if not names and not isinstance(table, Mapping):
        raise TypeError(
            f"{argument} must be a dict or a table with the column {name!r}, not of type "
            f"{type(table).__name__}"
        )
    if name not in (names or ()):
        raise MissingColumnError(
            f"{argument} has no column {name!r}, only {shown(list(names or ()))}"
        )
    column = table[name]
    if column_names(column) is not None and not isinstance(table, Mapping):
        raise ValueError(f"{argument} has several columns called {name!r}")
    return column


def lined_up(given: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the arguments of a call, such that pairing them by position is right."""
    leader = next((name for name, one in given.items() if column_names(one) is not None), None)
    found = dict(given)
    for name, one in given.items():
        if leader is not None and one is not None and name != leader:
            found[name] = _beside_frame(one, name, given[leader], leader)
    indexed = [
        (name, one.index)
        for name, one in found.items()
        if is_instance(one, "pandas", "Series" if leader is None else "DataFrame")
    ]
    for place, (name, index) in enumerate(indexed):
        for earlier, other in indexed[:place]:
            if _is_reordering(index, other):
                raise _rows_differ(name, earlier, "the same index in another order")
    return found


def require_same_rows_in_partitions(given: Mapping[str, Any]) -> None:
    """Refuses partitions whose indexes differ, since a row may have moved to another partition.

    An index that has been reset says nothing about the rows.
    """
    indexed = [
        (name, one.index)
        for name, one in given.items()
        if is_instance(one, "pandas", "Series", "DataFrame")
    ]
    for name, index in indexed[1:]:
        first, other = indexed[0]
        if len(index) == len(other) and not index.equals(other):
            is_reset = any(
                is_instance(x, "pandas", "RangeIndex") and x.start == 0 for x in (index, other)
            )
            if not is_reset or _is_reordering(index, other):
                raise _rows_differ(name, first, "different indexes in one partition")


def _beside_frame(given: Any, argument: str, frame: Any, leader: str) -> Any:
    names, own = column_names(frame) or [], column_names(given)
    if own is not None:
        if own == names or len(own) != len(names) or not _share_moved_names(own, names):
            return given
        if set(own) != set(names) or len(set(own)) < len(own):
            raise ValueError(
                f"{argument} has the columns {shown(own)}, but {leader} has {shown(names)}: some "
                "of the same names stand in other places"
            )
        return (
            given.select(names)
            if is_instance(given, "pyarrow", "Table", "RecordBatch")
            else given[names]
        )
    if _is_indexed_by(names, given):
        if (
            len(names) > 1
            and is_instance(frame, "pandas", "DataFrame")
            and _is_indexed_by(frame.index, given)
        ):
            raise ValueError(
                f"{argument} is a Series whose index names both the rows and the columns of "
                f"{leader}: pass {argument}.to_frame() to pair it by row"
            )
        return given.loc[names]
    if is_instance(given, "dask.dataframe", "Series"):
        return given.to_frame()
    is_series = is_instance(given, "pandas", "Series") or is_instance(given, "polars", "Series")
    is_column = is_series or is_instance(given, "pyarrow", "Array", "ChunkedArray")
    if (
        not is_column
        or is_instance(frame, "dask.dataframe", "DataFrame")
        or len(given) != len(frame)
    ):
        return given
    return given.to_frame() if is_series else sys.modules["pyarrow"].table({argument: given})


def _share_moved_names(own: list[Any], names: list[Any]) -> bool:
    known = set(names)
    return any(one in known and one != other for one, other in zip(own, names, strict=True))


def _is_indexed_by(labels: Any, given: Any) -> bool:
    if not is_instance(given, "pandas", "Series") or len(given) != len(labels):
        return False
    return bool(given.index.is_unique) and set(given.index) == set(labels)


def _is_reordering(index: Any, other: Any) -> bool:
    if index is other or len(index) != len(other) or index.equals(other):
        return False
    index, other = index.to_flat_index(), other.to_flat_index()
    return bool(index.isin(other).all() and other.isin(index).all())


def _rows_differ(argument: str, other: str, how: str) -> ValueError:
    return ValueError(
        f"{argument} and {other} have {how}, but rows are paired by position: align them first, "
        "or drop the index if their order is right"
    )

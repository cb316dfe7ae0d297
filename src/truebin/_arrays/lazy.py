"""Reads the type and shape that a Dask collection declares, without computing anything."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

from truebin._arrays.column import DASK, Column, Foreign, Frame, Strided
from truebin._arrays.libraries import is_instance
from truebin._arrays.number_type import FLOAT64
from truebin._arrays.objects import Read


def is_table(given: object) -> bool:
    """Tells whether an object is a Dask DataFrame or Series."""
    return is_instance(given, "dask.dataframe", "DataFrame", "Series")


def shape_of(collection: Any) -> tuple[int | None, ...]:
    """Returns the shape, with None for unknown sizes. It is () for what is no array or table."""
    if is_table(collection):
        return (None, *collection._meta.shape[1:])
    if is_instance(collection, "dask.array", "Array"):
        return tuple(None if math.isnan(size) else size for size in collection.shape)
    return ()


def read(given: Any, argument: str, read_chunk: Read) -> Foreign:
    """Reads a Dask collection, or a list with Dask arrays in it, as a foreign column.

    The type is found by reading the collection's empty example chunk with `read_chunk`. A
    collection that declares no type counts as float64 until it is computed.
    """
    if isinstance(given, list | tuple) and "dask.array" in sys.modules:
        given = sys.modules["dask.array"].asarray(given)
    is_declared = _declares_its_type(given)
    number_type = read_chunk(given._meta, argument).type if is_declared else FLOAT64
    return Foreign(given, shape_of(given), number_type, DASK, argument)


def require_declared(column: Column) -> None:
    """Refuses a Dask column that does not declare the type of its values."""
    if not isinstance(column, Foreign) or column.place != DASK or _has_a_type(column):
        return
    if hasattr(column.array, "_meta") and not is_instance(column.array, "dask.delayed", "Delayed"):
        why = "holds Python objects or categories, of no declared type; convert them with astype"
    else:
        why = f"is a {type(column.array).__name__}, which has no shape or dtype; pass a Dask array"
    raise TypeError(f"{column.argument} {why}")


def can_stream(columns: Sequence[Column]) -> bool:
    """Tells whether the columns can be cut into matching chunks without computing any first."""
    lazy = [column for column in columns if isinstance(column, Foreign) and column.place == DASK]
    others = [column for column in columns if column not in lazy]
    if not all(map(_has_a_type, lazy)):
        return False
    for column in others:
        if isinstance(column, Frame | Foreign) or column.type.mixed or column.lists:
            return False
    if all(None not in column.shape for column in lazy):
        return True
    # Chunks of unknown length can be paired only with one another, or with scalars.
    are_scalars = all(isinstance(column, Strided) and not column.shape for column in others)
    return are_scalars and len({column.array.npartitions for column in lazy}) == 1


def _has_a_type(column: Foreign) -> bool:
    return column.type.dictionary is not None or _declares_its_type(column.array)


def _declares_its_type(given: Any) -> bool:
    if not (is_table(given) or is_instance(given, "dask.array", "Array")):
        return False
    dtypes = given.dtypes if is_table(given) and given.ndim == 2 else [given.dtype]
    return all(str(dtype) not in ("object", "category") for dtype in dtypes)

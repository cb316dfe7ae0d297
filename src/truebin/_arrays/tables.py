"""Unwraps the containers of pandas, Polars and Awkward Array into arrays that the intake reads."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.column import Strided
from truebin._arrays.libraries import is_instance
from truebin._arrays.number_type import NumberType, number_type_of


def columns_of(given: Any) -> list[Any] | None:
    """Returns the columns of a data frame or an Arrow table, and None for anything else."""
    if is_instance(given, "pandas", "DataFrame"):
        return [column for _, column in given.items()]
    if is_instance(given, "polars", "DataFrame"):
        return list(given.get_columns())
    if is_instance(given, "pyarrow", "Table", "RecordBatch"):
        return list(given.columns)
    return None


def as_one_array(frame: Any) -> Any:
    """Returns the NumPy array in which pandas keeps all of a frame's columns, if there is one."""
    # pandas has no public way to tell whether `to_numpy` would copy.
    blocks = frame._mgr.blocks if is_instance(frame, "pandas", "DataFrame") else []
    is_plain = len(blocks) == 1 and isinstance(blocks[0].dtype, np.dtype)
    return frame.to_numpy() if is_plain and blocks[0].dtype.kind != "O" else None


def from_pandas_column(column: Any, argument: str) -> Any:
    return column.values if isinstance(column.dtype, np.dtype) else column.array


def from_pandas_array(array: Any, argument: str) -> Any:
    pandas = sys.modules["pandas"]
    kinds = pandas.arrays
    if isinstance(array, kinds.ArrowExtensionArray):
        return array.__arrow_array__()
    if isinstance(array, kinds.IntegerArray | kinds.FloatingArray | kinds.BooleanArray):
        # pandas has no public way to get the values and the mask without a copy.
        number_type = number_type_of(array._data.dtype, argument)
        return Strided.with_nulls(array._data, number_type, array._mask)
    if isinstance(array.dtype, pandas.DatetimeTZDtype):
        return Strided(array.asi8, NumberType("time64", np.dtype(f"M8[{array.unit}]"), array.tz))
    if isinstance(array, pandas.Categorical) and len(array.categories):
        labels = array.categories.array.take(array.codes.clip(0))
        return labels if array.codes.min(initial=0) >= 0 else Masked(labels, array.codes < 0)
    return np.asarray(array)


def from_awkward(array: Any, argument: str) -> Any:
    """Converts an Awkward Array to Arrow if it holds text or variable-length lists, else to NumPy.

    The type decides, so lists that merely happen to be equally long go to Arrow too.
    """
    awkward = sys.modules["awkward"]
    if array.fields:
        raise TypeError(f"{argument} holds records: pass one of their fields, {array.fields}")
    if any(word in str(array.type) for word in ("var *", "string", "bytes")):
        return awkward.to_arrow(array, extensionarray=False)
    return awkward.to_numpy(array)


def in_64_bits(series: Any) -> Any:
    """Converts Polars' Int128, which Arrow lacks, to 64-bit integers if all fit, else to floats."""
    if not str(series.dtype).endswith("Int128"):
        return series
    polars = sys.modules["polars"]
    for dtype in (polars.Int64, polars.UInt64):
        narrow = series.cast(dtype, strict=False)  # A value that does not fit becomes a null.
        if narrow.null_count() == series.null_count():
            return narrow
    return series.cast(polars.Float64)


def needs_no_arrow(series: Any) -> bool:
    """Tells whether a Polars Series converts to NumPy without loss: no nulls, lists or zone."""
    is_special = series.dtype.is_nested() or getattr(series.dtype, "time_zone", None)
    return not (series.null_count() or is_special)


class Masked(NamedTuple):
    """Any array with flags for its nulls. The fields are named as in astropy's `Masked`."""

    unmasked: Any
    mask: Any

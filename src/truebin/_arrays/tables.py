"""Columns of pandas, Polars and Arrow, with their nulls and chunks, read in place."""

from __future__ import annotations

import datetime
import sys
from typing import Any

import numpy as np

from truebin._arrays.column import Column, Operand, Piece
from truebin._arrays.number_type import NumberType, number_type_of


def read_column(data: Any, argument: str) -> Column | None:
    """None for anything else, and for what NumPy reads just as well."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.Series | pandas.Index):
        data = data.array
    if pandas is not None and isinstance(data, pandas.api.extensions.ExtensionArray):
        return _from_pandas(pandas, data, argument)
    if columns_of_table(data) is not None:
        return None
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return _from_arrow(data, argument)
    return None


def columns_of_table(data: Any) -> list[Any] | None:
    """The columns of a data frame or an Arrow table; None for anything else."""
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas is not None and isinstance(data, pandas.DataFrame):
        return [column for _, column in data.items()]
    if polars is not None and isinstance(data, polars.DataFrame):
        return list(data.get_columns())
    if arrow is not None and isinstance(data, arrow.Table | arrow.RecordBatch):
        return list(data.columns)
    return None


def as_numpy_time(time: Any) -> np.datetime64[Any] | np.timedelta64[Any]:
    """From Python's or pandas's types. A time with a zone becomes UTC, as such columns do."""
    if hasattr(time, "asm8"):
        return time.asm8  # type: ignore[no-any-return]
    if isinstance(time, datetime.timedelta):
        return np.timedelta64(time)
    if getattr(time, "tzinfo", None) is not None:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time)


def _from_pandas(pandas: Any, array: Any, argument: str) -> Column | None:
    kinds = pandas.arrays
    if isinstance(array, kinds.ArrowExtensionArray):
        return _from_arrow(array.__arrow_array__(), argument)
    if isinstance(array, kinds.IntegerArray | kinds.FloatingArray | kinds.BooleanArray):
        # pandas has no public way to these two that does not copy.
        return Column.of(array._data, number_type_of(array._data.dtype, argument), array._mask)
    if isinstance(array.dtype, pandas.DatetimeTZDtype):
        return Column.of(array.asi8, NumberType("time64", np.dtype(f"M8[{array.unit}]")))
    return None


def _from_arrow(data: Any, argument: str) -> Column | None:
    try:
        import pyarrow as arrow
    except ImportError:
        if hasattr(data, "null_count") and data.null_count() == 0:
            return None  # A Polars column without nulls goes through NumPy.
        raise ImportError(f"reading {argument} needs pyarrow: pip install pyarrow") from None
    if not isinstance(data, arrow.ChunkedArray | arrow.Array):
        is_stream = hasattr(data, "__arrow_c_stream__")
        data = arrow.chunked_array(data) if is_stream else arrow.array(data)
    if arrow.types.is_dictionary(data.type):
        data = data.cast(data.type.value_type)
    elif arrow.types.is_null(data.type):
        data = data.cast(arrow.float64())
    number_type = _arrow_number_type(data.type)
    if number_type is None:
        raise TypeError(f"{argument} holds {data.type} data, which cannot be binned")
    chunks = [one for one in getattr(data, "chunks", [data]) if len(one)]
    pieces = (_piece(one, number_type) for one in chunks or [arrow.array([], data.type)])
    return Column(tuple(pieces), (len(data),), number_type)


def read_flat_arrow(array: Any) -> Column:
    """The short way, for one array that is known to hold numbers or times."""
    number_type = _arrow_number_type(array.type)
    assert number_type is not None
    return Column((_piece(array, number_type),), (len(array),), number_type)


def _arrow_number_type(arrow_type: Any) -> NumberType | None:
    kinds = sys.modules["pyarrow"].types
    if kinds.is_floating(arrow_type):
        return NumberType(f"float{arrow_type.bit_width}")
    if kinds.is_integer(arrow_type):
        return NumberType(str(arrow_type))
    if kinds.is_boolean(arrow_type):
        return NumberType("bool")
    if kinds.is_timestamp(arrow_type):
        return NumberType("time64", np.dtype(f"M8[{arrow_type.unit}]"))
    if kinds.is_duration(arrow_type) or kinds.is_time(arrow_type):
        return NumberType(f"time{arrow_type.bit_width}", np.dtype(f"m8[{arrow_type.unit}]"))
    if kinds.is_date(arrow_type):
        unit = "D" if arrow_type.bit_width == 32 else "ms"
        return NumberType(f"time{arrow_type.bit_width}", np.dtype(f"M8[{unit}]"))
    return None


def _piece(chunk: Any, number_type: NumberType) -> Piece:
    validity, data = (np.frombuffer(buffer or b"", np.uint8) for buffer in chunk.buffers())
    if number_type.name == "bool":
        values = Operand.of_bits(data, chunk.offset, len(chunk))
    else:
        size = chunk.type.bit_width // 8
        raw = data[chunk.offset * size :][: len(chunk) * size]
        values = Operand(raw.view(f"i{size}"), number_type.code)
    nulls = Operand.of_bits(validity, chunk.offset, len(chunk)) if chunk.null_count else None
    return Piece(values, nulls, null_flag=False)

"""Reads Arrow's arrays, with their nulls and chunks; plain numbers and times in place."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from truebin import _errors
from truebin._arrays import times
from truebin._arrays.column import Bits, Chunked, Column, Strided
from truebin._arrays.number_type import BOOL, Array, Dictionary, NumberType

_INT64_DIGITS = 18
_SMALL_CHUNK = 2**15  # Copying so many values takes about as long as starting on a chunk.
_STRETCH = 2**20


def read(given: Any, argument: str, dictionary: Dictionary | None = None) -> Any:
    """Reads an array of any library that speaks Arrow's protocol. A table stays a table.

    With a `dictionary`, the array holds codes for its labels.
    """
    if not isinstance(given, pa.Array | pa.ChunkedArray):
        convert = pa.chunked_array if hasattr(given, "__arrow_c_stream__") else pa.array
        try:
            return pa.table(given) if hasattr(given, "columns") else convert(given)
        except (pa.ArrowException, TypeError, ValueError):
            raise _errors.cannot_be_binned(argument, getattr(given, "dtype", type(given))) from None
    *_, innermost = kinds = list(_nested_types(given.type))
    if not (pa.types.is_decimal(innermost) or pa.types.is_null(innermost)):
        _number_type(innermost, argument)  # Before Arrow fails to decode it.
    if len(kinds) == 1 and 0 < len(given) < _SMALL_CHUNK * (getattr(given, "num_chunks", 1) - 1):
        if len(given) > _STRETCH:
            return _SmallChunks(given, argument, dictionary)
        given = given.combine_chunks()
    chunks = [one for one in getattr(given, "chunks", [given]) if len(one)]
    chunks = chunks or [pa.nulls(0, given.type)]
    pieces = [strided(unwrapped(one)[0], argument, dictionary) for one in chunks]
    pieces = [piece for piece in pieces if piece.shape[0]] or pieces[:1]
    column = pieces[0] if len(pieces) == 1 else Chunked(pieces)
    if any(map(is_list, kinds)):
        column.lists = len(given), partial(_rows_of_values, chunks)
    return column


class _SmallChunks(Column):
    """Joins the chunks of a ChunkedArray a stretch at a time, as they are read."""

    def __init__(self, given: Any, argument: str, dictionary: Dictionary | None) -> None:
        self._given, self._how = given, (argument, dictionary)
        self.shape, self.type = (len(given),), self.rows(0, 1).type

    def dense(self) -> Strided:
        return self.rows(0, self.shape[0])

    def cuts(self) -> Sequence[int]:
        # Arrow passes over all earlier chunks to find a stretch, so there must be few.
        return range(0, self.shape[0], max(_STRETCH, self.shape[0] // 256))

    def rows(self, start: int, stop: int) -> Strided:
        return strided(unwrapped(self._given[start:stop].combine_chunks())[0], *self._how)


def inner_type(kind: Any) -> Any:
    """Returns the type one level down in a list or an encoding, and None for any other."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.storage_type
    return getattr(kind, "value_type", None)


def is_list(kind: Any) -> bool:
    lists = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType
    return isinstance(kind, (*lists, pa.LargeListViewType)) and not pa.types.is_map(kind)


def unwrapped(
    array: Any, rows: Array | None = None, keeps_codes: bool = False
) -> tuple[Any, Array | None]:
    """Decodes an Array and flattens its lists. `rows` has an entry for each, which is repeated.

    If it `keeps_codes`, text that is encoded by a dictionary stays so.
    """
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        is_bool = kind.extension_name == "arrow.bool8"
        return unwrapped(array.storage.cast(pa.bool_()) if is_bool else array.storage, rows)
    if pa.types.is_dictionary(kind):
        if keeps_codes and _is_text(kind.value_type):
            return array, rows
        return unwrapped(array.dictionary_decode(), rows)
    if pa.types.is_run_end_encoded(kind):
        places = np.arange(array.offset, array.offset + len(array))
        return unwrapped(array.values.take(np.searchsorted(array.run_ends, places, "right")), rows)
    if is_list(kind):
        if rows is not None:
            rows = rows.repeat(array.value_lengths().fill_null(0).to_numpy())
        return unwrapped(array.flatten(), rows, keeps_codes)
    if pa.types.is_date64(kind):  # As milliseconds, its days would be taken for moments in UTC.
        return array.cast(pa.date32(), safe=False), rows
    if pa.types.is_decimal(kind) and kind.scale == 0 and kind.precision <= _INT64_DIGITS:
        return array.cast(pa.decimal128(_INT64_DIGITS)).cast(pa.int64()), rows
    if pa.types.is_decimal(kind):
        # Arrow's direct cast can be off by a step, which would take 0.3 off its edge.
        return array.cast(pa.string()).cast(pa.float64()), rows
    return array.cast(pa.float64()) if pa.types.is_null(kind) else array, rows


def _nested_types(kind: Any) -> Iterator[Any]:
    yield kind
    if (inner := inner_type(kind)) is not None:
        yield from _nested_types(inner)


def _rows_of_values(chunks: list[Any]) -> Array:
    starts = np.cumsum([len(one) for one in chunks])
    rows = np.split(np.arange(sum(map(len, chunks))), starts)
    return np.concatenate([own for _, own in map(unwrapped, chunks, rows)])


def _number_type(kind: Any, argument: str) -> NumberType:
    kinds = pa.types
    if kinds.is_floating(kind):
        return NumberType(f"float{kind.bit_width}")
    if kinds.is_integer(kind):
        return NumberType(str(kind))
    if kinds.is_boolean(kind):
        return BOOL
    if kinds.is_timestamp(kind):
        return NumberType("time64", np.dtype(f"M8[{kind.unit}]"), times.zone_named(kind.tz))
    if kinds.is_duration(kind) or kinds.is_time(kind):
        return NumberType(f"time{kind.bit_width}", np.dtype(f"m8[{kind.unit}]"))
    if kinds.is_date(kind):
        return NumberType("time32", np.dtype("M8[D]"))
    raise _errors.cannot_be_binned(argument, "text" if _is_text(kind) else kind)


def _is_text(kind: Any) -> bool:
    return "string" in str(kind) and not kind.num_fields


def strided(array: Any, argument: str, dictionary: Dictionary | None = None) -> Strided:
    """Borrows the memory of an Array of plain numbers or times."""
    number_type = _number_type(array.type, argument)
    if dictionary is not None:
        number_type = number_type._replace(dictionary=dictionary)
    validity, data = (np.frombuffer(buffer or b"", np.uint8) for buffer in array.buffers())
    present = Bits(validity, array.offset, len(array), None) if array.null_count else None
    if number_type is BOOL:
        return Bits(data, array.offset, len(array), present)
    size = array.type.bit_width // 8
    raw = data[array.offset * size :][: len(array) * size]
    return Strided(raw.view(f"i{size}"), number_type, present, null_flag=False)

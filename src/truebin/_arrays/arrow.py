"""Reads Arrow arrays with their nulls and chunks. Plain numbers and times are not copied."""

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

_INT64_DIGITS = 18  # Every integer of this many digits fits in int64.
_SMALL_CHUNK = 2**15  # Copying this many values costs about as much as the overhead of one chunk.
_STRETCH = 2**20  # Small chunks are joined into stretches of at least this many values.


def read(given: Any, argument: str, dictionary: Dictionary | None = None) -> Any:
    """Reads an Arrow array as a column. With a `dictionary`, the array holds codes for its labels.

    Another library's object that supports Arrow's protocol is only converted to an Arrow array or
    table, which the intake then reads in turn.
    """
    if not isinstance(given, pa.Array | pa.ChunkedArray):
        return _imported(given, argument)
    kinds = list(_nested_types(given.type))
    innermost = kinds[-1]
    if not (pa.types.is_decimal(innermost) or pa.types.is_null(innermost)):
        _number_type(innermost, argument)  # Refuses a wrong type before Arrow fails to decode it.
    if len(kinds) == 1 and 0 < len(given) < _SMALL_CHUNK * (getattr(given, "num_chunks", 1) - 1):
        if len(given) > _STRETCH:
            return _SmallChunks(given, argument, dictionary)
        given = given.combine_chunks()
    chunks = [chunk for chunk in getattr(given, "chunks", [given]) if len(chunk)]
    chunks = chunks or [pa.nulls(0, given.type)]
    pieces = [strided(unwrapped(chunk)[0], argument, dictionary) for chunk in chunks]
    pieces = [piece for piece in pieces if piece.shape[0]] or pieces[:1]
    column = pieces[0] if len(pieces) == 1 else Chunked(pieces)
    if any(map(is_list, kinds)):
        column.lists = len(given), partial(_rows_of_values, chunks)
    return column


def _imported(given: Any, argument: str) -> Any:
    """Converts an object that supports Arrow's protocol to an Arrow array or table."""
    convert = pa.chunked_array if hasattr(given, "__arrow_c_stream__") else pa.array
    try:
        return pa.table(given) if hasattr(given, "columns") else convert(given)
    except (pa.ArrowException, TypeError, ValueError):
        raise _errors.cannot_be_binned(argument, getattr(given, "dtype", type(given))) from None


class _SmallChunks(Column):
    """A long ChunkedArray whose small chunks are joined one stretch at a time, as they are read."""

    def __init__(self, given: Any, argument: str, dictionary: Dictionary | None) -> None:
        self._given = given
        self._argument = argument
        self._dictionary = dictionary
        self.shape = (len(given),)
        self.type = self.rows(0, 1).type

    def dense(self) -> Strided:
        return self.rows(0, self.shape[0])

    def cuts(self) -> Sequence[int]:
        # Arrow passes over all earlier chunks to find a stretch, so there must be few stretches.
        return range(0, self.shape[0], max(_STRETCH, self.shape[0] // 256))

    def rows(self, start: int, stop: int) -> Strided:
        stretch, _ = unwrapped(self._given[start:stop].combine_chunks())
        return strided(stretch, self._argument, self._dictionary)


def inner_type(kind: Any) -> Any:
    """Returns the type that a list, encoded or extension type wraps, and None for other types."""
    if isinstance(kind, pa.BaseExtensionType):
        return kind.storage_type
    return getattr(kind, "value_type", None)


def is_list(kind: Any) -> bool:
    lists = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType
    return isinstance(kind, (*lists, pa.LargeListViewType)) and not pa.types.is_map(kind)


def unwrapped(
    array: Any, rows: Array | None = None, keeps_codes: bool = False
) -> tuple[Any, Array | None]:
    """Decodes an Array, flattens its lists and converts its decimals, leaving plain values.

    `rows` is optional, and has an entry for each element of `array`. It is returned with an entry
    for each flattened value. With `keeps_codes`, dictionary-encoded text stays encoded.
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
        positions = np.arange(array.offset, array.offset + len(array))
        return unwrapped(
            array.values.take(np.searchsorted(array.run_ends, positions, "right")), rows
        )
    if is_list(kind):
        if rows is not None:
            rows = rows.repeat(array.value_lengths().fill_null(0).to_numpy())
        return unwrapped(array.flatten(), rows, keeps_codes)
    if pa.types.is_date64(kind):  # As milliseconds, its days would be taken for moments in UTC.
        return array.cast(pa.date32(), safe=False), rows
    if pa.types.is_decimal(kind) and kind.scale == 0 and kind.precision <= _INT64_DIGITS:
        return array.cast(pa.decimal128(_INT64_DIGITS)).cast(pa.int64()), rows
    if pa.types.is_decimal(kind):
        # Arrow's direct cast can miss the nearest float, so that 0.3 would not equal the edge 0.3.
        return array.cast(pa.string()).cast(pa.float64()), rows
    return array.cast(pa.float64()) if pa.types.is_null(kind) else array, rows


def _nested_types(kind: Any) -> Iterator[Any]:
    yield kind
    if (inner := inner_type(kind)) is not None:
        yield from _nested_types(inner)


def _rows_of_values(chunks: list[Any]) -> Array:
    """Returns the number of the row that each value came from, once lists are flattened."""
    ends = np.cumsum([len(chunk) for chunk in chunks])
    rows_by_chunk = np.split(np.arange(sum(map(len, chunks))), ends)
    return np.concatenate([rows for _, rows in map(unwrapped, chunks, rows_by_chunk)])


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
    """Returns an Array of plain numbers or times as a column that shares its memory."""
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

"""Reads text and categorical data as integer codes, with a dictionary of their labels."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from truebin._arrays import lazy, tables
from truebin._arrays.column import DASK, HOST, Column, Foreign, Frame, Strided
from truebin._arrays.libraries import is_instance, is_lazy
from truebin._arrays.number_type import Array, Dictionary, NumberType
from truebin._arrays.objects import Read

_DASKS_STAND_IN = "__UNKNOWN_CATEGORIES__"  # Dask's only label for categories it has not computed.


def read(given: Any, argument: str, read_numbers: Read) -> Column:
    """Reads an array of labels. Categorical data keeps its codes, and text is given new ones.

    Integers are their own labels and get no dictionary. Floats must be whole numbers or NaN, and
    become integers or nulls. `read_numbers` reads whatever is neither text nor categorical.
    """
    column = _read(given, argument, read_numbers)
    if not column.type.is_float or column.place != HOST:
        return column
    # A missing value is enough to turn pandas's integers into floats.
    values, is_null = column.as_numpy()
    is_null = is_null | np.isnan(values)
    with np.errstate(invalid="ignore"):
        integers = np.asarray(values.astype(np.int64))
    is_no_label = ~is_null & ((integers != values) | (values >= np.float64(2**63)))
    if is_no_label.any():
        raise _no_label(argument, f"the float {values[is_no_label][0]}")
    return _in_place_of(column, Strided.with_nulls(integers, NumberType("int64"), is_null))


def with_nulls_coded(column: Column) -> Column:
    """Gives nulls the code -1, so that they are counted like any other label."""
    if column.place != HOST or column.type.time is not None or column.dense().nulls is None:
        return column
    codes, is_null = column.as_numpy()
    if (dictionary := column.type.dictionary) is None:
        labels, codes = np.unique(codes, return_inverse=True)
        dictionary = Dictionary(tuple(labels.tolist()))
    codes = np.where(is_null, -1, codes.astype(np.int64).reshape(is_null.shape))
    return _in_place_of(column, _coded(codes, dictionary))


def with_nulls_flagged(column: Column) -> Column:
    """Marks the codes that stand for None as nulls, so that every step skips their points."""
    if column.place != HOST or (dictionary := column.type.dictionary) is None:
        return column
    if None not in dictionary.labels and not _has_negative_codes(column):
        return column
    codes, is_null = column.as_numpy()
    stands_for_null = np.array([label is None for label in (*dictionary.labels, None)])
    is_null = stands_for_null[np.where(is_null, -1, codes.astype(np.intp))]
    return _in_place_of(column, Strided.with_nulls(codes, column.type, is_null))


def _has_negative_codes(column: Column) -> bool:
    """Tells whether a column marks its nulls as pandas does: by the code -1, and with no flags."""
    has_no_flags = type(column) is Strided and column.nulls is None
    return has_no_flags and bool(column.as_numpy()[0].min(initial=0) < 0)


def _in_place_of(old: Column, new: Column) -> Column:
    """Returns `new`, which replaces `old` value for value and so belongs to the same lists."""
    new.lists = old.lists
    return new


def _read(given: Any, argument: str, read_numbers: Read) -> Column:
    """Unwraps the containers of each library, and chooses how to read the labels inside."""
    if is_instance(given, "xarray", "DataArray", "Variable"):
        given = given.data
    if is_lazy(given) and lazy.shape_of(given):
        return _from_dask(given, argument, read_numbers)
    if is_instance(given, "awkward", "Array"):
        given = tables.from_awkward(given, argument)
    if frame_columns := tables.columns_of(given):
        columns = [read(series, argument, read_numbers) for series in frame_columns]
        return _from_frame(given, columns, argument, read_numbers)
    if is_instance(given, "pandas", "Series", "Index"):
        given = given.values if isinstance(given.dtype, np.dtype) else given.array
    if is_instance(given, "pandas", "Categorical"):
        dictionary = Dictionary(tuple(given.categories.tolist()), bool(given.ordered))
        return _coded(given.codes, dictionary)
    if is_instance(given, "pandas.arrays", "ArrowExtensionArray"):
        given = given.__arrow_array__()
    if is_instance(given, "polars", "Series"):
        holds_numbers = given.dtype.is_numeric() or given.dtype == bool
        if not holds_numbers:
            return _from_polars(given, argument, read_numbers)
    if is_instance(given, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(given, argument, read_numbers)
    if isinstance(given, list | tuple | str):
        items = np.array(given, object)
        given = given if _has_a_number_type(items) else items
    if getattr(getattr(given, "dtype", None), "kind", None) in ("O", "U", "S", "T"):
        return _from_objects(np.asanyarray(given), argument)
    return read_numbers(given, argument)


def _from_dask(collection: Any, argument: str, read_numbers: Read) -> Column:
    declared = read(collection._meta, argument, read_numbers).type
    if declared.dictionary is not None and _DASKS_STAND_IN in declared.dictionary.labels:
        declared = declared._replace(dictionary=Dictionary(()))
    return Foreign(collection, lazy.shape_of(collection), declared, DASK, argument)


def decoded(column: Column) -> Array:
    """Returns the label of each value as a Python object, with None for nulls."""
    codes, is_null = column.as_numpy()
    if column.type.dictionary is None:
        return np.where(is_null, None, codes.astype(object))  # type: ignore[call-overload, no-any-return]
    labels = np.fromiter((*column.type.dictionary.labels, None), object)
    return labels[np.where(is_null, -1, codes.astype(np.intp))]


def _coded(codes: Array, dictionary: Dictionary) -> Strided:
    return Strided(codes, NumberType(codes.dtype.name, dictionary=dictionary))


def _from_frame(frame: Any, columns: list[Column], argument: str, read_numbers: Read) -> Column:
    """Reads a frame of labels. Its columns get one dictionary, unless all have one plain type."""
    if any(column.type.time is not None or column.lists for column in columns):
        return read_numbers(frame, argument)
    if all(column.type == columns[0].type and column.type.dictionary is None for column in columns):
        return Frame(columns)
    return _from_objects(np.stack([*map(decoded, columns)], axis=1), argument)


def _has_a_number_type(items: Array) -> bool:
    """Tells whether a list's items can be read as numbers, which is quicker than coding them."""
    kinds = set(map(type, items.flat)) - {type(None)}
    if kinds == {int}:
        return max(filter(None, items.flat), default=0) < 2**63
    return bool(kinds) and not any(issubclass(kind, str | bytes) for kind in kinds)


def _from_objects(array: Array, argument: str) -> Column:
    """Codes an array of text or Python objects. Labels are numbered in order of appearance."""
    items = array.ravel().tolist()  # With None where it is masked.
    try:
        code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise TypeError(f"{argument} holds objects that cannot be labels ({error})") from None
    codes = np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
    labels = tuple(_label(item, argument) for item in code_of)
    return _coded(codes.reshape(array.shape), Dictionary(labels))


def _label(item: Any, argument: str) -> Any:
    """Returns an item as a label: text, bytes, an integer, or None for any missing value."""
    item = item.item() if isinstance(item, np.generic) else item
    if item is None or isinstance(item, str | bytes | int):
        return item
    if (item == item) is not True:  # NaN, and pandas's NA and NaT.
        return None
    if isinstance(item, float) and item.is_integer():
        return int(item)
    raise _no_label(argument, f"a {type(item).__name__}")


def _no_label(argument: str, held: str) -> TypeError:
    return TypeError(
        f"{argument} holds {held}, but Categories takes text, categorical and bool data, and whole "
        "numbers"
    )


def _from_polars(series: Any, argument: str, read_numbers: Read) -> Column:
    if series.dtype == sys.modules["polars"].Object:
        return _from_objects(np.fromiter(series, object), argument)
    try:
        import pyarrow as pa
    except ImportError:
        raise ImportError(f"reading {argument} needs pyarrow: pip install pyarrow") from None
    return _from_arrow(pa.chunked_array(series), argument, read_numbers)


def _from_arrow(given: Any, argument: str, read_numbers: Read) -> Column:
    import pyarrow as pa

    from truebin._arrays import arrow

    chunks = pa.chunked_array(getattr(given, "chunks", [given]), given.type)
    if pa.types.is_run_end_encoded(given.type):
        plain = [arrow.unwrapped(chunk)[0] for chunk in chunks.chunks]
        chunks = pa.chunked_array(plain, given.type.value_type)
    if pa.types.is_null(chunks.type):
        chunks = chunks.cast(pa.string())
    if pa.types.is_dictionary(chunks.type):
        first, *others = [chunk.dictionary for chunk in chunks.chunks] or [None]
        if not all(other.equals(first) for other in others):
            return _from_dictionaries(chunks, argument)
    elif _is_text_or_bytes(chunks.type):
        chunks = chunks.dictionary_encode()
    else:
        return read_numbers(given, argument)
    if not len(chunks):
        return _coded(np.zeros(0, np.int32), Dictionary(()))
    dictionary = Dictionary(_labels_in(chunks.chunks[-1].dictionary), chunks.type.ordered)
    codes = pa.chunked_array([chunk.indices for chunk in chunks.chunks])
    return arrow.read(codes, argument, dictionary)  # type: ignore[no-any-return]


def _is_text_or_bytes(kind: Any) -> bool:
    return not kind.num_fields and any(word in str(kind) for word in ("string", "binary"))


def _labels_in(dictionary: Any) -> tuple[Any, ...]:
    """Returns the labels of an Arrow dictionary, with None for NaN."""
    return tuple([label if label == label else None for label in dictionary.to_pylist()])


def _from_dictionaries(chunks: Any, argument: str) -> Column:
    """Recodes chunks that each have their own dictionary, so that they share one.

    Arrow can do this too, but refuses dictionaries that hold nulls.
    """
    code_of: dict[Any, int] = {}
    parts = []
    for chunk in chunks.chunks:
        codes = [code_of.setdefault(label, len(code_of)) for label in _labels_in(chunk.dictionary)]
        indices = chunk.indices.cast("int64").fill_null(-1).to_numpy()
        parts.append(np.array([*codes, -1], np.int32)[indices])
    return _coded(np.concatenate(parts), Dictionary(tuple(code_of), chunks.type.ordered))

"""Reads text and categorical data as integer codes, with the dictionary that they point into."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from truebin._arrays import lazy, tables
from truebin._arrays.column import DASK, HOST, Column, Foreign, Frame, Strided
from truebin._arrays.libraries import is_instance, is_lazy
from truebin._arrays.number_type import Array, Dictionary, NumberType
from truebin._arrays.objects import Read

_DASKS_STAND_IN = "__UNKNOWN_CATEGORIES__"


def read(given: Any, argument: str, read_numbers: Read) -> Column:
    """Borrows the codes where there are any. Integers stay as they are, and floats become those."""
    column = _read(given, argument, read_numbers)
    if not column.type.is_float or column.place != HOST:
        return column
    # A missing value is enough to turn pandas's integers into floats.
    values, is_null = column.as_numpy()
    is_null = is_null | np.isnan(values)
    with np.errstate(invalid="ignore"):
        whole = np.asarray(values.astype(np.int64))
    if (is_odd := ~is_null & ((whole != values) | (values >= np.float64(2**63)))).any():
        raise _no_label(argument, f"the float {values[is_odd][0]}")
    return _in_place_of(column, Strided.with_nulls(whole, NumberType("int64"), is_null))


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
    """Flags the codes that stand for nulls, so that they drop their points from every step."""
    if column.place != HOST or (dictionary := column.type.dictionary) is None:
        return column
    is_borrowed = type(column) is Strided and column.nulls is None
    if None not in dictionary.labels and not (
        is_borrowed and column.as_numpy()[0].min(initial=0) < 0
    ):
        return column
    codes, is_null = column.as_numpy()
    stands_for_null = np.array([label is None for label in (*dictionary.labels, None)])
    is_null = stands_for_null[np.where(is_null, -1, codes.astype(np.intp))]
    return _in_place_of(column, Strided.with_nulls(codes, column.type, is_null))


def _in_place_of(old: Column, new: Column) -> Column:
    new.lists = old.lists
    return new


def _read(given: Any, argument: str, read_numbers: Read) -> Column:
    if is_instance(given, "xarray", "DataArray", "Variable"):
        given = given.data
    if is_lazy(given) and lazy.shape_of(given):
        declared = read(given._meta, argument, read_numbers).type
        if declared.dictionary is not None and _DASKS_STAND_IN in declared.dictionary.labels:
            declared = declared._replace(dictionary=Dictionary(()))
        return Foreign(given, lazy.shape_of(given), declared, DASK, argument)
    if is_instance(given, "awkward", "Array"):
        given = tables.from_awkward(given, argument)
    if columns := tables.columns_of(given):
        return _from_frame(
            given, [read(one, argument, read_numbers) for one in columns], argument, read_numbers
        )
    if is_instance(given, "pandas", "Series", "Index"):
        given = given.values if isinstance(given.dtype, np.dtype) else given.array
    if is_instance(given, "pandas", "Categorical"):
        return _coded(
            given.codes, Dictionary(tuple(given.categories.tolist()), bool(given.ordered))
        )
    if is_instance(given, "pandas.arrays", "ArrowExtensionArray"):
        given = given.__arrow_array__()
    if is_instance(given, "polars", "Series") and not (
        given.dtype.is_numeric() or given.dtype == bool
    ):
        return _from_polars(given, argument, read_numbers)
    if is_instance(given, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(given, argument, read_numbers)
    if isinstance(given, list | tuple | str):
        items = np.array(given, object)
        given = given if _has_a_number_type(items) else items
    is_text = getattr(getattr(given, "dtype", None), "kind", None) in ("O", "U", "S", "T")
    return (
        _from_objects(np.asanyarray(given), argument) if is_text else read_numbers(given, argument)
    )


def decoded(column: Column) -> Array:
    """Returns the labels as Python's objects, with None for nulls."""
    codes, is_null = column.as_numpy()
    if column.type.dictionary is None:
        return np.where(is_null, None, codes.astype(object))  # type: ignore[call-overload, no-any-return]
    labels = np.fromiter((*column.type.dictionary.labels, None), object)
    return labels[np.where(is_null, -1, codes.astype(np.intp))]


def _coded(codes: Array, dictionary: Dictionary) -> Strided:
    return Strided(codes, NumberType(codes.dtype.name, dictionary=dictionary))


def _from_frame(frame: Any, columns: list[Column], argument: str, read_numbers: Read) -> Column:
    if any(one.type.time is not None or one.lists for one in columns):
        return read_numbers(frame, argument)
    if all(one.type == columns[0].type and one.type.dictionary is None for one in columns):
        return Frame(columns)
    return _from_objects(np.stack([*map(decoded, columns)], axis=1), argument)


def _has_a_number_type(items: Array) -> bool:
    """Tells whether the items of a list make an array of one, which is quicker than coding them."""
    kinds = set(map(type, items.flat)) - {type(None)}
    if kinds == {int}:
        return max(filter(None, items.flat), default=0) < 2**63
    return bool(kinds) and not any(issubclass(kind, str | bytes) for kind in kinds)


def _from_objects(array: Array, argument: str) -> Column:
    items = array.ravel().tolist()  # With None where it is masked.
    try:
        numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
    except TypeError as error:
        raise TypeError(f"{argument} holds objects that cannot be labels ({error})") from None
    codes = np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))
    labels = tuple(_label(item, argument) for item in numbers)
    return _coded(codes.reshape(array.shape), Dictionary(labels))


def _label(item: Any, argument: str) -> Any:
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
        plain = [arrow.unwrapped(one)[0] for one in chunks.chunks]
        chunks = pa.chunked_array(plain, given.type.value_type)
    if pa.types.is_null(chunks.type):
        chunks = chunks.cast(pa.string())
    if pa.types.is_dictionary(chunks.type):
        first, *others = [one.dictionary for one in chunks.chunks] or [None]
        if not all(one.equals(first) for one in others):
            return _from_dictionaries(chunks, argument)
    elif not chunks.type.num_fields and any(
        word in str(chunks.type) for word in ("string", "binary")
    ):
        chunks = chunks.dictionary_encode()
    else:
        return read_numbers(given, argument)
    if not len(chunks):
        return _coded(np.zeros(0, np.int32), Dictionary(()))
    dictionary = Dictionary(_labels_in(chunks.chunks[-1].dictionary), chunks.type.ordered)
    codes = pa.chunked_array([one.indices for one in chunks.chunks])
    return arrow.read(codes, argument, dictionary)  # type: ignore[no-any-return]


def _labels_in(dictionary: Any) -> tuple[Any, ...]:
    """Returns the labels of an Arrow dictionary, with None for NaN."""
    return tuple([label if label == label else None for label in dictionary.to_pylist()])


def _from_dictionaries(chunks: Any, argument: str) -> Column:
    """Codes chunks anew that have a dictionary each. Arrow's way refuses nulls in those."""
    numbers: dict[Any, int] = {}
    parts = []
    for chunk in chunks.chunks:
        own = [numbers.setdefault(label, len(numbers)) for label in _labels_in(chunk.dictionary)]
        indices = chunk.indices.cast("int64").fill_null(-1).to_numpy()
        parts.append(np.array([*own, -1], np.int32)[indices])
    return _coded(np.concatenate(parts), Dictionary(tuple(numbers), chunks.type.ordered))

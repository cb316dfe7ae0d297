"""Reads lists, tuples and arrays of Python objects as typed columns, without rounding integers."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, compress, groupby
from numbers import Complex, Number, Real
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays import quantities, times
from truebin._arrays.column import Chunked, Column, Strided, joined
from truebin._arrays.number_type import Array, NumberType, number_type_of

# The signature of `intake.read`. That module imports this one, and so passes its function in.
Read = Callable[[Any, str], Column]

_NUMBERS = (int, float, complex, np.number, np.bool_)
# NumPy converts a list twice as fast if it is told the dtype.
_DTYPES: dict[type, type] = {float: np.float64, int: np.int64}


def read_nested(given: Sequence[Any], argument: str, read: Read) -> Column:
    """Reads nested lists or tuples of any depth. `read` reads any arrays among their items."""
    shape = [len(given)]
    items = given
    while items and isinstance(items[0], list | tuple) and set(map(type, items)) <= {list, tuple}:
        if len(lengths := set(map(len, items))) > 1:
            raise _ragged(argument)
        shape.extend(lengths)
        items = list(chain.from_iterable(items))
    return read_items(items, tuple(shape), argument, read)


def read_items(items: Sequence[Any], shape: tuple[int, ...], argument: str, read: Read) -> Column:
    """Reads the flattened items of an array. None, and pandas's NA and NaT, are nulls."""
    kinds = set(map(type, items))
    if len(kinds) == 1 and (dtype := _DTYPES.get(*kinds)):
        with suppress(OverflowError):
            return read(np.fromiter(items, dtype, len(items)).reshape(shape), argument)
    if all(_is_number(kind) for kind in kinds):
        return _numbers(items, shape, argument)
    if kinds == {np.ndarray} and len({(item.dtype, item.shape) for item in items}) == 1:
        return read(np.array(items).reshape((*shape, *items[0].shape)), argument)
    return _read_mixed(items, kinds, shape, argument, read)


def _null_kinds() -> set[type]:
    """Returns the classes of the objects that stand for a missing value."""
    nulls = [None]
    if pandas := sys.modules.get("pandas"):
        nulls += [pandas.NA, pandas.NaT]
    if masked_arrays := sys.modules.get("numpy.ma"):
        nulls.append(masked_arrays.masked)
    return set(map(type, nulls))


def _read_mixed(
    items: Sequence[Any], kinds: set[type], shape: tuple[int, ...], argument: str, read: Read
) -> Column:
    """Reads items that may be nulls, times, decimals or arrays. `kinds` holds their classes."""
    null_kinds = _null_kinds()
    kinds = kinds - null_kinds
    is_null = np.array([type(item) in null_kinds for item in items], np.bool_)
    if any(issubclass(kind, times.TYPES) for kind in kinds):
        is_null |= [isinstance(item, float) and math.isnan(item) for item in items]
    # Each null is replaced by an item that is present, so that nulls do not affect the type.
    stand_in = 0.0 if is_null.all() else items[int(is_null.argmin())]
    filled = [stand_in if null else item for item, null in zip(items, is_null, strict=True)]
    if all(isinstance(item, times.TYPES) for item in filled):
        column: Column = _times(filled, shape, argument)
    elif all(_is_number(kind) or _is_decimal(kind) for kind in kinds):
        nearest = [_as_float(item) if _is_decimal(type(item)) else item for item in filled]
        column = _numbers(nearest, shape, argument)
    else:
        column = _stacked(filled, shape, argument, read)
    return with_nulls(column, is_null.reshape(shape), argument) if is_null.any() else column


def exact_array(numbers: Sequence[Any]) -> Array:
    """Makes an array of numbers. If float64 would round an integer, the array holds objects."""
    array = np.array(numbers)
    if array.dtype == np.float64 and array.ndim == 1:
        large = (np.abs(array) >= 2**53).nonzero()[0].tolist()
        if any(np.asarray(numbers[index]).item() != array.item(index) for index in large):
            return np.array([np.asarray(number).item() for number in numbers], object)
    return array


def exact_number(decimal: Any) -> float:
    """Converts a Decimal or a Fraction to an int if it is whole, and else to the nearest float."""
    nearest = _as_float(decimal)
    return int(decimal) if math.isfinite(nearest) and decimal == int(decimal) else nearest


def is_decimal(given: object) -> bool:
    return _is_decimal(type(given))


def _is_number(kind: type) -> bool:
    is_small_float = kind.__module__ == "ml_dtypes"
    return (issubclass(kind, _NUMBERS) or is_small_float) and kind is not np.timedelta64


def _is_decimal(kind: type) -> bool:
    """Tells whether a class is like Decimal or Fraction, without importing either."""
    is_real = issubclass(kind, Real) or (issubclass(kind, Number) and not issubclass(kind, Complex))
    return is_real and not issubclass(kind, _NUMBERS)


def _as_float(decimal: Any) -> float:
    try:
        return float(decimal)
    except OverflowError:
        return math.inf if decimal > 0 else -math.inf
    except ValueError:  # A signalling NaN.
        return math.nan


def _numbers(items: Sequence[Any], shape: tuple[int, ...], argument: str) -> Column:
    """Reads numbers as one array, or in chunks of several types if no one type holds them all."""
    array = exact_array(items)
    if array.dtype.kind != "O":
        return Strided(array.reshape(shape), number_type_of(array.dtype, argument))
    for item in array:
        if isinstance(item, int) and not -(2**63) <= item < 2**64:
            raise TypeError(f"{argument} holds the int {shown(item)}, which has more than 64 bits")
    if len(shape) != 1:
        raise TypeError(
            f"{argument} holds large integers beside other numbers, and no one type holds them "
            "all exactly; make it an array of the type that is meant"
        )
    # As in a data frame, each run of one type is binned by that type's rule.
    groups = groupby(array, lambda number: (type(number), number >= 2**63))
    runs = (np.array(list(group)) for _, group in groups)
    return Chunked([Strided(run, number_type_of(run.dtype, argument)) for run in runs])


def _times(items: Sequence[Any], shape: tuple[int, ...], argument: str) -> Column:
    """Reads times as one array, in the finest of their units that holds them all."""
    scalars = list(map(times.as_numpy, items))
    units = np.array([scalar.dtype.str for scalar in scalars])
    masks = [units == unit for unit in set(units)]
    parts = times.in_one_unit([np.array([*compress(scalars, mask)]) for mask in masks], argument)
    whole = np.empty(len(items), parts[0].dtype)
    for mask, part in zip(masks, parts, strict=True):
        whole[mask] = part
    zone = _shared_zone([getattr(item, "tzinfo", None) for item in items])
    return Strided(whole.reshape(shape), NumberType("time64", whole.dtype, zone))


def _shared_zone(zones: Sequence[Any]) -> Any:
    """Returns the time zone if all are the same, and else None, which leaves the times in UTC."""
    return zones[0] if all(zone == zones[0] for zone in zones) else None


def in_one_time_unit(columns: Sequence[Column], argument: str) -> Sequence[Column]:
    """Gives columns of times one unit and zone, so that they can be parts of one array.

    Columns of numbers are returned as they are.
    """
    if all(column.type.time is None for column in columns):
        return columns
    time_types = [(column.type.name, column.type.time, column.type.zone) for column in columns]
    if all(time_type == time_types[0] for time_type in time_types):
        return columns
    arrays = [column.as_numpy() for column in columns]
    # The value under a null is arbitrary, and might not fit the finer unit.
    present = [np.where(is_null, np.zeros_like(values), values) for values, is_null in arrays]
    parts = times.in_one_unit(present, argument)
    zone = _shared_zone([column.type.zone for column in columns])
    common = NumberType("time64", parts[0].dtype, zone)
    return [
        Strided.with_nulls(part, common, is_null)
        for part, (_, is_null) in zip(parts, arrays, strict=True)
    ]


def _stacked(items: Sequence[Any], shape: tuple[int, ...], argument: str, read: Read) -> Column:
    """Reads items that are arrays themselves, such as scalar tensors or the rows of a table."""
    columns = [read(item, argument) for item in items]
    unit = columns[0].type.unit
    for index, item_unit in enumerate([column.type.unit for column in columns]):
        if item_unit is not None:
            converted = quantities.in_unit(items[index], item_unit, unit, argument)
            columns[index] = read(converted, argument)
    if len({column.shape for column in columns}) > 1:
        raise _ragged(argument)
    parts = in_one_time_unit(columns, argument)
    common = NumberType.common([part.type for part in parts])
    if common.mixed and not parts[0].shape:  # Stacking scalars of several types might round some.
        values, is_null = zip(*(part.as_numpy() for part in parts), strict=True)
        column = _numbers([value[()] for value in values], shape, argument)
        return with_nulls(column, np.reshape(is_null, shape), argument)
    whole = joined(parts, np.stack, common._replace(unit=unit))
    return whole.mapped(lambda array: array.reshape((*shape, *parts[0].shape)))


def with_nulls(column: Column, is_null: Array, argument: str) -> Column:
    """Marks the values that `is_null` flags as nulls, in addition to the column's own nulls."""
    if column.shape != is_null.shape:
        raise _ragged(argument)
    if isinstance(column, Chunked):
        pairs = zip(column.pieces, np.split(is_null, column.cuts()[1:-1]), strict=True)
        return Chunked([with_nulls(piece, flags, argument).dense() for piece, flags in pairs])
    whole = column.dense()
    nulls = is_null if whole.nulls is None else is_null | whole.is_null()
    return Strided.with_nulls(whole.array, whole.type, nulls)


def _ragged(argument: str) -> ValueError:
    return ValueError(f"{argument} is not an array of numbers: its rows differ in length")

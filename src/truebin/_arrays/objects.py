"""Lists, tuples and arrays of Python objects become typed arrays, with no value rounded."""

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

Read = Callable[[Any, str], Column]

_NUMBERS = (int, float, complex, np.number, np.bool_)
_DTYPES: dict[type, type] = {float: np.float64, int: np.int64}  # Naming it halves NumPy's time.


def read_nested(given: Sequence[Any], argument: str, read: Read) -> Column:
    """Reads a list of any depth. `read` takes the arrays in it."""
    shape, items = [len(given)], given
    while items and isinstance(items[0], list | tuple) and set(map(type, items)) <= {list, tuple}:
        if len(lengths := set(map(len, items))) > 1:
            raise _ragged(argument)
        shape, items = [*shape, *lengths], list(chain.from_iterable(items))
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
    pandas, masked = sys.modules.get("pandas"), sys.modules.get("numpy.ma")
    nulls = [None, *([pandas.NA, pandas.NaT] if pandas else []), masked and masked.masked]
    null_kinds = set(map(type, nulls))
    kinds -= null_kinds
    is_null = np.array([type(item) in null_kinds for item in items], np.bool_)
    if any(issubclass(kind, times.TYPES) for kind in kinds):
        is_null |= [isinstance(item, float) and math.isnan(item) for item in items]
    # A null takes the value of another item, which keeps the type.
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
    """Makes an array of them, which holds Python's numbers if any other type would round one."""
    array = np.array(numbers)
    if array.dtype == np.float64 and array.ndim == 1:
        large = (np.abs(array) >= 2**53).nonzero()[0].tolist()
        if any(np.asarray(numbers[index]).item() != array.item(index) for index in large):
            return np.array([np.asarray(one).item() for one in numbers], object)
    return array


def exact_number(decimal: Any) -> float:
    """Keeps a whole Decimal or Fraction exact, and gives any other the nearest float."""
    nearest = _as_float(decimal)
    return int(decimal) if math.isfinite(nearest) and decimal == int(decimal) else nearest


def is_decimal(given: object) -> bool:
    return _is_decimal(type(given))


def _is_number(kind: type) -> bool:
    is_small_float = kind.__module__ == "ml_dtypes"
    return (issubclass(kind, _NUMBERS) or is_small_float) and kind is not np.timedelta64


def _is_decimal(kind: type) -> bool:
    """Tells a Decimal or a Fraction, without importing either."""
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
    runs = (np.array(list(run)) for _, run in groupby(array, lambda x: (type(x), x >= 2**63)))
    return Chunked([Strided(run, number_type_of(run.dtype, argument)) for run in runs])


def _times(items: Sequence[Any], shape: tuple[int, ...], argument: str) -> Column:
    scalars = list(map(times.as_numpy, items))
    units = np.array([scalar.dtype.str for scalar in scalars])
    places = [units == unit for unit in set(units)]
    parts = times.in_one_unit([np.array([*compress(scalars, own)]) for own in places], argument)
    whole = np.empty(len(items), parts[0].dtype)
    for own, part in zip(places, parts, strict=True):
        whole[own] = part
    zone = one_zone([getattr(item, "tzinfo", None) for item in items])
    return Strided(whole.reshape(shape), NumberType("time64", whole.dtype, zone))


def one_zone(zones: Sequence[Any]) -> Any:
    """Returns the zone that all share. Times of several zones have none, and so are in UTC."""
    return zones[0] if all(zone == zones[0] for zone in zones) else None


def alike(columns: Sequence[Column], argument: str) -> Sequence[Column]:
    """Brings times to one unit, so that the columns can be parts of one array."""
    types = [column.type for column in columns]
    zone = one_zone([one.zone for one in types])
    if all(one.time is None for one in types) or all(one[:3] == types[0][:3] for one in types):
        return columns
    values, nulls = zip(*(column.as_numpy() for column in columns), strict=True)
    # What lies under a null is no time, and need not fit.
    present = [np.where(null, np.zeros_like(x), x) for x, null in zip(values, nulls, strict=True)]
    parts = times.in_one_unit(present, argument)
    common = NumberType("time64", parts[0].dtype, zone)
    return [Strided.with_nulls(x, common, null) for x, null in zip(parts, nulls, strict=True)]


def _stacked(items: Sequence[Any], shape: tuple[int, ...], argument: str, read: Read) -> Column:
    """Reads items that are arrays themselves, such as scalar tensors or the rows of a table."""
    columns = [read(item, argument) for item in items]
    unit = columns[0].type.unit
    for index, own in enumerate([column.type.unit for column in columns]):
        if own is not None:
            columns[index] = read(quantities.in_unit(items[index], own, unit, argument), argument)
    if len({column.shape for column in columns}) > 1:
        raise _ragged(argument)
    parts = alike(columns, argument)
    common = NumberType.common([part.type for part in parts])
    if common.mixed and not parts[0].shape:
        column = _numbers([part.as_numpy()[0][()] for part in parts], shape, argument)
        return with_nulls(column, np.reshape([p.as_numpy()[1] for p in parts], shape), argument)
    whole = joined(parts, np.stack, common._replace(unit=unit))
    return whole.mapped(lambda array: array.reshape((*shape, *parts[0].shape)))


def with_nulls(column: Column, is_null: Array, argument: str) -> Column:
    if column.shape != is_null.shape:
        raise _ragged(argument)
    if isinstance(column, Chunked):
        pairs = zip(column.pieces, np.split(is_null, column.cuts()[1:-1]), strict=True)
        return Chunked([with_nulls(piece, own, argument).dense() for piece, own in pairs])
    whole = column.dense()
    nulls = is_null if whole.nulls is None else is_null | whole.is_null()
    return Strided.with_nulls(whole.array, whole.type, nulls)


def _ragged(argument: str) -> ValueError:
    return ValueError(f"{argument} is not an array of numbers: its rows differ in length")

"""Reads small arguments, such as bounds and edges, and converts them to the unit of the values.

torch.compile traces `shape_of` and `entries_of`. Both pass objects that it cannot trace on to
functions that run outside the graph.
"""

from __future__ import annotations

import sys
from numbers import Real
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays import intake, lazy, objects, quantities, tensors, times
from truebin._arrays.column import HOST, Foreign
from truebin._arrays.libraries import is_instance, is_lazy, untraced
from truebin._arrays.number_type import NumberType

_TRACEABLE = (type(None), int, float, str, list, tuple, range, np.generic, Real)


def is_traceable(given: object) -> bool:
    """Tells whether torch.compile can trace code that takes this object apart."""
    if isinstance(given, np.ndarray):
        return type(given) is np.ndarray
    return isinstance(given, _TRACEABLE) or tensors.is_torch(given)


def shape_of(given: Any) -> tuple[Any, ...]:
    """Returns an object's shape without reading its values, or () if it has none."""
    if isinstance(given, (list, tuple, range)):
        return (len(given), *shape_of(given[0])) if len(given) else (0,)
    if is_traceable(given):
        return tuple(getattr(given, "shape", ()))
    return untraced(_other_shape, given)  # type: ignore[no-any-return]


def entries_of(given: Any, length: int, argument: str) -> tuple[Any, ...] | None:
    """Splits an argument along its first axis, or returns None if it has not `length` entries."""
    if not is_traceable(given):
        return untraced(_other_entries, given, length, argument)  # type: ignore[no-any-return]
    return tuple([given[i] for i in range(length)]) if shape_of(given)[:1] == (length,) else None


def _other_shape(given: Any) -> tuple[Any, ...]:
    """Does the work of `shape_of` for objects that torch.compile cannot trace."""
    if is_lazy(given) and not is_instance(given, "xarray", "DataArray"):
        return lazy.shape_of(given)
    if isinstance(given, bytes | dict | set):
        return ()
    try:
        if hasattr(given, "shape"):
            return tuple(given.shape)
        return (len(given),) if hasattr(given, "__len__") else tuple(intake.read(given, "").shape)
    except (TypeError, ValueError):
        return ()


def _other_entries(given: Any, length: int, argument: str) -> tuple[Any, ...] | None:
    """Does the work of `entries_of` for objects that torch.compile cannot trace.

    If Dask or TensorFlow does not know the length yet, it is checked when the graph runs.
    """
    shape = shape_of(given)
    if tensors.is_tensorflow(given) and (given.shape.rank is None or shape[:1] == (None,)):
        given = sys.modules["tensorflow"].ensure_shape(given, [length, *shape[1:]])
    elif is_lazy(given) and not any(shape[:1]):
        given = sys.modules["dask"].delayed(_computed_entries, pure=True)(given, length, argument)
    elif shape[:1] != (length,):
        return None
    elif tensors.is_tensorflow(given):
        given = tensors.known_value(given)
    elif not hasattr(given, "__getitem__"):
        given = np.ma.masked_array(*intake.read(given, argument).as_numpy())
    by_position = given.iloc if hasattr(type(given), "iloc") else given
    return tuple(by_position[index] for index in range(length))


def _computed_entries(given: Any, length: int, argument: str) -> tuple[Any, ...]:
    if (entries := entries_of(given, length, argument)) is None:
        raise ValueError(f"{argument} must have {length} entries, but is {shown(given)}")
    return entries


def as_given(given: Any, argument: str) -> Any:
    """Returns a few numbers as a NumPy array. Those from a list each keep their own type."""
    if isinstance(given, list | tuple | int | float | str) or objects.is_decimal(given):
        numbers = np.array(given, object)
        for index, number in np.ndenumerate(numbers):
            if not isinstance(number, np.generic) and hasattr(number, "shape"):
                numbers[index] = as_given(number, argument)[()]
        return numbers
    if type(given) is np.ndarray:
        return given
    numbers, is_null = intake.on_host(intake.read(given, argument)).as_numpy()
    if is_null.any():
        raise ValueError(f"{argument} has a masked or null entry: {shown(given)}")
    return numbers


def is_deferred(given: Any) -> bool:
    """Tells whether a bound is known only when a graph of Dask or of a framework runs."""
    return isinstance(given, Foreign) or is_lazy(given)


def unit_of(given: Any) -> Any:
    """Returns the physical unit of a quantity, and None for anything else."""
    return intake.read(given, "range").type.unit if quantities.is_quantity(given) else None


def read(given: Any, data: NumberType, argument: str) -> Any:
    """Reads a bound or edges for values of the type `data`, or returns None if they do not suit it.

    A Python number is returned as it is, and most else as a NumPy scalar or array. Times are
    converted to the unit of `data`, and quantities to plain numbers in its physical unit.
    """
    if isinstance(given, list | tuple | range):
        if data.time is None and set(map(type, given)) <= {int, float}:
            return objects.exact_array(given)
        parts = [read(item, data, argument) for item in given]
        if any(part is None for part in parts) or len(set(map(np.shape, parts))) > 1:
            return None
        return objects.exact_array(parts)
    if type(given) is np.ndarray or isinstance(given, np.generic):
        if given.dtype.kind in "OU":
            return read(given.tolist(), data, argument)
        return _on_scale(given, data, argument)
    if data.time is not None and isinstance(given, (str, *times.TYPES)):
        return _on_scale(_in_utc(given, data, argument), data, argument)
    if isinstance(given, int | float):
        return given if data.time is None else None
    if objects.is_decimal(given):
        return objects.exact_number(given) if data.time is None else None
    return _read_array(given, data, argument)


def _read_array(given: Any, data: NumberType, argument: str) -> Any:
    if is_instance(given, "xarray", "DataArray"):
        return read(given.data, data, argument)
    if str(getattr(given, "dtype", "")) in ("object", "str", "string") and hasattr(given, "tolist"):
        return read(given.tolist(), data, argument)
    if is_lazy(given):
        return read(given.compute(), data, argument)
    try:
        column = intake.read(given, argument)
    except TypeError:
        return None
    if (unit := column.type.unit) is not None:
        column = intake.read(quantities.in_unit(given, unit, data.unit, argument), argument)
    if tensors.is_torch(given) and column.place == HOST and not column.type.is_numpys_own:
        column = intake.read(given.float(), argument)  # float32 needs no ml_dtypes.
    values, is_null = intake.on_host(column).as_numpy()
    if is_null.any():
        raise ValueError(f"{argument} has a masked or null entry: {shown(given)}")
    is_naive = column.type.zone is None and not isinstance(given, np.ndarray)
    if values.dtype.kind == "M" and is_naive and data.zone is not None:
        moments = [_in_utc(str(time), data, argument) for time in values.flat]
        values = np.reshape(moments, values.shape)
    return _on_scale(values[()], data, argument)


def _in_utc(time: Any, data: NumberType, argument: str) -> Any:
    """Converts a time to UTC. If it names no zone, it is taken to be in the zone of `data`."""
    try:
        return times.as_numpy(time, data.zone)
    except ValueError as error:
        raise ValueError(f"{argument} holds {shown(time)}, but {error}") from None


def _on_scale(numbers: Any, data: NumberType, argument: str) -> Any:
    """Converts NumPy's times to the unit of `data`, and passes real numbers through.

    Returns None for the wrong kind, such as times for data that is numbers.
    """
    kind = numbers.dtype.kind
    if data.time is None:
        is_real = kind in "biuf" or (kind == "V" and "float" in numbers.dtype.name)
        return numbers if is_real else None
    if kind != data.time.kind:
        return None
    if np.isnat(numbers).any():
        raise ValueError(f"{argument} holds {shown(numbers)}, but its times must be finite")
    converted = times.in_unit(numbers, data.time)
    if converted is None:
        raise ValueError(
            f"{argument} holds {shown(numbers)}, but {data.time} cannot hold that exactly: "
            "round it, or convert the data's unit"
        )
    return converted

"""Recognises each kind of array and borrows its memory. No library is imported to do so."""

from __future__ import annotations

import datetime
import sys
from typing import Any

import numpy as np

from truebin._arrays import tables, tensors
from truebin._arrays.column import Column
from truebin._arrays.number_type import Array, number_type_of

_DLPACK_CPU = 1


def read(data: Any, argument: str) -> Column:
    """`argument` is what errors call it."""
    if type(data) is np.ndarray:
        return _from_numpy(data, None, argument)
    if isinstance(data, Column):
        return data
    if isinstance(data, np.ndarray):
        masked = sys.modules.get("numpy.ma")
        has_mask = masked is not None and masked.getmask(data) is not masked.nomask
        return _from_numpy(np.asarray(data), data.mask if has_mask else None, argument)  # type: ignore[attr-defined]
    column = tensors.read_tensor(data, argument) or tables.read_column(data, argument)
    return column if column is not None else _from_numpy(as_numpy(data, argument), None, argument)


def as_numpy(data: Any, argument: str) -> Array:
    if hasattr(data, "__dlpack__") and not isinstance(data, np.ndarray):
        if data.__dlpack_device__()[0] != _DLPACK_CPU:
            raise TypeError(f"{argument} is a {type(data).__name__} that is not in host memory")
        try:
            return np.from_dlpack(data)
        except (BufferError, RuntimeError):
            if not hasattr(data, "__array__"):
                raise
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{argument} is not an array of numbers: {error}") from None


def _from_numpy(array: Array, nulls: Array | None, argument: str) -> Column:
    if array.dtype.kind == "O":
        array, nulls = _from_objects(array, nulls)
    return Column.of(array, number_type_of(array.dtype, argument), nulls)


def _from_objects(objects: Array, masked: Array | None) -> tuple[Array, Array | None]:
    """Python objects are converted, and None and pandas's NA and NaT become nulls."""
    pandas = sys.modules.get("pandas")
    absent = {id(None)} if pandas is None else {id(None), id(pandas.NA), id(pandas.NaT)}
    nulls = np.array([id(item) in absent for item in objects.flat], np.bool_).reshape(objects.shape)
    if masked is not None:
        nulls |= masked
    items = objects[~nulls].tolist()
    if items and all(isinstance(item, datetime.date | datetime.timedelta) for item in items):
        items = [tables.as_numpy_time(item) for item in items]
    present = np.array(items)
    if present.ndim != 1:
        return objects, None
    values = np.zeros(objects.shape, present.dtype)
    values[~nulls] = present
    return values, nulls

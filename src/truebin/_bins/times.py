"""Bounds and edges for datetime64 and timedelta64 data, as whole ticks of the data's unit."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays.number_type import Array
from truebin._arrays.tables import as_numpy_time


def ticks(given: object, data: np.dtype[Any], argument: str) -> Array:
    """Of one time or an array of them: NumPy's, Python's or pandas's, or ISO dates as text."""

    def refuse(why: str) -> ValueError:
        return ValueError(f"{argument} holds {shown(given)}, but {why}")

    try:
        times = _as_times(np.asarray(given), data)
    except ValueError:
        times = np.asarray(None)
    if times.dtype.kind != data.kind:
        raise refuse(f"{data} data takes times of its own kind")
    if np.isnat(times).any():
        raise refuse("its times must be finite")
    converted = times.astype(data)
    # Going back shows both a remainder and an overflow.
    if (converted.astype(times.dtype) != times).any():
        raise refuse(f"{data} cannot hold that exactly: round it, or convert the data's unit")
    return converted.view(np.int64)


def _as_times(array: Array, data: np.dtype[Any]) -> Array:
    if array.dtype.kind == "U" and data.kind == "M":
        return array.astype(np.datetime64)
    items = array.ravel().tolist() if array.dtype.kind == "O" else []
    if items and all(isinstance(item, datetime.date | datetime.timedelta) for item in items):
        return np.array([as_numpy_time(item) for item in items]).reshape(array.shape)
    return array

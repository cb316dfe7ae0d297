"""Takes checked values out of JSON data that may be damaged, or written by another program."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays.number_type import Array

NUMBER = (int, float)


def field(holder: object, key: str, kinds: type | tuple[type, ...], default: object = None) -> Any:
    """Returns `holder[key]`, or raises a ValueError if it is missing or none of the `kinds`.

    A missing key gives `default`, unless that is None. A bool is not accepted as an int.
    """
    if not isinstance(holder, Mapping):
        raise ValueError(f"an object with {key!r} was expected, not {shown(holder)}")
    value = holder.get(key, default)
    value = value.item() if isinstance(value, np.generic) else value
    if value is None:
        raise ValueError(f"{key!r} is missing")
    if not isinstance(value, kinds) or isinstance(value, bool) != (kinds is bool):
        raise ValueError(f"{key!r} is of the wrong type: {shown(value)}")
    return value


def numbers(holder: Mapping[str, Any], key: str, dtype: str, slices: tuple[int, ...] = ()) -> Array:
    """Reads the list of numbers under `key` as a vector of `dtype`, which is int64 or float64.

    With `slices`, the entry is nested to that shape and holds an equally long list for each slice.
    Those lists are concatenated.
    """
    given = field(holder, key, (list, np.ndarray))
    rows = flattened(given.tolist() if isinstance(given, np.ndarray) else given, slices, key)
    allowed = {int} if dtype == "int64" else {int, float}
    if all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        items = list(chain.from_iterable(rows))
        with suppress(OverflowError):
            if set(map(type, items)) <= allowed:
                return np.array(items, dtype)
    raise ValueError(f"{key} must be a list of {dtype} numbers, not {shown(given)}")


def flattened(nested: Any, shape: tuple[int, ...], what: str) -> list[Any]:
    """Flattens lists that are nested to this shape. `what` names them in the error if not."""
    entries = [nested]
    for size in shape:
        if not all(isinstance(entry, list) and len(entry) == size for entry in entries):
            raise ValueError(f"{what} must have an entry for each of {shape} slices")
        entries = list(chain.from_iterable(entries))
    return entries

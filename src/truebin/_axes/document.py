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
    """Reads a list of them, or nested lists with one for each slice, as a vector."""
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
    """Returns the entry of each slice."""
    entries = [nested]
    for size in shape:
        if not all(isinstance(one, list) and len(one) == size for one in entries):
            raise ValueError(f"{what} must have an entry for each of {shape} slices")
        entries = list(chain.from_iterable(entries))
    return entries

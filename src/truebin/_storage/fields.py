"""Takes checked values out of a document that nobody vouches for."""

from __future__ import annotations

from collections.abc import Mapping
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


def numbers(holder: Mapping[str, Any], key: str, dtype: str) -> Array:
    given = field(holder, key, (list, np.ndarray))
    items = given.tolist() if isinstance(given, np.ndarray) else given
    allowed = {int} if dtype == "int64" else {int, float}
    try:
        if isinstance(items, list) and set(map(type, items)) <= allowed:
            return np.array(items, dtype)
    except OverflowError:
        pass
    raise ValueError(f"{key} must be a list of {dtype} numbers, not {shown(given)}")

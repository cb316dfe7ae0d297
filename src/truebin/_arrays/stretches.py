"""Cuts NumPy's work on very many bins short, to bound its scratch memory and let Ctrl-C in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array

_STRETCH = 2**20


def stretches(length: int) -> Iterator[slice]:
    return (slice(start, min(start + _STRETCH, length)) for start in range(0, length, _STRETCH))


def copied(cells: Array, dtype: Any) -> Array:
    result = np.empty_like(cells, dtype)
    for part in stretches(cells.shape[-1]):
        result[..., part] = cells[..., part]
    return result

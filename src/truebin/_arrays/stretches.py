"""Splits NumPy's work on very many bins into stretches, to bound its memory and let Ctrl-C in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array

_STRETCH = 2**20


def stretches(length: int) -> Iterator[slice]:
    """Yields slices that together cover `range(length)`."""
    return (slice(start, min(start + _STRETCH, length)) for start in range(0, length, _STRETCH))


def copied(cells: Array, dtype: Any) -> Array:
    """Does what `cells.astype(dtype)` does, one stretch of the last axis at a time."""
    result = np.empty_like(cells, dtype)
    for part in stretches(cells.shape[-1]):
        result[..., part] = cells[..., part]
    return result

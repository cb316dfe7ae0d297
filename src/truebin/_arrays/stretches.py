"""Cuts NumPy's work on very many bins short, to bound its scratch memory and let Ctrl-C in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array

_STRETCH = 2**20
_STRETCHES_PAGED_AT_ONCE = 8


def stretches(length: int) -> Iterator[slice]:
    return (slice(start, min(start + _STRETCH, length)) for start in range(0, length, _STRETCH))


def copied(cells: Array, dtype: Any) -> Array:
    result = np.empty_like(cells, dtype)
    for part in stretches(cells.shape[-1]):
        result[..., part] = cells[..., part]
    return result


def page_in(cells: Array, places: Array) -> None:
    """Writes the cells at ascending `places` back, so that a later write waits for no new pages."""
    if len(cells) > (span := _STRETCH * _STRETCHES_PAGED_AT_ONCE):
        for near in np.split(places, np.flatnonzero(np.diff(places // span)) + 1):
            cells[near] = cells[near]

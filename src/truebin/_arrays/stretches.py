"""Cuts NumPy's work on very many bins short, to bound its scratch memory and let Ctrl-C in."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from truebin._arrays.number_type import Array

_STRETCH = 2**20


def stretches(length: int) -> Iterator[slice]:
    return (slice(start, min(start + _STRETCH, length)) for start in range(0, length, _STRETCH))


def in_stretches(length: int, part_of: Callable[[slice], Array]) -> Array:
    """Returns the vector whose parts these are."""
    first = part_of(slice(0, min(length, _STRETCH)))
    if length <= _STRETCH:
        return first
    whole = np.empty(length, first.dtype)
    for part in stretches(length):
        whole[part] = part_of(part) if part.start else first
    return whole

"""Cuts NumPy's work on very many bins short, to bound its scratch memory and let Ctrl-C in."""

from __future__ import annotations

from collections.abc import Iterator

_STRETCH = 2**20


def stretches(length: int) -> Iterator[slice]:
    return (slice(start, min(start + _STRETCH, length)) for start in range(0, length, _STRETCH))

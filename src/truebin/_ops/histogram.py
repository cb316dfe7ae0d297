"""Defines the result of `histogram`."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

from truebin._ops import plain_tuple

_Counts = TypeVar("_Counts")
_Edges = TypeVar("_Edges")


@plain_tuple
class HistogramResult(NamedTuple, Generic[_Counts, _Edges]):
    counts: _Counts
    edges: _Edges

"""The results of `histogramdd` and `histogram2d`."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

_Array = TypeVar("_Array")


class HistogramDDResult(NamedTuple, Generic[_Array]):
    counts: _Array
    edges: list[_Array]


class Histogram2DResult(NamedTuple, Generic[_Array]):
    counts: _Array
    xedges: _Array
    yedges: _Array

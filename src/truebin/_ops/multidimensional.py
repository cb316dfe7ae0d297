"""Defines the results of `histogramdd` and `histogram2d`."""

from __future__ import annotations

from typing import Generic, NamedTuple, TypeVar

from truebin._ops import plain_tuple

_Array = TypeVar("_Array")


@plain_tuple
class HistogramDDResult(NamedTuple, Generic[_Array]):
    counts: _Array
    edges: list[_Array]


@plain_tuple
class Histogram2DResult(NamedTuple, Generic[_Array]):
    counts: _Array
    xedges: _Array
    yedges: _Array

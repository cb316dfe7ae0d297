"""Bins between edges that the caller lists."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from truebin import _arguments, _errors
from truebin._arguments import shown
from truebin._arrays.number_type import Array, NumberType
from truebin._bins import times
from truebin._bins.bins import Bins
from truebin._core import Binning


def lists_edges(bins: Any) -> bool:
    if isinstance(bins, int | str):
        return False
    return isinstance(bins, list | tuple | range) or np.ndim(bins) > 0


def read_edges(given: Any, data: NumberType, argument: str = "bins") -> Array:
    """A copy of the edges, checked. For times it has the data's dtype."""
    if hasattr(given, "__len__"):
        _arguments.bin_count(argument, max(len(given) - 1, 1))
    try:
        edges = np.array(np.asarray(given))
    except ValueError:
        edges = np.empty((0, 0))
    if edges.ndim != 1 or edges.size < 2:
        raise _errors.edges_are_no_vector(argument, shown(given))
    if data.time is not None:
        edges = times.ticks(edges, data.time, argument).view(data.time)
    elif edges.dtype.kind not in "biu" and "float" not in edges.dtype.name:
        raise TypeError(f"{argument} must hold real numbers, not {shown(given)}")
    if not (edges[:-1] <= edges[1:]).all():
        raise ValueError(f"{argument} must increase monotonically, but is {shown(given)}")
    return edges


def bins_between(edges: Array, data: NumberType, *, right: bool) -> Bins:
    numbers = edges.view(np.int64) if data.time is not None else edges
    if data.name == "float32":
        with np.errstate(over="ignore"):
            single = edges.astype(np.float32)
        stay_apart = ((single[:-1] == single[1:]) == (edges[:-1] == edges[1:])).all()
        if stay_apart and (np.isinf(single) == np.isinf(edges)).all():
            edges = numbers = single

    wide = numbers.astype(np.float64)
    if numbers.dtype.kind in "iu" and max(-wide[0], wide[-1]) >= 2**53:
        thresholds = _thresholds_of_large_integers(numbers.tolist(), data, right)
        binning = Binning.from_thresholds(data.code, thresholds, len(edges) - 1, wide[0], wide[-1])
        return Bins(binning, edges)
    return Bins(Binning.from_edges(data.code, wide, right), edges)


def _thresholds_of_large_integers(edges: list[int], data: NumberType, right: bool) -> Array:
    """Such edges would not survive the core's float64."""
    last = len(edges) - 1
    past = [(i != 0 if right else i == last) for i in range(last + 1)]
    if data.is_float:
        return np.array(
            [_lowest_float(edge, beyond) for edge, beyond in zip(edges, past, strict=True)]
        )
    shift = 2**63 if data.name == "uint64" else 0
    lowest = (
        max(edge + beyond - shift, -(2**63)) for edge, beyond in zip(edges, past, strict=True)
    )
    return np.array([threshold for threshold in lowest if threshold < 2**63], np.int64)


def _lowest_float(edge: int, beyond: bool) -> float:
    near = float(edge)
    return near if near > edge or (near == edge and not beyond) else math.nextafter(near, math.inf)

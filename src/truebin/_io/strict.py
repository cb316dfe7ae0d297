"""Replaces the numbers that strict JSON or UHI's schema forbids, and restores them on loading.

JSON has no infinity and no NaN, and UHI's edges must be distinct. Other readers see the nearest
numbers that are allowed, and truebin's `writer_info` has the true ones.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from truebin._arguments import shown
from truebin._arrays.number_type import Array
from truebin._axes.document import field

_LARGEST = sys.float_info.max
_WORDS: dict[str, Any] = {"inf": np.isposinf, "-inf": np.isneginf, "nan": np.isnan}


def finite(cells: Array) -> tuple[Array, dict[str, list[int]]]:
    """Replaces infinities and NaN by the largest floats, and lists where they were.

    The second result maps "inf", "-inf" and "nan" to their flat indices, for those that occur.
    """
    if cells.dtype.kind != "f" or np.isfinite(cells).all():
        return cells, {}
    places = {word: np.flatnonzero(test(cells)).tolist() for word, test in _WORDS.items()}
    occurring = {word: indices for word, indices in places.items() if indices}
    return np.nan_to_num(cells, nan=_LARGEST), occurring


def restore(cells: Array, places: Mapping[str, Any]) -> None:
    """Undoes `finite`, in place."""
    for word in _WORDS:
        if not (indices := field(places, word, list, [])):
            continue
        are_inside = all(type(index) is int and 0 <= index < cells.size for index in indices)
        if cells.dtype.kind != "f" or not are_inside:
            raise ValueError(f"the places of {word} are no cells of floats: {shown(indices)}")
        cells.flat[indices] = float(word)


def are_allowed(edges: Sequence[Any]) -> bool:
    """Tells whether edges are finite and strictly ascending."""
    are_finite = abs(edges[0]) < math.inf and abs(edges[-1]) < math.inf
    return are_finite and all(lower < upper for lower, upper in pairwise(edges))


def allowed_edges(edges: Sequence[Any]) -> list[float]:
    """Moves edges by the fewest steps of float64 that make them finite and distinct."""
    moved = [float(min(max(edge, -_LARGEST), _LARGEST)) for edge in edges]
    for index in range(1, len(moved)):
        moved[index] = max(moved[index], math.nextafter(moved[index - 1], _LARGEST))
    for index in reversed(range(len(moved) - 1)):
        moved[index] = min(moved[index], math.nextafter(moved[index + 1], -_LARGEST))
    return moved


def spelled(edges: Sequence[Any]) -> list[Any]:
    """Writes infinite edges as the text "inf" or "-inf"."""
    return [edge if abs(edge) < math.inf else str(edge) for edge in edges]


def unspelled(edges: Sequence[Any]) -> list[Any]:
    """Undoes `spelled`."""
    return [float(edge) if edge in ("inf", "-inf") else edge for edge in edges]

"""Turns the core's thresholds for each slice into keys, on the host."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis
from truebin._axes.thresholds import Edges
from truebin._executors.lowered.keys import KeySpace


class KeyTable(NamedTuple):
    """Where slices have ranges of their own, each field's first axes broadcast to theirs."""

    keys: Any  # Padded with the highest key, to `padded_length`.
    reachable: Any  # How many are not padding.
    edges: Any
    widths: Any
    routes: Array | None = None  # The bin of each place, where bins have labels.


def padded_length(bins: int) -> int:
    """Counts the places that a binary search among `bins + 1` thresholds can touch."""
    return (1 << (bins + 1).bit_length()) - 1


def table_of(axis: Axis, space: KeySpace, slices: tuple[int, ...]) -> KeyTable:
    """Converts an axis. `slices` is the shape of the ranges, and empty if all slices share one."""
    each = axis.slice_thresholds(space.data, slices)
    routes = None if each[0].routes is None else each[0].routes.astype(np.int32)
    between = axis.size if routes is None else len(routes)
    keys = np.full((*slices, padded_length(between)), space.highest, space.dtype)
    reachable = np.zeros(slices, np.int32)
    for index, own in zip(np.ndindex(slices), each, strict=False):
        found = space.of_thresholds(own.binning.thresholds())
        keys[index][: len(found)], reachable[index] = found, len(found)
    shown = Edges.stacked([one.edges() for one in each], slices)
    return KeyTable(keys, reachable, shown.values, shown.widths(), routes)

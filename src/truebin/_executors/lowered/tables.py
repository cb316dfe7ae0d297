"""Converts the thresholds of an axis to a table of keys, on the host."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._axes.axis import Axis
from truebin._axes.thresholds import Edges
from truebin._executors.lowered.keys import KeySpace


class KeyTable(NamedTuple):
    """An axis in the form that the lowering uses: its thresholds as keys, edges and widths.

    Where each slice has its own range, the first four fields have leading dimensions that broadcast
    to the shape of the slices.
    """

    keys: Any  # Padded with the highest key, to `padded_length`.
    reachable: Any  # The number of keys that are not padding.
    edges: Any
    widths: Any
    routes: Array | None = None  # Where bins have labels: the bin of each slot, or -1.


def padded_length(bins: int) -> int:
    """Returns the length of the table that a binary search among `bins + 1` thresholds reads."""
    return (1 << (bins + 1).bit_length()) - 1


def table_of(axis: Axis, space: KeySpace, slices: tuple[int, ...]) -> KeyTable:
    """Converts an axis. `slices` is the shape of the ranges, and empty if all slices share one."""
    per_slice = axis.slice_thresholds(space.data, slices)
    routes = None if per_slice[0].routes is None else per_slice[0].routes.astype(np.int32)
    intervals = axis.size if routes is None else len(routes)
    keys = np.full((*slices, padded_length(intervals)), space.highest, space.dtype)
    reachable = np.zeros(slices, np.int32)
    for index, thresholds in zip(np.ndindex(slices), per_slice, strict=False):
        row = space.of_thresholds(thresholds.binning.thresholds())
        keys[index][: len(row)] = row
        reachable[index] = len(row)
    edges = Edges.stacked([thresholds.edges() for thresholds in per_slice], slices)
    return KeyTable(keys, reachable, edges.values, edges.widths(), routes)

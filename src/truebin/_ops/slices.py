"""Counts slices that each have a range of their own."""

from __future__ import annotations

import math

import numpy as np

from truebin._arrays.number_type import Array
from truebin._arrays.selection import Selection
from truebin._backends import cpu
from truebin._bins.bins import shown_edges
from truebin._bins.slices import RangePerSlice


def count_by_slice(
    selection: Selection, per_slice: RangePerSlice, threads: int
) -> tuple[Array, Array, float | Array]:
    """The totals, the edges and the exact widths."""
    shape, rule = per_slice.shape, per_slice.rule
    if not rule.like_numpy or 0 in shape:
        found, edges, exact_widths = cpu.count_by_slice(
            selection, per_slice.bounds, per_slice.bins, threads, right=rule.right
        )
        return found.bins, shown_edges(edges, per_slice.type), exact_widths
    # NumPy itself is asked about each range, so this one path loops in Python.
    totals, all_edges = [], []
    for index, bins in zip(np.ndindex(shape), per_slice.each(), strict=True):
        totals.append(cpu.count(selection.one_slice(index), (bins.binning,), threads).bins)
        all_edges.append(bins.edges)
    return np.reshape(totals, (*shape, -1)), np.reshape(all_edges, (*shape, -1)), math.nan

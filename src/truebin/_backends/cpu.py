"""Runs the native kernels over a selection, and joins the results of its chunks."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from truebin import _core
from truebin._arrays.number_type import Array, Extents
from truebin._arrays.results import checked_sum
from truebin._arrays.selection import Selection, View

MISSING, BELOW, ABOVE = range(3)


class Totals(NamedTuple):
    """The last axis of a flow is MISSING, BELOW, ABOVE. What was not asked for is None."""

    bins: Array
    flow: Array | None
    squared_bins: Array | None
    squared_flow: Array | None

    def plus(self, other: Totals) -> Totals:
        rest = (
            None if a is None or b is None else checked_sum(a, b)
            for a, b in zip(self[1:], other[1:], strict=True)
        )
        return Totals(checked_sum(self.bins, other.bins), *rest)

    def clamp(self) -> None:
        """Moves what lies outside the range into the outer bins."""
        for bins, flow in (self[:2], self[2:]):
            if bins is not None and flow is not None and flow[..., BELOW:].any():
                bins[..., :1] = checked_sum(bins[..., :1], flow[..., BELOW:ABOVE])
                bins[..., -1:] = checked_sum(bins[..., -1:], flow[..., ABOVE:])
                flow[..., BELOW:] = 0


class Indices(NamedTuple):
    """Signed, and truncated where `highest` is too large for them."""

    values: Array
    lowest: int
    highest: int
    any_missing: bool


def count(
    selection: Selection,
    binnings: tuple[_core.Binning, ...],
    threads: int,
    *,
    flow: bool = False,
    squares: bool = False,
) -> Totals:
    parts = (Totals(*_core.count(v, binnings, flow, squares, threads)) for v in selection.views)
    return reduce(Totals.plus, parts)


def count_by_slice(
    selection: Selection,
    bounds: tuple[Array, Array],
    bins: int,
    threads: int,
    *,
    right: bool = False,
    flow: bool = False,
) -> tuple[Totals, Array, Array]:
    """Also returns each slice's edges (ticks for times) and exact width."""
    (view,) = selection.views
    totals, edges, single, widths = _core.count_by_slice(view, *bounds, bins, right, flow, threads)
    if selection.types[0].name == "float32" and single.all():
        edges = edges.astype(np.float32)
    return Totals(*totals), edges, widths


def extents(selection: Selection, threads: int, *, headroom: float = 1) -> Extents:
    """Of each slice. Floats count only if they are finite once multiplied by `headroom`."""
    return reduce(joined_extents, (_core.extents(v, headroom, threads) for v in selection.views))


def joined_extents(first: Extents, second: Extents) -> Extents:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def indices(selection: Selection, binning: _core.Binning, size: int, threads: int) -> Indices:
    parts = [_indices_of(view, binning, size, threads) for view in selection.views]
    if len(parts) == 1:
        return parts[0]
    values, lowest, highest, any_missing = zip(*parts, strict=True)
    return Indices(np.concatenate(values), min(lowest), max(highest), any(any_missing))


def _indices_of(view: View, binning: _core.Binning, size: int, threads: int) -> Indices:
    """Laid out in memory like the values, as NumPy's own functions do."""
    values = view.values[0].array
    if values.ndim < 2 or values.flags.c_contiguous:
        return Indices(*_core.indices(view, binning, size, threads))
    order = sorted(range(values.ndim), key=lambda axis: -abs(values.strides[axis]))
    as_stored = view.rearranged(lambda array: array.transpose(order), 0)
    found = Indices(*_core.indices(as_stored, binning, size, threads))
    return found._replace(values=found.values.transpose(np.argsort(order)))

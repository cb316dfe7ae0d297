"""The host's part of a lowering: the core's thresholds for each slice, as keys."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, Extents, NumberType
from truebin._bins import ranges
from truebin._bins.bins import Bins
from truebin._bins.densities import widths
from truebin._bins.fixed_width import shared_binning
from truebin._bins.resolve import Measured, Rule, resolve
from truebin._float_mode import with_subnormals
from truebin._frameworks.graphs.call import COUNTS, Call, Operands
from truebin._frameworks.graphs.keys import KeySpace


class Table(NamedTuple):
    """Where slices have ranges of their own, each field's first axes broadcast to theirs."""

    keys: Any  # Padded with the highest key, to `padded_length`.
    reachable: Any  # How many are not padding.
    edges: Any
    widths: Any


class Guess(NamedTuple):
    """For any value, floor((x - origin) * scale) is its place or the one before."""

    origin: Array
    scale: Array


def padded_length(bins: int) -> int:
    """What a binary search among `bins + 1` thresholds can touch."""
    return (1 << (bins + 1).bit_length()) - 1


@with_subnormals
def bins_of(call: Call, data: NumberType, given: Operands, extent: Extents) -> Bins:
    """For one range. `given` holds constants; `extent` is used if it has no range."""
    bounds = None if given.lo is None else (given.lo, given.hi)
    if not call.clamps:
        bins = call.bins if given.edges is None else given.edges
        return resolve(Measured(data, *extent), bins, bounds, Rule.of(call.closed, call.rule))
    function: Any = call.function
    return Bins(shared_binning(function, data, bounds, call.bins, call.rule), np.zeros(0))


@with_subnormals
def table_of(
    call: Call, space: KeySpace, given: Operands, slices: tuple[int, ...], *extent_keys: Array
) -> Table:
    """`slices` is the shape of the ranges: empty if all slices share one."""
    extent = [space.numbers(keys) for keys in extent_keys] or [np.zeros(slices)] * 2
    if slices and given.lo is not None:
        argument = "value_range" if call.function == COUNTS else "range"
        ranges.read_range((given.lo, given.hi), space.data, argument, kept_shape=slices)
        lo, hi = (np.broadcast_to(one, slices) for one in (given.lo, given.hi))

    keys = np.full((*slices, padded_length(call.bins)), space.highest, space.dtype)
    reachable = np.zeros(slices, np.int32)
    all_edges, all_widths = [], []
    for index in np.ndindex(slices):
        own = (
            given._replace(lo=lo[index], hi=hi[index]) if slices and given.lo is not None else given
        )
        lowest, highest = (np.asarray(one[index]) for one in extent)
        binning, edges, exact_width = bins_of(call, space.data, own, (lowest, highest))
        found = space.of_thresholds(binning.thresholds())
        keys[index][: len(found)], reachable[index] = found, len(found)
        all_edges.append(edges)
        all_widths.append(widths(edges, exact_width))
    if call.clamps:
        return Table(keys, reachable, None, None)
    return Table(
        keys,
        reachable,
        np.reshape(all_edges, (*slices, call.bins + 1)),
        np.reshape(all_widths, (*slices, call.bins)),
    )


def guess_for(table: Table, bins: int, space: KeySpace, widest_float: str) -> Guess | None:
    """None unless the guess is safe however the device rounds, fuses, reorders or flushes."""
    if table.keys.ndim > 1 or table.reachable != bins + 1:
        return None
    precision = np.finfo(widest_float if space.dtype == "int64" else "float32")
    with np.errstate(all="ignore"):
        thresholds = space.numbers(table.keys[: bins + 1]).astype(np.float64)
        width = (thresholds[-1] - thresholds[0]) / bins
        origin = np.asarray(thresholds[0] - width / 2).astype(precision.dtype)
        scale = np.asarray(1 / width).astype(precision.dtype)
        # Threshold i should land on i + 1/2, and then anything short of half a bin is harmless.
        off = np.abs((thresholds - origin) * scale - np.arange(bins + 1) - 0.5).max()
        rounding = 8 * float(precision.eps) * (np.abs(thresholds).max() / width + 1)
    if 2.0**-60 < width < 2.0**60 and off + rounding < 0.45:
        return Guess(origin, scale)
    return None

"""Counts, indices, extents and sums of device arrays. Only `extents` waits for the device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truebin._arrays.number_type import Array
from truebin._executors.cuda import variants
from truebin._executors.cuda.layout import Layout
from truebin._executors.cuda.memory import DeviceArray
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.schedule import BLOCK_THREADS, team_for, team_with_sums
from truebin._executors.cuda.table import Table
from truebin._statistics import FLOW_CELLS

_TOP_BIT = np.uint64(2**63)


class Operands(NamedTuple):
    """Holds arrays of one shape: a column of values for each dimension, and what goes with them."""

    columns: tuple[DeviceArray, ...]
    weights: DeviceArray | None
    where: DeviceArray | None
    reduced: tuple[int, ...]

    @property
    def kept_shape(self) -> tuple[int, ...]:
        return tuple(n for axis, n in enumerate(self.columns[0].shape) if axis not in self.reduced)

    @property
    def slice_length(self) -> int:
        return math.prod(self.columns[0].shape[axis] for axis in self.reduced)

    def dimension(self, index: int) -> Operands:
        return self._replace(columns=(self.columns[index],), weights=None)

    def pooled(self) -> Operands:
        return self._replace(reduced=tuple(range(len(self.columns[0].shape))))

    def layout(self) -> Layout:
        extras = [one for one in (self.weights, self.where) if one is not None]
        return Layout.of([*self.columns, *extras], self.reduced)


class Totals(NamedTuple):
    """int64 or float64 sums, in the shape of the kept axes and then the bins."""

    array: DeviceArray
    wide: bool  # It has one more axis, for the low and high word of sums that may overflow.
    lowest: float  # Known without looking at the sums.
    highest: float
    saw_missing: DeviceArray | None = None

    @property
    def sums(self) -> DeviceArray:
        return self.array.column(0) if self.wide else self.array


class _Tally(NamedTuple):
    """A tally of kernels/tally.cuh."""

    name: str
    sum_bytes: int
    dtype: str
    lowest: float = -math.inf
    highest: float = math.inf


def count(
    queue: Queue,
    operands: Operands,
    tables: Sequence[Table],
    *,
    outside: str,
    squares: bool,
) -> Totals:
    """`squares` sums the squares of the weights instead."""
    bins = [table.bins + FLOW_CELLS * (outside == "keep") for table in tables]
    tally = _tally_for(operands, squares)
    wide = tally.name == "WideSums"
    array = queue.zeros((*operands.kept_shape, *bins) + (2,) * wide, tally.dtype)
    saw_missing = queue.zeros((1,), "int64") if outside == "clamp" else None
    totals = Totals(array, wide, tally.lowest, tally.highest, saw_missing)
    if operands.columns[0].size == 0:
        return totals

    layout, slots = operands.layout(), math.prod(bins)
    team = team_with_sums(layout, slots, queue.gpu.shared_bytes // tally.sum_bytes)
    if operands.weights is None:
        of_tally = "true" if team.resident == slots else "false"
    else:
        of_tally = variants.number(operands.weights.type)
    parameters = [
        f"{tally.name}<{of_tally}>",
        _mask_of(operands),
        f"Outside::{outside}",
        *(variants.locator(k, operands.columns[k].type, one) for k, one in enumerate(tables)),
    ]
    uploaded = [queue.upload(table.records.view(np.uint8)) for table in tables]
    words = [
        *(one.address for one in uploaded),
        tables[0].slice_stride,
        slots,
        team.resident,
        team.pitch,
        array.address,
        0 if saw_missing is None else saw_missing.address,
    ]
    shared_bytes = team.members * team.pitch * tally.sum_bytes
    queue.sweep("Count", parameters, words, layout=layout, team=team, shared_bytes=shared_bytes)
    return totals


def _tally_for(operands: Operands, squares: bool) -> _Tally:
    weights, length = operands.weights, operands.slice_length
    if weights is None:
        return _Tally("Counts", 4, "int64", 0, length)
    if squares or weights.type.is_float:
        return _Tally("SquareSums" if squares else "FloatSums", 8, "float64")
    if weights.type.name == "bool":
        return _Tally("IntegerSums", 8, "int64", 0, length)
    limits = np.iinfo(weights.type.name)
    lowest, highest = limits.min * length, limits.max * length
    if lowest >= -(2**63) and highest < 2**63:
        return _Tally("IntegerSums", 8, "int64", lowest, highest)
    return _Tally("WideSums", 16, "int64")


def _mask_of(operands: Operands) -> str:
    return variants.number(None if operands.where is None else operands.where.type)


def indices(
    queue: Queue, values: DeviceArray, table: Table, dtype: str
) -> tuple[DeviceArray, DeviceArray]:
    """Also returns two numbers: whether any value is missing, and the highest index.

    An index that does not fit `dtype` is truncated.
    """
    found, seen = queue.empty(values.shape, dtype), queue.zeros((2,), "int64")
    if values.size:
        layout = Layout.of([values, found], range(len(values.shape)))
        uploaded = queue.upload(table.records.view(np.uint8))
        parameters = [variants.locator(0, values.type, table), f"u{8 * found.itemsize}"]
        words = [uploaded.address, seen.address]
        team = team_for(layout)
        queue.sweep("Indices", parameters, words, layout=layout, team=team, shared_bytes=8)
    return found, seen


def extents(queue: Queue, operands: Operands, *, headroom: float = 1) -> tuple[Array, Array]:
    """Returns the minima and maxima on the host, in every way like the core's."""
    results = queue.zeros((*operands.kept_shape, 2), "int64")
    _reduce(queue, operands.dimension(0), "Extent", results, 16, headroom)
    keys = queue.download(results).view(np.uint64)
    keys[..., 0] = ~keys[..., 0]
    data = operands.columns[0].type
    bounds: Array
    if data.is_float:
        bits = np.where(keys >= _TOP_BIT, keys ^ _TOP_BIT, ~keys)
        bits[bits == _TOP_BIT] = 0  # Of the two zeros, the positive one.
        bounds = bits.view(np.float64)
        bounds[np.isnan(bounds[..., 0])] = np.inf, -np.inf
    else:
        bounds = keys if data.name == "uint64" else (keys ^ _TOP_BIT).view(np.int64)
    return bounds[..., 0].copy(), bounds[..., 1].copy()


def sums(queue: Queue, array: DeviceArray, axes: int) -> DeviceArray:
    """In float64, over that many of the last axes."""
    kept = len(array.shape) - axes
    results = queue.zeros(array.shape[:kept], "float64")
    operands = Operands((array,), None, None, tuple(range(kept, len(array.shape))))
    _reduce(queue, operands, "FloatSum", results, 8)
    return results


def _reduce(
    queue: Queue,
    operands: Operands,
    reduction: str,
    results: DeviceArray,
    result_bytes: int,
    headroom: float = 1,
) -> None:
    (values,) = operands.columns
    if values.size:
        layout = operands.layout()
        queue.sweep(
            "Reduce",
            [f"{reduction}<{variants.number(values.type)}>", _mask_of(operands)],
            [float(headroom), results.address],
            layout=layout,
            team=team_for(layout),
            shared_bytes=BLOCK_THREADS * result_bytes,
        )

"""Finds the extents, the distinct values and the float sums of device arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._axes.probe import Extent, ExtentQuestion
from truebin._executors.cuda.memory import DeviceArray
from truebin._executors.cuda.operands import Operands
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.schedule import BLOCK_THREADS, team_for

_TOP_BIT = np.uint64(2**63)
_PLACE_BITS = range(12, 34, 3)  # Hash tables of 2**bits places are tried until one is large enough.


def extent(queue: Queue, operands: Operands, question: ExtentQuestion) -> Extent:
    """Waits for the device, and returns the same extent that the host's executor would find."""
    keys = no_extents(queue, operands, question)
    widen(queue, operands, question, keys)
    return extents_in(queue.download(keys), operands.binned_type(0))


def labels(queue: Queue, operands: Operands) -> frozenset[Any]:
    """Waits for the device, and returns the labels that occur."""
    return operands.binned_type(0).labels_of(_distinct(queue, operands))


def no_extents(queue: Queue, operands: Operands, question: ExtentQuestion) -> DeviceArray:
    """Allocates the extents of no values, encoded as keys, for `widen` to update."""
    return queue.zeros((*operands.kept_shape, *question.shape, 2), "int64")


def widen(queue: Queue, operands: Operands, question: ExtentQuestion, keys: DeviceArray) -> None:
    """Launches the kernel that widens the extents in `keys` to include the operands' values."""
    reduction, result_bytes = ("ExtentsBySign", 48) if question.by_sign else ("Extent", 16)
    _reduce(queue, operands, reduction, keys, result_bytes, question.headroom)


def extents_in(keys: Array, data: NumberType) -> Extent:
    """Decodes the keys that `Extent` in kernels/reduce.cuh has written."""
    keys = keys.view(np.uint64) ^ np.array([2**64 - 1, 0], np.uint64)
    bounds: Array
    if data.is_float:
        bits = np.where(keys >= _TOP_BIT, keys ^ _TOP_BIT, ~keys)
        bits[bits == _TOP_BIT] = 0  # Of the two zeros, the positive one.
        bounds = bits.view(np.float64)
        bounds[np.isnan(bounds[..., 0])] = np.inf, -np.inf  # No value was found.
    else:
        bounds = keys if data.name == "uint64" else (keys ^ _TOP_BIT).view(np.int64)
    return Extent(bounds[..., 0].copy(), bounds[..., 1].copy())


def sums(queue: Queue, array: DeviceArray, axes: int) -> DeviceArray:
    """Sums an array along its last `axes` axes, in float64. The result stays on the device."""
    kept = len(array.shape) - axes
    results = queue.zeros(array.shape[:kept], "float64")
    _reduce(queue, Operands((array,), tuple(range(kept, len(array.shape)))), "FloatSum", results, 8)
    return results


def _distinct(queue: Queue, operands: Operands) -> Array:
    """Returns the distinct integers as int64, into which large uint64 values have wrapped."""
    if operands.columns[0].size == 0:
        return np.zeros(0, np.int64)
    layout, readers = operands.layout(), operands.readers()
    for bits in _PLACE_BITS:
        table = queue.zeros((2**bits + 2,), "int64")
        parameters = [*readers.columns, readers.where]
        team = team_for(layout)
        queue.sweep("Distinct", parameters, [bits, table], layout=layout, team=team, shared_bytes=0)
        places, (any_zero, is_full) = np.split(queue.download(table), [-2])
        if not is_full:
            return np.concatenate([places[places != 0], np.zeros(any_zero, np.int64)])
    raise ValueError("the values have more distinct labels than the limit of 2**28 bins")


def _reduce(
    queue: Queue,
    operands: Operands,
    reduction: str,
    results: DeviceArray,
    result_bytes: int,
    headroom: float = 1,
) -> None:
    """Launches a reduction of kernels/reduce.cuh, whose `Result` has `result_bytes` bytes."""
    if operands.columns[0].size:
        layout, readers = operands.layout(), operands.readers()
        queue.sweep(
            "Reduce",
            [reduction, *readers.columns, readers.where],
            [float(headroom), results],
            layout=layout,
            team=team_for(layout),
            shared_bytes=BLOCK_THREADS * result_bytes,
        )

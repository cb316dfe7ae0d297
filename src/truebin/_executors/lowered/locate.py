"""Finds each value's place among the thresholds, with a framework's own operations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin._executors.lowered import tables
from truebin._executors.lowered.keys import Keyed, KeySpace
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._executors.lowered.tables import Guess, KeyTable


def places(
    ops: Ops, found: Keyed, space: KeySpace, table: KeyTable, count: int, kept: tuple[int, ...]
) -> Tensor:
    """Counts the thresholds that each key reaches: 0 below the range, `count + 1` above it."""
    if isinstance(table.keys, np.ndarray) and found.roughly is not None:
        guess = tables.guess_for(table, count, space, ops.available("float64"))
        if guess is not None:
            return _guessed(ops, found, ops.constant(table.keys[: count + 1]), guess)

    thresholds, reachable = (ops.reshape(ops.as_tensor(one), [-1]) for one in table[:2])
    length = table.keys.shape[-1]
    if len(table.keys.shape) == 1:
        row = ops.constant(np.zeros((), np.int32))
    else:
        row = slice_numbers(ops, len(found.keys.shape), kept, table.keys.shape[:-1])
    start = row * length
    place = start
    for step in (1 << power for power in reversed(range(length.bit_length()))):
        reached = found.keys >= ops.take(thresholds, place + (step - 1))
        place = ops.where(reached, place + step, place)
    place = ops.cast(place - start, "int32")
    if space.floats is not None:
        return place
    most = ops.take(reachable, row)  # The highest integer reaches the padding too.
    return ops.where(place < most, place, most)


def slice_numbers(ops: Ops, ndim: int, kept: tuple[int, ...], sizes: Sequence[Any]) -> Tensor:
    """Numbers the slices along the `kept` axes, in a shape that broadcasts to the values."""
    shape = [sizes[kept.index(axis)] if axis in kept else 1 for axis in range(ndim)]
    return ops.reshape(ops.arange(math.prod(shape), ops.available("int64")), shape)


def _guessed(ops: Ops, found: Keyed, thresholds: Tensor, guess: Guess) -> Tensor:
    last = thresholds.shape[0] - 1
    roughly = ops.cast(found.roughly, guess.scale.dtype.name)
    scaled = (roughly - ops.constant(guess.origin)) * ops.constant(guess.scale)
    # NaN passes the first clip, and becomes any integer.
    edge = ops.clip(ops.cast(ops.clip(scaled, 0, last), "int32"), 0, last)
    return edge + ops.cast(found.keys >= ops.take(thresholds, edge), "int32")

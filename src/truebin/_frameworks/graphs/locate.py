"""Finds each value's place among the thresholds, with a framework's own operations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin._arrays.number_type import Array
from truebin._frameworks.graphs import results, tables
from truebin._frameworks.graphs.call import EDGES, Call, Operands, Tensor, is_constant
from truebin._frameworks.graphs.keys import Keyed, KeySpace
from truebin._frameworks.graphs.ops import Ops, Spec
from truebin._frameworks.graphs.tables import Guess, Table


def table_for(ops: Ops, call: Call, operands: Operands, space: KeySpace, found: Keyed) -> Table:
    """Of NumPy arrays where the range is known by now, else of tensors."""
    kept = call.kept(ops.spec(operands.values).shape)
    slices = kept if results.has_range_per_slice(call, operands, kept) else ()
    given = Operands(None, None, None, operands.lo, operands.hi, operands.edges)
    extent = []
    if slices and operands.has_constant_range:  # The kept axes' sizes may not be known.
        slices = np.broadcast_shapes((1,) * len(kept), np.shape(given.lo), np.shape(given.hi))
    if operands.has_automatic_range:
        extent = _extent(ops, found, space, operands.where, call.axis if slices else None)

    def build(*known: Array) -> Table:
        if extent:
            return tables.table_of(call, space, given, slices, *known)
        return tables.table_of(call, space, given.with_tensors(known), slices)

    inputs = extent or given.tensors()
    if not any(map(ops.is_traced, inputs)):
        return build(*map(ops.to_numpy, inputs))
    specs = [Spec((*slices, tables.padded_length(call.bins)), space.dtype), Spec(slices, "int32")]
    if not call.clamps:
        specs += results.specs_of(ops, call._replace(function=EDGES), operands)
    fields = ops.on_host(lambda *known: build(*known)[: len(specs)], inputs, specs)
    return Table(*fields, *[None] * (len(Table._fields) - len(fields)))


def places(ops: Ops, call: Call, space: KeySpace, found: Keyed, table: Table) -> Tensor:
    """How many thresholds each key reaches: 0 below the range, `bins + 1` above it."""
    if is_constant(table.keys) and found.roughly is not None:
        guess = tables.guess_for(table, call.bins, space, ops.widest_float)
        if guess is not None:
            return _guessed(ops, found, ops.constant(table.keys[: call.bins + 1]), guess)

    thresholds, reachable = (ops.reshape(as_tensor(ops, one), [-1]) for one in table[:2])
    length = tables.padded_length(call.bins)
    if call.axis is None or len(table.keys.shape) == 1:
        row = ops.constant(np.zeros((), np.int32))
    else:
        row = slice_numbers(ops, call.axis, table.keys.shape[:-1])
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


def slice_numbers(ops: Ops, axis: tuple[int, ...], kept: Sequence[Any]) -> Tensor:
    """The number of each value's slice, in a shape that broadcasts to the values."""
    shape = list(kept)
    for one in axis:
        shape.insert(one, 1)
    return ops.reshape(ops.arange(math.prod(shape), "int64"), shape)


def as_tensor(ops: Ops, operand: Any) -> Tensor:
    return ops.constant(np.asarray(operand)) if is_constant(operand) else operand


def _guessed(ops: Ops, found: Keyed, thresholds: Tensor, guess: Guess) -> Tensor:
    last = thresholds.shape[0] - 1
    roughly = ops.cast(found.roughly, guess.scale.dtype.name)
    scaled = (roughly - ops.constant(guess.origin)) * ops.constant(guess.scale)
    # NaN passes the first clip, and becomes any integer.
    edge = ops.clip(ops.cast(ops.clip(scaled, 0, last), "int32"), 0, last)
    return edge + ops.cast(found.keys >= ops.take(thresholds, edge), "int32")


def _extent(
    ops: Ops, found: Keyed, space: KeySpace, where: Any, axis: tuple[int, ...] | None
) -> list[Tensor]:
    """The lowest and highest key of the finite, selected values; crossed if there are none."""
    keys, counts = found.keys, None
    if space.floats is not None:
        counts = (keys > -space.infinity) & (keys < space.infinity)
    if where is not None:
        counts = as_tensor(ops, where) if counts is None else counts & as_tensor(ops, where)

    def lowest(x: Tensor) -> Tensor:
        selected = x if counts is None else ops.where(counts, x, space.highest)
        return ops.lowest(selected, axis, space.highest)

    return [lowest(keys), ~lowest(~keys)]

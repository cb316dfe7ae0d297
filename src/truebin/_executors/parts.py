"""Cuts a selection into parts that are plain strided arrays, each with the place of its slices."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from truebin._arrays.column import Column, Frame, Strided
from truebin._arrays.number_type import BOOL, NumberType
from truebin._arrays.selection import Selection
from truebin._axes.axis import Place

Parts: TypeAlias = Iterator[tuple[Place, Selection]]


def of(selection: Selection, *, with_every_value: bool = False) -> Parts:
    """Yields at least one part. Without `with_every_value`, one value may stand for many."""
    operands = selection.operands
    if len(operands) == 1 and hasattr(operands[0], "stored") and not with_every_value:
        return _by_stored_values(selection)
    shape = selection.shape
    full = [one if one.shape == shape else _broadcast(one, shape) for one in operands]
    selection = selection.with_operands(full, selection.kept)
    has_frame = any(isinstance(one, Frame) for one in selection.columns)
    return _by_columns(selection) if has_frame else _by_rows(selection)


def each_slice(part: Selection) -> Parts:
    order = (*part.kept, *part.reduced)
    arranged = [_broadcast(one, part.shape) for one in part.operands]
    arranged = [one.mapped(lambda array: array.transpose(order)) for one in arranged]
    for index in np.ndindex(part.kept_shape):
        pick = itemgetter((*index, ...))  # The dots keep a slice of no axes an array.
        yield index, part.with_operands([one.mapped(pick) for one in arranged], ())


def mixes_types_in_a_slice(selection: Selection) -> bool:
    return bool(selection.columns[0].type.mixed) and len(selection.shape) - 1 not in selection.kept


def _broadcast(column: Column, shape: tuple[int, ...]) -> Strided:
    return column.dense().mapped(lambda array: np.broadcast_to(array, shape))


def _by_rows(selection: Selection) -> Parts:
    """Cuts wherever one of the arrays has a new chunk, or would grow too large if made dense."""
    operands = [x if x.cuts() or isinstance(x, Strided) else x.dense() for x in selection.operands]
    cuts = {cut for one in operands for cut in one.cuts()}
    if not cuts:
        yield (), selection.with_operands(operands, selection.kept)
        return
    for start, stop in pairwise(sorted({*cuts, selection.shape[0]})):
        place = (slice(start, stop),) if 0 in selection.kept else ()
        rows = [one.rows(start, stop) for one in operands]
        yield place, selection.with_operands(rows, selection.kept)


def _by_columns(selection: Selection) -> Parts:
    """Yields each column of a frame alone, or all of one type together if a row is a slice."""
    kept, operands = selection.kept, selection.operands
    by_column = [[one.column(index) for one in operands] for index in range(selection.shape[1])]
    if kept == (0,):
        by_type: dict[object, list[list[Column]]] = {}
        for own in by_column:
            by_type.setdefault(tuple(one.type.name for one in own), []).append(own)
        for group in by_type.values():
            stacked = [Frame(columns).dense() for columns in zip(*group, strict=True)]
            yield (), selection.with_operands(stacked, kept)
        return
    for index, own in enumerate(by_column):
        for rows, part in _by_rows(selection.with_operands(own, kept[:-1])):
            if 1 not in kept:
                yield (), part
                continue
            upright = [one.dense().mapped(lambda array: array[:, None]) for one in part.operands]
            place = (*(rows or [slice(None)] * (0 in kept)), slice(index, index + 1))
            yield place, part.with_operands(upright, kept)


def _by_stored_values(selection: Selection) -> Parts:
    """Counts a sparse array in time for what it stores: one zero a slice weighs as much as all."""
    sparse: Any = selection.columns[0]
    shape, stored = selection.kept_shape, sparse.stored.ravel()
    if selection.kept:
        numbers = sparse.slice_numbers(selection.kept)
        lengths = np.bincount(numbers, minlength=math.prod(shape))
        stored, starts = stored[np.argsort(numbers, kind="stable")], np.cumsum(lengths) - lengths
        for length in np.unique(lengths[lengths > 0]):  # Slices of one length make a table.
            own = np.flatnonzero(lengths == length)
            table = Strided(stored[starts[own, None] + np.arange(length)], sparse.type)
            yield np.unravel_index(own, shape), Selection([table], kept=(0,))
    else:
        lengths = np.array([stored.size], np.int64)
        yield (), Selection([Strided(stored, sparse.type)])
    zeros = (math.prod(sparse.shape[axis] for axis in selection.reduced) - lengths).reshape(shape)
    zero = Strided(np.zeros(shape, stored.dtype), sparse.type)
    weights, where = Strided(zeros, NumberType("int64")), Strided(np.asarray(zeros > 0), BOOL)
    yield (), Selection([zero], weights, where, tuple(range(len(shape))))

"""Cuts chunked arrays, data frames and sparse arrays into parts that the core can read.

A part is a selection of strided arrays. It comes with its place: the index of the part's slices
among the slices of the whole selection. The place `()` stands for all slices.
"""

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
    """Cuts a selection into strided parts, and yields at least one.

    The zeros that a sparse array does not store become one weighted zero for each slice, unless
    the caller needs the parts `with_every_value`.
    """
    operands = selection.operands
    is_sparse = len(operands) == 1 and hasattr(operands[0], "stored")
    if is_sparse and not with_every_value:
        return _by_stored_values(selection)
    shape = selection.shape
    full = [column if column.shape == shape else _broadcast(column, shape) for column in operands]
    selection = selection.with_operands(full, selection.kept)
    has_frame = any(isinstance(column, Frame) for column in selection.columns)
    return _by_columns(selection) if has_frame else _by_rows(selection)


def each_slice(part: Selection) -> Parts:
    """Yields each slice of a selection as a part of its own, which keeps no dimension."""
    order = (*part.kept, *part.reduced)
    arranged = [_broadcast(column, part.shape) for column in part.operands]
    arranged = [column.mapped(lambda array: array.transpose(order)) for column in arranged]
    for index in np.ndindex(part.kept_shape):
        pick = itemgetter((*index, ...))  # The dots keep a slice of no axes an array.
        yield index, part.with_operands([column.mapped(pick) for column in arranged], ())


def mixes_types_in_a_slice(selection: Selection) -> bool:
    """Tells whether the values are a frame of several types, and a slice spans its columns."""
    return bool(selection.columns[0].type.mixed) and len(selection.shape) - 1 not in selection.kept


def _broadcast(column: Column, shape: tuple[int, ...]) -> Strided:
    return column.dense().mapped(lambda array: np.broadcast_to(array, shape))


def _by_rows(selection: Selection) -> Parts:
    """Cuts along the first dimension, wherever one of the arrays needs a cut.

    An array needs one where a new chunk starts, or where a dense copy would grow too large.
    """
    operands = [
        column if column.cuts() or isinstance(column, Strided) else column.dense()
        for column in selection.operands
    ]
    cuts = {cut for column in operands for cut in column.cuts()}
    if not cuts:
        yield (), selection.with_operands(operands, selection.kept)
        return
    for start, stop in pairwise(sorted({*cuts, selection.shape[0]})):
        place = (slice(start, stop),) if 0 in selection.kept else ()
        rows = [column.rows(start, stop) for column in operands]
        yield place, selection.with_operands(rows, selection.kept)


def _by_columns(selection: Selection) -> Parts:
    """Cuts a data frame between its columns, which may differ in type.

    If each row is a slice, the columns of one type make one part. Otherwise each column is cut into
    parts by itself.
    """
    kept, operands = selection.kept, selection.operands
    by_column = [
        [operand.column(index) for operand in operands] for index in range(selection.shape[1])
    ]
    if kept == (0,):
        by_type: dict[object, list[list[Column]]] = {}
        for columns in by_column:
            by_type.setdefault(tuple(column.type.name for column in columns), []).append(columns)
        for group in by_type.values():
            stacked = [Frame(alike).dense() for alike in zip(*group, strict=True)]
            yield (), selection.with_operands(stacked, kept)
        return
    for index, columns in enumerate(by_column):
        for rows, part in _by_rows(selection.with_operands(columns, kept[:-1])):
            if 1 not in kept:
                yield (), part
                continue
            if 0 in kept and not rows:
                rows = (slice(None),)
            upright = [
                column.dense().mapped(lambda array: array[:, None]) for column in part.operands
            ]
            yield (*rows, slice(index, index + 1)), part.with_operands(upright, kept)


def _by_stored_values(selection: Selection) -> Parts:
    """Cuts a sparse array into its stored values, and one zero for each slice.

    The weight of that zero is the number of zeros that the slice does not store. So the time of a
    count depends on the stored values, and not on the array's full size.
    """
    sparse: Any = selection.columns[0]
    shape = selection.kept_shape
    stored = sparse.stored.ravel()
    if selection.kept:
        numbers = sparse.slice_numbers(selection.kept)
        lengths = np.bincount(numbers, minlength=math.prod(shape))
        stored = stored[np.argsort(numbers, kind="stable")]
        starts = np.cumsum(lengths) - lengths
        # The slices that store equally many values become the rows of one table.
        for length in np.unique(lengths[lengths > 0]):
            slices = np.flatnonzero(lengths == length)
            table = Strided(stored[starts[slices, None] + np.arange(length)], sparse.type)
            yield np.unravel_index(slices, shape), Selection([table], kept=(0,))
    else:
        lengths = np.array([stored.size], np.int64)
        yield (), Selection([Strided(stored, sparse.type)])
    zeros = (math.prod(sparse.shape[axis] for axis in selection.reduced) - lengths).reshape(shape)
    zero = Strided(np.zeros(shape, stored.dtype), sparse.type)
    weights = Strided(zeros, NumberType("int64"))
    where = Strided(np.asarray(zeros > 0), BOOL)
    yield (), Selection([zero], weights, where, tuple(range(len(shape))))

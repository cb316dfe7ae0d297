"""Lines up values, weights and masks, and puts the axes that are kept in front."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from truebin import _arguments, _errors
from truebin._arrays import intake
from truebin._arrays.column import Column, Operand, Piece
from truebin._arrays.number_type import Array, NumberType


class Mask(NamedTuple):
    flags: Operand
    drop_when: bool
    as_missing: bool  # Else what it drops is not counted anywhere.


class View(NamedTuple):
    """What one native call reads: operands of one shape, whose first `kept` axes name a slice."""

    values: tuple[Operand, ...]
    masks: tuple[Mask, ...]
    weights: Operand | None
    kept: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values[0].shape

    def rearranged(self, change: Callable[[Array], Array], kept: int) -> View:
        def changed(operand: Operand) -> Operand:
            array, code, *_ = operand.unpacked()
            return Operand(change(array), code)

        return View(
            tuple(map(changed, self.values)),
            tuple(mask._replace(flags=changed(mask.flags)) for mask in self.masks),
            None if self.weights is None else changed(self.weights),
            kept,
        )


class Selection(NamedTuple):
    """One view, or for chunked columns several whose histograms add up."""

    views: tuple[View, ...]
    types: tuple[NumberType, ...]
    kept_shape: tuple[int, ...]
    weight_type: NumberType | None

    def dimension(self, index: int) -> Selection:
        views = tuple(view._replace(values=(view.values[index],)) for view in self.views)
        return self._replace(views=views, types=(self.types[index],))

    def pooled(self) -> Selection:
        if not self.kept_shape:
            return self
        views = tuple(view._replace(kept=0) for view in self.views)
        return self._replace(views=views, kept_shape=())

    def one_slice(self, index: tuple[int, ...]) -> Selection:
        place: Any = (*index, ...)  # The dots keep a slice of no axes an array.
        views = tuple(view.rearranged(lambda array: array[place], 0) for view in self.views)
        return self._replace(views=views, kept_shape=())

    def copied_values(self) -> Array:
        """The finite values that no mask drops; ticks for times. Only estimators need this."""
        number_type = self.types[0]
        is_time = number_type.time is not None
        dtype = np.dtype(np.int64) if is_time else number_type.dtype
        parts = []
        for view in self.views:
            values = view.values[0].typed(dtype)
            keep = values != np.iinfo(np.int64).min if is_time else np.isfinite(values)
            for mask in view.masks:
                keep &= mask.flags.unpacked().array != mask.drop_when
            parts.append(values[keep])
        return np.concatenate(parts, dtype=dtype)


def select(
    columns: Sequence[Column],
    *,
    weights: object = None,
    where: object = None,
    axis: object = None,
    nulls_as_missing: bool = True,
) -> Selection:
    """`columns` have one shape, to which `weights` and `where` are broadcast."""
    shape = columns[0].shape
    reduced = _arguments.reduced_axes(axis, len(shape))
    kept = [one for one in range(len(shape)) if one not in reduced]
    weight_column = None if weights is None else _read_weights(weights, shape)
    where_column = None if where is None else _read_where(where, shape)
    operands = [*columns, *(one for one in (weight_column, where_column) if one is not None)]

    def view_of(pieces: Sequence[Piece]) -> View:
        masks = [
            Mask(piece.nulls, piece.null_flag, nulls_as_missing and index < len(columns))
            for index, piece in enumerate(pieces)
            if piece.nulls is not None
        ]
        if where_column is not None:
            masks.append(Mask(pieces[-1].values, drop_when=False, as_missing=False))
        values = tuple(piece.values for piece in pieces[: len(columns)])
        weighting = None if weight_column is None else pieces[len(columns)].values
        return View(values, tuple(masks), weighting, 0)

    if kept:
        whole = view_of([column.in_one_piece() for column in operands])
        views = [whole.rearranged(lambda array: array.transpose(*kept, *reduced), len(kept))]
    else:
        views = [view_of(pieces) for pieces in _aligned(operands)]
    return Selection(
        tuple(views),
        tuple(column.type for column in columns),
        tuple(shape[one] for one in kept),
        None if weight_column is None else weight_column.type,
    )


def _read_weights(weights: object, shape: tuple[int, ...]) -> Column:
    column = intake.read(weights, "weights")
    if column.type.time is not None:
        raise TypeError(f"weights must be numbers, not {column.type.time}")
    return _broadcast(column, shape, "weights")


def _read_where(where: object, shape: tuple[int, ...]) -> Column:
    column = intake.read(where, "where")
    if column.type.name != "bool":
        if 0 not in column.shape:
            raise _errors.where_is_not_boolean(column.type.name)
        column = Column.of(np.zeros(column.shape, np.bool_), NumberType("bool"))  # As from [].
    return _broadcast(column, shape, "where")


def _broadcast(column: Column, shape: tuple[int, ...], argument: str) -> Column:
    if column.shape == shape:
        return column
    values, nulls, null_flag = column.in_one_piece()
    try:
        values = values._replace(array=np.broadcast_to(values.array, shape))
    except ValueError:
        raise _errors.shapes_differ(argument, column.shape, shape) from None
    if nulls is not None:
        nulls = nulls._replace(array=np.broadcast_to(nulls.array, shape))
    return Column((Piece(values, nulls, null_flag),), shape, column.type)


def _aligned(columns: Sequence[Column]) -> Iterator[Sequence[Piece]]:
    """The columns side by side, cut wherever any of them has a new chunk."""
    if all(len(column.pieces) == 1 for column in columns):
        yield [column.pieces[0] for column in columns]
        return
    starts = [[0, *accumulate(p.values.shape[0] for p in column.pieces)] for column in columns]
    current = [0] * len(columns)
    for start, stop in pairwise(sorted({cut for cuts in starts for cut in cuts})):
        pieces = []
        for index, column in enumerate(columns):
            while starts[index][current[index] + 1] <= start:
                current[index] += 1
            offset = starts[index][current[index]]
            pieces.append(column.pieces[current[index]].between(start - offset, stop - offset))
        yield pieces

"""Reads the arrays of one call, and checks them against one another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np

from truebin import _arguments, _errors
from truebin._arrays import intake, lazy
from truebin._arrays.column import CUDA, DASK, HOST, MESH, Column, Strided
from truebin._arrays.libraries import is_lazy
from truebin._arrays.number_type import BOOL


@dataclass(slots=True, eq=False, repr=False)
class Arrays:
    """These are the arrays of a call, as they were passed."""

    coordinates: tuple[Any, ...]  # One for each dimension, and then the values of `aggregate`.
    weights: Any = None
    where: Any = None
    like: Any = None  # The results are of its library. With None they are NumPy's.
    out: Any = None


class Selection:
    """A selection holds the columns of one call, and says which of their dimensions are kept.

    The coordinates broadcast together, and `weights` and `where` broadcast to them.
    """

    __slots__ = (
        "columns",
        "is_strided",
        "kept",
        "kept_shape",
        "place",
        "shape",
        "weights",
        "where",
    )

    def __init__(
        self,
        columns: list[Column],
        weights: Column | None = None,
        where: Column | None = None,
        kept: tuple[int, ...] = (),
        place: str = HOST,
    ) -> None:
        self.columns, self.weights, self.where = columns, weights, where
        self.place = place  # Which chooses the executor.
        shape, is_strided = columns[0].shape, True
        for one in (*columns, weights, where):
            if one is not None and not one.is_strided:
                is_strided = False
        self.is_strided = is_strided  # Whether the core can read every column as it is.
        self.shape = shape = shape if len(columns) == 1 else _common_shape(columns)
        self.kept = kept  # The dimensions that tell slices apart.
        self.kept_shape: tuple[Any, ...] = tuple([shape[axis] for axis in kept]) if kept else ()

    @property
    def reduced(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.kept)

    @property
    def operands(self) -> list[Column]:
        return [*self.columns, *filter(None, (self.weights, self.where))]

    @property
    def sum_type(self) -> str:
        return "float64" if self.weights and self.weights.type.is_float else "int64"

    def with_operands(self, operands: Sequence[Column], kept: tuple[int, ...]) -> Selection:
        """Makes a selection of other `operands`, which stand for its own one by one."""
        rest = list(operands)
        where = rest.pop() if self.where else None
        weights = rest.pop() if self.weights else None
        return Selection(rest, weights, where, kept, rest[0].place)


def select(
    arrays: Arrays,
    names: Sequence[str],
    axis: tuple[Any, ...] | None,
    labelled: Sequence[int] = (),
    null_labelled: Sequence[int] = (),
) -> Selection:
    """Reads the arrays of a call, whose coordinates have `names`.

    Those that are `labelled` may hold text, and in the `null_labelled` ones a null is a label too.
    """
    columns, weights, where = [], arrays.weights, arrays.where
    for index, given in enumerate(arrays.coordinates):
        if index not in labelled:
            columns.append(intake.read(given, names[index]))
            continue
        from truebin._arrays import coded

        column = intake.read_labels(given, names[index])
        if index in null_labelled:
            column = coded.with_nulls_coded(column)
        elif len(names) > 1:  # A point with a null label must not widen another's range.
            column = coded.with_nulls_flagged(column)
        columns.append(column)
    weights = None if weights is None else intake.read(weights, "weights")
    where = None if where is None else intake.read(where, "where")
    selection = Selection(columns, weights, where)
    for one in (*columns, weights, where):
        if one is not None and (one.place != HOST or one.lists):
            selection = _spread_over_lists(_placed(selection, is_lazy(arrays.like)))
            break

    shape, weights, where = selection.shape, selection.weights, selection.where
    for one in selection.columns:
        if one.shape != shape and not _arguments.broadcasts(one.shape, shape):
            raise _errors.coordinates_differ(names, [one.shape for one in selection.columns])
    if weights is not None:
        if weights.type.time is not None:
            raise TypeError(f"weights must be numbers, not {weights.type.time}")
        if weights.shape != shape and not _arguments.broadcasts(weights.shape, shape):
            raise _errors.shapes_differ("weights", weights.shape, shape)
    if where is not None:
        if where.type.name != "bool":
            if where.place != HOST or 0 not in where.shape:
                raise TypeError(f"where must be boolean, not {where.type.name}")
            selection.where = Strided(np.zeros(where.shape, np.bool_), BOOL)  # As from [].
        if where.shape != shape and not _arguments.broadcasts(where.shape, shape):
            raise _errors.shapes_differ("where", where.shape, shape)
    if axis is not None:
        if shape is None:
            raise ValueError(f"axis={axis} needs values whose number of axes is known")
        selection.kept = kept = _kept_axes(axis, len(shape))
        selection.kept_shape = tuple([shape[one] for one in kept])
    return selection


_kept_axes = lru_cache(maxsize=256)(_arguments.kept_axes)


def require_uncrossed(selection: Selection) -> None:
    """Refuses a sample and values that would each be repeated along the other's dimensions."""
    *sample, values = selection.columns
    if selection.shape not in (shapes := (_common_shape(sample), values.shape)):
        raise ValueError(
            f"sample has the shape {shapes[0]} and values {shapes[1]}, which would pair every row "
            "with every other: one of them must have the full shape"
        )


def without_nulls(selection: Selection) -> tuple[Selection, Any]:
    """Takes the nulls out of the arrays in host memory, for an executor that knows none.

    Also returns flags for the values that they drop, or None.
    """
    dropped, operands = None, selection.operands
    for index, one in enumerate(operands):
        if one.place == HOST:
            whole = one.dense()
            operands[index] = Strided(whole.array, whole.type)
            if whole.nulls is not None and (is_null := whole.is_null()).any():
                dropped = is_null if dropped is None else dropped | is_null
    return selection.with_operands(operands, selection.kept), dropped


def _common_shape(columns: Sequence[Column]) -> Any:
    """Returns the first size along each axis that is not 1, and leaves checking to `select`."""
    shapes = [one.shape for one in columns]
    if None in shapes:
        return None
    if columns[0].place == HOST and shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    along = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    return tuple([next((size for size in sizes if size != 1), 1) for sizes in along])[::-1]


def _spread_over_lists(selection: Selection) -> Selection:
    """Gives each item of a list what the other arrays have for its row."""
    lists = next((one.lists for one in selection.operands if one.lists), None)
    if lists is None or selection.place == DASK:
        return selection
    rows, find_rows = lists
    for other in [one.lists for one in selection.operands if one.lists][1:]:
        if other[0] != rows or not np.array_equal(other[1](), find_rows()):
            raise ValueError("the arrays hold lists whose lengths differ from one array to another")

    def spread(column: Column) -> Column:
        if column.lists or column.shape != (rows,):
            return column
        return intake.on_host(column).dense().mapped(lambda array: array[find_rows()])

    return selection.with_operands([*map(spread, selection.operands)], ())


def _placed(selection: Selection, results_are_lazy: bool) -> Selection:
    """Finds where the work is done, and brings along the arrays that cannot stay where they are."""
    operands, place = selection.operands, selection.columns[0].place
    if place == HOST and any(one.place == CUDA for one in selection.columns):
        place = CUDA  # Such as one label beside the tensors of a batch.
    has_lazy = place in (HOST, DASK) and any(one.place == DASK for one in operands)
    if has_lazy and (results_are_lazy or lazy.can_stream(operands)):
        for one in operands:
            lazy.require_declared(one)
        selection.place = DASK
        return selection
    brought = [
        intake.on_host(one) if one.place == DASK or one.place == MESH != place else one
        for one in operands
    ]
    selection = selection.with_operands(brought, ())
    selection.place = CUDA if place == CUDA else selection.place
    return selection

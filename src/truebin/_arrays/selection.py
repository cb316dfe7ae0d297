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
    """The array arguments of a call, as the caller passed them."""

    coordinates: tuple[Any, ...]  # One for each dimension, and then the values of `aggregate`.
    weights: Any = None
    where: Any = None
    like: Any = None  # The results are arrays of this object's library, or NumPy's for None.
    out: Any = None


class Selection:
    """A selection holds the columns of one call, and says which of their dimensions are kept.

    `columns` are the coordinates, followed by the values of any statistics. They broadcast
    together to `shape`, and `weights` and `where` broadcast to that.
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
        self.columns = columns
        self.weights = weights
        self.where = where
        self.place = place  # Where the work is done. It decides the executor.
        is_strided = True
        for column in (*columns, weights, where):
            if column is not None and not column.is_strided:
                is_strided = False
        self.is_strided = is_strided  # Whether the core can read every column as it is.
        self.shape = shape = columns[0].shape if len(columns) == 1 else _common_shape(columns)
        self.kept = kept  # The dimensions that tell slices apart.
        self.kept_shape: tuple[Any, ...] = tuple([shape[axis] for axis in kept]) if kept else ()

    @property
    def reduced(self) -> tuple[int, ...]:
        """The dimensions that are counted over: all that are not kept."""
        return tuple(axis for axis in range(len(self.shape)) if axis not in self.kept)

    @property
    def operands(self) -> list[Column]:
        """All the columns, followed by `weights` and `where` if they are given."""
        return [*self.columns, *filter(None, (self.weights, self.where))]

    @property
    def count_type(self) -> str:
        """The dtype in which counts, or sums of weights, are added up."""
        return "float64" if self.weights and self.weights.type.is_float else "int64"

    def with_operands(self, operands: Sequence[Column], kept: tuple[int, ...]) -> Selection:
        """Returns a selection in which `operands` replace `self.operands`, one for one."""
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
    """Reads the arrays of a call, decides where the work is done, and checks shapes and types.

    `names` are the names of the coordinates in error messages. `labelled` lists the coordinates
    that are read as labels, and so may hold text. In the `null_labelled` ones a null is a label.
    """
    columns = []
    for index, given in enumerate(arrays.coordinates):
        if index not in labelled:
            columns.append(intake.read(given, names[index]))
            continue
        from truebin._arrays import coded

        column = intake.read_labels(given, names[index])
        if index in null_labelled:
            column = coded.with_nulls_coded(column)
        elif len(names) > 1:  # A point with a null label must not widen the range of another axis.
            column = coded.with_nulls_flagged(column)
        columns.append(column)
    weights = None if arrays.weights is None else intake.read(arrays.weights, "weights")
    where = None if arrays.where is None else intake.read(arrays.where, "where")
    selection = Selection(columns, weights, where)
    for operand in (*columns, weights, where):
        if operand is not None and (operand.place != HOST or operand.lists):
            selection = _spread_over_lists(_placed(selection, is_lazy(arrays.like)))
            break

    shape = selection.shape
    for column in selection.columns:
        if column.shape != shape and not _arguments.broadcasts(column.shape, shape):
            raise _errors.coordinates_differ(names, [each.shape for each in selection.columns])
    if selection.weights is not None:
        _check_weights(selection.weights, shape)
    if selection.where is not None:
        selection.where = _checked_where(selection.where, shape)
    if axis is not None:
        if shape is None:
            raise ValueError(f"axis={axis} needs values whose number of axes is known")
        selection.kept = kept = _kept_axes(axis, len(shape))
        selection.kept_shape = tuple([shape[dimension] for dimension in kept])
    return selection


def _check_weights(weights: Column, shape: Any) -> None:
    if weights.type.time is not None:
        raise TypeError(f"weights must be numbers, not {weights.type.time}")
    if weights.shape != shape and not _arguments.broadcasts(weights.shape, shape):
        raise _errors.shapes_differ("weights", weights.shape, shape)


def _checked_where(where: Column, shape: Any) -> Column:
    if where.type.name != "bool":
        if where.place != HOST or 0 not in where.shape:
            raise TypeError(f"where must be boolean, not {where.type.name}")
        where = Strided(np.zeros(where.shape, np.bool_), BOOL)  # An empty list is read as floats.
    if where.shape != shape and not _arguments.broadcasts(where.shape, shape):
        raise _errors.shapes_differ("where", where.shape, shape)
    return where


_kept_axes = lru_cache(maxsize=256)(_arguments.kept_axes)


def require_uncrossed(selection: Selection) -> None:
    """Refuses a sample and values that broadcast to a shape which neither of them has.

    The shapes (n,) and (n, 1), for example, would pair every row with every other.
    """
    *sample, values = selection.columns
    shapes = _common_shape(sample), values.shape
    if selection.shape not in shapes:
        raise ValueError(
            f"sample has the shape {shapes[0]} and values {shapes[1]}, which would pair every row "
            "with every other: one of them must have the full shape"
        )


def without_nulls(selection: Selection) -> tuple[Selection, Any]:
    """Separates the null flags from the columns in host memory, for executors that take none.

    Returns the selection without those flags, and one array that marks the points with a null in
    any such column. The array is None if there are no nulls.
    """
    dropped = None
    operands = selection.operands
    for index, column in enumerate(operands):
        if column.place == HOST:
            whole = column.dense()
            operands[index] = Strided(whole.array, whole.type)
            if whole.nulls is not None and (is_null := whole.is_null()).any():
                dropped = is_null if dropped is None else dropped | is_null
    return selection.with_operands(operands, selection.kept), dropped


def _common_shape(columns: Sequence[Column]) -> Any:
    """Returns the shape that the columns broadcast to, if they do. `select` checks that they do."""
    shapes = [column.shape for column in columns]
    if None in shapes:
        return None
    if columns[0].place == HOST and shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    sizes_by_axis = zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
    return tuple([next((size for size in sizes if size != 1), 1) for sizes in sizes_by_axis])[::-1]


def _spread_over_lists(selection: Selection) -> Selection:
    """Repeats the values of columns that have one for each row, to match columns of lists.

    A row's weight, for example, then applies to every item of that row's list.
    """
    lists = [column.lists for column in selection.operands if column.lists]
    if not lists or selection.place == DASK:
        return selection
    rows, find_rows = lists[0]
    for other_rows, find_other_rows in lists[1:]:
        if other_rows != rows or not np.array_equal(find_other_rows(), find_rows()):
            raise ValueError("the arrays hold lists whose lengths differ from one array to another")

    def spread(column: Column) -> Column:
        if column.lists or column.shape != (rows,):
            return column
        return intake.on_host(column).dense().mapped(lambda array: array[find_rows()])

    return selection.with_operands([*map(spread, selection.operands)], ())


def _placed(selection: Selection, results_are_lazy: bool) -> Selection:
    """Decides where the work is done, and fetches the columns that cannot be used from there."""
    operands = selection.operands
    place = selection.columns[0].place
    if place == HOST and any(column.place == CUDA for column in selection.columns):
        place = CUDA  # For example one label on the host beside the tensors of a batch.
    has_lazy = place in (HOST, DASK) and any(column.place == DASK for column in operands)
    if has_lazy and (results_are_lazy or lazy.can_stream(operands)):
        for column in operands:
            lazy.require_declared(column)
        selection.place = DASK
        return selection

    def usable(column: Column) -> Column:
        must_be_fetched = column.place == DASK or (column.place == MESH and place != MESH)
        return intake.on_host(column) if must_be_fetched else column

    selection = selection.with_operands([*map(usable, operands)], ())
    if place == CUDA:
        selection.place = CUDA
    return selection

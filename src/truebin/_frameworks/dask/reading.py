"""Inside a task: chunks become columns of the types and shapes that the graph was built for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays import intake
from truebin._arrays.column import Column
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection, select


class Reader(NamedTuple):
    argument: str
    type: NumberType
    pick: Callable[[Any], Any] | None = None  # For a block that holds several columns.
    broadcast: tuple[bool, ...] = ()  # For each of its axes.

    def read(self, block: object) -> Column:
        column = intake.read(block if self.pick is None else self.pick(block), self.argument)
        return column if column.type == self.type else self._converted(column)

    def read_beside(self, block: object, shape: tuple[int, ...]) -> Column:
        """Where sizes were unknown, a chunk that happens to have one row must not broadcast."""
        column = self.read(block)
        sizes = zip(shape[len(shape) - len(self.broadcast) :], self.broadcast, strict=True)
        if column.shape != tuple(1 if broadcast else size for size, broadcast in sizes):
            raise ValueError(
                f"{self.argument} has a chunk of shape {column.shape} where the values have one "
                f"of shape {shape}; chunks of unknown size must be the same in both"
            )
        return column

    def _converted(self, column: Column) -> Column:
        """Dask only guesses a type: pandas, for one, turns integers to floats where it must."""
        values, nulls = column.as_numpy()
        present, wanted = values[~nulls], self.type.dtype
        converted = zeros(values.shape, self.type).pieces[0].values.array
        if present.size:
            same = _without_loss(present, wanted)
            if same is None:
                raise TypeError(
                    f"{self.argument} is declared to hold {wanted}, but has a chunk of "
                    f"{column.type.dtype} that does not fit it; give Dask the right dtype or meta"
                )
            converted[~nulls] = same
        return Column.of(converted, self.type, nulls)


class Selector(NamedTuple):
    """Takes a block for each coordinate, then one for each of `weights` and `where` that is set."""

    coordinates: tuple[Reader, ...]
    weights: Reader | None
    where: Reader | None
    reduced: tuple[int, ...]

    def select(self, blocks: Sequence[object]) -> Selection:
        remaining = iter(blocks)
        first = self.coordinates[0].read(next(remaining))
        *others, weights, where = (
            None if reader is None else reader.read_beside(next(remaining), first.shape)
            for reader in (*self.coordinates[1:], self.weights, self.where)
        )
        columns = [first, *(column for column in others if column is not None)]
        return select(columns, weights=weights, where=where, axis=self.reduced)


def zeros(shape: tuple[int, ...], number_type: NumberType) -> Column:
    """Stands in for data that is not at hand."""
    dtype = np.int32 if number_type.name == "time32" else number_type.dtype
    return Column.of(np.zeros(shape, dtype), number_type)


def _without_loss(values: Array, dtype: np.dtype[Any]) -> Array | None:
    if values.dtype.kind != dtype.kind and {values.dtype.kind, dtype.kind} & set("mM"):
        return None
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
        # A sign that wraps survives the way back, and a rounded integer the comparison.
        same = (converted == values) & (converted.astype(values.dtype) == values)
        same |= np.isnan(converted) & np.isnan(values)
    return converted if same.all() else None

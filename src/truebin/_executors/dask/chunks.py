"""Reads the blocks of one chunk as a `Selection`, inside a Dask task.

The graph was built for the types and shapes that Dask declared, so each block is checked against
those declarations.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays import frames, intake
from truebin._arrays.column import Column, Frame, Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Arrays, Selection, select
from truebin._call import Call


class BlockReader(NamedTuple):
    """A reader for the blocks of one argument, such as the values or the weights."""

    argument: str
    declared: NumberType
    pick: int | None  # Its index, where a block is a tuple of the partitions of several tables.
    is_broadcast: tuple[bool, ...]  # For each axis of the argument.

    def picked(self, block: Any) -> Any:
        """Returns the part of a block that belongs to this argument."""
        return block if self.pick is None else block[self.pick]

    def read(self, array: Any, has_labels: bool) -> Column:
        if has_labels:  # Each chunk has codes of its own.
            return intake.read_labels(array, self.argument)
        return self._as_declared(intake.read(array, self.argument), self.declared)

    def require_fit(self, shape: tuple[int, ...], sizes: dict[int, int]) -> None:
        """Refuses a block whose shape does not match the other blocks of the chunk.

        Otherwise a block of unknown size that happens to have one row would be broadcast. `sizes`
        holds the sizes that the blocks so far have had, by axis counted from the last, and this
        method adds to it.
        """
        from_last = enumerate(zip(shape[::-1], self.is_broadcast[::-1], strict=False))
        wanted = [
            1 if is_broadcast else sizes.setdefault(axis, size)
            for axis, (size, is_broadcast) in from_last
        ]
        if shape != tuple(wanted[::-1]) or len(shape) != len(self.is_broadcast):
            raise ValueError(
                f"{self.argument} has a chunk of shape {shape} where the values have one of shape "
                f"{tuple(wanted[::-1])}; chunks of unknown size must be the same in both"
            )

    def _as_declared(self, column: Column, declared: NumberType) -> Column:
        """Converts a block to the type that Dask declared, or raises if a value would change.

        Dask only guesses the type. For example, pandas turns a partition of integers into floats if
        it has a missing value.
        """
        if declared.mixed:
            pairs = enumerate(declared.mixed)
            return Frame([self._as_declared(column.column(index), data) for index, data in pairs])
        if (column.type.name, column.type.time) == (declared.name, declared.time):
            return column.dense() if column.type.mixed else column
        values, is_null = column.as_numpy()
        dtype = np.int32 if declared.name == "time32" else declared.dtype
        converted = np.zeros(values.shape, dtype)
        if (present := values[~is_null]).size:
            if (same := _without_loss(present, declared.dtype)) is None:
                raise TypeError(
                    f"{self.argument} is declared to hold {declared.dtype}, but has a chunk of "
                    f"{column.type.dtype} that does not fit it; give Dask the right dtype or meta"
                )
            converted[~is_null] = same
        return Strided.with_nulls(converted, declared, is_null)


class ChunkReader(NamedTuple):
    """A reader for the blocks of all the arguments, which together make one chunk."""

    readers: tuple[BlockReader, ...]  # The coordinates come first.
    reduced: tuple[int, ...]
    pairs_by_position: bool  # Whether the indexes of pandas are disregarded.

    def select(self, call: Call, blocks: Sequence[Any]) -> Selection:
        pairs = zip(self.readers, blocks, strict=True)
        given = {reader.argument: reader.picked(block) for reader, block in pairs}
        if not self.pairs_by_position:
            frames.require_same_rows_in_partitions(given)
        columns = {
            reader.argument: reader.read(given[reader.argument], index in call.labelled)
            for index, reader in enumerate(self.readers)
        }
        sizes: dict[int, int] = {}
        for reader, column in zip(self.readers, columns.values(), strict=True):
            reader.require_fit(_shape_of(column), sizes)
        weights, where = columns.pop("weights", None), columns.pop("where", None)
        arrays = Arrays(tuple(columns.values()), weights, where)
        return select(arrays, list(columns), self.reduced, call.labelled, call.null_labelled)


def _shape_of(column: Column) -> tuple[int, ...]:
    """Returns the shape as Dask sees it, where a column of lists has one item for each row."""
    return column.shape if column.lists is None else column.lists[:1]


def _without_loss(values: Array, dtype: np.dtype[Any]) -> Array | None:
    """Converts values to `dtype`, or returns None if that would change any of them."""
    if values.dtype.kind != dtype.kind and {values.dtype.kind, dtype.kind} & set("mM"):
        return None
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
        # Both checks are needed. An integer whose sign wraps converts back to itself, and an
        # integer that is rounded to a float still compares equal to that float.
        same = (converted == values) & (converted.astype(values.dtype) == values)
        same |= np.isnan(converted) & np.isnan(values)
    return converted if same.all() else None

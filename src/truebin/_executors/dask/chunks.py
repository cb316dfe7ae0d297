"""Inside a task: blocks become a selection of the types and shapes that the graph was built for."""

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
    argument: str
    declared: NumberType
    pick: int | None  # For a block that holds the partitions of several tables.
    is_broadcast: tuple[bool, ...]  # For each of its axes.

    def own(self, block: Any) -> Any:
        return block if self.pick is None else block[self.pick]

    def read(self, own: Any, has_labels: bool) -> Column:
        if has_labels:  # Each chunk has codes of its own.
            return intake.read_labels(own, self.argument)
        return self._as_declared(intake.read(own, self.argument), self.declared)

    def require_fit(self, shape: tuple[int, ...], sizes: dict[int, int]) -> None:
        """Keeps a chunk of unknown size that happens to have one row from broadcasting.

        `sizes` gathers those of the other blocks, by axis from the last.
        """
        pairs = enumerate(zip(shape[::-1], self.is_broadcast[::-1], strict=False))
        wanted = [1 if spreads else sizes.setdefault(axis, size) for axis, (size, spreads) in pairs]
        if shape != tuple(wanted[::-1]) or len(shape) != len(self.is_broadcast):
            raise ValueError(
                f"{self.argument} has a chunk of shape {shape} where the values have one of shape "
                f"{tuple(wanted[::-1])}; chunks of unknown size must be the same in both"
            )

    def _as_declared(self, column: Column, declared: NumberType) -> Column:
        """Mends what Dask only guessed: pandas, for one, turns integers to floats where it must."""
        if declared.mixed:
            pairs = enumerate(declared.mixed)
            return Frame([self._as_declared(column.column(index), one) for index, one in pairs])
        if column.type[:2] == declared[:2]:
            return column.dense() if column.type.mixed else column
        values, is_null = column.as_numpy()
        converted = np.zeros(
            values.shape, np.int32 if declared.name == "time32" else declared.dtype
        )
        if (present := values[~is_null]).size:
            if (same := _without_loss(present, declared.dtype)) is None:
                raise TypeError(
                    f"{self.argument} is declared to hold {declared.dtype}, but has a chunk of "
                    f"{column.type.dtype} that does not fit it; give Dask the right dtype or meta"
                )
            converted[~is_null] = same
        return Strided.with_nulls(converted, declared, is_null)


class ChunkReader(NamedTuple):
    readers: tuple[BlockReader, ...]  # The coordinates come first.
    reduced: tuple[int, ...]
    pairs_by_position: bool  # Whether the indexes of pandas are disregarded.

    def select(self, call: Call, blocks: Sequence[Any]) -> Selection:
        given = {x.argument: x.own(block) for x, block in zip(self.readers, blocks, strict=True)}
        if not self.pairs_by_position:
            frames.require_same_rows_in_partitions(given)
        columns = {
            reader.argument: reader.read(given[reader.argument], index in call.labelled)
            for index, reader in enumerate(self.readers)
        }
        own = zip(self.readers, map(_shape_of, columns.values()), strict=True)
        sizes: dict[int, int] = {}
        for reader, shape in own:
            reader.require_fit(shape, sizes)
        weights, where = columns.pop("weights", None), columns.pop("where", None)
        arrays = Arrays(tuple(columns.values()), weights, where)
        return select(arrays, list(columns), self.reduced, call.labelled, call.null_labelled)


def _shape_of(column: Column) -> tuple[int, ...]:
    """Counts a column of lists in rows, as Dask does."""
    return column.shape if column.lists is None else column.lists[:1]


def _without_loss(values: Array, dtype: np.dtype[Any]) -> Array | None:
    if values.dtype.kind != dtype.kind and {values.dtype.kind, dtype.kind} & set("mM"):
        return None
    with np.errstate(all="ignore"):
        converted = values.astype(dtype)
        # A sign that wraps survives the way back, and a rounded integer the comparison.
        same = (converted == values) & (converted.astype(values.dtype) == values)
        same |= np.isnan(converted) & np.isnan(values)
    return converted if same.all() else None

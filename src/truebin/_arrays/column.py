"""Defines `Column`: an array as the intake read it, with a shape and a type wherever it lies."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from truebin._arrays.number_type import BOOL, CODES, Array, NumberType

HOST, CUDA, DASK, MESH, DEVICE, GRAPH = "host", "cuda", "dask", "mesh", "device", "graph"


class Column:
    shape: Any  # Away from the host a size may be a symbol or None, and the whole shape None.
    type: NumberType
    place = HOST
    is_strided = False  # Whether the core can read it as it is.
    # For flattened lists: the number of rows, and what finds the row of each value.
    lists: tuple[int, Callable[[], Array]] | None = None

    def dense(self) -> Strided:
        """Returns the column as one array in host memory, copied unless it is one already."""
        raise NotImplementedError

    def in_one_type(self) -> Column:
        return self.dense()

    def cuts(self) -> Sequence[int]:
        """Returns the rows at which `rows` must start anew to stay cheap."""
        return ()

    def rows(self, start: int, stop: int) -> Strided:
        return self.dense().mapped(lambda array: array[start:stop])

    def column(self, index: int) -> Column:
        """Returns `[:, index]`."""
        return self.dense().mapped(lambda array: array[:, index])

    def as_numpy(self) -> tuple[Array, Array]:
        """Returns the values in their own byte order, and whether each is null."""
        whole = self.dense()
        return whole.typed(), whole.is_null()


class Strided(Column):
    """Borrows host memory. `array` may have any dtype of the right size: bfloat16 can be int16."""

    is_strided = True

    def __init__(
        self, array: Array, type: NumberType, nulls: Strided | None = None, null_flag: bool = True
    ) -> None:
        self.array, self.shape, self.type = array, array.shape, type
        self.nulls = nulls
        self.null_flag = null_flag  # NumPy flags what is missing, Arrow what is present.
        self.operand: tuple[Any, ...] = array, CODES[type.name]  # As the core reads it.

    @staticmethod
    def with_nulls(array: Array, type: NumberType, is_null: Array) -> Strided:
        return Strided(array, type, Strided(np.asarray(is_null), BOOL))

    def dense(self) -> Strided:
        return self

    def mapped(self, change: Callable[[Array], Array]) -> Strided:
        """Rearranges the values and their nulls alike."""
        nulls = self.nulls and self.nulls.dense().mapped(change)
        return Strided(change(self.dense().array), self.type, nulls, self.null_flag)

    def rows(self, start: int, stop: int) -> Strided:
        nulls = self.nulls and self.nulls.rows(start, stop)
        return Strided(self.array[start:stop], self.type, nulls, self.null_flag)

    def typed(self) -> Array:
        """Returns the values with NumPy's type for them, in their own byte order."""
        values, dtype = self.array, self.type.dtype
        if values.itemsize != dtype.itemsize:  # Arrow's dates and times of 32 bits.
            values = values.astype(np.int64)
        return values.view(dtype if values.dtype.isnative else dtype.newbyteorder())

    def is_null(self) -> Array:
        if self.nulls is None:
            return np.zeros(self.shape, np.bool_)
        return np.asarray(self.nulls.dense().array == self.null_flag)


class Bits(Strided):
    """Borrows booleans that are packed as in Arrow."""

    def __init__(self, packed: Array, first: int, length: int, present: Strided | None) -> None:
        super().__init__(packed, BOOL, present, null_flag=False)
        self.first, self.shape = first, (length,)
        self.operand = packed, CODES["bit"], first, length

    def dense(self) -> Strided:
        skip, first = divmod(self.first, 8)
        flags = np.unpackbits(self.array[skip:], count=first + self.shape[0], bitorder="little")
        return Strided(flags[first:].view(np.bool_), BOOL, self.nulls, self.null_flag)

    def rows(self, start: int, stop: int) -> Strided:
        present = self.nulls and self.nulls.rows(start, stop)
        return Bits(self.array, self.first + start, stop - start, present)


class Chunked(Column):
    """A chunked column has one axis, along which its pieces follow one another."""

    def __init__(self, pieces: Sequence[Strided]) -> None:
        self.pieces = pieces
        self._starts = [0, *accumulate(piece.shape[0] for piece in pieces)]
        self.shape = (self._starts[-1],)
        self.type = NumberType.common([piece.type for piece in pieces])

    def dense(self) -> Strided:
        return joined(self.pieces, np.concatenate, self.type)

    def cuts(self) -> Sequence[int]:
        return self._starts

    def rows(self, start: int, stop: int) -> Strided:
        index = bisect_right(self._starts, start) - 1
        return self.pieces[index].rows(start - self._starts[index], stop - self._starts[index])


class Frame(Column):
    """A frame has two axes, and keeps each of its columns in its own type and memory."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.shape = (columns[0].shape[0], len(columns))
        self.type = NumberType.common([column.type for column in columns])

    def dense(self) -> Strided:
        return joined(self.columns, np.stack, self.type).mapped(np.transpose)

    def column(self, index: int) -> Column:
        return self.columns[index]


class Foreign(Column):
    """A foreign column is an array whose values are not in host memory, or not there yet."""

    def __init__(self, array: Any, shape: Any, type: NumberType, place: str, argument: str) -> None:
        self.array, self.shape, self.type, self.place = array, shape, type, place
        self.argument = argument

    def dense(self) -> Strided:
        raise self.not_on_host()

    def in_one_type(self) -> Column:
        return Foreign(
            self.array, self.shape, self.type._replace(mixed=()), self.place, self.argument
        )

    def not_on_host(self) -> TypeError:
        if self.place == GRAPH:
            return TypeError(
                f"{self.argument} is being traced and has no values yet; a call can be traced only "
                "with a tensor as its first argument, and neither fill nor aggregate can"
            )
        return TypeError(
            f"{self.argument} is a {type(self.array).__name__} that is not in host memory, "
            f"but on {getattr(self.array, 'device', 'another device')}"
        )


def joined(parts: Sequence[Column], join: Callable[..., Array], common: NumberType) -> Strided:
    """Copies columns into one of their `common` type, with NumPy's `stack` or `concatenate`."""
    values, is_null = zip(*(part.as_numpy() for part in parts), strict=True)
    plain = common._replace(name=common.name if common.time is None else "time64", mixed=())
    whole, nulls = join(values, dtype=plain.dtype, casting="unsafe"), join(is_null)
    return Strided.with_nulls(whole, plain, nulls) if nulls.any() else Strided(whole, plain)


def converted(column: Column, data: NumberType) -> Strided:
    """Copies one column into another type."""

    def alone(arrays: Any, dtype: Any = None, casting: str = "") -> Array:
        return np.asarray(arrays[0], dtype)

    return joined([column], alone, data)

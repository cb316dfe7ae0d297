"""Defines `Column`, the common form of any library's array, and its main kinds."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from truebin._arrays.number_type import BOOL, CODES, Array, NumberType

# The places where the values of a column can lie.
HOST = "host"
CUDA = "cuda"
DASK = "dask"
MESH = "mesh"  # In the shards of a DTensor.
DEVICE = "device"  # On a device for which there are no kernels.
GRAPH = "graph"  # Nowhere yet: a framework is tracing the array.


class Column:
    """A column is one array argument of a call, with a shape, a number type and a place.

    Despite the name, a column can have any number of dimensions. `intake.read` makes columns.
    """

    shape: Any  # Away from the host a size may be a symbol or None, and the whole shape None.
    type: NumberType
    place = HOST
    is_strided = False  # Whether the core can read the values where they are, without a copy.
    # Set if the values were flattened from a list in each row: the number of rows, and a function
    # that returns the row of each value.
    lists: tuple[int, Callable[[], Array]] | None = None

    def dense(self) -> Strided:
        """Returns the column as one array in host memory, copied unless it is one already."""
        raise NotImplementedError

    def in_one_type(self) -> Column:
        """Returns the column with all its parts converted to their common type."""
        return self.dense()

    def cuts(self) -> Sequence[int]:
        """Returns the rows at which to cut the column, so that `rows` reads each part cheaply."""
        return ()

    def rows(self, start: int, stop: int) -> Strided:
        """Returns `[start:stop]`. The range must not reach across any of the `cuts`."""
        return self.dense().mapped(lambda array: array[start:stop])

    def column(self, index: int) -> Column:
        """Returns `[:, index]`."""
        return self.dense().mapped(lambda array: array[:, index])

    def as_numpy(self) -> tuple[Array, Array]:
        """Returns the values, whose byte order is unchanged, and an array that flags the nulls."""
        whole = self.dense()
        return whole.typed(), whole.is_null()


class Strided(Column):
    """A strided column is a NumPy view of host memory, with optional flags for its nulls.

    `type` says how to read the bytes, so `array` may have any dtype of the right item size: for
    example int16 for bfloat16. A value is null where `nulls` equals `null_flag`.
    """

    is_strided = True

    def __init__(
        self, array: Array, type: NumberType, nulls: Strided | None = None, null_flag: bool = True
    ) -> None:
        self.array = array
        self.shape = array.shape
        self.type = type
        self.nulls = nulls
        self.null_flag = null_flag  # NumPy flags what is missing, Arrow what is present.
        self.operand: tuple[Any, ...] = array, CODES[type.name]  # As the core reads it.

    @staticmethod
    def with_nulls(array: Array, type: NumberType, is_null: Array) -> Strided:
        return Strided(array, type, Strided(np.asarray(is_null), BOOL))

    def dense(self) -> Strided:
        return self

    def mapped(self, change: Callable[[Array], Array]) -> Strided:
        """Applies a rearrangement, such as a slice or a transpose, to the values and the nulls."""
        nulls = self.nulls and self.nulls.dense().mapped(change)
        return Strided(change(self.dense().array), self.type, nulls, self.null_flag)

    def rows(self, start: int, stop: int) -> Strided:
        nulls = self.nulls and self.nulls.rows(start, stop)
        return Strided(self.array[start:stop], self.type, nulls, self.null_flag)

    def typed(self) -> Array:
        """Returns the values with the dtype of their number type. The byte order is unchanged."""
        values, dtype = self.array, self.type.dtype
        if values.itemsize != dtype.itemsize:  # Arrow's dates and times of 32 bits.
            values = values.astype(np.int64)
        return values.view(dtype if values.dtype.isnative else dtype.newbyteorder())

    def is_null(self) -> Array:
        if self.nulls is None:
            return np.zeros(self.shape, np.bool_)
        return np.asarray(self.nulls.dense().array == self.null_flag)


class Bits(Strided):
    """A column of booleans that are packed eight to a byte, as in Arrow, from bit `first` on."""

    def __init__(self, packed: Array, first: int, length: int, present: Strided | None) -> None:
        super().__init__(packed, BOOL, present, null_flag=False)
        self.first = first
        self.shape = (length,)
        self.operand = packed, CODES["bit"], first, length

    def dense(self) -> Strided:
        byte, bit = divmod(self.first, 8)
        flags = np.unpackbits(self.array[byte:], count=bit + self.shape[0], bitorder="little")
        return Strided(flags[bit:].view(np.bool_), BOOL, self.nulls, self.null_flag)

    def rows(self, start: int, stop: int) -> Strided:
        present = self.nulls and self.nulls.rows(start, stop)
        return Bits(self.array, self.first + start, stop - start, present)


class Chunked(Column):
    """A chunked column is one-dimensional, and made of pieces that lie apart in memory."""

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
    """A frame is two-dimensional, and each of its columns keeps its own type and memory."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self.shape = (columns[0].shape[0], len(columns))
        self.type = NumberType.common([column.type for column in columns])

    def dense(self) -> Strided:
        return joined(self.columns, np.stack, self.type).mapped(np.transpose)

    def column(self, index: int) -> Column:
        return self.columns[index]


class Foreign(Column):
    """A foreign column wraps an array whose values are not in host memory, or do not exist yet.

    `array` is the other library's object, and `argument` is its name in error messages.
    """

    def __init__(self, array: Any, shape: Any, type: NumberType, place: str, argument: str) -> None:
        self.array = array
        self.shape = shape
        self.type = type
        self.place = place
        self.argument = argument

    def dense(self) -> Strided:
        raise self.not_on_host()

    def in_one_type(self) -> Column:
        return Foreign(
            self.array, self.shape, self.type._replace(mixed=()), self.place, self.argument
        )

    def not_on_host(self) -> TypeError:
        """Returns the error for an attempt to read the values on the host."""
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
    """Copies columns into one of their `common` type. `join` is `np.stack` or `np.concatenate`."""
    values, nulls = zip(*(part.as_numpy() for part in parts), strict=True)
    unmixed = common._replace(name=common.name if common.time is None else "time64", mixed=())
    whole = join(values, dtype=unmixed.dtype, casting="unsafe")
    is_null = join(nulls)
    return Strided.with_nulls(whole, unmixed, is_null) if is_null.any() else Strided(whole, unmixed)


def converted(column: Column, data: NumberType) -> Strided:
    """Converts a column to the type `data`, and keeps its nulls."""

    def cast_only_array(arrays: Any, dtype: Any = None, casting: str = "") -> Array:
        return np.asarray(arrays[0], dtype)

    return joined([column], cast_only_array, data)

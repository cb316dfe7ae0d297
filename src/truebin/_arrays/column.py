"""An array as the kernels see it: pieces of borrowed memory, each perhaps with nulls."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import CODES, Array, NumberType, number_type_of

_BIT = CODES["bit"]


class Operand(NamedTuple):
    """Memory with a type code. Packed bits have one axis, given by `first_bit` and `bits`."""

    array: Array
    code: int
    first_bit: int = 0
    bits: int = 0

    @classmethod
    def of_flags(cls, flags: Array) -> Operand:
        return cls(flags, CODES["bool"])

    @classmethod
    def of_bits(cls, packed: Array, first_bit: int, bits: int) -> Operand:
        return cls(packed, _BIT, first_bit, bits)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.bits,) if self.code == _BIT else self.array.shape

    def between(self, start: int, stop: int) -> Operand:
        if self.code == _BIT:
            return Operand.of_bits(self.array, self.first_bit + start, stop - start)
        return Operand(self.array[start:stop], self.code)

    def unpacked(self) -> Operand:
        if self.code != _BIT:
            return self
        skip, first = divmod(self.first_bit, 8)
        flags = np.unpackbits(self.array[skip:], count=first + self.bits, bitorder="little")
        return Operand.of_flags(flags[first:].view(np.bool_))

    def typed(self, dtype: np.dtype[Any]) -> Array:
        """As NumPy's numbers of the type that the code stands for, in their own byte order."""
        raw = self.unpacked().array
        if raw.itemsize != dtype.itemsize:  # Arrow's dates and times of 32 bits.
            raw = raw.astype(np.int64)
        return raw.view(dtype if raw.dtype.isnative else dtype.newbyteorder())


class Piece(NamedTuple):
    values: Operand
    nulls: Operand | None = None
    null_flag: bool = True  # NumPy flags what is missing, Arrow what is present.

    def between(self, start: int, stop: int) -> Piece:
        nulls = None if self.nulls is None else self.nulls.between(start, stop)
        return Piece(self.values.between(start, stop), nulls, self.null_flag)

    def is_null(self) -> Array:
        if self.nulls is None:
            return np.zeros(self.values.shape, np.bool_)
        return np.asarray(self.nulls.unpacked().array == self.null_flag)


class Column(NamedTuple):
    """Has at least one piece. Several follow one another along its only axis."""

    pieces: tuple[Piece, ...]
    shape: tuple[int, ...]
    type: NumberType

    @classmethod
    def of(cls, array: Array, number_type: NumberType, nulls: Array | None = None) -> Column:
        """`array` may have any dtype of the right size: bfloat16 can come as uint16."""
        flags = None if nulls is None else Operand.of_flags(nulls)
        return cls((Piece(Operand(array, number_type.code), flags),), array.shape, number_type)

    def in_one_piece(self) -> Piece:
        """With no packed bits either. Copies whatever is not so already."""
        if len(self.pieces) == 1:
            values, nulls, null_flag = self.pieces[0]
            return Piece(values.unpacked(), None if nulls is None else nulls.unpacked(), null_flag)
        joined = np.concatenate([piece.values.unpacked().array for piece in self.pieces])
        is_null = np.concatenate([piece.is_null() for piece in self.pieces])
        return Piece(Operand(joined, self.type.code), Operand.of_flags(is_null))

    def as_numpy(self) -> tuple[Array, Array]:
        """The values, and whether each is null."""
        piece = self.in_one_piece()
        return piece.values.typed(self.type.dtype), piece.is_null()

    def plain_array(self) -> Array | None:
        """The NumPy array that says all there is to say of it, if there is one."""
        (array, code, *_), nulls, _ = self.pieces[0]
        is_whole = len(self.pieces) == 1 and nulls is None
        return array if is_whole and number_type_of(array.dtype, "").code == code else None

    def table_columns(self) -> list[Column]:
        """Of one with two axes."""
        values, nulls, null_flag = self.in_one_piece()

        def column(index: int) -> Column:
            flags = None if nulls is None else Operand.of_flags(nulls.array[:, index])
            piece = Piece(Operand(values.array[:, index], values.code), flags, null_flag)
            return Column((piece,), self.shape[:1], self.type)

        return [column(index) for index in range(self.shape[1])]

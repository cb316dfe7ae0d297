"""Cuts n-dimensional arrays and their weights into blocks, for NumPy and safetensors files."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array
from truebin._cli.messages import quoted
from truebin._cli.readers.reader import Block, Blocks, Field, Reader, Request

BLOCK_VALUES = 2**23  # A few milliseconds of work, so Ctrl-C is heard soon.


class ArrayReader(Reader):
    """The base of the readers whose series are whole arrays, which can be mapped into memory."""

    noun = "array"

    @abstractmethod
    def shape_of(self, name: str) -> tuple[int, ...]: ...

    @abstractmethod
    def mapped(self, name: str) -> Array:
        """Returns the whole array, in any dtype that has the size of its number type."""

    def parts(self, name: str) -> Iterator[Array]:
        """Yields all values of an array, in parts of bounded size and in any order."""
        return (part for (part,) in _cut(self.mapped(name)))

    def blocks(self, request: Request) -> Blocks:
        total = sum(math.prod(self.shape_of(field.name)) for field in request.fields) or 1
        others = list(request.beside.values())
        done = 0
        for field in request.fields:
            for parts in self._side_by_side(field.name, [other.name for other in others]):
                values, *beside = map(self._column, [field, *others], parts)
                done += math.prod(values.shape)
                roles = dict(zip(request.beside, beside, strict=True))
                yield Block(field, values, roles, done / total)

    def _side_by_side(self, name: str, others: list[str]) -> Iterator[tuple[Array, ...]]:
        """Yields the parts of an array, each with the same part of the others, broadcast to it."""
        if not others:
            return ((part,) for part in self.parts(name))
        shape = self.shape_of(name)
        arrays = []
        for other in others:
            try:
                arrays.append(np.broadcast_to(self.mapped(other), shape))
            except ValueError:
                raise self.source.error(
                    f"{quoted(other)} has the shape {self.shape_of(other)}, which does not fit "
                    f"{quoted(name)}, of shape {shape}; choose with --column"
                ) from None
        return _cut(self.mapped(name), *arrays)

    def _column(self, field: Field, part: Array) -> Strided:
        if not field.as_labels:
            return Strided(part, self.type_of(field.name))
        from truebin._cli.readers import labels  # It imports pyarrow, which is slow.

        if part.dtype.kind not in "SU":
            part = Strided(part, self.type_of(field.name)).as_numpy()[0]
        return labels.of_numpy(part)


def _cut(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    """Halves arrays of one shape again and again, until the parts are small enough for blocks.

    The cuts go across the widest stride of the first array, so that its parts stay contiguous.
    """
    first = arrays[0]
    if first.size <= BLOCK_VALUES:
        yield arrays
        return
    axis = max(range(first.ndim), key=lambda axis: (first.shape[axis] > 1, first.strides[axis]))
    for halves in zip(*(np.array_split(array, 2, axis) for array in arrays), strict=True):
        yield from _cut(*halves)

"""What the formats of n-dimensional arrays share: cutting arrays and their weights into blocks."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from truebin._arrays.column import Column, Strided
from truebin._arrays.number_type import Array
from truebin._cli.messages import quoted
from truebin._cli.readers.reader import Block, Blocks, Reader, Request

BLOCK_VALUES = 2**23  # A few milliseconds of work, between which Ctrl-C is heard.


class ArrayReader(Reader):
    noun = "array"

    @abstractmethod
    def shape_of(self, name: str) -> tuple[int, ...]: ...

    @abstractmethod
    def mapped(self, name: str) -> Array:
        """The whole array, of any dtype that has the size of its number type."""

    def parts(self, name: str) -> Iterator[Array]:
        """All its values, in any order."""
        return (part for (part,) in _cut(self.mapped(name)))

    def blocks(self, request: Request) -> Blocks:
        total = sum(math.prod(self.shape_of(name)) for name in request.names) or 1
        done = 0
        for name in request.names:
            for values, weights in self._columns(name, request.weights):
                done += math.prod(values.shape)
                yield Block(name, values, weights, done / total)

    def _columns(self, name: str, weights: str | None) -> Iterator[tuple[Column, Column | None]]:
        number_type = self.type_of(name)
        if weights is None:
            yield from ((Strided(part, number_type), None) for part in self.parts(name))
            return
        weight_array, shape = self.mapped(weights), self.shape_of(name)
        try:
            weight_array = np.broadcast_to(weight_array, shape)
        except ValueError:
            raise self.source.error(
                f"the weights {quoted(weights)} have the shape {weight_array.shape}, which does "
                f"not fit {quoted(name)}, of shape {shape}; choose with --column"
            ) from None
        for part, weight_part in _cut(self.mapped(name), weight_array):
            yield Strided(part, number_type), Strided(weight_part, self.type_of(weights))


def _cut(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    """Halves arrays of one shape across the first one's widest stride, until they are blocks."""
    first = arrays[0]
    if first.size <= BLOCK_VALUES:
        yield arrays
        return
    axis = max(range(first.ndim), key=lambda axis: (first.shape[axis] > 1, first.strides[axis]))
    for halves in zip(*(np.array_split(array, 2, axis) for array in arrays), strict=True):
        yield from _cut(*halves)

"""Holds the arrays that a kernel reads together, and names the C++ types that read them."""

from __future__ import annotations

import math
from typing import NamedTuple

from truebin._arrays.number_type import NumberType
from truebin._executors.cuda import variants
from truebin._executors.cuda.layout import Layout
from truebin._executors.cuda.memory import DeviceArray


class Readers(NamedTuple):
    """The C++ type that reads each array: an `Operand` of kernels/sweep.cuh, or `Absent`."""

    columns: list[str]
    weights: str
    where: str
    summarised: str


class Operands(NamedTuple):
    """The device arrays of one call, all broadcast to one shape."""

    columns: tuple[DeviceArray, ...]  # The coordinates.
    reduced: tuple[int, ...]  # The axes that lie within a slice.
    weights: DeviceArray | None = None
    where: DeviceArray | None = None
    summarised: DeviceArray | None = None  # The values of `aggregate`.
    absolute: bool = False

    @property
    def kept_shape(self) -> tuple[int, ...]:
        return tuple(n for axis, n in enumerate(self.columns[0].shape) if axis not in self.reduced)

    @property
    def slice_length(self) -> int:
        return math.prod(self.columns[0].shape[axis] for axis in self.reduced)

    def binned_type(self, dimension: int) -> NumberType:
        stored = self.columns[dimension].type
        return stored.magnitudes if self.absolute else stored

    def dimension(self, index: int) -> Operands:
        """Returns the operands for measuring one coordinate: that column and the mask."""
        return self._replace(columns=(self.columns[index],), weights=None, summarised=None)

    def pooled(self) -> Operands:
        """Returns the same arrays as a single slice."""
        return self._replace(reduced=tuple(range(len(self.columns[0].shape))))

    def layout(self, *written: DeviceArray) -> Layout:
        """Returns the layout of these arrays, followed by any that the kernel writes."""
        return Layout.of([*self.columns, *filter(None, self._extras), *written], self.reduced)

    def readers(self) -> Readers:
        """Names the readers, which number the arrays in the order that `layout` lists them."""
        columns = [
            variants.operand(index, column.type, self.absolute)
            for index, column in enumerate(self.columns)
        ]
        index = len(columns)
        extras = []
        for array in self._extras:
            if array is None:
                extras.append(variants.ABSENT)
            else:
                extras.append(variants.operand(index, array.type))
                index += 1
        return Readers(columns, *extras)

    @property
    def _extras(self) -> tuple[DeviceArray | None, ...]:
        return self.weights, self.where, self.summarised

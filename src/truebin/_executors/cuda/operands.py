"""Holds the arrays that a kernel sweeps together, and names the types that read them."""

from __future__ import annotations

import math
from typing import NamedTuple

from truebin._arrays.number_type import NumberType
from truebin._executors.cuda import variants
from truebin._executors.cuda.layout import Layout
from truebin._executors.cuda.memory import DeviceArray


class Readers(NamedTuple):
    """Names an `Operand` of kernels/sweep.cuh for each array."""

    columns: list[str]
    weights: str
    where: str
    summarised: str


class Operands(NamedTuple):
    """Operands are device arrays of one shape: the coordinates, and what goes with them."""

    columns: tuple[DeviceArray, ...]
    reduced: tuple[int, ...]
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
        return self._replace(columns=(self.columns[index],), weights=None, summarised=None)

    def pooled(self) -> Operands:
        return self._replace(reduced=tuple(range(len(self.columns[0].shape))))

    def layout(self, *written: DeviceArray) -> Layout:
        return Layout.of([*self.columns, *filter(None, self._extras), *written], self.reduced)

    def readers(self) -> Readers:
        numbered = enumerate(self.columns)
        columns = [variants.operand(index, one.type, self.absolute) for index, one in numbered]
        index, extras = len(columns), []
        for one in self._extras:
            extras.append(variants.ABSENT if one is None else variants.operand(index, one.type))
            index += one is not None
        return Readers(columns, *extras)

    @property
    def _extras(self) -> tuple[DeviceArray | None, ...]:
        return self.weights, self.where, self.summarised

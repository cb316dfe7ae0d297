"""Describes operands of one shape to kernels/sweep.cuh, with as few axes as they allow."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from truebin._executors.cuda.memory import DeviceArray, Word

_WIDEST_LOAD = 16  # As in kernels/sweep.cuh.


class SweptAxis(NamedTuple):
    """One axis of the operands, as a kernel steps along it."""

    length: int
    strides: tuple[int, ...]  # One for each operand.


class Layout(NamedTuple):
    """How a kernel finds its way through strided operands of one shape.

    The `kept` axes run over the slices, and the `reduced` axes over the values of a slice. Both
    lists have at least one axis.
    """

    operands: Sequence[DeviceArray]
    kept: list[SweptAxis]
    reduced: list[SweptAxis]

    @classmethod
    def of(cls, operands: Sequence[DeviceArray], reduced: Iterable[int]) -> Layout:
        axes = axes_of(operands)
        inner = {index: axes[index] for index in reduced}
        outer = [axis for index, axis in enumerate(axes) if index not in inner]
        # The slices must stay in the order of the result. Within a slice any order gives the same
        # counts, and reading the first operand in its memory order is the fastest.
        as_stored = sorted(inner.values(), key=lambda axis: -abs(axis.strides[0] or math.inf))
        return cls(operands, merged(outer, len(operands)), merged(as_stored, len(operands)))

    @property
    def slices(self) -> int:
        return math.prod(axis.length for axis in self.kept)

    @property
    def length(self) -> int:
        return math.prod(axis.length for axis in self.reduced)

    @property
    def contiguous(self) -> bool:
        """Whether the kernel may read several neighbouring values with one wide load.

        For that, a slice must be contiguous in every operand, or consist of contiguous rows whose
        length and strides are multiples of a wide load.
        """
        *outer, row = self.reduced
        itemsizes = tuple(operand.itemsize for operand in self.operands)
        width = _WIDEST_LOAD // max(itemsizes)
        pairs = (pair for axis in outer for pair in zip(axis.strides, itemsizes, strict=True))
        remainders = [row.length % width, *(stride % (width * size) for stride, size in pairs)]
        return row.strides == itemsizes and not (outer and any(remainders))

    @property
    def side_by_side(self) -> bool:
        """Whether neighbours in memory belong to different slices, as in a table's columns."""
        return 0 < abs(self.kept[-1].strides[0]) < abs(self.reduced[-1].strides[0])

    @property
    def type_name(self) -> str:
        """The C++ type of this layout."""
        sizes = ", ".join(str(operand.itemsize) for operand in self.operands)
        return f"Layout<{len(self.kept)}, {len(self.reduced)}, {sizes}>"

    def words(self) -> list[Word]:
        """Returns the members of the C++ `Layout` that come after its `schedule`."""
        return [*self.operands, *axes_words(self.kept), *axes_words(self.reduced)]


def axes_of(operands: Sequence[DeviceArray]) -> list[SweptAxis]:
    strides = zip(*(operand.strides for operand in operands), strict=True)
    return list(map(SweptAxis, operands[0].shape, strides))


def merged(axes: Iterable[SweptAxis], operands: int) -> list[SweptAxis]:
    """Merges neighbouring axes that are contiguous with each other in every operand.

    Axes of length 1 are dropped, but the result always has at least one axis.
    """
    result: list[SweptAxis] = []
    for length, strides in axes:
        if result and result[-1].strides == tuple(length * stride for stride in strides):
            result[-1] = SweptAxis(result[-1].length * length, strides)
        elif length != 1:
            result.append(SweptAxis(length, strides))
    return result or [SweptAxis(1, (0,) * operands)]


def axes_words(axes: Sequence[SweptAxis]) -> list[int]:
    """Returns the members of the C++ `Axes`: the lengths, and then each operand's strides."""
    by_operand = zip(*(axis.strides for axis in axes), strict=True)
    return [*(axis.length for axis in axes), *chain.from_iterable(by_operand)]

"""Finds the neighbours of quantiles in host memory, by whichever way suits the arrays."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from truebin._arrays.column import Strided, converted
from truebin._arrays.number_type import NumberType
from truebin._arrays.selection import Selection
from truebin._quantiles.narrowing import MOST_BUCKETS
from truebin._quantiles.questions import Neighbours, QuantilesQuestion

_MOST_VALUES_COPIED = 2**20
_SHORT_SLICE = 2**10  # Counting buckets for a slice of this length costs more than copying it.
_BUCKETS_OF_A_SHARE = 32


def is_worth_copying(selection: Selection, question: QuantilesQuestion) -> bool:
    """Tells whether arrays that are not strided are better copied than counted in parts."""
    length = math.prod([selection.shape[one] for one in selection.reduced])
    is_small = math.prod(selection.shape) <= _MOST_VALUES_COPIED
    return is_small or (question.by_slice and length <= _SHORT_SLICE)


def in_type(part: Selection, dimension: int, data: NumberType) -> Selection:
    """Converts one column of a part to the type of the whole, so that all have the same keys."""
    operands = part.operands
    if operands[dimension].type.name == data.name:
        return part
    operands[dimension] = converted(operands[dimension], data)
    return part.with_operands(operands, part.kept)


def slabs(selection: Selection, question: QuantilesQuestion) -> Iterator[Selection]:
    """Cuts strided arrays into runs of slices, which are few enough for their buckets to fit."""
    cells = math.prod([*selection.kept_shape, *[axis.size for axis in question.axes]])
    excess = math.ceil(cells * len(question.shares) * _BUCKETS_OF_A_SHARE / MOST_BUCKETS)
    along = next((one for one in selection.kept if selection.shape[one] > 1), None)
    if excess <= 1 or along is None:
        yield selection
        return
    shape, step = selection.shape, max(selection.shape[along] // excess, 1)
    for start in range(0, shape[along], step):
        index = (*[slice(None)] * along, slice(start, start + step))
        cut: list[Strided] = [
            one.dense().mapped(lambda array: np.broadcast_to(array, shape)[index])  # noqa: B023
            for one in selection.operands
        ]
        yield from slabs(selection.with_operands(cut, selection.kept), question)


def concatenated(each: list[Neighbours], shape: tuple[int, ...]) -> Neighbours:
    keys, counts = np.hstack([one.keys for one in each]), np.hstack([one.counts for one in each])
    return Neighbours(each[0].shares, shape, keys, counts)

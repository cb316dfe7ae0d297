"""Prepares arrays in host memory for finding their quantiles.

The core selects directly from strided arrays without weights. All other arrays are either copied
into that form, or counted repeatedly into buckets, which take memory for each slice.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from truebin._arrays.column import Strided, converted
from truebin._arrays.number_type import NumberType
from truebin._arrays.selection import Selection
from truebin._quantiles.questions import Neighbours, QuantilesQuestion

_MOST_VALUES_COPIED = 2**20
_SHORT_SLICE = 2**10  # Counting buckets for a slice of this length costs more than copying it.
_BUCKETS_PER_QUANTILE = 32  # What a slab leaves room for, in each of its cells.


def is_worth_copying(selection: Selection, question: QuantilesQuestion) -> bool:
    """Tells whether arrays that are not strided are better copied than counted in parts."""
    length = math.prod([selection.shape[dimension] for dimension in selection.reduced])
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
    """Cuts strided arrays into slabs: runs of so few slices that their buckets fit in one pass.

    The slabs come in the order of their slices.
    """
    from truebin._quantiles.narrowing import MOST_BUCKETS

    shape = selection.shape
    cells = math.prod([*selection.kept_shape, *[axis.size for axis in question.axes]])
    slabs_needed = math.ceil(cells * len(question.shares) * _BUCKETS_PER_QUANTILE / MOST_BUCKETS)
    along = next((dimension for dimension in selection.kept if shape[dimension] > 1), None)
    if slabs_needed <= 1 or along is None:
        yield selection
        return
    step = max(shape[along] // slabs_needed, 1)
    for start in range(0, shape[along], step):
        index = (*[slice(None)] * along, slice(start, start + step))
        cut: list[Strided] = [
            column.dense().mapped(lambda array: np.broadcast_to(array, shape)[index])  # noqa: B023
            for column in selection.operands
        ]
        yield from slabs(selection.with_operands(cut, selection.kept), question)


def concatenated(answers: list[Neighbours], shape: tuple[int, ...]) -> Neighbours:
    """Joins the answers for consecutive slabs into the answer for all cells, of this shape."""
    keys = np.hstack([answer.keys for answer in answers])
    counts = np.hstack([answer.counts for answer in answers])
    return Neighbours(answers[0].shares, shape, keys, counts)

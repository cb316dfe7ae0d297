"""Counts points that have no weights, a block at a time where that is faster.

On a CPU, an operation on all values at once spends most of its time on fresh memory for its result.
"""

from __future__ import annotations

import math
from typing import Any

from truebin import _errors
from truebin._executors.lowered import locate, sums
from truebin._executors.lowered.locate import Points
from truebin._executors.lowered.ops import Ops, Tensor

# Each block is counted into cells of its own, which pays only with this many values for each cell.
_VALUES_PER_CELL = 2


def of(ops: Ops, points: Points, shape: Any, refuses_nan: bool) -> Tensor:
    """Returns a vector of counts for each slice. `shape` is the points', as far as it is known."""
    # TensorFlow's loops do not take float8.
    has_float8 = any(locator.space.data.name.startswith("float8") for locator in points.locators)
    if not ops.block or has_float8 or points.kept or points.cells * _VALUES_PER_CELL > ops.block:
        return _without_spare(ops, _at_once(ops, points), refuses_nan)
    is_known = shape is not None and all(isinstance(size, int) for size in shape)
    loops = math.prod(shape) > ops.block if is_known else ops.slices_any_length
    vectors = ops.vectors(_operands(points))
    return ops.reused(_of_vectors, _with_operands(points, vectors), loops, refuses_nan)


def _of_vectors(ops: Ops, points: Points, loops: bool, refuses_nan: bool) -> Tensor:
    def of_block(block: list[Tensor]) -> Tensor:
        return ops.reused(_at_once, _with_operands(points, block))

    found = ops.sum_of_blocks(of_block, _operands(points)) if loops else _at_once(ops, points)
    return _without_spare(ops, found, refuses_nan)


def _at_once(ops: Ops, points: Points) -> Tensor:
    """Counts all the points in one go. A spare cell after each slice takes the uncounted."""
    cells = locate.cells(ops, points, points.cells)
    return sums.with_spare(ops, cells, points.kept, points.cells, None)


def _without_spare(ops: Ops, counts: Tensor, refuses_nan: bool) -> Tensor:
    """Drops the spare cell. In a call that refuses NaN, only NaN can have gone there."""
    if refuses_nan:
        ops.require(counts[..., -1] < 1, _errors.nan_in_values())
    return counts[..., :-1]


def _operands(points: Points) -> list[Tensor]:
    return [*points.coordinates] if points.where is None else [*points.coordinates, points.where]


def _with_operands(points: Points, operands: list[Tensor]) -> Points:
    where = None if points.where is None else operands[-1]
    return points._replace(coordinates=tuple(operands[: len(points.locators)]), where=where)

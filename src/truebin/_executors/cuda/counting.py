"""Counts, sums and locates the values of device arrays. Nothing here waits for the device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from truebin._binned import cells_for
from truebin._call import CLAMP, KEEP
from truebin._executors.cuda import variants
from truebin._executors.cuda.memory import DeviceArray, Word
from truebin._executors.cuda.operands import Operands
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.schedule import team_for, team_with_sums
from truebin._executors.cuda.table import Table

_SUM_BYTES = {"u32": 4, "u64": 8, "double": 8, "Wide": 16}


class Tally(NamedTuple):
    """Says what each value adds to its bin, and in which type of kernels/tally.cuh."""

    factors: tuple[str, ...]  # Up to two of the fields of `Operands`. With none, values count 1.
    sum: str
    lowest: float = -math.inf  # Known without looking at the sums.
    highest: float = math.inf
    is_scaled: bool = False  # Whether both factors are made so small that no sum overflows.

    @classmethod
    def of(cls, operands: Operands, *factors: str, in_floats: bool = False) -> Tally:
        """Leaves out the factors that the call does not have. Integers are summed exactly."""
        factors = tuple(name for name in factors if getattr(operands, name))
        types = [getattr(operands, name).type for name in factors]
        if not factors:
            return cls(factors, "u32", 0, operands.slice_length)
        if in_floats or any(one.is_float for one in types):
            return cls(factors, "double")
        ends = [0, operands.slice_length]
        for name in (one.name for one in types if one.name != "bool"):
            ends = [
                end * limit for end in ends for limit in (np.iinfo(name).min, np.iinfo(name).max)
            ]
        if min(ends) >= -(2**63) and max(ends) < 2**63:
            return cls(factors, "u64", min(ends), max(ends))
        return cls(factors, "Wide")

    @property
    def is_wide(self) -> bool:
        return self.sum == "Wide"


class Totals(NamedTuple):
    """Totals are int64 or float64 sums, in the shape of the kept axes and then the bins."""

    array: DeviceArray  # A wide tally has one more axis, for the low and the high word.
    tally: Tally
    saw_unfit: DeviceArray | None  # Whether a NaN was to be clamped, or a product overflowed.

    @property
    def sums(self) -> DeviceArray:
        return self.array.column(0) if self.tally.is_wide else self.array


def no_totals(
    queue: Queue, operands: Operands, tables: Sequence[Table], tally: Tally, outside: str
) -> Totals:
    bins = [table.bins for table in tables]
    bins = [cells_for(bins, True)] if outside == KEEP else bins
    shape = (*operands.kept_shape, *bins) + (2,) * tally.is_wide
    array = queue.zeros(shape, "float64" if tally.sum == "double" else "int64")
    may_be_unfit = outside == CLAMP or (tally.is_wide and len(tally.factors) > 1)
    return Totals(array, tally, queue.zeros((1,), "int64") if may_be_unfit else None)


def count(
    queue: Queue, operands: Operands, tables: Sequence[Table], totals: Totals, outside: str
) -> Totals:
    """Adds to `totals`, and returns them."""
    array, tally = totals.array, totals.tally
    slots = math.prod(totals.sums.shape[len(operands.kept_shape) :])
    if operands.columns[0].size == 0 or slots == 0:
        return totals

    layout, readers, sum_bytes = operands.layout(), operands.readers(), _SUM_BYTES[tally.sum]
    team = team_with_sums(layout, slots, queue.gpu.shared_bytes // sum_bytes)
    first, second, *_ = [getattr(readers, name) for name in tally.factors] + [variants.ABSENT] * 2
    if tally.is_scaled:
        first, second = f"Scaled<{first}>", f"Scaled<{second}>"
    parameters = [
        f"Products<{tally.sum}, {first}, {second}>"
        if tally.factors
        else f"Counts<{variants.flag(team.resident == slots)}>",
        f"Complete<{readers.where}, {readers.weights}, {readers.summarised}>"
        if operands.summarised
        else readers.where,
        f"Outside::{outside}",
        *map(variants.locator, readers.columns, tables),
    ]
    words: list[Word] = [uploaded(queue, table) for table in tables]
    words += [tables[0].slice_stride, slots, team.resident, team.pitch]
    words += [array, totals.saw_unfit or 0]
    shared_bytes = team.members * team.pitch * sum_bytes
    queue.sweep("Count", parameters, words, layout=layout, team=team, shared_bytes=shared_bytes)
    return totals


def indices(
    queue: Queue, operands: Operands, table: Table, dtype: str, outside: str
) -> tuple[DeviceArray, DeviceArray]:
    """Also returns two numbers: whether any index is -1, and the highest index.

    An index that does not fit `dtype` is truncated.
    """
    found, seen = queue.empty(operands.columns[0].shape, dtype), queue.zeros((2,), "int64")
    if found.size:
        layout, readers = operands.pooled().layout(found), operands.readers()
        locator = variants.locator(readers.columns[0], table)
        parameters = [readers.where, f"Outside::{outside}", locator, f"u{8 * found.itemsize}"]
        words, team = [uploaded(queue, table), seen], team_for(layout)
        queue.sweep("Indices", parameters, words, layout=layout, team=team, shared_bytes=8)
    return found, seen


def uploaded(queue: Queue, table: Table) -> DeviceArray:
    return table.on_device or queue.upload(table.records.view(np.uint8))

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
from truebin._executors.cuda.operands import Operands, Readers
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.schedule import team_for, team_with_sums
from truebin._executors.cuda.table import Table

_SUM_BYTES = {"u32": 4, "u64": 8, "double": 8, "Wide": 16}


class Tally(NamedTuple):
    """What each value adds to its bin, and the type in which those terms are summed."""

    factors: tuple[str, ...]  # Up to two of the fields of `Operands`. With none, values count 1.
    sum: str  # A C++ type that kernels/tally.cuh can sum in. "Wide" has 128 bits.
    lowest: float = -math.inf  # Bounds of the sums, known from the types and the length alone.
    highest: float = math.inf
    is_scaled: bool = False  # Whether both factors are made so small that no sum overflows.

    @classmethod
    def of(cls, operands: Operands, *factors: str, in_floats: bool = False) -> Tally:
        """Makes the tally for a product of operands, without those that the call does not have.

        Integers are summed exactly, unless the sum is asked for `in_floats`.
        """
        factors = tuple(name for name in factors if getattr(operands, name))
        types = [getattr(operands, name).type for name in factors]
        if not factors:
            return cls(factors, "u32", 0, operands.slice_length)
        if in_floats or any(data.is_float for data in types):
            return cls(factors, "double")
        extremes = [0, operands.slice_length]
        for data in types:
            if data.name != "bool":
                limits = np.iinfo(data.name)
                extremes = [end * limit for end in extremes for limit in (limits.min, limits.max)]
        if min(extremes) >= -(2**63) and max(extremes) < 2**63:
            return cls(factors, "u64", min(extremes), max(extremes))
        return cls(factors, "Wide")

    @property
    def is_wide(self) -> bool:
        return self.sum == "Wide"


class Totals(NamedTuple):
    """The int64 or float64 sums of a tally on the device, by slice and then by bin."""

    array: DeviceArray  # A wide tally has one more axis, for the low and the high word.
    tally: Tally
    saw_unfit: DeviceArray | None  # Whether a NaN was to be clamped, or a product overflowed.

    @property
    def sums(self) -> DeviceArray:
        """The sums, of which a wide tally gives only the low words."""
        return self.array.column(0) if self.tally.is_wide else self.array


def no_totals(
    queue: Queue, operands: Operands, tables: Sequence[Table], tally: Tally, outside: str
) -> Totals:
    """Allocates totals of zero, for `count` to add to."""
    bins = [table.bins for table in tables]
    if outside == KEEP:
        bins = [cells_for(bins, True)]
    shape = (*operands.kept_shape, *bins)
    if tally.is_wide:
        shape += (2,)
    array = queue.zeros(shape, "float64" if tally.sum == "double" else "int64")
    may_be_unfit = outside == CLAMP or (tally.is_wide and len(tally.factors) > 1)
    return Totals(array, tally, queue.zeros((1,), "int64") if may_be_unfit else None)


def count(
    queue: Queue, operands: Operands, tables: Sequence[Table], totals: Totals, outside: str
) -> Totals:
    """Launches the kernel that adds the points to `totals`, and returns `totals`."""
    tally = totals.tally
    slots = math.prod(totals.sums.shape[len(operands.kept_shape) :])
    if operands.columns[0].size == 0 or slots == 0:
        return totals

    layout, readers = operands.layout(), operands.readers()
    sum_bytes = _SUM_BYTES[tally.sum]
    team = team_with_sums(layout, slots, queue.gpu.shared_bytes // sum_bytes)
    mask = readers.where
    if operands.summarised:
        mask = f"Complete<{readers.where}, {readers.weights}, {readers.summarised}>"
    parameters = [
        _tally_type(tally, readers, all_in_shared_memory=team.resident == slots),
        mask,
        f"Outside::{outside}",
        *map(variants.locator, readers.columns, tables),
    ]
    # The members of `Count` in kernels/count.cuh.
    words: list[Word] = [uploaded(queue, table) for table in tables]
    words += [tables[0].slice_stride, slots, team.resident, team.pitch]
    words += [totals.array, totals.saw_unfit or 0]
    shared_bytes = team.members * team.pitch * sum_bytes
    queue.sweep("Count", parameters, words, layout=layout, team=team, shared_bytes=shared_bytes)
    return totals


def _tally_type(tally: Tally, readers: Readers, *, all_in_shared_memory: bool) -> str:
    """Returns the type in kernels/tally.cuh that computes what each value adds to its bin."""
    if not tally.factors:
        return f"Counts<{variants.flag(all_in_shared_memory)}>"
    first, second, *_ = [getattr(readers, name) for name in tally.factors] + [variants.ABSENT]
    if tally.is_scaled:
        first, second = f"Scaled<{first}>", f"Scaled<{second}>"
    return f"Products<{tally.sum}, {first}, {second}>"


def indices(
    queue: Queue, operands: Operands, table: Table, dtype: str, outside: str
) -> tuple[DeviceArray, DeviceArray]:
    """Launches the kernel that finds the index of each value's bin, or -1.

    It returns the indices, and an array of two numbers: whether any index is -1, and the highest
    index. An index that does not fit `dtype` is truncated.
    """
    found = queue.empty(operands.columns[0].shape, dtype)
    seen = queue.zeros((2,), "int64")
    if found.size:
        layout, readers = operands.pooled().layout(found), operands.readers()
        locator = variants.locator(readers.columns[0], table)
        parameters = [readers.where, f"Outside::{outside}", locator, f"u{8 * found.itemsize}"]
        words = [uploaded(queue, table), seen]
        team = team_for(layout)
        queue.sweep("Indices", parameters, words, layout=layout, team=team, shared_bytes=8)
    return found, seen


def uploaded(queue: Queue, table: Table) -> DeviceArray:
    """Returns the records of a table on the device, and uploads them if they are not there."""
    return table.on_device or queue.upload(table.records.view(np.uint8))

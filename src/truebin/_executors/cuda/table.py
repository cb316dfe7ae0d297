"""Packs thresholds into the tables that kernels/locate.cuh reads.

The kernel can guess a value's nearest threshold by a multiplication, in place of a binary search.
This module checks for each table whether that guess is always right.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from truebin import _core
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Axis
from truebin._axes.thresholds import Edges, Thresholds
from truebin._executors.cuda.memory import DeviceArray

_MOST_REMEMBERED_BINS = 2**14
_MOST_SLACK = 0.5  # The guess for each threshold must round to that threshold's own index.
_SHIFT = np.int64(-(2**63))  # The core adds this to uint64 thresholds, unless they become floats.


class Table(NamedTuple):
    """The packed thresholds of one dimension: one record for all slices, or one for each."""

    records: Array
    bins: int
    working: str  # The type to which values are converted, to compare them with the thresholds.
    method: str  # "guess" or "search".
    is_routed: bool = False  # Whether a list maps slots to bins, as it does for labels.
    on_device: DeviceArray | None = None  # A copy of the records that many launches share.

    @property
    def slice_stride(self) -> int:
        """The bytes from one slice's record to the next, or 0 if all slices share one."""
        return self.records.itemsize if len(self.records) > 1 else 0


def table_of(per_slice: Sequence[Thresholds], data: NumberType) -> Table:
    """Packs the thresholds of one or more slices, which all have the same number of bins."""
    bins = per_slice[0].binning.bins
    rows = _in_one_type([thresholds.binning.thresholds() for thresholds in per_slice], data)
    if per_slice[0].routes is not None:
        return _routed_table(rows[0], per_slice[0].routes, bins)
    if len(rows) == 1 and bins <= _MOST_REMEMBERED_BINS:
        return _remembered_table(rows[0].tobytes(), rows[0].dtype, bins)
    return _table_of_rows(rows, bins)


def table_between(
    bounds: tuple[Array, Array, bool], axis: Axis, data: NumberType
) -> tuple[Table, Edges]:
    """Builds the table and the edges of all slices from their bounds, in one native call.

    `bounds` is the result of `Axis.slice_bounds`.
    """
    found = _core.thresholds_by_slice(data.code, *bounds, axis.size, axis.coordinate.right)
    rows, reached, working, edges, are_single, exact_widths = found
    if data.name == "uint64" and working != "int64":
        rows = rows ^ _SHIFT
    if data.name == "float32" and are_single.all():
        edges = edges.astype("f4")
    shape = bounds[0].shape
    shown = Edges(edges.reshape(*shape, edges.shape[1]), exact_widths.reshape(shape))
    return table_of_thresholds(rows.astype(working, copy=False), reached, axis.size), shown


@lru_cache(maxsize=32)
def _remembered_table(thresholds: bytes, working: np.dtype[Any], bins: int) -> Table:
    """Caches small tables, since packing one can take as long as counting a large array."""
    return _table_of_rows([np.frombuffer(thresholds, working)], bins)


def _table_of_rows(rows: list[Array], bins: int) -> Table:
    padded = np.zeros((len(rows), bins + 1), rows[0].dtype)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return table_of_thresholds(padded, np.array([*map(len, rows)]), bins)


def table_of_thresholds(rows: Array, reached: Array, bins: int) -> Table:
    """Packs a row of thresholds for each slice.

    `reached` tells for each row how many thresholds some value can reach. The rest are ignored.
    """
    records = np.zeros(len(rows), _record_type(rows.dtype, bins))
    records["bins"] = bins
    guessable = True
    lengths = set(reached.tolist())
    for length in lengths:
        chosen = reached == length if len(lengths) > 1 else slice(None)
        group = records[chosen]
        guessable &= _fill(group, rows[chosen, :length], bins)
        records[chosen] = group
    return Table(records, bins, rows.dtype.name, "guess" if guessable else "search")


def _routed_table(thresholds: Array, routes: Array, bins: int) -> Table:
    """Packs thresholds that are followed by `routes`: the bin of each slot, or -1.

    The kernel counts only inner thresholds towards a slot. So a dummy is put first, which makes all
    the real thresholds inner ones.
    """
    row = np.concatenate([np.zeros(1, thresholds.dtype), thresholds])
    table = _table_of_rows([row], len(routes))
    table.records["bins"] = bins
    parts = table.records.view(np.uint8), routes.astype(np.int32).view(np.uint8)
    record = np.concatenate(parts)
    return table._replace(records=record.view(f"V{record.size}"), bins=bins, is_routed=True)


def _in_one_type(rows: list[Array], data: NumberType) -> list[Array]:
    """Converts the thresholds of all slices to one type.

    The core picks the narrowest type for each slice, but a kernel is compiled for only one.
    """
    types = {row.dtype for row in rows}
    if len(types) == 1:
        return rows
    if np.dtype(np.int64) not in types:
        return [row.astype(np.float64) for row in rows]
    shift = _SHIFT if data.name == "uint64" else 0
    return [row if row.dtype.kind == "i" else row.astype(np.int64) + shift for row in rows]


@lru_cache(maxsize=64)
def _record_type(working: np.dtype[Any], bins: int) -> np.dtype[Any]:
    """Returns the type of a record: the `Header` of kernels/locate.cuh, and inner thresholds."""
    real = f"f{working.itemsize}"
    fields = [
        *((name, real) for name in ("origin", "scale", "slack")),
        *((name, working) for name in ("first", "last")),
        *((name, np.uint32) for name in ("has_first", "has_last", "inner_count", "bins")),
    ]
    return np.dtype([*fields, ("inner", working, (bins - 1,))])


def _fill(records: Array, thresholds: Array, bins: int) -> bool:
    """Writes a row of thresholds into each record, and tells whether all rows can be guessed.

    Only the inner thresholds take part in a guess, since the outer two are often unevenly spaced.
    """
    reached = thresholds.shape[1]
    if reached > 0:
        records["first"], records["has_first"] = thresholds[:, 0], 1
    if reached > bins:
        records["last"], records["has_last"] = thresholds[:, bins], 1
    inner = thresholds[:, 1:bins]
    count = inner.shape[1]
    records["inner_count"], records["inner"][:, :count] = count, inner
    if count == 0:
        return False

    # This repeats the kernel's arithmetic, operation for operation. The guess is monotone in the
    # value, so if it is right at every threshold, it is right for every value between them.
    real = records.dtype["scale"].type
    with np.errstate(all="ignore"):
        offsets = inner.astype(real)
        records["origin"] = offsets[:, 0]
        offsets -= records["origin"][:, np.newaxis]
        records["scale"] = real(count - 1) / offsets[:, -1] if count > 1 else 1
        offsets *= records["scale"][:, np.newaxis]
        offsets -= np.arange(count, dtype=real)
        records["slack"] = np.abs(offsets).max(axis=1)
        return bool(records["slack"].max() < _MOST_SLACK)

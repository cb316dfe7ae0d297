"""Packs thresholds for kernels/locate.cuh, and proves where a bin can be guessed."""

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
_MOST_SLACK = 0.5  # Each threshold must be guessed nearest to its own index.
_SHIFT = np.int64(-(2**63))  # The core adds this to uint64 thresholds, unless they become floats.


class Table(NamedTuple):
    """A table holds packed thresholds: one record for all slices, or one for each."""

    records: Array
    bins: int
    working: str  # The type in which values meet thresholds.
    method: str
    is_routed: bool = False
    on_device: DeviceArray | None = None  # The records, if they have been uploaded for good.

    @property
    def slice_stride(self) -> int:
        return self.records.itemsize if len(self.records) > 1 else 0


def table_of(each: Sequence[Thresholds], data: NumberType) -> Table:
    """Packs the bins of one or more slices, which are as many in all."""
    bins = each[0].binning.bins
    rows = _in_one_type([one.binning.thresholds() for one in each], data)
    if each[0].routes is not None:
        return _routed_table(rows[0], each[0].routes, bins)
    if len(rows) == 1 and bins <= _MOST_REMEMBERED_BINS:
        return _remembered_table(rows[0].tobytes(), rows[0].dtype, bins)
    return _table_of_rows(rows, bins)


def table_between(
    bounds: tuple[Array, Array, bool], axis: Axis, data: NumberType
) -> tuple[Table, Edges]:
    """Builds the bins of all slices in one native call. Takes what `Axis.slice_bounds` returns."""
    found = _core.thresholds_by_slice(data.code, *bounds, axis.size, axis.coordinate.right)
    rows, reached, working, edges, are_single, exact_widths = found
    if data.name == "uint64" and working != "int64":
        rows = rows ^ _SHIFT
    edges = edges.astype("f4") if data.name == "float32" and are_single.all() else edges
    shape = bounds[0].shape
    shown = Edges(edges.reshape(*shape, edges.shape[1]), exact_widths.reshape(shape))
    return table_of_thresholds(rows.astype(working, copy=False), reached, axis.size), shown


@lru_cache(maxsize=32)
def _remembered_table(thresholds: bytes, working: np.dtype[Any], bins: int) -> Table:
    """Preparing a call takes the host about as long as a large array takes the device."""
    return _table_of_rows([np.frombuffer(thresholds, working)], bins)


def _table_of_rows(rows: list[Array], bins: int) -> Table:
    padded = np.zeros((len(rows), bins + 1), rows[0].dtype)
    for place, row in zip(padded, rows, strict=True):
        place[: len(row)] = row
    return table_of_thresholds(padded, np.array([*map(len, rows)]), bins)


def table_of_thresholds(rows: Array, reached: Array, bins: int) -> Table:
    """Packs the first thresholds of each row, as many as some value reaches."""
    records = np.zeros(len(rows), _record_type(rows.dtype, bins))
    records["bins"] = bins
    guessable, lengths = True, set(reached.tolist())
    for length in lengths:
        chosen = reached == length if len(lengths) > 1 else slice(None)
        some = records[chosen]
        guessable &= _fill(some, rows[chosen, :length], bins)
        records[chosen] = some
    return Table(records, bins, rows.dtype.name, "guess" if guessable else "search")


def _routed_table(thresholds: Array, routes: Array, bins: int) -> Table:
    """Makes every threshold an inner one, after a first that nothing reads."""
    row = np.concatenate([np.zeros(1, thresholds.dtype), thresholds])
    places = _table_of_rows([row], len(routes))
    places.records["bins"] = bins
    parts = places.records.view(np.uint8), routes.astype(np.int32).view(np.uint8)
    record = np.concatenate(parts)
    return places._replace(records=record.view(f"V{record.size}"), bins=bins, is_routed=True)


def _in_one_type(rows: list[Array], data: NumberType) -> list[Array]:
    """The core picks the narrowest type for each table, but a kernel has only one."""
    types = {row.dtype for row in rows}
    if len(types) == 1:
        return rows
    if np.dtype(np.int64) not in types:
        return [row.astype(np.float64) for row in rows]
    shift = _SHIFT if data.name == "uint64" else 0
    return [row if row.dtype.kind == "i" else row.astype(np.int64) + shift for row in rows]


@lru_cache(maxsize=64)
def _record_type(working: np.dtype[Any], bins: int) -> np.dtype[Any]:
    real = f"f{working.itemsize}"
    fields = [
        *((name, real) for name in ("origin", "scale", "slack")),
        *((name, working) for name in ("first", "last")),
        *((name, np.uint32) for name in ("has_first", "has_last", "inner_count", "bins")),
    ]
    return np.dtype([*fields, ("inner", working, (bins - 1,))])


def _fill(records: Array, thresholds: Array, bins: int) -> bool:
    """Tells whether all rows can be guessed, apart from their outer thresholds, often uneven."""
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

    # The kernel's arithmetic, operation for operation. It is monotone, so what holds at the
    # thresholds holds for every value between them.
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

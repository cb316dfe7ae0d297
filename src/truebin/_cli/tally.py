"""The running totals of one histogram, and the bins that they are counted in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.column import Column
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.results import checked_sum
from truebin._arrays.selection import select
from truebin._backends import cpu
from truebin._bins import times
from truebin._bins.bins import Bins
from truebin._cli.bounds import Bound, kind_of
from truebin._cli.choice import DataSet
from truebin._cli.messages import InputError, quoted
from truebin._cli.readers.reader import Extent

_FLOAT64 = NumberType("float64")


class Plan(NamedTuple):
    """All that decides the bins of a data set. Counts made under another plan are void."""

    types: tuple[NumberType, ...]  # Of each series.
    time: np.dtype[Any] | None  # The unit in which all its times are compared.
    lo: float
    hi: float

    @classmethod
    def between(cls, data_set: DataSet, bounds: tuple[Bound, Bound]) -> Plan:
        types = tuple(one.type for one in data_set.members)
        held, given = kind_of(types[0].time), kind_of(bounds[0])
        if held != given:
            raise InputError(
                f"--range is in {given}, but {data_set.members[0].label} holds {held}; "
                f"give it in {held}, or choose with --column"
            )
        return cls._spanning(data_set, types, bounds)

    @classmethod
    def around(cls, data_set: DataSet, extents: Mapping[NumberType, Extent]) -> Plan:
        ends = [
            end if measured.time is None else np.array(end).view(measured.time)[()]
            for measured, (low, high) in extents.items()
            if low <= high
            for end in (low, high)
        ]
        return cls._spanning(data_set, tuple(one.type for one in data_set.members), ends)

    @classmethod
    def _spanning(cls, data_set: DataSet, types: tuple[NumberType, ...], ends: Any) -> Plan:
        unit = None
        if types[0].time is not None:
            try:
                unit = np.result_type(*{one.time for one in types}, *ends)
                ends = [times.ticks(end, unit, "the range").item() for end in ends]
            except (OverflowError, TypeError, ValueError):
                raise _no_common_unit(data_set.name) from None
        elif all(one.is_float for one in types):
            ends = list(map(float, ends))  # Some may have been measured as integers.
        return cls(types, unit, min(ends, default=0), max(ends, default=1))


class Result(NamedTuple):
    """With weights, each count is the sum of their weights."""

    name: str
    dtype: str
    size: int
    edges: Array
    counts: Array
    below: float
    above: float
    missing: float
    bounds: tuple[float, float]
    squares: Array | None  # Of the weights: the bins, then missing, below and above.


class Tally:
    def __init__(self, name: str, plan: Plan, bins: int, *, right: bool, squares: bool) -> None:
        self.name, self.plan = name, plan
        self._size = 0
        self._totals: Array = np.zeros(bins + 3, np.int64)  # The bins, then the flow.
        self._squares: Array | None = np.zeros(bins + 3) if squares else None

        types = {
            one if plan.time is None else NumberType("time64", plan.time) for one in plan.types
        }
        shown = next(iter(types)) if len(types) == 1 else _FLOAT64
        self._bounds = plan.lo, plan.hi
        self._shown = Bins.even(shown, *self._bounds, bins, right=right)
        if plan.lo == plan.hi and len(types) > 1:
            # Each type would widen the empty range by an amount of its own.
            self._bounds = self._shown.edges[0].item(), self._shown.edges[-1].item()
        self._bins = {
            one: self._shown if one == shown else Bins.even(one, *self._bounds, bins, right=right)
            for one in types
        }

    def add(self, values: Column, weights: Column | None, threads: int) -> None:
        if values.type not in self.plan.types:
            return  # A column of text has widened, so this tally will be made again.
        if self.plan.time is not None:
            values = self._in_unit(values, self.plan.time)
        binning = self._bins[values.type].binning
        selection = select([values], weights=weights)
        found = cpu.count(
            selection, (binning,), threads, flow=True, squares=self._squares is not None
        )
        self._size += int(np.prod(values.shape))
        self._totals = checked_sum(self._totals, np.append(found.bins, found.flow))  # type: ignore[arg-type]
        if self._squares is not None:
            self._squares += np.append(found.squared_bins, found.squared_flow)  # type: ignore[arg-type]

    def result(self, *, clamp: bool) -> Result:
        totals, squares = self._totals, self._squares
        if clamp:
            totals, squares = _clamped(totals), None if squares is None else _clamped(squares)
        if not np.isfinite(totals).all():
            raise InputError(f"the weights of {quoted(self.name)} do not have a finite sum")
        flow = totals[-3:].tolist()
        names = {one.name if one.time is None else str(one.time) for one in self._bins}
        return Result(
            name=self.name,
            dtype="+".join(sorted(names)),
            size=self._size,
            edges=self._shown.edges,
            counts=totals[:-3],
            below=flow[cpu.BELOW],
            above=flow[cpu.ABOVE],
            missing=flow[cpu.MISSING],
            bounds=self._bounds,
            squares=squares,
        )

    def _in_unit(self, values: Column, unit: np.dtype[Any]) -> Column:
        wanted = NumberType("time64", unit)
        if values.type == wanted:
            return values
        piece = values.in_one_piece()
        stored = piece.values.array
        ticks = np.where(piece.is_null(), np.int64(-(2**63)), stored.astype(np.int64))
        converted = ticks.view(values.type.dtype).astype(unit)
        if (converted.astype(values.type.dtype).view(np.int64) != ticks).any():
            raise _no_common_unit(self.name)
        return Column.of(converted, wanted)


def _no_common_unit(name: str) -> InputError:
    return InputError(f"no unit of time holds both the values and the range of {quoted(name)}")


def _clamped(totals: Array) -> Array:
    clamped = totals.copy()
    bins, flow = clamped[:-3], clamped[-3:]
    for outer, side in ((0, cpu.BELOW), (-1, cpu.ABOVE)):
        bins[[outer]] = checked_sum(bins[[outer]], flow[[side]])
        flow[side] = 0
    return clamped

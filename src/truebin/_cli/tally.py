"""The running totals of one histogram, and the bins that they are counted in."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.column import Column
from truebin._arrays.number_type import Array, NumberType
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
    totals: cpu.Totals
    bounds: tuple[float, float]

    @property
    def counts(self) -> Array:
        return self.totals.bins

    @property
    def outside(self) -> dict[str, float]:
        """What no bin shows."""
        assert self.totals.flow is not None
        flow = self.totals.flow.tolist()
        return {"below": flow[cpu.BELOW], "above": flow[cpu.ABOVE], "missing": flow[cpu.MISSING]}


class Tally:
    def __init__(self, name: str, plan: Plan, bins: int, *, right: bool, squares: bool) -> None:
        self.name, self.plan = name, plan
        self._size = 0
        squared = (np.zeros(bins), np.zeros(3)) if squares else (None, None)
        self._totals = cpu.Totals(np.zeros(bins, np.int64), np.zeros(3, np.int64), *squared)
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

    def add(self, values: Column, weights: Column | None, threads: int, more_missing: int) -> None:
        if values.type not in self.plan.types:
            return  # A column of text has widened, so this tally will be made again.
        if self.plan.time is not None:
            values = self._in_unit(values, self.plan.time)
        binning = self._bins[values.type].binning
        selection = select([values], weights=weights)
        squares = self._totals.squared_bins is not None
        found = cpu.count(selection, (binning,), threads, flow=True, squares=squares)
        assert found.flow is not None
        found.flow[cpu.MISSING] += more_missing
        self._size += math.prod(values.shape) + more_missing
        self._totals = self._totals.plus(found)

    def finish(self, *, clamp: bool) -> Result:
        totals = self._totals
        if clamp:
            totals.clamp()
        if not all(one is None or np.isfinite(one).all() for one in totals[:2]):
            raise InputError(f"the weights of {quoted(self.name)} do not have a finite sum")
        dtype = "+".join(
            sorted({one.name if one.time is None else str(one.time) for one in self._bins})
        )
        return Result(self.name, dtype, self._size, self._shown.edges, totals, self._bounds)

    def _in_unit(self, values: Column, unit: np.dtype[Any]) -> Column:
        wanted = NumberType("time64", unit)
        if values.type == wanted:
            return values
        stored, is_null = values.as_numpy()
        own = np.where(is_null, np.array("NaT", values.type.dtype), stored)
        converted = own.astype(unit)
        if (converted.astype(own.dtype).view(np.int64) != own.view(np.int64)).any():
            raise _no_common_unit(self.name)
        return Column.of(converted, wanted)


def _no_common_unit(name: str) -> InputError:
    return InputError(f"no unit of time holds both the values and the range of {quoted(name)}")

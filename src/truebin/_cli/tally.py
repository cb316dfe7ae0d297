"""The running totals of one histogram, and the bins that they are counted in."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from truebin import _statistics
from truebin._accumulator.filling import Accumulator
from truebin._accumulator.state import State
from truebin._arrays import times
from truebin._arrays.column import Column, Strided
from truebin._arrays.number_type import FLOAT64, Array, NumberType
from truebin._arrays.selection import Arrays
from truebin._bins.even import Even, enclosing
from truebin._cli.bounds import Bound, kind_of
from truebin._cli.choice import DataSet
from truebin._cli.messages import InputError, quoted
from truebin._cli.options import Options
from truebin._cli.readers.reader import Extent
from truebin._statistics import ABOVE, BELOW, BINS, MISSING


class Plan(NamedTuple):
    """All that decides the bins of a data set. Counts made under another plan are void."""

    types: tuple[NumberType, ...]  # Of each series.
    time: np.dtype[Any] | None  # The unit in which all its times are compared.
    bounds: tuple[Any, Any]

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
        ends: list[Any] = [
            end if measured.time is None else np.array(end).view(measured.time)[()]
            for measured, (low, high) in extents.items()
            if low <= high
            for end in (low, high)
        ]
        types = tuple(one.type for one in data_set.members)
        if ends and types[0].time is None and len(set(types)) > 1:
            ends = list(enclosing(min(ends), max(ends)))
        return cls._spanning(data_set, types, ends)

    @classmethod
    def _spanning(cls, data_set: DataSet, types: tuple[NumberType, ...], ends: Any) -> Plan:
        if types[0].time is None:
            if all(one.is_float for one in types):
                ends = list(map(float, ends))  # Some may have been measured as integers.
            return cls(types, None, (min(ends, default=0), max(ends, default=1)))
        try:
            unit = np.result_type(*{one.time for one in types}, *ends)
        except (OverflowError, TypeError):
            raise _no_common_unit(data_set.name) from None
        ends = [_in_unit(end, unit, data_set.name) for end in ends] or np.array([0, 1]).view(unit)
        return cls(types, unit, (min(ends), max(ends)))


class Result(NamedTuple):
    """With weights, each count is the sum of their weights."""

    name: str
    dtype: str
    size: int
    edges: Array
    state: State

    @property
    def counts(self) -> Array:
        return self.state.sums[BINS]

    @property
    def outside(self) -> dict[str, float]:
        """Holds what no bin shows."""
        cells = {"below": BELOW, "above": ABOVE, "missing": MISSING}
        return {name: self.state.sums[cell].item() for name, cell in cells.items()}


class Tally:
    """Fills one histogram as `Histogram` does, but with times too."""

    def __init__(self, name: str, plan: Plan, options: Options, threads: int) -> None:
        self.name, self.plan = name, plan
        self._size = self._more_missing = 0
        self._types = {
            NumberType(one.name) if plan.time is None else NumberType("time64", plan.time)
            for one in plan.types
        }
        self._shown, *others = self._types
        if others:
            self._shown = FLOAT64._replace(mixed=plan.types)
        asked = Even(options.bins, plan.bounds, right=options.closed == "right")
        state = State.empty(asked.resolved(self._shown, None))
        self._accumulator = Accumulator(state, squares=options.save is not None, threads=threads)

    def add(self, values: Column, weights: Column | None, more_missing: int) -> None:
        if values.type not in self.plan.types:
            return  # A column of text has widened, so this tally will be made again.
        if self.plan.time is not None:
            values = self._in_common_unit(values, self.plan.time)
        self._accumulator.fill(Arrays((values,), weights))
        self._size += math.prod(values.shape) + more_missing
        self._more_missing += more_missing

    def finish(self, *, clamp: bool) -> Result:
        state = self._accumulator.snapshot()
        state.sums[_statistics.MISSING] += self._more_missing
        if clamp:
            state = state._replace(cells=tuple(map(_statistics.clamped, state.cells)))
        if not np.isfinite(state.sums).all():
            raise InputError(f"the weights of {quoted(self.name)} do not have a finite sum")
        names = sorted(one.name if one.time is None else str(one.time) for one in self._types)
        edges = state.kind.bins(self._shown).edges().values
        return Result(self.name, "+".join(names), self._size, edges, state)

    def _in_common_unit(self, values: Column, unit: np.dtype[Any]) -> Column:
        if values.type[:2] == ("time64", unit):
            return values
        stored, is_null = values.as_numpy()
        own = np.where(is_null, np.array("NaT", values.type.dtype), stored)
        return Strided(_in_unit(own, unit, self.name), NumberType("time64", unit))


def _in_unit(given: Any, unit: np.dtype[Any], name: str) -> Array:
    if (converted := times.in_unit(given, unit)) is None:
        raise _no_common_unit(name)
    return converted


def _no_common_unit(name: str) -> InputError:
    return InputError(f"no unit of time holds both the values and the range of {quoted(name)}")

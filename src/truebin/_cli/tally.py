"""Keeps the running totals of one histogram, in the library's accumulators."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin import _driver, _statistics, _summaries
from truebin._accumulator.filling import Accumulator
from truebin._accumulator.quantiles import quantiles
from truebin._accumulator.state import State
from truebin._arrays.column import Strided
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Arrays
from truebin._bins.kind import Kind
from truebin._cli.messages import InputError, quoted
from truebin._cli.options import Options
from truebin._cli.plan import CENSUS, DISTANCE, INT64, PICTURE, PROGRAM, QUANTILES, Plan
from truebin._cli.readers.reader import Block
from truebin._cli.result import Census, Result
from truebin._spec import KEEP, Spec
from truebin._statistics import ABOVE, BELOW, BINS, MISSING, Cells

_SPARE_ERROR = 0.005  # What the bins of quantiles leave of 1%. It buys the shortest decimal.


class GroupTally:
    """Counts the same values in each set of bins. Uses that share bins share the counts."""

    def __init__(
        self, plan: Plan, kinds: Mapping[str, Kind], options: Options, threads: int
    ) -> None:
        self._plan, self._options, self._threads = plan, options, threads
        self._size = self._more_missing = 0
        squares = options.save is not None
        by_kind = {
            id(kind): Accumulator(State.empty(kind), squares=squares, threads=threads)
            for kind in kinds.values()
        }
        self._by_use = {use: by_kind[id(kind)] for use, kind in kinds.items()}
        self._filled = {one: use for use, one in self._by_use.items()}
        self._summaries: dict[Accumulator, Cells] = {}

    def add(self, block: Block) -> None:
        values, weights = block.values, block.beside.get("--weights")
        if values.type not in self._plan.types and values.type.dictionary is None:
            return  # A column of text has widened, so this tally will be made again.
        if self._plan.time is not None:
            values = self._in_common_unit(values)
        for accumulator, use in self._filled.items():
            binned = _as_ticks(values) if use == QUANTILES and self._plan.time else values
            accumulator.fill(Arrays((binned,), None if use == CENSUS else weights))
            if self._options.stat and use in (PICTURE, PROGRAM):
                self._summarise(accumulator, Arrays((values, block.beside["--stat"]), weights))
        self._size += math.prod(values.shape) + block.more_missing
        self._more_missing += block.more_missing

    def finish(self, use: str, group: Any, plan: Plan) -> Result:
        """Takes the plan with all that was measured of this group."""
        state, summary = self._state(use), self._summaries.get(self._by_use[use], ())
        open_ends = False, False
        if self._options.clamp and not state.kind.has_labels:
            open_ends = bool(state.sums[BELOW]), bool(state.sums[ABOVE])
            state = state._replace(cells=tuple(map(_statistics.clamped, state.cells)))
            summary = tuple(_statistics.clamped(one.copy()) for one in summary)
        return Result(
            plan,
            group,
            self._size,
            state,
            open_ends,
            statistic=self._statistic(summary, state.kind.count),
            extremes=None if state.kind.has_labels else plan.extremes,
            quantiles={
                typed: self._quantile(q, plan) for typed, q in self._options.quantiles.items()
            },
            census=self._census(),
            fine=self._state(DISTANCE).sums if DISTANCE in self._by_use else None,
        )

    def _state(self, use: str) -> State:
        state = self._by_use[use].snapshot()
        state.sums[MISSING] += self._more_missing
        if not np.isfinite(state.sums).all():
            raise InputError(f"the weights of {quoted(self._plan.name)} do not have a finite sum")
        return state

    def _summarise(self, accumulator: Accumulator, arrays: Arrays) -> None:
        assert self._options.stat
        how: dict[str, Any] = {"statistics": (self._options.stat.name,), "threads": self._threads}
        spec = Spec(
            "aggregate", (accumulator.state.kind,), ("sample", "values"), outside=KEEP, **how
        )
        cells = _driver.run(spec, arrays)[1].cells
        before = self._summaries.get(accumulator)
        self._summaries[accumulator] = _statistics.merged(before, cells) if before else cells

    def _statistic(self, cells: Cells, bins: int) -> list[float | None] | None:
        if self._options.stat is None:
            return None
        if not cells:
            return [None] * bins
        found = _summaries.finished(self._options.stat.name, cells)[BINS].tolist()
        pairs = zip(found, cells[0][BINS].tolist(), strict=True)
        return [value if count and math.isfinite(value) else None for value, count in pairs]

    def _quantile(self, share: float, plan: Plan) -> Any:
        """Returns None where there is no value, or where the quantile is infinite."""
        estimate, is_infinite = quantiles(self._state(QUANTILES), share)
        if is_infinite or np.isnan(estimate) or not (extremes := plan.extremes):
            return None
        time, found = self._plan.time, min(max(float(estimate), extremes[0]), extremes[1])
        if time is None or time.kind == "m":
            decimals = (float(f"{found:.{digits}e}") for digits in range(3))
            found = next(x for x in decimals if abs(x - found) <= abs(found) * _SPARE_ERROR)
        found = min(max(round(found) if plan.is_whole else found, extremes[0]), extremes[1])
        return extremes[int(share)] if share in (0, 1) else found

    def _census(self) -> Census | None:
        if CENSUS not in self._by_use:
            return None
        missing, below, _, zeros, _, above = self._state(CENSUS).sums.tolist()
        return Census(zeros, missing, below + above)

    def _in_common_unit(self, values: Strided) -> Strided:
        if values.type[:2] == ("time64", self._plan.time):
            return values
        return Strided(self._plan.in_unit(_with_nat(values)), NumberType("time64", self._plan.time))


def _with_nat(values: Strided) -> Array:
    stored, is_null = values.as_numpy()
    return np.where(is_null, np.array("NaT", values.type.dtype), stored)


def _as_ticks(values: Strided) -> Strided:
    times = _with_nat(values)
    return Strided.with_nulls(times.view(np.int64), INT64, np.isnat(times))

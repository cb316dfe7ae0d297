"""Keeps the running totals of one group of one data set, in the library's histograms."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from truebin._accumulator.filling import Accumulator
from truebin._accumulator.quantiles import quantiles
from truebin._arrays.column import Strided
from truebin._arrays.number_type import FLOAT64, Array, NumberType
from truebin._arrays.selection import Arrays
from truebin._axes.axis import Axis
from truebin._binned import ABOVE, BELOW, Binned
from truebin._cli.messages import InputError, quoted
from truebin._cli.options import Options
from truebin._cli.readers.reader import Block
from truebin._cli.result import Census, Result
from truebin._cli.summary import CENSUS, DISTANCE, INT64, PICTURE, PROGRAM, QUANTILES, Summary
from truebin._storage.statistics import STATISTICS, fields_for
from truebin._storage.storage import COUNT

_SPARE_ERROR = 0.005  # What the bins of quantiles leave of 1%. It buys the shortest decimal.


class GroupTally:
    """A tally counts the same values on several axes. Uses that share an axis share the counts."""

    def __init__(
        self, summary: Summary, axes: Mapping[str, Axis], options: Options, threads: int
    ) -> None:
        self._summary, self._options = summary, options
        self._size = self._more_missing = 0
        self._uses = {use: next(x for x in axes if axes[x] is axes[use]) for use in axes}
        self._counts: dict[str, Accumulator] = {}
        self._statistics: dict[str, Accumulator] = {}
        for use in set(self._uses.values()):
            empty, squares = Binned.empty((axes[use],)), options.save is not None
            self._counts[use] = Accumulator(empty, squares=squares, threads=threads)
            if options.stat and use in (PICTURE, PROGRAM):
                self._statistics[use] = Accumulator(
                    Binned.empty(
                        (axes[use],), fields_for([options.stat.name], NumberType("int32"), "int64")
                    ),
                    ("values", "--stat"),
                    statistics=(options.stat.name,),
                    squares=False,
                    threads=threads,
                )

    def add(self, block: Block) -> None:
        values, weights = block.values, block.beside.get("--weights")
        if values.type not in self._summary.types and values.type.dictionary is None:
            return  # A column of text has widened, so this tally will be made again.
        if self._summary.time is not None:
            values = self._in_common_unit(values)
        for use, histogram in self._counts.items():
            binned = _as_ticks(values) if use == QUANTILES and self._summary.time else values
            histogram.fill(Arrays((binned,), None if use == CENSUS else weights))
        for histogram in self._statistics.values():
            histogram.fill(Arrays((values, block.beside["--stat"]), weights))
        self._size += math.prod(values.shape) + block.more_missing
        self._more_missing += block.more_missing

    def finish(self, use: str, group: Any, summary: Summary) -> Result:
        """Returns the result for one use. `summary` has all that was measured of this group."""
        binned, open_ends = self._binned(use), (False, False)
        has_labels = binned.axes[0].has_labels
        if clamps := self._options.clamp and not has_labels:
            open_ends = bool(binned.counts(True)[BELOW]), bool(binned.counts(True)[ABOVE])
        return Result(
            summary,
            group,
            self._size,
            binned.clamped() if clamps else binned,
            open_ends,
            statistic=self._statistic(use, clamps),
            extremes=None if has_labels else summary.extremes,
            quantiles={
                typed: self._quantile(q, summary) for typed, q in self._options.quantiles.items()
            },
            census=self._census(),
            fine=self._binned(DISTANCE).storage[COUNT] if DISTANCE in self._uses else None,
        )

    def _binned(self, use: str) -> Binned:
        binned = self._counts[self._uses[use]].snapshot()
        binned.missing()[...] += self._more_missing
        if not np.isfinite(binned.storage[COUNT]).all():
            raise InputError(
                f"the weights of {quoted(self._summary.name)} do not have a finite sum"
            )
        return binned

    def _statistic(self, use: str, clamps: bool) -> list[float | None] | None:
        if self._options.stat is None:
            return None
        binned = self._statistics[self._uses[use]].snapshot()
        binned = binned.clamped() if clamps else binned
        cells = binned.storage.mapped(binned.in_bins)
        found = STATISTICS[self._options.stat.name].finish(cells, FLOAT64)
        pairs = zip(found.tolist(), binned.counts().tolist(), strict=True)
        return [value if count and math.isfinite(value) else None for value, count in pairs]

    def _quantile(self, share: float, summary: Summary) -> Any:
        """Returns None where there is no value, or where the quantile is infinite."""
        estimate = quantiles(self._binned(QUANTILES), share).values
        if not math.isfinite(estimate) or not (extremes := summary.extremes):
            return None
        time, found = self._summary.time, min(max(float(estimate), extremes[0]), extremes[1])
        if time is None or time.kind == "m":
            decimals = (float(f"{found:.{digits}e}") for digits in range(3))
            found = next(x for x in decimals if abs(x - found) <= abs(found) * _SPARE_ERROR)
        found = min(max(round(found) if summary.is_whole else found, extremes[0]), extremes[1])
        return extremes[int(share)] if share in (0, 1) else found

    def _census(self) -> Census | None:
        if CENSUS not in self._uses:
            return None
        missing, below, _, zeros, _, above = self._binned(CENSUS).storage[COUNT].tolist()
        return Census(zeros, missing, below + above)

    def _in_common_unit(self, values: Strided) -> Strided:
        """Gives times the unit and the zone that pooled columns have in common."""
        common = self._summary.shown_type
        if values.type == common:
            return values
        return Strided(self._summary.in_unit(_with_nat(values)), common)


def _with_nat(values: Strided) -> Array:
    stored, is_null = values.as_numpy()
    return np.where(is_null, np.array("NaT", values.type.dtype), stored)


def _as_ticks(values: Strided) -> Strided:
    times = _with_nat(values)
    return Strided.with_nulls(times.view(np.int64), INT64, np.isnat(times))

"""The state that one fill adds."""

from __future__ import annotations

import numpy as np

from truebin._accumulator.spans import HEADROOM, GrowingSpan, Span
from truebin._accumulator.state import State
from truebin._arrays import intake
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import select
from truebin._backends import cpu


def state_of(span: Span, values: object, weights: object, where: object, threads: int) -> State:
    """A growing fill is counted on its own lattice, which merges exactly into any coarser one."""
    column = intake.read(values, "values")
    require_numbers(column.type)
    selection = select([column], weights=weights, where=where)
    if isinstance(span, GrowingSpan):
        span = span_holding(span, *cpu.extents(selection, threads, headroom=HEADROOM))
    totals = cpu.count(selection, (span.binning(column.type),), threads, flow=True, squares=True)
    return state_from(span, totals)


def require_numbers(data: NumberType) -> None:
    if data.time is not None:
        raise TypeError(
            f"values holds {data.time} data, but a Histogram has no unit: use truebin.histogram, "
            "or fill in the ticks of one unit as int64"
        )


def span_holding(like: GrowingSpan, lowest: Array, highest: Array) -> GrowingSpan:
    lo, hi = lowest.item(), highest.item()
    return GrowingSpan(like.bins, like.right, (lo, hi) if lo <= hi else None)


def state_from(span: Span, totals: cpu.Totals) -> State:
    def cells(bins: Array, flow: Array | None) -> Array:
        assert flow is not None
        return np.concatenate([flow[[cpu.BELOW]], bins, flow[[cpu.ABOVE, cpu.MISSING]]])

    sums = cells(totals.bins, totals.flow)
    if totals.squared_bins is None:
        return State(span, sums)
    return State(span, sums, cells(totals.squared_bins, totals.squared_flow))

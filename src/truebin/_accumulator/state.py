"""The contents of an accumulator. A state is never changed: fills and sums make new ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from truebin._accumulator.spans import FixedSpan, GrowingSpan, Span
from truebin._arrays.number_type import Array
from truebin._arrays.results import checked_sum, converted
from truebin._arrays.stretches import stretches

BELOW, ABOVE, MISSING = 0, -2, -1
BINS = slice(1, -2)
WITH_FLOW = slice(0, -1)


@dataclass(frozen=True, eq=False)
class State:
    span: Span
    sums: Array  # Below, each bin, above, missing; int64, or float64 after float weights.
    squares: Array | None = None  # Of the weights, in float64; None while all were 1.

    @classmethod
    def empty(cls, span: Span) -> State:
        return cls(span, np.zeros(span.bins + 3, np.int64))

    @property
    def variances(self) -> Array:
        return self.sums if self.squares is None else self.squares

    def equals(self, other: State) -> bool:
        return (
            self.span == other.span
            and np.array_equal(self.sums, other.sums, equal_nan=True)
            and np.array_equal(self.variances, other.variances, equal_nan=True)
        )

    def plus(self, other: State) -> State:
        span = _common_span(self.span, other.span)
        first, second = self._grown_to(span), other._grown_to(span)
        sums = checked_sum(first.sums, second.sums)
        if first.squares is None and second.squares is None:
            return State(span, sums)
        return State(span, sums, checked_sum(first.variances, second.variances))

    def rebinned(self, factor: int) -> State:
        bins = self.span.bins
        if bins % factor:
            raise ValueError(f"factor must divide the number of bins, {bins}, but is {factor}")
        span = FixedSpan(bins // factor, self.span.right, *self.span.bounds())
        return self._merged(span, bins, lambda each: each // factor)

    def _grown_to(self, span: Span) -> State:
        if (
            not isinstance(self.span, GrowingSpan)
            or self.span.extremes is None
            or self.span == span
        ):
            return replace(self, span=span)
        assert isinstance(span, GrowingSpan)
        return self._merged(span, self.span.bins_in_use, partial(self.span.places_in, span))

    def _merged(self, span: Span, in_use: int, places_of: Callable[[Array], Array]) -> State:
        """Each bin in use goes to its place in `span`. The places ascend without a gap."""

        def merged(cells: Array) -> Array:
            result = np.zeros(span.bins + 3, cells.dtype)
            result[[BELOW, ABOVE, MISSING]] = cells[[BELOW, ABOVE, MISSING]]
            for part in stretches(in_use):
                places = places_of(np.arange(part.start, part.stop, dtype=np.int64))
                sums = _run_sums(cells[BINS][part], np.flatnonzero(np.diff(places, prepend=-1)))
                target = result[BINS][places[0] : places[-1] + 1]
                target[:] = checked_sum(target, sums)
            return result

        squares = None if self.squares is None else merged(self.squares)
        return State(span, merged(self.sums), squares)


def _run_sums(cells: Array, starts: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        if cells.dtype.kind == "f" or np.abs(cells.astype(np.float64)).sum() < 2.0**62:
            return np.add.reduceat(cells, starts)
    return converted(np.add.reduceat(cells.astype(object), starts), cells.dtype)


def _common_span(first: Span, second: Span) -> Span:
    if (first.bins, first.right) == (second.bins, second.right):
        if isinstance(first, GrowingSpan) and isinstance(second, GrowingSpan):
            return first.joined(second)
        if first == second:
            return first
    raise ValueError(
        f"histograms of {described(first)} and of {described(second)} cannot be merged exactly"
    )


def described(span: Span) -> str:
    """As the arguments that make it."""
    bounds = (span.lo, span.hi) if isinstance(span, FixedSpan) else None
    return f"bins={span.bins}, range={bounds}, closed={'right' if span.right else 'left'!r}"

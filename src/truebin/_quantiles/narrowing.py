"""Selects by repeated counts. Each pass finds the bucket of a rank, and the next looks inside it.

This needs nothing of an executor but counts, which merge, and so it works wherever the data lies.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from truebin._arrays.number_type import Array, NumberType
from truebin._quantiles.keys import Span, keys_of
from truebin._quantiles.questions import (
    ChangedValuesError,
    Neighbours,
    QuantilesQuestion,
    Search,
    WindowsQuestion,
    WindowSums,
)
from truebin._quantiles.ranks import table_for
from truebin._quantiles.shares import Shares, for_weights

MOST_BUCKETS = 2**18  # Of one pass, unless the cells are so many that each window has only two.
MOST_BITS = 16
_ROUNDING = 2.0**-53
_OWN_ROUNDINGS = 32  # Of the weights themselves, the share, and the sums that are made here.


class Narrowing(NamedTuple):
    """A narrowing settles so many bits of each key in a pass, for values and weights of a type."""

    data: NumberType
    weights: NumberType | None
    bits: int
    span: Span

    @staticmethod
    def suiting(
        data: NumberType,
        weights: NumberType | None,
        shares: int,
        cells: int,
        length: float,
        bounds: tuple[Any, Any] | None = None,
        most_buckets: int = MOST_BUCKETS,
    ) -> Narrowing:
        """Takes as few passes as are affordable, for so many cells that have `length` values.

        If the question has `bounds` that are known already, the passes look only between those.
        """
        affordable = min(
            most_buckets / max(2 * shares * cells, 1), max(length / 2, 2**12 / max(cells, 1), 4)
        )
        span = keys_of(data.name).span(bounds)
        most = min(int(math.log2(max(affordable, 2))), MOST_BITS)
        return Narrowing(data, weights, math.ceil(span.bits / math.ceil(span.bits / most)), span)

    @property
    def passes(self) -> int:
        return math.ceil(self.span.bits / self.bits) + self._has_single_weights

    @property
    def _has_single_weights(self) -> bool:
        return self.weights is not None and self.weights.name == "float32"

    def neighbours(
        self, probe: Callable[[WindowsQuestion], WindowSums], question: QuantilesQuestion
    ) -> Neighbours:
        """Answers the question with a pass of `probe` for each step of the search."""
        search = self.search(question)
        asked = next(search)
        while True:
            answer = probe(asked)
            try:
                asked = search.send(answer)
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]

    def search(self, question: QuantilesQuestion) -> Search[Neighbours]:
        keys, is_weighted = keys_of(self.data.name), self.weights is not None
        shares = for_weights(question.shares) if is_weighted else question.shares
        limits, first = keys.within(question.bounds), np.array(self.span.first, np.int64)
        whole = WindowsQuestion(
            question.by_slice,
            question.axes,
            limits,
            first,
            self.bits,
            self.span.bits - self.bits,
            is_weighted,
        )
        sums, roundings, _ = yield whole
        totals = _running(sums)[..., -1:, -1]
        if sums.dtype.kind == "i":
            counts, rows = np.unique(totals, return_inverse=True)
            targets = table_for(shares, counts).ranks[rows.reshape(totals.shape[:-1])] + 1
        else:
            slack = yield from self._slack_of_weights(whole)
            targets = _weights_to_reach(
                shares, totals, (roundings + _OWN_ROUNDINGS) * _ROUNDING, slack
            )

        # In ascending order, so that the windows are too.
        order = np.argsort(targets, axis=-1)
        targets, starts = np.take_along_axis(targets, order, -1), first
        before, shift = np.zeros_like(targets), whole.shift
        while True:
            buckets, before = _first_reaching(sums, before, targets)
            starts = (
                starts.view(np.uint64) + (buckets.astype(np.uint64) << np.uint64(shift))
            ).view(np.int64)
            if shift == 0:
                break
            bits = min(self.bits, shift)
            shift -= bits
            expected = np.take_along_axis(
                np.broadcast_to(sums, (*buckets.shape, sums.shape[-1])),
                buckets[..., np.newaxis],
                -1,
            )
            sums = (yield whole._replace(starts=starts, bits=bits, shift=shift)).sums
            _require_unchanged(sums.sum(-1, keepdims=True), expected)

        found = np.empty(starts.shape, f"i{keys.carrier.itemsize}")
        np.put_along_axis(found, order, np.where(totals > 0, starts, 0), -1)
        shape = (*found.shape[:-2], *[axis.size for axis in question.axes])
        counts = totals if totals.dtype.kind == "i" else (totals > 0).astype(np.int64)
        return Neighbours(
            shares, shape, found.reshape(counts.size, 2 * len(shares)).T.copy(), counts.ravel()
        )

    def _slack_of_weights(self, whole: WindowsQuestion) -> Search[Array]:
        """Allows for the rounding of float32 weights, by far less than an average weight."""
        if not self._has_single_weights:
            return np.zeros(())
        counts = (yield whole._replace(is_weighted=False)).sums.sum(-1)
        return np.minimum(2.0**-23, 0.01 / np.maximum(counts, 1))  # type: ignore[no-any-return]


def _weights_to_reach(shares: Shares, totals: Array, rounding: float, slack: Array) -> Array:
    """Returns the weight up to each neighbour. Sums within their error of a rank count as equal."""
    q = np.repeat([one.numerator / one.denominator for one in shares], 2)
    sides = np.array([(-1, 1 if one.method != "inverted_cdf" else -1) for one in shares]).ravel()
    with np.errstate(over="ignore", under="ignore"):
        targets = totals * (q + sides * (rounding * q + slack * q * (1 - q)))
    # The highest value may weigh too little to change the total.
    return np.where(q == 1, np.inf, targets)


def _require_unchanged(found: Array, expected: Array) -> None:
    """Checks that the windows hold what the pass before found in them."""
    if not np.allclose(found, expected, 1e-6 * (found.dtype.kind == "f"), 0):
        raise ChangedValuesError(
            "the values changed from one pass to the next while their quantiles were being found; "
            "persist a Dask array that is computed from unseeded random numbers"
        )


def _running(sums: Array) -> Array:
    """Adds up the buckets of each window. Floats are rounded once, and integers never wrap."""
    with np.errstate(over="ignore", invalid="ignore"):
        running = np.cumsum(sums, -1)
        if sums.dtype.kind == "f":
            earlier, added = running[..., :-1], sums[..., 1:]
            errors = (np.maximum(earlier, added) - running[..., 1:]) + np.minimum(earlier, added)
            running[..., 1:] += np.cumsum(errors, -1)
        if not ((running >= 0) & (running < np.inf)).all():
            raise OverflowError(f"the weights add up to more than {sums.dtype} holds")
    return running


def _first_reaching(sums: Array, before: Array, targets: Array) -> tuple[Array, Array]:
    """Finds the first occupied bucket that reaches each target, or else the last occupied one.

    `before` is the weight below each window. It also returns that below each of those buckets.
    """
    running, is_occupied = _running(sums), sums > 0
    reaches = is_occupied & (running >= (targets - before)[..., np.newaxis])
    last = sums.shape[-1] - 1 - is_occupied[..., ::-1].argmax(-1)
    buckets = np.where(reaches.any(-1), reaches.argmax(-1), last)
    earlier = np.take_along_axis(
        np.broadcast_to(running, reaches.shape), buckets[..., np.newaxis] - 1, -1
    )
    return buckets, before + np.where(buckets > 0, earlier[..., 0], 0)

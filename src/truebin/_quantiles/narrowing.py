"""Finds the value of a rank by repeated counts.

Each pass counts the values in the buckets of a window of keys, and finds the bucket that holds the
rank. That bucket is the window of the next pass, until it is a single key. Counts can be merged and
any executor can make them, so the method works wherever the data lies.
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

MOST_BUCKETS = 2**18  # In one pass, unless even two buckets for each window are more than this.
MOST_BITS = 16  # The most bits of a key that one pass settles.
_ROUNDING = 2.0**-53  # The relative error of one rounding to float64.
_OWN_ROUNDINGS = 32  # An allowance for the weights themselves, the share, and the sums made here.


class Narrowing(NamedTuple):
    """A narrowing is the plan of a search: which keys it starts from, and how fast it narrows."""

    data: NumberType
    weights: NumberType | None
    bits: int  # How many bits of a key each pass settles.
    span: Span  # The window of the first pass.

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
        """Plans the fewest passes whose buckets are affordable.

        The search is for `shares` quantiles in each of `cells` cells, which have about `length`
        values each. If the question has `bounds` that are known already, the passes look only
        between them.
        """
        # Two limits on the buckets of a window. Each share has a window for either neighbour, and
        # more buckets than a cell has values would cost more than they save.
        by_memory = most_buckets / max(2 * shares * cells, 1)
        by_time = max(length / 2, 2**12 / max(cells, 1), 4)
        most_bits = min(int(math.log2(max(min(by_memory, by_time), 2))), MOST_BITS)
        span = keys_of(data.name).span(bounds)
        passes = math.ceil(span.bits / most_bits)
        return Narrowing(data, weights, math.ceil(span.bits / passes), span)

    @property
    def passes(self) -> int:
        """The number of passes. float32 weights need one more, for `_slack_of_weights`."""
        return math.ceil(self.span.bits / self.bits) + self._has_float32_weights

    @property
    def _has_float32_weights(self) -> bool:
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
        """Yields a question about windows for each pass, and returns the neighbours."""
        keys = keys_of(self.data.name)
        is_weighted = self.weights is not None
        shares = for_weights(question.shares) if is_weighted else question.shares
        starts = np.array(self.span.first, np.int64)
        whole = WindowsQuestion(
            question.by_slice,
            question.axes,
            keys.within(question.bounds),
            starts,
            self.bits,
            self.span.bits - self.bits,
            is_weighted,
        )

        # The first pass gives each cell's total, and so the cumulative weight that each neighbour
        # must reach: its target.
        sums, roundings, _ = yield whole
        totals = _cumulative(sums)[..., -1:, -1]
        if sums.dtype.kind == "i":
            counts, rows = np.unique(totals, return_inverse=True)
            targets = table_for(shares, counts).ranks[rows.reshape(totals.shape[:-1])] + 1
        else:
            slack = yield from self._slack_of_weights(whole)
            rounding = (roundings + _OWN_ROUNDINGS) * _ROUNDING
            targets = _weights_to_reach(shares, totals, rounding, slack)
        order = np.argsort(targets, axis=-1)  # A question's windows must ascend.
        targets = np.take_along_axis(targets, order, -1)

        # Each further pass looks inside the bucket in which the pass before reached a target.
        before = np.zeros_like(targets)
        shift = whole.shift
        while True:
            buckets, before = _first_reaching(sums, before, targets)
            offsets = buckets.astype(np.uint64) << np.uint64(shift)
            starts = (starts.view(np.uint64) + offsets).view(np.int64)
            if shift == 0:
                break
            bits = min(self.bits, shift)
            shift -= bits
            expected = _at_buckets(sums, buckets)
            sums = (yield whole._replace(starts=starts, bits=bits, shift=shift)).sums
            _require_unchanged(sums.sum(-1), expected)

        found = np.empty(starts.shape, f"i{keys.carrier.itemsize}")
        np.put_along_axis(found, order, np.where(totals > 0, starts, 0), -1)
        shape = (*found.shape[:-2], *[axis.size for axis in question.axes])
        counts = totals if totals.dtype.kind == "i" else (totals > 0).astype(np.int64)
        by_share = found.reshape(counts.size, 2 * len(shares)).T.copy()
        return Neighbours(shares, shape, by_share, counts.ravel())

    def _slack_of_weights(self, whole: WindowsQuestion) -> Search[Array]:
        """Returns the relative error to allow for weights that were rounded to float32.

        The allowance stays far below a cell's average weight, which takes a pass to count the
        values.
        """
        if not self._has_float32_weights:
            return np.zeros(())
        counts = (yield whole._replace(is_weighted=False)).sums.sum(-1)
        return np.minimum(2.0**-23, 0.01 / np.maximum(counts, 1))  # type: ignore[no-any-return]


def _weights_to_reach(shares: Shares, totals: Array, rounding: float, slack: Array) -> Array:
    """Returns the cumulative weight at which the lower and the upper neighbour of each share lie.

    The targets are moved by the possible error of the sums, so that a sum within that error of a
    rank counts as equal to the rank.
    """
    q = np.repeat([share.numerator / share.denominator for share in shares], 2)
    sides = np.array(
        [(-1, 1 if share.method != "inverted_cdf" else -1) for share in shares]
    ).ravel()
    with np.errstate(over="ignore", under="ignore"):
        targets = totals * (q + sides * (rounding * q + slack * q * (1 - q)))
    # The highest value may weigh too little to change the total.
    return np.where(q == 1, np.inf, targets)


def _require_unchanged(found: Array, expected: Array) -> None:
    """Checks that the windows hold what the pass before found in them."""
    tolerance = 1e-6 if found.dtype.kind == "f" else 0.0
    if not np.allclose(found, expected, rtol=tolerance, atol=0):
        raise ChangedValuesError(
            "the values changed from one pass to the next while their quantiles were being found; "
            "persist a Dask array that is computed from unseeded random numbers"
        )


def _cumulative(sums: Array) -> Array:
    """Returns the cumulative sums over each window's buckets, or raises an OverflowError.

    For floats, the rounding errors of the additions are added back.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        cumulative = np.cumsum(sums, -1)
        if sums.dtype.kind == "f":
            earlier, added = cumulative[..., :-1], sums[..., 1:]
            errors = (np.maximum(earlier, added) - cumulative[..., 1:]) + np.minimum(earlier, added)
            cumulative[..., 1:] += np.cumsum(errors, -1)
        if not ((cumulative >= 0) & (cumulative < np.inf)).all():
            raise OverflowError(f"the weights add up to more than {sums.dtype} holds")
    return cumulative


def _first_reaching(sums: Array, before: Array, targets: Array) -> tuple[Array, Array]:
    """Finds the first occupied bucket that reaches each target, or else the last occupied one.

    `before` is the weight below each window. Returns the buckets, and the weight below each bucket.
    """
    cumulative = _cumulative(sums)
    is_occupied = sums > 0
    reaches = is_occupied & (cumulative >= (targets - before)[..., np.newaxis])
    last = sums.shape[-1] - 1 - is_occupied[..., ::-1].argmax(-1)
    buckets = np.where(reaches.any(-1), reaches.argmax(-1), last)
    return buckets, before + np.where(buckets > 0, _at_buckets(cumulative, buckets - 1), 0)


def _at_buckets(windows: Array, buckets: Array) -> Array:
    """Takes one bucket's entry from each window. In the first pass, targets share their window."""
    for_each_target = np.broadcast_to(windows, (*buckets.shape, windows.shape[-1]))
    return np.take_along_axis(for_each_target, buckets[..., np.newaxis], -1)[..., 0]

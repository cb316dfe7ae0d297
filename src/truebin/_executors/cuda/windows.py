"""Counts the keys in windows on a device, as bins of the ordinary kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from truebin._arrays.number_type import Array
from truebin._axes.probe import EXTENT
from truebin._call import DROP
from truebin._executors.cuda import counting, measuring
from truebin._executors.cuda.counting import Tally
from truebin._executors.cuda.delivery import deliver
from truebin._executors.cuda.operands import Operands
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.table import Table, table_of_thresholds
from truebin._quantiles.keys import Keys, keys_of
from truebin._quantiles.questions import WindowsQuestion, WindowSums

_MOST_COUNTERS = 2**22  # Of one launch.
_MOST_ROUNDINGS = 2**16  # Atomic additions round more often, but their errors seldom add up.


def sums(
    queue: Queue, operands: Operands, groups: Sequence[Table], question: WindowsQuestion
) -> WindowSums:
    """Answers for the last of the columns. The others have the tables `groups`."""
    keys, buckets = keys_of(operands.binned_type(-1).name), 2**question.bits
    cells = (*operands.kept_shape, question.bins)
    starts = np.broadcast_to(question.starts, (*cells, *(question.starts.shape[-1:] or (1,))))
    slices, windows = math.prod(cells[:-1]), starts.shape[-1]
    tally = Tally.of(operands, *["weights"] * question.is_weighted)
    found = np.zeros(
        (slices, question.bins, windows, buckets), float if tally.sum == "double" else np.int64
    )
    if question.is_weighted and not question.starts.ndim:
        _require_no_negative_weight(queue, operands)

    # A row of windows has a table of its own. With groups, one table serves all the cells.
    starts = starts.reshape(found.shape[:-1])
    rows = np.unique(starts)[np.newaxis] if groups or slices == 1 else starts[:, 0]
    step = max(_MOST_COUNTERS // max(slices * question.bins * (buckets + 1), 1), 1)
    for first in range(0, rows.shape[1] * bool(found.size), step):
        some = rows[:, first : first + step]
        tables = [*groups, _table(some, question, keys)]
        zeros = counting.no_totals(queue, operands, tables, tally, DROP)
        counted = queue.download(
            deliver(queue, counting.count(queue, operands, tables, zeros, DROP))
        )
        counted = np.pad(counted.reshape(slices, question.bins, -1), [(0, 0), (0, 0), (0, 1)])
        counted = counted.reshape(slices, question.bins, -1, buckets + 1)[..., :-1]
        # Of two equal windows, the first has the values.
        matches = starts[..., np.newaxis] == some[:, np.newaxis, np.newaxis]
        own = np.take_along_axis(counted, matches.argmax(-1)[..., np.newaxis], 2)
        found = np.where(matches.any(-1)[..., np.newaxis], own, found)
    if not np.isfinite(found).all():
        raise _bad_weights()
    return WindowSums(
        found.reshape(*cells, windows, buckets), min(operands.slice_length, _MOST_ROUNDINGS)
    )


def _table(starts: Array, question: WindowsQuestion, keys: Keys) -> Table:
    """Lists the thresholds of each row's buckets, with one more bin after each window."""
    lowest, highest = question.limits
    # Each threshold lies just past a key, which unlike the threshold itself always fits 64 bits.
    steps = (
        np.arange(1, 2**question.bits + 1, dtype=np.uint64) << np.uint64(question.shift)
    ) - np.uint64(1)
    lasts = (starts.view(np.uint64)[..., np.newaxis] + steps).view(np.int64)
    is_top = lasts >= min(highest, 2**63 - 1)
    firsts = np.concatenate([starts[..., np.newaxis], np.minimum(lasts, highest - 1) + 1], -1)
    is_past = np.concatenate([starts[..., np.newaxis] > highest, is_top], -1).reshape(
        len(starts), -1
    )
    thresholds = np.maximum.accumulate(firsts.clip(lowest, highest).reshape(is_past.shape), -1)
    is_past = np.logical_or.accumulate(is_past, -1)
    if highest < keys.limits[1]:  # Some values lie past the limit, and must reach those thresholds.
        thresholds, is_past = np.where(is_past, highest + 1, thresholds), np.zeros_like(is_past)
    # The core's thresholds for uint64 are its keys.
    numbers = thresholds if keys.carrier == np.uint64 else keys.values(thresholds)
    numbers = numbers if keys.carrier.kind == "f" else numbers.astype(np.int64)
    return table_of_thresholds(numbers, (~is_past).sum(-1), numbers.shape[1] - 1)


def _require_no_negative_weight(queue: Queue, operands: Operands) -> None:
    assert operands.weights is not None
    alone = Operands((operands.weights,), (), where=operands.where).pooled()
    if measuring.extent(queue, alone, EXTENT).lowest < 0:
        raise _bad_weights()


def _bad_weights() -> ValueError:
    return ValueError("weights must be finite and not negative, for quantiles")

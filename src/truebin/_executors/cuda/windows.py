"""Answers a `WindowsQuestion`, one pass of a search for quantiles, on a GPU.

The buckets of the windows become the bins of one more dimension, so that the ordinary counting
kernel can count them.
"""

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
# The most roundings that are reported for a sum. The atomic additions of a longer slice round more
# often than this, but their errors seldom add up.
_MOST_ROUNDINGS = 2**16


def sums(
    queue: Queue, operands: Operands, groups: Sequence[Table], question: WindowsQuestion
) -> WindowSums:
    """Sums the weights in each bucket of each window, over the values of the last column.

    Any other columns are coordinates, which sort the values into cells by their tables, `groups`.
    """
    keys = keys_of(operands.binned_type(-1).name)
    slices = math.prod(operands.kept_shape)
    windows = question.starts.shape[-1] if question.starts.ndim else 1
    buckets = 2**question.bits
    shape = (*operands.kept_shape, question.bins, windows)
    starts = np.broadcast_to(question.starts, shape).reshape(slices, question.bins, windows)
    tally = Tally.of(operands, "weights") if question.is_weighted else Tally.of(operands)
    found = np.zeros((*starts.shape, buckets), float if tally.sum == "double" else np.int64)
    if question.is_weighted and not question.starts.ndim:  # A search starts with such a question.
        _require_no_negative_weight(queue, operands)

    # Each row of window starts becomes a table. Without groups, each slice has its own row. With
    # groups, one row lists the windows of all the cells.
    rows = np.unique(starts)[np.newaxis] if groups or slices == 1 else starts[:, 0]
    windows_to_count = rows.shape[1] if found.size else 0
    step = max(_MOST_COUNTERS // max(slices * question.bins * (buckets + 1), 1), 1)
    for first in range(0, windows_to_count, step):
        batch = rows[:, first : first + step]
        tables = [*groups, _table(batch, question, keys)]
        zeros = counting.no_totals(queue, operands, tables, tally, DROP)
        totals = counting.count(queue, operands, tables, zeros, DROP)
        counted = queue.download(deliver(queue, totals))
        # Drops the bin after each window. The last window has none, and so gets padding first.
        counted = np.pad(counted.reshape(slices, question.bins, -1), [(0, 0), (0, 0), (0, 1)])
        counted = counted.reshape(slices, question.bins, -1, buckets + 1)[..., :-1]
        # If a row lists a window twice, the values are counted in the first of the two.
        matches = starts[..., np.newaxis] == batch[:, np.newaxis, np.newaxis]
        matched = np.take_along_axis(counted, matches.argmax(-1)[..., np.newaxis], 2)
        found = np.where(matches.any(-1)[..., np.newaxis], matched, found)
    if not np.isfinite(found).all():
        raise _bad_weights()
    return WindowSums(found.reshape(*shape, buckets), min(operands.slice_length, _MOST_ROUNDINGS))


def _table(starts: Array, question: WindowsQuestion, keys: Keys) -> Table:
    """Makes a table whose bins are the buckets of the windows, with a record for each row.

    The gap between one window and the next is one more bin.
    """
    lowest, highest = question.limits
    # The last key of each bucket always fits 64 bits, but the key after it may not.
    bucket_ends = np.arange(1, 2**question.bits + 1, dtype=np.uint64) << np.uint64(question.shift)
    last_offsets = bucket_ends - np.uint64(1)
    lasts = (starts.view(np.uint64)[..., np.newaxis] + last_offsets).view(np.int64)

    # A window's thresholds are its start and the key after each bucket. Those above the highest
    # key that counts are flagged in `is_past`.
    firsts = np.concatenate([starts[..., np.newaxis], np.minimum(lasts, highest - 1) + 1], -1)
    is_top = lasts >= min(highest, 2**63 - 1)
    is_past = np.concatenate([starts[..., np.newaxis] > highest, is_top], -1)
    is_past = np.logical_or.accumulate(is_past.reshape(len(starts), -1), -1)
    thresholds = np.maximum.accumulate(firsts.clip(lowest, highest).reshape(is_past.shape), -1)
    if highest < keys.limits[1]:  # Some values lie past the limit, and must reach those thresholds.
        thresholds = np.where(is_past, highest + 1, thresholds)
        is_past = np.zeros_like(is_past)

    # The thresholds for uint64 values are compared as keys, and all others as numbers.
    numbers = thresholds if keys.carrier == np.uint64 else keys.values(thresholds)
    if keys.carrier.kind != "f":
        numbers = numbers.astype(np.int64)
    return table_of_thresholds(numbers, (~is_past).sum(-1), numbers.shape[1] - 1)


def _require_no_negative_weight(queue: Queue, operands: Operands) -> None:
    assert operands.weights is not None
    alone = Operands((operands.weights,), (), where=operands.where).pooled()
    if measuring.extent(queue, alone, EXTENT).lowest < 0:
        raise _bad_weights()


def _bad_weights() -> ValueError:
    return ValueError("weights must be finite and not negative, for quantiles")

"""Keeps the cells of a `Histogram`'s fills on the device, until somebody reads them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

from truebin._bins.kind import Kind
from truebin._executors.cuda import counting, measuring
from truebin._executors.cuda.counting import Tally
from truebin._executors.cuda.memory import Library, identity_of
from truebin._executors.cuda.operands import Operands
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.replay import Replays
from truebin._executors.cuda.table import table_of
from truebin._executors.executor import Deferred
from truebin._spec import KEEP
from truebin._statistics import Cells

_MOST_TOTALS = 16  # Of one histogram; more streams and types than that are fetched first.
_MOST_REPLAYS = 256
_MOST_CELLS = 2**22
_MOST_SPARE_BINS = 2**16  # A ladder over a type's whole span is mostly empty, and slow to build.


class _StreamFills:
    """Takes the fills of one number type on one stream, which zeroed it and will free it."""

    def __init__(
        self, queue: Queue, operands: Operands, kind: Kind, tallies: Sequence[Tally]
    ) -> None:
        self._library, self._gpu, self._kind = queue.library, queue.gpu, kind
        self._data, self._binned = operands.columns[0].type, operands.binned_type(0)
        self._bins = kind.bins(self._data)  # While it is held, other histograms find it built.
        table = table_of([self._bins], self._binned)
        self._tables = [table._replace(on_device=counting.uploaded(queue, table))]
        self._sums = [counting.no_totals(queue, operands, [table], one, KEEP) for one in tallies]
        measure = kind.measure
        self._extents = measure and measuring.no_extents(queue, operands, measure)

    def add(self, queue: Queue, operands: Operands) -> None:
        with queue.all_or_none():
            for sums in self._sums:
                counting.count(queue, operands, self._tables, sums, KEEP)
            if self._extents and (measure := self._kind.measure):
                measuring.widen(queue, operands, measure, self._extents)

    def fetched(self) -> tuple[Kind, Cells]:
        download, kind = self._library.download, self._kind
        with self._library.current(), self._gpu:
            self._gpu.wait()
            if self._extents:
                measured = measuring.extents_in(download(self._extents.owner), self._binned)
                kind = kind.resolved(self._data, measured)
            return kind, tuple(download(one.array.owner) for one in self._sums)


class Fills(Deferred):
    def __init__(self) -> None:
        self._totals: dict[Hashable, _StreamFills] = {}
        self._replays: dict[type[Library], Replays] = {}

    def add(
        self,
        queue: Queue,
        operands: Operands,
        kind: Kind,
        tallies: Sequence[Tally],
        given: Sequence[Any],
    ) -> bool:
        """Declines what would hold too much device memory."""
        library, data = type(queue.library), operands.columns[0].type
        stream = queue.library.device, identity_of(queue.library.stream)
        key = stream, library, data.name, tallies[0].sum
        if (totals := self._totals.get(key)) is None:
            is_large = kind.count * math.prod(operands.kept_shape) > _MOST_CELLS
            is_long = kind.measure is not None and kind.count > _MOST_SPARE_BINS
            if is_large or is_long or len(self._totals) == _MOST_TOTALS:
                return False
            totals = _StreamFills(queue, operands, kind, tallies)
        totals.add(queue, operands)
        self._totals[key] = totals
        replays = self._replays.setdefault(library, Replays(library, _MOST_REPLAYS))
        if (forms := replays.key_of(given)) is not None:
            replays.record(forms, queue, given)
        return True

    def repeats(self, given: tuple[Any, Any, Any]) -> bool:
        for replays in self._replays.values():
            if (replay := replays.get(replays.key_of(given))) is not None:
                replay.run(given)
                return True
        return False

    def fetched(self) -> list[tuple[Kind, Cells]]:
        return [one.fetched() for one in self._totals.values()]

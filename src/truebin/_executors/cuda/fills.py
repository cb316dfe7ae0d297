"""Keeps the cells of a `Histogram`'s fills on the device, until somebody reads them."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping

from truebin._axes.axis import Axis
from truebin._axes.probe import ExtentQuestion
from truebin._binned import Binned
from truebin._call import KEEP
from truebin._executors.cuda import counting, measuring
from truebin._executors.cuda.counting import Tally
from truebin._executors.cuda.memory import identity_of
from truebin._executors.cuda.operands import Operands
from truebin._executors.cuda.queue import Queue
from truebin._executors.cuda.replay import Replays
from truebin._executors.cuda.table import table_of
from truebin._executors.executor import Deferred
from truebin._storage.storage import COUNT, Storage

# A histogram keeps cells for this many pairs of a stream and a type. Other fills are not deferred.
_MOST_TOTALS = 16
_MOST_REPLAYS = 256
_MOST_CELLS = 2**22
# A growing axis is deferred with bins for every value of the type. Those are mostly empty, and many
# of them are slow to build.
_MOST_SPARE_BINS = 2**16


class _StreamFills:
    """The cells on the device for the fills of one number type on one stream.

    Each stream has its own cells, because only its own work is certain to run after they are
    zeroed. For a growing axis, the extent of the values is kept on the device too.
    """

    def __init__(
        self, queue: Queue, operands: Operands, axis: Axis, tallies: Mapping[str, Tally]
    ) -> None:
        self._library, self._gpu, self._axis = queue.library, queue.gpu, axis
        self._data, self._binned_type = operands.columns[0].type, operands.binned_type(0)
        table = table_of([axis.thresholds(self._data)], self._binned_type)
        self._tables = [table._replace(on_device=counting.uploaded(queue, table))]
        self._totals = {
            name: counting.no_totals(queue, operands, [table], tally, KEEP)
            for name, tally in tallies.items()
        }
        growth = axis.growth
        assert growth is None or isinstance(growth, ExtentQuestion)
        self._growth = growth
        self._extents = None if growth is None else measuring.no_extents(queue, operands, growth)

    def add(self, queue: Queue, operands: Operands) -> None:
        with queue.all_or_none():
            for totals in self._totals.values():
                counting.count(queue, operands, self._tables, totals, KEEP)
            if self._extents and self._growth:
                measuring.widen(queue, operands, self._growth, self._extents)

    def fetched(self) -> Binned:
        download, axis = self._library.download, self._axis
        with self._library.current(), self._gpu:
            self._gpu.wait()
            if self._extents:
                extent = measuring.extents_in(download(self._extents.owner), self._binned_type)
                axis = axis.grown(self._data, extent)
            fields = {name: download(totals.array.owner) for name, totals in self._totals.items()}
        return Binned((axis,), Storage(fields))


class Fills(Deferred):
    """All the deferred fills of one `Histogram`, with the replays that repeat them."""

    def __init__(self) -> None:
        self._totals: dict[Hashable, _StreamFills] = {}
        self.replays = Replays(_MOST_REPLAYS)

    def add(
        self, queue: Queue, operands: Operands, axis: Axis, tallies: Mapping[str, Tally]
    ) -> bool:
        """Launches a fill and returns True, or returns False if it needs too much memory."""
        stream = queue.library.device, identity_of(queue.library.stream)
        key = stream, type(queue.library), operands.columns[0].type.name, tallies[COUNT].sum
        if (totals := self._totals.get(key)) is None:
            is_large = axis.size * math.prod(operands.kept_shape) > _MOST_CELLS
            is_long = axis.growth is not None and axis.size > _MOST_SPARE_BINS
            if is_large or is_long or len(self._totals) == _MOST_TOTALS:
                return False
            totals = _StreamFills(queue, operands, axis, tallies)
        totals.add(queue, operands)
        self._totals[key] = totals
        return True

    def fetched(self) -> list[Binned]:
        return [fills.fetched() for fills in self._totals.values()]

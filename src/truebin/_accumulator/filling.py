"""Fills a state through the driver. A fill is all or nothing, and safe from threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import setitem
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from truebin import _core, _driver
from truebin._accumulator.state import State
from truebin._arrays.column import DASK
from truebin._arrays.number_type import Array, NumberType, number_type_of
from truebin._arrays.selection import Arrays
from truebin._arrays.stretches import copied, page_in
from truebin._bins.kind import Bins
from truebin._executors.executor import Deferred, Executor
from truebin._float_mode import with_subnormals
from truebin._spec import KEEP, Spec
from truebin._statistics import Cells, Measured, merged, with_squares

_MOST_BINS_HELD = 2**24  # A table is larger than the counts, and a longer one is built anew.
_MOST_BINS_COPIED = 2**14
_FAR_FROM_OVERFLOW = 2**62


class Accumulator:
    """Owns a state. Few values are added to its cells in place, so readers take a `snapshot`."""

    def __init__(self, state: State, *, squares: bool = True, threads: int | None = None) -> None:
        self._state = state
        self._deferred: Deferred | None = None  # Fills that `_state` still lacks.
        self._how: dict[str, Any] = {"squares": squares, "threads": threads}
        self._lock = threading.RLock()
        self._held: dict[Any, Bins] = {}  # By dtype, for bins that do not move.
        self._latest: dict[str, Bins] = {}  # Keeps the tables of bins that grow while they stay.
        # This stands for it in a graph, which holds only arrays.
        self.token = np.array([int.from_bytes(os.urandom(7))])
        _all[self.token.item()] = self

    @staticmethod
    def with_token(token: Array) -> Accumulator:
        if (found := _all.get(token.item())) is None:
            raise RuntimeError("this graph fills a Histogram that does not exist in this process")
        return found

    @property
    def state(self) -> State:
        """Returns that of all fills so far, for which it may have to wait."""
        if self._deferred is not None:
            self._collect()
        return self._state

    @with_subnormals
    def _collect(self) -> None:
        with self._lock:
            state = self._state
            for kind, cells in () if self._deferred is None else self._deferred.fetched():
                state = state.plus(State(kind, cells, None, state.axis).settled())
            vars(self).update(_state=state, _deferred=None)  # In one call, as in `_add_at`.

    def snapshot(self, index: tuple[int | slice, ...] = ()) -> State:
        with self._lock:
            return (self.state.at(index) if index else self.state).settled()

    @contextmanager
    def replacing(self) -> Iterator[Callable[[State], None]]:
        """Holds back all fills, and lends the function that gives it another state."""
        with self._lock:
            self._collect()
            yield partial(setattr, self, "_state")

    def fill_plainly(self, values: Any) -> bool:
        """Takes the short way in, for a small ndarray."""
        if type(values) is not np.ndarray or values.size > _core.MAX_PLAIN_FILL:
            return False
        with self._lock:
            kind, cells, _, axis, _ = self.state
            if len(cells) > 1 or axis is not None:
                return False
            if (bins := self._held.get(values.dtype)) is None:
                return self._grow_plainly(values)
            return _core.plain_fill(values, bins.binning, kind.absolute, cells[0])

    @with_subnormals
    def _grow_plainly(self, values: Array) -> bool:
        """Does the same for a histogram that grows, unless many cells would have to be copied."""
        kind = (state := self.state).kind
        if (measure := kind.measure) is None or values.dtype.kind not in "iuf":
            return False
        data = number_type_of(values.dtype, "values")
        view = ((values, data.code),), (), None, 0, kind.absolute
        measured = Measured(*_core.extents(view, measure.headroom, measure.by_sign, 1))
        if (grown := kind.resolved(data, measured)) is kind:
            return _core.plain_fill(values, kind.bins(data).binning, kind.absolute, state.sums)
        if grown.count > _MOST_BINS_COPIED:
            return False
        sums = state.cells_in(grown)[0].copy()
        if is_filled := _core.plain_fill(values, grown.bins(data).binning, kind.absolute, sums):
            with self.replacing() as replace_state:
                replace_state(state._replace(kind=grown, cells=(sums,)))
        return is_filled

    @with_subnormals
    def fill(self, arrays: Arrays, check: Callable[[NumberType], None] | None = None) -> None:
        """Counts outside the lock, in bins that merge exactly into any that they grow to."""
        given = arrays.coordinates[0], arrays.weights, arrays.where
        if self._deferred is not None:
            with self._lock:
                if self._deferred is not None and self._deferred.repeats(given):
                    return
        before = self._state
        spec = Spec(
            "fill",
            (before.kind,),
            ("values",),
            axis=before.axis,
            outside=KEEP,
            may_list_cells=before.axis is None,
            **self._how,
        )
        spec, selection = _driver.prepared(spec, arrays)
        if None in selection.kept_shape:
            raise ValueError("values has kept axes of unknown size: call compute_chunk_sizes()")
        if (own := before.with_slices(selection.kept_shape).kind) is not before.kind:
            spec = replace(spec, kinds=(own,))
        data = selection.columns[0].type
        if check is not None:
            check(data)
        unit = self._state.unit_with(data.unit)
        executor = _driver.executor_for(spec, selection)
        if executor.can_defer and self._defer(executor, data, selection.kept_shape, given):
            return
        is_held = own.measure is None and own.count <= _MOST_BINS_HELD
        if is_held and data.is_numpys_own and data.time is None and data.dtype not in self._held:
            self._held[data.dtype] = own.bins(data)
        kind, reduced = _driver.executed(spec, selection, executor, selection.place == DASK)
        if own.measure is not None and not own.by_slice:
            stays = own.moves_to(kind) is None and kind.count <= _MOST_BINS_HELD
            self._latest = self._latest | {data.name: kind.bins(data)} if stays else {}
        with self._lock:
            state = self.state
            if reduced.places is None:
                self._state = state.plus(State(kind, reduced.cells, unit, state.axis))
                return
            joined = state.kind.joined(kind)
            if joined is not None and kind.moves_to(joined) is None:
                after = State(joined, state.cells_in(joined), state.unit_with(unit))
                self._add_at(reduced.places, reduced.cells, after)
                return
        self.fill(arrays)  # Another fill has made the bins grow meanwhile.

    def _defer(
        self, executor: Executor, data: NumberType, shape: tuple[int, ...], given: Any
    ) -> bool:
        """Leaves the cells with the executor, if adding them later is certain to succeed."""
        with self._lock:
            state = self._state.with_slices(shape)._replace(unit=self._state.unit_with(data.unit))
            if (kind := state.kind.foreseen(data)) is None:
                return False
            if state.sums.dtype.kind == "i" and state.sums.max(initial=0) > _FAR_FROM_OVERFLOW:
                return False
            with executor:
                deferred = executor.defer(kind, self._deferred, given)
                if deferred is not None:
                    vars(self).update(_state=state, _deferred=deferred)
            return deferred is not None

    def _add_at(self, places: Array, few: Cells, state: State) -> None:
        sums = merged(tuple(one[places] for one in state.cells), few)
        cells = with_squares(state.cells) if len(sums) > len(state.cells) else state.cells
        if cells[0].dtype != sums[0].dtype:
            cells = (copied(cells[0], sums[0].dtype), *cells[1:])
        for one in cells:
            page_in(one, places)
        # In one call, since Python could raise KeyboardInterrupt between two.
        targets, keys = (*cells, vars(self)), (*[places] * len(cells), "_state")
        list(map(setitem, targets, keys, (*sums, state._replace(cells=cells))))  # type: ignore[arg-type]


def _collect_all() -> None:
    """Fetches deferred cells before a fork, since the child cannot reach a device."""
    for reference in _all.valuerefs():
        if (accumulator := reference()) is not None and accumulator._deferred is not None:
            accumulator._collect()


def _renew_locks() -> None:
    """Frees them in a forked child, which lacks the threads that held them."""
    for accumulator in _all.values():
        accumulator._lock = threading.RLock()


_all: WeakValueDictionary[int, Accumulator] = WeakValueDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_collect_all, after_in_child=_renew_locks)

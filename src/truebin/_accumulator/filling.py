"""Fills the contents of a `Histogram`. A fill is all or nothing, and safe from threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from truebin import _parsing
from truebin._arrays.kept import Kept, kept_dimensions, matched
from truebin._arrays.selection import Arrays
from truebin._axes.axis import Axis, Place
from truebin._axes.probe import Extent
from truebin._binned import Binned
from truebin._driver import start
from truebin._executors.executor import Deferred, Executor
from truebin._float_mode import with_subnormals
from truebin._plan import Plan
from truebin._provenance import NO_VALUES, Provenance, integers_of
from truebin._storage.storage import SQUARES

_MOST_PLANS_REMEMBERED = 64


class Accumulator:
    """An accumulator is a lock, the call that describes a fill, and a `Binned`.

    A fill of few points adds to the cells in place, so readers take a `snapshot`. A larger one
    counts outside the lock, and merges.
    """

    _token_for: ClassVar[Callable[[int], Any] | None] = None

    def __init__(
        self,
        binned: Binned,
        arguments: tuple[str, ...] = ("values",),
        *,
        statistics: tuple[str, ...] = (),
        squares: bool = True,
        threads: int | None = None,
    ) -> None:
        axes, self._binned, self._lock = binned.axes, binned, threading.RLock()
        labelled = tuple([dimension for dimension, axis in enumerate(axes) if axis.has_labels])
        how = axes[0].coordinate.absolute, labelled, statistics, squares, threads
        self.call = _parsing.fill(arguments, binned.reduced, *how)
        self._deferred: Deferred | None = None  # Fills that `_binned` still lacks.
        # The plans whose fills need no change of the unit, the slices or the fields. With each are
        # the extremes up to which its values need no axis to grow, as `_core.fill` takes those.
        self._limits: dict[Plan, tuple[Any, ...]] = {}
        _all[number := int.from_bytes(os.urandom(7))] = self
        # This stands for the accumulator in a graph, which holds only tensors.
        self.token = None if Accumulator._token_for is None else Accumulator._token_for(number)

    @staticmethod
    def issue_tokens(token_for: Callable[[int], Any]) -> None:
        """Gives every accumulator, now and later, a tensor that holds its number."""
        Accumulator._token_for = token_for
        for number, accumulator in list(_all.items()):
            accumulator.token = token_for(number)

    @staticmethod
    def with_token(token: Any) -> Accumulator:
        if (found := _all.get(token.item())) is None:
            raise RuntimeError("this graph fills a Histogram that does not exist in this process")
        return found

    @property
    def binned(self) -> Binned:
        """The contents with all fills so far, for which it may have to wait."""
        if self._deferred is not None:
            self._collect()
        return self._binned

    def snapshot(self, index: Place = ()) -> Binned:
        """Returns a copy of the contents, or of some slices."""
        with self._lock:
            return (self.binned.at(index) if index else self.binned).compact()

    @contextmanager
    def replacing(self) -> Iterator[Callable[[Binned], None]]:
        """Holds back all fills, and lends the function that replaces the contents."""
        with self._lock:
            self._collect()
            yield lambda binned: vars(self).update(_binned=binned, _limits={})

    @with_subnormals
    def fill(self, arrays: Arrays) -> None:
        executor, kept = start(self.call, arrays), None
        if (axis := self.call.axis) is not None:
            kept = kept_dimensions(arrays.coordinates, axis, (arrays.weights, arrays.where)) or None
        with self._lock:
            if kept is None or kept == self._binned.provenance.kept:
                if (limits := self._limits.get(executor.plan)) is not None:
                    if executor.add_in_place(self._binned, limits):
                        return
                elif self._deferred is not None and executor.repeats(self._deferred):
                    return
        with executor:
            self._fill(executor, kept)

    def _fill(self, executor: Executor, kept: Kept | None) -> None:
        """Makes the axes hold the values, and then counts in them."""
        plan = executor.plan
        is_empty = 0 in executor.shape  # Then its type says nothing: that of [] is float64.
        integers = integers_of(plan.types[len(self._binned.axes) - 1], plan.call.absolute)
        added = Provenance(
            kept, plan.weights and plan.weights.unit, NO_VALUES if is_empty else integers
        )
        with self._lock:
            current = self._binned
            before, is_in_order = _admitting(current, plan, added)
            if is_in_order and (deferred := executor.defer(before, self._deferred)) is not None:
                # In one call, since Python could raise KeyboardInterrupt between two.
                vars(self).update(_binned=before, _deferred=deferred, _limits={})
                return
        axes, answers = [], []
        for dimension, axis in enumerate(before.axes):
            answer = None if (growth := axis.growth) is None else executor.answer(dimension, growth)
            axes.append(
                axis if growth is None else axis.grown(executor.plan.types[dimension], answer)
            )
            answers.append(answer)
        if is_in_order and executor.can_add_in_place(before):
            with self._lock:
                if self.binned is not current:  # Another fill has come between.
                    before, is_in_order = _admitting(self.binned, plan, added)
                if is_in_order and self._add_in_place(executor, before, axes):
                    if not is_empty:
                        self._remember(plan, answers)
                    return
        # Other fills may make the axes grow meanwhile. These merge exactly into any such axes.
        part = executor.fetch(executor.count(tuple(axes)))
        part.reduced, part.provenance = before.reduced, added
        with self._lock:
            self._binned = self.binned.merge(part)

    def _add_in_place(self, executor: Executor, before: Binned, axes: Sequence[Axis]) -> bool:
        plan, wider = executor.plan, tuple(map(Axis.union, before.axes, axes))
        storage = before.storage.promoted(SQUARES in plan.fields, plan.count_type == "float64")
        after, moves = before.having(before.axes, storage).reindex_in_place(wider)
        return executor.add_in_place(after, (), [*moves, (vars(self), "_binned", after)])

    def _remember(self, plan: Plan, answers: list[Extent | None]) -> None:
        """Notes that the axes now hold values of this plan's types with these extents."""
        if not plan.is_cached:
            return
        earlier, limits = self._limits.get(plan), list[Any]()
        for dimension, extent in enumerate(answers):
            if extent is not None:
                extent = extent.merge(Extent(*earlier[len(limits)][-2:])) if earlier else extent
                question: Any = self._binned.axes[dimension].growth
                limits.append((dimension, *question, extent.lowest, extent.highest))
        if len(self._limits) >= _MOST_PLANS_REMEMBERED:
            self._limits.clear()
        self._limits[plan] = tuple(limits)

    @with_subnormals
    def _collect(self) -> None:
        """Merges the deferred fills into the contents."""
        with self._lock:
            parts = [] if self._deferred is None else self._deferred.fetched()
            binned = reduce(Binned.merge, map(Binned.compact, parts), self._binned)
            vars(self).update(_binned=binned, _deferred=None)  # In one call, as in `_fill`.


def _admitting(binned: Binned, plan: Plan, added: Provenance) -> tuple[Binned, bool]:
    """Gives the contents the slices and the units of a fill, or refuses that fill.

    Also tells whether the slices were in the fill's order. If not, it returns a copy that is.
    """
    if None in plan.kept_shape:
        raise ValueError("values has kept axes of unknown size: call compute_chunk_sizes()")
    provenance, own, arranged = binned.provenance.merge(added), binned.provenance.kept, binned
    if own is not None and added.kept is not None and own != added.kept:
        matched(own, added.kept, plan.kept_shape)  # For an error from the histogram's side.
        provenance, arranged = binned.with_provenance(added).matched(binned)
    is_in_order, arranged = arranged is binned, arranged.with_slices(plan.kept_shape)
    pairs = zip(arranged.axes, plan.types, strict=False)
    admitted = arranged.having(
        tuple([axis.admitting(data) for axis, data in pairs]), arranged.storage
    )
    admitted.provenance = provenance
    return admitted, is_in_order


def _collect_all() -> None:
    """Fetches deferred cells before a fork, since the child cannot reach a device."""
    for reference in _all.valuerefs():
        if (accumulator := reference()) is not None and accumulator._deferred is not None:
            accumulator._collect()


def _renew_locks() -> None:
    """Frees the locks in a forked child, which lacks the threads that held them."""
    for accumulator in _all.values():
        accumulator._lock = threading.RLock()


_all: WeakValueDictionary[int, Accumulator] = WeakValueDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_collect_all, after_in_child=_renew_locks)

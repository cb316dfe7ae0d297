"""Fills the contents of a `Histogram`. A fill is all or nothing, and safe from threads."""

from __future__ import annotations

import math
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import starmap
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from truebin import _errors, _parsing
from truebin._arrays.kept import Kept, kept_dimensions, matched
from truebin._arrays.selection import Arrays
from truebin._axes.axis import Axis, Place
from truebin._axes.probe import Extent
from truebin._binned import Assignment, Binned, cells_for
from truebin._core import MAX_BINS
from truebin._driver import start
from truebin._executors.executor import Deferred, Executor
from truebin._float_mode import with_subnormals
from truebin._plan import Plan
from truebin._provenance import NO_VALUES, Provenance, integers_of
from truebin._storage.storage import COUNT, SQUARES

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
        null_labelled = tuple([dimension for dimension in labelled if axes[dimension].counts_nulls])
        how = axes[0].coordinate.absolute, labelled, null_labelled, statistics, squares, threads
        self.call = _parsing.fill(arguments, binned.reduced, *how)
        self._deferred: Deferred | None = None  # Fills that `_binned` still lacks.
        # The plans whose fills need no change of the unit, the slices or the fields. With each are
        # the extremes up to which its values need no axis to grow, as `_core.fill` takes those.
        self._limits: dict[Plan, tuple[Any, ...]] = {}
        self._may_keep_bins = False  # The last large fill kept them, and so the next one may.
        _all[number := int.from_bytes(os.urandom(7))] = self
        # This stands for the accumulator in a graph, which holds only tensors.
        self.token = None if Accumulator._token_for is None else Accumulator._token_for(number)

    @staticmethod
    def issue_tokens(token_for: Callable[[int], Any]) -> None:
        """Gives every accumulator, now and later, a tensor that holds its number."""
        Accumulator._token_for = token_for
        for reference in _all.valuerefs():  # A copy, which other threads cannot change.
            if (accumulator := reference()) is not None:
                accumulator.token = token_for(reference.key)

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

    @with_subnormals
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
        plan, is_empty = executor.plan, 0 in executor.shape
        added = self._provenance_of(plan, kept, is_empty)
        with self._lock:
            current = self._binned
            before, is_in_order = _admitting(current, plan, added, is_empty)
            if is_in_order and (deferred := executor.defer(before, self._deferred)) is not None:
                # In one call, since Python could raise KeyboardInterrupt between two.
                vars(self).update(_binned=before, _deferred=deferred, _limits={})
                return
        if is_empty and any(axis.coordinate.type.time is not None for axis in before.axes):
            return  # Its type may have no thresholds on such an axis.
        is_few = is_in_order and executor.can_add_in_place(before)
        part, extents = None, dict[int, Extent]()
        if self._may_keep_bins and is_in_order and not (is_few or is_empty):
            part, extents = _counted_on_trial(before, executor)
        axes, answers = _grown(before.axes, executor, extents)
        if is_few:
            with self._lock:
                if self.binned is not current:  # Another fill has come between.
                    before, is_in_order = _admitting(self.binned, plan, added, is_empty)
                if is_in_order and self._add_in_place(executor, before, axes):
                    if not is_empty:
                        self._remember(plan, answers)
                    return
        if plan.call.statistics and is_in_order and part is None:
            with self._lock:
                if self._add_scattered(
                    executor, _admitting(self.binned, plan, added, is_empty)[0], axes
                ):
                    return
        # Other fills may make the axes grow meanwhile. These merge exactly into any such axes.
        keeps_bins = all(a.locates_like(b) for a, b in zip(before.axes, axes, strict=True))
        self._may_keep_bins = keeps_bins
        if part is not None and keeps_bins:
            part = part.having(tuple(axes), part.storage)
        else:
            part = executor.fetch(executor.count(tuple(axes)))
        part.reduced, part.provenance = before.reduced, added
        with self._lock:
            self._binned = self.binned.merge(part)

    def _provenance_of(self, plan: Plan, kept: Kept | None, is_empty: bool) -> Provenance:
        """Describes one fill. The types of an empty one say nothing: that of [] is float64."""
        own, last = self._binned.provenance, len(self._binned.axes) - 1
        integers = NO_VALUES if is_empty else integers_of(plan.types[last], plan.call.absolute)
        of_type = (
            None
            if is_empty or own.of is None
            else plan.types[-1]._replace(name="float64", mixed=())
        )
        return Provenance(kept, plan.weights and plan.weights.unit, integers, True, own.of, of_type)

    def _add_scattered(self, executor: Executor, before: Binned, axes: Sequence[Axis]) -> bool:
        """Adds a few points with their statistics to a large histogram, in time for the points."""
        wider = tuple(map(Axis.union, before.axes, axes))
        after = before if before.axes[0].by_slice else before.reindex(wider)
        if (found := executor.scattered(after)) is None:
            return False
        cells, added = found
        storage = after.storage.promoted_like(added)
        sums = storage.mapped(lambda own: own[cells]).merge(added)
        changes: list[Assignment] = [(storage[name], cells, sums[name]) for name in storage]
        changes.append((vars(self), "_binned", after.having(wider, storage)))
        deque(starmap(operator.setitem, changes), 0)  # No Python runs between, and so no Ctrl-C.
        return True

    def _add_in_place(self, executor: Executor, before: Binned, axes: Sequence[Axis]) -> bool:
        plan, wider = executor.plan, tuple(map(Axis.union, before.axes, axes))
        storage = before.storage.promoted(SQUARES in plan.fields, plan.count_type == "float64")
        after, moves = before.having(before.axes, storage).reindex_in_place(wider)
        return executor.add_in_place(after, (), [*moves, (vars(self), "_binned", after)])

    def _remember(self, plan: Plan, answers: list[Any]) -> None:
        """Notes that the axes now hold values of this plan's types with these extents."""
        if not plan.is_cached or any(isinstance(one, frozenset) for one in answers):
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


def _counted_on_trial(
    binned: Binned, executor: Executor
) -> tuple[Binned | None, dict[int, Extent]]:
    """Counts in the bins that are there, which saves a pass if the extents show that they stay."""
    if math.prod(executor.shape) < binned.storage[COUNT].size:  # Then the cells cost more.
        return None, {}
    try:
        return executor.count_and_measure(binned.axes) or (None, {})
    except OverflowError:  # It may be that of a flow cell, whose values belong in new bins.
        return None, {}


def _grown(
    axes: Sequence[Axis], executor: Executor, extents: Mapping[int, Extent]
) -> tuple[list[Axis], list[Any]]:
    """Returns axes that hold the values of a fill, and what each has asked about them."""
    grown, answers = list(axes), list[Any]([None] * len(axes))
    for dimension, axis in enumerate(axes):
        if (growth := axis.growth) is not None:
            answers[dimension] = extents.get(dimension) or executor.answer(dimension, growth)
            with _errors.naming_axis(axis.coordinate.name):
                grown[dimension] = axis.grown(executor.plan.types[dimension], answers[dimension])
    if len(axes) > 1 and math.prod([axis.size for axis in grown]) > MAX_BINS:
        sizes = {axis.coordinate.name: axis.size_in_use for axis in grown}
        if math.prod(sizes.values()) > MAX_BINS:
            names = [
                name
                for name, axis in zip(sizes, axes, strict=True)
                if sizes[name] > axis.size_in_use
            ]
            raise ValueError(
                f"{' and '.join(map(repr, names))} would grow until the axes have {sizes} bins, "
                "which is more than the limit of 2**28 cells: take wider bins, or give a range"
            )
    return grown, answers


def _admitting(
    binned: Binned, plan: Plan, added: Provenance, is_empty: bool
) -> tuple[Binned, bool]:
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
    axes, storage = [], arranged.storage
    for axis, data in zip(arranged.axes, plan.types, strict=False):
        if is_empty and axis.coordinate.type.time is not None:
            axes.append(axis)
        elif axis.coordinate.name is None:  # A context manager would cost a small fill dearly.
            axes.append(axis.admitting(data))
        else:
            with _errors.naming_axis(axis.coordinate.name):
                axes.append(axis.admitting(data))
    # The zone of its first times can change the bins of an axis.
    if (cells := cells_for([axis.size for axis in axes], True)) != storage[COUNT].shape[-1]:
        storage = storage.emptied((*arranged.shape, cells))
    admitted = arranged.having(tuple(axes), storage)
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

"""Defines `Accumulator`, which fills a `Histogram`. Each fill is atomic and thread-safe."""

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
    """An accumulator holds the contents of a histogram, and adds fills to them under a lock.

    A fill takes the first of these routes that applies:

    1. A fill like an earlier one, for which no axis must grow, is added at once.
    2. On a GPU the counts may stay on the device, *deferred* until the contents are read.
    3. A fill of few points is added to the cells in place. So readers must take a `snapshot`.
    4. Any other fill is counted outside the lock, and then merged into the contents.

    `arguments` are the names by which errors call the arrays of a fill. `statistics` are those to
    keep of the last array, and `squares` says whether to sum the squares of weights too.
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
        self._binned = binned
        self._lock = threading.RLock()
        axes = binned.axes
        labelled = tuple([dimension for dimension, axis in enumerate(axes) if axis.has_labels])
        null_labelled = tuple([dimension for dimension in labelled if axes[dimension].counts_nulls])
        absolute = axes[0].coordinate.absolute
        self.call = _parsing.fill(
            arguments,
            binned.reduced,
            absolute,
            labelled,
            null_labelled,
            statistics,
            squares,
            threads,
        )
        self._deferred: Deferred | None = None  # Fills that `_binned` still lacks.
        # The keys are the plans whose fills need no change of the unit, the slices or the fields.
        # Each value has the extremes within which no axis must grow, in the form of `_core.fill`.
        self._limits: dict[Plan, tuple[Any, ...]] = {}
        self._may_keep_bins = False  # Whether the last large fill left the bins as they were.
        number = int.from_bytes(os.urandom(7))
        _accumulators[number] = self
        # A graph of PyTorch holds only tensors, so a tensor with the number stands for `self`.
        self.token = None if Accumulator._token_for is None else Accumulator._token_for(number)

    @staticmethod
    def issue_tokens(token_for: Callable[[int], Any]) -> None:
        """Gives every accumulator, now and later, a token: the tensor `token_for(its number)`."""
        Accumulator._token_for = token_for
        for reference in _accumulators.valuerefs():  # A copy, which other threads cannot change.
            if (accumulator := reference()) is not None:
                accumulator.token = token_for(reference.key)

    @staticmethod
    def with_token(token: Any) -> Accumulator:
        """Returns the accumulator that a token stands for."""
        if (found := _accumulators.get(token.item())) is None:
            raise RuntimeError("this graph fills a Histogram that does not exist in this process")
        return found

    @property
    def binned(self) -> Binned:
        """The live contents, not a copy. Reading them waits for any fills that are on a device."""
        if self._deferred is not None:
            self._merge_deferred()
        return self._binned

    @with_subnormals
    def snapshot(self, index: Place = ()) -> Binned:
        """Returns a compact copy of the contents, or of the slices at `index`."""
        with self._lock:
            return (self.binned.at(index) if index else self.binned).compact()

    @contextmanager
    def replacing(self) -> Iterator[Callable[[Binned], None]]:
        """Blocks all fills for the `with` block, and yields a function that sets new contents."""
        with self._lock:
            self._merge_deferred()
            yield lambda binned: vars(self).update(_binned=binned, _limits={})

    @with_subnormals
    def fill(self, arrays: Arrays) -> None:
        """Adds the points to the contents, or raises an error and adds none."""
        executor = start(self.call, arrays)
        kept = None  # The names and labels of the kept dimensions, if the arrays have any.
        if (axis := self.call.axis) is not None:
            kept = kept_dimensions(arrays.coordinates, axis, (arrays.weights, arrays.where)) or None
        with self._lock:  # The short route, for a fill like an earlier one.
            if kept is None or kept == self._binned.provenance.kept:
                if (limits := self._limits.get(executor.plan)) is not None:
                    if executor.add_in_place(self._binned, limits):
                        return
                elif self._deferred is not None and executor.repeats(self._deferred):
                    return
        with executor:
            self._fill(executor, kept)

    def _fill(self, executor: Executor, kept: Kept | None) -> None:
        """Grows the axes until they hold the values, and then counts by the quickest route."""
        plan = executor.plan
        is_empty = 0 in executor.shape
        added = self._provenance_of(plan, kept, is_empty)
        with self._lock:
            current = self._binned
            before, is_in_order = _prepared_for(current, plan, added, is_empty)
            if is_in_order and (deferred := executor.defer(before, self._deferred)) is not None:
                # In one call, since Python could raise KeyboardInterrupt between two assignments.
                vars(self).update(_binned=before, _deferred=deferred, _limits={})
                return
            # The type of an empty array may have no thresholds on an axis of times. Such a fill
            # only tells the shape of the slices.
            if is_empty and any(axis.coordinate.type.time is not None for axis in before.axes):
                self._binned = before if is_in_order else current
                return

        has_few_points = is_in_order and executor.can_add_in_place(before)
        counted = None
        extents: dict[int, Extent] = {}
        if self._may_keep_bins and is_in_order and not (has_few_points or is_empty):
            counted, extents = _counted_in_current_bins(before, executor)
        axes, answers = _grown(before.axes, executor, extents)

        if has_few_points:
            with self._lock:
                if self.binned is not current:  # Another thread has filled meanwhile.
                    before, is_in_order = _prepared_for(self.binned, plan, added, is_empty)
                if is_in_order and self._add_in_place(executor, before, axes):
                    if not is_empty:
                        self._remember_limits(plan, answers)
                    return
        if plan.call.statistics and is_in_order and counted is None:
            with self._lock:
                latest, _ = _prepared_for(self.binned, plan, added, is_empty)
                if self._add_scattered(executor, latest, axes):
                    return

        # Other fills may grow the axes while this one counts, but `axes` merge exactly into theirs.
        keeps_bins = all(old.locates_like(new) for old, new in zip(before.axes, axes, strict=True))
        self._may_keep_bins = keeps_bins
        if counted is not None and keeps_bins:
            counted = counted.with_contents(tuple(axes), counted.storage)
        else:
            counted = executor.fetch(executor.count(tuple(axes)))
        counted.reduced = before.reduced
        counted.provenance = added
        with self._lock:
            self._binned = self.binned.merge(counted)

    def _provenance_of(self, plan: Plan, kept: Kept | None, is_empty: bool) -> Provenance:
        """Describes one fill. An empty fill's types are ignored, since even `[]` is float64."""
        of = self._binned.provenance.of
        last_axis = len(self._binned.axes) - 1
        integers = NO_VALUES if is_empty else integers_of(plan.types[last_axis], plan.call.absolute)
        of_type = None
        if of is not None and not is_empty:
            of_type = plan.types[-1]._replace(name="float64", mixed=())
        return Provenance(kept, plan.weights and plan.weights.unit, integers, True, of, of_type)

    def _add_scattered(self, executor: Executor, before: Binned, axes: Sequence[Axis]) -> bool:
        """Adds a few points with their statistics, and touches only the cells that they fall into.

        Returns False, with nothing changed, if the executor declines.
        """
        wider = tuple(map(Axis.union, before.axes, axes))
        after = before if before.axes[0].by_slice else before.reindex(wider)
        if (found := executor.scattered(after)) is None:
            return False
        cells, added = found
        storage = after.storage.promoted_like(added)
        sums = storage.mapped(lambda field: field[cells]).merge(added)
        changes: list[Assignment] = [(storage[name], cells, sums[name]) for name in storage]
        changes.append((vars(self), "_binned", after.with_contents(wider, storage)))
        # This loop runs in C, so that Ctrl-C cannot come between two of the assignments.
        deque(starmap(operator.setitem, changes), 0)
        return True

    def _add_in_place(self, executor: Executor, before: Binned, axes: Sequence[Axis]) -> bool:
        """Widens the contents to `axes` and adds the points, in one step that Ctrl-C cannot split.

        Returns False, with nothing changed, if the executor declines.
        """
        plan = executor.plan
        wider = tuple(map(Axis.union, before.axes, axes))
        storage = before.storage.promoted(SQUARES in plan.fields, plan.count_type == "float64")
        after, moves = before.with_contents(before.axes, storage).reindex_in_place(wider)
        return executor.add_in_place(after, (), [*moves, (vars(self), "_binned", after)])

    def _remember_limits(self, plan: Plan, answers: list[Any]) -> None:
        """Notes the extents that the axes now hold, so that this plan can take the short route.

        `answers` come from `_grown`. A plan with growing labels, whose answer is a set, is not
        noted.
        """
        if not plan.is_cached or any(isinstance(answer, frozenset) for answer in answers):
            return
        earlier = self._limits.get(plan)
        limits: list[Any] = []
        for dimension, extent in enumerate(answers):
            if extent is not None:
                if earlier:
                    extent = extent.merge(Extent(*earlier[len(limits)][-2:]))
                question: Any = self._binned.axes[dimension].growth
                limits.append((dimension, *question, extent.lowest, extent.highest))
        if len(self._limits) >= _MOST_PLANS_REMEMBERED:
            self._limits.clear()
        self._limits[plan] = tuple(limits)

    @with_subnormals
    def _merge_deferred(self) -> None:
        """Merges the deferred fills into the contents."""
        with self._lock:
            parts = [] if self._deferred is None else self._deferred.fetched()
            binned = reduce(Binned.merge, map(Binned.compact, parts), self._binned)
            vars(self).update(_binned=binned, _deferred=None)  # In one call, as in `_fill`.


def _counted_in_current_bins(
    binned: Binned, executor: Executor
) -> tuple[Binned | None, dict[int, Extent]]:
    """Counts in the present bins, and finds the extents of the values in the same pass.

    If the extents show that the bins can stay, the fill needs no second pass. Returns None and no
    extents if the attempt is not worthwhile, or fails.
    """
    if math.prod(executor.shape) < binned.storage[COUNT].size:  # The cells would cost more.
        return None, {}
    try:
        return executor.count_and_measure(binned.axes) or (None, {})
    except OverflowError:  # Perhaps only a flow cell overflowed, and new bins will not.
        return None, {}


def _grown(
    axes: Sequence[Axis], executor: Executor, extents: Mapping[int, Extent]
) -> tuple[list[Axis], list[Any]]:
    """Returns axes that hold the values of a fill, and the answer to each axis's `growth`.

    A fixed axis has the answer None. `extents` are the answers that are known already.
    """
    grown = list(axes)
    answers: list[Any] = [None] * len(axes)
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


def _prepared_for(
    binned: Binned, plan: Plan, added: Provenance, is_empty: bool
) -> tuple[Binned, bool]:
    """Returns the contents with the slices and the units of a fill, or refuses the fill.

    The second result tells whether the histogram's slices were in the order of the fill's labels.
    If they were not, the first result is a copy in that order, which cannot be filled in place.
    """
    if None in plan.kept_shape:
        raise ValueError("values has kept axes of unknown size: call compute_chunk_sizes()")
    provenance = binned.provenance.merge(added)
    kept = binned.provenance.kept
    arranged = binned
    if kept is not None and added.kept is not None and kept != added.kept:
        # Called only for its error, which words a mismatch from the histogram's side.
        matched(kept, added.kept, plan.kept_shape)
        provenance, arranged = binned.with_provenance(added).matched(binned)
    is_in_order = arranged is binned
    arranged = arranged.with_slices(plan.kept_shape)
    storage = arranged.storage
    axes = []
    for axis, data in zip(arranged.axes, plan.types, strict=False):
        if is_empty and axis.coordinate.type.time is not None:
            axes.append(axis)
        elif axis.coordinate.name is None:  # A context manager would slow small fills down.
            axes.append(axis.admitting(data))
        else:
            with _errors.naming_axis(axis.coordinate.name):
                axes.append(axis.admitting(data))
    # The time zone of the first fill can change the number of bins of an axis.
    if (cells := cells_for([axis.size for axis in axes], True)) != storage[COUNT].shape[-1]:
        storage = storage.emptied((*arranged.shape, cells))
    admitted = arranged.with_contents(tuple(axes), storage)
    admitted.provenance = provenance
    return admitted, is_in_order


def _merge_all_deferred() -> None:
    """Fetches deferred cells before a fork, since the child cannot reach a device."""
    for reference in _accumulators.valuerefs():
        if (accumulator := reference()) is not None and accumulator._deferred is not None:
            accumulator._merge_deferred()


def _renew_locks() -> None:
    """Frees the locks in a forked child, which lacks the threads that held them."""
    for accumulator in _accumulators.values():
        accumulator._lock = threading.RLock()


_accumulators: WeakValueDictionary[int, Accumulator] = WeakValueDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_merge_all_deferred, after_in_child=_renew_locks)

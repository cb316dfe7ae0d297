"""Defines `Executor`, which carries out the steps of a plan where the arrays lie."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from truebin import _errors
from truebin._arrays.number_type import Array
from truebin._arrays.results import converted
from truebin._arrays.selection import Selection
from truebin._axes.probe import Extent, Question
from truebin._binned import Assignment, Binned
from truebin._call import CLAMP, DROP
from truebin._plan import Plan
from truebin._quantiles.narrowing import Narrowing
from truebin._quantiles.questions import Neighbours, QuantilesQuestion
from truebin._quantiles.values import quantiles_of, statistic_of
from truebin._storage.statistics import STATISTICS, densities
from truebin._storage.storage import COUNT, Storage


class Deferred(ABC):
    """Deferred fills keep their cells where they were counted, so that nobody has waited."""

    @abstractmethod
    def fetched(self) -> list[Binned]:
        """Waits, and returns the partial histograms of all the fills. They stay where they are."""


class Executor(ABC):
    """An executor works on the selection of one call, inside a `with` or through `perform`.

    What a step returns only goes to later steps, and so may be a task or a tensor. The steps that
    are written here are for executors that bring their axes and cells to the host.
    """

    def __init__(self, plan: Plan, selection: Selection) -> None:
        self.plan, self.selection = plan, selection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027
        pass

    @property
    def shape(self) -> tuple[Any, ...]:
        """The shape to which all the arrays broadcast."""
        return self.selection.shape  # type: ignore[no-any-return]

    def perform(self, steps: Callable[[Executor], Any]) -> Any:
        """Runs all the steps of the plan, and returns their results."""
        return steps(self)

    def answer(self, dimension: int, question: Question) -> Any:
        """Answers a question about one of the arrays, in one pass."""
        raise NotImplementedError

    def neighbours(self, dimension: int, question: QuantilesQuestion) -> Neighbours:
        """Finds the values beside some quantiles of one array, by repeated counts."""
        slices = self.selection.kept_shape if question.by_slice else ()
        cells = math.prod([*slices, *[axis.size for axis in question.axes]])
        length = math.prod([size or math.inf for size in self.shape]) / max(cells, 1)
        types = self.plan.ranked_type(dimension), self.plan.weights
        narrowing = Narrowing.suiting(*types, len(question.shares), cells, length)
        return narrowing.neighbours(partial(self.answer, dimension), question)

    def probe(self, dimension: int, question: Question | QuantilesQuestion) -> Any:
        """Answers any question that bins may ask about one coordinate."""
        if isinstance(question, QuantilesQuestion):
            return self.neighbours(dimension, question)
        return self.answer(dimension, question)

    def resolve_all(self) -> tuple[Any, ...]:
        """Returns the axis of each dimension."""
        axes = self.plan.axes
        if all(axes):
            return axes
        return tuple([axis or self.resolve(dimension) for dimension, axis in enumerate(axes)])

    def resolve(self, dimension: int) -> Any:
        plan = self.plan
        return plan.requests[dimension].resolve(
            plan.types[dimension], partial(self.probe, dimension)
        )

    @abstractmethod
    def count(self, axes: tuple[Any, ...]) -> Any:
        """Counts the points into the plan's fields. It returns a `Binned`, or a stand-in."""

    def count_and_measure(self, axes: tuple[Any, ...]) -> tuple[Binned, dict[int, Extent]] | None:
        """Counts, and in the same pass finds the extents that growing axes ask for; or declines."""
        return None

    def fetch(self, counted: Any) -> Binned:
        """Brings what `count` has returned to the host."""
        return counted  # type: ignore[no-any-return]

    def finish(self, axes: tuple[Any, ...], counted: Any) -> tuple[Any, ...]:
        """Returns the counts, densities or statistics, and then the edges if the call has them."""
        return finished(self.plan, counted)

    def quantiles(self, axes: tuple[Any, ...], counted: Any = None) -> tuple[Any, ...]:
        """Returns the result of `quantile`, or the quantiles among `aggregate`'s statistics."""
        plan, data = self.plan, self.plan.ranked_type()
        counts = counted.storage[COUNT].ravel() if isinstance(counted, Binned) else None
        found = self.neighbours(
            len(axes), QuantilesQuestion(plan.call.shares, True, axes, None, counts)
        )
        if axes:
            return tuple([statistic_of(found.only(i), data) for i in range(len(found.shares))])
        return (shaped(plan, quantiles_of(found, data), found.shape, len(self.shape)),)

    def locate(self, axis: Any) -> Any:
        """Returns each value's bin."""
        raise NotImplementedError

    def edges(self, axis: Any) -> Any:
        """Returns the edges of one axis."""
        return axis.edges().values

    def can_add_in_place(self, binned: Binned) -> bool:
        """Tells whether `add_in_place` would be quicker for this histogram than a merge."""
        return False

    def add_in_place(
        self, binned: Binned, limits: Sequence[Any] = (), assignments: Sequence[Assignment] = ()
    ) -> bool:
        """Adds the points to the cells of a `Histogram`, as `_core.fill` does; or declines.

        It is asked only for a plan for which `can_add_in_place` has held.
        """
        return False

    def scattered(self, binned: Binned) -> tuple[Array, Storage] | None:
        """Returns the few cells of a histogram that the points fall into, and what they add there.

        It declines with None unless that is quicker than counting into all the cells.
        """
        return None

    def repeats(self, deferred: Deferred) -> bool:
        """Adds a fill to `deferred` if it is just like an earlier one, and tells whether it was."""
        return False

    def defer(self, binned: Binned, deferred: Deferred | None) -> Deferred | None:
        """Adds a fill of this histogram to `deferred`, or to a new one; or declines with None."""
        return None


def shaped(plan: Plan, quantiles: Any, slices: tuple[int, ...] | None, ndim: int) -> Any:
    """Gives quantiles, which have a first axis for the shares, the shape that NumPy's have.

    Their other axis is split into the shape of the `slices`, unless that is None.
    """
    call = plan.call
    if slices is not None or len(call.shares_shape) > 1:
        quantiles = quantiles.reshape(
            call.shares_shape + (quantiles.shape[1:] if slices is None else slices)
        )
    elif not call.shares_shape:
        quantiles = quantiles[0]
    if not call.keepdims:
        return quantiles[()] if slices == () else quantiles
    return quantiles[(..., *[slice(None) if one in plan.kept else None for one in range(ndim)])]


def finished(plan: Plan, binned: Binned) -> tuple[Array, ...]:
    """Makes the results of a call from cells on the host, wherever they were counted."""
    call, axes = plan.call, binned.axes
    if call.outside == CLAMP and binned.has_flow:
        if call.refuses_nan and np.count_nonzero(binned.missing()):
            raise _errors.nan_in_values(is_time=plan.types[0].time is not None)
        binned = binned.clamped()
    edges, found = [], []
    for axis in axes if call.outside == DROP else ():
        edges.append(binned.slice_edges or axis.edges())
    for name in call.statistics:
        found.append(binned.in_bins(STATISTICS[name].finish(binned.storage, plan.types[-1])))
    if not found:
        counts = binned.in_bins(binned.storage[COUNT])
        if call.density:
            counts = densities(counts, [one.widths() for one in edges])
        found.append(counts if call.dtype is None else converted(counts, np.dtype(call.dtype)))
    for one in edges:
        found.append(one.values)
    return tuple(found)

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
from truebin._quantiles.questions import Neighbours, QuantilesQuestion
from truebin._quantiles.values import quantiles_of, statistic_of
from truebin._storage.statistics import STATISTICS, densities
from truebin._storage.storage import COUNT, Storage


class Deferred(ABC):
    """Fills of a `Histogram` whose cells are still on the device that counted them.

    Leaving the cells there lets a fill return without waiting for the device.
    """

    @abstractmethod
    def fetched(self) -> list[Binned]:
        """Waits for the device, and returns partial histograms that hold all the fills.

        The cells on the device are copied, and not cleared.
        """


class Executor(ABC):
    """An executor carries out the steps of one call's plan on the call's arrays.

    `_driver.steps` resolves the axes, and then counts and finishes, locates, or finds quantiles.
    The steps must run through `perform`, or inside a `with` block. The methods from
    `can_add_in_place` on are optional shortcuts for the fills of a `Histogram`.

    The driver only hands one step's result to later steps, so an executor may return a Dask task or
    a tensor in place of an axis or of cells. The default implementations suit executors that bring
    their axes and cells to the host.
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
        """Answers a question about the column numbered `dimension`, in one pass over it."""
        raise NotImplementedError

    def neighbours(self, dimension: int, question: QuantilesQuestion) -> Neighbours:
        """Finds the two values around each quantile of one column, by repeated counts."""
        from truebin._quantiles.narrowing import Narrowing

        slices = self.selection.kept_shape if question.by_slice else ()
        cells = math.prod([*slices, *[axis.size for axis in question.axes]])
        # A size that is not known is None.
        values_per_cell = math.prod([size or math.inf for size in self.shape]) / max(cells, 1)
        data, weights = self.plan.ranked_type(dimension), self.plan.weights
        narrowing = Narrowing.suiting(data, weights, len(question.shares), cells, values_per_cell)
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
        """Makes the axis of one dimension, and reads the data as often as its bins ask."""
        plan = self.plan
        return plan.requests[dimension].resolve(
            plan.types[dimension], partial(self.probe, dimension)
        )

    @abstractmethod
    def count(self, axes: tuple[Any, ...]) -> Any:
        """Counts the points into the storage fields that the plan names.

        The result is a `Binned`, or something that this executor's `finish` takes in its place.
        """

    def count_and_measure(self, axes: tuple[Any, ...]) -> tuple[Binned, dict[int, Extent]] | None:
        """Counts the points, and finds in the same pass the extents that growing axes need.

        The extents are keyed by dimension. The result is None if the executor cannot do both in one
        pass.
        """
        return None

    def fetch(self, counted: Any) -> Binned:
        """Converts the result of `count` to a `Binned` in host memory."""
        return counted  # type: ignore[no-any-return]

    def finish(self, axes: tuple[Any, ...], counted: Any) -> tuple[Any, ...]:
        """Returns the counts, densities or statistics, and then the edges if the call has them."""
        return finished(self.plan, counted)

    def quantiles(self, axes: tuple[Any, ...], counted: Any = None) -> tuple[Any, ...]:
        """Returns the result of `quantile`, or the quantiles among `aggregate`'s statistics.

        Only `aggregate` has `axes`, and it gets one array for each quantile. Its result of `count`,
        `counted`, tells how many values each bin has, which can save a pass.
        """
        plan = self.plan
        data = plan.ranked_type()
        counts = counted.storage[COUNT].ravel() if isinstance(counted, Binned) else None
        question = QuantilesQuestion(plan.call.shares, True, axes, None, counts)
        found = self.neighbours(len(axes), question)  # The ranked column follows the coordinates.
        if axes:
            return tuple([statistic_of(found.only(i), data) for i in range(len(found.shares))])
        return (in_numpy_shape(plan, quantiles_of(found, data), found.shape, len(self.shape)),)

    def locate(self, axis: Any) -> Any:
        """Returns the index of each value's bin."""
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
        """Adds the points directly to the cells of a `Histogram`, and tells whether it did.

        `_core.fill` describes `limits` and `assignments`. After a result of False nothing has
        changed. The caller uses this method only with a plan for which `can_add_in_place` has
        returned True before.
        """
        return False

    def scattered(self, binned: Binned) -> tuple[Array, Storage] | None:
        """Returns the indices of the cells that the points fall into, and what they add to each.

        The result is None unless the points are so few that this is quicker than counting into all
        the cells of `binned`.
        """
        return None

    def repeats(self, deferred: Deferred) -> bool:
        """Adds this fill to `deferred` by repeating the launches of an earlier fill.

        It returns False, and adds nothing, if no earlier fill had the same plan and form of arrays.
        """
        return False

    def defer(self, binned: Binned, deferred: Deferred | None) -> Deferred | None:
        """Counts this fill in the bins of `binned`, and leaves the cells on the device.

        It returns `deferred` with the fill added, or a new `Deferred` if None was given. The result
        is None if the fill cannot be deferred.
        """
        return None


def in_numpy_shape(plan: Plan, quantiles: Any, slices: tuple[int, ...] | None, ndim: int) -> Any:
    """Reshapes an array of quantiles to the shape that `numpy.quantile` returns.

    The first dimension of `quantiles` runs over the requested quantiles. The rest is reshaped to
    `slices`, the shape of the kept dimensions, or left as it is if `slices` is None. `ndim` is the
    number of dimensions of the values, which `keepdims` restores.
    """
    call = plan.call
    if slices is not None or len(call.shares_shape) > 1:
        kept_shape = quantiles.shape[1:] if slices is None else slices
        quantiles = quantiles.reshape(call.shares_shape + kept_shape)
    elif not call.shares_shape:
        quantiles = quantiles[0]
    if not call.keepdims:
        return quantiles[()] if slices == () else quantiles
    index = [slice(None) if dimension in plan.kept else None for dimension in range(ndim)]
    return quantiles[(..., *index)]


def finished(plan: Plan, binned: Binned) -> tuple[Array, ...]:
    """Returns a call's counts, densities or statistics, and its edges, from cells on the host."""
    call, axes = plan.call, binned.axes
    if call.outside == CLAMP and binned.has_flow:
        if call.refuses_nan and np.count_nonzero(binned.missing()):
            raise _errors.nan_in_values(is_time=plan.types[0].time is not None)
        binned = binned.clamped()
    # Plain loops, because a comprehension costs a small call a Python frame.
    edges_of_axes = []
    if call.outside == DROP:
        for axis in axes:
            edges_of_axes.append(binned.slice_edges or axis.edges())
    results = []
    for name in call.statistics:
        results.append(binned.in_bins(STATISTICS[name].finish(binned.storage, plan.types[-1])))
    if not results:
        counts = binned.in_bins(binned.storage[COUNT])
        if call.density:
            counts = densities(counts, [edges.widths() for edges in edges_of_axes])
        results.append(counts if call.dtype is None else converted(counts, np.dtype(call.dtype)))
    for edges in edges_of_axes:
        results.append(edges.values)
    return tuple(results)

"""Turns each step into tasks, so that the results are Dask arrays and nothing is computed yet."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from truebin import _errors
from truebin._arrays import lazy, parameters
from truebin._arrays.libraries import is_lazy
from truebin._arrays.number_type import Array, NumberType
from truebin._axes.axis import Axis, require_within_limit
from truebin._axes.bins import Request
from truebin._axes.probe import Probe, Question
from truebin._binned import Binned
from truebin._executors.dask import cutting, grid
from truebin._executors.dask.grid import Function, Grid
from truebin._executors.dask.passes import Passes
from truebin._executors.executor import finished, in_numpy_shape
from truebin._executors.host import Host
from truebin._plan import Plan
from truebin._quantiles.narrowing import Narrowing
from truebin._quantiles.questions import Neighbours, QuantilesQuestion
from truebin._quantiles.shares import Shares, for_weights
from truebin._quantiles.values import quantiles_of, result_type, statistic_of

# The passes for quantiles are planned for an axis of this many bins, if the data decides its size.
_USUAL_BINS = 256


@dataclass
class _LazyAxis:
    """A grid whose blocks will hold an `Axis`, with what is known of that axis beforehand."""

    blocks: Grid
    size: float  # NaN where the data decides.
    request: Request
    edges_type: np.dtype[Any]
    # Whether each chunk can find its own axis, so that one pass both resolves and counts.
    is_by_chunk: bool = False


class _Answer(NamedTuple):
    """The answer of some chunks to a question, with the question, which can merge answers.

    Both are None in a pass that turned out to be needless.
    """

    question: Question | None
    value: Any

    def merge(self, other: _Answer) -> _Answer:
        if self.question is None:
            return self
        return _Answer(self.question, self.question.merge(self.value, other.value))


class _UnansweredError(Exception):
    """Stops a task's work at the first question that no pass has answered, and carries it."""


class LazyDask(Passes):
    """The executor that only builds task graphs, and returns the results as Dask arrays."""

    def resolve_all(self) -> tuple[_LazyAxis, ...]:
        return tuple(map(self.resolve, range(len(self.plan.requests))))

    def resolve(self, dimension: int) -> _LazyAxis:
        request, data = self.plan.requests[dimension], self.plan.types[dimension]
        edges_type = _declared_edges_type(request, data)
        size = self.plan.sizes[dimension]
        parameter_grids = (self._given(parameter, request, data) for parameter in request.given)
        given = grid.per_block("given", grid.tupled, *parameter_grids)
        passes = request.passes
        narrowing = None
        if shares := request.bins.shares_asked():
            narrowing = self._narrowing(dimension, shares, cells=1)
            passes += narrowing.passes - 1  # The request counts its quantiles as one pass.
        work = partial(_resolved, replace(request, given=()), data, narrowing)
        blocks = self._asking("bins", work, given, dimension, passes, request.by_slice)
        is_by_chunk = request.bins.is_mergeable and passes > 0 and not is_lazy(request.given)
        return _LazyAxis(
            blocks, math.nan if size is None else size, request, edges_type, is_by_chunk
        )

    def _asking(
        self, label: str, work: Function, given: Grid, dimension: int, passes: int, by_slice: bool
    ) -> Grid:
        """Makes tasks for `work(probe, given)`, which may put up to `passes` questions to `probe`.

        Each question needs a pass over the column `dimension`, and may depend on earlier answers.
        So before each pass a task runs `work` from its start with the answers so far, and stops it
        at the first new question. A last task runs `work` to its end.
        """
        merged_along = self.selection.reduced if by_slice else self._dimensions
        answers: list[Grid] = []
        for _ in range(passes):
            question = grid.per_block("question", partial(_next_question, work), given, *answers)
            step = partial(_answer, dimension)
            per_chunk = self._each_chunk("measure", step, question, anew=passes > 1)
            answers.append(grid.merged("answer", _Answer.merge, per_chunk, merged_along))
        return grid.per_block(label, partial(_answered, work), given, *answers)

    def _narrowing(self, dimension: int, shares: int, cells: int) -> Narrowing:
        """Plans the passes that find `shares` quantiles in each of a chunk's `cells`."""
        sizes = [max(chunks) for chunks in self._chunks]
        length = math.inf if math.isnan(sum(sizes)) else math.prod(sizes) / max(cells, 1)
        return Narrowing.suiting(
            self.plan.ranked_type(dimension), self.plan.weights, shares, cells, length
        )

    def quantiles(self, axes: tuple[_LazyAxis, ...], counted: Any = None) -> tuple[da.Array, ...]:
        plan = self.plan
        data = plan.ranked_type()
        shares = plan.call.shares if plan.weights is None else for_weights(plan.call.shares)
        found = self._neighbours(axes, len(shares))
        if axes:  # `aggregate` has an array for each quantile.
            chunks = (*self._kept_chunks, *((axis.size,) for axis in axes))
            dtype = result_type("linear", data)
            tasks = (partial(_statistic, index, data) for index in range(len(shares)))
            return tuple(
                [grid.result("quantile", task, found, chunks=chunks, dtype=dtype) for task in tasks]
            )
        chunks = (*self._kept_chunks, (len(shares),))
        dtype = result_type(shares[0].method if shares else "", data)
        task = partial(_quantiles, data)
        values = grid.result("quantile", task, found, chunks=chunks, dtype=dtype)
        return (in_numpy_shape(plan, da.moveaxis(values, -1, 0), None, len(self.shape)),)

    def _neighbours(self, axes: tuple[_LazyAxis, ...], shares: int) -> Grid:
        """Makes a grid along the kept dimensions, whose blocks will hold `Neighbours`."""
        reduced = self.selection.reduced
        given = grid.per_block("bins", grid.tupled, *(axis.blocks for axis in axes))
        if all(len(self._chunks[dimension]) == 1 for dimension in reduced):
            # Each chunk holds whole slices. The tree only drops the reduced axes, along which there
            # is one block, so `max` is never called.
            return grid.merged("select", max, self._each_chunk("select", _selected, given), reduced)
        sizes = [*map(max, self._kept_chunks), *(axis.size for axis in axes)]
        cells = math.prod([_USUAL_BINS if math.isnan(size) else int(size) for size in sizes])
        narrowing = self._narrowing(len(axes), shares, cells)
        work = partial(_narrowed, narrowing, self.plan.call.shares)
        return self._asking("select", work, given, len(axes), narrowing.passes, by_slice=True)

    def count(self, axes: tuple[_LazyAxis, ...]) -> Grid:
        inputs = (
            grid.constant("bins", axis.request) if axis.is_by_chunk else axis.blocks
            for axis in axes
        )
        slices = self._counted(_count, *inputs)
        if not any(axis.is_by_chunk for axis in axes):
            return slices
        # Each chunk has found its own axes, so that none had to wait in memory for a first pass.
        # The blocks of slices still differ in their axes, and are now moved onto the union of all.
        block_axes = grid.per_block("bins", operator.attrgetter("axes"), slices)
        united = grid.merged("bins", _united, block_axes, block_axes.axes)
        for dimension, axis in enumerate(axes):
            if axis.is_by_chunk:
                axis.blocks = grid.per_block("bins", operator.itemgetter(dimension), united)
        return grid.per_block("sum", Binned.reindex, slices, united)

    def finish(self, axes: tuple[_LazyAxis, ...], counted: Grid) -> tuple[da.Array, ...]:
        plan = self._plan_of_tasks
        found = []
        chunks = (*self._kept_chunks, *((axis.size,) for axis in axes))
        for index, dtype in enumerate(plan.result_types):
            call = plan.call.but(statistics=plan.call.statistics[index : index + 1])
            task = partial(_first_result, replace(plan, call=call))
            found.append(grid.result("histogram", task, counted, chunks=chunks, dtype=dtype))
        if not plan.call.has_edges:
            return tuple(found)
        if axes[0].request.by_slice:
            return *found, self._slice_edges(axes[0], counted)
        return *found, *map(self.edges, axes)

    def locate(self, axis: _LazyAxis) -> Any:
        return self._indices(axis.blocks)

    def edges(self, axis: _LazyAxis) -> da.Array:
        length = axis.size if axis.request.bins.has_labels else axis.size + 1
        chunks = ((length,),)
        task = partial(_edges, axis.edges_type)
        return grid.result("edges", task, axis.blocks, chunks=chunks, dtype=axis.edges_type)

    def _given(self, given: Any, request: Request, data: NumberType) -> Grid:
        """Makes the grid for one parameter of the bins, such as a bound or the edges.

        An array with a bound for each slice is cut like the kept dimensions. Any other parameter
        becomes a single block.
        """
        if not (request.by_slice and parameters.shape_of(given)):
            return grid.constant("given", given)
        if lazy.is_table(given):
            given = given.to_dask_array()
        argument = request.argument
        array = da.asarray(given) if is_lazy(given) else parameters.read(given, data, argument)
        array = cutting.aligned(array, self._kept_chunks, f"a bound in {argument}")
        return Grid(array, self.selection.kept[-array.ndim :])

    def _slice_edges(self, axis: _LazyAxis, counted: Grid) -> da.Array:
        task = partial(_slice_edges, axis.edges_type)
        chunks = (*self._kept_chunks, (axis.size + 1,))
        return grid.result("edges", task, counted, chunks=chunks, dtype=axis.edges_type)


def _answered(work: Function, given: Any, *answers: _Answer) -> Any:
    """Runs `work` with a probe that returns these answers in turn, and then stops it."""
    remaining = iter(answers)

    def probe(question: Question) -> Any:
        if (answer := next(remaining, None)) is None:
            raise _UnansweredError(question)
        return answer.value

    return work(probe, given)


def _next_question(work: Function, given: Any, *answers: _Answer) -> Any:
    """Returns the question that `work` asks after these answers, or None if it needs no more."""
    try:
        _answered(work, given, *answers)
    except _UnansweredError as unanswered:
        return unanswered.args[0]
    return None


def _resolved(
    request: Request, data: NumberType, narrowing: Narrowing | None, probe: Probe, given: Any
) -> Axis:
    """Resolves a request, with `narrowing` to turn a question for quantiles into passes."""

    def with_quantiles(question: Question | QuantilesQuestion) -> Any:
        if narrowing is not None and isinstance(question, QuantilesQuestion):
            return narrowing.neighbours(probe, question)
        return probe(question)

    return replace(request, given=given).resolve(data, with_quantiles)


def _narrowed(narrowing: Narrowing, shares: Shares, probe: Probe, axes: Any) -> Neighbours:
    return narrowing.neighbours(probe, QuantilesQuestion(shares, True, axes))


def _selected(chunk: Host, axes: tuple[Axis, ...]) -> Neighbours:
    return chunk.neighbours(len(axes), QuantilesQuestion(chunk.plan.call.shares, True, axes))


def _answer(dimension: int, chunk: Host, question: Question | None) -> _Answer:
    return _Answer(question, None if question is None else chunk.answer(dimension, question))


def _count(chunk: Host, *inputs: Axis | Request) -> Binned:
    """Counts a chunk. Where it gets a request in place of an axis, the chunk's data resolves it."""
    axes = []
    for dimension, axis in enumerate(inputs):
        if isinstance(axis, Request):
            axis = axis.resolve(chunk.plan.types[dimension], partial(chunk.answer, dimension))
        axes.append(axis)
    return chunk.count(tuple(axes))


def _united(first: Sequence[Axis], second: Sequence[Axis]) -> tuple[Axis, ...]:
    axes = tuple(map(Axis.union, first, second))
    require_within_limit(axis.size for axis in axes)
    return axes


def _first_result(plan: Plan, binned: Binned) -> Array:
    return _unmasked(finished(plan, binned)[0])


def _statistic(index: int, data: NumberType, found: Neighbours) -> Array:
    return _unmasked(statistic_of(found.only(index), data))


def _quantiles(data: NumberType, found: Neighbours) -> Array:
    return quantiles_of(found, data).T.reshape(*found.shape, len(found.shares))


def _unmasked(found: Array) -> Array:
    if np.ma.isMaskedArray(found):
        raise _errors.extremes_would_round("a Dask array has declared its type already")
    return found


def _declared_edges_type(request: Request, data: NumberType) -> np.dtype[Any]:
    """Returns the type that the Dask array of the edges declares before they are computed.

    Float edges that are not known yet are float64, since float32 might round two of them together.
    """
    usual = request.edges_type(data)
    is_known = request.is_known and not request.by_slice
    return np.dtype(np.float64) if usual.kind == "f" and not is_known else usual


def _edges(dtype: np.dtype[Any], axis: Axis) -> Array:
    return axis.edges().values.astype(dtype, copy=False)


def _slice_edges(dtype: np.dtype[Any], binned: Binned) -> Array:
    assert binned.slice_edges is not None
    return binned.slice_edges.values.astype(dtype, copy=False)

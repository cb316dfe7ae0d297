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
from truebin._executors.executor import finished, shaped
from truebin._executors.host import Host
from truebin._plan import Plan
from truebin._quantiles.narrowing import Narrowing
from truebin._quantiles.questions import Neighbours, QuantilesQuestion
from truebin._quantiles.shares import Shares, for_weights
from truebin._quantiles.values import quantiles_of, result_type, statistic_of

_USUAL_BINS = 256  # What sizes the passes of quantiles, while the data has yet to decide the bins.


@dataclass
class _LazyAxis:
    """A lazy axis is a grid of blocks that will hold an `Axis`, and what is known of it now."""

    blocks: Grid
    size: float  # NaN where the data decides.
    request: Request
    edges_type: np.dtype[Any]
    # Whether each chunk can find its own axis, so that one pass both resolves and counts.
    is_by_chunk: bool = False


class _Answer(NamedTuple):
    """An answer for some chunks, with its question. Both are None if nothing more was asked."""

    question: Question | None
    value: Any

    def merge(self, other: _Answer) -> _Answer:
        question = self.question
        return (
            self if question is None else _Answer(question, question.merge(self.value, other.value))
        )


class _UnansweredError(Exception):
    """This stops the work of a task, when it asks a question that needs another pass."""


class LazyDask(Passes):
    def resolve_all(self) -> tuple[_LazyAxis, ...]:
        return tuple(map(self.resolve, range(len(self.plan.requests))))

    def resolve(self, dimension: int) -> _LazyAxis:
        request, data = self.plan.requests[dimension], self.plan.types[dimension]
        edges_type, size = _declared_edges_type(request, data), self.plan.sizes[dimension]
        given = grid.per_block(
            "given", grid.tupled, *(self._given(x, request, data) for x in request.given)
        )
        passes, narrowing = request.passes, None
        if shares := request.bins.shares_asked():
            narrowing = self._narrowing(dimension, shares, cells=1)
            passes += narrowing.passes - 1
        work = partial(_resolved, replace(request, given=()), data, narrowing)
        blocks = self._asking("bins", work, given, dimension, passes, request.by_slice)
        is_by_chunk = request.bins.is_mergeable and passes > 0 and not is_lazy(request.given)
        return _LazyAxis(
            blocks, math.nan if size is None else size, request, edges_type, is_by_chunk
        )

    def _asking(
        self, label: str, work: Function, given: Grid, dimension: int, passes: int, by_slice: bool
    ) -> Grid:
        """Makes tasks for `work(probe, given)`, and a pass for each question that it may ask.

        A task finds the next question by doing the work as far as the earlier answers take it.
        """
        merged_along = self.selection.reduced if by_slice else self._dimensions
        answers: list[Grid] = []
        for _ in range(passes):
            question = grid.per_block("question", partial(_next_question, work), given, *answers)
            each = self._each_chunk(
                "measure", partial(_answer, dimension), question, anew=passes > 1
            )
            answers.append(grid.merged("answer", _Answer.merge, each, merged_along))
        return grid.per_block(label, partial(_answered, work), given, *answers)

    def _narrowing(self, dimension: int, shares: int, cells: int) -> Narrowing:
        sizes = [max(chunks) for chunks in self._chunks]
        length = math.inf if math.isnan(sum(sizes)) else math.prod(sizes) / max(cells, 1)
        return Narrowing.suiting(
            self.plan.ranked_type(dimension), self.plan.weights, shares, cells, length
        )

    def quantiles(self, axes: tuple[_LazyAxis, ...], counted: Any = None) -> tuple[da.Array, ...]:
        plan, data, reduced = self.plan, self.plan.ranked_type(), self.selection.reduced
        shares = plan.call.shares if plan.weights is None else for_weights(plan.call.shares)
        given = grid.per_block("bins", grid.tupled, *(axis.blocks for axis in axes))
        if all(len(self._chunks[one]) == 1 for one in reduced):  # Each chunk has whole slices.
            found = grid.merged(
                "select", max, self._each_chunk("select", _selected, given), reduced
            )
        else:
            sizes = [*map(max, self._kept_chunks), *(axis.size for axis in axes)]
            cells = math.prod([_USUAL_BINS if math.isnan(size) else int(size) for size in sizes])
            narrowing = self._narrowing(len(axes), len(shares), cells)
            work = partial(_narrowed, narrowing, plan.call.shares)
            found = self._asking("select", work, given, len(axes), narrowing.passes, by_slice=True)
        if axes:
            chunks, dtype = (
                (*self._kept_chunks, *((x.size,) for x in axes)),
                result_type("linear", data),
            )
            tasks = (partial(_statistic, index, data) for index in range(len(shares)))
            return tuple(
                [grid.result("quantile", x, found, chunks=chunks, dtype=dtype) for x in tasks]
            )
        chunks, dtype = (
            (*self._kept_chunks, (len(shares),)),
            result_type(shares[0].method if shares else "", data),
        )
        values = grid.result(
            "quantile", partial(_quantiles, data), found, chunks=chunks, dtype=dtype
        )
        return (shaped(plan, da.moveaxis(values, -1, 0), None, len(self.shape)),)

    def count(self, axes: tuple[_LazyAxis, ...]) -> Grid:
        inputs = (grid.constant("bins", x.request) if x.is_by_chunk else x.blocks for x in axes)
        slices = self._counted(_count, *inputs)
        if not any(axis.is_by_chunk for axis in axes):
            return slices
        # Each block of slices has axes of its own so far. No chunk has waited in memory for them.
        own = grid.per_block("bins", operator.attrgetter("axes"), slices)
        united = grid.merged("bins", _united, own, own.axes)
        for dimension, axis in enumerate(axes):
            if axis.is_by_chunk:
                axis.blocks = grid.per_block("bins", operator.itemgetter(dimension), united)
        return grid.per_block("sum", Binned.reindex, slices, united)

    def finish(self, axes: tuple[_LazyAxis, ...], counted: Grid) -> tuple[da.Array, ...]:
        plan, found = self._plan_of_tasks, []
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
        chunks = ((axis.size + (not axis.request.bins.has_labels),),)
        task = partial(_edges, axis.edges_type)
        return grid.result("edges", task, axis.blocks, chunks=chunks, dtype=axis.edges_type)

    def _given(self, given: Any, request: Request, data: NumberType) -> Grid:
        """Cuts a bound for each slice like the kept dimensions. All else is one block."""
        if not (request.by_slice and parameters.shape_of(given)):
            return grid.constant("given", given)
        if lazy.is_table(given):
            given = given.to_dask_array()
        argument = request.argument
        array = da.asarray(given) if is_lazy(given) else parameters.read(given, data, argument)
        array = cutting.aligned(array, self._kept_chunks, f"a bound in {argument}")
        return Grid(array, self.selection.kept[-array.ndim :])

    def _slice_edges(self, axis: _LazyAxis, counted: Grid) -> da.Array:
        task, chunks = (
            partial(_slice_edges, axis.edges_type),
            (*self._kept_chunks, (axis.size + 1,)),
        )
        return grid.result("edges", task, counted, chunks=chunks, dtype=axis.edges_type)


def _answered(work: Function, given: Any, *answers: _Answer) -> Any:
    remaining = iter(answers)

    def probe(question: Question) -> Any:
        if (answer := next(remaining, None)) is None:
            raise _UnansweredError(question)
        return answer.value

    return work(probe, given)


def _next_question(work: Function, given: Any, *answers: _Answer) -> Any:
    try:
        _answered(work, given, *answers)
    except _UnansweredError as unanswered:
        return unanswered.args[0]
    return None


def _resolved(
    request: Request, data: NumberType, narrowing: Narrowing | None, probe: Probe, given: Any
) -> Axis:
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
    """Counts a chunk. It resolves by itself the dimensions for which it is given a request."""
    axes = [
        one.resolve(chunk.plan.types[dimension], partial(chunk.answer, dimension))
        if isinstance(one, Request)
        else one
        for dimension, one in enumerate(inputs)
    ]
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
    """Takes float64 for float edges that are not known yet, since float32 may not part them."""
    usual = request.edges_type(data)
    is_known = request.is_known and not request.by_slice
    return np.dtype(np.float64) if usual.kind == "f" and not is_known else usual


def _edges(dtype: np.dtype[Any], axis: Axis) -> Array:
    return axis.edges().values.astype(dtype, copy=False)


def _slice_edges(dtype: np.dtype[Any], binned: Binned) -> Array:
    assert binned.slice_edges is not None
    return binned.slice_edges.values.astype(dtype, copy=False)

"""Computes each pass over Dask's arrays at once, for a fill or a result that must be in memory."""

# mypy: allow-untyped-calls
from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from truebin._axes.axis import Axis, Place
from truebin._axes.probe import Question, narrowed
from truebin._binned import Binned
from truebin._executors import merging
from truebin._executors.dask import grid
from truebin._executors.dask.grid import Grid
from truebin._executors.dask.passes import Passes
from truebin._executors.host import Host


class EagerDask(Passes):
    """The executor that builds a task graph for each step, and computes it right away."""

    def answer(self, dimension: int, question: Question) -> Any:
        questions = grid.constant("question", question)
        if question.by_slice:
            for_block = partial(narrowed, shape=self.selection.kept_shape)
            questions = grid.per_block("question", for_block, questions, self._places())
        per_chunk = self._each_chunk("measure", partial(_answer, dimension), questions)
        merged_along = self.selection.reduced if question.by_slice else self._dimensions
        answers = grid.merged("answer", question.merge, per_chunk, merged_along)
        data = self.plan.types[dimension]
        return self._computed(answers, partial(merging.answers, question=question, data=data))

    def count(self, axes: tuple[Axis, ...]) -> Binned:
        for_block = partial(_axes_at, self.selection.kept_shape)
        block_axes = grid.per_block("bins", for_block, grid.constant("bins", axes), self._places())
        merge = partial(merging.counts, axes=axes, count_type=self.selection.count_type)
        return self._computed(self._counted(Host.count, block_axes), merge)  # type: ignore[no-any-return]

    def locate(self, axis: Axis) -> Any:
        return self._indices(grid.constant("bins", axis)).compute()

    def _places(self) -> Grid:
        """Makes a grid along the kept dimensions, whose blocks hold the index of their slices."""
        pairs = zip(self.selection.kept, self._kept_chunks, strict=True)
        indices = [
            Grid(da.arange(sum(chunks), chunks=(chunks,)), (axis,)) for axis, chunks in pairs
        ]
        return grid.per_block("place", np.ix_, *indices)

    def _computed(self, blocks: Grid, merge: Callable[..., Any]) -> Any:
        """Computes a grid, and returns its only block or the result of `merge`.

        If the blocks lie along kept dimensions, `merge` gets them all, each with its place.
        """
        if not blocks.axes:
            return grid.boxed(blocks).compute().item()
        placed = grid.per_block("place", _placed, self._places(), blocks)
        listed = grid.boxed(grid.merged("gather", operator.add, placed, placed.axes))
        return merge(listed.compute().item(), shape=self.selection.kept_shape)


def _answer(dimension: int, chunk: Host, question: Question) -> Any:
    return chunk.answer(dimension, question)


def _axes_at(shape: tuple[int, ...], axes: tuple[Axis, ...], place: Place) -> tuple[Axis, ...]:
    return tuple([axis.at(place, shape) for axis in axes]) if place else axes


def _placed(place: Place, block: object) -> list[tuple[Place, object]]:
    return [(place, block)]

"""Makes passes over the chunks of a selection, in which each task runs the host's executor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from truebin._arrays.number_type import Array
from truebin._arrays.selection import Selection
from truebin._axes.axis import Axis
from truebin._binned import Binned
from truebin._executors.dask import cutting, grid
from truebin._executors.dask.chunks import ChunkReader
from truebin._executors.dask.grid import Grid
from truebin._executors.executor import Executor
from truebin._executors.host import Host
from truebin._plan import Plan

_MOST_BYTES_HELD = 2**28  # Larger inputs are computed anew for each of several passes.


class Passes(Executor):
    """The base class of the lazy and the eager executor for Dask, which builds their passes."""

    def __init__(self, plan: Plan, selection: Selection) -> None:
        super().__init__(plan, selection)
        # Tasks use one thread by default, since Dask already runs a task on each core. Their plan
        # has no requests: those may hold lazy arrays, and so reach the tasks as blocks.
        call = plan.call.but(requests=(), threads=plan.call.threads or 1)
        self._plan_of_tasks = replace(plan, call=call, requests=(), axes=())
        self._chunks, self._grids, self._reader = cutting.cut(selection, plan.call)
        self._dimensions = tuple(range(len(self._chunks)))
        self._kept_chunks = tuple(self._chunks[dimension] for dimension in selection.kept)

    def _each_chunk(
        self, label: str, step: Callable[..., Any], *inputs: Grid, anew: bool = False
    ) -> Grid:
        """Makes a task for each chunk, which calls `step(executor, *blocks)`.

        The executor is the `Host` for the chunk, and there is one block of each of the `inputs`.
        With `anew`, large arrays are computed once more after the first input is ready, so that no
        chunk has to wait in memory from an earlier pass.
        """
        task = partial(_on_chunk, step, self._plan_of_tasks, self._reader, len(inputs))
        operands = self._grids
        if anew and sum(operand.array.nbytes for operand in operands) > _MOST_BYTES_HELD:
            operands = grid.repeated_after(operands, inputs[0])
        return grid.over_chunks(label, task, self._dimensions, *inputs, *operands)

    def _counted(self, step: Callable[..., Binned], *inputs: Grid) -> Grid:
        """Counts each chunk, and merges the histograms of the same slices in a tree."""
        partials = self._each_chunk("count", step, *inputs)
        return grid.merged("sum", Binned.merge, partials, self.selection.reduced)

    def _indices(self, axis: Grid) -> Any:
        """Returns a Dask array of the index of each value's bin."""
        indices = self._each_chunk("locate", _locate, axis).array
        return grid.as_array(indices.dask, indices.name, self._chunks, *self.plan.result_types)


def _on_chunk(
    step: Callable[..., Any], plan: Plan, reader: ChunkReader, input_count: int, *blocks: Any
) -> Any:
    """Runs one task of a pass. The first blocks go to `step`, and the others are the chunk."""
    chunk = Host(plan, reader.select(plan.call, blocks[input_count:]))
    return step(chunk, *blocks[:input_count])


def _locate(chunk: Host, axis: Axis) -> Array:
    return chunk.locate(axis)

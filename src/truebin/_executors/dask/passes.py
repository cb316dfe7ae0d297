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

_MOST_BYTES_HELD = 2**28


class Passes(Executor):
    """This is what the lazy and the eager executor for Dask share."""

    def __init__(self, plan: Plan, selection: Selection) -> None:
        super().__init__(plan, selection)
        # Dask already runs a task on each core. Requests may be lazy, and so travel as blocks.
        call = plan.call.but(requests=(), threads=plan.call.threads or 1)
        self._plan_of_tasks = replace(plan, call=call, requests=(), axes=())
        self._chunks, self._grids, self._reader = cutting.cut(selection, plan.call)
        self._dimensions = tuple(range(len(self._chunks)))
        self._kept_chunks = tuple(self._chunks[one] for one in selection.kept)

    def _each_chunk(
        self, label: str, step: Callable[..., Any], *inputs: Grid, anew: bool = False
    ) -> Grid:
        """Makes tasks that call `step` with a chunk's executor, and a block of each input.

        With `anew`, large arrays are computed once more after the first input, so that no chunk of
        an earlier pass has to wait in memory.
        """
        task, grids = (
            partial(_on_chunk, step, self._plan_of_tasks, self._reader, len(inputs)),
            self._grids,
        )
        if anew and sum(one.array.nbytes for one in grids) > _MOST_BYTES_HELD:
            grids = grid.repeated_after(grids, inputs[0])
        return grid.over_chunks(label, task, self._dimensions, *inputs, *grids)

    def _counted(self, step: Callable[..., Binned], *inputs: Grid) -> Grid:
        """Counts each chunk, and merges the chunks of the same slices in a tree."""
        each = self._each_chunk("count", step, *inputs)
        return grid.merged("sum", Binned.merge, each, self.selection.reduced)

    def _indices(self, axis: Grid) -> Any:
        indices = self._each_chunk("locate", _locate, axis).array
        return grid.as_array(indices.dask, indices.name, self._chunks, *self.plan.result_types)


def _on_chunk(
    step: Callable[..., Any], plan: Plan, reader: ChunkReader, inputs: int, *blocks: Any
) -> Any:
    return step(Host(plan, reader.select(plan.call, blocks[inputs:])), *blocks[:inputs])


def _locate(chunk: Host, axis: Axis) -> Array:
    return chunk.locate(axis)

"""Builds Dask task graphs over grids of blocks.

A block is a chunk of an input array, or any Python object that a task computes from chunks, such as
a partial histogram. The `label` that these functions take only names the tasks.
"""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial, reduce
from itertools import chain, product
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.graph_manipulation import bind
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef

from truebin._arrays.libraries import is_lazy
from truebin._float_mode import with_subnormals

Chunks: TypeAlias = tuple[tuple[float, ...], ...]  # NaN for a size that is not known.
Function: TypeAlias = Callable[..., Any]

_FAN_IN = 8  # The most blocks that one task of a tree merges.


class Grid(NamedTuple):
    """The blocks of a Dask array, with the axes of the call's values along which they lie.

    A grid with a single block along an axis, or without that axis, is broadcast along it.
    """

    array: da.Array
    axes: tuple[int, ...]

    def block_at(self, position: Mapping[int, int]) -> TaskRef:
        """Refers to one block. `position` maps each axis of the values to a block's index."""
        along = zip(self.axes, self.array.numblocks, strict=True)
        index = [position[axis] if blocks > 1 else 0 for axis, blocks in along]
        return TaskRef((self.array.name, *index))


def constant(label: str, value: Any) -> Grid:
    """Makes a grid of one block that holds `value`, with any Dask collection in it computed."""
    if not is_lazy(value):
        name = _name(label, value)
        return _grid(name, {(name,): DataNode((name,), deepcopy(value))}, [], {})
    if isinstance(value, list | tuple):
        return per_block(label, tupled, *(constant(label, item) for item in value))
    # dask.delayed would do this too, but under a new name each time, and not for dataframes.
    is_of_frame = type(value).__module__.startswith("dask.dataframe")
    collection = value.simplify() if is_of_frame else value
    keys = collection.__dask_keys__()
    finalize, arguments = collection.__dask_postcompute__()
    name = _name(label, keys)
    layer: dict[Any, Any] = {(name,): Task((name,), finalize, _references(keys), *arguments)}
    # Dask would name a dataframe's layer by a memory address, which a later object may reuse.
    if is_of_frame:
        layer.update(collection.__dask_graph__())
    graph = HighLevelGraph.from_collections(name, layer, [] if is_of_frame else [collection])
    return Grid(as_array(graph, name, (), np.dtype(object)), ())


def tupled(*blocks: object) -> tuple[object, ...]:
    return blocks


def over_chunks(label: str, function: Function, axes: tuple[int, ...], *grids: Grid) -> Grid:
    """Makes a pass over the data: a task for each chunk, which takes one block of each grid.

    Dask fuses these tasks with the tasks that produce the chunks.
    """
    meta = np.empty((0,) * len(axes), object)
    name = _name(label, function, axes, *map(_identity, grids))
    uncut = dict.fromkeys(set(axes) - _numblocks(grids).keys(), 1)  # The columns of a dataframe.
    options = {"name": name, "align_arrays": False, "meta": meta, "new_axes": uncut}
    arrays_and_axes = chain.from_iterable(grids)
    return Grid(da.blockwise(partial(_run, function), axes, *arrays_and_axes, **options), axes)


def repeated_after(grids: Sequence[Grid], earlier: Grid) -> list[Grid]:
    """Copies the tasks of some grids, such that none of the copies starts before `earlier` ends."""
    arrays = bind([grid.array for grid in grids], earlier.array, seed=earlier.array.name)
    return [Grid(array, grid.axes) for array, grid in zip(arrays, grids, strict=True)]


def per_block(label: str, function: Function, *grids: Grid) -> Grid:
    """Makes a task for each position, which calls `function` with one block of each grid.

    Unlike the tasks of `over_chunks`, these are not fused into the tasks that use their results,
    and so run only once.
    """
    name, layer, numblocks = _layer(label, function, grids, new_axes=0)
    return _grid(name, layer, grids, numblocks)


def result(label: str, function: Function, *grids: Grid, chunks: Chunks, dtype: Any) -> da.Array:
    """Does what `per_block` does, but returns a Dask array with these chunks and this type.

    The array's first axes are those of the grids. Any further axis has a single chunk.
    """
    new_axes = len(chunks) - len(_numblocks(grids))
    name, layer, _ = _layer(label, function, grids, new_axes)
    return as_array(_graph(name, layer, grids), name, chunks, dtype)


def boxed(grid: Grid) -> da.Array:
    """Wraps the only block of a grid in a 0-d Dask array of objects, which can be computed."""
    return result("box", _box, grid, chunks=(), dtype=np.dtype(object))


def as_array(graph: HighLevelGraph, name: str, chunks: Chunks, dtype: Any) -> da.Array:
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def merged(label: str, join: Function, grid: Grid, axes: Sequence[int]) -> Grid:
    """Merges the blocks along `axes` in a tree of calls to `join`.

    The order is fixed, so that float sums are reproducible. `join` must not write to its two
    arguments, because Dask runs the tasks of a lost worker again on the same objects.
    """
    numblocks = _numblocks([grid])
    kept = {axis: n for axis, n in numblocks.items() if axis not in axes}
    within = _positions({axis: numblocks[axis] for axis in axes})
    name = _name(label, join, _identity(grid), axes)
    join_all = partial(_joined, join)
    layer: dict[Any, Task] = {}
    for position in _positions(kept):
        parts = [grid.block_at(position | inner) for inner in within]
        while len(parts) > _FAN_IN:
            groups = [parts[start : start + _FAN_IN] for start in range(0, len(parts), _FAN_IN)]
            parts = []
            for group in groups:
                branch = (f"partial-{name}", len(layer))
                layer[branch] = Task(branch, join_all, *group)
                parts.append(TaskRef(branch))
        root = (name, *position.values())
        layer[root] = Task(root, join_all, *parts)
    return _grid(name, layer, [grid], kept)


@with_subnormals
def _run(function: Function, *blocks: object) -> object:
    """Runs a task with subnormal numbers on, since other tasks may have left them flushed."""
    return function(*blocks)


@with_subnormals
def _joined(join: Function, *parts: object) -> object:
    return reduce(join, parts)


def _box(block: object) -> np.ndarray[Any, Any]:
    box = np.empty((), object)
    box[()] = block
    return box


def _references(keys: Any) -> List | TaskRef:
    """Converts Dask's nested lists of keys to the same nesting of task references."""
    return List(*map(_references, keys)) if isinstance(keys, list) else TaskRef(keys)


def _layer(
    label: str, function: Function, grids: Sequence[Grid], new_axes: int
) -> tuple[str, dict[Any, Task], dict[int, int]]:
    """Makes a task for each position. Returns their name, the tasks, and the blocks per axis."""
    name = _name(label, function, new_axes, *map(_identity, grids))
    numblocks = _numblocks(grids)
    task = partial(_run, function)
    layer = {}
    for position in _positions(numblocks):
        key = (name, *position.values(), *[0] * new_axes)
        layer[key] = Task(key, task, *(grid.block_at(position) for grid in grids))
    return name, layer, numblocks


def _numblocks(grids: Sequence[Grid]) -> dict[int, int]:
    """Maps each axis of the grids, in ascending order, to its largest number of blocks."""
    pairs = (zip(grid.axes, grid.array.numblocks, strict=True) for grid in grids)
    return dict(sorted(chain.from_iterable(pairs)))  # The largest number comes last, and stays.


def _positions(numblocks: Mapping[int, int]) -> list[dict[int, int]]:
    indices = product(*map(range, numblocks.values()))
    return [dict(zip(numblocks, index, strict=True)) for index in indices]


def _identity(grid: Grid) -> object:
    return grid.array.name, grid.axes


def _name(label: str, *inputs: object) -> str:
    return f"truebin-{label}-{tokenize(*inputs)}"


def _graph(name: str, layer: Mapping[Any, Any], grids: Sequence[Grid]) -> HighLevelGraph:
    inputs: list[Any] = [grid.array for grid in grids]
    return HighLevelGraph.from_collections(name, layer, inputs)


def _grid(
    name: str, layer: Mapping[Any, Any], grids: Sequence[Grid], numblocks: Mapping[int, int]
) -> Grid:
    chunks = tuple((1,) * n for n in numblocks.values())
    array = as_array(_graph(name, layer, grids), name, chunks, np.dtype(object))
    return Grid(array, tuple(numblocks))

"""Turns the arrays of a call into grids of blocks, all cut at the same places."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from truebin import _errors
from truebin._arrays import coded, lazy
from truebin._arrays.column import DASK, Column, Foreign
from truebin._arrays.number_type import Array
from truebin._arrays.selection import Selection
from truebin._call import QUANTILES, Call
from truebin._executors.dask.chunks import BlockReader, ChunkReader
from truebin._executors.dask.grid import Chunks, Grid, as_array, tupled


def cut(selection: Selection, call: Call) -> tuple[Chunks, list[Grid], ChunkReader]:
    """Returns the chunks of the values, a grid for each operand, and the reader of their blocks."""
    columns = dict(zip(call.arguments, selection.columns, strict=True))
    for name, optional in (("weights", selection.weights), ("where", selection.where)):
        if optional is not None:
            columns[name] = optional
    arrays = {name: _array_of(column, name) for name, column in columns.items()}
    tables = {name: array for name, array in arrays.items() if lazy.is_table(array)}
    partitions: Any = _partitions_of(tables) if tables else None

    def chunks_of(name: str) -> Chunks:
        if name not in tables:
            return arrays[name].chunks  # type: ignore[no-any-return]
        return (*partitions.chunks, *((size,) for size in columns[name].shape[1:]))

    def chunks_along(axis: int) -> tuple[float, ...]:
        """Returns the chunks of the first lazy array that spans an axis, counted from the end."""
        size = selection.shape[axis]
        for name, column in columns.items():
            has_axis = len(column.shape) >= -axis
            if column.place == DASK and has_axis and column.shape[axis] in (size, None):
                return chunks_of(name)[axis]
        return (size,)

    chunks = tuple(map(chunks_along, range(-len(selection.shape), 0)))
    if call.result == QUANTILES and not tables:
        chunks = _with_whole_slices(chunks, selection.reduced)
    grids, readers = [], []
    for name, column in columns.items():
        first_axis = len(chunks) - len(column.shape)
        if name in tables:
            _require_same_cuts(chunks_of(name), chunks[first_axis:], name)
            grids.append(Grid(partitions, (first_axis,)))
        else:
            array = aligned(arrays[name], chunks, name)
            grids.append(Grid(array, tuple(range(first_axis, len(chunks)))))
        pick = list(tables).index(name) if name in tables and len(tables) > 1 else None
        sizes = zip(column.shape, selection.shape[first_axis:], strict=True)
        is_broadcast = tuple(size == 1 and whole != 1 for size, whole in sizes)
        readers.append(BlockReader(name, column.type._replace(unit=None), pick, is_broadcast))
    return chunks, grids, ChunkReader(tuple(readers), selection.reduced, call.pairs_by_position)


def _with_whole_slices(chunks: Chunks, reduced: tuple[int, ...]) -> Chunks:
    """Returns chunks that each hold whole slices, if a slice is no larger than a chunk.

    The quantiles of whole slices are found within one task, while slices that span chunks need
    several passes.
    """
    shape = tuple(map(sum, chunks))
    largest = math.prod(map(max, chunks))
    is_whole = all(len(chunks[axis]) == 1 for axis in reduced)
    if is_whole or not 0 < math.prod([shape[axis] for axis in reduced]) <= largest or 0 in shape:
        return chunks
    wanted = tuple([-1 if axis in reduced else "auto" for axis in range(len(shape))])
    return da.core.normalize_chunks(wanted, shape, limit=largest, dtype=np.dtype(np.uint8))  # type: ignore[no-any-return]


def aligned(array: da.Array | Array, chunks: Chunks, argument: str) -> Any:
    """Returns `array` as a Dask array that is cut like the last axes of `chunks`.

    An axis of length 1 is left to broadcast.
    """
    if isinstance(array, da.Array):
        current = array.chunks
    else:
        current = tuple((size,) for size in array.shape)
    last_chunks = chunks[len(chunks) - array.ndim :]
    cuts: list[tuple[float, ...]] = []
    for size, has, wanted in zip(array.shape, current, last_chunks, strict=True):
        if size == sum(wanted):
            cuts.append(wanted)
        elif size == 1:
            cuts.append((1,))
        elif not math.isnan(size + sum(wanted)):
            raise _errors.shapes_differ(argument, array.shape, tuple(map(sum, chunks)))
        else:  # A size is unknown, so only the number of chunks can be checked.
            _require_same_cuts((has,), (wanted,), argument)
            cuts.append(has)
    if isinstance(array, da.Array) and array.size == 0 and current != tuple(cuts):
        array = np.empty(array.shape, array.dtype)  # Dask does not rechunk an empty array.
    if not isinstance(array, da.Array):
        return da.from_array(array, tuple(cuts), asarray=False)
    changed = {axis: cut for axis, cut in enumerate(cuts) if cut != current[axis]}
    return array.rechunk(changed) if changed else array


def _require_same_cuts(current: Chunks, chunks: Chunks, argument: str) -> None:
    for has, wanted in zip(current, chunks, strict=True):
        if len(has) != len(wanted):
            raise ValueError(
                f"{argument} has {len(has)} chunks along an axis where the values have "
                f"{len(wanted)}, and their sizes are unknown; take both from one dataframe, or "
                "find the sizes with compute_chunk_sizes() or to_dask_array(lengths=True)"
            )


def _array_of(column: Column, argument: str) -> Any:
    """Returns a lazy column's Dask collection, and any other column as an array to cut up."""
    if isinstance(column, Foreign) and column.place == DASK:
        return column.array
    if column.type.dictionary is not None:
        return coded.decoded(column)
    if column.type.mixed and argument != "weights":
        raise TypeError(f"{argument} has several types, and must be lazy too, as a Dask dataframe")
    values, is_null = column.as_numpy()
    return np.ma.masked_array(values, is_null) if is_null.any() else values


def _partitions_of(tables: Mapping[str, Any]) -> da.Array:
    """Returns a Dask array whose blocks are the tables' partitions, as pandas objects.

    With several tables, each block is a tuple that holds one partition of each.
    """
    (first_name, first), *others = tables.items()
    for name, other in others:
        if other.npartitions != first.npartitions:
            raise ValueError(
                f"{name} has {other.npartitions} partitions, but {first_name} has "
                f"{first.npartitions}; take both from one dataframe"
            )
    if others:
        # As one query, the columns are read once, and a shuffle leaves their rows in one order.
        first = sys.modules["dask.dataframe"].map_partitions(
            tupled,
            *tables.values(),
            meta=(None, object),
            enforce_metadata=False,
            transform_divisions=False,
            align_dataframes=False,
        )
    # Simplifying drops unused columns. Optimising would also regroup each file's partitions.
    query = first.simplify()
    keys = query.__dask_keys__()
    graph = HighLevelGraph.from_collections(keys[0][0], query.__dask_graph__())
    return as_array(graph, keys[0][0], ((math.nan,) * len(keys),), np.dtype(object))

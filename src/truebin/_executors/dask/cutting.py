"""The arrays of a call become grids of blocks, all cut at the same places."""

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
    """Returns the chunks of the values, a grid for each operand, and what reads their blocks."""
    optional = {"weights": selection.weights, "where": selection.where}
    columns = dict(zip(call.arguments, selection.columns, strict=True))
    columns |= {name: one for name, one in optional.items() if one is not None}
    arrays = {name: _array_of(one, name) for name, one in columns.items()}
    tables = {name: one for name, one in arrays.items() if lazy.is_table(one)}
    partitions: Any = _partitions_of(tables) if tables else None

    def chunks_of(name: str) -> Chunks:
        if name not in tables:
            return arrays[name].chunks  # type: ignore[no-any-return]
        return (*partitions.chunks, *((size,) for size in columns[name].shape[1:]))

    def chunks_along(axis: int) -> tuple[float, ...]:
        """Returns the chunks of the first lazy array that spans an axis, counted from the end."""
        size = selection.shape[axis]
        for name, one in columns.items():
            if one.place == DASK and len(one.shape) >= -axis and one.shape[axis] in (size, None):
                return chunks_of(name)[axis]
        return (size,)

    chunks = tuple(map(chunks_along, range(-len(selection.shape), 0)))
    if call.result == QUANTILES and not tables:
        chunks = _with_whole_slices(chunks, selection.reduced)
    grids, readers = [], []
    for name, column in columns.items():
        first = len(chunks) - len(column.shape)
        if name in tables:
            _require_same_cuts(chunks_of(name), chunks[first:], name)
            grids.append(Grid(partitions, (first,)))
        else:
            array = aligned(arrays[name], chunks, name)
            grids.append(Grid(array, tuple(range(first, len(chunks)))))
        pick = list(tables).index(name) if name in tables and len(tables) > 1 else None
        is_broadcast = tuple(
            size == 1 != whole
            for size, whole in zip(column.shape, selection.shape[first:], strict=True)
        )
        readers.append(BlockReader(name, column.type._replace(unit=None), pick, is_broadcast))
    return chunks, grids, ChunkReader(tuple(readers), selection.reduced, call.pairs_by_position)


def _with_whole_slices(chunks: Chunks, reduced: tuple[int, ...]) -> Chunks:
    """Cuts only between slices, if one fits a chunk. Short ones are not worth counting in parts."""
    shape, largest = tuple(map(sum, chunks)), math.prod(map(max, chunks))
    is_whole = all(len(chunks[axis]) == 1 for axis in reduced)
    if is_whole or not 0 < math.prod([shape[axis] for axis in reduced]) <= largest or 0 in shape:
        return chunks
    wanted = tuple([-1 if axis in reduced else "auto" for axis in range(len(shape))])
    return da.core.normalize_chunks(wanted, shape, limit=largest, dtype=np.dtype(np.uint8))  # type: ignore[no-any-return]


def aligned(array: da.Array | Array, chunks: Chunks, argument: str) -> Any:
    """Returns a Dask array with these chunks along its last axes, or one that broadcasts."""
    own = array.chunks if isinstance(array, da.Array) else tuple((size,) for size in array.shape)
    cuts: list[tuple[float, ...]] = []
    for size, has, wanted in zip(array.shape, own, chunks[len(chunks) - array.ndim :], strict=True):
        if size == sum(wanted):
            cuts.append(wanted)
        elif size == 1:
            cuts.append((1,))
        elif not math.isnan(size + sum(wanted)):
            raise _errors.shapes_differ(argument, array.shape, tuple(map(sum, chunks)))
        else:
            _require_same_cuts((has,), (wanted,), argument)
            cuts.append(has)
    if isinstance(array, da.Array) and array.size == 0 and own != tuple(cuts):
        array = np.empty(array.shape, array.dtype)  # Dask declines to rechunk nothing.
    if not isinstance(array, da.Array):
        return da.from_array(array, tuple(cuts), asarray=False)
    changed = {axis: cut for axis, cut in enumerate(cuts) if cut != own[axis]}
    return array.rechunk(changed) if changed else array


def _require_same_cuts(own: Chunks, chunks: Chunks, argument: str) -> None:
    for has, wanted in zip(own, chunks, strict=True):
        if len(has) != len(wanted):
            raise ValueError(
                f"{argument} has {len(has)} chunks along an axis where the values have "
                f"{len(wanted)}, and their sizes are unknown; take both from one dataframe, or "
                "find the sizes with compute_chunk_sizes() or to_dask_array(lengths=True)"
            )


def _array_of(column: Column, argument: str) -> Any:
    if isinstance(column, Foreign) and column.place == DASK:
        return column.array
    if column.type.dictionary is not None:
        return coded.decoded(column)
    if column.type.mixed and argument != "weights":
        raise TypeError(f"{argument} has several types, and must be lazy too, as a Dask dataframe")
    values, is_null = column.as_numpy()
    return np.ma.masked_array(values, is_null) if is_null.any() else values


def _partitions_of(tables: Mapping[str, Any]) -> da.Array:
    """Keeps the blocks as pandas has them, and makes each a tuple if there are several tables."""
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

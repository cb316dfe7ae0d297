"""Turns each of the driver's steps into tasks."""

# mypy: allow-untyped-calls
from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute

from truebin._arrays import lazy, parameters
from truebin._arrays.libraries import is_lazy
from truebin._arrays.number_type import Array, NumberType
from truebin._arrays.selection import Selection
from truebin._bins.kind import Kind
from truebin._executors import host, parts
from truebin._executors.dask import cutting, grid, nesting
from truebin._executors.dask.chunks import ChunkReader
from truebin._executors.dask.grid import Grid
from truebin._executors.executor import Executor, Reduced
from truebin._settings import thread_count
from truebin._spec import KEEP, Spec
from truebin._statistics import Measure, Measured


@dataclass
class _Awaited:
    """Holds the blocks of a resolved kind, and what is known of it before they are computed."""

    blocks: Grid
    count: float  # NaN where the data decides.
    asked: Kind
    data: NumberType
    edges_type: np.dtype[Any]
    is_nested: bool  # Whether each chunk finds bins of its own, which `reduce` then joins.


class Dask(Executor):
    def __init__(self, spec: Spec, selection: Selection) -> None:
        thread_count(None)  # Which raises if the environment is wrong.
        # Dask already runs a task on each core.
        kinds = tuple(Kind(None, absolute=one.absolute) for one in spec.kinds)
        self._spec = replace(spec, kinds=kinds, threads=spec.threads or 1, may_list_cells=False)
        self._selection = selection
        self._chunks, self._grids, self._reader = cutting.cut(selection, spec.arguments)
        self._axes = tuple(range(len(self._chunks)))
        self._kept_chunks = tuple(self._chunks[axis] for axis in selection.kept)

    def measure(self, dimension: int, measure: Measure, by_slice: bool) -> Grid:
        each = self._each_chunk(
            "measure", operator.methodcaller("measure", dimension, measure, by_slice)
        )
        axes = self._selection.reduced if by_slice else self._axes
        extents = grid.merged("extent", Measured.joined, each, axes)
        if self._spec.outside != KEEP or not extents.axes:
            return extents
        data = self._selection.columns[dimension].type
        return self._gathered(extents, partial(parts.joined_extents, data=data, measure=measure))

    def resolve(self, kind: Kind, data: NumberType, measured: Grid | Measured | None) -> _Awaited:
        edges_type = kind.edges_type(data)
        inputs = [measured if isinstance(measured, Grid) else grid.constant("extent", measured)]
        inputs += [self._given(one, kind, data) for one in kind.given]
        blocks = grid.per_block("bins", partial(_resolved, kind.but(given=()), data), *inputs)
        is_nested = kind.nests and isinstance(measured, Grid) and not is_lazy(kind.given)
        count = math.nan if kind.count is None else kind.count
        return _Awaited(blocks, count, kind, data, edges_type, is_nested)

    def reduce(self, kinds: Sequence[_Awaited]) -> Grid:
        if not any(kind.is_nested for kind in kinds):
            blocks = [kind.blocks for kind in kinds]
            is_gathered = self._spec.outside == KEEP and self._selection.kept
            if is_gathered:
                narrowed = partial(_at, self._selection.kept_shape)
                blocks = [grid.per_block("bins", narrowed, blocks[0], self._places())]
            each = self._each_chunk("count", _reduce, *blocks)
            sums = grid.merged("sum", Reduced.joined, each, self._selection.reduced)
            join = partial(parts.joined_cells, sum_type=self._selection.sum_type)
            return self._gathered(sums, join) if is_gathered else sums
        # In one pass, so that no chunk waits in memory for the extent of all.
        asked = (grid.constant("bins", x.asked) if x.is_nested else x.blocks for x in kinds)
        each = self._each_chunk("count", partial(nesting.counted, [x.data for x in kinds]), *asked)
        slices = grid.merged("sum", nesting.joined, each, self._selection.reduced)
        only_bins = grid.per_block("extent", operator.attrgetter("dimensions"), slices)
        bins = grid.merged("extent", nesting.joined_dimensions, only_bins, only_bins.axes)
        for index, kind in enumerate(kinds):
            if kind.is_nested:
                kind.blocks = grid.per_block("bins", partial(nesting.kind_of, index), bins)
        return grid.per_block("sum", nesting.reduced_in, slices, bins)

    def finish(
        self, kinds: Sequence[_Awaited], reduced: Grid, dtypes: Sequence[str]
    ) -> tuple[da.Array, ...]:
        def result(spec: Spec, dtype: str) -> da.Array:
            return grid.result(
                "histogram",
                partial(_finished, spec, [kind.data for kind in kinds], dtype),
                reduced,
                *(kind.blocks for kind in kinds),
                chunks=(*self._kept_chunks, *((kind.count,) for kind in kinds)),
                dtype=np.dtype(dtype),
            )

        specs = [replace(self._spec, statistics=(name,)) for name in self._spec.statistics]
        found = tuple(map(result, specs or [self._spec], dtypes))
        if not self._spec.has_edges:
            return found
        if kinds[0].asked.by_slice:
            return *found, self._edges_of_slices(kinds[0], reduced)
        return *found, *map(self.edges, kinds)

    def locate(self, kind: _Awaited, dtype: str) -> da.Array:
        indices = self._each_chunk("locate", partial(_locate, dtype), kind.blocks).array
        return grid.as_array(indices.dask, indices.name, self._chunks, np.dtype(dtype))

    def edges(self, kind: _Awaited) -> da.Array:
        edges_of = partial(_edges, kind.data)
        chunks = ((kind.count + (not kind.asked.has_labels),),)
        return grid.result("edges", edges_of, kind.blocks, chunks=chunks, dtype=kind.edges_type)

    def fetch(self, results: Any) -> Any:
        """Leaves blocks that lie along kept axes where they are."""
        if isinstance(results, Grid):
            return results if results.axes else self.fetch((results,))[0]
        found = [one.blocks if isinstance(one, _Awaited) else one for one in results]
        arrays = compute(*(grid.boxed(one) if isinstance(one, Grid) else one for one in found))
        pairs = zip(found, arrays, strict=True)
        return tuple(array.item() if isinstance(one, Grid) else array for one, array in pairs)

    def _each_chunk(self, label: str, step: Callable[..., Any], *kinds: Grid) -> Grid:
        task = partial(_on_chunk, step, self._spec, self._reader, len(kinds))
        return grid.over_chunks(label, task, self._axes, *kinds, *self._grids)

    def _places(self) -> Grid:
        """Has a block for each along the kept axes, with the index of its slices among all."""
        pairs = zip(self._selection.kept, self._kept_chunks, strict=True)
        indices = [
            Grid(da.arange(sum(chunks), chunks=(chunks,)), (axis,)) for axis, chunks in pairs
        ]
        return grid.per_block("place", np.ix_, *indices)

    def _gathered(self, blocks: Grid, join: Callable[..., Any]) -> Grid:
        """Makes one block of those along the kept axes, for a `Histogram` to hold."""
        placed = grid.per_block("place", _placed, self._places(), blocks)
        listed = grid.merged("gather", operator.add, placed, placed.axes)
        return grid.per_block("join", partial(join, shape=self._selection.kept_shape), listed)

    def _given(self, given: Any, kind: Kind, data: NumberType) -> Grid:
        """Cuts a bound for each slice like the kept axes. All else is one block."""
        if not (kind.by_slice and parameters.shape_of(given)):
            return grid.constant("given", given)
        if lazy.is_table(given):
            given = given.to_dask_array()
        array = da.asarray(given) if is_lazy(given) else parameters.read(given, data, kind.argument)
        array = cutting.aligned(array, self._kept_chunks, f"a bound in {kind.argument}")
        return Grid(array, self._selection.kept[-array.ndim :])

    def _edges_of_slices(self, kind: _Awaited, reduced: Grid) -> da.Array:
        usual = kind.edges_type
        edges = grid.per_block("edges", partial(_slice_edges, usual), reduced)
        dtype = grid.constant("dtype", usual)
        if usual.itemsize < 8:
            # One slice may need wider edges, and Dask would round them to the first chunk's type.
            own = grid.per_block("dtype", np.result_type, edges)
            dtype = grid.merged("dtype", np.promote_types, own, own.axes)
        chunks = (*self._kept_chunks, (kind.count + 1,))
        return grid.result("edges", np.asarray, edges, dtype, chunks=chunks, dtype=usual)


def _on_chunk(
    step: Callable[..., Any], spec: Spec, reader: ChunkReader, kinds: int, *blocks: Any
) -> Any:
    return step(host.Host(spec, reader.select(blocks[kinds:])), *blocks[:kinds])


def _resolved(blank: Kind, data: NumberType, measured: Measured | None, *given: Any) -> Kind:
    return blank.but(given=given).resolved(data, measured)


def _at(shape: tuple[int, ...], kind: Kind, place: parts.Place) -> Kind:
    return kind.at(place, shape)


def _placed(place: parts.Place, block: object) -> list[tuple[parts.Place, object]]:
    return [(place, block)]


def _reduce(chunk: host.Host, *kinds: Kind) -> Reduced:
    return chunk.reduce(kinds)


def _locate(dtype: str, chunk: host.Host, kind: Kind) -> Array:
    return chunk.locate(kind, dtype)


def _finished(
    spec: Spec, types: list[NumberType], dtype: str, reduced: Reduced, *kinds: Kind
) -> Array:
    return host.finished(spec, types, kinds, reduced, [dtype])[0]


def _edges(data: NumberType, kind: Kind) -> Array:
    return kind.bins(data).edges().values


def _slice_edges(usual: np.dtype[Any], reduced: Reduced) -> Array:
    assert reduced.slice_edges is not None
    edges = reduced.slice_edges.values
    return edges if edges.size else edges.astype(usual)

"""The data of one call, and passes over its chunks."""

# mypy: allow-untyped-calls
from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import dask.array as da

from truebin import _arguments
from truebin._arrays.number_type import NumberType
from truebin._arrays.results import checked_sum
from truebin._arrays.selection import select
from truebin._frameworks.dask import grid, operands
from truebin._frameworks.dask.grid import Chunks, Function, Grid
from truebin._frameworks.dask.reading import Selector, zeros
from truebin._settings import thread_count


class Source(NamedTuple):
    grids: tuple[Grid, ...]  # In the order in which the selector takes their blocks.
    selector: Selector
    chunks: Chunks
    threads: int

    @classmethod
    def of(
        cls,
        coordinates: Mapping[str, Any],
        *,
        weights: object = None,
        where: object = None,
        axis: object = None,
        threads: object = None,
    ) -> Source:
        """Checks all that can be checked without the data."""
        team = thread_count(threads)
        optional = {"weights": weights, "where": where}
        given = {name: one for name, one in optional.items() if one is not None}
        read = operands.read({**coordinates, **given})
        first, *others = read
        if not isinstance(read[first].array, da.Array):
            read[first] = read[first]._replace(array=da.from_array(read[first].array))
        for name in others:
            read[name] = read[name].beside(read[first], may_broadcast=name in given)

        readers = {name: operand.reader for name, operand in read.items()}
        stand_ins = {name: zeros((1,), readers[name].type) for name in (first, *given)}
        select([stand_ins[first]], weights=stand_ins.get("weights"), where=stand_ins.get("where"))
        chunks = read[first].chunks
        selector = Selector(
            tuple(readers[name] for name in coordinates),
            readers.get("weights"),
            readers.get("where"),
            _arguments.reduced_axes(axis, len(chunks)),
        )
        grids = tuple(operand.grid(len(chunks)) for operand in read.values())
        # Dask already runs a task on each core.
        return cls(grids, selector, chunks, 1 if threads is None else team)

    @property
    def types(self) -> tuple[NumberType, ...]:
        return tuple(reader.type for reader in self.selector.coordinates)

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(len(self.chunks)))

    @property
    def kept(self) -> tuple[int, ...]:
        return tuple(axis for axis in self.axes if axis not in self.selector.reduced)

    @property
    def kept_chunks(self) -> Chunks:
        return tuple(self.chunks[axis] for axis in self.kept)

    @property
    def weight_type(self) -> NumberType | None:
        return None if self.selector.weights is None else self.selector.weights.type

    def each_chunk(self, label: str, function: Function, *extra: Grid) -> Grid:
        """`function` gets a block of each extra grid, the chunk's selection, and a thread count."""
        task = partial(_on_selection, function, self.selector, self.threads, len(extra))
        return grid.over_chunks(label, task, self.axes, *extra, *self.grids)

    def summed(self, counts: Grid) -> Grid:
        return grid.merged("sum", checked_sum, counts, self.selector.reduced)


def _on_selection(
    function: Function, selector: Selector, threads: int, extra: int, *blocks: object
) -> object:
    return function(*blocks[:extra], selector.select(blocks[extra:]), threads)

"""Turns each of the driver's steps into a framework's own operations, wherever its tensors are."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arrays import parameters
from truebin._arrays.column import Column, Foreign
from truebin._arrays.number_type import FLOAT64, Array, NumberType, Outline
from truebin._arrays.results import are_rounded_together
from truebin._arrays.selection import Selection
from truebin._axes.probe import Extent
from truebin._call import CLAMP, INDICES, WIDTHS
from truebin._executors.executor import Executor
from truebin._executors.lowered import counts, guesses, keys, locate, sums, tables
from truebin._executors.lowered.locate import Locator, Points
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._executors.lowered.tables import KeyTable
from truebin._plan import Plan


class Lowered(Executor):
    """The lowered executor has a `KeyTable` for each axis.

    A table holds NumPy's arrays where the range is known, and else tensors.
    """

    def __init__(self, ops: Ops, plan: Plan, selection: Selection) -> None:
        super().__init__(plan, selection)
        self._ops, self._call = ops, plan.call
        self._cells: int = math.prod(plan.sizes)
        self._coordinates = tuple(map(self._tensor, selection.columns))
        self._where = None if selection.where is None else self._tensor(selection.where)
        self._locators: tuple[Locator, ...] = ()  # Of the dimensions that have been resolved.

    def _extent(self, dimension: int, by_slice: bool) -> list[Tensor]:
        """Returns the lowest and the highest key. Bins in a graph ask for nothing else."""
        ops, selection, selected = self._ops, self.selection, self._where
        space, values = self._space(selection.columns[dimension].type), self._coordinates[dimension]
        if selection.columns[dimension].shape != selection.shape:
            values = ops.broadcast(values, selection.shape)
        found = keys.keyed(ops, values, space, self._call.absolute).keys
        if space.floats is not None:
            selected = locate.both((found > -space.infinity) & (found < space.infinity), selected)

        def lowest(x: Tensor) -> Tensor:
            x = x if selected is None else ops.where(selected, x, space.highest)
            return ops.lowest(x, selection.reduced if by_slice else None, space.highest)

        return [lowest(found), ~lowest(~found)]

    def resolve_all(self) -> tuple[KeyTable, ...]:
        return tuple(map(self.resolve, range(len(self.plan.requests))))

    def resolve(self, dimension: int) -> KeyTable:
        table, space = self._table(dimension), self._space(self.plan.types[dimension])
        search = locate.Search(table.keys, table.reachable, table.routes, table.keys.shape[-1])
        method = self._guess(dimension, table, space) or search
        size, clamps = self.plan.sizes[dimension], self._call.outside == CLAMP
        self._locators += (Locator(space, self._call.absolute, size, clamps, method),)
        return table

    def count(self, axes: tuple[KeyTable, ...]) -> Tensor:
        """Returns a vector of cells for each slice."""
        ops, selection, points = self._ops, self.selection, self._points
        if selection.weights is not None:
            cells = locate.cells(ops, points, self._cells)
            return sums.exact(
                ops, cells, selection.kept, self._cells, self._tensor(selection.weights)
            )
        return counts.of(ops, points, selection.shape, self._may_refuse_nan)

    def finish(self, axes: tuple[KeyTable, ...], counted: Tensor) -> tuple[Tensor, ...]:
        ops, call = self._ops, self._call
        counted = sums.as_grid(ops, counted, [*self.plan.sizes])
        if call.density:
            wide = ops.cast(counted, ops.available("float64"))
            counted = sums.densities(ops, wide, [ops.as_tensor(table.widths) for table in axes])
        edges = map(self.edges, axes) if call.has_edges else ()
        return self._narrowed(counted, self.plan.result_types[0], "a count"), *edges

    def locate(self, axis: KeyTable) -> Tensor:
        """Returns each point's index among the flattened bins of all dimensions."""
        cells = locate.cells(self._ops, self._points, -1)
        if self._may_refuse_nan:
            self._ops.require(cells >= 0, _errors.nan_in_values())
        return self._narrowed(cells, self.plan.result_types[0], "an index")

    def edges(self, axis: KeyTable) -> Tensor:
        return self._for_each_slice(axis.widths if self._call.result == WIDTHS else axis.edges)

    @property
    def _points(self) -> Points:
        return Points(self._locators, self._coordinates, self._where, self.selection.kept)

    @property
    def _may_refuse_nan(self) -> bool:
        """Such calls clamp and have no mask, so NaN is all that they leave out."""
        return self._call.refuses_nan and self.selection.columns[0].type.is_float

    def _space(self, data: NumberType) -> keys.KeySpace:
        return keys.KeySpace.of(data.magnitudes if self._call.absolute else data)

    def _tensor(self, column: Column) -> Tensor:
        if isinstance(column, Foreign):
            return column.array
        return self._ops.constant(column.as_numpy()[0])

    def _table(self, dimension: int) -> KeyTable:
        request, data = self.plan.requests[dimension], self.plan.types[dimension]
        space, count, given = self._space(data), self.plan.sizes[dimension], request.given
        is_measured = request.passes > 0
        inputs = self._extent(dimension, request.by_slice) if is_measured else []
        inputs += [one.array for one in given if isinstance(one, Foreign)]
        slices = self.selection.kept_shape if request.by_slice else ()
        if slices and not inputs:  # The sizes of the kept dimensions may not be known.
            slices = np.broadcast_shapes((1,) * len(slices), *map(parameters.shape_of, given))
        constants = [... if isinstance(one, Foreign) else one for one in given]
        blank = replace(request, given=())

        def build(*known: Array) -> KeyTable:  # It may outlive the trace, so it holds no tensor.
            arrays = iter(known)
            extent = is_measured and Extent(
                space.numbers(next(arrays)), space.numbers(next(arrays))
            )
            numbers = tuple(next(arrays) if one is ... else one for one in constants)
            axis = replace(blank, given=numbers).resolve(data, lambda _: extent)
            return tables.table_of(axis, space, slices)

        if not any(map(self._ops.is_traced, inputs)):
            return build(*map(self._ops.to_numpy, inputs))
        outlines = [
            Outline((*slices, tables.padded_length(count)), space.dtype),
            Outline(slices, "int32"),
            Outline((*slices, count + 1), self._ops.available(request.edges_type(data).name)),
            Outline((*slices, count), self._ops.available("float64")),
        ]

        def build_in_types(*known: Array) -> tuple[Array, ...]:
            found, reachable, edges, widths, _ = build(*known)
            narrow = edges.astype(outlines[2].dtype)
            if narrow.dtype.kind == "f":
                narrow[are_rounded_together(edges, narrow)] = math.nan
            return found, reachable, narrow, widths

        return KeyTable(*self._ops.on_host(build_in_types, inputs, outlines))

    def _guess(self, dimension: int, table: KeyTable, space: keys.KeySpace) -> guesses.Guess | None:
        count, clamps = self.plan.sizes[dimension], self._call.outside == CLAMP
        is_plain = isinstance(table.keys, np.ndarray) and table.keys.ndim == 1
        if not is_plain or table.routes is not None or table.reachable < count + (not clamps):
            return None
        outer = () if clamps else (table.keys[0, ...], table.keys[count, ...])
        guess = guesses.guess_for(table.keys[:count], outer, space, self._ops.available("float64"))
        if guess is None or self._ops.block is None:
            return guess
        axis, edges = self.plan.axes[dimension], None
        # The compatible rules, which join types, follow no formula.
        if axis is not None and not self.plan.requests[dimension].bins.joins_types:
            edges = axis.thresholds(FLOAT64).edges().values.astype(np.float64)
        return guesses.in_floats(guess, space, edges)

    def _for_each_slice(self, rows: Any) -> Tensor:
        """Leaves a vector that all slices share as it is."""
        ops, rows = self._ops, self._ops.as_tensor(rows)
        if len(rows.shape) == 1:
            return rows
        sizes = ops.sizes(self._coordinates[0])
        return ops.broadcast(rows, [*(sizes[axis] for axis in self.selection.kept), rows.shape[-1]])

    def _narrowed(self, wide: Tensor, dtype: str, what: str) -> Tensor:
        """Converts a result. Where the graph cannot raise, a misfit becomes the lowest number."""
        ops = self._ops
        source, dtype = np.dtype(ops.outline(wide).dtype), ops.available(dtype)
        limits = np.iinfo(dtype) if "int" in dtype else None
        if limits and not ops.can_raise and not self._fits(limits, if_unknown=True):
            raise OverflowError(
                f"{what} may not fit dtype {dtype}, and this graph could not raise an error then"
            )
        narrow = ops.cast(wide, dtype)
        if source == dtype or (limits and self._fits(limits, if_unknown=False)):
            return narrow
        error = OverflowError(f"{what} does not fit dtype {dtype}")
        if source.kind == "f":
            was_finite = abs(wide) < math.inf
            ops.require((abs(narrow) < math.inf) | ~was_finite, error)
        elif "float" in dtype:
            back = ops.cast(narrow, source.name)
            ops.require((back >= wide) & (back <= wide), error)  # In a tf.Graph, == is identity.
        else:
            own, other = np.iinfo(source), np.iinfo(dtype)
            lowest, highest = max(own.min, other.min), min(own.max, other.max)
            fits = (wide >= lowest) & (wide <= highest)
            ops.require(fits, error)
            return narrow if ops.can_raise else ops.cast(ops.where(fits, wide, lowest), dtype)
        return narrow

    def _fits(self, limits: np.iinfo[Any], *, if_unknown: bool) -> bool:
        """Tells whether no values could give too large an index or count.

        `if_unknown` lets weights pass, and takes an unknown size to be below 2**31.
        """
        selection = self.selection
        if self._call.result == INDICES:
            may_be_negative = selection.columns[0].type.is_float or self._call.outside != CLAMP
            return self._cells - 1 <= limits.max and (limits.min < 0 or not may_be_negative)
        if selection.weights is not None:
            return if_unknown
        shape = selection.shape
        sizes: list[Any] = [None] if shape is None else [shape[i] for i in selection.reduced]
        if all(isinstance(size, int) for size in sizes):
            return bool(math.prod(sizes) <= limits.max)
        return if_unknown and limits.max >= 2**31 - 1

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
    """The executor that builds each step from a framework's operations.

    Its axes are `KeyTable`s. A table holds NumPy arrays if its range is known now, and tensors if
    the range is known only when the graph runs.
    """

    def __init__(self, ops: Ops, plan: Plan, selection: Selection) -> None:
        super().__init__(plan, selection)
        self._ops, self._call = ops, plan.call
        self._cells: int = math.prod(plan.sizes)
        self._coordinates = tuple(map(self._tensor, selection.columns))
        self._where = None if selection.where is None else self._tensor(selection.where)
        self._locators: tuple[Locator, ...] = ()  # Of the dimensions that have been resolved.

    def _extent(self, dimension: int, by_slice: bool) -> list[Tensor]:
        """Returns the keys of the lowest and the highest finite value that is selected.

        No bins that a graph can hold ask any other question about the data.
        """
        ops, selection, selected = self._ops, self.selection, self._where
        space = self._space(selection.columns[dimension].type)
        values = self._coordinates[dimension]
        if selection.columns[dimension].shape != selection.shape:
            values = ops.broadcast(values, selection.shape)
        found = keys.keyed(ops, values, space, self._call.absolute).keys
        if space.floats is not None:
            selected = locate.both((found > -space.infinity) & (found < space.infinity), selected)

        def lowest(x: Tensor) -> Tensor:
            x = x if selected is None else ops.where(selected, x, space.highest)
            return ops.lowest(x, selection.reduced if by_slice else None, space.highest)

        return [lowest(found), ~lowest(~found)]  # Inverting the bits reverses the order.

    def resolve_all(self) -> tuple[KeyTable, ...]:
        return tuple(map(self.resolve, range(len(self.plan.requests))))

    def resolve(self, dimension: int) -> KeyTable:
        table = self._table(dimension)
        space = self._space(self.plan.types[dimension])
        search = locate.Search(table.keys, table.reachable, table.routes, table.keys.shape[-1])
        method = self._guess(dimension, table, space) or search
        size = self.plan.sizes[dimension]
        clamps = self._call.outside == CLAMP
        self._locators += (Locator(space, self._call.absolute, size, clamps, method),)
        return table

    def count(self, axes: tuple[KeyTable, ...]) -> Tensor:
        """Returns a vector of cells for each slice."""
        ops, selection, points = self._ops, self.selection, self._points
        if selection.weights is not None:
            cells = locate.cells(ops, points, self._cells)
            weights = self._tensor(selection.weights)
            return sums.exact(ops, cells, selection.kept, self._cells, weights)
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
        """Whether NaN is an error and can occur.

        Such a call clamps and has no mask, so any value that gets no bin is NaN.
        """
        return self._call.refuses_nan and self.selection.columns[0].type.is_float

    def _space(self, data: NumberType) -> keys.KeySpace:
        return keys.KeySpace.of(data.magnitudes if self._call.absolute else data)

    def _tensor(self, column: Column) -> Tensor:
        if isinstance(column, Foreign):
            return column.array
        return self._ops.constant(column.as_numpy()[0])

    def _table(self, dimension: int) -> KeyTable:
        """Builds the table of one dimension on the host: now, or else when the graph runs."""
        request, data = self.plan.requests[dimension], self.plan.types[dimension]
        space, given = self._space(data), request.given
        # The table depends on these tensors: the extent, and the parameters of the bins.
        is_measured = request.passes > 0
        inputs = self._extent(dimension, request.by_slice) if is_measured else []
        inputs += [parameter.array for parameter in given if isinstance(parameter, Foreign)]
        slices = self.selection.kept_shape if request.by_slice else ()
        if slices and not inputs:  # The sizes of the kept dimensions may not be known.
            slices = np.broadcast_shapes((1,) * len(slices), *map(parameters.shape_of, given))

        # `build` may outlive the trace, and so must hold no tensor. An ellipsis marks each gap.
        constants = [... if isinstance(parameter, Foreign) else parameter for parameter in given]
        blank = replace(request, given=())

        def build(*input_values: Array) -> KeyTable:
            arrays = iter(input_values)
            extent = None
            if is_measured:
                extent = Extent(space.numbers(next(arrays)), space.numbers(next(arrays)))
            numbers = tuple(next(arrays) if constant is ... else constant for constant in constants)
            axis = replace(blank, given=numbers).resolve(data, lambda _: extent)
            return tables.table_of(axis, space, slices)

        if not any(map(self._ops.is_traced, inputs)):
            return build(*map(self._ops.to_numpy, inputs))
        count = self.plan.sizes[dimension]
        edges_type = self._ops.available(request.edges_type(data).name)
        outlines = [
            Outline((*slices, tables.padded_length(count)), space.dtype),
            Outline(slices, "int32"),
            Outline((*slices, count + 1), edges_type),
            Outline((*slices, count), self._ops.available("float64")),
        ]

        def build_in_types(*input_values: Array) -> tuple[Array, ...]:
            table = build(*input_values)
            narrow = table.edges.astype(edges_type)
            if narrow.dtype.kind == "f":
                narrow[are_rounded_together(table.edges, narrow)] = math.nan
            return table.keys, table.reachable, narrow, table.widths

        return KeyTable(*self._ops.on_host(build_in_types, inputs, outlines))

    def _guess(self, dimension: int, table: KeyTable, space: keys.KeySpace) -> guesses.Guess | None:
        """Returns a shortcut past the binary search, if one known table serves all slices."""
        count = self.plan.sizes[dimension]
        clamps = self._call.outside == CLAMP
        is_plain = isinstance(table.keys, np.ndarray) and table.keys.ndim == 1
        thresholds_needed = count if clamps else count + 1
        if not is_plain or table.routes is not None or table.reachable < thresholds_needed:
            return None
        outer = () if clamps else (table.keys[0, ...], table.keys[count, ...])
        guess = guesses.guess_for(table.keys[:count], outer, space, self._ops.available("float64"))
        if guess is None or self._ops.block is None:
            return guess
        axis = self.plan.axes[dimension]
        edges = None
        # The compatible rules, which join types, follow no formula.
        if axis is not None and not self.plan.requests[dimension].bins.is_compatible_rule:
            edges = axis.thresholds(FLOAT64).edges().values.astype(np.float64)
        return guesses.in_floats(guess, space, edges)

    def _for_each_slice(self, rows: Any) -> Tensor:
        """Broadcasts rows of edges or widths to all slices. A shared vector stays a vector."""
        ops, rows = self._ops, self._ops.as_tensor(rows)
        if len(rows.shape) == 1:
            return rows
        sizes = ops.sizes(self._coordinates[0])
        return ops.broadcast(rows, [*(sizes[axis] for axis in self.selection.kept), rows.shape[-1]])

    def _narrowed(self, wide: Tensor, dtype: str, what: str) -> Tensor:
        """Converts a result to `dtype`, and raises an OverflowError if it does not fit.

        A graph that cannot raise is refused now if the shapes allow an integer to overflow. If one
        overflows all the same, it becomes the lowest number that both types hold. `what` names the
        result in the error.
        """
        ops = self._ops
        source = np.dtype(ops.outline(wide).dtype)
        dtype = ops.available(dtype)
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
            lowest = max(np.iinfo(source).min, np.iinfo(dtype).min)
            highest = min(np.iinfo(source).max, np.iinfo(dtype).max)
            fits = (wide >= lowest) & (wide <= highest)
            ops.require(fits, error)
            return narrow if ops.can_raise else ops.cast(ops.where(fits, wide, lowest), dtype)
        return narrow

    def _fits(self, limits: np.iinfo[Any], *, if_unknown: bool) -> bool:
        """Tells whether every index or count lies within `limits`, whatever the values are.

        That cannot be known with weights, or with a size that is unknown. Then the result is False,
        unless `if_unknown` is set: it assumes that sums of weights fit, and that a slice has fewer
        than 2**31 values.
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

"""Turns each of the driver's steps into a framework's own operations, wherever its tensors are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arrays import parameters
from truebin._arrays.column import Column, Foreign
from truebin._arrays.number_type import FLOAT64, Array, NumberType, Outline
from truebin._arrays.selection import Selection
from truebin._bins.kind import Kind
from truebin._executors.executor import Executor
from truebin._executors.lowered import counts, guesses, keys, locate, sums, tables
from truebin._executors.lowered.locate import Locator, Points
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._executors.lowered.tables import KeyTable
from truebin._spec import CLAMP, INDICES, WIDTHS, Spec, require_within_limit
from truebin._statistics import Measure, Measured


class Lowered(Executor):
    """Keeps its tables as NumPy's arrays where the range is known, and else as tensors."""

    def __init__(self, ops: Ops, spec: Spec, selection: Selection) -> None:
        require_within_limit(spec.kinds)
        self._ops, self._spec, self._selection = ops, spec, selection
        self._cells: int = math.prod(kind.count for kind in spec.kinds)
        self._coordinates = tuple(map(self._tensor, selection.columns))
        self._where = None if selection.where is None else self._tensor(selection.where)
        self._locators: tuple[Locator, ...] = ()  # Of the dimensions that have been resolved.

    def measure(self, dimension: int, measure: Measure, by_slice: bool) -> list[Tensor]:
        """Yields the lowest and the highest key."""
        ops, selection, selected = self._ops, self._selection, self._where
        space, values = self._space(selection.columns[dimension].type), self._coordinates[dimension]
        if selection.columns[dimension].shape != selection.shape:
            values = ops.broadcast(values, selection.shape)
        found = keys.keyed(ops, values, space, self._spec.is_absolute).keys
        if space.floats is not None:
            selected = locate.both((found > -space.infinity) & (found < space.infinity), selected)

        def lowest(x: Tensor) -> Tensor:
            x = x if selected is None else ops.where(selected, x, space.highest)
            return ops.lowest(x, selection.reduced if by_slice else None, space.highest)

        return [lowest(found), ~lowest(~found)]

    def resolve(self, kind: Kind, data: NumberType, measured: list[Tensor] | None) -> KeyTable:
        table, space = self._table(kind, data, measured), self._space(data)
        search = locate.Search(table.keys, table.reachable, table.routes, table.keys.shape[-1])
        method = self._guess(kind, table, space) or search
        clamps = self._spec.outside == CLAMP
        self._locators += (Locator(space, kind.absolute, kind.count, clamps, method),)
        return table

    def reduce(self, kinds: Sequence[KeyTable]) -> Tensor:
        """Yields a vector of cells for each slice."""
        ops, selection, points = self._ops, self._selection, self._points
        if selection.weights is not None:
            cells = locate.cells(ops, points, self._cells)
            return sums.exact(
                ops, cells, selection.kept, self._cells, self._tensor(selection.weights)
            )
        return counts.of(ops, points, selection.shape, self._may_refuse_nan)

    def finish(
        self, kinds: Sequence[KeyTable], reduced: Tensor, dtypes: Sequence[str]
    ) -> tuple[Tensor, ...]:
        ops, spec = self._ops, self._spec
        reduced = sums.as_grid(ops, reduced, [kind.count for kind in spec.kinds])
        if spec.density:
            wide = ops.cast(reduced, ops.available("float64"))
            reduced = sums.densities(ops, wide, [ops.as_tensor(table.widths) for table in kinds])
        edges = map(self.edges, kinds) if spec.has_edges else ()
        return self._narrowed(reduced, dtypes[0], "a count"), *edges

    def locate(self, kind: KeyTable, dtype: str) -> Tensor:
        """Returns each point's index among the flattened bins of all dimensions."""
        cells = locate.cells(self._ops, self._points, -1)
        if self._may_refuse_nan:
            self._ops.require(cells >= 0, _errors.nan_in_values())
        return self._narrowed(cells, dtype, "an index")

    def edges(self, kind: KeyTable) -> Tensor:
        return self._for_each_slice(kind.widths if self._spec.result == WIDTHS else kind.edges)

    @property
    def _points(self) -> Points:
        return Points(self._locators, self._coordinates, self._where, self._selection.kept)

    @property
    def _may_refuse_nan(self) -> bool:
        """Such calls clamp and have no mask, so NaN is all that they leave out."""
        return self._spec.refuses_nan and self._selection.columns[0].type.is_float

    def _space(self, data: NumberType) -> keys.KeySpace:
        return keys.KeySpace.of(data.magnitudes if self._spec.is_absolute else data)

    def _tensor(self, column: Column) -> Tensor:
        if isinstance(column, Foreign):
            return column.array
        return self._ops.constant(column.as_numpy()[0])

    def _table(self, kind: Kind, data: NumberType, measured: list[Tensor] | None) -> KeyTable:
        space, count = self._space(data), kind.count
        inputs = [*(measured or ()), *(one.array for one in kind.given if isinstance(one, Foreign))]
        slices = self._selection.kept_shape if kind.by_slice else ()
        if slices and not inputs:  # The sizes of the kept axes may not be known.
            slices = np.broadcast_shapes((1,) * len(slices), *map(parameters.shape_of, kind.given))
        constants = [... if isinstance(one, Foreign) else one for one in kind.given]
        blank, is_measured = kind.but(given=()), measured is not None

        def build(*known: Array) -> KeyTable:  # It may outlive the trace, so it holds no tensor.
            arrays = iter(known)
            extent = Measured(*(space.numbers(next(arrays)) for _ in "lh")) if is_measured else None  # type: ignore[arg-type]
            given = tuple(next(arrays) if one is ... else one for one in constants)
            return tables.table_of(blank.but(given=given), extent, space, slices)

        if not any(map(self._ops.is_traced, inputs)):
            return build(*map(self._ops.to_numpy, inputs))
        outlines = [
            Outline((*slices, tables.padded_length(count)), space.dtype),
            Outline(slices, "int32"),
            Outline((*slices, count + 1), self._ops.available(kind.edges_type(data).name)),
            Outline((*slices, count), self._ops.available("float64")),
        ]
        return KeyTable(*self._ops.on_host(lambda *known: build(*known)[:4], inputs, outlines))

    def _guess(self, kind: Kind, table: KeyTable, space: keys.KeySpace) -> guesses.Guess | None:
        count, clamps = kind.count, self._spec.outside == CLAMP
        is_plain = isinstance(table.keys, np.ndarray) and table.keys.ndim == 1
        if not is_plain or table.routes is not None or table.reachable < count + (not clamps):
            return None
        outer = () if clamps else (table.keys[0, ...], table.keys[count, ...])
        guess = guesses.guess_for(table.keys[:count], outer, space, self._ops.available("float64"))
        if guess is None or self._ops.block is None:
            return guess
        edges = None
        if kind.is_known and not kind.joins_types:  # The compatible rules follow no formula.
            edges = kind.resolved(space.data, None).bins(FLOAT64).edges().values.astype(np.float64)
        return guesses.in_floats(guess, space, edges)

    def _for_each_slice(self, rows: Any) -> Tensor:
        """Leaves a vector that all slices share as it is."""
        ops, rows = self._ops, self._ops.as_tensor(rows)
        if len(rows.shape) == 1:
            return rows
        sizes = ops.sizes(self._coordinates[0])
        return ops.broadcast(
            rows, [*(sizes[axis] for axis in self._selection.kept), rows.shape[-1]]
        )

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
        selection = self._selection
        if self._spec.result == INDICES:
            may_be_negative = selection.columns[0].type.is_float or self._spec.outside != CLAMP
            return self._cells - 1 <= limits.max and (limits.min < 0 or not may_be_negative)
        if selection.weights is not None:
            return if_unknown
        shape = selection.shape
        sizes: list[Any] = [None] if shape is None else [shape[i] for i in selection.reduced]
        if all(isinstance(size, int) for size in sizes):
            return bool(math.prod(sizes) <= limits.max)
        return if_unknown and limits.max >= 2**31 - 1

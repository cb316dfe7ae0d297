"""Turns each of the driver's steps into a framework's own operations, wherever its tensors are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from truebin import _errors
from truebin._arrays import parameters
from truebin._arrays.column import Column, Foreign
from truebin._arrays.number_type import Array, NumberType, Outline
from truebin._arrays.selection import Selection
from truebin._bins.kind import Kind
from truebin._executors.executor import Executor
from truebin._executors.lowered import keys, locate, sums, tables
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._executors.lowered.tables import KeyTable
from truebin._spec import CLAMP, COUNTS, INDICES, WIDTHS, Spec
from truebin._statistics import Measure, Measured


class Lowered(Executor):
    """Takes one dimension. Its tables hold NumPy's arrays if the range is known, else tensors."""

    def __init__(self, ops: Ops, spec: Spec, selection: Selection) -> None:
        self._ops, self._spec, self._selection = ops, spec, selection
        self._count: int = spec.kinds[0].count
        data, absolute = selection.columns[0].type, spec.is_absolute
        self._space = keys.KeySpace.of(data.magnitudes if absolute else data)
        self._keyed = keys.keyed(ops, self._tensor(selection.columns[0]), self._space, absolute)
        self._where = None if selection.where is None else self._tensor(selection.where)

    def measure(self, dimension: int, measure: Measure, by_slice: bool) -> list[Tensor]:
        """Yields the lowest and the highest key."""
        ops, space, found, counts = self._ops, self._space, self._keyed.keys, self._where
        if space.floats is not None:
            is_finite = (found > -space.infinity) & (found < space.infinity)
            counts = is_finite if counts is None else is_finite & counts

        def lowest(x: Tensor) -> Tensor:
            selected = x if counts is None else ops.where(counts, x, space.highest)
            return ops.lowest(
                selected, self._selection.reduced if by_slice else None, space.highest
            )

        return [lowest(found), ~lowest(~found)]

    def resolve(self, kind: Kind, data: NumberType, measured: list[Tensor] | None) -> KeyTable:
        space, count = self._space, self._count
        inputs = [*(measured or ()), *(one.array for one in kind.given if isinstance(one, Foreign))]
        slices = self._selection.kept_shape if kind.by_slice else ()
        if slices and not inputs:  # The sizes of the kept axes may not be known.
            slices = np.broadcast_shapes((1,) * len(slices), *map(parameters.shape_of, kind.given))
        constants = [... if isinstance(one, Foreign) else one for one in kind.given]
        blank, is_measured = replace(kind, given=()), measured is not None

        def build(*known: Array) -> KeyTable:  # It may outlive the trace, so it holds no tensor.
            arrays = iter(known)
            extent = Measured(*(space.numbers(next(arrays)) for _ in "lh")) if is_measured else None  # type: ignore[arg-type]
            given = tuple(next(arrays) if one is ... else one for one in constants)
            return tables.table_of(replace(blank, given=given), extent, space, slices)

        if not any(map(self._ops.is_traced, inputs)):
            return build(*map(self._ops.to_numpy, inputs))
        outlines = [
            Outline((*slices, tables.padded_length(count)), space.dtype),
            Outline(slices, "int32"),
            Outline((*slices, count + 1), self._ops.available(kind.edges_type(data).name)),
            Outline((*slices, count), self._ops.available("float64")),
        ]
        return KeyTable(*self._ops.on_host(lambda *known: build(*known)[:4], inputs, outlines))

    def reduce(self, kinds: Sequence[KeyTable]) -> Tensor:
        ops, selection = self._ops, self._selection
        weights = None if selection.weights is None else self._tensor(selection.weights)
        bins = self._bins(kinds[0], self._count)
        return sums.exact(ops, bins, selection.kept, self._count, weights)

    def finish(
        self, kinds: Sequence[KeyTable], reduced: Tensor, dtypes: Sequence[str]
    ) -> tuple[Tensor, ...]:
        ops, (table,) = self._ops, kinds
        if self._spec.density:
            wide = ops.cast(reduced, ops.available("float64"))
            reduced = sums.densities(ops, wide, ops.as_tensor(table.widths))
        counts = self._narrowed(reduced, dtypes[0], "a count")
        return (counts, self._for_each_slice(table.edges)) if self._spec.has_edges else (counts,)

    def locate(self, kind: KeyTable, dtype: str) -> Tensor:
        return self._narrowed(self._bins(kind, -1), dtype, "an index")

    def edges(self, kind: KeyTable) -> Tensor:
        return self._for_each_slice(kind.widths if self._spec.result == WIDTHS else kind.edges)

    def _tensor(self, column: Column) -> Tensor:
        return (
            column.array
            if isinstance(column, Foreign)
            else self._ops.constant(column.as_numpy()[0])
        )

    def _bins(self, table: KeyTable, otherwise: int) -> Tensor:
        """Finds each value's bin, and gives `otherwise` to those that are not counted."""
        ops, count, counted = self._ops, self._count, self._keyed.is_number
        places = locate.places(ops, self._keyed, self._space, table, count, self._selection.kept)
        bins = places - 1 if table.routes is None else ops.take(ops.constant(table.routes), places)
        if self._spec.outside == CLAMP:
            bins = ops.clip(bins, 0, count - 1)
            if self._spec.refuses_nan and counted is not None:
                ops.require(counted, _errors.nan_in_values())
        else:
            inside = (bins >= 0) & (bins < count)
            counted = inside if counted is None else counted & inside
        if self._where is not None:
            counted = self._where if counted is None else counted & self._where
        return bins if counted is None else ops.where(counted, bins, otherwise)

    def _for_each_slice(self, rows: Any) -> Tensor:
        """Leaves a vector that all slices share as it is."""
        ops, rows = self._ops, self._ops.as_tensor(rows)
        if len(rows.shape) == 1:
            return rows
        sizes = ops.sizes(self._keyed.keys)
        return ops.broadcast(
            rows, [*(sizes[axis] for axis in self._selection.kept), rows.shape[-1]]
        )

    def _narrowed(self, wide: Tensor, dtype: str, what: str) -> Tensor:
        """Converts a result. Where the graph cannot raise, a misfit becomes the lowest number."""
        ops = self._ops
        source, dtype = np.dtype(ops.outline(wide).dtype), ops.available(dtype)
        if not ops.can_raise and "int" in dtype and not self._surely_fits(np.iinfo(dtype)):
            raise OverflowError(
                f"{what} may not fit dtype {dtype}, and this graph could not raise an error then"
            )
        narrow = ops.cast(wide, dtype)
        if source == dtype or (
            source.kind == "i" and np.can_cast(source, dtype) and "int" in dtype
        ):
            return narrow
        error = OverflowError(f"{what} does not fit dtype {dtype}")
        if source.kind == "f":
            was_finite = abs(wide) < math.inf
            ops.require((abs(narrow) < math.inf) | ~was_finite, error)
        elif "float" in dtype:
            ops.require(ops.cast(narrow, source.name) == wide, error)
        else:
            own, other = np.iinfo(source), np.iinfo(dtype)
            lowest, highest = max(own.min, other.min), min(own.max, other.max)
            fits = (wide >= lowest) & (wide <= highest)
            ops.require(fits, error)
            return ops.cast(ops.where(fits, wide, lowest), dtype)
        return narrow

    def _surely_fits(self, limits: np.iinfo[Any]) -> bool:
        """Tells whether no values could give too large an index or count. Weights are let pass."""
        selection = self._selection
        if self._spec.result == INDICES:
            may_be_negative = selection.columns[0].type.is_float or self._spec.outside != CLAMP
            return self._count - 1 <= limits.max and (limits.min < 0 or not may_be_negative)
        if self._spec.result != COUNTS or selection.weights is not None:
            return True
        shape = selection.shape
        sizes: list[Any] = [None] if shape is None else [shape[i] for i in selection.reduced]
        is_known = all(isinstance(size, int) for size in sizes)
        return bool((math.prod(sizes) if is_known else 2**31 - 1) <= limits.max)

"""The shapes and types of a call's results, with the checks that need no values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from truebin._arrays.number_type import NumberType
from truebin._arrays.tensors import number_type_named
from truebin._frameworks.graphs import tables
from truebin._frameworks.graphs.call import (
    COUNTS,
    EDGES,
    INDICES,
    SLOTS,
    Call,
    Operands,
    is_constant,
    rank_of,
)
from truebin._frameworks.graphs.ops import Ops, Spec

_UNIT_EXTENT = (np.array(0.0), np.array(1.0))


def has_range_per_slice(call: Call, operands: Operands, kept: tuple[Any, ...]) -> bool:
    return bool(kept) and (call.by_slice or rank_of(operands.lo) + rank_of(operands.hi) > 0)


def specs_of(ops: Ops, call: Call, operands: Operands) -> list[Spec]:
    shape, type_name = ops.spec(operands.values)
    kept = call.kept(shape)
    slices = kept if has_range_per_slice(call, operands, kept) else ()
    edges_type = _edges_type(ops, call, operands, number_type_named(type_name, "values"))
    if call.function in (INDICES, SLOTS):
        return [Spec(shape, call.dtype)]
    counts, edges = Spec((*kept, call.bins), call.dtype), Spec((*slices, call.bins + 1), edges_type)
    if call.function == EDGES:
        return [edges, Spec((*slices, call.bins), ops.widest_float)]
    return [counts] if call.function == COUNTS else [counts, edges]


def require_room(ops: Ops, call: Call, operands: Operands) -> None:
    """For a graph that cannot raise: refuses a type that some values would not fit."""
    if np.dtype(call.dtype).kind not in "iu" or call.function in (EDGES, SLOTS):
        return
    shape, type_name = ops.spec(operands.values)
    limits = np.iinfo(call.dtype)
    if call.function == INDICES:
        what, fits = "an index", call.bins - 1 <= limits.max
        fits &= limits.min < 0 or "float" not in type_name
    elif operands.weights is None:
        sizes = [None] if shape is None else [shape[i] for i in call.axis or range(len(shape))]
        known = all(isinstance(size, int) for size in sizes)
        most = 1 if call.axis == () else math.prod(sizes) if known else 2**31 - 1  # type: ignore[arg-type]
        what, fits = "a count", most <= limits.max
    else:
        return
    if not fits:
        raise OverflowError(
            f"{what} may not fit dtype {call.dtype}, and this graph could not raise an error then"
        )


def _edges_type(ops: Ops, call: Call, operands: Operands, data: NumberType) -> str:
    """What the rule gives a constant range, which it checks too, and else an ordinary one.

    A graph cannot wait to see whether float32 edges collide.
    """

    def stand_in(operand: Any, ordinary: Any) -> Any:
        if not hasattr(operand, "dtype"):
            return None if operand is None else type(operand)(ordinary)
        name = operand.dtype.name if is_constant(operand) else ops.spec(operand).dtype
        return np.asarray(ordinary).astype("float32" if name.startswith(("bf", "float8")) else name)

    _, _, _, lo, hi, edges = given = operands
    if not operands.has_constant_range or rank_of(lo) + rank_of(hi) > 0:
        given = Operands(
            None, None, None, stand_in(lo, 0), stand_in(hi, 1), stand_in(edges, [0, 1])
        )
        call = call._replace(bins=1)
    name = tables.bins_of(call, data, given, _UNIT_EXTENT).edges.dtype.name
    return ops.widest_float if name == "float64" else name

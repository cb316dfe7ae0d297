"""`vmap` as one call, in which the batch is the first of the axes that are kept."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from truebin._frameworks.graphs.call import (
    EDGES,
    HISTOGRAM,
    INDICES,
    SLOTS,
    Call,
    Operands,
    Tensor,
    rank_of,
)
from truebin._frameworks.graphs.ops import Ops


class Batched(NamedTuple):
    results: list[Tensor]
    mapped: list[bool]  # Whether each result has the batch as its first axis.


def as_one_call(
    ops: Ops,
    call: Call,
    operands: Operands,
    mapped: Operands,
    run: Callable[[Call, Operands], list[Tensor]],
) -> Batched | None:
    """None where examples must be taken one by one.

    `mapped` says which operands have the batch as their first axis. `values` must have it.
    """
    batch, *shape = ops.sizes(operands.values)
    kept = call.kept(shape)
    own_bounds = bool(mapped.lo or mapped.hi)
    shares_bounds = rank_of(operands.lo) + rank_of(operands.hi) == bool(mapped.lo) + bool(mapped.hi)
    measures = operands.has_automatic_range
    if (
        mapped.edges
        or (own_bounds and (call.function == INDICES or call.rule == "tensorflow"))
        # One call has a range for all slices or for each, never for each group of them.
        or (kept and ((own_bounds and shares_bounds) or (measures and not call.by_slice)))
    ):
        return None

    def aligned(name: str, rank: int) -> Tensor:
        operand = getattr(operands, name)
        if not getattr(mapped, name):
            return operand
        rest = ops.sizes(operand)[1:]
        return ops.reshape(operand, [batch, *[1] * (rank - len(rest)), *rest])

    whole = operands._replace(
        weights=aligned("weights", len(shape)),
        where=aligned("where", len(shape)),
        lo=aligned("lo", len(kept)),
        hi=aligned("hi", len(kept)),
    )
    if call.function == INDICES:
        return Batched(run(call, whole), [True])
    reduced = range(len(shape)) if call.axis is None else call.axis
    results = run(call._replace(axis=tuple(one + 1 for one in reduced), by_slice=measures), whole)

    edges_mapped = measures or not shares_bounds or own_bounds
    if call.function == SLOTS:
        per_example = call.bins + 1
        for size in kept:
            per_example = per_example * size
        return Batched([results[0] % per_example], [True])
    if call.function == EDGES:
        return Batched(results, [edges_mapped] * 2)
    return Batched(results, [True, edges_mapped] if call.function == HISTOGRAM else [True])

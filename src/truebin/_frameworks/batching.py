"""Carries out a node under `vmap` as a single call, with the batch as its first kept axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from truebin._arrays.number_type import Outline
from truebin._call import COUNTS, INDICES
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._frameworks.node import Node, is_constant
from truebin._plan import prepare

# The public functions that return indices. A node that finds indices for a gradient is not one.
_LOCATING = ("histogram_bin_indices", "histogram_fixed_width_bins")


class Batched(NamedTuple):
    results: list[Tensor]
    mapped: list[bool]  # Whether each result has the batch as its first axis.


def as_one_call(
    ops: Ops, node: Node, mapped: Sequence[bool], run: Callable[[Node], list[Tensor]]
) -> Batched | None:
    """Runs a node for a whole batch, or returns None if its examples must be run one by one.

    `mapped` says which operands have the batch as their first axis. The first tensor must have it.
    """
    has_batch = iter(
        [
            is_mapped
            for operand, is_mapped in zip(node.operands, mapped, strict=True)
            if not is_constant(operand)
        ]
    )

    def of_example(tensor: Tensor) -> Outline:
        shape, dtype = ops.outline(tensor)
        return Outline(shape[1:] if next(has_batch) else shape, dtype)

    # Check a single example, since shapes that are wrong for one might broadcast with the batch.
    plan, example = prepare(*node.in_graph(of_example).bound())
    call = plan.call
    batch = ops.sizes(node.tensors()[0])[0]
    pairs = zip(call.requests, plan.requests, strict=True)
    requests = tuple(replace(asked, by_slice=fitted.by_slice) for asked, fitted in pairs)
    range_varies = any(mapped[node.first_given :]) or any(request.passes for request in requests)
    is_locating = call.function in _LOCATING
    if range_varies:
        # A call has one range for all slices or a range for each, never one for a group of slices.
        is_shared = bool(example.kept) and not requests[0].by_slice
        if is_shared or is_locating or len(requests) > 1 or not requests[0].bins.takes_slices:
            return None
        requests = (replace(requests[0], by_slice=True),)

    def aligned(operand: Tensor, rank: int) -> Tensor:
        """Inserts axes after the batch, so that each example has `rank` of them."""
        rest = ops.sizes(operand)[1:]
        return ops.reshape(operand, [batch, *[1] * (rank - len(rest)), *rest])

    ranks = [len(example.shape)] * node.first_given
    ranks += [len(example.kept)] * (len(node.operands) - node.first_given)
    triples = zip(node.operands, mapped, ranks, strict=True)
    operands = tuple(
        aligned(operand, rank) if is_mapped else operand for operand, is_mapped, rank in triples
    )
    axis = None if is_locating else tuple(dimension + 1 for dimension in example.reduced)
    results = run(Node.of(call.but(requests=requests, axis=axis), operands))
    are_mapped = [requests[0].by_slice] * len(results)
    are_mapped[0] |= call.result in (COUNTS, INDICES)
    return Batched(results, are_mapped)

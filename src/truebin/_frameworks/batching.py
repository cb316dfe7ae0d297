"""Makes `vmap` one call, in which the batch is the first of the axes that are kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from truebin._arrays.number_type import Outline
from truebin._call import COUNTS, INDICES
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._frameworks.node import Node, is_constant
from truebin._plan import prepare

_LOCATING = ("histogram_bin_indices", "histogram_fixed_width_bins")  # Not for a gradient.


class Batched(NamedTuple):
    results: list[Tensor]
    mapped: list[bool]  # Whether each result has the batch as its first axis.


def as_one_call(
    ops: Ops, node: Node, mapped: Sequence[bool], run: Callable[[Node], list[Tensor]]
) -> Batched | None:
    """Returns None where examples must be taken one by one.

    `mapped` says which operands have the batch as their first axis. The first tensor must have it.
    """
    has_batch = iter(
        [has for x, has in zip(node.operands, mapped, strict=True) if not is_constant(x)]
    )

    def of_example(tensor: Tensor) -> Outline:
        shape, dtype = ops.outline(tensor)
        return Outline(shape[next(has_batch) :], dtype)

    # What suits no example might well broadcast to the batch.
    plan, example = prepare(*node.in_graph(of_example).bound())
    call, batch = plan.call, ops.sizes(node.tensors()[0])[0]
    pairs = zip(call.requests, plan.requests, strict=True)
    requests = tuple(replace(asked, by_slice=fitted.by_slice) for asked, fitted in pairs)
    varies = any(mapped[node.first_given :]) or any(request.passes for request in requests)
    is_locating = call.function in _LOCATING
    if varies:
        # One call has a range for all slices or for each, never for each group of them.
        is_shared = bool(example.kept) and not requests[0].by_slice
        if is_shared or is_locating or len(requests) > 1 or not requests[0].bins.takes_slices:
            return None
        requests = (replace(requests[0], by_slice=True),)

    def aligned(operand: Tensor, rank: int) -> Tensor:
        rest = ops.sizes(operand)[1:]
        return ops.reshape(operand, [batch, *[1] * (rank - len(rest)), *rest])

    ranks = [len(example.shape)] * node.first_given
    ranks += [len(example.kept)] * (len(node.operands) - node.first_given)
    triples = zip(node.operands, mapped, ranks, strict=True)
    operands = tuple(aligned(one, rank) if has else one for one, has, rank in triples)
    axis = None if is_locating else tuple(one + 1 for one in example.reduced)
    results = run(Node.of(call.but(requests=requests, axis=axis), operands))
    are_mapped = [requests[0].by_slice] * len(results)
    are_mapped[0] |= call.result in (COUNTS, INDICES)
    return Batched(results, are_mapped)

"""`vmap` as one call, in which the batch is the first of the axes that are kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from truebin import _driver
from truebin._arrays.number_type import Outline
from truebin._executors.lowered.ops import Ops, Tensor
from truebin._frameworks.node import GIVEN, VALUES, Node, is_constant
from truebin._spec import COUNTS, INDICES


class Batched(NamedTuple):
    results: list[Tensor]
    mapped: list[bool]  # Whether each result has the batch as its first axis.


def as_one_call(
    ops: Ops, node: Node, mapped: Sequence[bool], run: Callable[[Node], list[Tensor]]
) -> Batched | None:
    """Returns None where examples must be taken one by one.

    `mapped` says which operands have the batch as their first axis. The values must have it.
    """
    has_batch = iter(
        [has for x, has in zip(node.operands, mapped, strict=True) if not is_constant(x)]
    )

    def of_example(tensor: Tensor) -> Outline:
        shape, dtype = ops.outline(tensor)
        return Outline(shape[next(has_batch) :], dtype)

    # What suits no example might well broadcast to the batch.
    spec, example = _driver.prepared(*node.in_graph(of_example).call())
    (kind,), batch = spec.kinds, ops.sizes(node.operands[VALUES])[0]
    varies = any(mapped[GIVEN]) or kind.measure is not None
    # One call has a range for all slices or for each, never for each group of them.
    is_shared = bool(example.kept) and not kind.by_slice
    is_locating = spec.result == INDICES and spec.function != "histogram"  # Not for a gradient.
    if varies and (is_shared or is_locating or not kind.takes_slices):
        return None

    def aligned(operand: Tensor, rank: int) -> Tensor:
        rest = ops.sizes(operand)[1:]
        return ops.reshape(operand, [batch, *[1] * (rank - len(rest)), *rest])

    ranks = [len(example.shape)] * GIVEN.start + [len(example.kept)] * len(kind.given)
    triples = zip(node.operands, mapped, ranks, strict=True)
    operands = tuple(aligned(one, rank) if has else one for one, has, rank in triples)
    kind = replace(kind, given=(), by_slice=kind.by_slice or varies)
    axis = None if is_locating else tuple(one + 1 for one in example.reduced)
    results = run(Node(replace(spec, kinds=(kind,), axis=axis), operands))
    return Batched(
        results, [spec.result in (COUNTS, INDICES) or kind.by_slice, kind.by_slice][: len(results)]
    )

"""Defines `torch.ops.truebin.run`, with its rules for shapes, `vmap` and gradients.

The operator runs a node. It takes the node's tensors, and all the rest as JSON text.
"""

from __future__ import annotations

import json
from typing import Any

import torch
from torch import Tensor

from truebin._executors.lowered import sums
from truebin._frameworks import batching
from truebin._frameworks.node import Node, is_constant
from truebin._frameworks.torch import ops
from truebin._frameworks.torch.ops import TorchOps


def run(node: Node) -> list[Tensor]:
    return list(torch.ops.truebin.run(node.tensors(), json.dumps(node.fields())))


def _compute(tensors: list[Tensor], text: str) -> list[Tensor]:
    """Runs the operator on real tensors: with the kernels if possible, and otherwise lowered."""
    node = Node.from_text(text, map(Tensor.detach, tensors))
    operations = TorchOps(tensors[0].device)
    if ops.has_kernels(tensors[0]) and not node.needs_lowering:
        found = [*map(ops.as_tensor, node.on_kernels())]
    else:
        found = node.mapped(lambda tensor: tensor.to(operations.device)).lowered(operations)
    dtypes = [outline.dtype for outline in node.outlines(operations)]
    results = node.in_types(found, dtypes, operations.cast, torch.where)
    return [result.contiguous() for result in results]


def _infer(tensors: list[Tensor], text: str) -> list[Tensor]:
    """Returns empty tensors with the shapes and the types of the results, for tracing."""
    values = tensors[0]
    outlines = Node.from_text(text, tensors).outlines(TorchOps(values.device))
    return [values.new_empty(shape, dtype=getattr(torch, name)) for shape, name in outlines]


def _batch(info: Any, dims: tuple[Any, ...], tensors: list[Tensor], text: str) -> Any:
    """The rule for `vmap`. `dims[0]` has each tensor's axis of the batch, or None."""
    batch_dims = dims[0]
    values, *others = (
        tensor if dim is None else tensor.movedim(dim, 0)
        for tensor, dim in zip(tensors, batch_dims, strict=True)
    )
    if batch_dims[0] is None:  # The first tensor gets the batch in any case, for `as_one_call`.
        values = values.expand(info.batch_size, *values.shape)
    node = Node.from_text(text, [values, *others])
    has_batch = iter([True, *(dim is not None for dim in batch_dims[1:])])
    mapped = [not is_constant(operand) and next(has_batch) for operand in node.operands]

    def run_example(index: int) -> list[Tensor]:
        pairs = zip(node.operands, mapped, strict=True)
        operands = [operand[index] if is_mapped else operand for operand, is_mapped in pairs]
        return run(Node(node.call, tuple(operands)))

    batched = batching.as_one_call(TorchOps(values.device), node, mapped, run)
    if batched is None:
        by_result = zip(*map(run_example, range(info.batch_size)), strict=True)
        stacked = [torch.stack(examples) for examples in by_result]
        batched = batching.Batched(stacked, [True] * len(stacked))
    return batched.results, [0 if is_mapped else None for is_mapped in batched.mapped]


def _flat_indices(node: Node) -> Tensor:
    """Returns each value's index in the flattened counts.

    Each slice there has one spare bin at its end, for the values that are not counted.
    """
    bins = run(node.for_indices())[0].long()
    operations = TorchOps(bins.device)
    count = node.cells(operations)
    indices: Tensor = sums.flat_indices(operations, bins % (count + 1), node.kept(bins.ndim), count)
    return indices


def _gradients(ctx: Any, cotangent: Tensor) -> list[Tensor | None]:
    """Returns a gradient for each saved tensor. Only the weights have one: that of their bin."""
    node = Node.from_text(ctx.text, ctx.saved_tensors)
    gradients: list[Tensor | None] = [None] * len(ctx.saved_tensors)
    if isinstance(weights := node.weights, Tensor):
        rows = sums.as_rows(TorchOps(cotangent.device), cotangent, node.dimensions)
        per_point = torch.nn.functional.pad(rows, (0, 1)).reshape(-1)[_flat_indices(node)]
        gradients[node.tensors_before_weights] = per_point.sum_to_size(weights.shape).to(weights)
    return gradients


def _save_context(ctx: Any, inputs: tuple[list[Tensor], str], output: list[Tensor]) -> None:
    tensors, ctx.text = inputs
    ctx.save_for_backward(*tensors)
    weights = Node.from_text(ctx.text, tensors).weights
    has_gradient = isinstance(weights, Tensor) and weights.is_floating_point()
    constant_results = output[1:] if has_gradient else output  # Edges never have a gradient.
    ctx.mark_non_differentiable(*constant_results)


def _backward(ctx: Any, cotangents: list[Tensor]) -> tuple[list[Tensor | None], None]:
    return _gradients(ctx, cotangents[0]), None


class Differentiable(torch.autograd.Function):
    """Wraps the operator for torch.func and forward mode, which cannot use its own gradient."""

    generate_vmap_rule = True

    @staticmethod
    def forward(text: str, *tensors: Tensor) -> Any:
        return tuple(torch.ops.truebin.run(list(tensors), text))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _save_context(ctx, (list(inputs[1:]), inputs[0]), output)
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        return None, *_gradients(ctx, cotangent)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor) -> Any:
        node = Node.from_text(ctx.text, ctx.saved_tensors)
        tensors = node.with_weights(tangents[node.tensors_before_weights]).tensors()
        return Differentiable.apply(ctx.text, *tensors)[0], *[None] * node.dimensions  # type: ignore[no-untyped-call]


_library = torch.library.Library("truebin", "DEF")  # type: ignore[no-untyped-call]
TAGS = [
    getattr(torch.Tag, name)
    for name in ("pt2_compliant_tag", "cudagraph_unsafe")
    if hasattr(torch.Tag, name)
]
_library.define("run(Tensor[] tensors, str node) -> Tensor[]", tags=TAGS)  # type: ignore[no-untyped-call]
_library.impl("run", _compute, "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
torch.library.register_fake("truebin::run", _infer, lib=_library)
torch.library.register_vmap("truebin::run", _batch, lib=_library)
torch.library.register_autograd(
    "truebin::run", _backward, setup_context=_save_context, lib=_library
)

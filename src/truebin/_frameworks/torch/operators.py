"""Defines `torch.ops.truebin.run`, with its shapes, batching and gradient.

It takes the tensors of a node, and the rest of it as text.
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
    node, own = Node.from_text(text, map(Tensor.detach, tensors)), TorchOps(tensors[0].device)
    if ops.has_kernels(tensors[0]) and not node.needs_lowering:
        found = [*map(ops.as_tensor, node.on_kernels())]
    else:
        found = node.mapped(lambda one: one.to(own.device)).lowered(own)
    dtypes = [outline.dtype for outline in node.outlines(own)]
    return [one.contiguous() for one in node.in_types(found, dtypes, own.cast, torch.where)]


def _infer(tensors: list[Tensor], text: str) -> list[Tensor]:
    values = tensors[0]
    outlines = Node.from_text(text, tensors).outlines(TorchOps(values.device))
    return [values.new_empty(shape, dtype=getattr(torch, name)) for shape, name in outlines]


def _batch(info: Any, dims: tuple[Any, ...], tensors: list[Tensor], text: str) -> Any:
    pairs = zip(tensors, dims[0], strict=True)
    values, *others = (one if dim is None else one.movedim(dim, 0) for one, dim in pairs)
    if dims[0][0] is None:
        values = values.expand(info.batch_size, *values.shape)
    node, flags = Node.from_text(text, [values, *others]), iter([0, *dims[0][1:]])
    mapped = [not is_constant(one) and next(flags) is not None for one in node.operands]

    def example(index: int) -> list[Tensor]:
        own = (one[index] if has else one for one, has in zip(node.operands, mapped, strict=True))
        return run(Node(node.call, tuple(own)))

    batched = batching.as_one_call(TorchOps(values.device), node, mapped, run)
    if batched is None:
        each = zip(*map(example, range(info.batch_size)), strict=True)
        stacked = [torch.stack(one) for one in each]
        batched = batching.Batched(stacked, [True] * len(stacked))
    return batched.results, [0 if has else None for has in batched.mapped]


def _slots(node: Node) -> Tensor:
    """Returns each value's place in the flattened counts, once each slice has a spare bin."""
    bins = run(node.for_indices())[0].long()
    own = TorchOps(bins.device)
    count = node.cells(own)
    return sums.slots(own, bins % (count + 1), node.kept(bins.ndim), count)  # type: ignore[no-any-return]


def _gradients(ctx: Any, cotangent: Tensor) -> list[Tensor | None]:
    node = Node.from_text(ctx.text, ctx.saved_tensors)
    gradients: list[Tensor | None] = [None] * len(ctx.saved_tensors)
    if isinstance(weights := node.weights, Tensor):
        rows = sums.as_rows(TorchOps(cotangent.device), cotangent, node.dimensions)
        each = torch.nn.functional.pad(rows, (0, 1)).reshape(-1)[_slots(node)]
        gradients[node.tensors_before_weights] = each.sum_to_size(weights.shape).to(weights)
    return gradients


def _remember(ctx: Any, inputs: tuple[list[Tensor], str], output: list[Tensor]) -> None:
    tensors, ctx.text = inputs
    ctx.save_for_backward(*tensors)
    weights = Node.from_text(ctx.text, tensors).weights
    has_gradient = isinstance(weights, Tensor) and weights.is_floating_point()
    ctx.mark_non_differentiable(*output[has_gradient:])


def _backward(ctx: Any, cotangents: list[Tensor]) -> tuple[list[Tensor | None], None]:
    return _gradients(ctx, cotangents[0]), None


class Differentiable(torch.autograd.Function):
    """Serves torch.func and forward mode, which do not take an operator's registered gradient."""

    generate_vmap_rule = True

    @staticmethod
    def forward(text: str, *tensors: Tensor) -> Any:
        return tuple(torch.ops.truebin.run(list(tensors), text))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _remember(ctx, (list(inputs[1:]), inputs[0]), output)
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
torch.library.register_autograd("truebin::run", _backward, setup_context=_remember, lib=_library)

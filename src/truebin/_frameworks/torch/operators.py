"""The operators `torch.ops.truebin.*`, with their shapes, batching and gradient.

All take the same arguments: the fields of `Operands`, then those of `Call`.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import torch
from torch import Tensor

from truebin._frameworks.graphs import batching, lowering, results
from truebin._frameworks.graphs.call import (
    COUNTS,
    EDGES,
    HISTOGRAM,
    INDICES,
    SLOTS,
    Call,
    Operands,
    run_time_count_error,
)
from truebin._frameworks.torch.ops import TorchOps
from truebin._ops import host
from truebin._ops.server import Server

_ARGUMENTS = (
    "Tensor values, Tensor? weights, Tensor? where, Tensor? lo_tensor, Tensor? hi_tensor, "
    "Tensor? edges, Scalar? lo, Scalar? hi, SymInt bins, int[]? axis, bool by_slice, str dtype, "
    "bool density, str closed, str rule, str nan, int? threads"
)
_TENSORS = len(Operands._fields)


def kernels_for(values: Tensor) -> Server | None:
    if values.is_cuda and torch.version.hip is None:
        from truebin._frameworks import cuda

        return cuda
    return host if values.is_cpu else None


def as_tensor(array: Any) -> Tensor:
    """Of what a server from `kernels_for` returns, without a copy."""
    if isinstance(array, Tensor):
        return array
    if array.dtype.type.__module__ == "ml_dtypes":  # NumPy's rule gives edges in the data's type.
        patterns = torch.from_numpy(array.view(f"i{array.itemsize}"))
        return patterns.view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)


def arguments_of(call: Call, operands: Operands) -> tuple[Any, ...]:
    tensors = [one if isinstance(one, Tensor) else None for one in operands]
    numbers = [None if isinstance(one, Tensor) else one for one in (operands.lo, operands.hi)]
    return (*tensors, *numbers, *call[1:])


def run(call: Call, operands: Operands) -> list[Tensor]:
    found = getattr(torch.ops.truebin, call.function)(*arguments_of(call, operands))
    return list(found) if isinstance(found, tuple | list) else [found]


def weights_gradient(call: Call, operands: Operands, cotangent: Tensor) -> Tensor:
    weights = operands.weights
    (slots,) = run(call._replace(function=SLOTS, dtype="int64"), operands._replace(weights=None))
    padded = torch.nn.functional.pad(cotangent, (0, 1)).reshape(-1)
    return padded[slots].sum_to_size(weights.shape).to(weights)


def _read(function: str, arguments: tuple[Any, ...]) -> tuple[Call, Operands]:
    operands = Operands(*arguments[:_TENSORS])
    lo, hi, bins, axis, *rest = arguments[_TENSORS:]
    if isinstance(bins, torch.SymInt) and bins.node.hint is None:
        raise run_time_count_error("the bin count")
    # Edges are computed for concrete numbers, so compiled code is specialised to them.
    if lo is not None:
        operands = operands._replace(lo=_concrete(lo))
    if hi is not None:
        operands = operands._replace(hi=_concrete(hi))
    return Call(function, int(bins), None if axis is None else tuple(axis), *rest), operands


def _concrete(number: Any) -> float:
    return float(number) if isinstance(number, float | torch.SymFloat) else int(number)


def _returned(found: list[Any]) -> Any:
    return found[0] if len(found) == 1 else tuple(found)


def _compute(function: str, *arguments: Any) -> Any:
    call, operands = _read(function, arguments)
    operands = operands.mapped(Tensor.detach)
    ops, kernels = TorchOps(operands.values.device), kernels_for(operands.values)
    if kernels is None or function in (EDGES, SLOTS):
        if operands.where is not None:
            operands = operands._replace(where=operands.where.to(ops.device))
        found = lowering.lower(ops, call, operands)
    else:
        small = Operands(None, None, None, *operands[3:]).mapped(ops.to_numpy)
        found = [*map(as_tensor, call.served_by(kernels, Operands(*operands[:3], *small[3:])))]
    if function in (HISTOGRAM, EDGES):
        specs = results.specs_of(ops, call, operands)
        found = [ops.cast(one, spec.dtype) for one, spec in zip(found, specs, strict=True)]
    return _returned([one.contiguous() for one in found])


def _infer(function: str, *arguments: Any) -> Any:
    call, operands = _read(function, arguments)
    values = operands.values
    specs = results.specs_of(TorchOps(values.device), call, operands)
    return _returned([values.new_empty(shape, dtype=getattr(torch, name)) for shape, name in specs])


def _batch(function: str, info: Any, dims: tuple[Any, ...], *arguments: Any) -> Any:
    call, given = _read(function, arguments)
    mapped = Operands(*(dim is not None for dim in dims[:_TENSORS]))
    operands = Operands(
        *(
            one if dim is None else one.movedim(dim, 0)
            for one, dim in zip(given, dims, strict=False)
        )
    )
    if not mapped.values:
        operands = operands._replace(
            values=given.values.expand(info.batch_size, *given.values.shape)
        )
        mapped = mapped._replace(values=True)

    def example(index: int) -> list[Tensor]:
        own = (one[index] if has else one for one, has in zip(operands, mapped, strict=True))
        return run(call, Operands(*own))

    batched = batching.as_one_call(TorchOps(given.values.device), call, operands, mapped, run)
    if batched is None:
        stacked = [
            torch.stack(one) for one in zip(*map(example, range(info.batch_size)), strict=True)
        ]
        batched = batching.Batched(stacked, [True] * len(stacked))
    return _returned(batched.results), _returned([0 if has else None for has in batched.mapped])


def remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:_TENSORS])
    ctx.options = inputs[_TENSORS:]
    ctx.mark_non_differentiable(*(output[1:] if ctx.needs_input_grad[1] else output))


def backward(ctx: Any, cotangent: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    arguments = (*ctx.saved_tensors, *ctx.options)
    gradients: list[Tensor | None] = [None] * len(arguments)
    if ctx.needs_input_grad[1]:
        gradients[1] = weights_gradient(*_read(HISTOGRAM, arguments), cotangent)
    return tuple(gradients)


class DifferentiableHistogram(torch.autograd.Function):
    """For torch.func and forward mode, which do not take an operator's registered gradient."""

    generate_vmap_rule = True
    backward = staticmethod(backward)

    @staticmethod
    def forward(*arguments: Any) -> Any:
        return torch.ops.truebin.histogram(*arguments)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(*inputs[:_TENSORS])
        ctx.save_for_forward(*inputs[:_TENSORS])
        ctx.options = inputs[_TENSORS:]
        ctx.mark_non_differentiable(output[1])

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        values, _, *rest = ctx.saved_tensors
        return DifferentiableHistogram.apply(values, tangents[1], *rest, *ctx.options)[0], None  # type: ignore[no-untyped-call]


_library = torch.library.Library("truebin", "DEF")  # type: ignore[no-untyped-call]
for _function in (COUNTS, INDICES, HISTOGRAM, EDGES, SLOTS):
    _name = f"truebin::{_function}"
    _returns = "(Tensor, Tensor)" if _function in (HISTOGRAM, EDGES) else "Tensor"
    _library.define(
        f"{_function}({_ARGUMENTS}) -> {_returns}",
        tags=[torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe],
    )  # type: ignore[no-untyped-call]
    _library.impl(_function, partial(_compute, _function), "CompositeExplicitAutograd")  # type: ignore[no-untyped-call]
    torch.library.register_fake(_name, partial(_infer, _function), lib=_library)
    torch.library.register_vmap(_name, partial(_batch, _function), lib=_library)
    if _function == HISTOGRAM:
        torch.library.register_autograd(_name, backward, setup_context=remember, lib=_library)
    else:
        _library.impl(_function, torch.library.fallthrough_kernel, "Autograd")  # type: ignore[no-untyped-call]

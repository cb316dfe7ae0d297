"""Serves calls on torch tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from truebin import _arguments, _errors
from truebin._frameworks.graphs import checks
from truebin._frameworks.graphs.call import (
    HISTOGRAM,
    Call,
    Operands,
    refuse_masked,
    run_time_count_error,
)
from truebin._frameworks.graphs.server import TensorServer
from truebin._frameworks.torch import operators
from truebin._frameworks.torch.ops import TorchOps
from truebin._ops.server import Server
from truebin._requests import HistogramRequest, PointsRequest


class TorchServer(TensorServer):
    def histogram(self, request: HistogramRequest) -> Any:
        if isinstance(request.bins, str):
            return _outside_the_graph(super().histogram, request)
        return super().histogram(request)

    def histogramdd(self, request: PointsRequest) -> Any:
        return _outside_the_graph(super().histogramdd, request)

    def ops(self, like: Tensor) -> TorchOps:
        return TorchOps(like.device)

    def is_tensor(self, x: object) -> bool:
        return isinstance(x, Tensor)

    def is_concrete(self, *arguments: object) -> bool:
        return not (
            torch.compiler.is_compiling()
            or torch._C._are_functorch_transforms_active()
            or torch._C._len_torch_dispatch_stack() > 0
            or torch._C._is_tracing()
            or any(map(_has_no_memory, arguments))
        )

    def kernels_for(self, values: Tensor) -> Server | None:
        return operators.kernels_for(values)

    def needs_gradient(self, weights: object) -> bool:
        return isinstance(weights, Tensor) and (
            (weights.requires_grad and torch.is_grad_enabled()) or _has_tangent(weights)
        )

    def operand(self, x: Any, argument: str) -> Any:
        if isinstance(x, Tensor):
            return x
        if isinstance(x, (np.ndarray, np.generic)):
            refuse_masked(x, argument)
            return torch.as_tensor(x.copy())
        if isinstance(x, (int, float, torch.SymInt)) and argument.endswith("range"):
            return _as_scalar(x, argument)
        given = list(x) if isinstance(x, range) else x
        tensor = torch.tensor(given)
        return torch.tensor(given, dtype=torch.float64) if tensor.is_floating_point() else tensor

    def constant_integer(self, x: object, argument: str) -> object:
        if isinstance(x, np.ndarray):  # As torch.compile sees NumPy's scalars.
            x = torch.as_tensor(x)
        if isinstance(x, Tensor) and x.ndim == 0 and "int" in str(x.dtype):
            count = x.item()
            if torch.compiler.is_compiling():
                from torch.fx.experimental.symbolic_shapes import guard_or_false

                if not (guard_or_false(count > 0) or guard_or_false(count <= 0)):
                    raise run_time_count_error(argument)
            return count
        return int(x) if isinstance(x, torch.SymInt) else x

    def result(self, array: Any, like: Tensor) -> Tensor:
        if like.is_cpu or isinstance(array, Tensor):
            return operators.as_tensor(array)
        return self.ops(like).constant(array)

    def store(self, out: Any, counts: Tensor) -> Any:
        if not isinstance(out, Tensor):
            return super().store(out, counts)
        if _arguments.repeats_elements(out.shape, out.stride()):
            raise _errors.out_is_not_writable()
        return out.copy_(counts)

    def apply(self, call: Call, operands: Operands, name: object) -> list[Tensor]:
        weights = operands.weights
        detached = [one.detach() if isinstance(one, Tensor) else one for one in operands]
        operands = Operands(*detached)._replace(weights=weights)
        if (
            call.function == HISTOGRAM
            and checks.is_float(self.ops(operands.values), weights)
            and not torch.compiler.is_compiling()
            and (torch._C._are_functorch_transforms_active() or _has_tangent(weights))
        ):
            arguments = operators.arguments_of(call, operands)
            return list(operators.DifferentiableHistogram.apply(*arguments))  # type: ignore[no-untyped-call]
        return operators.run(call, operands)


# Unlike torch.compiler.disable, this does not import the compiler until it is called.
@torch._disable_dynamo  # type: ignore[attr-defined]
def _call_that_has_no_operator(function: Any, request: Any) -> Any:
    return function(request)


def _outside_the_graph(function: Any, request: Any) -> Any:
    """Makes torch.compile break its graph and run `function` eagerly."""
    if torch.compiler.is_compiling():
        return _call_that_has_no_operator(function, request)
    return function(request)


def _as_scalar(bound: Any, argument: str) -> Any:
    """An operator's integers end at 64 bits, but 2**64 is the natural end of uint64."""
    if not isinstance(bound, int) or -(2**63) <= bound < 2**64:
        return bound
    if int(float(bound)) != bound:
        raise ValueError(f"{argument} holds {bound}, but a PyTorch operator's numbers have 64 bits")
    return float(bound)


def _has_no_memory(argument: object) -> bool:
    """Meta tensors, and subclasses that take over dispatch, such as fake ones."""
    return isinstance(argument, Tensor) and (
        argument.is_meta or type(argument).__torch_dispatch__ is not Tensor.__torch_dispatch__
    )


def _has_tangent(tensor: Tensor) -> bool:
    return forward_ad.unpack_dual(tensor).tangent is not None  # type: ignore[no-untyped-call]


SERVER = TorchServer()

"""Implements `Framework` for PyTorch's tensors."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from truebin._arrays.libraries import untraced
from truebin._arrays.selection import Arrays
from truebin._arrays.tensors import is_dtensor
from truebin._axes.bins import Request
from truebin._call import Call
from truebin._frameworks.framework import Framework
from truebin._frameworks.node import Node
from truebin._frameworks.torch import ops

_PLAIN_DISPATCH = Tensor.__torch_dispatch__


class _WithoutGradient(torch.autograd.Function):
    """Ties a result to its inputs, so that asking for its gradient is an error and not zero."""

    @staticmethod
    def forward(ctx: Any, error: Exception, result: Tensor, *_: Tensor) -> Tensor:
        ctx.error = error
        return result.clone()

    @staticmethod
    def backward(ctx: Any, *_: Tensor) -> Any:
        raise ctx.error

    @staticmethod
    def jvp(ctx: Any, *_: Tensor) -> Any:
        raise ctx.error


class Torch(Framework):
    def ops(self, like: Any) -> ops.TorchOps:
        return ops.TorchOps(like.device)

    def is_tensor(self, x: object) -> bool:
        return isinstance(x, Tensor)

    def is_concrete(self, *operands: Any) -> bool:
        if (
            torch.compiler.is_compiling()
            or torch._C._are_functorch_transforms_active()
            or torch._C._len_torch_dispatch_stack() > 0
            or torch._C._is_tracing()
        ):
            return False
        for operand in operands:
            # Subclasses that take over dispatch, such as fake tensors, have no memory.
            dispatch = getattr(type(operand), "__torch_dispatch__", None)
            if dispatch and (
                operand.is_meta or (dispatch is not _PLAIN_DISPATCH and not is_dtensor(operand))
            ):
                return False
        return True

    def has_kernels(self, values: Tensor) -> bool:
        return ops.has_kernels(values)

    def needs_gradient(self, weights: object) -> bool:
        if not isinstance(weights, Tensor) or is_dtensor(weights):
            return False
        return (weights.requires_grad and torch.is_grad_enabled()) or _has_tangent(weights)

    def without_gradient(self, result: Tensor, inputs: Sequence[Any], error: Exception) -> Tensor:
        tensors = [given for given in inputs if isinstance(given, Tensor)]
        tracked = [tensor for tensor in tensors if tensor.requires_grad or _has_tangent(tensor)]
        return _WithoutGradient.apply(error, result, *tracked) if tracked else result  # type: ignore[no-untyped-call]

    def result(self, array: Any, like: Tensor) -> Tensor:
        if type(array) is not np.ndarray:
            return array  # type: ignore[no-any-return]
        return ops.as_tensor(array) if like.is_cpu else self.ops(like).constant(array)

    def operand(self, x: Any, is_parameter: bool) -> Any:
        if isinstance(x, (np.ndarray, np.generic)):
            return torch.as_tensor(x.copy())
        if isinstance(x, (list, tuple)):
            return torch.stack([self.operand(item, is_parameter) for item in x])
        return x if isinstance(x, Tensor) else torch.tensor(x, dtype=torch.float64)

    def _holds_numbers(self, given: Any, argument: str, request: Request) -> bool:
        if type(given) is np.ndarray and torch.compiler.is_dynamo_compiling():
            return True  # The compiler traces a NumPy array only if it holds numbers.
        return super()._holds_numbers(given, argument, request)

    def _recorded(self, call: Call, arrays: Arrays) -> Any:
        if is_dtensor(arrays.like):  # Its ranks must communicate, which our operator cannot do.
            return self.outside_the_graph(call, arrays)
        return super()._recorded(call, arrays)

    def refusal(self, call: Call, arrays: Arrays) -> Exception:
        if is_dtensor(arrays.like):
            return TypeError(f"{call.function} of a DTensor runs only eagerly")
        return super().refusal(call, arrays)

    def outside_the_graph(self, call: Call, arrays: Arrays) -> Any:
        """Makes torch.compile break its graph, and then carries out the call eagerly."""
        if torch.compiler.is_dynamo_compiling():
            from truebin._frameworks.torch.tracing import break_graph

            break_graph(self.refusal(call, arrays).args[0])
            return untraced(self.serve, call, arrays)
        return super().outside_the_graph(call, arrays)

    def apply(self, node: Node) -> list[Tensor]:
        # torch.compile runs a plain import statement, where it would try to trace importlib.
        from truebin._frameworks.torch import operators

        weights = node.weights
        node = node.mapped(torch.detach).with_weights(weights)
        if torch.compiler.is_compiling():
            from truebin._frameworks.torch.tracing import text_of

            return list(torch.ops.truebin.run(node.tensors(), text_of(node)))
        is_float = isinstance(weights, Tensor) and weights.is_floating_point()
        if is_float and (torch._C._are_functorch_transforms_active() or _has_tangent(weights)):
            return list(operators.Differentiable.apply(json.dumps(node.fields()), *node.tensors()))  # type: ignore[no-untyped-call]
        return operators.run(node)


def _has_tangent(tensor: Tensor) -> bool:
    return forward_ad.unpack_dual(tensor).tangent is not None  # type: ignore[no-untyped-call]


FRAMEWORK = Torch()

# Registers the operators, which loading an exported program needs. A failure can be ignored here:
# an eager call needs no operator, and a traced call imports the module again and gets the error.
with suppress(Exception):
    from truebin._frameworks.torch import operators  # noqa: F401

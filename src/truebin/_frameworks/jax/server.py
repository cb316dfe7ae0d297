"""Serves calls on JAX arrays."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
from jax import Array as Tensor

from truebin._frameworks.graphs.call import Call, Operands, as_constant, run_time_count_error
from truebin._frameworks.graphs.server import TensorServer
from truebin._frameworks.jax import primitive
from truebin._frameworks.jax.ops import JaxOps, available, is_traced
from truebin._ops.server import Server


class JaxServer(TensorServer):
    def ops(self, like: Tensor) -> JaxOps:
        return JaxOps()

    def is_tensor(self, x: object) -> bool:
        return isinstance(x, Tensor)

    def is_concrete(self, *arguments: object) -> bool:
        return not any(
            not self.is_concrete(*one) if isinstance(one, list | tuple) else is_traced(one)
            for one in arguments
        )

    def kernels_for(self, values: Tensor) -> Server | None:
        return primitive.kernels_for(values)

    def needs_gradient(self, weights: object) -> bool:
        return False  # It would be traced.

    def operand(self, x: Any, argument: str) -> Any:
        stays_on_device = isinstance(x, Tensor) and argument in ("weights", "where")
        if stays_on_device or not self.is_concrete(x):
            return jnp.asarray(x)
        return as_constant(x, argument)

    def available(self, dtype: str, like: Tensor) -> str:
        return available(dtype)

    def constant_integer(self, x: object, argument: str) -> object:
        if is_traced(x):
            raise run_time_count_error(argument)
        return x

    def result(self, array: Any, like: Tensor) -> Tensor:
        return primitive.as_tensor(array, like)

    def apply(self, call: Call, operands: Operands, name: object) -> list[Tensor]:
        return primitive.run(call, operands)


SERVER = JaxServer()

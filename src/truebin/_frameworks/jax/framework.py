"""Implements `Framework` for JAX's arrays."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor

from truebin._arrays import parameters
from truebin._arrays.number_type import FLOAT64
from truebin._frameworks.framework import Framework
from truebin._frameworks.jax import ops
from truebin._frameworks.node import Node


class Jax(Framework):
    def ops(self, like: Any) -> ops.JaxOps:
        return ops.JaxOps()

    def is_tensor(self, x: object) -> bool:
        return isinstance(x, Tensor)

    def is_concrete(self, *operands: object) -> bool:
        for operand in operands:
            if isinstance(operand, list | tuple):
                if not self.is_concrete(*operand):
                    return False
            elif ops.is_traced(operand):
                return False
        return True

    def has_kernels(self, values: Tensor) -> bool:
        return ops.has_kernels(values)

    def needs_gradient(self, weights: object) -> bool:
        return False  # Weights that JAX differentiates are traced, and so never concrete.

    def result(self, array: Any, like: Tensor) -> Tensor:
        return ops.as_tensor(array, like)

    def operand(self, x: Any, is_parameter: bool) -> Any:
        if isinstance(x, np.ndarray | np.generic):
            return x.copy()  # As a JAX array, 64-bit data could be narrowed to 32 bits.
        if is_parameter and self.is_concrete(x):
            return parameters.read(x, FLOAT64, "a bound or an edge")
        return jnp.asarray(x)

    def apply(self, node: Node) -> list[Tensor]:
        from truebin._frameworks.jax import primitive

        return primitive.run(node)


FRAMEWORK = Jax()

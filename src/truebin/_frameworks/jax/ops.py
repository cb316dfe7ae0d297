"""JAX's operations, as the lowering calls them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from jax import lax

from truebin._arrays.number_type import Array, Outline
from truebin._arrays.results import converted
from truebin._executors.lowered.ops import Ops
from truebin._frameworks.jax import callback

PLATFORMS_WITH_KERNELS = ("cpu",)

enable_x64: Any = jax.enable_x64


def has_kernels(values: Tensor) -> bool:
    return tuple(device.platform for device in values.devices()) == PLATFORMS_WITH_KERNELS


def as_tensor(array: Array, like: Tensor) -> Tensor:
    device = next(iter(like.devices())) if like.committed and len(like.devices()) == 1 else None
    return jax.device_put(narrowed(array), device)  # type: ignore[no-any-return]


def narrowed(array: Array) -> Array:
    dtype = np.dtype(jax.dtypes.canonicalize_dtype(array.dtype.name))
    try:
        return converted(array, dtype)
    except OverflowError:
        raise OverflowError(f"a result does not fit {dtype}: switch on jax_enable_x64") from None


def is_traced(x: object) -> bool:
    return isinstance(x, jax.core.Tracer)


def _sharding(like: Tensor, *, replicated: bool = False) -> Any:
    """On a mesh with explicit axes JAX wants to be told how a result is sharded."""
    sharding = jax.typeof(like).sharding
    if not sharding.mesh.explicit_axes:
        return None
    return sharding.update(spec=jax.sharding.PartitionSpec()) if replicated else sharding  # type: ignore[no-untyped-call]


class JaxOps(Ops):
    def __init__(self, *, can_raise: bool = True) -> None:
        self.can_raise = can_raise

    def available(self, dtype: str) -> str:
        return str(jax.dtypes.canonicalize_dtype(dtype))

    def outline(self, x: Any) -> Outline:
        return Outline(x.shape, x.dtype.name)

    def constant(self, array: Array) -> Tensor:
        return jnp.asarray(array)

    def arange(self, size: Any, dtype: str) -> Tensor:
        return lax.iota(dtype, size)

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return x.astype(dtype)

    def bitcast(self, x: Tensor, dtype: str) -> Tensor:
        return lax.bitcast_convert_type(x, dtype)

    def reshape(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return jnp.reshape(x, shape)

    def broadcast(self, x: Tensor, shape: Sequence[Any]) -> Tensor:
        return jnp.broadcast_to(x, shape)

    def where(self, condition: Tensor, x: Tensor, otherwise: Tensor | float) -> Tensor:
        return jnp.where(condition, x, otherwise)

    def clip(self, x: Tensor, lowest: int, highest: int) -> Tensor:
        return jnp.clip(x, lowest, highest)

    def take(self, vector: Tensor, indices: Tensor) -> Tensor:
        return vector.at[indices].get(
            mode="promise_in_bounds", wrap_negative_indices=False, out_sharding=_sharding(indices)
        )

    def sum_last(self, x: Tensor) -> Tensor:
        return x.sum(-1, keepdims=True)

    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        return jnp.min(x, axis, initial=initial)

    def tally(self, slots: Tensor, weights: Tensor, length: Any) -> Tensor:
        each = jnp.broadcast_to(weights, slots.shape, out_sharding=_sharding(slots))
        zeros, sharding = jnp.zeros(length, weights.dtype), _sharding(slots, replicated=True)
        return zeros.at[slots].add(each, wrap_negative_indices=False, out_sharding=sharding)

    def require(self, holds: Tensor, error: Exception) -> None:
        if self.can_raise and not holds.all():
            raise error

    def on_host(
        self,
        work: Callable[..., Sequence[Array]],
        inputs: Sequence[Tensor],
        outlines: Sequence[Outline],
    ) -> Sequence[Tensor]:
        return callback.on_host(work, inputs, outlines)

    def is_traced(self, x: Tensor) -> bool:
        return is_traced(x)

    def float32_bits(self, float8s: Tensor) -> Tensor:
        """By table, since XLA may skip a rounding to 8 bits that a conversion undoes."""
        with np.errstate(invalid="ignore"):
            table = np.arange(256, dtype=np.uint8).view(float8s.dtype).astype(np.float32)
        patterns = self.cast(self.bitcast(float8s, "uint8"), "int32")
        return self.take(self.constant(table.view(np.int32)), patterns)

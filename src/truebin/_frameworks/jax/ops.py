"""Implements the lowering's `Ops` with JAX's operations, and converts results to JAX's arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from jax import lax

from truebin._arrays.number_type import Array, Outline
from truebin._arrays.results import converted
from truebin._executors.lowered.ops import Ops
from truebin._frameworks.jax import callback

PLATFORMS_WITH_KERNELS = ("cpu",)
_BLOCK = 2**16  # The number of values that are counted at a time on a CPU.

# JAX 0.8 moved `enable_x64` from `jax.experimental` to `jax`.
enable_x64: Any = {**vars(jax.experimental), **vars(jax)}["enable_x64"]


def has_kernels(values: Tensor) -> bool:
    return tuple(device.platform for device in values.devices()) == PLATFORMS_WITH_KERNELS


def as_tensor(array: Array, like: Tensor) -> Tensor:
    """Converts a result to a JAX array. If `like` is committed to one device, so is the result."""
    device = next(iter(like.devices())) if like.committed and len(like.devices()) == 1 else None
    return jax.device_put(narrowed(array), device)  # type: ignore[no-any-return]


def narrowed(array: Array) -> Array:
    """Converts 64-bit types to 32 bits unless JAX is in 64-bit mode, and refuses to overflow."""
    dtype = np.dtype(jax.dtypes.canonicalize_dtype(array.dtype.name))
    try:
        return converted(array, dtype)
    except OverflowError:
        raise OverflowError(f"a result does not fit {dtype}: switch on jax_enable_x64") from None


def is_traced(x: object) -> bool:
    return isinstance(x, jax.core.Tracer)


def replicated(sharding: Any) -> Any:
    return jax.sharding.NamedSharding(sharding.mesh, jax.sharding.PartitionSpec())  # type: ignore[no-untyped-call]


def _sharded_like(like: Tensor) -> dict[str, Any]:
    """Tells JAX how a result is sharded, which it asks on a mesh with explicit axes."""
    sharding = jax.typeof(like).sharding
    return {"out_sharding": sharding} if sharding.mesh.explicit_axes else {}


def _unsigned(indices: Tensor) -> Tensor:
    """Makes indices unsigned, which spares JAX the step that wraps negative indices around."""
    return indices.astype(f"uint{8 * indices.dtype.itemsize}")


class JaxOps(Ops):
    library = jnp
    on_host = staticmethod(callback.on_host)

    def __init__(self, *, can_raise: bool = True, in_blocks: bool = False) -> None:
        self.can_raise = can_raise
        self.block = _BLOCK if in_blocks else None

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

    def take(self, vector: Tensor, indices: Tensor) -> Tensor:
        return vector.at[_unsigned(indices)].get(mode="promise_in_bounds", **_sharded_like(indices))

    def lowest(self, x: Tensor, axis: tuple[int, ...] | None, initial: int) -> Tensor:
        return jnp.min(x, axis, initial=initial)

    def tally(self, indices: Tensor, weights: Tensor, length: Any) -> Tensor:
        broadcast = jnp.broadcast_to(weights, indices.shape, **_sharded_like(indices))
        sharding = {
            name: replicated(of_indices) for name, of_indices in _sharded_like(indices).items()
        }
        return jnp.zeros(length, weights.dtype).at[_unsigned(indices)].add(broadcast, **sharding)

    def vectors(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        return [x.reshape(-1) for x in jnp.broadcast_arrays(*tensors)]

    def sum_of_blocks(
        self, work: Callable[[list[Tensor]], Tensor], vectors: Sequence[Tensor]
    ) -> Tensor:
        size: Any = vectors[0].shape[0]  # With symbolic shapes it is no integer.
        block, rest = jax.core.min_dim(size, _BLOCK), jax.core.min_dim(size, size % _BLOCK)

        def of_block(start: Any, length: Any) -> Tensor:
            return work([lax.dynamic_slice_in_dim(x, start, length) for x in vectors])

        def add_block(index: Tensor, total: Tensor) -> Tensor:
            return total + of_block(index * _BLOCK, block)

        return lax.fori_loop(0, size // _BLOCK, add_block, of_block(size - rest, rest))  # type: ignore[no-any-return]

    def is_traced(self, x: Tensor) -> bool:
        return is_traced(x)

    def float32_bits(self, float8s: Tensor) -> Tensor:
        """Looks the bits up in a table.

        With a plain conversion, XLA could cancel it against an earlier rounding to 8 bits, and skip
        both.
        """
        with np.errstate(invalid="ignore"):
            table = np.arange(256, dtype=np.uint8).view(float8s.dtype).astype(np.float32)
        patterns = self.cast(self.bitcast(float8s, "uint8"), "int32")
        return self.take(self.constant(table.view(np.int32)), patterns)

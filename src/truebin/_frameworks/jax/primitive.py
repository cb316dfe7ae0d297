"""The primitive that stands for any call, with its shapes, batching, gradient and lowering."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from jax.extend.core import Primitive
from jax.interpreters import ad, mlir
from jax.interpreters import batching as jax_batching

from truebin._arrays.number_type import Array
from truebin._arrays.results import converted
from truebin._frameworks.graphs import batching, checks, lowering, results
from truebin._frameworks.graphs.call import (
    EDGES,
    INDICES,
    SLOTS,
    Call,
    Operands,
    is_constant,
    run_time_range_error,
)
from truebin._frameworks.graphs.ops import Spec
from truebin._frameworks.jax import custom_call
from truebin._frameworks.jax.ops import JaxOps, available
from truebin._ops import host
from truebin._ops.server import Server

PLATFORMS_WITH_KERNELS = ("cpu",)

_primitive = Primitive("truebin")
_primitive.multiple_results = True


@dataclass(frozen=True, eq=False)
class _Node:
    """The primitive's one parameter. Constants stay here, where JAX cannot narrow them."""

    call: Call
    constants: Operands  # With an ellipsis for each tensor.
    dtypes: tuple[str, ...]  # Of the results, by the 64-bit mode in which the call was made.

    def __repr__(self) -> str:
        return f"{self.call.function}(bins={self.call.bins})"

    def operands(self, tensors: Any) -> Operands:
        return self.constants.with_tensors(map(jnp.asarray, tensors))


def run(call: Call, operands: Operands) -> list[Tensor]:
    dtypes = tuple(available(spec.dtype) for spec in results.specs_of(JaxOps(), call, operands))
    if isinstance(operands.edges, np.ndarray):
        _narrowed(operands.edges)  # They are returned too, and must not wrap then.
    node = _Node(call, operands.mapped(lambda _: ...), dtypes)
    return list(_primitive.bind(*operands.tensors(), node=node))  # type: ignore[no-untyped-call]


def kernels_for(values: Tensor) -> Server | None:
    platforms = tuple(device.platform for device in values.devices())
    return host if platforms == PLATFORMS_WITH_KERNELS else None


def as_tensor(array: Array, like: Tensor) -> Tensor:
    device = next(iter(like.devices())) if like.committed and len(like.devices()) == 1 else None
    return jax.device_put(_narrowed(array), device)  # type: ignore[no-any-return]


def _narrowed(array: Array) -> Array:
    dtype = np.dtype(available(array.dtype.name))
    try:
        return converted(array, dtype)
    except OverflowError:
        raise OverflowError(f"a result does not fit {dtype}: switch on jax_enable_x64") from None


def _lowered(node: _Node, call: Call, operands: Operands, *, can_raise: bool) -> list[Tensor]:
    """Sums and keys have 64 bits in either mode."""
    with (
        jax.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        found = lowering.lower(JaxOps(can_raise=can_raise), call, operands)
        return [one.astype(dtype) for one, dtype in zip(found, node.dtypes, strict=True)]


def _compute(*tensors: Any, node: _Node) -> list[Tensor]:
    call, operands = node.call, node.operands(tensors)
    if call.function in (EDGES, SLOTS) or kernels_for(operands.values) is None:
        return _lowered(node, call, operands, can_raise=True)
    found = call.served_by(host, operands.mapped(np.asarray))
    pairs = zip(found, node.dtypes, strict=True)
    return [as_tensor(one.astype(dtype, copy=False), operands.values) for one, dtype in pairs]


def _infer(*avals: Any, node: _Node) -> list[Any]:
    values = avals[0]
    specs = results.specs_of(JaxOps(), node.call, node.constants.with_tensors(avals))
    sharding = values.sharding
    if node.call.function not in (INDICES, SLOTS):
        sharding = sharding.update(spec=jax.sharding.PartitionSpec())  # type: ignore[no-untyped-call]
    return [
        values.update(shape=spec.shape, dtype=np.dtype(dtype), weak_type=False, sharding=sharding)
        for spec, dtype in zip(specs, node.dtypes, strict=True)
    ]


def _lower(ctx: mlir.LoweringRuleContext, *inputs: Any, node: _Node) -> Any:
    module = ctx.module_context
    for_export = module.lowering_parameters.for_export
    if for_export and not node.constants.has_constant_range:
        raise run_time_range_error("jax.export")
    call = node.call._replace(nan="omit")
    natively = (
        tuple(module.platforms) == PLATFORMS_WITH_KERNELS
        and not for_export
        and call.function not in (EDGES, SLOTS)
        and _sees_whole_arrays(module.axis_context)
    )

    def compute(*tensors: Tensor) -> list[Tensor]:
        if not natively:
            return _lowered(node, call, node.operands(tensors), can_raise=False)
        avals: Any = ctx.avals_out
        specs = [Spec(aval.shape, aval.dtype.name) for aval in avals]
        return custom_call.run(call, node.operands(tensors), specs)

    return mlir.lower_fun(compute, multiple_results=True)(ctx, *inputs)


def _sees_whole_arrays(context: Any) -> bool:
    """XLA cannot split a custom call, and would gather sharded arrays for it."""
    if isinstance(context, mlir.SPMDAxisContext):  # Inside shard_map.
        return bool(context.manual_axes == set(context.mesh.axis_names))
    return getattr(context, "num_devices", None) == 1


def _batch(tensors: Any, dims: Any, *, node: _Node) -> tuple[list[Tensor], list[int | None]]:
    size = next(one.shape[dim] for one, dim in zip(tensors, dims, strict=True) if dim is not None)
    has_batch = [index == 0 or dim is not None for index, dim in enumerate(dims)]
    fronted = [
        jax_batching.bdim_at_front(one, dim, size) if has else one  # type: ignore[no-untyped-call]
        for one, dim, has in zip(tensors, dims, has_batch, strict=True)
    ]
    operands, flags = node.operands(fronted), iter(has_batch)
    mapped = Operands(*(not is_constant(one) and next(flags) for one in operands))

    def example(own: Operands) -> list[Tensor]:
        return run(
            node.call,
            Operands(*(a if has else b for a, b, has in zip(own, operands, mapped, strict=True))),
        )

    batched = batching.as_one_call(JaxOps(), node.call, operands, mapped, run)
    if batched is None:
        only_mapped = Operands(
            *(one if has else None for one, has in zip(operands, mapped, strict=True))
        )
        stacked = jax.lax.map(example, only_mapped)
        batched = batching.Batched(stacked, [True] * len(stacked))
    return batched.results, [0 if has else None for has in batched.mapped]


def _differentiate(primals: Any, tangents: Any, *, node: _Node) -> tuple[Any, Any]:
    """The sums are linear in the weights. JAX transposes that into each weight's gradient."""
    call, operands = node.call, node.operands(primals)
    found = run(call, operands)
    changes: list[Any] = [ad.Zero(jax.typeof(one).to_tangent_aval()) for one in found]
    change = node.constants.with_tensors(tangents).weights
    if (
        not is_constant(node.constants.weights)
        and checks.is_float(JaxOps(), operands.weights)
        and not isinstance(change, ad.Zero)
    ):
        slot_call = call._replace(function=SLOTS, dtype=available("int64"))
        (slots,) = run(slot_call, operands._replace(weights=None))
        ops = JaxOps()
        sums = lowering.sums(ops, call, slots, ops.cast(jnp.asarray(change), ops.widest_float))
        changes[0] = ops.cast(sums, call.dtype)
    return found, changes


_primitive.def_impl(_compute)  # type: ignore[no-untyped-call]
_primitive.def_abstract_eval(_infer)  # type: ignore[no-untyped-call]
mlir.register_lowering(_primitive, _lower)
jax_batching.primitive_batchers[_primitive] = _batch
ad.primitive_jvps[_primitive] = _differentiate

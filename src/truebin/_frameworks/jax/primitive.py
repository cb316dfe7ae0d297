"""Defines the primitive for any node, with its shapes, batching, gradient and lowering."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor
from jax.extend.core import Primitive
from jax.interpreters import ad, mlir
from jax.interpreters import batching as jax_batching

from truebin import _errors
from truebin._arrays.number_type import Outline
from truebin._call import COUNTS, INDICES
from truebin._executors.lowered import sums
from truebin._frameworks import batching
from truebin._frameworks.jax import custom_call, ops
from truebin._frameworks.jax.ops import JaxOps
from truebin._frameworks.node import Node, is_constant

_primitive = Primitive("truebin")
_primitive.multiple_results = True


@dataclass(frozen=True, eq=False)
class _Parameter:
    """The primitive has this one parameter. Constants stay in it, where JAX cannot narrow them."""

    constants: Node  # With an ellipsis for each tensor.
    dtypes: tuple[str, ...]  # Of the results, by the 64-bit mode in which the call was made.

    def __repr__(self) -> str:
        call = self.constants.call
        sizes = (str(request.bins.constant_size()) for request in call.requests)
        return f"{call.function}(bins={', '.join(sizes)})"

    def node(self, tensors: Any) -> Node:
        return self.constants.with_tensors(map(jnp.asarray, tensors))


def run(node: Node) -> list[Tensor]:
    dtypes = tuple(outline.dtype for outline in node.outlines(JaxOps()))
    if node.call.result in (COUNTS, INDICES):
        node = node.asking(dtype=dtypes[0])
    if node.call.has_edges and any("int" in dtype for dtype in dtypes[1:]):
        for axis, dtype in zip(node.plan(JaxOps())[0].axes, dtypes[1:], strict=False):
            if "int" in dtype and axis is not None:
                ops.narrowed(axis.edges().values)  # Listed edges and labels must not wrap either.
    parameter = _Parameter(node.mapped(lambda _: ...), dtypes)
    return list(_primitive.bind(*node.tensors(), call=parameter))  # type: ignore[no-untyped-call]


def _lowered(node: Node, dtypes: tuple[str, ...], own: JaxOps) -> list[Tensor]:
    """Gives sums and keys 64 bits in either mode."""
    with (
        ops.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        return node.in_types(node.lowered(own), dtypes, own.cast, jnp.where)


def _compute(*tensors: Any, call: _Parameter) -> list[Tensor]:
    node = call.node(tensors)
    values = node.tensors()[0]
    if node.needs_lowering or not ops.has_kernels(values):
        return _lowered(node, call.dtypes, JaxOps())
    return [ops.as_tensor(one, values) for one in node.on_kernels_as(call.dtypes)]


def _infer(*avals: Any, call: _Parameter) -> list[Any]:
    values, node = avals[0], call.constants.with_tensors(avals)
    shapes = [outline.shape for outline in node.outlines(JaxOps())]
    shardings = [ops.replicated(values.sharding)] * len(shapes)
    if node.call.result == INDICES:
        shardings[0] = next((x.sharding for x in avals if x.shape == shapes[0]), shardings[0])
    return [
        values.update(shape=shape, dtype=np.dtype(dtype), weak_type=False, sharding=sharding)
        for shape, dtype, sharding in zip(shapes, call.dtypes, shardings, strict=True)
    ]


def _lower(ctx: mlir.LoweringRuleContext, *inputs: Any, call: _Parameter) -> Any:
    module = ctx.module_context
    for_export = module.lowering_parameters.for_export
    if for_export and not call.constants.has_constant_range:
        raise _errors.run_time_range("jax.export")
    natively = (
        tuple(module.platforms) == ops.PLATFORMS_WITH_KERNELS
        and not for_export
        and not call.constants.needs_lowering
        and _sees_whole_arrays(module.axis_context)
        and custom_call.is_registered()
    )

    has_one_device = getattr(module.axis_context, "num_devices", None) == 1
    in_blocks = has_one_device and tuple(module.platforms) == ("cpu",)

    def compute(*tensors: Tensor) -> list[Tensor]:
        node = call.node(tensors)
        if not natively:
            node = node.asking(refuses_nan=False)  # XLA's own operations cannot raise.
            return _lowered(node, call.dtypes, JaxOps(can_raise=False, in_blocks=in_blocks))
        avals: Any = ctx.avals_out
        return custom_call.run(node, [Outline(aval.shape, aval.dtype.name) for aval in avals])

    # Older releases narrow constants as they write them out, unless in 64-bit mode.
    narrows = jax.__version_info__ < (0, 7, 2) and jax.dtypes.canonicalize_dtype(int) != np.int64
    if narrows and ctx.dim_var_values:  # Their type is fixed already.
        raise ValueError("symbolic shapes need JAX 0.7.2 or later, or else 64-bit mode")
    with ops.enable_x64(True) if narrows else nullcontext():
        return mlir.lower_fun(compute, multiple_results=True)(ctx, *inputs)


def _sees_whole_arrays(context: Any) -> bool:
    """XLA cannot split a custom call, and would gather sharded arrays for it."""
    if isinstance(context, mlir.SPMDAxisContext):  # Inside shard_map.
        return bool(context.manual_axes == set(context.mesh.axis_names))
    return getattr(context, "num_devices", None) == 1


def _batch(tensors: Any, dims: Any, *, call: _Parameter) -> tuple[list[Tensor], list[int | None]]:
    size = next(one.shape[dim] for one, dim in zip(tensors, dims, strict=True) if dim is not None)
    has_batch = [index == 0 or dim is not None for index, dim in enumerate(dims)]
    fronted = [
        jax_batching.bdim_at_front(one, dim, size) if has else one  # type: ignore[no-untyped-call]
        for one, dim, has in zip(tensors, dims, has_batch, strict=True)
    ]
    node, flags = call.node(fronted), iter(has_batch)
    mapped = [not is_constant(one) and next(flags) for one in node.operands]

    def example(own: list[Any]) -> list[Tensor]:
        pairs = zip(own, node.operands, strict=True)
        return run(Node(node.call, tuple(shared if one is None else one for one, shared in pairs)))

    batched = batching.as_one_call(JaxOps(), node, mapped, run)
    if batched is None:
        only_mapped = [one if has else None for one, has in zip(node.operands, mapped, strict=True)]
        stacked = jax.lax.map(example, only_mapped)
        batched = batching.Batched(stacked, [True] * len(stacked))
    return batched.results, [0 if has else None for has in batched.mapped]


def _differentiate(primals: Any, tangents: Any, *, call: _Parameter) -> tuple[Any, Any]:
    """The sums are linear in the weights. JAX transposes that into each weight's gradient."""
    node, own = call.node(primals), JaxOps()
    found = run(node)
    changes: list[Any] = [ad.Zero(jax.typeof(one).to_tangent_aval()) for one in found]
    change = call.constants.with_tensors(tangents).weights
    is_float = not is_constant(node.weights) and "float" in node.weights.dtype.name
    if is_float and node.call.result == COUNTS and not isinstance(change, ad.Zero):
        indices, count = run(node.for_indices())[0], node.cells(own)
        wide = own.cast(jnp.asarray(change), own.available("float64"))
        summed = sums.in_own_type(own, indices % (count + 1), node.kept(indices.ndim), count, wide)
        changes[0] = own.cast(summed, call.dtypes[0]).reshape(found[0].shape)
    return found, changes


_primitive.def_impl(_compute)  # type: ignore[no-untyped-call]
_primitive.def_abstract_eval(_infer)  # type: ignore[no-untyped-call]
mlir.register_lowering(_primitive, _lower)
jax_batching.primitive_batchers[_primitive] = _batch
ad.primitive_jvps[_primitive] = _differentiate

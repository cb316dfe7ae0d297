"""Defines the JAX primitive that runs a node, with its rules for shapes, `vmap` and gradients."""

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
    """The only parameter of the primitive: all of a node but its tensors.

    Constants travel here and not as operands, because JAX could narrow an operand to 32 bits.
    """

    constants: Node  # With an ellipsis for each tensor.
    dtypes: tuple[str, ...]  # Of the results, by the 64-bit mode in which the call was made.

    def __repr__(self) -> str:
        call = self.constants.call
        sizes = (str(request.bins.constant_size()) for request in call.requests)
        return f"{call.function}(bins={', '.join(sizes)})"

    def node(self, tensors: Any) -> Node:
        return self.constants.with_tensors(map(jnp.asarray, tensors))


def run(node: Node) -> list[Tensor]:
    """Applies the primitive to a node, and returns its results."""
    dtypes = tuple(outline.dtype for outline in node.outlines(JaxOps()))
    if node.call.result in (COUNTS, INDICES):
        node = node.asking(dtype=dtypes[0])
    if node.call.has_edges and any("int" in dtype for dtype in dtypes[1:]):
        for axis, dtype in zip(node.plan(JaxOps())[0].axes, dtypes[1:], strict=False):
            if "int" in dtype and axis is not None:
                ops.narrowed(axis.edges().values)  # Listed edges and labels must not wrap either.
    parameter = _Parameter(node.mapped(lambda _: ...), dtypes)
    return list(_primitive.bind(*node.tensors(), call=parameter))  # type: ignore[no-untyped-call]


def _lowered(node: Node, dtypes: tuple[str, ...], operations: JaxOps) -> list[Tensor]:
    """Runs a node with JAX's operations, in 64-bit mode so that sums and keys have 64 bits."""
    with (
        ops.enable_x64(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        return node.in_types(node.lowered(operations), dtypes, operations.cast, jnp.where)


def _compute(*tensors: Any, call: _Parameter) -> list[Tensor]:
    """Runs the primitive eagerly, on concrete arrays."""
    node = call.node(tensors)
    values = node.tensors()[0]
    if node.needs_lowering or not ops.has_kernels(values):
        return _lowered(node, call.dtypes, JaxOps())
    return [ops.as_tensor(result, values) for result in node.on_kernels_as(call.dtypes)]


def _infer(*avals: Any, call: _Parameter) -> list[Any]:
    """Returns the abstract value of each result: its shape, its type and its sharding."""
    values = avals[0]
    node = call.constants.with_tensors(avals)
    shapes = [outline.shape for outline in node.outlines(JaxOps())]
    shardings = [ops.replicated(values.sharding)] * len(shapes)
    if node.call.result == INDICES:
        shardings[0] = next(
            (aval.sharding for aval in avals if aval.shape == shapes[0]), shardings[0]
        )
    return [
        values.update(shape=shape, dtype=np.dtype(dtype), weak_type=False, sharding=sharding)
        for shape, dtype, sharding in zip(shapes, call.dtypes, shardings, strict=True)
    ]


def _lower(ctx: mlir.LoweringRuleContext, *inputs: Any, call: _Parameter) -> Any:
    """Compiles the primitive: to a custom call where the kernels can run, else to operations."""
    module = ctx.module_context
    for_export = module.lowering_parameters.for_export
    if for_export and not call.constants.has_constant_range:
        raise _errors.run_time_range("jax.export")
    uses_kernels = (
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
        if not uses_kernels:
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
    """Tells whether no array is sharded. XLA cannot split a custom call, and would gather them."""
    if isinstance(context, mlir.SPMDAxisContext):  # Inside shard_map.
        return bool(context.manual_axes == set(context.mesh.axis_names))
    return getattr(context, "num_devices", None) == 1


def _batch(tensors: Any, dims: Any, *, call: _Parameter) -> tuple[list[Tensor], list[int | None]]:
    """The rule for `vmap`. `dims` has each tensor's axis of the batch, or None if it has none."""
    pairs = list(zip(tensors, dims, strict=True))
    size = next(tensor.shape[dim] for tensor, dim in pairs if dim is not None)
    # The first tensor gets the batch in any case, as `as_one_call` needs.
    has_batch = [index == 0 or dim is not None for index, dim in enumerate(dims)]
    node = call.node(
        jax_batching.bdim_at_front(tensor, dim, size) if is_mapped else tensor  # type: ignore[no-untyped-call]
        for (tensor, dim), is_mapped in zip(pairs, has_batch, strict=True)
    )
    flags = iter(has_batch)
    mapped = [not is_constant(operand) and next(flags) for operand in node.operands]

    def run_example(example: list[Any]) -> list[Tensor]:
        operands = [
            shared if operand is None else operand
            for operand, shared in zip(example, node.operands, strict=True)
        ]
        return run(Node(node.call, tuple(operands)))

    batched = batching.as_one_call(JaxOps(), node, mapped, run)
    if batched is None:
        only_mapped = [
            operand if is_mapped else None
            for operand, is_mapped in zip(node.operands, mapped, strict=True)
        ]
        stacked = jax.lax.map(run_example, only_mapped)
        batched = batching.Batched(stacked, [True] * len(stacked))
    return batched.results, [0 if is_mapped else None for is_mapped in batched.mapped]


def _differentiate(primals: Any, tangents: Any, *, call: _Parameter) -> tuple[Any, Any]:
    """The rule for forward mode: the tangent of the sums is the histogram of the weights' tangent.

    That is linear in the tangent, so JAX can transpose it for reverse mode.
    """
    node = call.node(primals)
    found = run(node)
    changes: list[Any] = [ad.Zero(jax.typeof(result).to_tangent_aval()) for result in found]
    change = call.constants.with_tensors(tangents).weights
    is_float = not is_constant(node.weights) and "float" in node.weights.dtype.name
    if is_float and node.call.result == COUNTS and not isinstance(change, ad.Zero):
        operations = JaxOps()
        indices = run(node.for_indices())[0]
        count = node.cells(operations)
        wide = operations.cast(jnp.asarray(change), operations.available("float64"))
        bins = indices % (count + 1)  # The index -1 goes to a spare bin, which is dropped.
        summed = sums.in_own_type(operations, bins, node.kept(indices.ndim), count, wide)
        changes[0] = operations.cast(summed, call.dtypes[0]).reshape(found[0].shape)
    return found, changes


_primitive.def_impl(_compute)  # type: ignore[no-untyped-call]
_primitive.def_abstract_eval(_infer)  # type: ignore[no-untyped-call]
mlir.register_lowering(_primitive, _lower)
jax_batching.primitive_batchers[_primitive] = _batch
ad.primitive_jvps[_primitive] = _differentiate
